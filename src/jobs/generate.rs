//! `patch generate`: a search, and then patches from its culprit.

use std::path::PathBuf;

use clap::Args;
use serde::{Deserialize, Serialize};

use super::Answer;
use super::bisect::{self, Ends};
use crate::base::{Context, Result, bad_input};
use crate::bisect::{Bisection, Probe, commits};
use crate::case::Verdict;
use crate::fix::{Judge, Lead, Problem, State, Verification};
use crate::lab::Memory;
use crate::toolchain::Spec;

pub const OUT: &str = "warpwatch-patches";

#[derive(Clone, Default, Serialize, Deserialize, Args)]
#[serde(default)]
pub struct Request {
    /// The release or revision to patch [default: the bad end]
    #[arg(long, value_name = "TOOLCHAIN")]
    pub to: Option<String>,
    /// Where the verified patches go
    #[arg(long, value_name = "DIR", default_value = OUT)]
    pub out: PathBuf,
    /// Stop at the first verified patch, which is the smallest
    #[arg(long)]
    pub first: bool,
    #[command(flatten)]
    pub bisect: bisect::Request,
}

#[derive(Serialize)]
pub struct Generated {
    #[serde(flatten)]
    pub search: Bisection,
    pub patches: Vec<Verification>,
    pub no_patch: Option<&'static str>,
}

pub fn run(cx: &Context, Request { to, out, first, bisect: request }: &Request) -> Result<Answer> {
    if request.script.is_some() {
        bad_input!("a script cannot become the patch's lit test; say what the bug looks like with --bad-if");
    }
    if request.search.hand_out.is_some() || request.search.probe.is_some() {
        bad_input!("--hand-out and --probe belong to `bisect`; give `patch generate` the --state that they finish");
    }
    let (ref lab, cases) = request.open(cx)?;
    let Ends::Commits(repository, ends) = bisect::ends(request, lab)? else {
        bad_input!("a patch is made from a commit, and releases name none; give --repo, and revisions as the ends");
    };
    let bad = ends[ends.len() - 1];
    let spec = &to.as_deref().map_or(Ok(Spec::Revision(bad.to_string())), |name| Spec::parse_one(name, true))?;
    let tree = lab.tree(spec)?;
    let prober = bisect::prober(lab, &cases, None, ends, &request.search)?;
    let case = prober.oracle.case;
    let found = commits::bisect(&repository, prober)?;

    let solve = |lead| {
        let mut problem = Problem::of_case(lab, tree.clone(), case, &cases, lead);
        problem.wants_only_one = *first;
        problem.solve(&Judge { out, memory: Memory::RunAfresh })
    };
    let (patches, excuse) = match found.culprit.as_deref().map(str::parse).transpose()? {
        None => (Vec::new(), "there is no single culprit"),
        Some(_) if found.probes.iter().any(Probe::is_flaky) => (Vec::new(), "a flaky case cannot verify one"),
        Some(culprit) if found.transitions.first().is_none_or(|change| change.after == Verdict::Bad) => {
            (solve(Lead::Culprit(culprit))?, "none is verified")
        }
        Some(commit) => {
            let branched = match spec {
                Spec::Release(release) => repository.branch_point(release.major(), commit),
                _ => tree.name.parse().ok(),
            };
            let parted = repository.merge_base(commit, branched.unwrap_or(bad))?;
            (solve(Lead::Fix { commit, parted })?, "it is not verified")
        }
    };
    let no_patch = patches.iter().all(|patch| patch.state != State::Verified).then_some(excuse);
    Ok(Answer::Generated(Generated { search: found, patches, no_patch }))
}
