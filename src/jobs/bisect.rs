//! `bisect`: the releases or the commit where a verdict changed.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::rc::Rc;

use clap::Args;
use git2::Oid;
use serde::{Deserialize, Serialize};

use super::{Answer, Patches};
use crate::base::{Context, Release, Result, bad_input};
use crate::bisect::oracle::{Oracle, Script};
use crate::bisect::prober::Prober;
use crate::bisect::repeat::Repeater;
use crate::bisect::{Bisection, CONFIDENCE, Proof, commits, releases};
use crate::case::{Case, Question};
use crate::history::Repository;
use crate::lab::{Lab, Matrix, Memory, Sources};
use crate::toolchain::Spec;

#[derive(Clone, Default, Serialize, Deserialize, Args)]
#[serde(default)]
pub struct Request {
    #[arg(value_name = "RECIPE[/CASE]|FILE")]
    pub subject: String,
    /// A release or revision without the bug; if it is the newer end, the search is for a fix [default: found by looking back]
    #[arg(long, value_name = "TOOLCHAIN")]
    pub good: Option<String>,
    /// A release or revision with the bug [default: the newest release, or HEAD]
    #[arg(long, value_name = "TOOLCHAIN")]
    pub bad: Option<String>,
    /// Judge as `git bisect run` does; it gets WARPWATCH_BIN, WARPWATCH_INPUT and any WARPWATCH_COMMIT
    #[arg(long, value_name = "PROGRAM", conflicts_with_all = ["bad_if", "matching", "timeout"])]
    pub script: Option<PathBuf>,
    /// Build no compiler for the script
    #[arg(long, requires_all = ["script", "repo"])]
    pub no_build: bool,
    /// A range of releases, in place of --good and --bad
    #[arg(short = 't', long = "toolchain", value_name = "RANGE", conflicts_with_all = ["good", "bad"])]
    pub range: Option<String>,
    #[command(flatten)]
    pub sources: Sources,
    #[command(flatten)]
    pub patches: Patches,
    #[command(flatten)]
    pub search: Search,
    #[command(flatten)]
    pub question: Question,
}

/// How a search over commits runs.
#[derive(Clone, Serialize, Deserialize, Args)]
#[serde(default)]
pub struct Search {
    /// How sure to be that a good commit has no flaky bug; 0 believes every run
    #[arg(long, value_name = "P", default_value_t = CONFIDENCE, value_parser = probability)]
    pub confidence: f64,
    /// What may end a search over commits
    #[arg(long, value_name = "PROOF", default_value = "pair")]
    pub proof: Proof,
    /// The file that keeps the search, to resume or correct it [default: one in the store]
    #[arg(long, value_name = "FILE", requires = "repo")]
    pub state: Option<PathBuf>,
    /// Test nothing: print up to K commits to test next, or the result once it is settled
    #[arg(long, value_name = "K", requires = "state")]
    pub hand_out: Option<NonZeroUsize>,
    /// Test only this commit, and add the result to the state
    #[arg(long, value_name = "REV", requires = "state", conflicts_with = "hand_out")]
    pub probe: Option<String>,
    /// First take the results from another runner's copy of the state
    #[arg(long, value_name = "FILE", requires = "state")]
    pub take: Vec<PathBuf>,
}

impl Default for Search {
    fn default() -> Self {
        Self { confidence: CONFIDENCE, proof: Proof::Pair, state: None, hand_out: None, probe: None, take: Vec::new() }
    }
}

pub enum Ends {
    Releases(Release, Release),
    /// The good one, if it is named, and the bad one.
    Commits(Rc<Repository>, Vec<Oid>),
}

impl Request {
    pub fn cases(&self, cx: &Context) -> Result<Vec<Case>> {
        self.question.cases_under(cx, std::slice::from_ref(&self.subject), self.script.as_deref())
    }

    pub fn open<'a>(&self, cx: &'a Context) -> Result<(Lab<'a>, Vec<Case>)> {
        let (cases, lab) = (self.cases(cx)?, Lab::open(cx, &self.sources, &self.patches.names)?);
        let cases = lab.anchored(cases, self.good.as_deref().or(self.range.as_deref()))?;
        Ok((lab, cases))
    }
}

pub fn run(cx: &Context, request: &Request) -> Result<Answer> {
    let (lab, cases) = request.open(cx)?;
    let script = cases[0].script.clone().map(|program| Script { program, builds: !request.no_build });
    let (repository, ends) = match ends(request, &lab)? {
        Ends::Releases(one, other) => {
            return over_releases(&lab, &cases, [one, other], &request.search).map(Answer::OverReleases);
        }
        Ends::Commits(repository, ends) => (repository, ends),
    };
    let mut prober = prober(&lab, &cases, script.as_ref(), ends, &request.search)?;
    match &request.search.probe {
        Some(revision) => Ok(Answer::Probed { probes: vec![prober.answer(repository.resolve(revision)?)?] }),
        None => commits::bisect(&repository, prober).map(Answer::OverCommits),
    }
}

pub(super) fn revert_first(cx: &Context, request: &Request) -> Result<Option<Bisection>> {
    let (lab, cases) = request.open(cx)?;
    let Ends::Commits(repository, ends) = ends(request, &lab)? else { return Ok(None) };
    commits::revert_first(&repository, prober(&lab, &cases, None, ends, &request.search)?)
}

pub fn prober<'a>(
    lab: &'a Lab,
    cases: &'a [Case],
    script: Option<&'a Script>,
    ends: Vec<Oid>,
    search: &Search,
) -> Result<Prober<'a>> {
    if cases.len() > 1 && (search.hand_out.is_some() || search.probe.is_some()) {
        bad_input!("many runners must all search one case; name it as RECIPE/CASE, with --target");
    }
    let case = commits::choose_case(lab, cases, &ends)?;
    let mut prober = Prober::new(Oracle::new(lab, case, script), ends, search.state.as_deref())?;
    (prober.confidence, prober.hands_out) = (search.confidence, search.hand_out.map(Into::into));
    prober.proof = search.proof;
    search.take.iter().try_for_each(|copy| prober.file.take(copy))?;
    Ok(prober)
}

pub fn ends(request: &Request, lab: &Lab) -> Result<Ends> {
    let repository = lab.repository.as_ref();
    let parse =
        |end: &Option<String>| end.as_deref().map(|text| Spec::parse_one(text, repository.is_some())).transpose();
    let (good, bad) = match &request.range {
        Some(range) => Spec::parse(range, false).map(|specs| (specs.first().cloned(), specs.last().cloned()))?,
        None => (parse(&request.good)?, parse(&request.bad)?),
    };
    if let Some(repository) = repository.filter(|_| !good.iter().chain(&bad).any(|end| matches!(end, Spec::Release(_))))
    {
        let named = good.into_iter().chain([bad.unwrap_or(Spec::Revision("HEAD".into()))]);
        lab.mind_uncommitted_work(&Vec::from_iter(named.clone()))?;
        let ends = named.map(|end| commit(repository, end)).collect::<Result<Vec<_>>>()?;
        if let [good, bad] = ends[..] {
            if good == bad {
                bad_input!("--good and --bad are both {good}; give two different commits");
            }
            repository.merge_base(good, bad)?;
        }
        return Ok(Ends::Commits(Rc::clone(repository), ends));
    }
    let other_end = |end, usual, opposite| if end == usual { opposite } else { usual };
    let for_commits = request.no_build || request.search.state.is_some();
    Ok(match (good, bad, for_commits) {
        (Some(Spec::Release(good)), Some(Spec::Release(bad)), false) => Ends::Releases(good, bad),
        (Some(Spec::Release(good)), None, false) => {
            Ends::Releases(good, other_end(good, Release::NEWEST, Release::OLDEST))
        }
        (None, Some(Spec::Release(bad)), false) => {
            Ends::Releases(other_end(bad, Release::OLDEST, Release::NEWEST), bad)
        }
        (None, None, _) => Ends::Releases(Release::OLDEST, Release::NEWEST),
        _ => return unlike_ends(),
    })
}

fn commit(repository: &Repository, end: Spec) -> Result<Oid> {
    match end {
        Spec::Revision(revision) => repository.resolve(&revision),
        Spec::Worktree => bad_input!("a search is over commits; commit the work, or give it to `locate`"),
        _ => unlike_ends(),
    }
}

fn unlike_ends<T>() -> Result<T> {
    bad_input!(
        "the ends must be two releases or, with --repo, two revisions; there a release is a tag such as llvmorg-22.1.8, and git:22 is a branch"
    )
}

pub(super) fn over_releases(
    lab: &Lab,
    cases: &[Case],
    [one, other]: [Release; 2],
    search: &Search,
) -> Result<Bisection> {
    if one == other {
        bad_input!("both ends are release {one}; give two different releases");
    }
    let matrix = Matrix::run(lab, cases, &Spec::releases(one, other), Memory::RunAfresh)?;
    let repeater = Repeater { cx: lab.cx, memory: Memory::RunAfresh, confidence: search.confidence };
    releases::bisect(repeater, cases, matrix.rows, &matrix.subjects)
}

fn probability(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|chance| (0.0..1.0).contains(chance))
        .ok_or("give a number from 0 to below 1, such as 0.99")
}
