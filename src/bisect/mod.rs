//! Finds where a verdict changed: between releases, at one commit, in one pass or in a few lines.

pub mod code;
pub mod commits;
mod ends;
mod experiments;
mod hints;
pub mod landings;
mod line;
pub mod oracle;
pub mod pass;
pub mod prober;
pub mod releases;
pub mod repeat;
pub mod search;
pub mod shrink;
pub mod state;
pub mod subset;
mod suspects;

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

pub use self::hints::or_nothing;
use self::landings::Landing;
use self::search::Tally;
use crate::case::{Cell, Verdict};

/// That a commit which is called good does not have a flaky bug.
pub const CONFIDENCE: f64 = 0.999_999;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    Found,
    #[default]
    Range,
    NoChange,
    Inconsistent,
}

/// What shows that a commit is the culprit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Proof {
    /// Its parent is good, and it is bad
    #[default]
    Pair,
    /// The bad end is good with just that commit undone
    Revert,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Transition {
    pub from: String,
    pub to: String,
    pub before: Verdict,
    pub after: Verdict,
    pub case: String,
    pub target: String,
    /// What the good side says, if it rejects the input.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rejection: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Probe {
    #[serde(flatten)]
    pub cell: Cell,
    /// How its compiler was made.
    pub made: String,
    /// The runs that were good or bad, those that were bad and, for a commit, the time with the build.
    #[serde(default)]
    pub runs: u32,
    #[serde(default)]
    pub bad_runs: u32,
    #[serde(default)]
    pub seconds: f64,
}

/// An experiment that chose what to test, and decided nothing.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Hint {
    /// The release that was run, or `None` if the commit was undone on the newer end.
    pub release: Option<u32>,
    /// The name of the nightly, if it was one of those, on its way to that release.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub nightly: Option<String>,
    /// For a release, where its branch began.
    pub commit: String,
    pub verdict: Verdict,
    pub seconds: f64,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Bisection {
    /// Unless several cases were searched at once.
    pub case: Option<String>,
    pub target: Option<String>,
    pub outcome: Outcome,
    pub culprit: Option<String>,
    pub proof: Option<Proof>,
    /// The culprit's.
    pub title: Option<String>,
    pub pull_request: Option<u64>,
    /// The merge that brought the culprit in from another branch.
    pub merged_by: Option<String>,
    /// The culprit with its reverts and relands, oldest first, if it has any.
    #[serde(rename = "lives")]
    pub landings: Vec<Landing>,
    pub candidates: Vec<String>,
    /// Why there is no single answer.
    pub reason: Option<String>,
    pub transitions: Vec<Transition>,
    pub probes: Vec<Probe>,
    pub hints: Vec<Hint>,
    pub confidence: Option<f64>,
    /// How many files the command has compiled.
    pub compiles: u64,
    /// The commits that are handed out to be tested.
    pub next: Vec<String>,
    /// The file of the search's state.
    pub state: Option<PathBuf>,
}

impl Probe {
    pub fn once(cell: Cell, made: String, seconds: f64) -> Self {
        let verdict = cell.seen.verdict;
        Self { cell, made, runs: verdict.is_decisive().into(), bad_runs: (verdict == Verdict::Bad).into(), seconds }
    }

    /// A verdict that the runs do not bear out is a person's, and so is certain.
    fn tally(&self) -> Tally {
        let (good, bad) = (self.runs.saturating_sub(self.bad_runs), self.bad_runs);
        match self.cell.seen.verdict {
            Verdict::Good if bad > 0 || good == 0 => Tally { good: 1, bad: 0, certain: true },
            Verdict::Bad if bad == 0 => Tally { good: 0, bad: 1, certain: true },
            Verdict::Good | Verdict::Bad => Tally { good, bad, certain: false },
            Verdict::Other | Verdict::Untestable => Tally::default(),
        }
    }

    /// Whether the bug showed on some runs only.
    pub fn is_flaky(&self) -> bool {
        (1..self.runs).contains(&self.bad_runs)
    }
}

impl Bisection {
    fn new(outcome: Outcome, reason: impl Into<String>) -> Self {
        Self { outcome, reason: Some(reason.into()), ..Self::default() }
    }
}

impl Transition {
    fn between(before: &Cell, after: &Cell) -> Self {
        Self {
            from: before.toolchain.clone(),
            to: after.toolchain.clone(),
            before: before.seen.verdict,
            after: after.seen.verdict,
            case: after.case.clone(),
            target: after.target.clone(),
            rejection: if before.seen.verdict == Verdict::Good { before } else { after }.seen.signature.clone(),
        }
    }
}
