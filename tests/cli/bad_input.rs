//! Each mistake gets one message with its cause, and the exit code of its kind.

use crate::miniature::{Miniature, host_sandbox};
use crate::sandbox::Sandbox;

#[test]
fn mistakes_in_names_and_flags() {
    let sandbox = Sandbox::new();
    sandbox.write("a.c", "");
    sandbox.write("wide.c", b"\xff\xfei\0");
    sandbox.write("marked.ll", "\u{feff}");
    for (line, cause) in [
        ("check no-such-bug", "one of: amdgpu-frem-bf16, amdgpu-llrint-bf16"),
        ("check gpu-math-libcalls/cosine", "no case `cosine`"),
        ("check -t 99", "no origin has a release 99"),
        ("check -t 23..13", "write 13..23"),
        ("check -t main", "unknown toolchain `main`"),
        ("check -t ./a.c", "is not a program"),
        ("check --target x86", "nvptx64 and amdgcn"),
        ("check a.c", "add --bad-if"),
        ("check b.c --bad-if crash", "b.c is not a file"),
        ("check a.c --bad-if match", "add --matching"),
        ("check a.c --bad-if match --matching '('", "not a regular expression"),
        ("check a.c --bad-if crash -- -o a.o", "take `-o` out"),
        ("check wide.c --bad-if crash", "UTF-16"),
        ("check marked.ll --bad-if crash", "byte-order mark"),
        ("check a.c --bad-if match --matching x -- -c -emit-llvm", "add -S"),
        ("check --patch no-such-fix", "unknown patch"),
        ("build 13..23", "is a range"),
        ("build 15 --profile full", "source of release 15"),
        ("build HEAD --repo nowhere", "cannot open nowhere"),
        ("bisect gpu-math-libcalls --good 22 --bad 22", "two different releases"),
        ("store export nothing a.tar.zst", "no toolchain `nothing`"),
        ("store import a.c", "not a whole archive"),
    ] {
        sandbox.fails(2, line, cause);
    }
    assert!(sandbox.json(2, "check no-such-bug")["error"].as_str().unwrap().contains("unknown recipe"));
}

#[test]
fn mistakes_in_a_recipe() {
    let sandbox = Sandbox::new();
    let sound = "version = 1\nsummary = 'x'\n[target.amdgcn]\n[[case]]\nname = 'one'\nrun = ['clang --version']\n\
                 good = { result = 'success' }\nbad = { result = 'crash' }\n";
    for (from, to, cause) in [
        ("run =", "runs =", "recipe.toml:6: unknown field `runs`"),
        ("'crash'", "crash", "recipe.toml:8:"),
        ("version = 1", "version = 2", "upgrade warpwatch"),
        ("version = 1", "", "no format version"),
        ("clang --version", "rm a.c", "cannot run `rm`"),
        ("--version", "${arch}", "no variable `arch`"),
        ("--version", "${dir}/a.c", "has no a.c"),
        ("'crash'", "'crash', matching = ['[']", "not a regular expression"),
        ("name =", "targets = ['nvptx64']\nname =", "no [target.nvptx64]"),
    ] {
        sandbox.write("mine/recipe.toml", sound.replace(from, to));
        sandbox.fails(2, "check ./mine -t 22", cause);
    }
    sandbox.write("mine/recipe.toml", sound);
    sandbox.fails(2, "check ./mine -t 22 --target amdgcn:gfx942", "no `arch`");
}

#[test]
fn mistakes_in_a_patchs_manifest() {
    let sandbox = Sandbox::new();
    let sound =
        "version = 1\nsummary = 'x'\napplies = [1, 2]\nrecipe = 'gpu-math-libcalls'\nfixes = ['sin']\ntests = ['a']";
    sandbox.write("patches/mine/0001.patch", "");
    for (from, to, line, cause) in [
        ("['sin']", "[]", "patch verify mine", "at least one case"),
        ("['sin']", "['cosine']", "patch verify mine", "is no case of"),
        ("libcalls", "calls", "watch", "unknown recipe `gpu-math-calls`"),
    ] {
        sandbox.write("patches/mine/patch.toml", sound.replace(from, to));
        sandbox.fails(2, line, cause);
    }
}

#[test]
fn mistakes_in_revisions_and_patches() {
    let repo = Miniature::new();
    repo.write("stale.diff", repo.diff_to("sema-fixed"));
    repo.sema("sema-2");
    repo.write("bare.diff", repo.git("diff --no-prefix HEAD~"));
    repo.script("dos", "");
    repo.write("dos", "#!/bin/sh\r\n");
    repo.git("checkout --quiet --orphan elsewhere");
    repo.sema("sema-3");
    for (line, cause) in [
        ("build mian --repo repo", "unknown revision `mian`"),
        ("bisect input.c --repo repo --bad-if crash --good main --bad main", "two different commits"),
        ("bisect input.c --repo repo --bad-if crash --good main --bad elsewhere", "unrelated"),
        ("bisect input.c --repo repo --good main~ --bad main --script ./none", "missing or not executable"),
        ("build main --repo repo --patch stale.diff", "patch stale does not apply"),
        ("build main --repo repo --patch bare.diff", "--no-prefix"),
        ("bisect input.c --repo repo --good main~ --bad main --script ./dos", "CRLF"),
        ("build main --repo repo --patch input.c", "is not a patch"),
        ("build main --repo repo --profile overlay", "use --profile full"),
    ] {
        repo.fails(2, line, cause);
    }
}

#[test]
fn a_missing_or_broken_host_compiler_is_the_machines_fault() {
    Miniature::inside(host_sandbox().env("CXX", "no-such-c++")).fails(3, "build HEAD --repo repo", "no-such-c++");
    let repo = Miniature::new();
    repo.script("c++", "[ \"$1\" = --version ]");
    let broken = repo.path("c++");
    let output = repo.command("build HEAD --repo repo").env("CXX", broken).output().unwrap();
    assert_eq!(output.status.code(), Some(3));
    assert!(String::from_utf8_lossy(&output.stderr).contains("cannot build a C++ program"), "{output:?}");
}
