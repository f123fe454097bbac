//! Cheap experiments that move a search's suspicion: prebuilt compilers, and trial reverts.

use std::collections::HashMap;
use std::rc::Rc;

use git2::Oid;

use super::prober::{Flow, Prober};
use super::search::{Costs, information};
use super::{Bisection, Hint, Outcome, Proof, code, landings, pass};
use crate::base::{Error, Release, Result, Stopwatch, note};
use crate::case::Verdict;
use crate::history::Repository;
use crate::lab::{Lab, Subject};
use crate::toolchain::{Spec, release};
use crate::tree::{Tree, carry, reach};

const MOST_TRIALS: usize = 5;
/// The part of the suspicion that a hint can draw to itself. A release has backports and packaging patches,
/// and a revert can hide a bug that another commit caused.
const TRUST: f64 = 0.95;

/// Runs the releases that branched off before a commit, newest first, until one has the older verdict or
/// is out of range. Gives where that one's branch began.
pub fn run_releases(
    repository: &Repository,
    prober: &mut Prober,
    newer: Oid,
    older: Verdict,
    in_range: &dyn Fn(Oid) -> bool,
) -> Result<Option<Oid>> {
    let lab = prober.oracle.lab;
    if prober.oracle.script.is_some() || !lab.patches.is_empty() {
        return Ok(None);
    }
    for major in (Release::OLDEST.major()..=Release::NEWEST.major()).rev() {
        let Some(point) = repository.branch_point(major, newer).filter(|&point| point != newer) else { continue };
        if !in_range(point) {
            break;
        }
        let known = prober.file.state.hints.iter().find(|hint| hint.release == Some(major) && hint.nightly.is_none());
        let verdict = match known.map(|hint| hint.verdict) {
            Some(verdict) => verdict,
            None => {
                let start = Stopwatch::start();
                let toolchain = match release::get(lab.cx, Release::Major(major), &prober.oracle.case.needs.tools) {
                    Ok(toolchain) => toolchain,
                    Err(error) => {
                        note!("going on without release {major}: {error}");
                        continue;
                    }
                };
                let verdict = prober.oracle.verdict_of(point, Some(&Subject::Ready(toolchain)))?.seen.verdict;
                note!("release {major}, which branched off at {:.12}, is {verdict}", point.to_string());
                record(prober, Some((major, None)), point, verdict, start)?
            }
        };
        if verdict == older {
            return Ok(Some(point));
        }
    }
    Ok(None)
}

/// In the same way, the nightlies from the days of a line's commits. Says whether one has the older verdict.
pub fn run_nightlies(repository: &Repository, prober: &mut Prober, line: &[Oid], older: Verdict) -> Result<bool> {
    let (lab, last) = (prober.oracle.lab, line.len() - 1);
    if prober.oracle.script.is_some() || !lab.patches.is_empty() {
        return Ok(false);
    }
    let days = repository.time(line[1])?..=repository.time(line[last])?;
    for nightly in lab.bases.nightlies(lab.cx, &prober.oracle.config(None))?.iter().filter(|it| days.contains(&it.time))
    {
        let known = prober.file.state.hints.iter().find(|hint| hint.nightly.as_ref() == Some(&nightly.name));
        let verdict = match known.map(|hint| hint.verdict) {
            Some(verdict) => verdict,
            None => {
                let (start, toolchain) = (Stopwatch::start(), nightly.fetch(lab.cx)?);
                let Some(commit) = toolchain.label.parse().ok().filter(|it| line[1..last].contains(it)) else {
                    continue;
                };
                let major = toolchain.record.version.map_or(0, |version| version.major);
                let verdict = prober.oracle.verdict_of(commit, Some(&Subject::Ready(toolchain)))?.seen.verdict;
                note!("the nightly {}, of {:.12}, is {verdict}", nightly.name, commit.to_string());
                record(prober, Some((major, Some(nightly.name.clone()))), commit, verdict, start)?
            }
        };
        if verdict == older {
            return Ok(true);
        }
    }
    Ok(false)
}

/// The suspect to undo next, if that tells more for its cost than a probe does.
pub fn worth_undoing(weights: &[f64], costs: &Costs, hints: &[Hint], line: &[Oid], probe: usize) -> Option<usize> {
    let tried = Vec::from_iter(hints.iter().filter(|hint| hint.release.is_none()).map(|hint| &hint.commit));
    let sum: f64 = weights.iter().sum();
    let worth = |position: usize| {
        information(weights[position] / sum) / (costs.least + costs.churn[position] - costs.churn[position - 1])
    };
    let has_flipped = weights.iter().any(|weight| weight / sum > 0.5);
    let untried = (1..line.len()).filter(|&position| worth(position) * costs.of(probe) > 1.0);
    let untried = untried.filter(|&position| !tried.contains(&&line[position].to_string()));
    untried
        .max_by(|&one, &other| worth(one).total_cmp(&worth(other)))
        .filter(|_| tried.len() < MOST_TRIALS && !has_flipped)
}

/// The search can do without any experiment.
pub fn or_nothing<T: Default>(result: Result<T>) -> Result<T> {
    match result {
        Err(error) if !matches!(error, Error::Interrupted | Error::DiskFull(_)) => {
            note!("going on without this: {error}");
            Ok(T::default())
        }
        other => other,
    }
}

/// Finds the lines that decide the case on the line's newer end, and undoes the commits that made them.
pub fn undo_by_the_code(repository: &Rc<Repository>, prober: &mut Prober, line: &[Oid], older: Verdict) -> Result<()> {
    let (lab, case, newer) = (prober.oracle.lab, prober.oracle.case, line[line.len() - 1]);
    let search = || {
        let [home, away] = [newer, line[0]].map(|commit| lab.tree(&Spec::Revision(commit.to_string())));
        let (home, config) = (&home?, prober.oracle.config(prober.file.state.pinned.as_ref()));
        let pass = if older == Verdict::Good {
            pass::find(lab.cx, case, &lab.build(home, &config)?, None)?.pass
        } else {
            None
        };
        code::Search { lab, case, config, home, away: &away?, wanted: older, pass }
            .run()?
            .commits(lab, repository, line)
    };
    let commits = if case.is_lit_test { Vec::new() } else { or_nothing(search())? };
    for commit in commits.into_iter().take(MOST_TRIALS) {
        undo(repository, prober, commit, newer)?;
        if prober.file.state.hints.last().is_some_and(|hint| hint.verdict == older) {
            break;
        }
    }
    Ok(())
}

/// The first commit whose revert made the case good.
pub fn cure(hints: &[Hint]) -> Option<Oid> {
    hints.iter().find(|hint| hint.release.is_none() && hint.verdict == Verdict::Good)?.commit.parse().ok()
}

/// The last position at which a prebuilt compiler has the older verdict, or else the first of all.
pub fn last_prebuilt(hints: &[Hint], positions: &HashMap<Oid, usize>, older: Verdict) -> usize {
    let prebuilt = hints.iter().filter(|hint| hint.release.is_some() && hint.verdict == older);
    prebuilt.filter_map(|hint| positions.get(&hint.commit.parse().ok()?).copied()).max().unwrap_or(0)
}

/// Tells of a commit whose revert is proved to cure the bad end, and ends the search if that is all the user asks.
pub fn announce_a_cure(repository: &Rc<Repository>, prober: &mut Prober, bad: Oid) -> Flow<()> {
    let Some(culprit) = cure(&prober.file.state.hints).filter(|_| !prober.has_announced) else { return Ok(()) };
    prober.has_announced = true;
    let lab = prober.oracle.lab;
    let Some(trees) = without_and_with(repository, lab, culprit, bad)? else { return Ok(()) };
    let config = prober.oracle.config(prober.file.state.pinned.as_ref());
    if or_nothing(code::differ(lab, prober.oracle.case, &config, trees.each_ref(), prober.confidence))? {
        let title = repository.title(culprit)?;
        note!("proved by its revert, which cures the bad end: {culprit} {title}");
        if prober.proof == Proof::Revert {
            let (pull_request, culprit) = (landings::pull_request(&title), culprit.to_string());
            let found = Bisection {
                outcome: Outcome::Found,
                proof: Some(Proof::Revert),
                title: Some(title),
                pull_request,
                ..Bisection::default()
            };
            return Err(Bisection { candidates: vec![culprit.clone()], culprit: Some(culprit), ..found }.into());
        }
    }
    Ok(())
}

/// The newer end with one commit undone, and as it is. `None` if that conflicts.
fn without_and_with(repository: &Rc<Repository>, lab: &Lab, commit: Oid, newer: Oid) -> Result<Option<[Tree; 2]>> {
    let tree = Tree::of_commit(repository, newer).patched(lab.cx, &lab.patches)?;
    let revert = carry::revert(lab.cx, repository, commit, &reach::is_input, &tree)?;
    revert.ok().map(|revert| Ok([tree.with(lab.cx, &revert)?, tree])).transpose()
}

/// Runs the case on the newer end with one commit undone.
pub fn undo(repository: &Rc<Repository>, prober: &mut Prober, commit: Oid, newer: Oid) -> Result<()> {
    let (start, lab, name) = (Stopwatch::start(), prober.oracle.lab, commit.to_string());
    let run = || -> Result<Verdict> {
        let Some([tree, _]) = without_and_with(repository, lab, commit, newer)? else { return Ok(Verdict::Untestable) };
        let toolchain = lab.build(&tree, &prober.oracle.config(prober.file.state.pinned.as_ref()))?;
        Ok(prober.oracle.verdict_of(newer, Some(&Subject::Ready(toolchain)))?.seen.verdict)
    };
    let verdict = match run() {
        Err(Error::DoesNotBuild { .. } | Error::DoesNotApply { .. }) => Verdict::Untestable,
        other => other?,
    };
    note!("with {name:.12} undone, the newer end is {verdict}");
    record(prober, None, commit, verdict, start).map(drop)
}

fn record(
    prober: &mut Prober,
    prebuilt: Option<(u32, Option<String>)>,
    commit: Oid,
    verdict: Verdict,
    start: Stopwatch,
) -> Result<Verdict> {
    let (release, nightly) = prebuilt.unzip();
    let hint =
        Hint { release, nightly: nightly.flatten(), commit: commit.to_string(), verdict, seconds: start.seconds() };
    prober.file.update(|state| state.hints.push(hint)).map(|()| verdict)
}

/// The weights in the light of the hints. `older` is the verdict of the line's older end.
pub fn apply(weights: &[f64], hints: &[Hint], positions: &HashMap<Oid, usize>, older: Verdict) -> Vec<f64> {
    let mut weights = weights.to_vec();
    let (from, mut to, mut flipped) = (last_prebuilt(hints, positions, older), weights.len() - 1, None);
    for hint in hints.iter().filter(|hint| hint.verdict.is_decisive()) {
        let Some(&position) = hint.commit.parse().ok().and_then(|commit| positions.get(&commit)) else { continue };
        match (hint.release, hint.verdict == older) {
            (Some(_), true) => {}
            (Some(_), false) => to = to.min(position),
            (None, true) => flipped = Some(position),
            (None, false) => weights[position] *= 1.0 - TRUST,
        }
    }
    for favoured in [(from + 1..=to)].into_iter().chain(flipped.map(|position| position..=position)) {
        let (all, inside) = (weights.iter().sum::<f64>(), favoured.clone().map(|at| weights[at]).sum::<f64>());
        let factor = (TRUST / (1.0 - TRUST) * (all - inside) / inside).max(1.0);
        favoured.for_each(|position| weights[position] *= factor);
    }
    weights
}

#[test]
fn hints_move_most_of_the_suspicion_and_never_all() {
    let commit = |position: u8| Oid::from_bytes(&[position; 20]).unwrap();
    let positions = (0..10).map(|position| (commit(position), position.into())).collect();
    let share = |hints: &[(Option<u32>, u8, Verdict)], part: std::ops::Range<usize>| {
        let hint = |&(release, at, verdict): &_| Hint {
            release,
            nightly: None,
            commit: commit(at).to_string(),
            verdict,
            seconds: 0.0,
        };
        let weights = apply(&[1.0; 10], &Vec::from_iter(hints.iter().map(hint)), &positions, Verdict::Good);
        (100.0 * weights[part].iter().sum::<f64>() / weights.iter().sum::<f64>()).round()
    };
    assert_eq!(share(&[(Some(21), 6, Verdict::Bad), (Some(20), 3, Verdict::Good)], 4..7), 95.0);
    assert_eq!(share(&[(None, 2, Verdict::Bad), (None, 8, Verdict::Good)], 8..9), 95.0);
    assert_eq!(share(&[(None, 2, Verdict::Bad), (None, 8, Verdict::Untestable)], 2..3), 1.0);
}
