//! The one driver of LLVM's lit, for a single test file and for upstream's suites.

pub mod file;
pub mod material;
pub mod suites;

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Deserialize;

use super::failure;
use crate::base::{Context, Finished, Process, Result, Version, files};
use crate::case::Tool;
use crate::toolchain::programs::PYTHON;
use crate::toolchain::{Toolchain, debian};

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
        .env("TMPDIR", scratch.path())
        .limited(cx.config.limits(time))
        .run()?;
    failure::rule_out_a_full_disk(scratch.path(), &finished.stderr)?;
    let tests = files::read_json::<Report>(&report)?.map_or(Vec::new(), |report| report.tests);
    tests.iter().try_for_each(|test| failure::rule_out_a_full_disk(scratch.path(), &test.output))?;
    Ok(Some(tests).filter(|tests| !tests.is_empty()).ok_or(finished))
}

fn last_line(text: &str) -> Option<&str> {
    text.trim().lines().last()
}

/// The release whose utilities stand in for those that a toolchain lacks.
fn lender(cx: &Context, version: Option<Version>) -> Result<Toolchain> {
    debian::release(cx, debian::nearest(version.unwrap_or_else(debian::newest_base).major))
}

/// The toolchain's programs, with FileCheck and the other utilities from the nearest release.
fn gather_programs(cx: &Context, toolchain: &Toolchain, bin: &Path) -> Result<()> {
    let release = lender(cx, toolchain.record.version)?;
    // A compiler that the toolchain lacks must stay missing: the release's would pass in its place.
    let is_compiler = |name: &str| {
        name.starts_with("clang++") || name.strip_prefix("clang-").is_some_and(|rest| rest.parse::<u32>().is_ok())
    };
    for program in files::under(&release.bin)?.iter().map(|name| name.to_string_lossy()) {
        if !is_compiler(&program) && !matches!(Tool::named(&program), Some(Tool::Clang | Tool::Llc | Tool::Opt)) {
            // A name such as llvm-readelf follows its program, which the toolchain may have.
            let link = std::fs::read_link(release.bin.join(&*program));
            files::symlink(link.unwrap_or_else(|_| release.bin.join(&*program)), &bin.join(&*program))?;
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
