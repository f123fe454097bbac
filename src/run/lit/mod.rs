//! The one driver of LLVM's lit, for a single test file and for upstream's suites.

pub mod file;
mod selection;
pub mod suites;

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Deserialize;

pub use self::selection::Selection;
use crate::base::{Context, Finished, Process, Result, files};
use crate::case::Tool;
use crate::toolchain::programs::PYTHON;
use crate::toolchain::{Toolchain, debian};

/// Settings of the user's that would change a result.
const FOREIGN_SETTINGS: [&str; 6] =
    ["LIT_OPTS", "LIT_FILTER", "LIT_FILTER_OUT", "LIT_XFAIL", "CLANG", "FILECHECK_OPTS"];

#[derive(Deserialize)]
struct Report {
    tests: Vec<Test>,
}

#[derive(Deserialize)]
struct Test {
    /// `Clang :: SemaCUDA/a.cu`.
    name: String,
    code: String,
    #[serde(default)]
    output: String,
}

/// Runs the lit that is in the folder `package`. Gives its results, or how it ended without any.
fn drive(cx: &Context, package: &Path, tests: &[PathBuf], time: Duration) -> Result<Result<Vec<Test>, Finished>> {
    let scratch = cx.store.scratch()?;
    let report = scratch.path().join("report.json");
    let finished = Process::new(PYTHON.get(cx)?)
        .env("PYTHONPATH", package)
        .within(scratch.path())
        .args(["-c", "import lit.main; lit.main.main()", "--quiet", &format!("-j{}", cx.config.jobs), "-o"])
        .arg(&report)
        .args(tests)
        .without_env(&FOREIGN_SETTINGS)
        .limited(cx.config.limits(time))
        .run()?;
    Ok(files::read_json::<Report>(&report)?
        .map(|report| report.tests)
        .filter(|tests| !tests.is_empty())
        .ok_or(finished))
}

fn last_line(text: &str) -> Option<&str> {
    text.trim().lines().last()
}

/// The toolchain's programs, with FileCheck and the other utilities from the nearest release.
fn gather_programs(cx: &Context, toolchain: &Toolchain, bin: &Path) -> Result<()> {
    let major = toolchain.record.version.map_or(debian::newest_base().major, |version| version.major);
    let nearest = debian::nearest(major);
    let release = debian::release(cx, nearest)?;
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
