//! The contents of `recipes/build/repair.toml`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

use crate::base::format;
use crate::case::Target;

pub static RULES: LazyLock<Rules> =
    LazyLock::new(|| format::built_in(include_str!("../../../recipes/build/repair.toml")));

#[derive(Deserialize)]
pub struct Rules {
    pub nodes: String,
    pub moves: Vec<String>,
    pub operations: BTreeMap<String, Vec<String>>,
    pub target: BTreeMap<Target, Backend>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Backend {
    pub area: String,
    pub class: String,
    pub file: String,
    pub decided_in: Vec<String>,
    pub generations: Vec<Generation>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Generation {
    pub arch: String,
    pub flags: String,
    pub since: String,
    pub before: String,
}
