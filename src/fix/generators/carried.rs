//! The few lines of another tree that cure the case.

use crate::base::Result;
use crate::fix::trial::{Cause, test_name};
use crate::fix::{Judge, Lead, Problem, Verification};
use crate::tree::Patch;
use crate::tree::mail::{Mail, Message, OWN_NAME};

pub fn generate(problem: &Problem, judge: &Judge) -> Result<Vec<Verification>> {
    let Lead::Lines { finding, from, is_newer } = problem.lead else { return Ok(Vec::new()) };
    let (first, verb) = (&finding.changes[0], if is_newer { "backport" } else { "revert" });
    let functions = finding.functions();
    let stem = first.file.rsplit(['/', '.']).nth(1).unwrap_or_default();
    let message = Message {
        subject: format!("[{stem}] {} a change to {functions}", if is_newer { "Backport" } else { "Revert" }),
        body: format!(
            "This takes a few lines of {functions} from {from}.\nThe new test fails without any one of them."
        ),
    };
    let name = format!("{verb}-{}", first.function.replace(|c: char| !c.is_ascii_alphanumeric(), ""));
    let patch = Patch::of(&name, vec![Mail::new(OWN_NAME, &message, &finding.diff)]);
    let cause = Cause {
        test: test_name(&first.function),
        remark: format!("The result depends on {functions}."),
        files: Vec::new(),
    };
    Ok(vec![problem.submit_for(judge, &patch, cause)?])
}
