//! `sweep`: the clusters of failures of one toolchain, or those that another lacks.

use std::path::PathBuf;

use clap::Args;

use super::Patches;
use crate::base::{Context, Result, bad_input, note};
use crate::build::BuildConfig;
use crate::case::{Needs, TargetChoice, Tool};
use crate::lab::{Lab, Sources};
use crate::sweep::Swept;
use crate::sweep::grid::{self, Sweep};
use crate::sweep::table::{self, Gpu};
use crate::toolchain::{Spec, Toolchain};

#[derive(Args)]
pub struct Request {
    /// A release, the path of an llc or, with --repo, a git revision or `worktree` [default: as for `check`]
    #[arg(short, long, value_name = "TOOLCHAIN")]
    toolchain: Option<String>,
    /// Report only what is new or cured since this one, which gets no patch
    #[arg(long, value_name = "TOOLCHAIN")]
    against: Option<String>,
    /// Sweep only this target, or this GPU [default: three of NVIDIA's and two of AMD's]
    #[arg(long = "target", value_name = "nvptx64|amdgcn[:ARCH]")]
    targets: Vec<TargetChoice>,
    /// Sweep only this operation, such as frem or fptosi.sat
    #[arg(long = "operation", value_name = "NAME", value_delimiter = ',')]
    operations: Vec<String>,
    /// Where the recipes and the page go
    #[arg(long, value_name = "DIR", default_value = "warpwatch-sweep")]
    pub out: PathBuf,
    #[command(flatten)]
    sources: Sources,
    #[command(flatten)]
    patches: Patches,
}

pub fn run(cx: &Context, request: &Request) -> Result<Swept> {
    let (functions, mut gpus) = (&table::functions(&request.operations)?, table::gpus(&request.targets));
    let lab = Lab::open(cx, &request.sources, &request.patches.names)?;
    let unpatched = lab.unpatched();
    let (spec, against) = (lab.spec(request.toolchain.as_deref())?, request.against.as_deref());
    let against = against.map(|name| lab.parse(Some(name))).transpose()?;
    if let Err(error) = fs_err::create_dir_all(&request.out) {
        bad_input!("{error}; give --out a folder that you can write");
    }
    let toolchain = &compiler(&lab, &spec, &gpus)?;
    let other = against.map(|spec| compiler(&unpatched, &spec, &gpus)).transpose()?;
    for toolchain in other.iter().chain([toolchain]) {
        gpus = grid::usable(cx, toolchain, gpus)?;
    }
    let sweep = Sweep { cx, toolchain, options: &[], gpus: &gpus, functions, earlier: None };
    let run = |sweep: Sweep| {
        note!("sweeping {} functions on {} GPU(s) with {}", functions.len(), gpus.len(), sweep.toolchain.label);
        sweep.run(|_| true)
    };
    let old = other.as_ref().map(|toolchain| run(Sweep { toolchain, ..sweep })).transpose()?;
    let cells = run(Sweep { earlier: old.as_ref(), ..sweep })?;
    sweep.summary(&cells, other.as_ref().map(|it| &*it.label).zip(old.as_ref()), &request.out)
}

pub(super) fn compiler(lab: &Lab, spec: &Spec, gpus: &[Gpu]) -> Result<Toolchain> {
    let needs = Needs::new([Tool::Llc], gpus.iter().map(|gpu| gpu.target.backend()));
    lab.toolchain(spec, &BuildConfig { profile: lab.profile, needs, ..BuildConfig::default() })
}
