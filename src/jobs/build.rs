//! `build`: one toolchain, fetched or built.

use clap::Args;

use super::{Answer, Patches};
use crate::base::{Context, Result, note};
use crate::build::BuildConfig;
use crate::case::{Backend, Needs, Target, Tool};
use crate::lab::{Lab, Sources};
use crate::toolchain::Toolchain;

#[derive(Args)]
pub struct Request {
    /// A release (22, 22.1.8), the path of a clang or, with --repo, a git revision
    pub toolchain: String,
    /// A program to build [default: clang]
    #[arg(long = "tool", value_name = "TOOL")]
    pub tools: Vec<Tool>,
    /// A back end to build [default: both]
    #[arg(long = "target", value_name = "nvptx64|amdgcn")]
    pub targets: Vec<Target>,
    #[command(flatten)]
    pub sources: Sources,
    #[command(flatten)]
    pub patches: Patches,
}

pub fn run(cx: &Context, request: &Request) -> Result<Answer> {
    let lab = Lab::open(cx, &request.sources, &request.patches.names)?;
    let spec = lab.spec(Some(&request.toolchain))?;
    let mut needs = Needs::new(request.tools.iter().copied(), request.targets.iter().map(|target| target.backend()));
    if needs.tools.is_empty() {
        needs.tools.insert(Tool::Clang);
    }
    if needs.backends.is_empty() {
        needs.backends.extend(Backend::GPUS);
    }
    let config = BuildConfig { profile: lab.profile, needs, ..BuildConfig::default() };
    let narrowed = !request.tools.is_empty() || !request.targets.is_empty();
    let toolchain = lab.toolchain(&spec, &if narrowed { config } else { config.for_any_use() })?;
    note!("{} is ready: {}", toolchain.label, toolchain.record.describe());
    let Toolchain { label, bin, record, .. } = toolchain;
    Ok(Answer::Built { toolchain: label, bin, id: record.id, version: record.version, made: record.provenance })
}
