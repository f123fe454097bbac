//! What a patch does to upstream's tests.

use std::collections::BTreeSet;

use serde::Serialize;

use super::lit::{Outcome, Results};

#[derive(Debug, Serialize)]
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
}

impl Tests {
    pub(super) fn compare(suites: &[String], before: &Results, after: &Results, touched: &BTreeSet<&String>) -> Self {
        let those = |results: &Results, outcome| -> BTreeSet<String> {
            results.iter().filter(|(_, found)| **found == outcome).map(|(test, _)| test.clone()).collect()
        };
        let [passed, failing, unsupported] =
            [Outcome::Passed, Outcome::Failed, Outcome::Unsupported].map(|outcome| those(after, outcome));
        let passed_before = those(before, Outcome::Passed);
        let mut lost = &passed_before - &passed;
        lost.extend(failing.iter().filter(|test| touched.contains(test)).cloned());
        Self {
            suites: suites.to_vec(),
            ran: after.len() - unsupported.len(),
            unsupported: unsupported.len(),
            passed_before: passed_before.len(),
            passed_after: passed.len(),
            failing: failing.into_iter().collect(),
            lost: lost.into_iter().collect(),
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
    let tests = Tests::compare(&[], &results(&before), &results(&after), &BTreeSet::from([&"added".to_owned()]));
    assert_eq!(tests.lost, ["added", "broken", "disabled", "excused", "removed"]);
    assert_eq!((tests.ran, tests.unsupported, tests.passed_before, tests.passed_after), (5, 1, 5, 1));
}
