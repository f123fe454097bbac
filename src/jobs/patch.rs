//! `patch`: listing, verifying, porting and proposing series.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use serde::{Deserialize, Serialize};

use super::{Answer, Toolchains, Writer, generate, repair};
use crate::base::{Context, Release, Result, bad_input};
use crate::case::{Case, Question};
use crate::fix::{Breadth, Judge, NewBranch, Problem, Verification, is_already_fixed, propose};
use crate::lab::{Lab, Memory, Sources};
use crate::toolchain::{Spec, debian};
use crate::tree::mail::Message;
use crate::tree::{Manifest, Patch, merge};

#[derive(Serialize, Deserialize, Subcommand)]
#[serde(rename_all = "kebab-case")]
pub enum Request {
    /// Bisect, then make and verify a revert of the culprit or a backport of the fix
    Generate(Box<generate::Request>),
    /// Find entries for a back end's legalization tables that cure a case, and verify their patch
    #[serde(skip)]
    Repair(Box<repair::Request>),
    /// Show the patches, built in and in ./patches
    List,
    /// Build with and without a patch, and compare its cases and upstream's tests
    Verify(Box<Verify>),
    /// Carry a patch to another release or commit, by three-way merge
    #[serde(skip)]
    Port(Port),
    /// Verify a patch, and write it out with the description of a pull request
    #[serde(skip)]
    Propose(Box<Propose>),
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
    #[command(flatten)]
    pub question: Question,
}

#[derive(Clone, Default, Serialize, Deserialize, Args)]
#[serde(default)]
pub struct Verify {
    /// A name or a folder with a patch.toml; or a diff, and then the lit test or file that it cures [default: all that are not generated]
    #[arg(value_name = "PATCH|FILE")]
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
    /// A name, a folder with a patch.toml, or a diff
    pub patch: String,
    /// For a diff: the recipes, lit tests or files that it cures
    #[arg(value_name = "RECIPE/CASE|FILE")]
    pub subjects: Vec<String>,
    /// For a diff: the subject of its commit, in place of any message that it has
    #[arg(long, value_name = "TEXT")]
    pub title: Option<String>,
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
    pub generated: bool,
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
        let Manifest { summary, applies, generated, recipe, fixes, .. } = patch.manifest?;
        Some(Listed { name: patch.name, summary, applies, generated, recipe, fixes })
    };
    match request {
        Request::Generate(request) => generate::run(cx, request),
        Request::Repair(request) => repair::run(cx, request).map(Answer::Repaired),
        Request::List => Ok(Answer::Listed { patches: Patch::all(cx)?.into_iter().filter_map(listed).collect() }),
        Request::Verify(request) => verify(cx, request),
        Request::Port(request) => port(cx, request),
        Request::Propose(request) => propose(cx, request, writer),
    }
}

impl Trial {
    /// Those that come with a diff.
    fn cases(&self, cx: &Context, subjects: &[String]) -> Result<Vec<Case>> {
        if subjects.is_empty() && self.question != Question::default() {
            bad_input!("--bad-if, --target and their kin describe the case of a diff; name its file after the diff");
        }
        if subjects.is_empty() { Ok(Vec::new()) } else { self.question.cases(cx, subjects) }
    }

    fn open<'a>(&self, cx: &'a Context) -> Result<(Lab<'a>, Vec<Spec>, Breadth)> {
        let (lab, names) = (Lab::open(cx, &self.sources, &[])?, &self.toolchains.names);
        let is_unnamed = names.is_empty() && lab.repository.is_none();
        let specs =
            if is_unnamed { vec![Spec::Release(Release::Exact(debian::newest_base()))] } else { lab.specs(names)? };
        Ok((lab, specs, if self.whole_suites { Breadth::Whole } else { Breadth::Related }))
    }
}

fn verify(cx: &Context, request: &Verify) -> Result<Answer> {
    let (mut named, mut subjects) = (Vec::new(), Vec::new());
    for word in &request.patches {
        if named.iter().all(|patch: &Patch| patch.manifest.is_some()) || Patch::is_meant_by(cx, word)? {
            named.push(Patch::find(cx, word)?);
        } else {
            subjects.push(word.clone());
        }
    }
    let cases = request.trial.cases(cx, &subjects)?;
    let is_written = |patch: &Patch| patch.manifest.iter().all(|manifest| !manifest.generated);
    let all = if named.is_empty() { Patch::all(cx)?.into_iter().filter(is_written).collect() } else { named };
    let (lab, specs, breadth) = request.trial.open(cx)?;
    let out = &request.out.clone().unwrap_or_else(|| cx.store.root().join("patches"));
    let (judge, mut patches) = (Judge { out, memory: Memory::RunAfresh }, Vec::new());
    for group in all.chunks(if request.together { usize::MAX } else { 1 }) {
        for spec in &specs {
            patches.extend(Problem::of_patches(&lab, spec, group, &cases, breadth)?.solve(&judge)?);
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
    let (mut patch, cases) = (Patch::find(cx, &request.patch)?, request.trial.cases(cx, &request.subjects)?);
    if let Some(title) = &request.title {
        let ([mail], None) = (&mut patch.series[..], &patch.manifest) else {
            bad_input!("--title is for a diff; give this patch a `title` in its patch.toml");
        };
        *mail = mail.saying(&Message { subject: title.clone(), body: String::new() });
    }
    let (lab, specs, breadth) = request.trial.open(cx)?;
    let name = request.branch.clone().unwrap_or_else(|| format!("warpwatch/{}", patch.name));
    let branch = request.clone.as_ref().map(|clone| NewBranch::plan(cx, clone, &name, &patch)).transpose()?;
    let judge = Judge { out: &request.out, memory: Memory::RunAfresh };
    let proposal =
        propose::propose((&lab, &judge, breadth), (&patch, &cases), &specs, branch.as_ref(), writer.description)?;
    let (title, (branch, commit)) = (proposal.description.as_ref().map(|_| proposal.title), proposal.branch.unzip());
    Ok(Answer::Proposed(Proposed {
        patches: proposal.verifications,
        title,
        description: proposal.description,
        branch,
        commit,
    }))
}
