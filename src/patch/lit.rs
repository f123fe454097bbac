//! Runs upstream's tests with the tree's own lit and its own test configuration.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use regex::Regex;
use serde::{Deserialize, Serialize};

use super::selection::Selection;
use crate::build::host;
use crate::error::Result;
use crate::process::Process;
use crate::progress::note;
use crate::source::{Listing, Tree};
use crate::store::files;
use crate::toolchain::{Tool, Toolchain, debian};
use crate::{Context, digest};

const LIT: &str = "llvm/utils/lit";
/// Settings of the user's that would change a result.
pub const FOREIGN_SETTINGS: [&str; 6] =
    ["LIT_OPTS", "LIT_FILTER", "LIT_FILTER_OUT", "LIT_XFAIL", "CLANG", "FILECHECK_OPTS"];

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

#[derive(Deserialize)]
pub struct Report {
    pub tests: Vec<Test>,
}

#[derive(Deserialize)]
pub struct Test {
    /// `Clang :: SemaCUDA/a.cu`.
    name: String,
    pub code: String,
    #[serde(default)]
    pub output: String,
}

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
    let python = host::python(cx)?;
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
        let report = objects.join(project).join("report.json");
        let time = Duration::from_secs(5 * listing.len() as u64) * toolchain.record.slowdown();
        let lit = Process::new(&python)
            .arg(source.join(LIT).join("lit.py"))
            .args(["--quiet", &format!("-j{}", cx.config.jobs), "-o"])
            .arg(&report);
        let finished = lit
            .args(suites.iter().map(|suite| objects.join(suite)))
            .without_env(&FOREIGN_SETTINGS)
            .limited(cx.config.limits(time))
            .run()?;
        let Some(Report { tests }) = files::read_json(&report)? else {
            return Ok(Err(format!(
                "lit did not finish: {}",
                finished.stderr.trim().lines().last().unwrap_or("it ran out of time")
            )));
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

/// The toolchain's programs, with FileCheck and the other utilities from the nearest release.
pub fn gather_programs(cx: &Context, toolchain: &Toolchain, bin: &Path) -> Result<()> {
    let major = toolchain.record.version.map_or(host::newest_base().major, |version| version.major);
    let nearest = debian::nearest(major);
    let release = host::debian_release(cx, nearest)?;
    // A compiler that the toolchain lacks must stay missing: the release's would pass in its place.
    let is_compiler = |name: &str| {
        name.starts_with("clang++") || name.strip_prefix("clang-").is_some_and(|rest| rest.parse::<u32>().is_ok())
    };
    for program in files::under(&release.bin)?.iter().map(|name| name.to_string_lossy()) {
        if !is_compiler(&program) && !matches!(Tool::named(&program), Some(Tool::Clang | Tool::Llc | Tool::Opt)) {
            files::symlink(release.bin.join(&*program), &bin.join(&*program))?;
        }
    }
    for program in files::under(&toolchain.bin)? {
        files::symlink(toolchain.bin.join(&program), &bin.join(program))?;
    }
    toolchain.tools.iter().try_for_each(|(tool, program)| files::symlink(program, &bin.join(tool.name())))?;
    // lit asks llvm-config for these facts, and building the real one would tell it no more.
    // It reads one line for each flag.
    let assertions = if toolchain.record.lacks_assertions() { "OFF" } else { "ON" };
    let answers = format!(
        "#!/bin/sh\nfor flag; do case $flag in --assertion-mode) echo {assertions};; --build-mode) echo Release;; --targets-built) echo {};; *) echo;; esac; done\n",
        backends(toolchain)
    );
    files::write_executable(&bin.join("llvm-config"), answers.as_bytes())
}

fn backends(toolchain: &Toolchain) -> String {
    let built = toolchain.record.build().into_iter().flat_map(|build| &build.provides.backends);
    built.map(|backend| backend.name()).collect::<Vec<_>>().join(" ")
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
    let setting = Regex::new(r"(= )?@(\w+)@").expect("a constant pattern");
    let filled = setting.replace_all(template, |found: &regex::Captures| match found.get(1) {
        Some(_) => format!("= {}", value(&found[2]).unwrap_or_else(|| "0".into())),
        None => value(&found[2]).unwrap_or_default(),
    });
    filled.into_owned()
}
