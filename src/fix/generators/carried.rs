//! The few lines of another tree that cure the case, with the tests that go with them.

use std::collections::BTreeSet;

use crate::base::{Result, note};
use crate::bisect::code::Finding;
use crate::fix::trial::{Cause, test_name};
use crate::fix::{Candidate, Judge, Lead, Problem, State, Verification};
use crate::tree::mail::{Mail, Message, OWN_NAME};
use crate::tree::{Patch, Tree};

/// Ends the name of a patch that takes more than the case needs.
pub const WHOLE: &str = "-in-full";

struct Carrier<'a> {
    problem: &'a Problem<'a>,
    finding: &'a Finding,
    from: &'a Tree,
    is_newer: bool,
}

pub fn generate(problem: &Problem, judge: &Judge) -> Result<Vec<Verification>> {
    let Lead::Lines { finding, from, is_newer } = problem.lead else { return Ok(Vec::new()) };
    let carrier = Carrier { problem, finding, from, is_newer };
    let mut lost = BTreeSet::new();
    let least = carrier.settle(judge, &finding.diff, false, &mut lost)?;
    let Some(whole) = finding.whole.as_ref().filter(|_| least.state == State::Failed) else { return Ok(vec![least]) };
    // Part of a function is in neither tree, and may cure the case by switching a transformation off.
    note!("the fewest lines are no patch, so the whole of {} is tried", finding.functions());
    let whole = carrier.settle(judge, whole, true, &mut lost)?;
    Ok(vec![if whole.state == State::Verified { whole } else { least }])
}

impl Carrier<'_> {
    /// Has the lines judged until no lost test can be taken from the other tree. Any that was `ever_lost` is run again.
    fn settle(
        &self,
        judge: &Judge,
        lines: &[u8],
        is_whole: bool,
        ever_lost: &mut BTreeSet<String>,
    ) -> Result<Verification> {
        let (mut text, mut taken) = (lines.to_vec(), BTreeSet::new());
        // Only whole declarations are as the older tree had them. A test that a newer tree lacks may only have moved.
        let may_delete = !self.is_newer && (is_whole || self.finding.whole.is_none());
        loop {
            let patch = self.patch(&text, is_whole, !taken.is_empty());
            let result = self.submit(judge, &patch, ever_lost)?;
            let lost = result.tests.as_ref().map_or(&[][..], |tests| &tests.lost);
            ever_lost.extend(lost.iter().cloned());
            if lost.is_empty() || !lost.iter().all(|test| taken.insert(test.clone())) {
                return Ok(result);
            }
            let Some(theirs) = self.problem.expectations(&patch, lost, self.from, may_delete)? else {
                return Ok(result);
            };
            note!("following {} in {}", self.from.name, lost.join(", "));
            text.extend(theirs);
        }
    }

    fn submit(&self, judge: &Judge, patch: &Patch, tests: &BTreeSet<String>) -> Result<Verification> {
        let cause = Cause {
            test: test_name(&self.finding.changes[0].function),
            remark: format!("The result depends on {}.", self.finding.functions()),
            files: tests.iter().cloned().collect(),
        };
        match self.problem.with_test(patch, cause)? {
            Ok(candidate) => judge.verify(self.problem, &Candidate { may_well_lose_tests: true, ..candidate }),
            Err(refusal) => Ok(Verification::refused(&patch.name, &self.problem.tree, refusal)),
        }
    }

    fn patch(&self, text: &[u8], is_whole: bool, has_tests: bool) -> Patch {
        let (first, functions, from) = (&self.finding.changes[0], self.finding.functions(), &self.from.name);
        let stem = first.file.rsplit(['/', '.']).nth(1).unwrap_or_default();
        let verb = if self.is_newer { "Backport" } else { "Revert" };
        let mut body = if is_whole {
            format!("This takes the changes to {functions} from {from}.")
        } else {
            format!("This takes a few lines of {functions} from {from}.\nThe new test fails without any one of them.")
        };
        body.extend(has_tests.then(|| format!("\n\nThe tests that expect the replaced code follow {from} too.")));
        let message = Message { subject: format!("[{stem}] {verb} a change to {functions}"), body };
        let function = first.function.replace(|c: char| !c.is_ascii_alphanumeric(), "");
        let name = format!("{}-{function}{}", verb.to_lowercase(), if is_whole { WHOLE } else { "" });
        Patch::of(&name, vec![Mail::new(OWN_NAME, &message, text)])
    }
}
