//! Uncommitted work, bare diffs and scripts, and the evidence that a failure leaves.

use std::process::Stdio;

use serde_json::json;

use crate::miniature::{Miniature, SEMA};
use crate::patch::{buggy, expecting, verify};
use crate::sandbox::{Run, Sandbox, each, path_in};

const WORD: &str = "input.c --repo repo --bad-if match --matching sema-bug";

#[test]
fn the_worktree_is_built_with_its_new_files_and_head_says_that_it_lacks_them() {
    let repo = Miniature::new();
    repo.sema("sema-bug");
    let diff = repo.diff_to("sema-2");
    repo.write("repo/llvm/include/New.h", "#define WORD \"sema-2\"\n");
    repo.write(&format!("repo/{SEMA}"), "#include \"New.h\"\nconst char *sema() { return WORD; }\n");
    let status = repo.git("status --porcelain");
    assert_eq!(each(&repo.json(0, &format!("check {WORD} -t worktree"))["results"], "verdict"), ["good"]);
    let head = repo.run(&format!("check {WORD}"));
    assert!(head.code == 1 && head.stderr.contains("`worktree`"), "{}", head.stderr);
    assert_eq!(repo.git("status --porcelain"), status);

    let mut check = repo.command(&format!("--json check {WORD} --patch -"));
    let mut check = check.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    std::io::Write::write_all(&mut check.stdin.take().unwrap(), diff.as_bytes()).unwrap();
    assert_eq!(each(&Run::from(check.wait_with_output().unwrap()).json()["results"], "verdict"), ["good"]);
}

#[test]
fn a_bare_diff_is_verified_with_a_loose_file_or_a_lit_test_and_proposed() {
    let repo = buggy();
    repo.write("fix.diff", repo.diff_to("sema-2"));
    repo.fails(2, "patch verify fix.diff --repo repo", "nothing says what fix should fix");
    let patch = verify(&repo, 0, "fix.diff input.c --bad-if match --matching sema-bug");
    assert_eq!((&patch["state"], &patch["tests"]["added"]), (&json!("verified"), &json!(["clang/test/input.c"])));
    repo.write("word.c", expecting("sema-2"));
    let proposed = repo.json(0, "patch propose fix.diff word.c --repo repo --title '[Sema] Say the right word'");
    repo.git(&format!("am --quiet '{}' --keep-non-patch", path_in(&proposed["patches"][0]["path"]).display()));
    assert_eq!(
        repo.git("log -1 --format=%s --name-only"),
        format!("[Sema] Say the right word\n\nclang/test/word.c\n{SEMA}\n")
    );
}

#[test]
fn a_script_judges_releases() {
    let sandbox = Sandbox::new();
    sandbox.write("a.c", "#if __clang_major__ > 15\n#error too new\n#endif\n");
    sandbox.script("judge", "\"$WARPWATCH_BIN/clang\" -fsyntax-only \"$WARPWATCH_INPUT\"");
    let results = &sandbox.json(1, "check a.c -t 15..16 --script ./judge")["results"];
    assert!(
        each(results, "verdict") == ["good", "bad"] && each(results, "output")[1].contains("too new"),
        "{results:#}"
    );
    assert_eq!(each(&sandbox.json(0, "bisect a.c -t 15..16 --script ./judge")["transitions"], "to"), ["16.0.6"]);
}

#[test]
fn a_failure_keeps_the_compilers_words_and_its_report_has_no_path_into_the_store() {
    let sandbox = Sandbox::new();
    sandbox.write("a.ll", "define ptr @above() {\n  %r = call ptr @llvm.frameaddress.p0(i32 0)\n  ret ptr %r\n}\n");
    let line = "check a.ll -t 22.1.8 --bad-if crash -- -mtriple=amdgcn-amd-amdhsa -mcpu=gfx906";
    let [short, long] = [line.to_owned(), format!("--show-output {line}")].map(|line| sandbox.run(&line).stdout);
    assert!(short.contains("Instruction Selection") && !short.contains("Stack dump"), "{short}");
    assert!(long.contains("Stack dump") && long.contains("@above"), "{long}");
    sandbox.write("report.json", sandbox.json(1, line).to_string());
    sandbox.json(0, "report report.json");
    for name in ["report.md", "report.html", "junit.xml"] {
        let text = std::fs::read_to_string(sandbox.path(name)).unwrap().replace("&#x2f;", "/");
        assert!(text.contains("@above") && !text.contains(sandbox.store.to_str().unwrap()), "{text}");
    }
    let forgotten = sandbox.run(&line.replace(" -- ", " "));
    assert!(forgotten.code == 2 && forgotten.stderr.contains(&format!("warpwatch {line}")), "{}", forgotten.stderr);
}
