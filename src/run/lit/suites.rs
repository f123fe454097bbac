//! Runs upstream's tests with a tree's own lit and its own test configuration.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::material::{LIT, files_for, top_folder};
use super::{backends, drive, gather_programs, last_line};
use crate::base::{Context, Result, digest, files, note, regex};
use crate::history::Listing;
use crate::toolchain::Toolchain;
use crate::toolchain::programs::PYTHON;
use crate::tree::Tree;

/// For each test, on an optimised compiler. The limit is on their sum.
const TIME_EACH: Duration = Duration::from_secs(60);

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

/// The results, or what kept lit from running. A failure may be the machine's, and so is never remembered.
pub fn run(
    cx: &Context,
    tree: &Tree,
    toolchain: &Toolchain,
    tests: &BTreeSet<String>,
) -> Result<Result<Results, String>> {
    if tests.is_empty() {
        return Ok(Ok(Results::new()));
    }
    let listing = files_for(tree, tests)?;
    let saved = cx.store.verdict(&("lit", &toolchain.record.id, &listing));
    let mut results: Results = files::read_json(&saved)?.unwrap_or_default();
    results.retain(|test, _| tests.contains(test));
    let mut by_project: BTreeMap<&str, Vec<&String>> = BTreeMap::new();
    for test in tests.iter().filter(|test| !results.contains_key(*test) && listing.contains_key(*test)) {
        by_project.entry(top_folder(test)).or_default().push(test);
    }
    if by_project.is_empty() {
        return Ok(Ok(results));
    }
    note!("running {} of upstream's tests on {}", by_project.values().map(Vec::len).sum::<usize>(), toolchain.label);
    let scratch = cx.store.scratch()?;
    let (source, objects) = (scratch.path().join("src"), scratch.path().join("obj"));
    tree.write(&listing, &source)?;
    gather_programs(cx, toolchain, &objects.join("bin"))?;
    let python = PYTHON.get(cx)?;
    let mut complaints = String::new();
    for (project, own) in by_project {
        let Ok(template) = std::fs::read_to_string(source.join(project).join("test/lit.site.cfg.py.in")) else {
            return Ok(Err(format!("the tree has no {project}/test/lit.site.cfg.py.in")));
        };
        let site = site_configuration(&template, &source, &objects, toolchain, &python);
        files::write_atomically(&objects.join(project).join("test/lit.site.cfg.py"), site.as_bytes())?;
        let time = TIME_EACH * (10 + own.len() as u32) * toolchain.record.slowdown();
        let paths = Vec::from_iter(own.iter().map(|test| objects.join(test)));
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
        let log = log_of(cx, toolchain, &listing);
        files::write_atomically(&log, complaints.as_bytes())?;
        note!("the output of the tests that fail on {} is in {}", toolchain.label, log.display());
    }
    files::write_json(&saved, &BTreeMap::from_iter(results.iter().filter(|(_, it)| **it != Outcome::Failed)))?;
    Ok(Ok(results))
}

/// What lit says of a test, unless it passes.
pub fn failure(cx: &Context, tree: &Tree, toolchain: &Toolchain, test: &str) -> Result<Option<String>> {
    let tests = &[test.to_owned()].into();
    Ok(match run(cx, tree, toolchain, tests)?.map(|results| results.get(test).copied()) {
        Ok(Some(Outcome::Passed)) => None,
        Ok(Some(Outcome::Failed)) => Some(fs_err::read_to_string(log_of(cx, toolchain, &files_for(tree, tests)?))?),
        other => Some(other.err().unwrap_or_default()),
    })
}

fn log_of(cx: &Context, toolchain: &Toolchain, listing: &Listing) -> PathBuf {
    cx.store.record("logs", &format!("lit-{}-{}.log", toolchain.record.id, digest::of(listing)))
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
