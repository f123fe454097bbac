//! `patch verify` and `patch propose`, with LLVM's own lit.

use std::process::Command;

use serde_json::{Value, json};

use crate::miniature::{Miniature, SEMA, sema_saying};
use crate::sandbox::{Sandbox, each, path_in, shared_store};

pub const CURE: (&str, &str) = (SEMA, "#include \"Core.h\"\n\nconst char *sema() { return \"sema-2\"; }\n");

const LIT_SITE: &str = r#"import lit.formats
config.name = "Clang"
config.suffixes = [".c"]
config.test_format = lit.formats.ShTest()
config.test_source_root = "@CLANG_SOURCE_DIR@/test"
config.test_exec_root = "@CLANG_BINARY_DIR@/test"
config.environment["PATH"] = "@CLANG_TOOLS_DIR@"
config.substitutions.append(("%clang", "clang"))
config.available_features = {"nvptx-registered-target", "amdgpu-registered-target"}
"#;

pub fn expecting(word: &str) -> String {
    format!("// RUN: clang | FileCheck %s\n// CHECK: {word}\n")
}

/// A tree with the bug, and one upstream test, which holds the compiler to its table.
pub fn buggy() -> Miniature {
    with_the_bug(Miniature::inside(Sandbox::new()))
}

pub fn with_the_bug(repo: Miniature) -> Miniature {
    Sandbox::new().json(0, "build 22.1.8 --profile overlay");
    repo.add_recipe();
    repo.write("repo/llvm/utils/README", "");
    let lit = shared_store().join("sources/22.1.8/tree/llvm/utils/lit");
    assert!(Command::new("cp").arg("-r").arg(lit).arg(repo.path("repo/llvm/utils")).status().unwrap().success());
    repo.commit(&[
        (SEMA, &sema_saying("sema-bug")),
        ("clang/test/lit.site.cfg.py.in", LIT_SITE),
        ("clang/test/Words/table.c", &expecting("table-1")),
    ]);
    repo
}

pub fn verify(repo: &Miniature, code: i32, arguments: &str) -> Value {
    repo.json(code, &format!("patch verify {arguments} --repo repo --out out"))["patches"][0].clone()
}

#[track_caller]
pub fn assert_fails(repo: &Miniature, arguments: &str, reason: &str) {
    let patch = verify(repo, 1, arguments);
    assert_eq!((&patch["state"], &patch["path"]), (&json!("failed"), &json!(null)));
    assert!(patch["reason"].as_str().unwrap().contains(reason), "{patch:#}");
}

#[test]
fn a_patch_must_change_the_verdict_compile_and_lose_no_test() {
    let repo = buggy();
    let commented = sema_saying("sema-bug") + "// Nothing.\n";
    for (files, reason) in [
        (vec![(SEMA, &*commented)], "is bad without it and bad with it"),
        (vec![(SEMA, &sema_saying("other"))], "other with it"),
        (vec![(SEMA, &sema_saying("\""))], "does not build"),
        (vec![CURE, ("llvm/lib/Table.td", "table-2\n")], "clang/test/Words/table.c"),
    ] {
        repo.add_patch("cure", "", &[("Cure it", &files)]);
        assert_fails(&repo, "cure", reason);
    }
}

#[test]
fn a_patch_must_apply_to_a_tree_that_has_the_bug() {
    let repo = buggy();
    repo.add_patch("cure", "", &[("Cure it", &[CURE])]);
    repo.sema("sema-bug-moved");
    assert_eq!(verify(&repo, 1, "cure")["state"], "does-not-apply");
    repo.sema("sema-3");
    assert_eq!(verify(&repo, 0, "cure")["state"], "already-fixed");
}

#[test]
fn a_verified_patch_loses_a_conflicting_release_note_and_shows_which_new_tests_are_idle() {
    let repo = buggy();
    let [telling, idle] = ["sema-2", "table"].map(expecting);
    let fix = [CURE, ("clang/test/Words/telling.c", &telling), ("clang/test/Other/idle.c", &idle)];
    let note = "clang/docs/ReleaseNotes.rst";
    repo.add_patch("cure", "", &[("Cure it", &fix), ("Add a note", &[(note, "Cured.\n")])]);
    repo.commit(&[(note, "Something else.\n")]);
    let run = repo.run("--json patch verify cure --repo repo");
    assert!(run.stderr.contains("leaving out the release note"), "{}", run.stderr);
    let patch = &run.json()["patches"][0];
    assert_eq!(patch["state"], "verified", "{patch:#}");
    assert_eq!(patch["tests"]["added"], json!(["clang/test/Other/idle.c", "clang/test/Words/telling.c"]));
    assert_eq!(patch["tests"]["pass_without"], json!(["clang/test/Other/idle.c"]));
    repo.git(&format!("am '{}'", path_in(&patch["path"]).display()));
    assert_eq!(repo.git("log -1 --format=%s"), "Cure it\n");
}

#[test]
fn wider_runs_find_what_a_stated_subset_misses() {
    let repo = buggy();
    repo.commit(&[("clang/test/More/near.c", &expecting("table")), ("clang/test/More/far.c", &expecting("sema-bug"))]);
    let wider = "more-tests = ['clang/test/More/']\ntests-matching = { 'clang/test/More' = 'table' }";
    repo.add_patch("cure", wider, &[("Cure it", &[CURE])]);
    assert_eq!(repo.json(1, "watch word --repo repo")["patches"][0]["tests"]["ran"], 1);
    assert_eq!(verify(&repo, 0, "cure")["tests"]["ran"], 2);
    assert_fails(&repo, "cure --whole-suites", "clang/test/More/far.c");
}

#[test]
fn patches_that_pass_alone_may_not_fit_together() {
    let repo = buggy();
    repo.add_patch("one", "", &[("Cure it", &[CURE])]);
    repo.add_patch("other", "", &[("Cure it otherwise", &[(SEMA, &sema_saying("sema-3"))])]);
    repo.add_patch("extra", "", &[("Add a test", &[("clang/test/Words/cured.c", &expecting("sema-2"))])]);
    assert_eq!(each(&repo.json(0, "patch verify one other --repo repo")["patches"], "state"), ["verified"; 2]);
    assert_eq!(verify(&repo, 1, "one other --together")["state"], "does-not-apply");
    let both = verify(&repo, 0, "one extra --together");
    assert_eq!((&both["name"], &both["tests"]["passed_after"]), (&json!("one+extra"), &json!(2)));
}

#[test]
fn a_proposal_has_the_evidence_and_a_branch_by_the_clones_user() {
    let repo = buggy();
    let message = "[Sema] Cure it\n\nBecause <b>__this__</b>.\n\nAssisted-by: A model";
    repo.add_patch("cure", "", &[(message, &[CURE])]);
    repo.git("config user.name Sender");
    repo.git("config user.email sender@example.invalid");
    repo.write("repo/unsaved.txt", "Work in progress");
    let line = format!("patch propose cure --repo repo -t git:{} -t main --clone repo", repo.first);
    let proposal = repo.json(0, &line);
    let description = std::fs::read_to_string(path_in(&proposal["description"])).unwrap();
    for expected in [
        "# `[Sema] Cure it`",
        "```text\n[Sema] Cure it\n\nBecause <b>__this__</b>.\n```",
        "| `word/sema` | `nvptx64` | bad | good |",
        "1 of 1 tests pass with it",
        "Both compilers: ",
        &format!("{:.12}: already-fixed", repo.first),
        "LLVM 5: not tried",
        "Assisted-by: A model",
    ] {
        assert!(description.contains(expected), "{expected}\n{description}");
    }
    assert_eq!(repo.git("log --format=%an:%B main..warpwatch/cure").trim(), format!("Sender:{message}"));
    assert_eq!(repo.git(&format!("show warpwatch/cure:{SEMA}")), CURE.1);
    assert_eq!(repo.git("status --short --branch"), "## main\n?? unsaved.txt\n");
    repo.fails(2, &line, "has a branch warpwatch/cure already");
}

#[test]
fn nothing_is_proposed_that_fails_or_mentions_a_person() {
    let repo = buggy();
    repo.git("config user.name Sender");
    repo.git("config user.email sender@example.invalid");
    repo.add_patch("cure", "", &[("Cure it\n\nThanks, @someone.", &[CURE])]);
    repo.fails(2, "patch propose cure --repo repo", "@someone");
    repo.add_patch("cure", "", &[("Cure it", &[(SEMA, &sema_saying("other"))])]);
    let proposal = repo.json(1, "patch propose cure --repo repo --clone repo");
    assert_eq!((&proposal["description"], &proposal["branch"]), (&json!(null), &json!(null)));
    assert_eq!(repo.git("branch"), "* main\n");
}

#[test]
fn each_built_in_patch_applies_to_the_releases_that_it_claims() {
    let sandbox = Sandbox::new();
    let [written, generated] = [false, true].map(|kind| built_in(&sandbox, kind));
    assert_eq!(written, ["cuda-builtin-address", "cuda-local-statics", "gpu-math-libcalls"]);
    let claims = written.iter().map(|name| (name, 19));
    for (name, release) in claims.chain(written.iter().chain(&generated).flat_map(|name| [(name, 22), (name, 23)])) {
        let line = format!("patch port {name} --from {release} --to {release} --no-build --out {name}-{release}");
        assert_eq!(sandbox.json(0, &line)["state"], "ported");
    }
}

fn built_in(sandbox: &Sandbox, generated: bool) -> Vec<String> {
    let list = sandbox.json(0, "patch list");
    let of_the_kind = list["patches"].as_array().unwrap().iter().filter(|patch| patch["generated"] == generated);
    of_the_kind.map(|patch| patch["name"].as_str().unwrap().into()).collect()
}

#[test]
fn each_generated_patch_has_a_recipe_that_shows_its_bug_and_runs_only_when_named() {
    let sandbox = Sandbox::new();
    let names = built_in(&sandbox, true);
    let named = sandbox.json(0, &format!("check {} -t 22.1.8", names.join(" ")));
    assert_eq!(each(&named["results"], "verdict"), ["bad"; 10]);
    let usual = sandbox.json(0, "check -t 22.1.8 --target amdgcn")["results"].to_string();
    assert!(usual.contains("gpu-math-libcalls") && !names.iter().any(|name| usual.contains(name)));
}
