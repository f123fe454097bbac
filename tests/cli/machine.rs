//! Killed runs, daemons, floods and damaged files, none of which may become a verdict.

use std::process::Stdio;

use crate::bisect::{bisect, history};
use crate::miniature::Miniature;
use crate::sandbox::{Sandbox, each, eventually, path_in};

/// With a `./clang` that does this for `a.c`.
fn compiler(sandbox: Sandbox, body: &str) -> Sandbox {
    sandbox.write("a.c", "");
    sandbox.script("clang", &format!("case \"$*\" in *wätch*a.c*) cd '{}'; {body};; esac", sandbox.path("").display()));
    sandbox
}

const CHECK: &str = "check a.c -t ./clang --bad-if crash";

fn is_alive(sandbox: &Sandbox, file: &str) -> bool {
    let id = std::fs::read_to_string(sandbox.path(file)).unwrap_or_default();
    !id.is_empty() && std::fs::read_to_string(format!("/proc/{}/stat", id.trim())).is_ok_and(|it| !it.contains(") Z"))
}

#[test]
fn a_compilers_child_does_not_outlive_a_killed_run() {
    let sandbox = compiler(Sandbox::with_empty_store(), "sleep 1000 & echo $! >child; wait");
    let mut run = sandbox.command(CHECK).stdout(Stdio::null()).spawn().unwrap();
    eventually("the child starts", || is_alive(&sandbox, "child"));
    run.kill().unwrap();
    run.wait().unwrap();
    eventually("the child ends", || !is_alive(&sandbox, "child"));
    assert!(each(&sandbox.json(0, "store list")["entries"], "kind").contains(&"scratch"));
}

#[test]
fn a_search_does_not_wait_for_its_scripts_daemon() {
    let repo = Miniature::inside(Sandbox::with_empty_store());
    let commit = repo.sema("sema-bug");
    let daemon = "setsid sh -c 'echo $$ >daemon; exec sleep 60' & until test -s daemon; do sleep 0.1; done";
    repo.script("judge", &format!("test -e daemon || {{ {daemon}; }}\ntest $WARPWATCH_COMMIT != {commit}"));
    repo.json(
        0,
        &format!("bisect input.c --repo repo --no-build --script ./judge --good {} --confidence 0", repo.first),
    );
    assert!(is_alive(&repo, "daemon"));
    assert!(repo.program("sh").args(["-c", "kill $(cat daemon)"]).status().unwrap().success());
}

#[test]
fn a_flood_of_messages_is_stopped() {
    let sandbox = compiler(Sandbox::new(), "yes >&2");
    assert_eq!(sandbox.json(0, CHECK)["results"][0]["signature"], "failure: too much output");
}

#[test]
fn messages_need_no_room_in_the_temporary_folder() {
    let sandbox = compiler(Sandbox::new().env("TMPDIR", "/dev/full"), "echo 'LLVM ERROR: here' >&2; exit 1");
    assert_eq!(sandbox.json(1, CHECK)["results"][0]["signature"], "crash: here");
}

#[test]
fn a_compiler_that_had_no_room_for_its_output_gives_no_verdict() {
    let sandbox = compiler(Sandbox::new(), "echo 'error: cannot write a.o: Disk quota exceeded' >&2; exit 1");
    sandbox.fails(3, "check a.c -t ./clang --bad-if error", "the disk is full");
}

#[test]
fn an_emptied_compiler_is_built_again_or_refused() {
    let repo = Miniature::new();
    let commits = history(&repo, "##");
    std::fs::write(path_in(&repo.build(&commits[0])["bin"]).join("clang"), "").unwrap();
    assert_eq!(bisect(&repo, 0, &repo.first, "HEAD")["culprit"], commits[0]);
    repo.script("clang", "");
    repo.write("clang", "");
    repo.fails(3, "check input.c -t ./clang --bad-if crash", "is an empty file");
}

#[test]
fn a_compiler_gets_only_the_variables_that_it_needs_and_a_script_gets_the_rest() {
    let variables =
        [("DEPLOY_KEY", "private"), ("CUDA_PATH", "sdk"), ("MINE", "asked"), ("WARPWATCH_PASS_ENV", "A, MI*")];
    let sandbox =
        variables.into_iter().fold(Sandbox::with_empty_store(), |sandbox, (name, value)| sandbox.env(name, value));
    let repo = Miniature::inside(compiler(sandbox, "echo $DEPLOY_KEY $CUDA_PATH $MINE >of-compiler"));
    repo.sema("sema-2");
    repo.script("judge", "echo $DEPLOY_KEY >of-script");
    repo.json(0, CHECK);
    repo.json(
        1,
        &format!("bisect input.c --repo repo --no-build --script ./judge --good {} --confidence 0", repo.first),
    );
    let seen = ["of-compiler", "of-script"].map(|file| std::fs::read_to_string(repo.path(file)).unwrap());
    assert_eq!(seen, ["sdk asked\n", "private\n"]);
}

#[test]
fn a_probe_refuses_a_token_that_writes() {
    let line = format!("round probe {}", "1".repeat(40));
    Sandbox::new().env("GH_TOKEN", "made-up").fails(2, &line, "unset GH_TOKEN");
}
