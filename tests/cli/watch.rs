//! Passes of the main job. `.ci/run` has one that ends in a verified patch.

use serde_json::{Value, json};

use crate::miniature::Miniature;
use crate::sandbox::{Sandbox, each};

#[test]
fn a_pass_bisects_what_changed_since_the_last_and_remembers_it() {
    let repo = Miniature::new();
    repo.add_recipe();
    assert_eq!(repo.json(0, "watch word --repo repo")["bisections"], json!([]));
    let commits = ["sema-2", "sema-bug", "sema-bug-too"].map(|word| repo.sema(word));
    for _ in 0..2 {
        let pass = repo.json(1, "watch word --repo repo");
        assert_eq!(each(&pass["bisections"], "culprit"), [&commits[1]]);
        let saved: Value =
            serde_json::from_slice(&std::fs::read(repo.path("warpwatch-out/report.json")).unwrap()).unwrap();
        assert_eq!(saved, pass);
    }
    assert!(std::fs::read_to_string(repo.path("warpwatch-out/report.md")).unwrap().contains(&commits[1]));
}

#[test]
fn a_pass_tests_the_releases_between_two_that_differ() {
    let pass = Sandbox::new().json(0, "watch gpu-math-libcalls/sin -t 14 -t 17");
    let transitions = &pass["bisections"][0]["transitions"];
    assert_eq!([each(transitions, "from"), each(transitions, "to")], [["15.0.7"], ["16.0.6"]]);
}
