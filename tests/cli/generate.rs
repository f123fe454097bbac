//! `patch generate`: from a search to verified patches.

use serde_json::{Value, json};

use crate::miniature::{Miniature, SEMA};
use crate::patch::{buggy, expecting};
use crate::sandbox::{each, path_in};

/// A file whose lines are far enough apart to be hunks of their own.
fn sema(first: &str, word: &str, last: &str) -> String {
    let gap: String = (0..8).map(|line| format!("// {line}\n")).collect();
    format!("#include \"Core.h\"\n{first}\n{gap}const char *sema() {{ return {word}; }}\n{gap}{last}\n")
}

fn generate(repo: &Miniature, code: i32, good: &str, bad: &str) -> Value {
    repo.json(
        code,
        &format!("patch generate input.c --repo repo --good {good} --bad {bad} --bad-if match --matching sema-bug"),
    )
}

/// What `git am` makes of a patch on a commit.
fn applied(repo: &Miniature, patch: &Value, onto: &str, log_flags: &str) -> String {
    repo.git(&format!("switch --quiet --detach {onto}"));
    repo.git(&format!("am --quiet '{}'", path_in(&patch["path"]).display()));
    repo.git(&format!("log {log_flags} {onto}.."))
}

#[test]
fn a_regression_ends_in_its_one_guilty_hunk_and_in_its_whole_revert() {
    let repo = buggy();
    repo.write("input.c", "// RUN: false\n#include \"near.h\"\n");
    repo.write("near.h", "int near;\n");
    let good = repo.commit(&[(SEMA, &sema("// a", "\"sema-1\"", "// z"))]);
    let own_test = ("clang/test/Words/added.c", &*expecting("codegen"));
    let culprit = repo.commit(&[(SEMA, &sema("// b", "\"sema-bug\"", "// y")), own_test]);
    let bad = repo.commit(&[(SEMA, &format!("// Later.\n{}", sema("// b", "\"sema-bug\"", "// y")))]);
    let found = generate(&repo, 0, &good, &bad);
    assert_eq!(
        (&found["culprit"], each(&found["patches"], "state")),
        (&json!(culprit), vec!["verified"; 2]),
        "{found:#}"
    );

    assert_eq!(found["patches"][0]["tests"]["added"], json!(["clang/test/change-something.c"]));
    let part = applied(&repo, &found["patches"][0], &bad, "--numstat --format=%s");
    assert!(
        part.starts_with("Partly revert") && part.contains(&format!("1\t1\t{SEMA}")) && part.contains("near.h"),
        "{part}"
    );
    let whole = applied(&repo, &found["patches"][1], &bad, "--numstat");
    assert!(whole.contains(&format!("3\t3\t{SEMA}")) && whole.contains("added.c"), "{whole}");
}

#[test]
fn the_guilty_hunk_is_reverted_with_its_test_though_an_innocent_one_conflicts() {
    let repo = buggy();
    let test = "clang/test/Words/word.c";
    let good = repo.commit(&[(SEMA, &sema("// a", "\"sema-1\"", "")), (test, &expecting("sema-1"))]);
    repo.commit(&[(SEMA, &sema("// b", "\"sema-bug\"", "")), (test, &expecting("sema-bug"))]);
    let bad = repo.commit(&[(SEMA, &sema("// c", "\"sema-bug\"", ""))]);
    let found = generate(&repo, 0, &good, &bad);
    assert_eq!(each(&found["patches"], "state"), ["verified", "does-not-apply"], "{found:#}");
    assert!(applied(&repo, &found["patches"][0], &bad, "--numstat").contains(&format!("1\t1\t{test}")));
}

#[test]
fn a_fix_is_backported_with_the_commits_that_it_needs_and_no_others() {
    let repo = buggy();
    let header = repo.git("show HEAD:llvm/include/Core.h");
    let release = repo.commit(&[(SEMA, &sema("", "\"sema-bug\"", ""))]);
    let needed = [
        repo.commit(&[("llvm/include/Core.h", &format!("{header}#define CURE \"sema-2\"\n"))]),
        repo.commit(&[(SEMA, &sema("", "(\"sema-bug\")", ""))]),
    ];
    repo.commit(&[(SEMA, &sema("// Unrelated.", "(\"sema-bug\")", ""))]);
    let fix = repo.commit(&[(SEMA, &sema("// Unrelated.", "CURE", ""))]);
    let found = generate(&repo, 0, &fix, &release);
    assert_eq!(each(&found["patches"], "state"), ["verified"], "{found:#}");
    let picked = [&needed[0], &needed[1], &fix].map(|commit| format!("test (cherry picked from commit {commit})\n\n"));
    assert_eq!(applied(&repo, &found["patches"][0], &release, "--reverse '--format=%an %b'"), picked.concat());
}

#[test]
fn when_no_candidate_passes_each_has_its_reason_and_none_is_written() {
    let repo = buggy();
    let good = repo.sema("sema-1");
    repo.sema("sema-bug");
    let relied_on = repo.commit(&[("clang/test/Words/bug.c", &expecting("sema-bug"))]);
    let rewritten = repo.sema("sema-bug-2");
    for (bad, state, reason) in [(relied_on, "failed", "Words/bug.c"), (rewritten, "does-not-apply", SEMA)] {
        let found = generate(&repo, 1, &good, &bad);
        assert_eq!((each(&found["patches"], "state"), each(&found["patches"], "path")), (vec![state], vec!["null"]));
        assert!(each(&found["patches"], "reason")[0].contains(reason), "{found:#}");
    }
    assert!(!repo.path("warpwatch-patches").exists());
    repo.fails(2, "patch generate input.c --bad-if crash --good 15 --bad 16", "give --repo");
}
