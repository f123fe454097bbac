//! Compiles many functions in few runs of `llc`, and finds which of them each failure belongs to.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use super::table::{self, Function, Gpu};
use super::{Fault, Kind};
use crate::base::{Context, Exit, Finished, Process, Result, bad_environment, first_group, patterns};
use crate::case::{Ending, Tool};
use crate::run::failure::{self, Failure};
use crate::toolchain::Toolchain;

/// How many functions follow a failure into the next run. Failures come in rows, and a start of `llc` costs as much as these.
const AFTER_A_FAILURE: usize = 24;
/// An optimised compiler needs far less than a second for these.
const FUNCTIONS_A_SECOND: usize = 60;

patterns! {
    CULPRIT = r"(?:on function '@|[Ii]n function:? )f([0-9]+)";
    UNREADABLE = r"input\.ll:([0-9]+):[0-9]+: error|input module (?:cannot be verified|is broken)";
    /// A diagnostic, or the end of a function's selection.
    EVENT = r"(?m)^error: .*|^# Machine code for function f([0-9]+):";
}

pub struct Compiler<'a> {
    pub cx: &'a Context,
    pub toolchain: &'a Toolchain,
    pub gpu: &'a Gpu,
    pub options: &'a [String],
    pub functions: &'a [&'a Function],
}

#[derive(Default)]
pub struct Compiled {
    /// The assembly of each run that succeeded.
    pub outputs: Vec<String>,
    /// By function. `None` is one that this compiler cannot read.
    pub faults: BTreeMap<usize, Option<Fault>>,
}

/// That of a function in a batch.
pub fn name(index: usize) -> String {
    format!("f{index}")
}

pub fn index(name: &str) -> Option<usize> {
    name.strip_prefix('f')?.parse().ok()
}

impl Compiler<'_> {
    pub fn module(&self, batch: &[usize]) -> String {
        table::module(batch.iter().map(|&index| (name(index), self.functions[index])), self.gpu.target)
    }

    pub fn run(&self, batch: &[usize], more: &[&str]) -> Result<Finished> {
        let scratch = self.cx.store.scratch()?;
        fs_err::write(scratch.path().join("input.ll"), self.module(batch))?;
        let seconds = (1 + batch.len() / FUNCTIONS_A_SECOND) as u64 * u64::from(self.toolchain.record.slowdown());
        let llc =
            Process::new(&self.toolchain.tools[&Tool::Llc]).args(self.gpu.arguments()).args(self.options).args(more);
        let llc = llc.args(["input.ll", "-o", "-"]).env("LLVM_DISABLE_SYMBOLIZATION", "1").within(scratch.path());
        let finished =
            llc.for_cpu_seconds(seconds).limited(self.cx.config.limits(Duration::from_secs(60 * seconds))).run()?;
        if matches!(finished.exit, Exit::Signal(libc::SIGTERM | libc::SIGINT) | Exit::TimedOut) {
            bad_environment!("llc was stopped from outside, or the machine is too busy; run this again");
        }
        Ok(finished)
    }

    pub fn compile(&self, all: &[usize]) -> Result<Compiled> {
        let (mut compiled, mut queue, mut size) =
            (Compiled::default(), VecDeque::from_iter(all.iter().copied()), all.len());
        while !queue.is_empty() {
            let batch = Vec::from_iter(queue.drain(..size.min(queue.len())));
            let finished = self.run(&batch, &[])?;
            if finished.succeeded() {
                compiled.outputs.push(finished.stdout);
                size = (size * 3).max(AFTER_A_FAILURE);
                continue;
            }
            let faults = self.blame(&batch, &finished)?;
            // Those before the last fault have got further than it, and wait for a larger run.
            let passed = batch.iter().rposition(|index| faults.contains_key(index)).unwrap_or(0);
            let (before, after) = batch.split_at(passed);
            queue.extend(before.iter().filter(|index| !faults.contains_key(index)));
            after.iter().rev().filter(|index| !faults.contains_key(index)).for_each(|&index| queue.push_front(index));
            size = if faults.is_empty() { batch.len().div_ceil(4) } else { AFTER_A_FAILURE };
            compiled.faults.extend(faults);
        }
        Ok(compiled)
    }

    /// The faults of a run that failed, as far as its messages name their functions.
    fn blame(&self, batch: &[usize], finished: &Finished) -> Result<BTreeMap<usize, Option<Fault>>> {
        let said = &finished.stderr;
        let named =
            |text: &str| CULPRIT.captures_iter(text).last()?[1].parse().ok().filter(|index| batch.contains(index));
        let fault = fault_of(finished.exit, said);
        let culprit = match (batch, fault.as_ref().map(|fault| fault.kind)) {
            ([only], _) => Some(*only),
            (_, None) => UNREADABLE
                .captures(said)
                .and_then(|found| self.at_line(batch, first_group(&found)?.as_str().parse().ok()?)),
            // The time may have gone to the others.
            (_, Some(Kind::Hang)) => {
                match named(said).map(|index| self.run(&[index], &[]).map(|alone| (index, alone))).transpose()? {
                    Some((index, alone)) if !alone.succeeded() => return self.blame(&[index], &alone),
                    _ => None,
                }
            }
            (_, Some(Kind::Diagnostic)) => return self.diagnosed(batch, said),
            _ => named(said),
        };
        Ok(culprit.map(|index| (index, fault)).into_iter().collect())
    }

    /// `llc` goes on after a diagnostic. One for want of a library names no function, so the run is made to show its way.
    fn diagnosed(&self, batch: &[usize], said: &str) -> Result<BTreeMap<usize, Option<Fault>>> {
        let is_nameless = |line: &str| line.contains("no libcall available");
        let traced =
            said.lines().any(is_nameless).then(|| self.run(batch, &["-print-before=finalize-isel"])).transpose()?;
        let (mut faults, mut waiting) = (BTreeMap::new(), None);
        for event in EVENT.captures_iter(traced.as_ref().map_or(said, |run| &run.stderr)) {
            let line = event.get_match().as_str();
            let (index, line) = match (event.get(1), CULPRIT.captures(line)) {
                (Some(index), _) => (index.as_str().parse().ok(), waiting.take()),
                (_, Some(found)) => (found[1].parse().ok(), Some(line)),
                _ => {
                    waiting = waiting.or(Some(line).filter(|line| is_nameless(line)));
                    continue;
                }
            };
            if let Some((index, line)) = index.filter(|index| batch.contains(index)).zip(line) {
                faults.entry(index).or_insert(fault_of(Exit::Code(1), line));
            }
        }
        Ok(faults)
    }

    fn at_line(&self, batch: &[usize], line: usize) -> Option<usize> {
        let module = self.module(batch);
        let last = module.lines().take(line).filter(|line| line.starts_with("de")).last()?;
        index(last.strip_prefix("define")?.split_once('@')?.1.split_once('(')?.0)
    }
}

/// `None` if the input is at fault.
fn fault_of(exit: Exit, said: &str) -> Option<Fault> {
    let failure =
        Failure::of(Tool::Llc, exit, &failure::without_echoes(said)).filter(|_| !UNREADABLE.is_match(said))?;
    let (kind, message) = match failure.ending {
        _ if exit == Exit::Signal(libc::SIGXCPU) => (Kind::Hang, "it does not end".into()),
        Some(Ending::Crash) => (Kind::Crash, failure.message + &failure.detail.unwrap_or_default()),
        Some(Ending::Error) => (Kind::Diagnostic, failure.message),
        _ => (Kind::Hang, "it does not end".into()),
    };
    Some(Fault { kind, message })
}
