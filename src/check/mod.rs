//! From a case and a toolchain to a verdict.

mod control;
pub mod failure;
mod judge;
mod lit;
pub mod nvidia;
mod run;
mod triple;

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

pub use self::failure::Stage;
pub use self::run::{Ran, on_inputs, pasteable, stack, words};
use crate::Context;
use crate::build::{Manner, Profile};
use crate::error::{Error, Result};
use crate::progress::{Counter, note};
use crate::provide::Provider;
use crate::recipe::{self, Case};
use crate::store::files;
use crate::toolchain::{Made, Spec, Toolchain};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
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

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Good => "good",
            Self::Bad => "bad",
            Self::Other => "other",
            Self::Untestable => "untestable",
        })
    }
}

/// What a run showed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Observation {
    pub verdict: Verdict,
    pub stage: Option<Stage>,
    pub signature: Option<String>,
    /// Why it is `other` or `untestable`, where the signature does not say.
    pub reason: Option<String>,
}

impl Observation {
    pub fn plain(verdict: Verdict, reason: Option<String>) -> Self {
        Self { verdict, stage: None, signature: None, reason }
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
}

impl Cell {
    /// Whether it differs from the recipe's known state, for better or worse.
    pub fn is_news(&self) -> bool {
        let verdict = self.seen.verdict;
        verdict != Verdict::Untestable && self.known.map_or(verdict == Verdict::Bad, |known| known != verdict)
    }

    pub fn is_finding(&self) -> bool {
        self.is_news() && self.seen.verdict != Verdict::Good
    }
}

/// A toolchain, or a tree that would not build.
#[derive(Clone)]
pub enum Subject {
    Ready(Toolchain),
    Broken { label: String, reason: String, log: Option<PathBuf> },
}

impl Subject {
    pub fn provide(provider: &Provider, spec: &Spec, manner: &Manner) -> Result<Self> {
        match provider.toolchain(spec, manner) {
            Ok(toolchain) => Ok(Self::Ready(toolchain)),
            Err(Error::DoesNotBuild { tree, reason, log }) => {
                note!("{tree} does not build: {reason}; the log is {}", log.display());
                Ok(Self::Broken { label: tree, reason: format!("it does not build: {reason}"), log: Some(log) })
            }
            Err(error) => Err(error),
        }
    }

    pub fn toolchain(&self) -> Option<&Toolchain> {
        match self {
            Self::Ready(toolchain) => Some(toolchain),
            Self::Broken { .. } => None,
        }
    }

    pub fn label(&self) -> &str {
        match self {
            Self::Ready(Toolchain { label, .. }) | Self::Broken { label, .. } => label,
        }
    }

    pub fn describe(&self) -> String {
        match self {
            Self::Ready(toolchain) => toolchain.record.describe(),
            Self::Broken { reason, .. } => reason.clone(),
        }
    }
}

/// Whether a verdict of an earlier run may be used again.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Memory {
    Remember,
    RunAfresh,
}

/// How to build a compiler for these cases.
pub fn manner_for(cases: &[Case], profile: Profile) -> Manner {
    let asserts = profile == Profile::Auto && cases.iter().any(Case::is_assertion);
    Manner::new(if asserts { Profile::Asserts } else { profile }, recipe::needs_of(cases))
}

/// Every case on one subject, in parallel.
pub fn column(cx: &Context, cases: &[Case], subject: &Subject, memory: Memory) -> Result<Vec<Cell>> {
    let cell = |case: &Case, seen, command, known, log| Cell {
        case: case.name.clone(),
        target: case.target.clone(),
        toolchain: subject.label().to_owned(),
        seen,
        command,
        known,
        log,
    };
    let toolchain = match subject {
        Subject::Ready(toolchain) => toolchain,
        Subject::Broken { reason, log, .. } => {
            let seen = Observation {
                stage: Some(Stage::Build),
                ..Observation::plain(Verdict::Untestable, Some(reason.clone()))
            };
            return Ok(cases
                .iter()
                .map(|case| cell(case, seen.clone(), run::pasteable(case, None), None, log.clone()))
                .collect());
        }
    };
    let remembers = memory == Memory::Remember && !matches!(toolchain.record.made, Made::Path { .. });
    let file = cx.store.record("verdicts", &format!("{}-{}.json", env!("CARGO_PKG_VERSION"), toolchain.record.id));
    let mut remembered: BTreeMap<String, Observation> =
        if remembers { files::read_json(&file)?.unwrap_or_default() } else { BTreeMap::new() };
    let counter = Counter::new("cases", cases.len() as u64);
    let observe = |case: &Case| {
        let known = remembered.get(&case.digest).map(|seen| Ok((seen.clone(), false)));
        let observed = known.unwrap_or_else(|| judge::judge(cx, case, toolchain));
        counter.step();
        observed
    };
    let pool =
        rayon::ThreadPoolBuilder::new().num_threads(cx.config.jobs.get()).build().map_err(std::io::Error::other)?;
    let observed: Vec<(Observation, bool)> = pool.install(|| cases.par_iter().map(observe).collect::<Result<_>>())?;
    let before = remembered.len();
    let worth_keeping = cases.iter().zip(&observed).filter(|(_, (_, repeatable))| remembers && *repeatable);
    remembered.extend(worth_keeping.map(|(case, (seen, _))| (case.digest.clone(), seen.clone())));
    if remembered.len() != before {
        files::write_json(&file, &remembered)?;
    }
    let known = |case: &Case| case.known_at(toolchain.record.version?);
    Ok(cases
        .iter()
        .zip(observed)
        .map(|(case, (seen, _))| cell(case, seen, run::pasteable(case, Some(toolchain)), known(case), None))
        .collect())
}

/// Cases by toolchains.
pub struct Matrix {
    pub subjects: Vec<Subject>,
    /// One row for each case, in the order of the subjects.
    pub rows: Vec<Vec<Cell>>,
}

impl Matrix {
    pub fn run(provider: &Provider, cases: &[Case], specs: &[Spec], memory: Memory) -> Result<Self> {
        let manner = manner_for(cases, provider.profile);
        let mut matrix = Self { subjects: Vec::new(), rows: vec![Vec::new(); cases.len()] };
        for spec in specs {
            let subject = Subject::provide(provider, spec, &manner)?;
            for (row, cell) in matrix.rows.iter_mut().zip(column(provider.cx, cases, &subject, memory)?) {
                row.push(cell);
            }
            matrix.subjects.push(subject);
        }
        Ok(matrix)
    }

    pub fn cells(&self) -> Vec<&Cell> {
        self.rows.iter().flatten().collect()
    }
}
