//! An answer as it goes from job to job. Read back, it is data: another job may have written anything in it.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::SCHEMA;
use crate::base::{Error, Result, bad_input};
use crate::bisect::Bisection;
use crate::case::Cell;
use crate::fix::Verification;
use crate::jobs::Answer;
use crate::jobs::diff::Compared;
use crate::jobs::generate::Generated;
use crate::jobs::import::Imported;
use crate::jobs::triage::Reduction;
use crate::jobs::watch::{Finding, Pass};
use crate::lab::{Matrix, ToolchainSummary};
use crate::sweep::Swept;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Document {
    pub error: Option<String>,
    pub results: Vec<Cell>,
    pub toolchains: Vec<ToolchainSummary>,
    pub findings: Vec<Finding>,
    pub bisections: Vec<Bisection>,
    pub patches: Vec<Verification>,
    pub no_patch: Option<String>,
    /// The text of each patch's `path`.
    pub diffs: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub triage: Option<Triage>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub compared: Option<Compared>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sweep: Option<Swept>,
}

/// What `triage` adds to its search over releases.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Triage {
    pub steps: Vec<String>,
    pub seen_on: Option<String>,
    pub signature: Option<String>,
    pub missing: Option<String>,
    #[serde(flatten)]
    pub reduction: Reduction,
}

impl Document {
    pub fn of(answer: &Answer) -> Self {
        match answer {
            Answer::Watched(pass) => Self::of_pass(pass),
            Answer::Checked(checked) => Self::of_matrix(&checked.matrix),
            Answer::OverReleases(found) | Answer::OverCommits(found) => {
                Self { bisections: vec![found.clone()], ..Self::default() }
            }
            Answer::Triaged(triaged) => {
                let Imported { steps, seen_on, missing, results: [cell], .. } = &triaged.imported;
                let (steps, seen_on, missing) = (steps.clone(), seen_on.clone(), missing.clone());
                let (signature, reduction) = (cell.seen.signature.clone(), triaged.reduction.clone());
                let triage = Some(Triage { steps, seen_on, signature, missing, reduction });
                Self { bisections: Vec::from_iter(triaged.releases.clone()), triage, ..Self::default() }
            }
            Answer::Compared(compared) => Self { compared: Some(compared.clone()), ..Self::default() },
            Answer::Swept(swept) => Self { sweep: Some(swept.clone()), ..Self::default() },
            Answer::Located(located) => Self { patches: located.patches.clone(), ..Self::default() },
            Answer::Repaired(repaired) => Self { patches: repaired.patches.clone(), ..Self::default() },
            Answer::Verified { patches } => Self { patches: patches.clone(), ..Self::default() },
            Answer::Generated(Generated { search, patches, no_patch }) => Self {
                bisections: vec![search.clone()],
                patches: patches.clone(),
                no_patch: no_patch.map(Into::into),
                ..Self::default()
            },
            _ => Self::default(),
        }
    }

    pub(super) fn of_pass(Pass { matrix, findings, bisections, patches, sweep, .. }: &Pass) -> Self {
        Self {
            sweep: sweep.clone(),
            findings: findings.clone(),
            bisections: bisections.clone(),
            patches: patches.clone(),
            ..Self::of_matrix(matrix)
        }
    }

    fn of_matrix(matrix: &Matrix) -> Self {
        Self { results: matrix.rows.concat(), toolchains: matrix.summaries(), ..Self::default() }
    }

    pub fn read(path: &Path) -> Result<Self> {
        let text = fs_err::read_to_string(path).map_err(|error| Error::Input(error.to_string()))?;
        let json = serde_json::from_str::<Value>(text.trim_start_matches('\u{feff}'));
        let schema = json.as_ref().ok().and_then(|json| json["schema"].as_u64());
        match (json.and_then(Self::from_json), schema) {
            (Ok(document), Some(schema)) if schema == u64::from(SCHEMA) => Ok(document),
            (_, Some(schema)) if schema > SCHEMA.into() => {
                bad_input!("{} has schema {schema}; upgrade warpwatch", path.display())
            }
            (other, _) => bad_input!(
                "{} is not the JSON of watch, check, bisect or patch verify ({}); give one",
                path.display(),
                other.err().map_or("it has no schema".into(), |error| error.to_string())
            ),
        }
    }

    fn from_json(mut json: Value) -> serde_json::Result<Self> {
        if json.get("outcome").is_some() {
            json["bisections"] = json!([json]);
        }
        for (sign, field) in [("kernels", "compared"), ("clusters", "sweep")] {
            if json.get(sign).is_some() {
                json = json!({ field: json });
            }
        }
        serde_json::from_value(json)
    }

    /// Only for a job that trusts the document, since it names the files.
    pub fn with_diffs(mut self) -> Self {
        for path in self.patches.iter().filter_map(|patch| patch.path.as_ref()) {
            let text = std::fs::read(path).ok().map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
            self.diffs.extend(text.map(|text| (path.display().to_string(), text)));
        }
        self
    }

    pub fn diff(&self, patch: &Verification) -> Option<&String> {
        self.diffs.get(patch.path.as_ref()?.to_str()?)
    }

    /// Every result that it holds.
    pub fn cells(&self) -> impl Iterator<Item = &Cell> {
        let probes = self.bisections.iter().flat_map(|search| &search.probes).map(|probe| &probe.cell);
        self.results.iter().chain(probes).chain(self.patches.iter().flat_map(|it| it.before.iter().chain(&it.after)))
    }

    /// Each case's cells, in the order of the toolchains. None is empty.
    pub fn rows(&self) -> impl Iterator<Item = &[Cell]> {
        self.results.chunks(self.toolchains.len().max(1))
    }

    /// Whether a cell is a regression, from the recipe's known state or from an earlier pass.
    pub fn is_finding(&self, cell: &Cell) -> bool {
        let is_it = |other: &Cell| {
            (&other.case, &other.target, &other.toolchain) == (&cell.case, &cell.target, &cell.toolchain)
        };
        cell.is_finding() || self.findings.iter().any(|finding| is_it(&finding.cell))
    }
}
