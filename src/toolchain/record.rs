//! How a toolchain was made.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::base::{Result, Version, files};
use crate::case::Needs;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Record {
    pub format: u32,
    /// Equal for two toolchains only when they are the same programs.
    pub id: String,
    pub version: Option<Version>,
    #[serde(rename = "made")]
    pub provenance: Provenance,
    /// For one that was fetched with them, or linked with a base that has them.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_assertions: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Provenance {
    /// The user's own, which may change at any time.
    Path {
        path: PathBuf,
    },
    Release {
        origin: String,
        packages: Vec<String>,
    },
    Built(Box<BuildInfo>),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, clap::ValueEnum, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Profile {
    /// Whichever of the next two has less to compile
    #[default]
    Auto,
    /// Recompile what differs from a release, and link it with the rest of that release
    Overlay,
    /// Build from source
    Full,
    /// Build from source, with assertions
    Asserts,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct BuildInfo {
    /// Never `Auto`.
    #[serde(rename = "method")]
    pub profile: Profile,
    /// Why this profile was chosen.
    pub reason: String,
    /// For an overlay, the build whose objects stand in for the unchanged files.
    pub base: Option<String>,
    /// The first tree that it was built from. Later trees with the same inputs share it.
    pub tree: String,
    pub patches: Vec<String>,
    pub host_compiler: String,
    pub provides: Needs,
    /// For an overlay, the files that come from the tree and not from the base.
    pub from_tree: BTreeSet<String>,
    /// For an overlay, the sources that those files reach.
    pub recompiled: BTreeSet<String>,
    /// The compilations and links that this build had to run.
    pub compiles: u64,
    pub links: u64,
}

impl Record {
    pub const FORMAT: u32 = 1;

    pub fn new(id: &str, version: Option<Version>, provenance: Provenance) -> Self {
        Self { format: Self::FORMAT, id: id.to_owned(), version, provenance, has_assertions: false }
    }

    pub fn write(&self, folder: &Path) -> Result<()> {
        files::write_json(&folder.join(super::RECORD_FILE), self)
    }

    pub fn build(&self) -> Option<&BuildInfo> {
        match &self.provenance {
            Provenance::Built(build) => Some(build),
            _ => None,
        }
    }

    /// How many times longer than a release it may take over a case.
    pub fn slowdown(&self) -> u32 {
        match self.build() {
            Some(build) if build.profile != Profile::Overlay || self.has_assertions => 10,
            Some(build) if !build.recompiled.is_empty() => 3,
            _ => 1,
        }
    }

    /// False for the user's own compiler, which may well have them.
    pub fn lacks_assertions(&self) -> bool {
        !matches!(self.provenance, Provenance::Path { .. })
            && !self.has_assertions
            && self.build().is_none_or(|build| build.profile != Profile::Asserts)
    }

    /// One line for a report.
    pub fn describe(&self) -> String {
        match &self.provenance {
            Provenance::Path { path } => format!("the compiler at {}", path.display()),
            Provenance::Release { origin, .. } if self.has_assertions => {
                format!("prebuilt with assertions, from {origin}")
            }
            Provenance::Release { origin, .. } => format!("prebuilt, from {origin}"),
            Provenance::Built(build) => match (&build.base, build.profile) {
                (Some(base), _) => format!(
                    "overlay on {base}, which keeps any packaging patches outside the {} recompiled file(s)",
                    build.recompiled.len()
                ),
                (None, Profile::Asserts) => "full build with assertions".into(),
                (None, _) => "full build".into(),
            },
        }
    }
}

impl BuildInfo {
    /// Whether a difference between the two compilers can only come from their trees.
    pub fn is_made_like(&self, other: &Self) -> bool {
        (self.profile, &self.base, &self.host_compiler, &self.provides, &self.from_tree)
            == (other.profile, &other.base, &other.host_compiler, &other.provides, &other.from_tree)
    }
}
