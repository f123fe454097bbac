//! PTX has only virtual registers, so NVIDIA's assembler is asked for its numbers.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::Function;
use crate::base::{Context, Process, Result, patterns};
use crate::case::{Ending, Metric, Metrics, Observation, Tool, Verdict};
use crate::run::failure::{self, Failure};
use crate::run::observation;
use crate::run::steps::NVIDIAS_TOOLS;
use crate::toolchain::sdk;

pub const METRICS: [Metric; 3] = [Metric::Registers, Metric::Spills, Metric::Scratch];

const TIME_LIMIT: Duration = Duration::from_secs(300);
/// PTX runs on any later GPU, and this is the oldest that CUDA 13 knows.
const STAND_IN: &str = "sm_75";

patterns! {
    GPU = r"(?m)^\.target (sm_\w+)";
    TOO_OLD = r"Unsupported \.(version|target)|for option 'gpu-name'|specified by \.target is higher than";
    PROPERTIES = r"Function properties for (\S+)\s+(\d+) bytes stack frame, (\d+) bytes spill stores.*(?:\n.*Used (\d+) registers)?";
}

/// `None` if the text is not PTX.
pub fn gpu_of(assembly: &str) -> Option<&str> {
    Some(GPU.captures(assembly)?.get(1)?.as_str())
}

/// The one on `PATH`, or one that has been fetched.
pub fn find(cx: &Context) -> Option<PathBuf> {
    let stored = [NVIDIAS_TOOLS, "cuda"].map(|name| sdk::folder(cx, name).join("bin/ptxas"));
    which::which("ptxas").ok().or_else(|| stored.into_iter().find(|program| program.exists()))
}

pub fn get(cx: &Context) -> Result<PathBuf> {
    find(cx).map_or_else(|| Ok(sdk::get(cx, NVIDIAS_TOOLS)?.join("bin/ptxas")), Ok)
}

/// What it says of each function.
pub fn assemble(cx: &Context, program: &Path, ptx: &str, flags: &[&str]) -> Result<Result<String, Failure>> {
    let scratch = cx.store.scratch()?;
    fs_err::write(scratch.path().join("input.ptx"), ptx)?;
    let run = |gpu: &str, flags: &[&str]| {
        let ptxas = Process::new(program).args(["--verbose", "--gpu-name", gpu, "input.ptx"]).args(flags);
        ptxas.within(scratch.path()).env("TMPDIR", scratch.path()).limited(cx.config.limits(TIME_LIMIT)).run()
    };
    let (mut gpu, mut flags) = (gpu_of(ptx).unwrap_or(STAND_IN), flags);
    let finished = loop {
        let finished = run(gpu, flags)?;
        if gpu != STAND_IN && finished.stderr.contains("for option 'gpu-name'") {
            gpu = STAND_IN;
        } else if flags.is_empty() && finished.stderr.contains("Unresolved extern") {
            flags = &["--compile-only"];
        } else {
            break finished;
        }
    };
    let said = finished.stderr + &finished.stdout;
    if let Some(failure) = Failure::of(Tool::Ptxas, finished.exit, &said) {
        return failure::rule_out_a_full_disk(scratch.path(), &said).map(|()| Err(failure));
    }
    Ok(Ok(said))
}

/// By function.
pub fn measure(cx: &Context, program: &Path, ptx: &str) -> Result<Result<BTreeMap<String, Metrics>, Failure>> {
    // Only a whole program gets the registers that it would run with, but ptxas drops what no kernel calls.
    let flags: &[&str] = if ptx.contains(".entry ") { &[] } else { &["--compile-only"] };
    let function = |found: regex::Captures| {
        let groups = [(Metric::Scratch, 2), (Metric::Spills, 3), (Metric::Registers, 4)];
        let number = |(metric, group)| Some((metric, found.get(group)?.as_str().parse().ok()?));
        (found[1].to_owned(), groups.into_iter().filter_map(number).collect())
    };
    Ok(assemble(cx, program, ptx, flags)?.map(|said| PROPERTIES.captures_iter(&said).map(function).collect()))
}

pub fn refusal(failure: Failure) -> Observation {
    let verdict = if failure.ending == Some(Ending::Error) { Verdict::Bad } else { Verdict::Other };
    observation(verdict, None, Some(failure))
}

pub fn judge(cx: &Context, assembly: &str) -> Result<Observation> {
    if gpu_of(assembly).is_none() {
        return Ok(Observation::plain(Verdict::Untestable, Some("it writes no PTX".into())));
    }
    Ok(match assemble(cx, &get(cx)?, assembly, &["--compile-only"])? {
        Err(failure) if TOO_OLD.is_match(&failure.output) => {
            Observation::plain(Verdict::Untestable, Some(format!("this ptxas is too old for it: {}", failure.message)))
        }
        Err(failure) => refusal(failure),
        Ok(_) => Observation::plain(Verdict::Good, None),
    })
}

pub fn add(numbers: &BTreeMap<String, Metrics>, functions: &mut [Function]) {
    functions
        .iter_mut()
        .for_each(|function| function.metrics.extend(numbers.get(&function.name).into_iter().flatten()));
}
