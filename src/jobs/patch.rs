//! `patch`: listing, verifying, porting and proposing series.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use serde::{Deserialize, Serialize};

use super::{Answer, Toolchains, Writer, generate};
use crate::base::{Context, Release, Result};
use crate::fix::{Breadth, Judge, NewBranch, Problem, Verification, is_already_fixed, propose};
use crate::lab::{Lab, Memory, Sources};
use crate::toolchain::{Spec, debian};
use crate::tree::{Manifest, Patch, merge};

#[derive(Serialize, Deserialize, Subcommand)]
#[serde(rename_all = "kebab-case")]
pub enum Request {
    /// Bisect, then make and verify a revert of the culprit or a backport of the fix
    Generate(Box<generate::Request>),
    /// Show the patches, built in and in ./patches
    List,
    /// Build with and without a patch, and compare its cases and upstream's tests
    Verify(Verify),
    /// Carry a patch to another release or commit, by three-way merge
    #[serde(skip)]
    Port(Port),
    /// Verify a patch, and write it out with the description of a pull request
    #[serde(skip)]
    Propose(Propose),
}

/// Where a patch is verified, and how thoroughly.
#[derive(Clone, Default, Serialize, Deserialize, Args)]
#[serde(default)]
pub struct Trial {
    #[command(flatten)]
    pub toolchains: Toolchains,
    #[command(flatten)]
    pub sources: Sources,
    /// Run every test of the folders that the patch's tests-matching narrows
    #[arg(long)]
    pub whole_suites: bool,
}

#[derive(Clone, Default, Serialize, Deserialize, Args)]
#[serde(default)]
pub struct Verify {
    /// A name, or a folder with a patch.toml [default: all]
    #[arg(value_name = "PATCH")]
    pub patches: Vec<String>,
    /// Apply the patches to one tree, in order, and verify them as one
    #[arg(long)]
    pub together: bool,
    #[command(flatten)]
    pub trial: Trial,
    /// Where the verified patches go [default: the store]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
}

#[derive(Args)]
pub struct Port {
    /// A name, a folder with a patch.toml, or a patch file
    pub patch: String,
    /// The release or, with --repo, the revision to carry it to
    #[arg(long, value_name = "TOOLCHAIN")]
    pub to: String,
    /// One that it applies to [default: the newest release with a source that it is meant for]
    #[arg(long, value_name = "TOOLCHAIN")]
    pub from: Option<String>,
    /// Only merge: do not build the new tree to see whether it still has the bug
    #[arg(long)]
    pub no_build: bool,
    #[command(flatten)]
    pub sources: Sources,
    /// Where the new series goes
    #[arg(long, value_name = "DIR", default_value = "warpwatch-port")]
    pub out: PathBuf,
}

#[derive(Args)]
pub struct Propose {
    /// A name, or a folder with a patch.toml
    pub patch: String,
    #[command(flatten)]
    pub trial: Trial,
    /// Where the series and the description go
    #[arg(long, value_name = "DIR", default_value = "warpwatch-proposal")]
    pub out: PathBuf,
    /// Also commit the series to a new branch of this clone, on top of its HEAD
    #[arg(long, value_name = "DIR")]
    pub clone: Option<PathBuf>,
    /// The name of that branch [default: warpwatch/PATCH]
    #[arg(long, value_name = "NAME", requires = "clone")]
    pub branch: Option<String>,
}

#[derive(Serialize)]
pub struct Listed {
    pub name: String,
    pub summary: String,
    pub applies: [u32; 2],
    recipe: String,
    fixes: Vec<String>,
}

#[derive(Serialize)]
pub struct Ported {
    pub name: String,
    from: String,
    pub to: String,
    #[serde(flatten)]
    pub outcome: merge::Outcome,
}

#[derive(Serialize)]
pub struct Proposed {
    pub patches: Vec<Verification>,
    title: Option<String>,
    pub description: Option<PathBuf>,
    pub branch: Option<String>,
    commit: Option<String>,
}

pub fn run(cx: &Context, request: &Request, writer: &Writer) -> Result<Answer> {
    let listed = |patch: Patch| {
        let Manifest { summary, applies, recipe, fixes, .. } = patch.manifest?;
        Some(Listed { name: patch.name, summary, applies, recipe, fixes })
    };
    match request {
        Request::Generate(request) => generate::run(cx, request),
        Request::List => Ok(Answer::Listed { patches: Patch::all(cx)?.into_iter().filter_map(listed).collect() }),
        Request::Verify(request) => verify(cx, request),
        Request::Port(request) => port(cx, request),
        Request::Propose(request) => propose(cx, request, writer),
    }
}

impl Trial {
    fn open<'a>(&self, cx: &'a Context) -> Result<(Lab<'a>, Vec<Spec>, Breadth)> {
        let (lab, names) = (Lab::open(cx, &self.sources, &[])?, &self.toolchains.names);
        let is_unnamed = names.is_empty() && lab.repository.is_none();
        let specs =
            if is_unnamed { vec![Spec::Release(Release::Exact(debian::newest_base()))] } else { lab.specs(names)? };
        Ok((lab, specs, if self.whole_suites { Breadth::Whole } else { Breadth::Related }))
    }
}

fn verify(cx: &Context, request: &Verify) -> Result<Answer> {
    let named = request.patches.iter().map(|name| Patch::find(cx, name)).collect::<Result<Vec<_>>>()?;
    let all = if named.is_empty() { Patch::all(cx)? } else { named };
    let (lab, specs, breadth) = request.trial.open(cx)?;
    let out = &request.out.clone().unwrap_or_else(|| cx.store.root().join("patches"));
    let (judge, mut patches) = (Judge { out, memory: Memory::RunAfresh }, Vec::new());
    for group in all.chunks(if request.together { usize::MAX } else { 1 }) {
        for spec in &specs {
            patches.extend(Problem::of_series(&lab, spec, group, breadth, None)?.solve(&judge)?);
        }
    }
    Ok(Answer::Verified { patches })
}

fn port(cx: &Context, request: &Port) -> Result<Answer> {
    let (patch, lab) = (Patch::find(cx, &request.patch)?, Lab::open(cx, &request.sources, &[])?);
    merge::require_no_series_in(&request.out)?;
    // A loose patch says nothing of its release, and the newest base is the one that a bare `--patch` is tried on.
    let usual = patch.manifest.as_ref().and(patch.newest_source()).unwrap_or(Release::Exact(debian::newest_base()));
    let from = request.from.as_deref().map_or(Ok(Spec::Release(usual)), |name| lab.spec(Some(name)))?;
    let to = lab.spec(Some(&request.to))?;
    let (from, to) = (lab.tree(&from)?, lab.tree(&to)?);
    let outcome = if !request.no_build && patch.manifest.is_some() && is_already_fixed(&lab, &to, &patch)? {
        merge::Outcome::AlreadyFixed
    } else {
        merge::series(cx, &patch, &from, &to, &request.out)?
    };
    Ok(Answer::Ported(Ported { name: patch.name, from: from.name, to: to.name, outcome }))
}

fn propose(cx: &Context, request: &Propose, writer: &Writer) -> Result<Answer> {
    let patch = Patch::find(cx, &request.patch)?;
    let (lab, specs, breadth) = request.trial.open(cx)?;
    let name = request.branch.clone().unwrap_or_else(|| format!("warpwatch/{}", patch.name));
    let branch = request.clone.as_ref().map(|clone| NewBranch::plan(cx, clone, &name, &patch)).transpose()?;
    let judge = Judge { out: &request.out, memory: Memory::RunAfresh };
    let proposal = propose::propose((&lab, &judge, breadth), &patch, &specs, branch.as_ref(), writer.description)?;
    let (title, (branch, commit)) = (proposal.description.as_ref().map(|_| proposal.title), proposal.branch.unzip());
    Ok(Answer::Proposed(Proposed {
        patches: proposal.verifications,
        title,
        description: proposal.description,
        branch,
        commit,
    }))
}
