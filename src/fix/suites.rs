//! Chooses upstream's tests for a generated patch, with the rules in `recipes/build/suites.toml`.

use std::sync::LazyLock;

use serde::Deserialize;

use crate::base::{Result, format};
use crate::case::Pattern;
use crate::tree::Tree;

static RULES: LazyLock<Rules> = LazyLock::new(|| format::built_in(include_str!("../../recipes/build/suites.toml")));

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Rules {
    for_the_driver: String,
    suite: Vec<Suite>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Suite {
    folder: String,
    when: Pattern,
    touches: Option<Pattern>,
    #[serde(default)]
    forbids_the_driver: bool,
}

/// The folder for the case's own test, and the folders to run. `None` if the tree has no tests.
pub fn choose(description: &str, patched: &Tree) -> Result<Option<(&'static str, Vec<String>)>> {
    let mut folders = Vec::new();
    let mut own = None;
    for suite in RULES.suite.iter().filter(|suite| suite.when.is_match(description)) {
        if own.is_none() && !patched.list_under(&[&suite.folder])?.is_empty() {
            own = Some(suite);
        }
    }
    let Some(own) = own else { return Ok(None) };
    for suite in &RULES.suite {
        let is_touched =
            suite.touches.iter().any(|paths| patched.patched_files().any(|(path, _)| paths.is_match(path)));
        if suite.folder == own.folder || (is_touched && !patched.list_under(&[&suite.folder])?.is_empty()) {
            folders.push(suite.folder.clone());
        }
    }
    Ok(Some((home(own, description), folders)))
}

fn home(suite: &'static Suite, description: &str) -> &'static str {
    let runs_the_driver = description.lines().any(|step| step.starts_with("clang") && !step.starts_with("clang -cc1 "));
    if suite.forbids_the_driver && runs_the_driver { &RULES.for_the_driver } else { &suite.folder }
}

#[test]
fn a_test_goes_where_its_command_is_allowed() {
    for (description, expected) in [
        ("clang -cc1 /a.cu\ntarget=nvptx64 stage=frontend", "clang/test/SemaCUDA"),
        ("clang -S /a.cu\ntarget=nvptx64 stage=frontend", "clang/test/Driver"),
        ("clang -S /a.hip\ntarget=amdgcn stage=backend", "clang/test/CodeGenHIP"),
        ("llc /a.ll\ntarget=nvptx64 stage=backend", "llvm/test/CodeGen/NVPTX"),
    ] {
        let suite = RULES.suite.iter().find(|suite| suite.when.is_match(description)).unwrap();
        assert_eq!(home(suite, description), expected);
    }
}
