//! Finds where a verdict changed: between releases, or at one commit.

pub mod commits;
pub mod oracle;
pub mod releases;

use serde::{Deserialize, Serialize};

use crate::check::{Cell, Verdict};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    Found,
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
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Bisection {
    /// Unless several cases were searched at once.
    pub case: Option<String>,
    pub target: Option<String>,
    pub outcome: Outcome,
    pub culprit: Option<String>,
    /// The culprit's.
    pub title: Option<String>,
    pub candidates: Vec<String>,
    /// Why there is no single answer.
    pub reason: Option<String>,
    pub transitions: Vec<Transition>,
    pub probes: Vec<Probe>,
}

impl Bisection {
    fn new(outcome: Outcome, reason: Option<String>, probes: Vec<Probe>) -> Self {
        Self {
            case: None,
            target: None,
            outcome,
            culprit: None,
            title: None,
            candidates: Vec::new(),
            reason,
            transitions: Vec::new(),
            probes,
        }
    }

    fn about(self, cell: &Cell) -> Self {
        Self { case: Some(cell.case.clone()), target: Some(cell.target.clone()), ..self }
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
