//! Which commit to test next, and when the answer is settled. It knows nothing of git or compilers.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

/// How often to look between commits that gave no answer, once both ends of the stretch are known.
const LOOKS_INSIDE_A_STRETCH: usize = 6;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mark {
    /// It behaves as the older end does.
    Before,
    /// It behaves as the newer end does.
    After,
    Skip,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step {
    Test(usize),
    /// This position is `After`, and the one before it is `Before`.
    Found(usize),
    /// The change is one of these, and skips hide which.
    Range(RangeInclusive<usize>),
}

/// A search along positions whose first is `Before` and whose last is `After`.
#[derive(Debug)]
pub struct Search {
    before: usize,
    after: usize,
    /// Each skipped position, and whether it was a look inside a stretch.
    skipped: BTreeMap<usize, bool>,
}

impl Search {
    pub fn new(length: usize) -> Self {
        Self { before: 0, after: length.saturating_sub(1), skipped: BTreeMap::new() }
    }

    /// Takes the result of the position that [`Self::next`] asked for.
    pub fn mark(&mut self, position: usize, mark: Mark) {
        match mark {
            Mark::Before => self.before = position,
            Mark::After => self.after = position,
            Mark::Skip => {
                let has_skip = |from, to| self.skipped.range(from..to).next().is_some();
                let inside = has_skip(self.before, position) && has_skip(position, self.after);
                self.skipped.insert(position, inside);
            }
        }
    }

    pub fn next(&self) -> Step {
        if self.after - self.before <= 1 {
            return Step::Found(self.after);
        }
        let skipped = self.skipped.range(self.before..self.after);
        let may_look_inside = skipped.clone().filter(|(_, inside)| **inside).count() < LOOKS_INSIDE_A_STRETCH;
        let tested: Vec<usize> =
            [self.before].into_iter().chain(skipped.map(|(&position, _)| position)).chain([self.after]).collect();
        let gaps = tested.windows(2).map(|pair| (pair[0], pair[1])).filter(|(from, to)| to - from > 1);
        let at_an_end = |&(from, to): &(usize, usize)| from == self.before || to == self.after;
        gaps.filter(|gap| at_an_end(gap) || may_look_inside)
            .max_by_key(|gap| (at_an_end(gap), gap.1 - gap.0))
            .map_or(Step::Range(self.before + 1..=self.after), |(from, to)| Step::Test(from.midpoint(to)))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// Runs a search over a history drawn as `.` for before, `#` for after and `?` for a skip.
    fn run(history: &str) -> (Step, Vec<usize>) {
        let (mut search, mut probes) = (Search::new(history.len()), Vec::new());
        loop {
            let step = search.next();
            let Step::Test(position) = step else { return (step, probes) };
            assert!(!probes.contains(&position), "{position} was asked twice");
            probes.push(position);
            let mark = match history.as_bytes()[position] {
                b'.' => Mark::Before,
                b'#' => Mark::After,
                _ => Mark::Skip,
            };
            search.mark(position, mark);
        }
    }

    #[test]
    fn a_clean_history_is_halved() {
        assert_eq!(run("......###"), (Step::Found(6), vec![4, 6, 5]));
    }

    #[test]
    fn a_broken_stretch_away_from_the_change_is_stepped_around() {
        assert_eq!(run("..#?????#").0, Step::Found(2));
    }

    #[test]
    fn a_broken_stretch_beside_the_change_gives_a_range() {
        assert_eq!(run("...???###").0, Step::Range(3..=6));
    }

    #[test]
    fn a_long_broken_stretch_is_not_tested_commit_by_commit() {
        let (step, probes) = run(&[".".repeat(1000), "?".repeat(1000), "#".repeat(1000)].concat());
        assert_eq!(step, Step::Range(1000..=2000));
        assert!(probes.len() < 35, "{probes:?}");
    }

    proptest! {
        #[test]
        fn the_answer_always_holds_the_change(skips in prop::collection::vec(prop::bool::weighted(0.3), 0..200), at in any::<prop::sample::Index>()) {
            let change = 1 + at.index(skips.len() + 1);
            let middle = skips.iter().enumerate().map(|(index, &skip)| if skip { '?' } else if index + 1 < change { '.' } else { '#' });
            let history: String = ['.'].into_iter().chain(middle).chain(['#']).collect();
            match run(&history).0 {
                Step::Found(found) => prop_assert_eq!((found, &history[found - 1..=found]), (change, ".#")),
                Step::Range(range) => prop_assert!(range.contains(&change) && history[range].contains('?')),
                Step::Test(_) => unreachable!(),
            }
        }
    }
}
