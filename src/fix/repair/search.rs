//! Tries entries on the tunable compiler: first on the case, then on its operations, then on the whole sweep.

use std::collections::{BTreeSet, VecDeque};
use std::ops::Range;

use super::Tried;
use super::entry::{self, Entry};
use super::source::Source;
use super::vetting::{Baseline, Effect, options};
use crate::base::{Context, Result, note};
use crate::case::{Case, Exam, Metric, Target, Verdict};
use crate::lab::cell_of;
use crate::run::{self, assembly};
use crate::sweep::table::Gpu;
use crate::toolchain::Toolchain;

/// The most entries that follow one from another, and the most sets to try on the case and then on its operations.
const DEEPEST: usize = 3;
const MOST_TRIALS: usize = 400;
const MOST_CURES: usize = 12;

pub struct Search<'a> {
    pub cx: &'a Context,
    pub case: &'a Case,
    pub target: Target,
    pub source: &'a Source,
    pub tunable: &'a Toolchain,
    /// What the back end is given.
    pub ir: &'a str,
    pub tried: Vec<Tried>,
}

/// Entries that make the case good.
#[derive(Clone)]
pub struct Cure {
    pub entries: Vec<Entry>,
    instructions: u64,
    /// Whether the case's results were compared.
    pub was_run: bool,
    /// The places of the generations of GPU that get the entries, and their effect on the case's operations there.
    pub generations: Range<usize>,
    pub near: Effect,
}

enum Outcome {
    Cured(Cure),
    /// With the compiler's message if it failed, and what to tell of it.
    Not(Option<String>, String),
}

impl Search<'_> {
    fn record(&mut self, entries: &[Entry], result: String) {
        let entries = Vec::from_iter(entries.iter().map(Entry::to_string));
        self.tried.retain(|tried| tried.entries != entries);
        self.tried.push(Tried { entries, result });
    }

    fn try_on_the_case(&self, entries: &[Entry]) -> Result<Outcome> {
        let case = self.case.with_options(0, &options(entries));
        let ran = run::on_inputs(self.cx, &case, self.tunable)?;
        if let Some(failure) = &ran.failure {
            return Ok(Outcome::Not(Some(failure.message.clone()), failure.signature()));
        }
        let instructions = assembly::functions(&ran.output).iter().map(|it| it.metrics[&Metric::Instructions]).sum();
        let exams = [Exam::Results, Exam::Assembler].into_iter().filter(|_| self.target == Target::Nvptx64).map(Some);
        let mut was_run = false;
        for exam in [case.exam].into_iter().chain(exams.filter(|exam| *exam != case.exam)) {
            let seen = cell_of(self.cx, &Case { exam, ..case.clone() }, self.tunable, Some(ran.clone()))?.seen;
            was_run |= exam == Some(Exam::Results) && seen.verdict == Verdict::Good && seen.reason.is_none();
            if seen.verdict != Verdict::Good && (seen.verdict != Verdict::Untestable || exam == case.exam) {
                return Ok(Outcome::Not(None, seen.why().unwrap_or(seen.verdict.to_string())));
            }
        }
        Ok(Outcome::Cured(Cure {
            entries: entries.into(),
            instructions,
            was_run,
            generations: 0..0,
            near: Effect::default(),
        }))
    }

    /// The smallest code first. An entry that only brings another failure is followed up.
    pub fn cures(&mut self, message: &str) -> Result<Vec<Cure>> {
        let (mut cures, mut seen) = (Vec::new(), BTreeSet::from([message.to_owned()]));
        let mut queue = VecDeque::from([(Vec::new(), message.to_owned(), 1)]);
        while let Some((start, message, depth)) = queue.pop_front().filter(|it| cures.is_empty() || it.2 == 1) {
            let mut sets = entry::candidates(&message, self.ir, &self.source.nodes);
            sets.retain(|set| !set.iter().any(|new| start.iter().any(|old: &Entry| old.displaces(new))));
            let sets = Vec::from_iter(
                sets.iter().take(MOST_TRIALS.saturating_sub(self.tried.len())).map(|set| [&start[..], set].concat()),
            );
            let outcomes =
                self.cx.in_parallel("trials", sets.iter().collect(), |entries| self.try_on_the_case(entries))?;
            for (entries, outcome) in sets.into_iter().zip(outcomes) {
                match outcome {
                    Outcome::Cured(cure) => {
                        self.record(&entries, format!("cures the case, in {} instructions", cure.instructions));
                        cures.push(cure);
                    }
                    Outcome::Not(message, result) => {
                        self.record(&entries, result);
                        let next = message.filter(|message| depth < DEEPEST && seen.insert(message.clone()));
                        queue.extend(next.map(|message| (entries, message, depth + 1)));
                    }
                }
            }
        }
        cures.sort_by_key(|cure| (!cure.was_run, cure.instructions, cure.entries.len()));
        cures.truncate(MOST_CURES);
        Ok(cures)
    }

    /// With its effect on the case's operations. GPUs that it only disturbs, at either end of the row, do not get it.
    fn weighed(&self, near: &Baseline, cure: Cure) -> Result<Cure> {
        let effects = near.effects(&cure.entries, true, |_| true)?;
        let is_only_disturbed = |effect: &Effect| effect.cured == 0 && (effect.changed > 0 || effect.harm.is_some());
        let gains = Vec::from_iter((0..effects.len()).filter(|&at| effects[at].cured > 0));
        let start =
            gains.first().filter(|&&first| effects[..first].iter().any(is_only_disturbed)).map_or(0, |&first| first);
        let end = gains
            .last()
            .filter(|&&last| effects[last + 1..].iter().any(is_only_disturbed))
            .map_or(effects.len(), |last| last + 1);
        let all = &self.source.backend.generations;
        let place = |at: usize| {
            all.iter().position(|it| near.gpus.get(at).is_some_and(|gpu| gpu.arch == it.arch)).unwrap_or(all.len())
        };
        let generations = if start == 0 { 0 } else { place(start) }..place(end);
        Ok(Cure { generations, near: Effect::sum(&effects[start..end]), ..cure })
    }

    /// Without the entries that it can spare.
    fn pared(&mut self, near: &Baseline, mut best: Cure) -> Result<Cure> {
        for spare in best.entries.clone() {
            let fewer = Vec::from_iter(best.entries.iter().filter(|entry| **entry != spare).cloned());
            if !fewer.is_empty()
                && let Outcome::Cured(cure) = self.try_on_the_case(&fewer)?
            {
                let cure = self.weighed(near, cure)?;
                cure.near.harm.iter().for_each(|harm| self.record(&fewer, format!("cures the case, but {harm}")));
                best = std::cmp::min_by_key(best, cure, Cure::rank);
            }
        }
        Ok(best)
    }

    /// The best that does no harm, with its effect on the whole sweep.
    pub fn choose(&mut self, near: &Baseline, cures: Vec<Cure>) -> Result<Option<(Cure, Effect)>> {
        let mut cures = cures.into_iter().map(|cure| self.weighed(near, cure)).collect::<Result<Vec<_>>>()?;
        cures.sort_by_key(Cure::rank);
        for Cure { entries, near, .. } in &cures {
            near.harm.iter().for_each(|harm| self.record(entries, format!("cures the case, but {harm}")));
        }
        let mut whole = None;
        for cure in cures.into_iter().filter(|cure| cure.near.harm.is_none()) {
            let cure = self.pared(near, cure)?;
            let whole = match &mut whole {
                Some(whole) => whole,
                none => none.insert(Baseline::whole(self.cx, self.tunable, self.target)?),
            };
            note!("sweeping again with {}", Vec::from_iter(cure.entries.iter().map(Entry::to_string)).join(" "));
            let effect = Effect::sum(&whole.effects(&cure.entries, false, |gpu| cure.applies_to(self.source, gpu))?);
            match &effect.harm {
                Some(harm) => self.record(&cure.entries, format!("cures the case, but {harm}")),
                None => {
                    self.record(&cure.entries, "chosen".into());
                    return Ok(Some((cure, effect)));
                }
            }
        }
        Ok(None)
    }
}

impl Cure {
    /// The least is the best.
    fn rank(&self) -> (bool, bool, u64, usize, std::cmp::Reverse<usize>, usize) {
        let Self { near, was_run, instructions, entries, .. } = self;
        (near.harm.is_some(), !was_run, *instructions, near.disturbed, std::cmp::Reverse(near.cured), entries.len())
    }

    pub fn applies_to(&self, source: &Source, gpu: &Gpu) -> bool {
        source.backend.generations[self.generations.clone()].iter().any(|generation| generation.arch == gpu.arch)
    }

    /// In C++, unless every GPU gets it.
    pub fn condition(&self, source: &Source) -> Option<String> {
        let all = &source.backend.generations;
        let bounds =
            [Some(&*all[self.generations.start].since), all.get(self.generations.end).map(|next| &*next.before)];
        Some(Vec::from_iter(bounds.into_iter().flatten().filter(|it| !it.is_empty())).join(" &&\n      "))
            .filter(|it| !it.is_empty())
    }
}
