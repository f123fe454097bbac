//! The CMake options of each way to build.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

use crate::base::{Version, format};
use crate::toolchain::Profile;

pub const TEXT: &str = include_str!("../../recipes/build/profiles.toml");

/// Until August 2024, when main was this release, LLVM counted on libstdc++ for that header. Version 15 stopped that.
const LAST_WITHOUT_CSTDINT: u32 = 20;

static OPTIONS: LazyLock<Options> = LazyLock::new(|| format::built_in(TEXT));

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Options {
    common: Vec<String>,
    overlay: Vec<String>,
    full: Vec<String>,
    asserts: Vec<String>,
    base_libraries: Vec<String>,
    removed_from_base: BTreeMap<String, BTreeMap<String, String>>,
}

pub fn cmake(profile: Profile, version: Option<Version>) -> Vec<String> {
    let own = match profile {
        Profile::Overlay => OPTIONS.overlay.clone(),
        Profile::Auto | Profile::Full => OPTIONS.full.clone(),
        Profile::Asserts => [&OPTIONS.full[..], &OPTIONS.asserts].concat(),
    };
    let is_old = version.is_some_and(|version| version.major <= LAST_WITHOUT_CSTDINT);
    OPTIONS
        .common
        .iter()
        .cloned()
        .chain(own)
        .chain(is_old.then(|| "-DCMAKE_CXX_FLAGS=-include cstdint".into()))
        .collect()
}

pub fn base_libraries() -> &'static [String] {
    &OPTIONS.base_libraries
}

/// By header, each name that the base lacks and what stands in for it.
pub fn removed_from_base() -> &'static BTreeMap<String, BTreeMap<String, String>> {
    &OPTIONS.removed_from_base
}
