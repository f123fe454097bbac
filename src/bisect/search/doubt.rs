//! How far good runs can be trusted, when a bug may show on only some.

use super::Tally;

/// The rates at which a bug may show, each with the belief in it before any run.
const RATES: [(f64, f64); 9] = [
    (1.0, 0.5),
    (0.9, 0.05),
    (0.7, 0.05),
    (0.5, 0.1),
    (0.3, 0.1),
    (0.15, 0.1),
    (0.05, 0.05),
    (0.01, 0.03),
    (0.001, 0.02),
];

/// A commit that is said to have the bug is taken for good once it has missed one that shows this often.
const LOWEST_RATE_AT_AN_END: f64 = 0.25;

/// After this many bad runs in a row, one good run is enough to go on with.
pub const RUNS_TO_SEEM_STEADY: u32 = 7;

pub fn runs_to_rule_out(doubt: f64) -> u32 {
    doubt.log(1.0 - LOWEST_RATE_AT_AN_END).ceil() as u32
}

/// The runs of the commits that have the bug.
pub struct Rate {
    hits: u32,
    misses: u32,
}

impl Rate {
    /// The first bad run of a commit is why it counts at all, so it says nothing of the rate.
    pub fn of<'a>(tallies: impl Iterator<Item = &'a Tally>) -> Self {
        let buggy = tallies.filter(|tally| tally.bad > 0 && !tally.certain);
        let (hits, misses) = buggy.fold((0, 0), |(hits, misses), tally| (hits + tally.bad - 1, misses + tally.good));
        Self { hits, misses }
    }

    pub fn steady() -> Self {
        Self { hits: RUNS_TO_SEEM_STEADY, misses: 0 }
    }

    pub fn runs(&self) -> u32 {
        self.hits + self.misses
    }

    /// The chance that a commit with the bug is good on so many runs.
    pub fn chance_of_missing(&self, runs: u32) -> f64 {
        // Logarithms, since thousands of runs would underflow.
        let times = |count: u32, chance: f64| if count == 0 { 0.0 } else { f64::from(count) * chance.ln() };
        let beliefs = RATES.map(|(rate, prior)| prior.ln() + times(self.hits, rate) + times(self.misses, 1.0 - rate));
        let most = beliefs.into_iter().fold(f64::MIN, f64::max);
        let beliefs = beliefs.map(|belief| (belief - most).exp());
        let missed = RATES.iter().zip(beliefs).map(|((rate, _), belief)| belief * (1.0 - rate).powf(runs.into()));
        missed.sum::<f64>() / beliefs.iter().sum::<f64>()
    }
}
