//! Finds where a verdict changed: between releases, or at one commit.

pub mod commits;
mod ends;
mod hints;
pub mod landings;
pub mod oracle;
pub mod prober;
pub mod releases;
pub mod search;
pub mod state;
mod suspects;

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use self::landings::Landing;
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

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Transition {
    pub from: String,
    pub to: String,
    pub before: Verdict,
    pub after: Verdict,
    pub case: String,
    pub target: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Probe {
    #[serde(flatten)]
    pub cell: Cell,
    /// How its compiler was made.
    pub made: String,
    /// For a commit: the runs that were good or bad, those that were bad, and the time with the build.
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
    /// The commits that are handed out to be tested.
    pub next: Vec<String>,
    /// The file of the search's state.
    pub state: Option<PathBuf>,
}

impl Probe {
    fn once(cell: Cell, made: String, seconds: f64) -> Self {
        let verdict = cell.seen.verdict;
        Self { cell, made, runs: verdict.is_decisive().into(), bad_runs: (verdict == Verdict::Bad).into(), seconds }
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

    fn range(commits: &[git2::Oid], reason: impl Into<String>) -> Self {
        Self { candidates: commits.iter().map(ToString::to_string).collect(), ..Self::new(Outcome::Range, reason) }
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
        }
    }
}
