//! Looks for back-end bugs that nobody has reported, in generated functions of one operation each.

mod assembler;
mod batch;
mod cluster;
pub mod grid;
pub mod table;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::{Deserialize, Serialize};

pub use self::cluster::Cluster;
use self::grid::{Cells, Sweep};
use crate::base::Result;

/// The worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Kind {
    WrongResult,
    InvalidPtx,
    Hang,
    Crash,
    Diagnostic,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fault {
    pub kind: Kind,
    pub message: String,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Swept {
    pub toolchain: String,
    /// With one, the clusters are only of cells that were sound there.
    pub against: Option<String>,
    pub gpus: Vec<String>,
    pub cells: usize,
    pub failing: usize,
    /// The cells whose results were compared.
    pub executed: usize,
    pub clusters: Vec<Cluster>,
    pub cured: Vec<Cluster>,
    /// By operation and then by type, what fails on each GPU.
    pub operations: BTreeMap<String, BTreeMap<String, Vec<BTreeSet<Kind>>>>,
    /// For the bot: what has begun to fail since its last pass, and where.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub regressions: Vec<Regression>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Regression {
    pub example: String,
    pub message: String,
    /// The commit whose revert cures it, or the first bad one.
    pub culprit: Option<String>,
}

impl Sweep<'_> {
    /// The recipes go into the folder. `other` is a toolchain's name and its cells.
    pub fn summary(&self, cells: &Cells, other: Option<(&str, &Cells)>, folder: &Path) -> Result<Swept> {
        let is_sound = |cells: &Cells, place| cells.get(&place).is_some_and(|cell| cell.fault.is_none());
        // A wrong result that is merely no longer run is not cured.
        let is_cured = |old: &Cells, place| is_sound(cells, place) && (cells[&place].was_run || !old[&place].was_run);
        let cured = other.map(|(_, old)| self.clusters(old, |place| is_cured(old, place), &folder.join("cured")));
        let mut operations = BTreeMap::<String, BTreeMap<String, Vec<_>>>::new();
        for (&(gpu, function), cell) in cells {
            let (function, none) = (self.functions[function], || vec![BTreeSet::new(); self.gpus.len()]);
            let of_type = operations.entry(function.operation.clone()).or_default().entry(function.types.clone());
            of_type.or_insert_with(none)[gpu].extend(cell.fault.as_ref().map(|fault| fault.kind));
        }
        Ok(Swept {
            toolchain: self.toolchain.label.clone(),
            against: other.map(|(name, _)| name.into()),
            gpus: self.gpus.iter().map(table::Gpu::label).collect(),
            cells: cells.len(),
            failing: cells.values().filter(|cell| cell.fault.is_some()).count(),
            executed: cells.values().filter(|cell| cell.was_run).count(),
            clusters: self.clusters(cells, |place| other.is_none_or(|(_, old)| is_sound(old, place)), folder)?,
            cured: cured.transpose()?.unwrap_or_default(),
            operations,
            regressions: Vec::new(),
        })
    }

    pub fn clusters(
        &self,
        cells: &Cells,
        counts: impl Fn((usize, usize)) -> bool,
        folder: &Path,
    ) -> Result<Vec<Cluster>> {
        cluster::all((self.gpus, self.functions), cells, counts, folder)
    }

    /// A cell's, which is the same from pass to pass.
    pub fn label(&self, (gpu, function): (usize, usize)) -> String {
        self.functions[function].label_on(&self.gpus[gpu])
    }
}
