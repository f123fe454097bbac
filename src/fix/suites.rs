//! Where a generated test goes and which tests a path can affect, with the rules in `recipes/build/suites.toml`.

use std::collections::BTreeMap;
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
    around_a_new_test: usize,
    suite: Vec<Suite>,
    affected: Vec<Affected>,
}

#[derive(Deserialize)]
struct Affected {
    by: Pattern,
    tests: BTreeMap<String, usize>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Suite {
    folder: String,
    when: Pattern,
    #[serde(default)]
    forbids_the_driver: bool,
}

/// The folder for the case's own test, and the one whose tests are most like it. `None` if the tree has no tests.
pub fn choose(description: &str, patched: &Tree) -> Result<Option<[&'static str; 2]>> {
    for suite in RULES.suite.iter().filter(|suite| suite.when.is_match(description)) {
        if !patched.names_in(&suite.folder)?.is_empty() {
            return Ok(Some([home(suite, description), &suite.folder]));
        }
    }
    Ok(None)
}

/// The folders of tests that the paths can affect, and any that a new test is like, each with how many to run.
pub fn affected_by<'a>(paths: impl Iterator<Item = &'a String>, like: Option<&str>) -> BTreeMap<String, usize> {
    let mut folders = BTreeMap::from_iter(like.map(|folder| (folder.to_owned(), RULES.around_a_new_test)));
    for (path, rule) in paths.flat_map(|path| RULES.affected.iter().map(move |rule| (path, rule))) {
        let Some(found) = rule.by.captures(path) else { continue };
        for (template, &count) in &rule.tests {
            let mut folder = String::new();
            found.expand(template, &mut folder);
            folders.entry(folder).and_modify(|most| *most = count.max(*most)).or_insert(count);
        }
    }
    folders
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

#[test]
fn shared_code_affects_every_back_end_and_a_back_end_only_its_own() {
    let runs =
        |path: &str, folder: &str| affected_by([path.to_owned()].iter(), None).get(folder).map(|count| *count > 0);
    for path in ["llvm/lib/CodeGen/SelectionDAG/A.cpp", "llvm/include/llvm/CodeGen/A.h"] {
        for backend in ["AMDGPU", "Generic", "NVPTX", "X86"] {
            assert_eq!(runs(path, &format!("llvm/test/CodeGen/{backend}")), Some(true));
        }
    }
    assert_eq!(runs("llvm/lib/Target/NVPTX/A.cpp", "llvm/test/CodeGen/AMDGPU"), None);
    assert_eq!(runs("llvm/lib/Target/ARM/A.cpp", "llvm/test/CodeGen/ARM"), Some(false));
}
