//! Finds the command that makes a lit test fail.

use super::cell_of;
use crate::base::{Context, Result, bad_input};
use crate::case::{Case, Condition, Question, Verdict, lit, loose};
use crate::toolchain::Toolchain;

/// The first of its RUN lines whose compiler fails, as the case of a loose file.
pub fn failing_command(cx: &Context, test: &Case, toolchain: &Toolchain) -> Result<Case> {
    let verdict = cell_of(cx, test, toolchain, None)?.seen.verdict;
    if verdict != Verdict::Bad {
        bad_input!("{} is {verdict} with {}; give -t a toolchain on which it fails", test.name, toolchain.label);
    }
    let commands = lit::commands(&loose::text(&test.folder.join(&test.inputs[0]), false)?);
    for condition in [Condition::Crash, Condition::Error] {
        for (tool, flags) in commands.iter().filter(|(_, flags)| !flags.iter().any(|flag| flag.starts_with("-verify=")))
        {
            let (bad_if, tool, flags) = (Some(condition), Some(*tool), flags.clone());
            let question = Question { bad_if, tool, flags, timeout: test.timeout, ..Question::default() };
            let case = question.cases(cx, std::slice::from_ref(&test.name))?.remove(0);
            let is_a_check = condition == Condition::Error && question.flags.iter().any(|flag| flag == "-verify");
            if !is_a_check && cell_of(cx, &case, toolchain, None)?.seen.verdict == Verdict::Bad {
                return Ok(case);
            }
        }
    }
    bad_input!(
        "only the checks of {} fail, and a smaller input would fail them too; say what is wrong with --bad-if and --matching",
        test.name
    )
}
