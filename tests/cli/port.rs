//! `patch port`, and the series that a patch keeps for older releases.

use serde_json::json;

use crate::miniature::{Miniature, SEMA, sema_saying, words};
use crate::sandbox::path_in;

const LIST: &str = "llvm/docs/a list.txt";
const NOTES: &str = "llvm/docs/ReleaseNotes.md";

/// Thirty numbered lines, with these ones changed.
fn list(changed: &[usize], word: &str) -> String {
    (1..=30)
        .map(|line| if changed.contains(&line) { format!("{word} {line}\n") } else { format!("{line}\n") })
        .collect()
}

/// A patch to lines 5 and 25, with a release note, and the commit that it was written on.
fn with_patch() -> (Miniature, String) {
    let repo = Miniature::new();
    repo.add_recipe();
    let base = repo.commit(&[(LIST, &list(&[], "")), (NOTES, "Notes\n"), (SEMA, &sema_saying("sema-bug"))]);
    let fix = [(LIST, &*list(&[5, 25], "cured"))];
    repo.add_patch("cure", "", &[("[Docs] Cure it\n\n# Why\n\nReasons.", &fix), ("Add a note", &[(NOTES, "Cured\n")])]);
    (repo, format!("patch port cure --repo repo --from git:{base} --to main"))
}

#[test]
fn a_series_is_merged_where_it_does_not_apply() {
    let (repo, port) = with_patch();
    repo.commit(&[(LIST, &list(&[3, 27], "moved")), (NOTES, "Other notes\n")]);
    repo.fails(2, "build main --repo repo --patch cure", "patch port");
    let ported = repo.json(0, &port);
    assert_eq!((&ported["state"], ported["files"].as_array().unwrap().len()), (&json!("ported"), 1));
    repo.git(&format!("am --keep-non-patch '{}'", path_in(&ported["files"][0]).display()));
    let merged = list(&[3, 27], "moved").replace("\n5\n", "\ncured 5\n").replace("\n25\n", "\ncured 25\n");
    assert_eq!(repo.git(&format!("show 'main:{LIST}'")), merged);
    assert_eq!(repo.git("log -1 --format=%an:%B").trim(), "test:[Docs] Cure it\n\n# Why\n\nReasons.");
    repo.fails(2, &port, "holds .patch files already");
}

#[test]
fn conflicts_are_given_by_file_and_hunk() {
    let (repo, port) = with_patch();
    repo.commit(&[(LIST, &format!("0\n{}", list(&[25], "taken")))]);
    let conflict = |hunk, line| json!([{ "commit": "[Docs] Cure it", "file": LIST, "hunk": hunk, "line": line }]);
    assert_eq!(repo.json(1, &port)["conflicts"], conflict(json!("@@ -22,7 +22,7 @@"), json!(26)));
    repo.git(&format!("rm '{LIST}'"));
    repo.commit(&[]);
    assert_eq!(repo.json(1, &port)["conflicts"], conflict(json!(null), json!(null)));
    assert!(!repo.path("warpwatch-port").exists());
}

#[test]
fn a_tree_that_has_this_fix_or_another_needs_no_port() {
    let (repo, port) = with_patch();
    repo.commit(&[(LIST, &list(&[5, 25], "cured"))]);
    assert_eq!(repo.json(0, &format!("{port} --no-build"))["state"], "already-fixed");
    repo.commit(&[(LIST, &list(&[5], "otherwise")), (SEMA, &sema_saying("sema-3"))]);
    assert_eq!(repo.json(1, &format!("{port} --no-build"))["state"], "conflicts");
    assert_eq!(repo.json(0, &port)["state"], "already-fixed");
}

#[test]
fn a_tree_gets_the_series_for_its_release() {
    let repo = Miniature::new();
    repo.add_patch("cure", "ports = { 5 = 'old' }", &[("New", &[(SEMA, &sema_saying("sema-new"))])]);
    repo.fails(2, "patch list", "old holds no .patch file");
    repo.write("patches/cure/old/1.patch", repo.diff_to("sema-old"));
    for (major, word) in [(4, "sema-old"), (5, "sema-old"), (6, "sema-new")] {
        let version =
            format!("set(LLVM_VERSION_MAJOR {major})\nset(LLVM_VERSION_MINOR 0)\nset(LLVM_VERSION_PATCH 0)\n");
        repo.commit(&[("cmake/Modules/LLVMVersion.cmake", &version)]);
        assert!(words(&repo.json(0, "build main --repo repo --patch cure")).starts_with(word));
    }
}
