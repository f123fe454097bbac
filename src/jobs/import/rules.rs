//! The contents of `recipes/build/reports.toml`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

use crate::base::format;
use crate::case::{Pattern, Target, Tool};

pub static RULES: LazyLock<Rules> =
    LazyLock::new(|| format::built_in(include_str!("../../../recipes/build/reports.toml")));

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Rules {
    pub mentioned: BTreeMap<Tool, String>,
    pub target: BTreeMap<Target, Gpus>,
    pub explorer: Vec<Hosted>,
    pub front_end: Vec<FrontEnd>,
}

#[derive(Deserialize)]
pub struct Gpus {
    pub triple: String,
    pub shaders: Option<Pattern>,
    pub signs: Pattern,
    pub usual: Vec<String>,
    pub products: BTreeMap<String, String>,
}

#[derive(Deserialize)]
pub struct Hosted {
    pub id: Pattern,
    pub tool: Tool,
    #[serde(default)]
    pub flags: String,
}

#[derive(Deserialize)]
pub struct FrontEnd {
    pub signs: Pattern,
    pub advice: String,
}
