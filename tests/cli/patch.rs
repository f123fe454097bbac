//! The ways in which a patch is not verified. Those that need LLVM's lit are in `scripts/end-to-end.sh`.

use serde_json::{Value, json};

use crate::miniature::Miniature;
use crate::sandbox::{Sandbox, each};

fn verify(repo: &Miniature, code: i32, diff: &str) -> Value {
    let manifest =
        "version = 1\nsummary = 'x'\napplies = [1, 99]\nrecipe = 'word'\nfixes = ['sema']\ntests = ['clang/test']";
    repo.write("patches/cure/patch.toml", manifest);
    repo.write("patches/cure/0001.patch", diff);
    let patch = repo.json(code, "patch verify cure --repo repo")["patches"][0].clone();
    assert_eq!(patch["path"], json!(null));
    patch
}

#[test]
fn a_patch_must_apply_build_and_cure_a_bug_that_is_there() {
    let repo = Miniature::new();
    repo.add_recipe();
    let stale = repo.diff_to("sema-2");
    assert_eq!(verify(&repo, 0, &stale)["state"], "already-fixed");
    repo.sema("sema-bug");
    assert_eq!(verify(&repo, 1, &stale)["state"], "does-not-apply");
    for (word, reason) in
        [("sema-bug-still", "is bad without it and bad with it"), ("other", "other with it"), ("\"", "does not build")]
    {
        let patch = verify(&repo, 1, &repo.diff_to(word));
        assert_eq!(patch["state"], "failed");
        assert!(patch["reason"].as_str().unwrap().contains(reason), "{patch:#}");
    }
}

#[test]
fn the_built_in_patches_are_listed() {
    assert!(each(&Sandbox::new().json(0, "patch list")["patches"], "name").contains(&"cuda-builtin-address"));
}
