//! A typed request in, a typed answer out. The command line, the schedule and a comment all come through here.

mod answer;
pub mod bisect;
mod build;
pub mod check;
pub mod diff;
pub mod doctor;
pub mod generate;
pub mod import;
pub mod locate;
pub mod patch;
mod reduce;
pub mod rounds;
mod repair;
mod store;
pub mod sweep;
pub mod triage;
pub mod watch;

use std::path::{Path, PathBuf};

use clap::{Args, FromArgMatches, Subcommand};
use serde::{Deserialize, Serialize};

pub use self::answer::Answer;
use crate::base::{Config, Context, Result, Store};
use crate::fix::propose::Proposal;
use crate::lab::Matrix;
use crate::toolchain::origins;

/// Those that a comment can ask for are saved, to go from job to job.
#[derive(Serialize, Deserialize, Subcommand)]
#[serde(rename_all = "kebab-case")]
pub enum Request {
    /// The main job: check the recipes, bisect what changed, verify the patches and write a report
    #[serde(skip)]
    Watch(watch::Request),
    /// Run recipes, lit tests or loose files on toolchains
    Check(check::Request),
    /// Show what a change of compiler does to kernels' registers and code
    Diff(diff::Request),
    /// Look for back-end bugs, in generated functions of one operation each
    #[serde(skip)]
    Sweep(sweep::Request),
    /// Find the releases or the commit where a verdict changed
    Bisect(bisect::Request),
    /// Find the pass and the lines that decide a case, with no history, and make their patch
    #[serde(skip)]
    Locate(locate::Request),
    /// Make a recipe from a bug report, and run it
    #[serde(skip)]
    Import(import::Request),
    /// Import a bug report, try it on every release, and reduce it
    Triage(Box<import::Request>),
    /// Shrink a reproducer, keeping its signature
    #[serde(skip)]
    Reduce(reduce::Request),
    /// Generate, list, verify, port or propose fixes
    #[command(subcommand)]
    Patch(patch::Request),
    /// Fetch or build a toolchain, and print the folder that holds its programs
    #[serde(skip)]
    Build(build::Request),
    /// Look after the store
    #[command(subcommand)]
    #[serde(skip)]
    Store(store::Request),
    /// Share the searches in a work folder among many runners
    #[command(subcommand)]
    #[serde(skip)]
    Round(rounds::Request),
}

/// Puts into words what a job shows, or leaves in its `--out`, while it runs.
pub struct Writer {
    pub pass: fn(&watch::Pass, &Path) -> Result<()>,
    pub matrix: fn(&Matrix) -> String,
    pub description: fn(&Proposal) -> String,
}

pub fn run(cx: &Context, request: &Request, writer: &Writer) -> Result<Answer> {
    match request {
        Request::Watch(request) => watch::run(cx, request, writer).map(Answer::Watched),
        Request::Check(request) => check::run(cx, request).map(Answer::Checked),
        Request::Bisect(request) => bisect::run(cx, request),
        Request::Locate(request) => locate::run(cx, request).map(|it| Answer::Located(it.into())),
        Request::Import(request) => import::run(cx, request).map(|it| Answer::Imported(it.into())),
        Request::Triage(request) => triage::run(cx, request).map(|it| Answer::Triaged(it.into())),
        Request::Reduce(request) => reduce::run(cx, request),
        Request::Diff(request) => diff::run(cx, request).map(Answer::Compared),
        Request::Sweep(request) => sweep::run(cx, request).map(Answer::Swept),
        Request::Patch(request) => patch::run(cx, request, writer),
        Request::Build(request) => build::run(cx, request),
        Request::Store(request) => store::run(cx, request),
        Request::Round(request) => rounds::run(cx, request),
    }
}

pub fn open() -> Result<Context> {
    Ok(Context { config: settings()?, store: Store::open()? })
}

fn settings() -> Result<Config> {
    let config = Config::load()?;
    origins::configured(&config).map(|_| config)
}

impl Request {
    /// From the words after `warpwatch`, which is how version 1 of the work folder's files kept a request.
    pub fn of_words(words: &[String]) -> Result<Self> {
        let command = Self::augment_subcommands(clap::Command::new("warpwatch").no_binary_name(true));
        Ok(Self::from_arg_matches(&command.try_get_matches_from(words)?)?)
    }

    /// Where its answer is to be drawn as a page.
    pub fn page_folder(&self) -> Option<&Path> {
        match self {
            Self::Diff(request) => request.out.as_deref(),
            Self::Sweep(request) => Some(&request.out),
            _ => None,
        }
    }

    /// The search that it makes, if it makes one.
    pub fn search(&mut self) -> Option<&mut bisect::Request> {
        match self {
            Self::Bisect(search) => Some(search),
            Self::Patch(patch::Request::Generate(request)) => Some(&mut request.bisect),
            _ => None,
        }
    }
}

#[derive(Clone, Default, Serialize, Deserialize, Args)]
#[serde(default)]
pub struct Patches {
    /// A patch to apply first; - is standard input
    #[arg(long = "patch", value_name = "NAME|FILE")]
    pub names: Vec<String>,
}

#[derive(Clone, Default, Serialize, Deserialize, Args)]
#[serde(default)]
pub struct Script {
    /// Judge as `git bisect run` does; it gets WARPWATCH_BIN and WARPWATCH_INPUT
    #[arg(long = "script", value_name = "PROGRAM", conflicts_with_all = ["bad_if", "matching", "timeout"])]
    pub program: Option<PathBuf>,
}

#[derive(Clone, Default, Serialize, Deserialize, Args)]
#[serde(default)]
pub struct Toolchains {
    /// A release (22, 22.1.8), a range (13..23), the path of a clang or, with --repo, a git revision or `worktree`
    #[arg(id = "toolchain", short = 't', long = "toolchain", value_name = "TOOLCHAIN")]
    pub names: Vec<String>,
}
