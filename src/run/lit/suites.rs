//! Runs upstream's tests with the tree's own lit and its own test configuration.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::selection::Selection;
use super::{backends, drive, gather_programs, last_line};
use crate::base::{Context, Result, digest, files, note, regex};
use crate::history::Listing;
use crate::toolchain::Toolchain;
use crate::toolchain::programs::PYTHON;
use crate::tree::Tree;

const LIT: &str = "llvm/utils/lit";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    Passed,
    Failed,
    /// It fails, and is marked `XFAIL`.
    ExpectedToFail,
    /// The test requires a feature that the toolchain lacks.
    Unsupported,
}

/// By each test's path in the tree.
pub type Results = BTreeMap<String, Outcome>;

/// The results, or what kept lit from running.
pub fn run(cx: &Context, tree: &Tree, toolchain: &Toolchain, selection: &Selection) -> Result<Result<Results, String>> {
    if selection.suites().is_empty() {
        return Ok(Ok(Results::new()));
    }
    let listing = files_for(tree, &selection.suites())?;
    let name = format!("lit-{}-{}", toolchain.record.id, digest::of(&(env!("CARGO_PKG_VERSION"), selection, &listing)));
    let saved = cx.store.record("verdicts", &format!("{name}.json"));
    if let Some(results) = files::read_json(&saved)? {
        return Ok(Ok(results));
    }
    note!("running {} on {}", selection.describe().join(", "), toolchain.label);
    let scratch = cx.store.scratch()?;
    let (source, objects) = (scratch.path().join("src"), scratch.path().join("obj"));
    tree.write(&listing, &source)?;
    gather_programs(cx, toolchain, &objects.join("bin"))?;
    let python = PYTHON.get(cx)?;
    let mut by_project: BTreeMap<&str, Vec<&String>> = BTreeMap::new();
    let suites = selection.resolve(&source)?;
    for suite in &suites {
        by_project.entry(project_of(suite)).or_default().push(suite);
    }
    let (mut results, mut complaints) = (Results::new(), String::new());
    for (project, suites) in by_project {
        let Ok(template) = std::fs::read_to_string(source.join(project).join("test/lit.site.cfg.py.in")) else {
            return Ok(Err(format!("the tree has no {project}/test/lit.site.cfg.py.in")));
        };
        let site = site_configuration(&template, &source, &objects, toolchain, &python);
        files::write_atomically(&objects.join(project).join("test/lit.site.cfg.py"), site.as_bytes())?;
        let time = Duration::from_secs(5 * listing.len() as u64) * toolchain.record.slowdown();
        let paths = Vec::from_iter(suites.iter().map(|suite| objects.join(suite)));
        let tests = match drive(cx, &source.join(LIT), &paths, time)? {
            Ok(tests) => tests,
            Err(ended) => {
                let cause = last_line(&ended.stderr).unwrap_or("it ran out of time");
                return Ok(Err(format!("lit did not finish: {cause}")));
            }
        };
        for test in &tests {
            let path = test.name.split_once(" :: ").map_or(&*test.name, |(_, path)| path);
            let outcome = match &*test.code {
                "PASS" | "FLAKYPASS" => Outcome::Passed,
                "XFAIL" => Outcome::ExpectedToFail,
                "UNSUPPORTED" => Outcome::Unsupported,
                _ => Outcome::Failed,
            };
            complaints.extend((outcome == Outcome::Failed).then(|| format!("FAIL: {}\n{}\n", test.name, test.output)));
            results.insert(format!("{project}/test/{path}"), outcome);
        }
    }
    if !complaints.is_empty() {
        let log = cx.store.record("logs", &format!("{name}.log"));
        files::write_atomically(&log, complaints.as_bytes())?;
        note!("the output of the tests that fail on {} is in {}", toolchain.label, log.display());
    }
    files::write_json(&saved, &results)?;
    Ok(Ok(results))
}

pub fn project_of(suite: &str) -> &str {
    suite.split('/').next().unwrap_or_default()
}

/// The suites, lit, and each configuration file and `Inputs` folder of the projects' tests.
fn files_for(tree: &Tree, suites: &[&String]) -> Result<Listing> {
    let mut paths = vec![format!("{LIT}/lit.py"), format!("{LIT}/lit")];
    for &suite in suites {
        paths.push(suite.clone());
        // Some of Clang's tests read its headers from the source.
        paths.extend((project_of(suite) == "clang").then(|| "clang/lib/Headers".to_owned()));
        for folder in Path::new(suite).ancestors().skip(1) {
            paths.extend(
                ["lit.cfg.py", "lit.site.cfg.py.in", "lit.local.cfg", "Inputs"]
                    .map(|name| folder.join(name).display().to_string()),
            );
        }
    }
    tree.list_under(&paths)
}

/// Fills in upstream's template as CMake would. A setting not named here is empty or off.
fn site_configuration(template: &str, source: &Path, objects: &Path, toolchain: &Toolchain, python: &Path) -> String {
    let path = |path: &Path| path.display().to_string();
    let value = |name: &str| -> Option<String> {
        Some(match name {
            "LIT_SITE_CFG_IN_HEADER" => "import os\npath = str".into(),
            "LLVM_SOURCE_DIR" => path(&source.join("llvm")),
            "CLANG_SOURCE_DIR" => path(&source.join("clang")),
            "LLVM_BINARY_DIR" => path(&objects.join("llvm")),
            "CLANG_BINARY_DIR" => path(&objects.join("clang")),
            "LLVM_TOOLS_DIR" | "CURRENT_TOOLS_DIR" | "CLANG_TOOLS_DIR" => path(&objects.join("bin")),
            "LLVM_LIBS_DIR" | "SHLIBDIR" | "CMAKE_LIBRARY_OUTPUT_DIRECTORY" => path(&objects.join("lib")),
            "Python3_EXECUTABLE" => path(python),
            "LLVM_HOST_TRIPLE" | "LLVM_TARGET_TRIPLE" | "TARGET_TRIPLE" => "x86_64-unknown-linux-gnu".into(),
            "HOST_ARCH" => "x86_64".into(),
            "HOST_OS" => "Linux".into(),
            "LLVM_NATIVE_ARCH" => "X86".into(),
            "SHLIBEXT" | "LLVM_PLUGIN_EXT" => ".so".into(),
            "TARGETS_TO_BUILD" => backends(toolchain),
            "LLVM_VERSION_MAJOR" => toolchain.record.version?.major.to_string(),
            "ENABLE_ASSERTIONS" => u8::from(!toolchain.record.lacks_assertions()).to_string(),
            "ENABLE_BACKTRACES" | "LLVM_ENABLE_THREADS" | "CLANG_DEFAULT_PIE_ON_LINUX" => "1".into(),
            _ => return None,
        })
    };
    let setting = regex(r"(= )?@(\w+)@");
    let filled = setting.replace_all(template, |found: &regex::Captures| match found.get(1) {
        Some(_) => format!("= {}", value(&found[2]).unwrap_or_else(|| "0".into())),
        None => value(&found[2]).unwrap_or_default(),
    });
    filled.into_owned()
}
