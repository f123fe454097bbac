//! Finds the pass in which a case goes wrong, with prebuilt compilers alone.

mod crossing;
mod dumps;

use serde::Serialize;

use self::dumps::Which;
use crate::base::{Context, Result};
use crate::case::{Case, Ending, Stage, Step, Tool, Verdict};
use crate::lab;
use crate::run::{self, Ran};
use crate::toolchain::Toolchain;

/// How often the good side of a limit is run again, in case the bug shows on some runs only.
const REPEATS: usize = 8;

#[derive(Default, Serialize)]
pub struct Whereabouts {
    pub stage: Option<Stage>,
    pub pass: Option<String>,
    /// What showed that.
    pub shown_by: Option<&'static str>,
    /// The input to that pass, and the command that runs it alone on a file named `input`.
    #[serde(skip)]
    pub alone: Option<Alone>,
}

pub struct Alone {
    pub extension: &'static str,
    pub input: String,
    pub tool: Tool,
    pub flags: Vec<String>,
}

/// A case on one compiler, whose step `at` can be given more options.
#[derive(Clone, Copy)]
struct Runner<'a> {
    cx: &'a Context,
    case: &'a Case,
    toolchain: &'a Toolchain,
    at: usize,
}

pub fn find(cx: &Context, case: &Case, bad: &Toolchain, good: Option<&Toolchain>) -> Result<Whereabouts> {
    let failure = run::on_inputs(cx, case, bad)?.failure;
    let stage = failure.as_ref().map(|failure| failure.stage);
    let steps =
        (0..case.steps.len()).rev().filter(|&at| matches!(case.steps[at].tool, Tool::Clang | Tool::Llc | Tool::Opt));
    let mut runners = steps.map(|at| Runner { cx, case, toolchain: bad, at }).peekable();
    let Some(&last) = runners.peek() else { return Ok(Whereabouts { stage, ..Whereabouts::default() }) };
    if failure.is_some() {
        for runner in runners {
            if let Some(found) =
                runner.by_verifier(good)?.map_or_else(|| runner.by_limit(true), |found| Ok(Some(found)))?
            {
                return Ok(found);
            }
        }
        return Ok(last.by_stack_dump()?.unwrap_or(Whereabouts { stage, ..Whereabouts::default() }));
    }
    let crossed = good.map(|good| crossing::find(last, good)).transpose()?.flatten();
    Ok(crossed.map_or_else(|| last.by_limit(false), |found| Ok(Some(found)))?.unwrap_or_default())
}

impl Runner<'_> {
    fn step(&self) -> &Step {
        &self.case.steps[self.at]
    }

    fn run(&self, options: &[&str]) -> Result<Ran> {
        run::on_inputs(self.cx, &self.case.with_options(self.at, options), self.toolchain)
    }

    /// What the good compiler's verifier says too is some other bug.
    fn by_verifier(&self, good: Option<&Toolchain>) -> Result<Option<Whereabouts>> {
        let option = if self.step().tool == Tool::Opt { "-verify-each" } else { "-verify-machineinstrs" };
        let complaint =
            |toolchain| -> Result<_> { Ok(dumps::broken_after(&Runner { toolchain, ..*self }.run(&[option])?.text)) };
        match complaint(self.toolchain)? {
            Some(title) if good.map_or(Ok(None), complaint)?.is_none() => {
                self.at_pass(&title, Which::Last, "the verifier first complains after it").map(Some)
            }
            _ => Ok(None),
        }
    }

    fn by_stack_dump(&self) -> Result<Option<Whereabouts>> {
        let Some(title) = dumps::running(&self.run(&[])?.text) else { return Ok(None) };
        self.at_pass(&title, Which::Last, "the crash is in it, and no optional pass matters").map(Some)
    }

    /// The first optional pass after which it `fails`, in whatever way, or else is bad.
    fn by_limit(&self, fails: bool) -> Result<Option<Whereabouts>> {
        let passes = dumps::optional_passes(&self.run(&["-opt-bisect-limit=-1"])?.text);
        let shows = |limit: usize| {
            let case = self.case.with_options(self.at, &[&format!("-opt-bisect-limit={limit}")]);
            if fails {
                return Ok(run::on_inputs(self.cx, &case, self.toolchain)?.ending().map(|it| it != Ending::Success));
            }
            is_bad(self.cx, &case, self.toolchain)
        };
        let Some(limit) = first_where(passes.len(), shows)? else { return Ok(None) };
        for _ in 0..REPEATS {
            if shows(limit - 1)? != Some(false) {
                return Ok(None);
            }
        }
        self.at_pass(
            &passes[limit - 1],
            Which::Numbered(limit),
            "with the optional passes stopped before it, the bug is gone",
        )
        .map(Some)
    }
}

fn is_bad(cx: &Context, case: &Case, toolchain: &Toolchain) -> Result<Option<bool>> {
    let verdict = lab::cell_of(cx, case, toolchain, None)?.seen.verdict;
    Ok(verdict.is_decisive().then_some(verdict == Verdict::Bad))
}

/// A number from 1 to `last` for which it holds, and does not for the one before. `None` if the ends do not differ so, or
/// numbers that give no answer hide the change.
fn first_where(last: usize, mut holds: impl FnMut(usize) -> Result<Option<bool>>) -> Result<Option<usize>> {
    if last == 0 || holds(0)? != Some(false) || holds(last)? != Some(true) {
        return Ok(None);
    }
    let (mut open, mut from, mut to) = (Vec::from_iter(1..last), 0, last);
    while !open.is_empty() {
        let middle = open.remove(open.len() / 2);
        match holds(middle)? {
            Some(true) => to = middle,
            Some(false) => from = middle,
            None => {}
        }
        open.retain(|number| (from..to).contains(number));
    }
    Ok((to == from + 1).then_some(to))
}

#[test]
fn numbers_without_an_answer_are_passed_over_unless_they_hide_the_change() {
    let first = |silent: &[usize]| {
        first_where(20, |number| Ok(Some(number >= 7).filter(|_| !silent.contains(&number)))).unwrap()
    };
    assert_eq!([first(&[]), first(&[10, 5, 11]), first(&[6]), first(&[0])], [Some(7), Some(7), None, None]);
}
