//! Reads the versioned TOML files that people write: recipes, patch manifests and configuration.

use std::path::Path;

use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::{Error, Result, bad_input};

const VERSION: u32 = 1;

#[derive(Deserialize)]
struct Header {
    version: Option<u32>,
}

pub fn read<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let text = fs_err::read_to_string(path).map_err(|error| Error::Input(error.to_string()))?;
    parse(&text, &path.display().to_string())
}

fn parse<T: DeserializeOwned>(text: &str, name: &str) -> Result<T> {
    let located = |error: toml::de::Error| {
        let line = error.span().map_or(1, |span| text.as_bytes()[..span.start].split(|&byte| byte == b'\n').count());
        Error::Input(format!("{name}:{line}: {}; correct that line", error.message().trim()))
    };
    match toml::from_str::<Header>(text).map_err(located)?.version {
        Some(VERSION) => toml::from_str(text).map_err(located),
        Some(other) => {
            bad_input!("{name} has format version {other}, and this warpwatch reads {VERSION}; upgrade warpwatch")
        }
        None => bad_input!("{name} has no format version; start it with `version = {VERSION}`"),
    }
}

/// The rules in one of the files of `recipes/build`.
pub fn built_in<T: DeserializeOwned>(text: &str) -> T {
    parse(text, "a built-in file").expect("the tests read each")
}
