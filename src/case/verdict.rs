//! What a toolchain answers to a case.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{Case, Measured};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Verdict {
    /// Positive evidence of the right behaviour.
    Good,
    /// This bug, by its signature.
    Bad,
    /// It fails in another way.
    Other,
    /// This toolchain cannot ask the question.
    Untestable,
}

impl Verdict {
    pub fn is_decisive(self) -> bool {
        matches!(self, Self::Good | Self::Bad)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Stage {
    /// Of the compiler itself.
    Build,
    Driver,
    Frontend,
    /// Clang's generation of IR.
    Codegen,
    Optimizer,
    Backend,
    /// NVIDIA's, which takes PTX.
    Assembler,
    Link,
    Unknown,
}

/// What a run showed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Observation {
    pub verdict: Verdict,
    pub stage: Option<Stage>,
    pub signature: Option<String>,
    /// Why it is `other` or `untestable`, where the signature does not say.
    pub reason: Option<String>,
    /// What the compiler, the lit test or the script said as it failed.
    pub output: Option<String>,
    pub measured: Option<Measured>,
}

impl Observation {
    pub fn plain(verdict: Verdict, reason: Option<String>) -> Self {
        Self { verdict, stage: None, signature: None, reason, output: None, measured: None }
    }

    /// In one line, if there is more to say than the verdict.
    pub fn why(&self) -> Option<String> {
        self.reason.as_ref().or(self.signature.as_ref()).cloned()
    }
}

/// One cell of the matrix.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Cell {
    pub case: String,
    pub target: String,
    pub toolchain: String,
    #[serde(flatten)]
    pub seen: Observation,
    pub command: String,
    /// The recipe's verdict for this version.
    pub known: Option<Verdict>,
    /// The log of a build that failed.
    pub log: Option<PathBuf>,
    /// For a finding, the text of each source.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub reproducer: BTreeMap<String, String>,
}

impl Cell {
    pub fn new(case: &Case, toolchain: &str, seen: Observation, command: String) -> Self {
        let (case, target) = (case.name.clone(), case.target.clone());
        Self {
            case,
            target,
            toolchain: toolchain.into(),
            seen,
            command,
            known: None,
            log: None,
            reproducer: BTreeMap::new(),
        }
    }

    /// Its verdict, with any number that decided it.
    pub fn word(&self) -> String {
        self.seen.measured.iter().fold(self.seen.verdict.to_string(), |word, it| format!("{word} ({})", it.value))
    }

    /// Whether it differs from the recipe's known state, for better or worse.
    pub fn is_news(&self) -> bool {
        let verdict = self.seen.verdict;
        verdict != Verdict::Untestable && self.known.map_or(verdict == Verdict::Bad, |known| known != verdict)
    }

    pub fn is_finding(&self) -> bool {
        self.is_news() && self.seen.verdict != Verdict::Good
    }
}
