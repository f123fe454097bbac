//! What is tried on a line of commits before any of them is probed, and whom that leaves under suspicion.

use std::collections::HashMap;

use git2::Oid;

use super::line::Line;
use super::prober::Flow;
use super::search::{Costs, Direction, Tally, Weights};
use super::state::Record;
use super::suspects::Suspects;
use super::{Proof, hints};
use crate::base::Result;
use crate::case::Verdict;
use crate::{build, run};

/// A probe that compiles this many files costs more than a search of the code does at its worst.
const DEAR: f64 = 200.0;

impl Line<'_, '_> {
    pub fn positions(&self) -> HashMap<Oid, usize> {
        self.commits.iter().copied().zip(0..).collect()
    }

    /// Whether a revert on the newer end can be a proof: that end is the user's bad one, and a case judges it.
    fn can_be_cured(&self) -> bool {
        self.direction == Direction::Break
            && self.prober.ends.last() == self.commits.last()
            && self.prober.oracle.script.is_none()
    }

    /// Whether to test the commit half way along would cost more than a search of the code.
    pub fn is_dear(&self) -> Result<bool> {
        let mut costs = self.costs()?;
        costs.stored.insert(self.commits.len() - 1);
        Ok(costs.of((self.commits.len() - 1) / 2) >= DEAR)
    }

    /// Builds only the bad end, and tries reverts on it. The good end is taken on trust, unless it is built already.
    pub fn try_reverts_first(&mut self) -> Flow<()> {
        let is_possible = self.can_be_cured() && self.prober.hands_out.is_none() && self.commits.len() > 2;
        if !is_possible || !(self.prober.proof == Proof::Revert || self.is_dear()?) {
            return Ok(());
        }
        let [good, bad] = self.span().ends();
        let ends = if self.costs()?.stored.contains(&0) { &[good, bad][..] } else { &[bad] };
        self.prober.run_new(ends)?;
        let verdicts = [good, bad].map(|end| self.prober.file.state.of(end).map(Record::verdict));
        if matches!(verdicts, [None | Some(Verdict::Good), Some(Verdict::Bad)]) {
            self.suspect()?;
            self.prober.file.update(|state| state.has_tried_reverts = true)?;
        }
        Ok(())
    }

    /// The position of a commit whose revert has cured the bad end.
    pub fn cure(&self) -> Option<usize> {
        let cure = hints::cure(&self.prober.file.state.hints).filter(|_| self.can_be_cured())?;
        self.commits.iter().position(|&commit| commit == cure).filter(|&position| position > 0)
    }

    /// The weights, after any cheap experiments, and the costs.
    pub fn suspect(&mut self) -> Flow<(Vec<f64>, Costs)> {
        let runs_here = self.prober.hands_out.is_none() && self.prober.oracle.builds();
        let by_rules = self.by_rules(runs_here)?;
        if !runs_here {
            return Ok((by_rules, Costs::default()));
        }
        let (span, positions, costs) = (self.span(), self.positions(), self.costs()?);
        let is_inside = |point| positions.get(&point).is_some_and(|&position| position > 0);
        if !hints::or_nothing(hints::run_nightlies(self.repository, self.prober, self.commits, span.older_verdict()))? {
            hints::run_releases(self.repository, self.prober, span.new, span.older_verdict(), &is_inside)?;
        }
        let weights = self.try_reverts(&by_rules, &costs)?;
        if self.can_be_cured() {
            hints::announce_a_cure(self.repository, self.prober, span.new)?;
        }
        Ok((weights, costs))
    }

    /// Gives the weights in the light of every hint.
    fn try_reverts(&mut self, by_rules: &[f64], costs: &Costs) -> Result<Vec<f64>> {
        let (line, span, positions) = (self.commits, self.span(), self.positions());
        let (older, prober) = (span.older_verdict(), &mut *self.prober);
        let mut may_read_the_code =
            prober.oracle.script.is_none() && prober.file.state.hints.iter().all(|hint| hint.release.is_some());
        loop {
            let state = &prober.file.state;
            let weights = hints::apply(by_rules, &state.hints, &positions, older);
            let (mut tallies, sums) = (prober.tallies(&positions), Weights::new(weights.iter().copied()));
            if self.direction == Direction::Break && !self.assumes_the_start {
                tallies.entry(0).or_insert(Tally { good: 1, bad: 0, certain: true });
            }
            // A revert is only cheap while the workspace is still at the newer end.
            let is_at_the_end = tallies.len() == 2 && !state.has_tried_reverts;
            let probe = prober.search(&sums, self.direction, &tallies).probe(costs).filter(|_| is_at_the_end);
            let is_dear =
                |probe| prober.proof == Proof::Revert || costs.of(probe) >= DEAR || state.of(span.old).is_none();
            if probe.is_some_and(is_dear) && std::mem::take(&mut may_read_the_code) {
                let start = hints::last_prebuilt(&state.hints, &positions, older);
                hints::undo_by_the_code(self.repository, prober, &line[start..], older)?;
                continue;
            }
            match probe.and_then(|probe| hints::worth_undoing(&weights, costs, &state.hints, line, probe)) {
                Some(suspect) => hints::undo(self.repository, prober, line[suspect], span.new)?,
                None => return Ok(weights),
            }
        }
    }

    fn by_rules(&mut self, runs_here: bool) -> Result<Vec<f64>> {
        let ([good, bad], prober) = (self.span().ends(), &mut *self.prober);
        let (cx, case) = (prober.oracle.lab.cx, prober.oracle.case);
        let signature = prober.file.state.of(bad).and_then(|record| record.probe.cell.seen.signature.as_ref());
        if runs_here && signature.is_some_and(|it| it.starts_with("crash")) && prober.file.state.stack.is_none() {
            let subject = prober.oracle.subject(bad, prober.file.state.pinned.as_ref())?;
            let stack = subject.toolchain().map(|toolchain| run::stack(cx, case, toolchain)).transpose()?;
            prober.file.update(|state| state.stack = stack)?;
        }
        let (state, by_script) = (&self.prober.file.state, self.prober.oracle.script.is_some());
        // Code that is wrongly accepted fails at the good end.
        let stage = [bad, good].into_iter().find_map(|end| state.of(end)?.probe.cell.seen.stage);
        let stack = state.stack.as_deref().unwrap_or_default();
        self.ask_suspects(|suspects| suspects.weights(case, stage, (stack, bad), by_script))?
    }

    fn costs(&self) -> Result<Costs> {
        let (lab, positions) = (self.prober.oracle.lab, self.positions());
        let (mut costs, needs) = self.ask_suspects(|suspects| (suspects.costs(), suspects.needs.clone()))?;
        let patches = Vec::from_iter(lab.patches.iter().map(|patch| patch.name.clone()));
        let stored = build::stored(lab.cx).into_iter().filter(|it| it.patches == patches && it.provides.covers(&needs));
        costs.stored.extend(stored.filter_map(|build| positions.get(&build.tree.parse().ok()?)));
        Ok(costs)
    }

    fn ask_suspects<T>(&self, ask: impl FnOnce(&Suspects) -> T) -> Result<T> {
        if self.touched.get().is_none() {
            let touched = self.repository.touched(self.prober.oracle.lab.cx, self.commits)?;
            self.touched.get_or_init(|| touched);
        }
        let (touched, needs) = (self.touched.get().expect("it has been read"), &self.prober.oracle.config(None).needs);
        Ok(ask(&Suspects { repository: self.repository, line: self.commits, touched, needs }))
    }
}
