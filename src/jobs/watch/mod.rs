//! The main job: check every recipe, bisect what changed, and verify the patches.

mod patches;
mod searches;
mod state;
mod sweeps;

use std::path::PathBuf;

use clap::Args;
use serde::{Deserialize, Serialize};

use self::state::State;
use super::rounds::Work;
use super::{Toolchains, Writer};
use crate::base::{Context, Release, Result, actions, bad_input, note};
use crate::bisect::{Bisection, Proof, or_nothing};
use crate::case::{Case, Cell, Verdict, recipe};
use crate::fix::Verification;
use crate::fix::commits::{self, Series};
use crate::lab::{Lab, Matrix, Memory, Sources, Subject};
use crate::sweep::Swept;
use crate::toolchain::{Spec, heads};

#[derive(Args)]
pub struct Request {
    /// [default: all]
    #[arg(value_name = "RECIPE")]
    pub recipes: Vec<String>,
    #[command(flatten)]
    pub toolchains: Toolchains,
    #[command(flatten)]
    pub sources: Sources,
    /// Where the reports and the verified patches go
    #[arg(long, value_name = "DIR", default_value = "warpwatch-out")]
    pub out: PathBuf,
    /// Keep the state in this folder, and not in the store
    #[arg(long, value_name = "DIR")]
    pub work: Option<PathBuf>,
    /// Stop after the checks, and leave the searches over commits in the work folder for `round`
    #[arg(long, requires = "work", conflicts_with_all = ["toolchain", "generate"])]
    pub hand_out: bool,
    /// Also make and verify a revert of each culprit
    #[arg(long)]
    pub generate: bool,
    /// Also sweep the last toolchain, and search for what has broken since the last sweep [default: the sweep setting]
    #[arg(long)]
    pub sweep: bool,
}

#[derive(Default, Serialize)]
pub struct Pass {
    #[serde(flatten)]
    pub matrix: Matrix,
    pub bisections: Vec<Bisection>,
    pub findings: Vec<Finding>,
    pub patches: Vec<Verification>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sweep: Option<Swept>,
    /// The patches that are verified on a commit.
    #[serde(skip)]
    series: Vec<Series>,
    /// How many searches wait for other runners.
    pub handed_out: usize,
    #[serde(skip)]
    pub hands_out: bool,
    #[serde(skip)]
    pub out: PathBuf,
}

/// A case that has regressed on the last toolchain.
#[derive(Clone, Serialize, Deserialize)]
pub struct Finding {
    #[serde(flatten)]
    pub cell: Cell,
    /// The search for the commit where it turned bad, once that has ended.
    pub search: Option<Bisection>,
}

pub fn run(cx: &Context, request: &Request, writer: &Writer) -> Result<Pass> {
    let (bot, names, out) = (&cx.config.bot, &request.toolchains.names, &request.out);
    let cases = &recipe::select(cx, if request.recipes.is_empty() { &bot.recipes } else { &request.recipes }, &[])?;
    let watched = bot.watch.clone().filter(|_| request.sources.repo.is_none() && names.is_empty());
    let lab = &Lab::open(
        cx,
        &Sources { repo: request.sources.repo.clone().or(watched.clone()), ..request.sources.clone() },
        &[],
    )?;
    if let Err(error) = fs_err::create_dir_all(out) {
        bad_input!("{error}; give --out a folder that you can write");
    }
    let work = request.work.as_deref().map(Work);
    let watch = Watch { lab, cases, request, work, writer };
    let mut state = State::load(cx, work)?;
    let pass = match (&names[..], &lab.repository) {
        ([], None) => watch.pass(&Spec::releases(Release::OLDEST, Release::NEWEST), &mut state)?,
        ([], Some(_)) if work.is_some() || watched.is_some() => {
            watch.follow(if watched.is_some() { &bot.branch } else { "HEAD" }, &mut state)?
        }
        _ => watch.pass(&lab.specs(names)?, &mut state)?,
    };
    if request.hand_out {
        actions::set_output("searches", pass.handed_out > 0)?;
        let is_early = |finding: &Finding| finding.search.as_ref().is_some_and(|it| it.proof == Some(Proof::Revert));
        actions::set_output("proved", pass.findings.iter().any(is_early))?;
    }
    Ok(pass)
}

struct Watch<'a> {
    lab: &'a Lab<'a>,
    cases: &'a [Case],
    request: &'a Request,
    /// Where the state is kept, if not in the store.
    work: Option<Work<'a>>,
    writer: &'a Writer,
}

impl Watch<'_> {
    /// Before each long stage, in case the job's time runs out there.
    fn report(&self, pass: &Pass) -> Result<()> {
        commits::write(&self.request.out, &pass.series)?;
        (self.writer.pass)(pass, &self.request.out)
    }

    /// A pass on the head of a branch. One that was stopped before its searches ended is finished first, since
    /// a moving head could otherwise outrun every pass.
    fn follow(&self, branch: &str, state: &mut State) -> Result<Pass> {
        let repository = self.lab.repository.as_ref().expect("a branch is of a repository");
        let head = repository.resolve(branch)?;
        let head = self.lab.bases.prebuilt_before(self.lab.cx, repository, head, &self.lab.config_for(self.cases))?;
        let begun = state.unfinished.get(&repository.name).and_then(|commit| repository.resolve(commit).ok());
        let commit = begun.filter(|&begun| repository.descends(head, begun)).unwrap_or(head);
        if commit != head {
            note!("going on with the pass on {commit}; the next one takes {branch} as it is then");
        }
        state.unfinished.insert(repository.name.clone(), commit.to_string());
        state.save()?;
        let result = self.pass(&[Spec::Revision(commit.to_string())], state);
        if result.is_err() {
            state.unfinished.clear();
            state.save()?;
        }
        result
    }

    fn pass(&self, specs: &[Spec], state: &mut State) -> Result<Pass> {
        self.work.map(Work::remove_tickets).transpose()?;
        let watched = self.watched_patches()?;
        let mut matrix = Matrix::run(self.lab, self.cases, specs, Memory::Remember)?;
        if self.work.is_some() {
            matrix
                .subjects
                .iter()
                .filter_map(Subject::toolchain)
                .try_for_each(|head| heads::keep(self.lab.cx, head))?;
        }
        self.confirm_cures(&mut matrix, specs, state)?;
        let mut pass =
            Pass { matrix, hands_out: self.request.hand_out, out: self.request.out.clone(), ..Pass::default() };
        self.sum_up(&mut pass, specs, state);
        self.report(&pass)?;
        for (case, row) in self.cases.iter().zip(&pass.matrix.rows) {
            self.bisect_releases(case, specs, &pass.matrix, row, state)?;
            pass.handed_out += self.bisect_commits(case, specs, row, state)?;
        }
        // Patches are worth more on a newer head, so a pass that stops among them is not resumed.
        state.unfinished.retain(|_, _| self.request.hand_out);
        state.save()?;
        self.sum_up(&mut pass, specs, state);
        self.report(&pass)?;
        if !self.request.hand_out {
            self.work.map(Work::remove_searches).transpose()?;
            if !watched.is_empty() {
                note!("the verdicts, while the patches are built:\n{}", (self.writer.matrix)(&pass.matrix).trim_end());
            }
            self.reverts(specs, state, &mut pass)?;
            for patch in &watched {
                self.verify(patch, specs, state, &mut pass)?;
                self.report(&pass)?;
            }
            if let Some(spec) = specs.last().filter(|_| self.request.sweep || self.lab.cx.config.bot.sweep) {
                pass.sweep = or_nothing(self.sweep(spec, state).map(Some))?;
                self.report(&pass)?;
            }
        }
        Ok(pass)
    }

    fn sum_up(&self, pass: &mut Pass, specs: &[Spec], state: &State) {
        let repository = self.lab.repository.as_ref().filter(|_| matches!(specs.last(), Some(Spec::Revision(_))));
        let finding = |(case, row): (&Case, &Vec<Cell>)| {
            let cell = row.last()?.clone();
            let seen = repository.and_then(|repository| state.last_seen(&repository.name, case));
            // A bug that the recipe knows of may have been fixed on this branch, and have come back.
            let was_good = repository.is_some_and(|repository| state.was_good(&repository.name, case));
            let search = seen.filter(|seen| !seen.is_in_doubt).and_then(|seen| seen.broke.clone());
            let search = state.cure_at(&cell.toolchain, case).cloned().or(search);
            (cell.is_finding() || (was_good && cell.seen.verdict == Verdict::Bad)).then_some(Finding { cell, search })
        };
        pass.findings = self.cases.iter().zip(&pass.matrix.rows).filter_map(finding).collect();
        pass.bisections = state.bisections_of(self.cases);
    }
}
