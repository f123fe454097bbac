//! Which of upstream's tests a verification runs, which it leaves out, and what they ask of a build.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::scope::Scope;
use super::{Candidate, suites};
use crate::base::{Context, Error, Result};
use crate::case::{Backend, Needs, Tool, project_of};
use crate::run::lit::material::{self, is_configuration, is_of_a_suite, is_of_tests, is_test, may_be_test};
use crate::tree::{Tree, reach};

/// A sample passes over larger tests, each of which takes as long as dozens of others.
const LARGEST_SAMPLED: usize = 100_000;

#[derive(Default)]
pub struct Selection {
    /// As the patched tree has them.
    pub tests: BTreeSet<String>,
    /// Those of them that the patch adds or changes.
    pub own: BTreeSet<String>,
    /// The files and folders that they come from, each as people are told of it.
    pub suites: BTreeMap<String, String>,
    pub left_out: Vec<String>,
}

impl Selection {
    pub fn new(scope: &Scope, candidate: &Candidate) -> Result<Self> {
        let (tree, mut selection) = (scope.with, Self::default());
        for (suite, pattern) in &candidate.suites {
            let narrowing = pattern.as_deref().map(crate::case::pattern).transpose().map_err(Error::Input)?;
            let matters = |text: &[u8]| narrowing.iter().all(|it| it.is_match(&String::from_utf8_lossy(text)));
            selection.tests.extend(tests_among(tree, &[suite], matters)?);
            let remark = pattern.as_ref().map_or(String::new(), |pattern| format!(" (those that match {pattern})"));
            selection.suites.insert(suite.clone(), format!("{suite}{remark}"));
        }
        selection.own = tests_among(tree, &Vec::from_iter(scope.edits.keys()), |_| true)?;
        let singled_out = &selection.own | &tests_among(tree, &candidate.culprits_files, |_| true)?;
        selection.tests.extend(singled_out.iter().cloned());
        let code = scope.edits.keys().filter(|path| !is_of_tests(path) && !path.contains("/docs/"));
        for (folder, most) in suites::affected_by(code.clone(), candidate.like) {
            selection.sample(scope, &folder, scope.share(most))?;
        }
        let is_unmatched =
            |path: &&String| !path.ends_with(".md") && suites::affected_by([*path].into_iter(), None).is_empty();
        let unmatched = Vec::from_iter(code.filter(is_unmatched).map(String::as_str)).join(", ");
        selection.left_out.extend(
            (!unmatched.is_empty()).then(|| format!("any further tests of {unmatched}, for which no suite is known")),
        );
        for test in singled_out {
            if !selection.covers(&test) {
                selection.suites.insert(test.clone(), test);
            }
        }
        for path in scope.edits.keys() {
            if is_configuration(path) {
                selection.left_out.push(format!("its change to {path}, since tests run as they are set up without it"));
            } else if is_of_tests(path) && !is_of_a_suite(path) {
                selection.left_out.push(format!("{path}, which is not one of the tests that can be run"));
            }
        }
        Ok(selection)
    }

    /// Whether the path is in one of the suites.
    pub fn covers(&self, path: &str) -> bool {
        self.suites.keys().any(|suite| Path::new(path).starts_with(suite))
    }

    fn sample(&mut self, scope: &Scope, folder: &str, most: usize) -> Result<()> {
        let mut names = scope.with.names_in(folder)?;
        names.retain(|path| may_be_test(path) || !is_of_a_suite(path));
        let (all, fits) = (names.len(), names.len() <= most);
        scope.relevance.sort(&mut names);
        names.truncate(2 * most);
        let usable = tests_among(scope.with, &names, |text| fits || text.len() <= LARGEST_SAMPLED)?;
        self.tests.extend(names.into_iter().filter(|name| usable.contains(name)).take(most));
        let taken = self.tests.iter().filter(|test| Path::new(test).starts_with(folder)).count();
        let is_whole = fits || self.suites.get(folder).is_some_and(|named| named == folder);
        if !is_whole {
            self.left_out.push(format!("{} of the {all} files of {folder}", all - taken));
        }
        if taken > 0 && !self.covers(folder) {
            self.suites.insert(folder.into(), if is_whole { folder.into() } else { format!("{folder} ({taken})") });
        }
        Ok(())
    }

    /// A test gets the patched tree's own copy of each program that the patch can reach.
    pub fn needs(&self, cx: &Context, scope: &Scope) -> Result<Needs> {
        let of_test = |test: &String| match test.split('/').collect::<Vec<_>>()[..] {
            ["llvm", _, _, "NVPTX" | "AMDGPU", ..] => Needs::new([Tool::Llc, Tool::Opt], Backend::GPUS),
            ["llvm", ..] => Needs::new([Tool::Llc, Tool::Opt], Backend::ALL),
            // Without the host's back end, lit would skip many of the CUDA tests.
            _ => Needs::new([Tool::Clang], Backend::ALL),
        };
        let mut needs = self.tests.iter().map(of_test).fold(Needs::default(), Needs::and);
        let inputs = scope.edits.keys().filter(|path| reach::is_input(path));
        let changed = BTreeSet::from_iter(inputs.map(|path| material::top_folder(path)));
        for program in material::programs_of(cx, scope.with, &self.tests)? {
            let is_reached = changed.iter().any(|&it| it == project_of(&program) || !matches!(it, "clang" | "lld"));
            match Tool::ALL.into_iter().find(|tool| tool.program() == program) {
                // No release lends these.
                Some(tool @ (Tool::Clang | Tool::Llc | Tool::Opt)) => needs.tools.extend([tool]),
                Some(tool) => needs.tools.extend(is_reached.then_some(tool)),
                None => {
                    needs.utilities.extend((is_reached && program.starts_with(project_of(&program))).then_some(program))
                }
            }
        }
        Ok(needs)
    }
}

/// The tests at or under the paths whose text matters.
pub fn tests_among(
    tree: &Tree,
    paths: &[impl AsRef<str>],
    matters: impl Fn(&[u8]) -> bool,
) -> Result<BTreeSet<String>> {
    let (mut listing, mut tests) = (tree.list_under(paths)?, BTreeSet::new());
    listing.retain(|path, _| may_be_test(path));
    for file in tree.contents(&listing)? {
        let (path, content) = file?;
        tests.extend((is_test(path, &content) && matters(&content)).then(|| path.clone()));
    }
    Ok(tests)
}
