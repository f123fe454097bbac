//! `diff`: what two compilers make of the same kernels.

mod corpus;
mod kernels;

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use serde::{Deserialize, Serialize};

pub use self::kernels::{Kernel, Skipped};
use super::Patches;
use crate::base::{Context, Result, bad_input, note};
use crate::case::{Case, Question, Target, Tool, seconds};
use crate::lab::{Lab, Sources, Subject, ToolchainSummary};
use crate::run::assembly::ptxas;
use crate::toolchain::{Spec, Toolchain};
use crate::tree::Tree;

#[derive(Clone, Default, Serialize, Deserialize, Args)]
#[serde(default)]
pub struct Request {
    /// Sources, IR, lit tests, folders of those, or a compile_commands.json [default: CCCL, HIP and libc]
    #[arg(value_name = "FILE|FOLDER")]
    pub corpus: Vec<String>,
    /// The toolchain before the change [default: HEAD of --repo, or the release to patch]
    #[arg(long, value_name = "TOOLCHAIN")]
    pub good: Option<String>,
    /// The toolchain after it, which alone gets any --patch [default: the good one with the patch, or the worktree]
    #[arg(long, value_name = "TOOLCHAIN")]
    pub bad: Option<String>,
    /// Take only the files for this target
    #[arg(long, value_name = "nvptx64|amdgcn")]
    pub target: Option<Target>,
    /// The program for the files [default: llc for IR, else clang]
    #[arg(long, value_name = "clang|llc", hide_possible_values = true)]
    pub tool: Option<Tool>,
    /// The time limit of each compile [default: 300]
    #[arg(long, value_name = "SECS", value_parser = seconds)]
    pub timeout: Option<Duration>,
    /// Also write report.html and report.json there
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    #[command(flatten)]
    pub sources: Sources,
    #[command(flatten)]
    pub patches: Patches,
    /// The files' flags, without the input and the output
    #[arg(last = true, value_name = "ARGS")]
    pub flags: Vec<String>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Compared {
    /// The good toolchain and the bad one.
    pub ends: Vec<ToolchainSummary>,
    /// The worst first.
    pub kernels: Vec<Kernel>,
    pub skipped: Vec<Skipped>,
}

const TIME_LIMIT: Duration = Duration::from_secs(300);

pub fn run(cx: &Context, request: &Request) -> Result<Compared> {
    let patched = &Lab::open(cx, &request.sources, &request.patches.names)?;
    let labs = [&patched.unpatched(), patched];
    let specs = ends(patched, request)?;
    let (scratch, timeout) = (cx.store.scratch()?, request.timeout.or(Some(TIME_LIMIT)));
    let question = Question { tool: request.tool, timeout, flags: request.flags.clone(), ..Question::default() };
    let trees = trees(labs, &specs)?;
    let cases = match &request.corpus[..] {
        [] if request.tool.is_some() || !request.flags.is_empty() => {
            bad_input!("the built-in corpus has its own flags; name the files that these are for")
        }
        [] => corpus::built_in(cx, trees.as_ref(), request.target, scratch.path())?,
        names => corpus::named(names, &question, request.target)?,
    };
    let toolchains = toolchains(labs, &specs, trees.as_ref(), &cases)?;
    let ptxas = ptxas::find(cx);
    if ptxas.is_none() && cases.iter().any(|case| case.target == Target::Nvptx64.to_string()) {
        note!("there is no ptxas on PATH, so NVPTX code gets no registers, spills or scratch");
    }
    note!("compiling {} file(s) with {} and with {}", cases.len(), toolchains[0].label, toolchains[1].label);
    let (kernels, skipped) = kernels::compare(cx, &cases, &toolchains, ptxas.as_deref())?;
    if let (true, Some(Skipped { files, reason })) = (kernels.is_empty(), skipped.first()) {
        bad_input!("there is no kernel to compare; of {}: {reason}", files[0]);
    }
    let ends = toolchains.map(|toolchain| ToolchainSummary::of(&Subject::Ready(toolchain))).into();
    Ok(Compared { ends, kernels, skipped })
}

fn ends(lab: &Lab, Request { good, bad, .. }: &Request) -> Result<[Spec; 2]> {
    let is_patched = !lab.patches.is_empty();
    if (good.is_none() || bad.is_none()) && !is_patched && lab.repository.is_none() {
        bad_input!("say what to compare: two toolchains with --good and --bad, a --patch, or the worktree of --repo");
    }
    let before = lab.parse(good.as_deref().or(bad.as_deref().filter(|_| is_patched)))?;
    let after = match bad {
        Some(name) => lab.parse(Some(name))?,
        None if is_patched => before.clone(),
        None => Spec::Worktree,
    };
    let specs = [before, after];
    lab.mind_uncommitted_work(&specs).map(|()| specs)
}

/// If the bad end is built from the good one's source or a near one, so that both can be built alike.
fn trees(labs: [&Lab; 2], specs: &[Spec; 2]) -> Result<Option<[Tree; 2]>> {
    let is_of_the_clone = |spec: &Spec| matches!(spec, Spec::Revision(_) | Spec::Worktree);
    if !specs.iter().all(is_of_the_clone) && (specs[0] != specs[1] || !labs[1].builds_releases()) {
        return Ok(None);
    }
    Ok(Some([labs[0].tree(&specs[0])?, labs[1].tree(&specs[1])?]))
}

fn toolchains(labs: [&Lab; 2], specs: &[Spec; 2], trees: Option<&[Tree; 2]>, cases: &[Case]) -> Result<[Toolchain; 2]> {
    let config = labs[1].config_for(cases);
    match trees.map(|trees| labs[1].build_alike(trees.each_ref(), &config)).transpose()? {
        Some(Some(alike)) => Ok(alike),
        Some(None) => bad_input!("the two compilers cannot be built alike; use --profile full"),
        None => Ok([labs[0].toolchain(&specs[0], &config)?, labs[1].toolchain(&specs[1], &config)?]),
    }
}
