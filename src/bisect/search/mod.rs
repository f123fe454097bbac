//! Which commit to test next, and when the answer is settled. It knows nothing of git or compilers.
//!
//! The next step depends only on the results so far and not on their order, so a search can be saved,
//! corrected, or fed by many runners. Weights and costs choose the probes, and never the answer.

mod choice;
mod doubt;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

pub use self::choice::{Costs, Weights, information};
use self::doubt::Rate;
pub use self::doubt::runs_to_rule_out;

/// A commit that stays good for this many runs and is still in doubt leaves the search unsure.
const MOST_RUNS: u32 = 500;
/// The doubt in a good commit that is small enough to build on. A mistake here is found later.
const WORKING_DOUBT: f64 = 0.02;

/// The runs at one position. With neither kind of run, it is skipped.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    pub good: u32,
    pub bad: u32,
    /// More runs would tell nothing: a person has given the verdict.
    pub certain: bool,
}

impl Tally {
    /// One bad run proves the bug, and good ones only make it unlikely.
    fn is_bad(self) -> Option<bool> {
        (self.good + self.bad > 0).then_some(self.bad > 0)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// From good to bad.
    Break,
    Fix,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step {
    /// Positions to run once more, in any order.
    Test(Vec<usize>),
    /// This position behaves as the newer end does, and the one before it as the older.
    Found(usize),
    /// The change is one of these, and skips hide which.
    Hidden(RangeInclusive<usize>),
    /// The bug shows too seldom to say that this position is good.
    Unsure(usize),
    /// This position was bad once, and good on every other of many runs.
    Unrepeated(usize),
    /// Whether the older and the newer end are bad, if they do not fit the direction. `None` is a skip.
    WrongEnds([Option<bool>; 2]),
}

/// A search along positions, oldest first, for the last change from the older end's verdict to the newer's.
pub struct Search<'a> {
    pub weights: &'a Weights,
    pub direction: Direction,
    /// The chance of a wrong answer that is accepted from a flaky case.
    pub doubt: f64,
    pub tallies: &'a BTreeMap<usize, Tally>,
}

impl Search<'_> {
    /// Asks for up to `width` new positions.
    pub fn next(&self, width: usize, costs: &Costs) -> Step {
        let last = self.weights.positions() - 1;
        // The newer end is last, so that a workspace is left there for trial reverts.
        let mut wanted: Vec<usize> = [0, last].into_iter().filter(|end| !self.tallies.contains_key(end)).collect();
        if !wanted.is_empty() {
            wanted.extend(choice::spread(self.weights, self.tallies, 0..=last, width.saturating_sub(wanted.len())));
            wanted.truncate(width);
            return Step::Test(wanted);
        }
        let Some(window) = self.window() else { return self.wrong_ends(last) };
        let (old, new) = (*window.start(), *window.end());
        let (good, bad) = if self.direction == Direction::Break { (old, new) } else { (new, old) };
        let probes = match width {
            1 => Vec::from_iter(self.probe(costs)),
            _ => choice::spread(self.weights, self.tallies, window, width),
        };
        let doubt = if probes.is_empty() { self.doubt } else { self.doubt.max(WORKING_DOUBT) };
        let (rate, clean) = (Rate::of(self.tallies.values()), self.tallies[&good]);
        let buggy = self.tallies[&bad];
        let rate = if buggy.certain && rate.runs() == 0 { Rate::steady() } else { rate };
        if !clean.certain && rate.chance_of_missing(clean.good) > doubt {
            let learn_the_rate = rate.runs() < clean.good.max(doubt::RUNS_TO_SEEM_STEADY) && !buggy.certain;
            return match (learn_the_rate, clean.good < MOST_RUNS) {
                _ if is_a_fluke(buggy, self.doubt) => Step::Unrepeated(bad),
                (true, _) => Step::Test(vec![bad]),
                (_, true) => Step::Test(vec![good]),
                _ => Step::Unsure(good),
            };
        }
        if probes.is_empty() && buggy.bad == 1 && !buggy.certain && self.doubt < 1.0 {
            return if is_a_fluke(buggy, self.doubt) { Step::Unrepeated(bad) } else { Step::Test(vec![bad]) };
        }
        match (probes.is_empty(), new - old) {
            (false, _) => Step::Test(probes),
            (true, 1) => Step::Found(new),
            (true, _) => Step::Hidden(old + 1..=new),
        }
    }

    /// The one new position that is best to test, once the ends are known.
    pub fn probe(&self, costs: &Costs) -> Option<usize> {
        choice::best(self.weights, self.tallies, self.window()?, costs)
    }

    /// The last position that behaves as the older end does, and the next that has a verdict.
    pub fn window(&self) -> Option<RangeInclusive<usize>> {
        let ends = self.ends(self.weights.positions() - 1);
        let is_fix = self.direction == Direction::Fix;
        let those = |bad| self.tallies.iter().filter(move |(_, tally)| tally.is_bad() == Some(bad));
        let (&old, _) = those(is_fix).next_back().filter(|_| ends == [Some(is_fix), Some(!is_fix)])?;
        let (&new, _) = those(!is_fix).find(|(position, _)| **position > old)?;
        Some(old..=new)
    }

    /// How often a runner that cannot ask again should run a commit that it has built.
    pub fn runs_that_settle(&self) -> u32 {
        let rate = Rate::of(self.tallies.values());
        let rate = if rate.runs() == 0 { Rate::steady() } else { rate };
        (1..MOST_RUNS).find(|&runs| rate.chance_of_missing(runs) <= self.doubt).unwrap_or(MOST_RUNS)
    }

    fn ends(&self, last: usize) -> [Option<bool>; 2] {
        [0, last].map(|end| self.tallies.get(&end).and_then(|tally| tally.is_bad()))
    }

    /// A bad end that seems good may be flaky, and the ends may be swapped, so both are run again.
    fn wrong_ends(&self, last: usize) -> Step {
        let (ends, bad_first) =
            (self.ends(last), if self.direction == Direction::Break { [last, 0] } else { [0, last] });
        let is_in_doubt = |end: &usize| {
            let Tally { good, bad, certain } = self.tallies[end];
            !ends.contains(&None) && bad == 0 && !certain && good < runs_to_rule_out(self.doubt)
        };
        bad_first.into_iter().find(is_in_doubt).map_or(Step::WrongEnds(ends), |end| Step::Test(vec![end]))
    }
}

/// A failure that does not come back may have been the machine's.
fn is_a_fluke(tally: Tally, doubt: f64) -> bool {
    tally.bad == 1 && !tally.certain && tally.good >= 2 * runs_to_rule_out(doubt)
}
