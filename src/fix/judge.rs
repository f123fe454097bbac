//! Decides whether a candidate works: its cases turn good, the same build without it leaves them bad,
//! and upstream's related tests lose nothing.

use std::path::Path;

use super::{Candidate, Problem, State, Tests, Verification};
use crate::base::{Error, Result, files};
use crate::build::BuildConfig;
use crate::case::{Backend, Cell, Needs, Tool, Verdict};
use crate::lab::{self, Memory, Subject};
use crate::run::lit::Selection;
use crate::run::lit::suites::{self, Outcome, Results};
use crate::toolchain::Toolchain;
use crate::tree::mail::mailbox;
use crate::tree::{Patch, Tree};

pub struct Judge<'a> {
    /// Where a series goes if it passes.
    pub out: &'a Path,
    pub memory: Memory,
}

impl Judge<'_> {
    pub(super) fn verify(&self, problem: &Problem, candidate: &Candidate) -> Result<Verification> {
        let mut report = Verification {
            summary: candidate.summary.clone(),
            version: problem.tree.stated_version()?,
            ..Verification::new(&candidate.name, &problem.tree, State::Failed, None)
        };
        (report.state, report.reason) = match self.decide(problem, candidate, &mut report) {
            Err(error @ Error::DoesNotBuild { .. }) => (State::Failed, Some(error.to_string())),
            other => other?,
        };
        let path = std::path::absolute(self.out.join(format!("{}-{:.12}.patch", report.name, problem.tree.name)))?;
        if report.state == State::Verified {
            files::write_atomically(&path, &mailbox(&report.series))?;
            report.path = Some(path);
        } else {
            files::remove_if_present(&path)?;
        }
        Ok(report)
    }

    fn decide(
        &self,
        problem: &Problem,
        candidate: &Candidate,
        report: &mut Verification,
    ) -> Result<(State, Option<String>)> {
        let Problem { lab, tree, cases, .. } = problem;
        let check = |toolchain: &Toolchain| lab::check(lab.cx, cases, &Subject::Ready(toolchain.clone()), self.memory);
        let patches: Vec<Patch> = candidate.patches.iter().map(|(patch, _)| patch.clone()).collect();
        let patched = tree.clone().patched(lab.cx, &patches);
        let selection = Selection::new(candidate.suites.clone(), patched.as_ref().unwrap_or(tree));
        let config = config_for(problem, &selection);
        report.before = check(&lab.build(tree, &config)?)?;
        if report.before.iter().filter(|cell| candidate.claims(cell)).all(|cell| cell.seen.verdict == Verdict::Good) {
            return Ok((State::AlreadyFixed, Some("its cases are good without it".into())));
        }
        let patched = match patched {
            Err(Error::DoesNotApply { detail, .. }) => return Ok((State::DoesNotApply, Some(detail))),
            other => other?,
        };
        report.series = patched.applied.clone();
        let Some([with, without]) = lab.build_alike([&patched, tree], &config)? else {
            return Ok((State::Failed, Some("the two compilers cannot be built alike; use --profile full".into())));
        };
        report.made = Some(with.record.describe());
        (report.before, report.after) = (check(&without)?, check(&with)?);
        let fault = match candidate.fault_in_cases(&report.before, &report.after) {
            None => candidate.fault_in_tests(problem, &patched, [&without, &with], &selection, report)?,
            fault => fault,
        };
        Ok((if fault.is_some() { State::Failed } else { State::Verified }, fault))
    }
}

fn config_for(problem: &Problem, selection: &Selection) -> BuildConfig {
    let needs_of = |suite: &String| match suites::project_of(suite) {
        "llvm" => Needs::new([Tool::Llc, Tool::Opt], Backend::GPUS),
        // Without the host's back end, lit would skip many of the CUDA tests.
        _ => Needs::new([Tool::Clang], Backend::ALL),
    };
    let mut config = problem.lab.config_for(&problem.cases).for_any_use();
    config.needs = selection.suites().into_iter().map(needs_of).fold(config.needs, Needs::and);
    config
}

impl Candidate {
    fn claims(&self, cell: &Cell) -> bool {
        self.patches.iter().any(|(_, names)| names.contains(&cell.case))
    }

    fn fault_in_cases(&self, before: &[Cell], after: &[Cell]) -> Option<String> {
        for (patch, names) in &self.patches {
            if !before.iter().any(|cell| names.contains(&cell.case) && cell.seen.verdict == Verdict::Bad) {
                return Some(format!("none of the cases of {} is bad without it", patch.name));
            }
        }
        before.iter().zip(after).find_map(|(before, after)| {
            let (was, is) = (before.seen.verdict, after.seen.verdict);
            let at_fault = if self.claims(after) {
                is != Verdict::Good || !was.is_decisive()
            } else {
                was == Verdict::Good && is != was
            };
            at_fault.then(|| format!("{} on {} is {was} without it and {is} with it", after.case, after.target))
        })
    }

    fn fault_in_tests(
        &self,
        Problem { lab, tree, .. }: &Problem,
        patched: &Tree,
        [without, with]: [&Toolchain; 2],
        selection: &Selection,
        report: &mut Verification,
    ) -> Result<Option<String>> {
        let (after, before) =
            match (suites::run(lab.cx, patched, with, selection)?, suites::run(lab.cx, tree, without, selection)?) {
                (Ok(after), Ok(before)) => (after, before),
                (Err(cause), _) | (_, Err(cause)) => return Ok(Some(cause)),
            };
        let added = selection.own.iter().filter(|test| !before.contains_key(*test)).cloned().collect();
        let added = suites::run(lab.cx, patched, without, &Selection::only(added))?.unwrap_or_default();
        // A revert takes the culprit's tests with it.
        let retired = patched.deleted_files().filter(|_| self.proof.is_some()).cloned().collect();
        let tests = report.tests.insert(Tests::compare(selection, &retired, &before, &after, &added));
        let proves =
            |test: &&String| (added.get(*test), after.get(*test)) == (Some(&Outcome::Failed), Some(&Outcome::Passed));
        let idle = self.proof.iter().find(|test| !proves(test));
        let idle = idle.map(|test| format!("{test} does not fail without it and pass with it"));
        Ok(empty_suite(selection, &after).or(idle).or_else(|| tests.fault()))
    }
}

fn empty_suite(selection: &Selection, results: &Results) -> Option<String> {
    let ran = |suite: &&String| {
        results.iter().any(|(test, outcome)| Path::new(test).starts_with(suite) && *outcome != Outcome::Unsupported)
    };
    let empty = selection.named().find(|suite| !ran(suite))?;
    Some(format!("no test in {empty} ran; correct `tests` in its patch.toml"))
}
