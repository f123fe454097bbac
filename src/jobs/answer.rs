//! What a job gives back. Its JSON is that of the command.

use std::path::PathBuf;

use serde::Serialize;

use super::check::Checked;
use super::diff::Compared;
use super::doctor::Item;
use super::generate::Generated;
use super::import::Imported;
use super::locate::Located;
use super::patch::{Listed, Ported, Proposed};
use super::triage::Triaged;
use super::watch::Pass;
use crate::base::{Version, gc};
use crate::bisect::{Bisection, Outcome, Probe};
use crate::fix::Verification;
use crate::fix::repair::Repaired;
use crate::sweep::Swept;
use crate::toolchain::Provenance;
use crate::tree::merge;

#[derive(Serialize)]
#[serde(untagged)]
pub enum Answer {
    Watched(Pass),
    Checked(Checked),
    OverReleases(Bisection),
    OverCommits(Bisection),
    Probed { probes: Vec<Probe> },
    HandedOut { next: Vec<String> },
    Located(Box<Located>),
    Imported(Box<Imported>),
    Triaged(Box<Triaged>),
    Reduced { path: PathBuf, lines_before: usize, lines_after: usize, signature: Option<String> },
    Compared(Compared),
    Swept(Swept),
    Repaired(Repaired),
    Generated(Generated),
    Listed { patches: Vec<Listed> },
    Verified { patches: Vec<Verification> },
    Ported(Ported),
    Proposed(Proposed),
    Built { toolchain: String, bin: PathBuf, id: String, version: Option<Version>, made: Provenance },
    InStore { root: PathBuf, entries: Vec<gc::Entry> },
    Removed { removed: Vec<gc::Entry> },
    Exported { path: PathBuf },
    Added { id: String, bin: PathBuf },
    Examined { items: Vec<Item> },
}

impl Answer {
    /// Whether it holds something unexpected, which the exit code is to show.
    pub fn is_finding(&self) -> bool {
        let any = |patches: &[Verification]| patches.iter().any(Verification::is_finding);
        match self {
            Self::Watched(pass) => {
                pass.matrix.has_finding()
                    || !pass.findings.is_empty()
                    || any(&pass.patches)
                    || pass.sweep.iter().any(|swept| !swept.regressions.is_empty())
            }
            Self::Checked(checked) => checked.patch_does_not_build || checked.matrix.has_finding(),
            Self::OverReleases(found) | Self::OverCommits(found) => {
                found.outcome != Outcome::Found && found.next.is_empty()
            }
            Self::Located(it) => {
                any(&it.patches) || (it.changes.is_empty() && (it.reason.is_some() || it.whereabouts.stage.is_none()))
            }
            Self::Imported(imported) => !imported.reproduces,
            Self::Triaged(triaged) => !triaged.imported.reproduces,
            Self::Compared(compared) => compared.kernels.iter().any(|kernel| kernel.failure.is_some()),
            Self::Swept(swept) => !swept.clusters.is_empty(),
            Self::Repaired(repaired) => repaired.no_patch.is_some(),
            Self::Generated(Generated { no_patch, .. }) => no_patch.is_some(),
            Self::Verified { patches } => any(patches),
            Self::Ported(Ported { outcome, .. }) => matches!(outcome, merge::Outcome::Conflicts { .. }),
            Self::Proposed(Proposed { patches, description, .. }) => description.is_none() || any(patches),
            Self::Examined { items } => items.iter().any(Item::stops_everything),
            _ => false,
        }
    }
}
