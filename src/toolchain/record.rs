//! How a toolchain was made.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Needs, Origin, Version};
use crate::error::Result;
use crate::store::files;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Record {
    pub format: u32,
    /// Equal for two toolchains only when they are the same programs.
    pub id: String,
    pub version: Option<Version>,
    pub made: Made,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Made {
    /// The user's own, which may change at any time.
    Path {
        path: PathBuf,
    },
    Release {
        origin: Origin,
        packages: Vec<String>,
    },
    Built(Box<Build>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Method {
    Overlay,
    Full,
    /// A full build with assertions.
    Asserts,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Build {
    pub method: Method,
    /// Why this method was chosen.
    pub reason: String,
    /// For an overlay, the release whose objects stand in for the unchanged files.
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

    pub fn new(id: &str, version: Option<Version>, made: Made) -> Self {
        Self { format: Self::FORMAT, id: id.to_owned(), version, made }
    }

    pub fn write(&self, folder: &Path) -> Result<()> {
        files::write_json(&folder.join(super::RECORD_FILE), self)
    }

    pub fn build(&self) -> Option<&Build> {
        match &self.made {
            Made::Built(build) => Some(build),
            _ => None,
        }
    }

    /// How many times longer than a release it may take over a case.
    pub fn slowdown(&self) -> u32 {
        match self.build() {
            Some(build) if build.method != Method::Overlay => 10,
            Some(build) if !build.recompiled.is_empty() => 3,
            _ => 1,
        }
    }

    /// False for the user's own compiler, which may well have them.
    pub fn lacks_assertions(&self) -> bool {
        !matches!(self.made, Made::Path { .. }) && self.build().is_none_or(|build| build.method != Method::Asserts)
    }

    /// One line for a report.
    pub fn describe(&self) -> String {
        match &self.made {
            Made::Path { path } => format!("the compiler at {}", path.display()),
            Made::Release { origin, .. } => format!("prebuilt, from {origin}"),
            Made::Built(build) => match (&build.base, build.method) {
                (Some(base), _) => format!(
                    "overlay on {base}, which keeps its packaging patches outside the {} recompiled file(s)",
                    build.recompiled.len()
                ),
                (None, Method::Asserts) => "full build with assertions".into(),
                (None, _) => "full build".into(),
            },
        }
    }
}

impl Build {
    /// Whether a difference between the two compilers can only come from their trees.
    pub fn is_made_like(&self, other: &Self) -> bool {
        (self.method, &self.base, &self.host_compiler, &self.provides, &self.from_tree)
            == (other.method, &other.base, &other.host_compiler, &other.provides, &other.from_tree)
    }
}

impl Method {
    pub fn name(self) -> &'static str {
        match self {
            Self::Overlay => "overlay",
            Self::Full => "full",
            Self::Asserts => "asserts",
        }
    }
}
