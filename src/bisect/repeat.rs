//! Runs a case again on compilers that are at hand, until a search would believe their verdicts.

use std::collections::BTreeMap;

use super::search::{Costs, Direction, Search, Step, Tally, Weights, runs_to_rule_out};
use super::{CONFIDENCE, Probe};
use crate::base::{Context, Result, files};
use crate::case::{Case, Cell, Verdict};
use crate::lab::{Memory, Subject, check_one};

#[derive(Clone, Copy)]
pub struct Repeater<'a> {
    pub cx: &'a Context,
    /// Only a steady outcome is ever remembered.
    pub memory: Memory,
    pub confidence: f64,
}

impl<'a> Repeater<'a> {
    pub fn new(cx: &'a Context, memory: Memory) -> Self {
        Self { cx, memory, confidence: CONFIDENCE }
    }

    /// Whether the first subject is good and the second bad. Each probe gains the runs.
    pub fn differ(self, case: &Case, subjects: [&Subject; 2], probes: [&mut Probe; 2]) -> Result<bool> {
        let names = self.memory.name_of(subjects[0]).zip(self.memory.name_of(subjects[1]));
        let file = names.map(|names| self.cx.store.verdict(&("differ", names, &case.digest, self.confidence)));
        let is_as_meant = [0, 1].map(|side| probes[side].cell.seen.verdict) == [Verdict::Good, Verdict::Bad];
        if let Some(file) = file.as_ref().filter(|_| is_as_meant)
            && let Some([good, bad]) = files::read_json::<[u32; 2]>(file)?
        {
            (probes[0].runs, probes[1].runs, probes[1].bad_runs) = (good, bad, bad);
            return Ok(true);
        }
        let weights = Weights::new([1.0; 2]);
        loop {
            let tallies = probes.iter().map(|probe| probe.tally()).enumerate().collect();
            match self.search(&weights, &tallies).next(1, &Costs::default()) {
                Step::Test(sides) => probes[sides[0]].add(check_one(self.cx, case, subjects[sides[0]])?),
                Step::Found(_) => break,
                _ => return Ok(false),
            }
        }
        if let Some(file) = file.filter(|_| !probes[1].is_flaky()) {
            files::write_json(&file, &[probes[0].runs, probes[1].runs])?;
        }
        Ok(true)
    }

    /// Runs a case that seems to have lost its bug, as often as the `earlier` probes ask. Gives any run that is not good.
    pub fn relapse(self, case: &Case, subject: &Subject, earlier: &[Probe]) -> Result<Option<Cell>> {
        let tallies = earlier.iter().map(Probe::tally).enumerate().collect();
        let runs =
            self.search(&Weights::new([]), &tallies).runs_that_settle().max(runs_to_rule_out(1.0 - self.confidence));
        let file = self.memory.name_of(subject).map(|name| self.cx.store.verdict(&("good", name, &case.digest, runs)));
        if file.as_ref().is_some_and(|file| file.exists()) {
            return Ok(None);
        }
        for _ in 1..runs {
            let cell = check_one(self.cx, case, subject)?;
            if cell.seen.verdict != Verdict::Good {
                return Ok(Some(cell));
            }
        }
        file.map_or(Ok(()), |file| files::write_json(&file, &runs)).map(|()| None)
    }

    fn search<'s>(self, weights: &'s Weights, tallies: &'s BTreeMap<usize, Tally>) -> Search<'s> {
        Search { weights, direction: Direction::Break, doubt: 1.0 - self.confidence, tallies }
    }
}

impl Probe {
    /// One bad run makes it bad, and any other failure makes it no longer good.
    fn add(&mut self, run: Cell) {
        self.runs += 1;
        self.bad_runs += u32::from(run.seen.verdict == Verdict::Bad);
        if self.cell.seen.verdict == Verdict::Good {
            self.cell = run;
        }
    }
}
