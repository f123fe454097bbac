//! The few lines of another tree that cure the case, with the tests that go with them.

use std::collections::BTreeSet;

use crate::base::{Result, note};
use crate::bisect::code::Finding;
use crate::fix::trial::{Cause, test_name};
use crate::fix::{Breadth, Candidate, Judge, Lead, Problem, State, Verification};
use crate::tree::mail::{Mail, Message, OWN_NAME};
use crate::tree::{Patch, Tree, diff};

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
    let least = carrier.settle(judge, &finding.diff, false)?;
    let Some(whole) = finding.whole.as_ref().filter(|_| least.state == State::Failed) else { return Ok(vec![least]) };
    // Part of a function is in neither tree, and may cure the case by switching a transformation off.
    note!("the fewest lines are no patch, so the whole of {} is tried", finding.functions());
    let whole = carrier.settle(judge, whole, true)?;
    Ok(vec![if whole.state == State::Verified { whole } else { least }])
}

impl Carrier<'_> {
    /// Has the lines judged until no lost test can be taken from the other tree. Small samples show most of those.
    fn settle(&self, judge: &Judge, lines: &[u8], is_whole: bool) -> Result<Verification> {
        let (mut tests, mut breadth, scratch) =
            (BTreeSet::new(), Breadth::Glance, self.problem.lab.cx.store.scratch()?);
        let mut text = lines.to_vec();
        loop {
            let judge = if breadth == Breadth::Glance { &Judge { out: scratch.path(), ..*judge } } else { judge };
            let result = self.submit(judge, &self.patch(&text, is_whole, !tests.is_empty()), breadth)?;
            let lost = result.tests.as_ref().map_or(&[][..], |tests| &tests.lost);
            if breadth == Breadth::Glance && result.state == State::Verified {
                breadth = Breadth::Related;
            } else if lost.is_empty() || !lost.iter().all(|test| tests.insert(test.clone())) {
                return Ok(result);
            } else if let Some(theirs) = self.theirs(lost)? {
                note!("taking {} from {} too", lost.join(", "), self.from.name);
                text.extend(theirs);
                breadth = Breadth::Related;
            } else {
                return Ok(result);
            }
        }
    }

    /// What makes these tests the other tree's. `None` if it expects the same of one, which is then truly lost.
    fn theirs(&self, tests: &[String]) -> Result<Option<Vec<u8>>> {
        let (tree, mut change) = (&self.problem.tree, Vec::new());
        let (ours, theirs) = (tree.list_under(tests)?, self.from.list_under(tests)?);
        for path in tests {
            match (tree.text(path, &ours)?, self.from.text(path, &theirs)?) {
                (Some(old), Some(new)) if old != new => change.extend(diff::between(path, &old, &new)?),
                // One that a newer tree lacks may only have moved.
                (Some(old), None) if !self.is_newer => change.extend(diff::deleted_file(path, &old)?),
                _ => return Ok(None),
            }
        }
        Ok(Some(change))
    }

    fn submit(&self, judge: &Judge, patch: &Patch, breadth: Breadth) -> Result<Verification> {
        let cause = Cause {
            test: test_name(&self.finding.changes[0].function),
            remark: format!("The result depends on {}.", self.finding.functions()),
            files: Vec::new(),
        };
        match self.problem.with_test(patch, cause)? {
            Ok(candidate) => judge.verify(self.problem, &Candidate { breadth, ..candidate }),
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
        body.extend(has_tests.then(|| format!("\n\nThe tests that expect the replaced code are made as in {from}.")));
        let message = Message { subject: format!("[{stem}] {verb} a change to {functions}"), body };
        let function = first.function.replace(|c: char| !c.is_ascii_alphanumeric(), "");
        let name = format!("{}-{function}{}", verb.to_lowercase(), if is_whole { WHOLE } else { "" });
        Patch::of(&name, vec![Mail::new(OWN_NAME, &message, text)])
    }
}
