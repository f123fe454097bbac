//! The CMake options of each way to build.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

use crate::base::{Version, format};
use crate::toolchain::Profile;

pub const TEXT: &str = include_str!("../../recipes/build/profiles.toml");

/// Until August 2024, when main was this release, LLVM counted on libstdc++ for that header. Version 15 stopped that.
const LAST_WITHOUT_CSTDINT: u32 = 20;

pub static OPTIONS: LazyLock<Options> = LazyLock::new(|| format::built_in(TEXT));

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Options {
    common: Vec<String>,
    overlay: Vec<String>,
    full: Vec<String>,
    asserts: Vec<String>,
    pub base_libraries: Vec<String>,
    /// By header, each name that the base lacks and what stands in for it.
    pub removed_from_base: BTreeMap<String, BTreeMap<String, String>>,
}

pub fn cmake(profile: Profile, version: Option<Version>) -> Vec<String> {
    let own = match profile {
        Profile::Overlay => OPTIONS.overlay.clone(),
        Profile::Auto | Profile::Full => OPTIONS.full.clone(),
        Profile::Asserts => [&OPTIONS.full[..], &OPTIONS.asserts].concat(),
    };
    let flags = extra_flag(version).map(|flag| format!("-DCMAKE_CXX_FLAGS={flag}"));
    OPTIONS.common.iter().cloned().chain(own).chain(flags).collect()
}

/// What a tree of this version needs in order to compile on any host.
pub fn extra_flag(version: Option<Version>) -> Option<&'static str> {
    version.filter(|version| version.major <= LAST_WITHOUT_CSTDINT).map(|_| "-include cstdint")
}
