//! What a patch does to upstream's tests.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::run::lit::Selection;
use crate::run::lit::suites::{Outcome, Results};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Tests {
    pub suites: Vec<String>,
    pub ran: usize,
    pub unsupported: usize,
    pub passed_before: usize,
    pub passed_after: usize,
    /// With the patch, whether or not it is to blame.
    pub failing: Vec<String>,
    /// Those that passed and no longer do, and those that the patch adds or changes and that fail.
    pub lost: Vec<String>,
    /// The tests that the patch adds, and those of them that pass without it and so show nothing.
    pub added: Vec<String>,
    pub pass_without: Vec<String>,
}

impl Tests {
    /// `added` has the results of the patch's new tests on the compiler without it. The `retired` tests may go.
    pub(super) fn compare(
        selection: &Selection,
        retired: &BTreeSet<String>,
        before: &Results,
        after: &Results,
        added: &Results,
    ) -> Self {
        let those = |results: &Results, outcome| -> BTreeSet<String> {
            results.iter().filter(|(_, found)| **found == outcome).map(|(test, _)| test.clone()).collect()
        };
        let [passed, failing, unsupported] =
            [Outcome::Passed, Outcome::Failed, Outcome::Unsupported].map(|outcome| those(after, outcome));
        let passed_before = those(before, Outcome::Passed);
        let mut lost = &(&passed_before - &passed) - retired;
        lost.extend(failing.iter().filter(|test| selection.own.contains(*test)).cloned());
        Self {
            suites: selection.describe(),
            ran: after.len() - unsupported.len(),
            unsupported: unsupported.len(),
            passed_before: passed_before.len(),
            passed_after: passed.len(),
            failing: failing.into_iter().collect(),
            lost: lost.into_iter().collect(),
            added: added.keys().cloned().collect(),
            pass_without: those(added, Outcome::Passed).into_iter().collect(),
        }
    }

    pub(super) fn fault(&self) -> Option<String> {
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
    let (own, added) = (Selection::only(["added".to_owned()].into()), [("added", Failed), ("idle", Passed)]);
    let tests = Tests::compare(&own, &[].into(), &results(&before), &results(&after), &results(&added));
    assert_eq!(tests.pass_without, ["idle"]);
    assert_eq!(tests.lost, ["added", "broken", "disabled", "excused", "removed"]);
    assert_eq!((tests.ran, tests.unsupported, tests.passed_before, tests.passed_after), (5, 1, 5, 1));
}
