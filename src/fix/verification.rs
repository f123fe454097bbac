//! What the judge says of a candidate.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{RealCode, Refusal, Tests};
use crate::base::Version;
use crate::case::Cell;
use crate::tree::Tree;
use crate::tree::mail::Mail;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum State {
    Verified,
    #[default]
    Failed,
    DoesNotApply,
    AlreadyFixed,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Verification {
    pub name: String,
    pub summary: String,
    pub toolchain: String,
    pub state: State,
    /// The series for `git am`, once it is verified.
    pub path: Option<PathBuf>,
    pub reason: Option<String>,
    /// How both compilers were made.
    pub made: Option<String>,
    pub before: Vec<Cell>,
    pub after: Vec<Cell>,
    pub tests: Option<Tests>,
    /// The source files that it changes, once they have compiled.
    #[serde(default)]
    pub compiled: Vec<String>,
    #[serde(default)]
    pub real_code: Option<RealCode>,
    /// What it can affect, and was not tried.
    #[serde(default)]
    pub not_tested: Vec<String>,
    #[serde(skip)]
    pub version: Option<Version>,
    /// The commits that were applied.
    #[serde(skip)]
    pub series: Vec<Mail>,
}

impl Verification {
    pub fn new(name: &str, tree: &Tree, state: State, reason: Option<String>) -> Self {
        Self { name: name.into(), toolchain: tree.label(), state, reason, ..Self::default() }
    }

    pub(super) fn refused(name: &str, tree: &Tree, refusal: Refusal) -> Self {
        let (state, reason) = match refusal {
            Refusal::Conflicts(conflicts) if conflicts.is_empty() => {
                (State::DoesNotApply, "it would change nothing in this tree".into())
            }
            Refusal::Conflicts(conflicts) => {
                let mut files = Vec::from_iter(conflicts.iter().map(|conflict| &*conflict.file));
                files.dedup();
                (State::DoesNotApply, format!("it conflicts in {}", files.join(", ")))
            }
            Refusal::DoesNotBuild(reason) => (State::Failed, format!("it does not build: {reason}")),
            Refusal::Other(reason) => (State::Failed, reason),
        };
        Self::new(name, tree, state, Some(reason))
    }

    pub fn is_finding(&self) -> bool {
        matches!(self.state, State::Failed | State::DoesNotApply)
    }
}
