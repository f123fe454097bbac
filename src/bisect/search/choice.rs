//! Chooses, among the positions not yet tested, those that tell most for their cost.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::{Range, RangeInclusive};

use super::Tally;

/// A probe that needs a build splits the suspicion no worse than this, however cheap another is.
const WORST_SPLIT: f64 = 0.2;
/// A stretch of skips is looked into until no gap in it is longer than this part of the whole.
const PARTS_OF_A_STRETCH: usize = 7;

/// How likely each position is to be the change, as running sums.
pub struct Weights(Vec<f64>);

impl Weights {
    /// One weight above zero for each position. That of the first means nothing.
    pub fn new(each: impl IntoIterator<Item = f64>) -> Self {
        let mut sum = 0.0;
        Self(Vec::from_iter(each.into_iter().map(|weight| {
            sum += weight;
            sum
        })))
    }

    pub fn positions(&self) -> usize {
        self.0.len()
    }

    /// That of the changes after one position, up to and with another.
    pub fn between(&self, from: usize, to: usize) -> f64 {
        self.0[to] - self.0[from]
    }
}

/// What it takes to build each position. By default all cost the same.
#[derive(Default)]
pub struct Costs {
    /// The positions that have a compiler already.
    pub stored: BTreeSet<usize>,
    /// The work that the commits cause, as running sums.
    pub churn: Vec<f64>,
    /// The cost of any build, and that of a build from nothing.
    pub least: f64,
    pub most: f64,
}

impl Costs {
    pub fn of(&self, position: usize) -> f64 {
        if self.churn.is_empty() {
            return 1.0;
        }
        let nearest = self.stored.range(..position).next_back().into_iter().chain(self.stored.range(position..).next());
        let work = nearest.map(|&stored| (self.churn[stored] - self.churn[position]).abs()).fold(self.most, f64::min);
        if self.stored.contains(&position) { 0.0 } else { self.least + work }
    }
}

/// In bits, from a question whose answer is yes with this chance.
pub fn information(chance: f64) -> f64 {
    [chance, 1.0 - chance].iter().filter(|part| **part > 0.0).map(|part| -part * part.log2()).sum()
}

/// The runs of untested positions in a window that are worth a probe, each with how promising it is.
fn gaps(
    weights: &Weights,
    tested: &BTreeMap<usize, Tally>,
    window: &RangeInclusive<usize>,
) -> Vec<(Range<usize>, f64)> {
    let (old, new) = (*window.start(), *window.end());
    let skips: Vec<usize> = tested.range(old + 1..new).map(|(&position, _)| position).collect();
    let stretch = skips.last().map_or(0, |last| last - skips[0]);
    let gap = |pair: &[usize]| {
        let (at_an_edge, length) = (pair[0] == old || pair[1] == new, pair[1] - pair[0]);
        let testable = if at_an_edge { 1.0 } else { 1.0 / skips.len() as f64 };
        (length > 1 && (at_an_edge || length * PARTS_OF_A_STRETCH > stretch))
            .then(|| (pair[0] + 1..pair[1], weights.between(pair[0], pair[1]) * testable))
    };
    [&[old], &skips[..], &[new]].concat().windows(2).filter_map(gap).collect()
}

/// The one position to test next.
pub fn best(
    weights: &Weights,
    tested: &BTreeMap<usize, Tally>,
    window: RangeInclusive<usize>,
    costs: &Costs,
) -> Option<usize> {
    let gaps = gaps(weights, tested, &window);
    let middle_of = |positions: &mut dyn Iterator<Item = usize>, gap: &Range<usize>| {
        positions.map(|position| (position, (share(weights, gap, position) - 0.5).abs())).min_by(by_value)
    };
    // What is built already is nearly free, however little it tells.
    if let Some((stored, _)) =
        gaps.iter().find_map(|(gap, _)| middle_of(&mut costs.stored.range(gap.clone()).copied(), gap))
    {
        return Some(stored);
    }
    let (gap, _) = gaps.into_iter().max_by(by_value)?;
    let fair = gap.clone().map(|position| (position, share(weights, &gap, position)));
    let fair = fair.filter(|(_, share)| (WORST_SPLIT..=1.0 - WORST_SPLIT).contains(share));
    let cheapest = fair.map(|(position, share)| (position, costs.of(position) / information(share))).min_by(by_value);
    cheapest.or_else(|| middle_of(&mut gap.clone(), &gap)).map(|(position, _)| position)
}

/// Up to `count` positions to test at once. The more there are, the less the weights count, so that a
/// poor guess costs no extra round.
pub fn spread(
    weights: &Weights,
    tested: &BTreeMap<usize, Tally>,
    window: RangeInclusive<usize>,
    count: usize,
) -> Vec<usize> {
    let open: Vec<usize> = gaps(weights, tested, &window).into_iter().flat_map(|(gap, _)| gap).collect();
    if open.len() <= count {
        return open;
    }
    let (trust, whole) = (1.0 / (count + 1) as f64, window.start() + 1..*window.end());
    let place = |index: usize| {
        trust * share(weights, &whole, open[index]) + (1.0 - trust) * (index + 1) as f64 / (open.len() + 1) as f64
    };
    let mut from = 0;
    Vec::from_iter((1..=count).filter_map(|cut| {
        let index = (from..open.len()).find(|&index| place(index) >= cut as f64 * trust)?;
        from = index + 1;
        Some(open[index])
    }))
}

/// The part of a gap's weight that lies at or before the position.
fn share(weights: &Weights, gap: &Range<usize>, position: usize) -> f64 {
    weights.between(gap.start - 1, position) / weights.between(gap.start - 1, gap.end)
}

fn by_value<T>(one: &(T, f64), other: &(T, f64)) -> std::cmp::Ordering {
    one.1.total_cmp(&other.1)
}
