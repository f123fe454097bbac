//! Decides whether a candidate works: its cases turn good, the same build without it leaves them bad, every
//! file that it changes compiles, and neither real code nor upstream's tests lose anything.

use std::collections::BTreeSet;
use std::path::Path;

use super::relevance::Relevance;
use super::scope::Scope;
use super::selection::Selection;
use super::{Candidate, Problem, RealCode, State, Verification, comparison};
use crate::base::{Error, Result, files};
use crate::bisect::Probe;
use crate::bisect::repeat::Repeater;
use crate::build::strict;
use crate::case::{Backend, Case, Cell, Needs, Tool, Verdict};
use crate::lab::{self, Lab, Memory, Subject};
use crate::run::corpus;
use crate::toolchain::Toolchain;
use crate::tree::Patch;
use crate::tree::mail::mailbox;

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
        Problem { lab, tree, cases, .. }: &Problem,
        candidate: &Candidate,
        report: &mut Verification,
    ) -> Result<(State, Option<String>)> {
        let (cx, repeater) = (lab.cx, Repeater::new(lab.cx, self.memory));
        let failed = |reason: String| Ok((State::Failed, Some(reason)));
        let patches: Vec<Patch> = candidate.patches.iter().map(|(patch, _)| patch.clone()).collect();
        let patched = tree.clone().patched(cx, &patches);
        let with = patched.as_ref().unwrap_or(tree);
        let (edits, relevance) = (with.edits_since(tree), Relevance::of(&patches));
        let scope = &Scope { without: tree, with, edits, breadth: candidate.breadth, relevance };
        let (selection, parts) = (Selection::new(scope, candidate)?, corpus::reached(tree, scope.edits.keys())?);
        let mut config = lab.config_for(cases).for_any_use();
        config.needs = config.needs.and(selection.needs(cx, scope)?);
        if !parts.is_empty() {
            config.needs = config.needs.and(Needs::new([Tool::Clang], Backend::GPUS));
        }

        let unpatched = Subject::Ready(lab.build(tree, &config)?);
        report.before = lab::check(cx, cases, &unpatched, self.memory)?;
        if is_rid_of(repeater, &unpatched, cases.iter().zip(&mut report.before).filter(|(_, it)| candidate.claims(it)))?
        {
            return Ok((State::AlreadyFixed, Some("its cases are good without it".into())));
        }
        match patched {
            Ok(ref patched) => report.series = patched.applied.clone(),
            Err(Error::DoesNotApply { detail, .. }) => return Ok((State::DoesNotApply, Some(detail))),
            Err(error) => return Err(error),
        }
        let Some([with, without]) = lab.build_alike([scope.with, tree], &config)? else {
            return failed("the two compilers cannot be built alike; use --profile full".into());
        };
        report.made = Some(with.record.describe());
        if with.record.id == without.record.id {
            return failed("it changes nothing that reaches the compiler".into());
        }
        let subjects = [&with, &without].map(|toolchain| Subject::Ready(toolchain.clone()));
        if let Some(fault) = candidate.fault_in_claims(repeater, cases, subjects.each_ref(), report)? {
            return failed(fault);
        }
        if with.has_the_files_of(&without)? {
            return failed("the two compilers are the same, byte for byte".into());
        }

        let (compilers, mut real_code) = ([&without, &with], RealCode::default());
        // Those that pass are remembered, so they cost nothing when they are run again below.
        if candidate.may_well_lose_tests
            && let Ok((tests, Some(fault))) = comparison::run(cx, scope, compilers, &selection, candidate)?
        {
            report.tests = Some(tests);
            return failed(fault);
        }
        for part in &parts {
            report.not_tested.extend(real_code.add(cx, scope, compilers, part, &candidate.breaks)?);
        }
        let lost = lost_case(repeater, cases, &subjects[1], report)?;
        let faults = Vec::from_iter(real_code.fault().into_iter().chain(lost));
        let covered = real_code.covered.clone();
        report.real_code = Some(real_code).filter(|_| !parts.is_empty());
        if !faults.is_empty() {
            return failed(faults.join("; "));
        }
        if let Some(fault) = fault_in_sources(lab, scope, &with, &covered, report)? {
            return failed(fault);
        }
        report.not_tested.extend(selection.left_out.iter().cloned());
        let (tests, fault) = match comparison::run(cx, scope, compilers, &selection, candidate)? {
            Ok(account) => account,
            Err(cause) => return failed(cause),
        };
        report.tests = Some(tests);
        fault.map_or(Ok((State::Verified, None)), failed)
    }
}

/// Whether the cells are all good, and stay so when they are run again. One that does not is replaced.
pub(super) fn is_rid_of<'a>(
    repeater: Repeater,
    subject: &Subject,
    cells: impl Iterator<Item = (&'a Case, &'a mut Cell)>,
) -> Result<bool> {
    let cells = Vec::from_iter(cells);
    if cells.iter().any(|(_, cell)| cell.seen.verdict != Verdict::Good) {
        return Ok(false);
    }
    let relapses = repeater
        .cx
        .in_parallel("cases", cells, |(case, cell)| Ok(repeater.relapse(case, subject, &[])?.map(|run| *cell = run)))?;
    Ok(relapses.iter().all(Option::is_none))
}

/// One that is good without the patch, and not just by luck, and is not with it.
fn lost_case(
    repeater: Repeater,
    cases: &[Case],
    without: &Subject,
    report: &mut Verification,
) -> Result<Option<String>> {
    for ((case, before), after) in cases.iter().zip(&mut report.before).zip(&report.after) {
        if after.seen.verdict != Verdict::Good && is_rid_of(repeater, without, [(case, &mut *before)].into_iter())? {
            return Ok(Some(change(before, after)));
        }
    }
    Ok(None)
}

/// The `covered` ones have been compiled as real code.
fn fault_in_sources(
    lab: &Lab,
    scope: &Scope,
    with: &Toolchain,
    covered: &BTreeSet<String>,
    report: &mut Verification,
) -> Result<Option<String>> {
    let sources = BTreeSet::from_iter(scope.written().filter(|path| strict::is_source(path)).cloned());
    let built = with.record.build().expect("a patched tree is built");
    let adopted = built.base.as_ref().and_then(|label| lab.bases.labelled(label));
    let edited = Vec::from_iter(scope.edits.keys());
    let left = match strict::compile(lab.cx, scope.with, built, adopted, sources.clone(), &edited) {
        Err(error @ Error::DoesNotBuild { .. }) => {
            return Ok(Some(format!("with assertions and no precompiled headers, {error}")));
        }
        other => &other? - covered,
    };
    report.compiled = Vec::from_iter(&sources - &left);
    let left = Vec::from_iter(left).join(", ");
    Ok((!left.is_empty()).then(|| format!("it changes {left}, which no build here compiles")))
}

fn change(before: &Cell, after: &Cell) -> String {
    let (was, is) = (before.seen.verdict, after.seen.verdict);
    format!("{} on {} is {was} without it and {is} with it", after.case, after.target)
}

impl Candidate {
    fn claims(&self, cell: &Cell) -> bool {
        self.patches.iter().any(|(_, names)| names.contains(&cell.case))
    }

    /// Runs every case with the patch and without, and those that it claims until a search would be sure.
    fn fault_in_claims(
        &self,
        repeater: Repeater,
        cases: &[Case],
        subjects @ [with, without]: [&Subject; 2],
        report: &mut Verification,
    ) -> Result<Option<String>> {
        let check = |subject| lab::check(repeater.cx, cases, subject, repeater.memory);
        (report.before, report.after) = (check(without)?, check(with)?);
        for (patch, names) in &self.patches {
            let own = cases.iter().zip(&mut report.before).filter(|(_, cell)| names.contains(&cell.case));
            is_rid_of(repeater, without, own)?;
            if !report.before.iter().any(|cell| names.contains(&cell.case) && cell.seen.verdict == Verdict::Bad) {
                return Ok(Some(format!("none of the cases of {} is bad without it", patch.name)));
            }
        }
        let claimed = cases.iter().zip(&report.before).zip(&mut report.after).filter(|(_, after)| self.claims(after));
        let faults = repeater.cx.in_parallel("cases", claimed.collect(), |((case, before), after)| {
            let verdicts = [before.seen.verdict, after.seen.verdict];
            if verdicts == [Verdict::Good; 2] {
                repeater.relapse(case, with, &[])?.into_iter().for_each(|run| *after = run);
            } else if verdicts == [Verdict::Bad, Verdict::Good] {
                let [mut good, mut bad] = [&*after, before].map(|cell| Probe::once(cell.clone(), String::new(), 0.0));
                let is_sure = repeater.differ(case, subjects, [&mut good, &mut bad])?;
                *after = good.cell;
                if !is_sure && after.seen.verdict == Verdict::Good {
                    return Ok(Some(format!("{} on {} is bad too seldom to show a cure", case.name, case.target)));
                }
            }
            Ok((after.seen.verdict != Verdict::Good || !before.seen.verdict.is_decisive())
                .then(|| change(before, after)))
        })?;
        Ok(faults.into_iter().flatten().next())
    }
}
