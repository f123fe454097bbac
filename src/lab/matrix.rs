//! Runs cases on toolchains, and remembers their verdicts.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::Lab;
use crate::base::{Context, Error, Result, files, note};
use crate::build::BuildConfig;
use crate::case::{Case, Cell, Observation, Stage, Verdict};
use crate::run::{self, Lack, Outcome, Ran};
use crate::toolchain::{Provenance, Spec, Toolchain};

/// A toolchain, or a tree that would not build.
#[derive(Clone)]
pub enum Subject {
    Ready(Toolchain),
    Broken { label: String, reason: String, log: Option<PathBuf> },
}

impl Subject {
    pub fn provide(lab: &Lab, spec: &Spec, config: &BuildConfig) -> Result<Self> {
        match lab.toolchain(spec, config) {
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

impl Memory {
    /// The name under which the subject's verdicts are kept, if they are. The user's own compiler may change.
    pub fn name_of(self, subject: &Subject) -> Option<&str> {
        let record = &subject.toolchain()?.record;
        (self == Self::Remember && !matches!(record.provenance, Provenance::Path { .. })).then_some(&record.id)
    }
}

/// The observation, and whether a second run can be relied on to give the same.
fn observation(outcome: Outcome) -> (Observation, bool) {
    let (reason, failure) = match outcome {
        Outcome::Seen(seen, is_repeatable) => return (seen, is_repeatable),
        Outcome::Lacks(Lack::Tool(tool), failure) => (format!("the toolchain has no {tool}"), failure),
        Outcome::Lacks(Lack::Assertions, failure) => {
            ("the bug is an assertion, and this compiler has none; use --profile asserts".into(), failure)
        }
    };
    (run::observation(Verdict::Untestable, Some(reason), failure), true)
}

/// The result of a run that has been made, or with none, of a new one.
pub fn cell_of(cx: &Context, case: &Case, toolchain: &Toolchain, ran: Option<Ran>) -> Result<Cell> {
    let outcome = ran.map_or_else(|| run::observe(cx, case, toolchain), |ran| run::judge(cx, case, toolchain, ran))?;
    Ok(Cell::new(case, &toolchain.label, observation(outcome).0, run::pasteable(cx, case, Some(toolchain))))
}

/// A new run of one case.
pub fn check_one(cx: &Context, case: &Case, subject: &Subject) -> Result<Cell> {
    Ok(check(cx, std::slice::from_ref(case), subject, Memory::RunAfresh)?.remove(0))
}

/// Every case on one subject, in parallel.
pub fn check(cx: &Context, cases: &[Case], subject: &Subject, memory: Memory) -> Result<Vec<Cell>> {
    let cell =
        |case: &Case, seen| Cell::new(case, subject.label(), seen, run::pasteable(cx, case, subject.toolchain()));
    let toolchain = match subject {
        Subject::Ready(toolchain) => toolchain,
        Subject::Broken { reason, log, .. } => {
            let seen = Observation {
                stage: Some(Stage::Build),
                ..Observation::plain(Verdict::Untestable, Some(reason.clone()))
            };
            return Ok(cases.iter().map(|case| Cell { log: log.clone(), ..cell(case, seen.clone()) }).collect());
        }
    };
    let (remembers, file) = (memory.name_of(subject).is_some(), cx.store.verdict(&toolchain.record.id));
    let mut remembered: BTreeMap<String, Observation> =
        if remembers { files::read_json(&file)?.unwrap_or_default() } else { BTreeMap::new() };
    let is_for_lit = |case: &Case| case.is_lit_test && run::missing_tool(case, toolchain).is_none();
    let tests = Vec::from_iter(cases.iter().filter(|case| is_for_lit(case)));
    let mut of_tests = run::lit::file::observe(cx, &tests, toolchain)?.into_iter();
    let at_hand = |case: &Case| if is_for_lit(case) { of_tests.next() } else { remembered.get(&case.digest).cloned() };
    let observed = cx.in_parallel("cases", cases.iter().zip(cases.iter().map(at_hand)).collect(), |(case, seen)| {
        seen.map_or_else(|| run::observe(cx, case, toolchain).map(observation), |seen| Ok((seen, false)))
    })?;
    let before = remembered.len();
    let worth_keeping = cases.iter().zip(&observed).filter(|(_, (_, repeatable))| remembers && *repeatable);
    remembered.extend(worth_keeping.map(|(case, (seen, _))| (case.digest.clone(), seen.clone())));
    if remembered.len() != before {
        files::write_json(&file, &remembered)?;
    }
    let whole = |(case, (seen, _)): (&Case, _)| {
        let cell =
            Cell { known: toolchain.record.version.and_then(|version| case.known_at(version)), ..cell(case, seen) };
        if cell.is_finding() { Cell { reproducer: case.reproducer(), ..cell } } else { cell }
    };
    Ok(cases.iter().zip(observed).map(whole).collect())
}

/// Cases by toolchains.
#[derive(Default)]
pub struct Matrix {
    pub subjects: Vec<Subject>,
    /// One row for each case, in the order of the subjects.
    pub rows: Vec<Vec<Cell>>,
}

impl Matrix {
    pub fn run(lab: &Lab, cases: &[Case], specs: &[Spec], memory: Memory) -> Result<Self> {
        let config = lab.config_for(cases);
        let mut matrix = Self { subjects: Vec::new(), rows: vec![Vec::new(); cases.len()] };
        for spec in specs {
            let subject = Subject::provide(lab, spec, &config)?;
            for (row, cell) in matrix.rows.iter_mut().zip(check(lab.cx, cases, &subject, memory)?) {
                row.push(cell);
            }
            matrix.subjects.push(subject);
        }
        Ok(matrix)
    }

    pub fn summaries(&self) -> Vec<ToolchainSummary> {
        self.subjects.iter().map(ToolchainSummary::of).collect()
    }

    pub fn has_finding(&self) -> bool {
        self.cells().into_iter().any(Cell::is_finding)
    }

    pub fn cells(&self) -> Vec<&Cell> {
        self.rows.iter().flatten().collect()
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct ToolchainSummary {
    pub toolchain: String,
    #[serde(skip_deserializing)]
    made: Option<Provenance>,
    #[serde(default)]
    pub description: String,
}

impl ToolchainSummary {
    pub fn of(subject: &Subject) -> Self {
        let made = subject.toolchain().map(|toolchain| toolchain.record.provenance.clone());
        Self { toolchain: subject.label().into(), made, description: subject.describe() }
    }
}

impl Serialize for Matrix {
    fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        json!({ "results": self.cells(), "toolchains": self.summaries() }).serialize(to)
    }
}
