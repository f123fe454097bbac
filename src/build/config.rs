//! What is asked of a build.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::case::{Backend, Needs, Tool};
use crate::toolchain::{BuildInfo, Profile};

/// How to build, whatever the tree. A search saves only what its case does not say.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct BuildConfig {
    pub profile: Profile,
    #[serde(skip)]
    pub needs: Needs,
    /// What an overlay provides besides, since there it costs next to nothing.
    #[serde(skip)]
    pub extras: Needs,
    /// Files that an overlay takes from the tree even where they equal the release's.
    pub from_tree: BTreeSet<String>,
    /// Whether the toolchain has to match another, so that a stored one with more tools will not do.
    #[serde(skip)]
    pub exact: bool,
    /// Whether even a base with assertions is ruled out, since the other of a pair could not use it.
    #[serde(skip)]
    pub from_source: bool,
}

impl BuildConfig {
    /// For a compiler whose use is not known in advance.
    pub fn for_any_use(self) -> Self {
        Self { extras: Needs::new([Tool::Clang, Tool::Llc, Tool::Opt], Backend::ALL), ..self }
    }

    pub fn may_be_an_overlay(&self) -> bool {
        self.profile != Profile::Full && !self.from_source
    }

    /// The configuration in which both of two builds can be made, or `None` if they are alike already.
    pub fn common_to(&self, one: &BuildInfo, other: &BuildInfo) -> Option<Self> {
        let same_base = one.profile == Profile::Overlay && one.base == other.base;
        let from_source =
            if [self.profile, one.profile].contains(&Profile::Asserts) { Profile::Asserts } else { Profile::Full };
        let profile = if same_base { Profile::Overlay } else { from_source };
        let from_tree =
            if same_base { &(&self.from_tree | &one.from_tree) | &other.from_tree } else { BTreeSet::new() };
        (!one.is_made_like(other)).then(|| Self {
            profile,
            from_tree,
            exact: true,
            from_source: !same_base,
            ..self.clone()
        })
    }
}
