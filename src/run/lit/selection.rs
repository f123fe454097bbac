//! Which of upstream's tests a verification runs.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::Serialize;

use crate::base::{Error, Result, files};
use crate::tree::Tree;

#[derive(Default, Serialize)]
pub struct Selection {
    /// The files and folders that are asked for, each with any pattern that narrows it.
    named: BTreeMap<String, Option<String>>,
    /// The tests that the patches add or change, which always run.
    pub own: BTreeSet<String>,
}

impl Selection {
    pub fn new(named: BTreeMap<String, Option<String>>, patched: &Tree) -> Self {
        let own = patched.patched_files().filter(|(path, content)| is_test(path, content));
        Self { named, own: own.map(|(path, _)| path.clone()).collect() }
    }

    pub fn only(tests: BTreeSet<String>) -> Self {
        Self { own: tests, ..Self::default() }
    }

    pub fn named(&self) -> impl Iterator<Item = &String> {
        self.named.keys()
    }

    /// The named suites, and the patches' own tests outside them.
    pub fn suites(&self) -> Vec<&String> {
        let outside = self.own.iter().filter(|test| !self.named().any(|suite| Path::new(test).starts_with(suite)));
        self.named().chain(outside).collect()
    }

    /// The same, for people.
    pub fn describe(&self) -> Vec<String> {
        let describe = |suite: &String| match self.named.get(suite) {
            Some(Some(pattern)) => format!("{suite} (those that match {pattern})"),
            _ => suite.clone(),
        };
        self.suites().into_iter().map(describe).collect()
    }

    /// What to give lit, of the suites that have been written to a folder.
    pub fn resolve(&self, source: &Path) -> Result<Vec<String>> {
        let mut paths = Vec::new();
        for suite in self.suites().into_iter().filter(|suite| source.join(suite).exists()) {
            let Some(Some(pattern)) = self.named.get(suite) else {
                paths.push(suite.clone());
                continue;
            };
            let pattern = crate::case::pattern(pattern).map_err(Error::Input)?;
            for file in files::under(&source.join(suite))? {
                let path = format!("{suite}/{}", file.display());
                let content = fs_err::read(source.join(&path))?;
                let matters = self.own.contains(&path) || pattern.is_match(&String::from_utf8_lossy(&content));
                paths.extend((matters && is_test(&path, &content)).then_some(path));
            }
        }
        Ok(paths)
    }
}

fn is_test(path: &str, content: &[u8]) -> bool {
    (path.starts_with("clang/test/") || path.starts_with("llvm/test/"))
        && !path.contains("/Inputs/")
        && !path.contains("/lit.")
        && memchr::memmem::find(content, b"RUN:").is_some()
}

#[test]
fn a_narrowed_folder_keeps_the_tests_that_match_and_the_patchs_own() {
    let source = tempfile::tempdir().unwrap();
    for (name, text) in [
        ("sin.ll", "RUN: sin"),
        ("add.ll", "RUN: add"),
        ("own.ll", "RUN:"),
        ("Inputs/sin.ll", "RUN: sin"),
        ("a", "sin"),
    ] {
        files::write_atomically(&source.path().join("llvm/test/A").join(name), text.as_bytes()).unwrap();
    }
    let named = [("llvm/test/A".to_owned(), Some("sin".to_owned())), ("llvm/test/Absent".to_owned(), None)];
    let selection = Selection { named: named.into(), ..Selection::only(["llvm/test/A/own.ll".to_owned()].into()) };
    assert_eq!(selection.resolve(source.path()).unwrap(), ["llvm/test/A/own.ll", "llvm/test/A/sin.ll"]);
}
