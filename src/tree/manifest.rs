//! Reads `patch.toml`.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;

use crate::base::{Result, bad_input, format};

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Manifest {
    #[serde(rename = "version")]
    _version: u32,
    pub summary: String,
    /// That of a pull request for the whole series.
    pub title: Option<String>,
    /// Whether `patch repair` wrote it. Then it is verified only when it is named.
    #[serde(default)]
    pub generated: bool,
    /// The first and last major release that it is meant for.
    pub applies: [u32; 2],
    /// The folder with the series for each older major release that needs its own.
    #[serde(default)]
    pub ports: BTreeMap<u32, String>,
    /// The recipe whose other cases must lose nothing.
    pub recipe: String,
    /// The cases of that recipe that it turns good.
    pub fixes: Vec<String>,
    /// Upstream's related lit tests: files or folders of the tree.
    pub tests: Vec<String>,
    /// Those that take too long for `watch`.
    #[serde(default)]
    pub more_tests: Vec<String>,
    /// For a large folder of tests, a pattern for the text of those that matter.
    #[serde(default)]
    pub tests_matching: BTreeMap<String, String>,
    /// The files of real code that it is meant to reject, each with the reason.
    #[serde(default)]
    pub breaks: BTreeMap<String, String>,
}

impl Manifest {
    pub fn read(file: &Path) -> Result<Self> {
        let mut manifest: Self = format::read(file)?;
        let file = file.display();
        if manifest.fixes.is_empty() || manifest.tests.is_empty() {
            bad_input!("{file}: name at least one case in `fixes` and one lit test or folder in `tests`");
        }
        for path in manifest.tests.iter_mut().chain(&mut manifest.more_tests).chain(manifest.ports.values_mut()) {
            *path = tidy(path);
        }
        manifest.tests_matching = manifest.tests_matching.into_iter().map(|(path, text)| (tidy(&path), text)).collect();
        for (suite, pattern) in &manifest.tests_matching {
            if !manifest.tests.contains(suite) && !manifest.more_tests.contains(suite) {
                bad_input!("{file}: `tests-matching` narrows {suite}; name it in `tests` or `more-tests` too");
            }
            if let Err(cause) = crate::case::pattern(pattern) {
                bad_input!("{file}: {cause}; correct it");
            }
        }
        if let Some((path, _)) = manifest.breaks.iter().find(|(_, reason)| reason.trim().is_empty()) {
            bad_input!("{file}: `breaks` names {path} with no reason; give one");
        }
        Ok(manifest)
    }
}

fn tidy(path: &str) -> String {
    path.split('/').filter(|part| !matches!(*part, "" | ".")).collect::<Vec<_>>().join("/")
}
