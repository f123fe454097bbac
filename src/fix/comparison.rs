//! What a patch does to upstream's tests.

use std::collections::BTreeSet;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::Candidate;
use super::scope::Scope;
use super::selection::{Selection, tests_among};
use crate::base::{Context, Result};
use crate::run::lit::material::{is_configuration, is_of_tests};
use crate::run::lit::suites::{self, Outcome, Results};
use crate::toolchain::Toolchain;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Tests {
    pub suites: Vec<String>,
    pub ran: usize,
    pub unsupported: usize,
    /// An old test that passes with the patch is not run without it, and counts here.
    pub passed_before: usize,
    pub passed_after: usize,
    /// With the patch, whether or not it is to blame.
    pub failing: Vec<String>,
    /// Those that passed and no longer do, and those that the patch adds or changes and that fail.
    pub lost: Vec<String>,
    /// The tests that the patch adds, and those of them that pass without it and so show nothing.
    pub added: Vec<String>,
    pub pass_without: Vec<String>,
    /// Those of them that these compilers cannot run.
    pub never_ran: Vec<String>,
    /// The tests, their inputs and their configuration that the patch changes, and that it deletes.
    pub changed: Vec<String>,
    pub deleted: Vec<String>,
}

/// The tests' account, with any fault that it shows; or what kept lit from running.
pub(super) fn run(
    cx: &Context,
    scope: &Scope,
    [without, with]: [&Toolchain; 2],
    selection: &Selection,
    candidate: &Candidate,
) -> Result<Result<(Tests, Option<String>), String>> {
    macro_rules! lit {
        ($tree:expr, $toolchain:expr, $tests:expr) => {
            match suites::run(cx, $tree, $toolchain, $tests)? {
                Ok(results) => results,
                Err(cause) => return Ok(Err(cause)),
            }
        };
    }
    let patched = &scope.with.restoring(scope.without, is_configuration);
    let edited = scope.edits.keys().filter(|path| is_of_tests(path));
    let old = scope.without.list_under(&Vec::from_iter(edited.clone()))?;
    let (changed, deleted): (Vec<_>, Vec<_>) = edited
        .filter(|path| old.contains_key(*path) || is_configuration(path))
        .cloned()
        .partition(|path| scope.edits[path]);
    let new = BTreeSet::from_iter(selection.own.iter().filter(|test| !old.contains_key(*test)).cloned());

    let after = lit!(patched, with, &selection.tests);
    // A test that has lost its RUN lines is as good as deleted.
    let emptied = changed.iter().filter(|path| !selection.own.contains(*path));
    let gone = Vec::from_iter(deleted.iter().chain(emptied).filter(|path| selection.covers(path)));
    let passed = &those(&after, Outcome::Passed) - &new;
    let in_doubt = &(&(&selection.tests - &passed) - &new) | &tests_among(scope.without, &gone, |_| true)?;
    let mut before = lit!(scope.without, without, &in_doubt);
    // A failure there excuses one with the patch, so it has to happen twice.
    before.extend(lit!(scope.without, without, &those(&before, Outcome::Failed)));
    before.extend(passed.into_iter().map(|test| (test, Outcome::Passed)));
    let added = lit!(patched, without, &new);

    // A revert takes the culprit's tests with it.
    let retired = deleted.iter().filter(|_| candidate.proof.is_some()).cloned().collect();
    let tests = Tests { changed, deleted, ..Tests::compare(selection, &retired, &before, &after, &added) };
    let has_run = |suite: &&String| {
        after.iter().any(|(test, outcome)| Path::new(test).starts_with(suite) && *outcome != Outcome::Unsupported)
    };
    let empty = candidate.suites.keys().find(|suite| !has_run(suite));
    let empty = empty.map(|suite| format!("no test in {suite} ran; correct `tests` in its patch.toml"));
    let proves =
        |test: &&String| (added.get(*test), after.get(*test)) == (Some(&Outcome::Failed), Some(&Outcome::Passed));
    let idle = candidate.proof.iter().find(|test| !proves(test));
    let fault = empty
        .or(idle.map(|test| format!("{test} does not fail without it and pass with it")))
        .or_else(|| tests.fault());
    Ok(Ok((tests, fault)))
}

fn those(results: &Results, outcome: Outcome) -> BTreeSet<String> {
    results.iter().filter(|(_, found)| **found == outcome).map(|(test, _)| test.clone()).collect()
}

impl Tests {
    /// `added` has the results of the patch's new tests on the compiler without it. The `retired` tests may go.
    fn compare(
        selection: &Selection,
        retired: &BTreeSet<String>,
        before: &Results,
        after: &Results,
        added: &Results,
    ) -> Self {
        let [passed, failing, unsupported] =
            [Outcome::Passed, Outcome::Failed, Outcome::Unsupported].map(|outcome| those(after, outcome));
        let passed_before = those(before, Outcome::Passed);
        let mut lost = &(&passed_before - &passed) - retired;
        lost.extend(failing.iter().filter(|test| selection.own.contains(*test)).cloned());
        Self {
            suites: selection.suites.values().cloned().collect(),
            ran: after.len() - unsupported.len(),
            unsupported: unsupported.len(),
            passed_before: passed_before.len(),
            passed_after: passed.len(),
            failing: failing.into_iter().collect(),
            lost: lost.into_iter().collect(),
            added: added.keys().cloned().collect(),
            pass_without: those(added, Outcome::Passed).into_iter().collect(),
            never_ran: those(added, Outcome::Unsupported).into_iter().collect(),
            ..Self::default()
        }
    }

    fn fault(&self) -> Option<String> {
        if self.passed_before == 0 {
            Some("none of the tests that it names passes without it, so they show nothing".into())
        } else {
            (!self.lost.is_empty()).then(|| format!("it fails, disables or removes {}", self.lost.join(", ")))
        }
    }
}

#[test]
fn a_test_is_lost_when_it_stops_passing_or_is_the_patchs_own_and_fails() {
    use Outcome::*;
    let results = |tests: &[(&str, Outcome)]| tests.iter().map(|&(name, outcome)| (name.to_owned(), outcome)).collect();
    let before = [
        ("kept", Passed),
        ("broken", Passed),
        ("removed", Passed),
        ("disabled", Passed),
        ("excused", Passed),
        ("old", Failed),
    ];
    let after = [
        ("kept", Passed),
        ("broken", Failed),
        ("disabled", Unsupported),
        ("excused", ExpectedToFail),
        ("old", Failed),
        ("added", Failed),
    ];
    let own = Selection { own: ["added".to_owned()].into(), ..Selection::default() };
    let added = [("added", Failed), ("idle", Passed), ("unfit", Unsupported)];
    let tests = Tests::compare(&own, &[].into(), &results(&before), &results(&after), &results(&added));
    assert_eq!([&tests.pass_without, &tests.never_ran], [&["idle"], &["unfit"]]);
    assert_eq!(tests.lost, ["added", "broken", "disabled", "excused", "removed"]);
    assert_eq!((tests.ran, tests.unsupported, tests.passed_before, tests.passed_after), (5, 1, 5, 1));
}
