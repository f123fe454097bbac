//! Drives the search along first-parent commits, and proves what it finds.

use std::collections::HashMap;
use std::rc::Rc;

use git2::Oid;

use super::ends::{self, Span};
use super::prober::{Flow, Prober};
use super::search::{Costs, Direction, Step, Weights};
use super::state::Record;
use super::suspects::Suspects;
use super::{Bisection, Outcome, Transition, hints, landings};
use crate::base::{Result, note};
use crate::build::{self, BuildConfig};
use crate::case::{Case, Cell, Verdict};
use crate::history::{Repository, Touched};
use crate::lab::{Lab, Matrix, Memory};
use crate::run;
use crate::toolchain::Spec;

/// Each new way to build only adds to the last, so a search settles well before this many probes
/// have been made again.
const MOST_REBUILT: usize = 32;

/// Of a recipe's cases, the first that is bad at the last of the ends, and good at any other.
pub fn choose_case<'a>(lab: &Lab, cases: &'a [Case], ends: &[Oid]) -> Result<&'a Case> {
    if let [only] = cases {
        return Ok(only);
    }
    let specs = Vec::from_iter(ends.iter().map(|commit| Spec::Revision(commit.to_string())));
    let matrix = Matrix::run(lab, cases, &specs, Memory::RunAfresh)?;
    let verdicts = |row: &[Cell]| match row {
        [good, bad] => [good.seen.verdict, bad.seen.verdict],
        // With no good end, a bug that the recipe knows of has no culprit to find.
        _ => [row[0].known.unwrap_or(Verdict::Good), row[0].seen.verdict],
    };
    let those = |test: &dyn Fn([Verdict; 2]) -> bool| -> Vec<&Case> {
        cases.iter().zip(&matrix.rows).filter(|(_, row)| test(verdicts(row))).map(|(case, _)| case).collect()
    };
    let changed = those(&|ends| ends == [Verdict::Good, Verdict::Bad]);
    if let [first, others @ ..] = &changed[..] {
        note!("searching {} on {}", first.name, first.target);
        for other in others {
            note!("{} on {} changed too, perhaps at another commit; name it to search it", other.name, other.target);
        }
    }
    Ok([changed, those(&|[one, other]| one != other)].concat().first().copied().unwrap_or(&cases[0]))
}

/// The prober's ends are the good one, if it is known, and the bad one.
pub fn bisect(repository: &Rc<Repository>, mut prober: Prober) -> Result<Bisection> {
    let result = match prober.ends[..] {
        [good, bad] => between(repository, &mut prober, good, bad),
        _ => back_from_the_bad_end(repository, &mut prober),
    };
    prober.conclude(result)
}

fn back_from_the_bad_end(repository: &Rc<Repository>, prober: &mut Prober) -> Flow<Bisection> {
    let bad = prober.ends[0];
    ends::find_good(repository, prober, bad)?.map_or_else(Ok, |good| between(repository, prober, good, bad))
}

fn between(repository: &Rc<Repository>, prober: &mut Prober, good: Oid, bad: Oid) -> Flow<Bisection> {
    let span = match ends::span(repository, prober, good, bad)? {
        Ok(span) => span,
        Err(result) => return Ok(result),
    };
    let touched = repository.touched(prober.oracle.lab.cx, &span.line)?;
    let positions = span.line.iter().copied().zip(0..).collect();
    Bisector { repository, prober, span, touched, positions }.run()
}

/// One search along one line of commits.
struct Bisector<'h, 'a> {
    repository: &'h Rc<Repository>,
    prober: &'h mut Prober<'a>,
    span: Span,
    touched: Touched,
    positions: HashMap<Oid, usize>,
}

impl Bisector<'_, '_> {
    fn run(&mut self) -> Flow<Bisection> {
        let (line, direction, width) =
            (self.span.line.clone(), self.span.direction, self.prober.hands_out.unwrap_or(1));
        let (mut weights, mut costs) = (Weights::new(vec![1.0; line.len()]), None::<Costs>);
        loop {
            let tallies = self.prober.tallies(&self.positions);
            // What the bad end shows decides whom to suspect.
            if costs.is_none() && self.prober.search(&weights, direction, &tallies).window().is_some() {
                let (suspicion, known) = self.suspect()?;
                (weights, costs) = (Weights::new(suspicion), Some(known));
            }
            costs.iter_mut().for_each(|costs| costs.stored.extend(tallies.keys()));
            let search = self.prober.search(&weights, direction, &tallies);
            let step = search.next(width, costs.as_ref().unwrap_or(&Costs::default()));
            let (hidden, reason) = match step {
                Step::Test(positions) => {
                    self.prober.run(&Vec::from_iter(positions.iter().map(|&position| line[position])))?;
                    continue;
                }
                Step::Found(found) => match self.prove(found)? {
                    Some(result) => return Ok(result),
                    None => continue,
                },
                Step::WrongEnds(_) => {
                    let [good, bad] = self.span.ends();
                    return Ok(self.prober.wrong_ends(good, bad, &line[1..]));
                }
                Step::Hidden(range) => {
                    (range, "commits that are untestable, or that fail in another way, hide the change".to_owned())
                }
                Step::Unsure(at) => {
                    (1..=line.len() - 1, format!("the bug shows too seldom to be sure that {} is good", line[at]))
                }
                Step::Unrepeated(at) => {
                    let reason = format!("{} was bad once and never again; correct its verdict in the state", line[at]);
                    return Ok(Bisection::new(Outcome::Inconsistent, reason));
                }
            };
            return Ok(Bisection::range(&line[hidden], reason));
        }
    }

    fn older_verdict(&self) -> Verdict {
        if self.span.direction == Direction::Break { Verdict::Good } else { Verdict::Bad }
    }

    /// The weights, after any cheap experiments, and the costs.
    fn suspect(&mut self) -> Result<(Vec<f64>, Costs)> {
        let (line, older, [good, bad]) = (&self.span.line, self.older_verdict(), self.span.ends());
        let (newer, prober) = (line[line.len() - 1], &mut *self.prober);
        let (lab, case, by_script) = (prober.oracle.lab, prober.oracle.case, prober.oracle.script.is_some());
        let seen = prober.file.state.of(bad).map(|record| record.probe.cell.seen.clone());
        let runs_here = prober.hands_out.is_none() && prober.oracle.builds();
        let crashes = seen.as_ref().and_then(|seen| seen.signature.as_ref()).is_some_and(|it| it.starts_with("crash"));
        if runs_here && crashes && prober.file.state.stack.is_none() {
            let subject = prober.oracle.subject(bad, prober.file.state.pinned.as_ref())?;
            let stack = subject.toolchain().map(|toolchain| run::stack(lab.cx, case, toolchain)).transpose()?;
            prober.file.update(|state| state.stack = stack)?;
        }
        let needs = prober.oracle.config(None).needs;
        let suspects = Suspects { repository: self.repository, line, touched: &self.touched, needs: &needs };
        let stack = prober.file.state.stack.as_deref().unwrap_or_default();
        // Code that is wrongly accepted fails at the good end.
        let stage = [bad, good].into_iter().find_map(|end| prober.file.state.of(end)?.probe.cell.seen.stage);
        let by_rules = suspects.weights(case, stage, (stack, bad), by_script)?;
        if !runs_here {
            return Ok((by_rules, Costs::default()));
        }

        let mut costs = suspects.costs();
        let patches = Vec::from_iter(lab.patches.iter().map(|patch| patch.name.clone()));
        let stored = build::stored(lab.cx).into_iter().filter(|it| it.patches == patches && it.provides.covers(&needs));
        costs.stored.extend(stored.filter_map(|build| self.positions.get(&build.tree.parse().ok()?)));
        let is_inside = |point| self.positions.get(&point).is_some_and(|&position| position > 0);
        hints::run_releases(self.repository, prober, newer, older, &is_inside)?;
        loop {
            let weights = hints::apply(&by_rules, &prober.file.state.hints, &self.positions, older);
            let (tallies, sums) = (prober.tallies(&self.positions), Weights::new(weights.iter().copied()));
            // A revert is only cheap while the workspace is still at the newer end.
            let probe =
                prober.search(&sums, self.span.direction, &tallies).probe(&costs).filter(|_| tallies.len() == 2);
            match probe.and_then(|probe| hints::worth_undoing(&weights, &costs, &prober.file.state.hints, line, probe))
            {
                Some(suspect) => hints::undo(self.repository, prober, line[suspect], newer)?,
                None => return Ok((weights, costs)),
            }
        }
    }

    /// The result for two neighbours that differ, or `None` if the search has more to do.
    fn prove(&mut self, found: usize) -> Flow<Option<Bisection>> {
        let line = &self.span.line;
        let pair = [line[found - 1], line[found]];
        if self.prober.run_again_if_remembered(&pair)? {
            return Ok(None);
        }
        let [Some(parent), Some(culprit)] = pair.map(|commit| self.prober.file.state.of(commit).cloned()) else {
            return Ok(None);
        };
        let is_corrected = parent.is_corrected() || culprit.is_corrected();
        let config = self.prober.oracle.config(self.prober.file.state.pinned.as_ref());
        let common =
            parent.build.as_ref().zip(culprit.build.as_ref()).and_then(|(one, other)| config.common_to(one, other));
        if let Some(common) = common.filter(|_| !is_corrected) {
            if self.prober.file.state.superseded.len() >= MOST_REBUILT {
                return Ok(Some(Bisection::range(&line[1..], "no two neighbours differ once they are built alike")));
            }
            note!("building {:.12} and its parent alike, to prove the answer", pair[1].to_string());
            self.prober.file.update(|state| {
                state.pinned = Some(BuildConfig {
                    profile: common.profile,
                    from_tree: common.from_tree,
                    ..BuildConfig::default()
                });
                let is_of_pair =
                    |record: &mut Record| pair.iter().any(|commit| record.probe.cell.toolchain == commit.to_string());
                state.superseded.extend(state.probes.extract_if(.., is_of_pair).map(|record| record.probe));
            })?;
            return self.prober.run(&pair).map(|()| None);
        }
        if self.prober.oracle.script.is_none() && parent.compiler.is_some() && parent.compiler == culprit.compiler {
            let reason = format!("{} and {} have one compiler and two verdicts", pair[0], pair[1]);
            return Ok(Some(Bisection::new(Outcome::Inconsistent, reason)));
        }

        // If a revert has cured the case, there or just before a reland, the search starts again from there.
        let (landings, [_, bad], older) =
            (landings::of(self.repository, line, &self.touched, found)?, self.span.ends(), self.older_verdict());
        let own_way = landings.iter().any(|landing| landing.undoes && landing.commit == pair[1].to_string());
        for landing in landings.iter().rev() {
            let Some(&at) = landing.commit.parse().ok().and_then(|commit| self.positions.get(&commit)) else {
                continue;
            };
            let at = if landing.undoes == own_way { at.saturating_sub(1) } else { at };
            if at > found && self.prober.is_good(line[at], bad)? == Some(older == Verdict::Good) {
                note!("{:.12} was reverted, so the change that is in force is a later one", pair[1].to_string());
                return Ok(None);
            }
        }
        if let Some(inside) = self.inside_a_merge(pair)? {
            return Ok(Some(inside));
        }
        let title = self.repository.title(pair[1])?;
        Ok(Some(Bisection {
            outcome: Outcome::Found,
            culprit: Some(pair[1].to_string()),
            pull_request: landings::pull_request(&title),
            title: Some(title),
            landings,
            candidates: vec![pair[1].to_string()],
            transitions: vec![Transition::between(&parent.probe.cell, &culprit.probe.cell)],
            ..Bisection::default()
        }))
    }

    /// The culprit on a merged branch, unless the merge itself made the change.
    fn inside_a_merge(&mut self, [parent, merge]: [Oid; 2]) -> Flow<Option<Bisection>> {
        let is_break = self.span.direction == Direction::Break;
        let bad = if is_break { merge } else { parent };
        for tip in self.repository.parents(merge)?.into_iter().skip(1) {
            let Ok(start) = self.repository.merge_base(parent, tip) else { continue };
            if self.prober.is_good(tip, bad)? == Some(!is_break) && self.prober.is_good(start, bad)? == Some(is_break) {
                let (good, bad) = if is_break { (start, tip) } else { (tip, start) };
                let inside = between(self.repository, self.prober, good, bad)?;
                if inside.outcome == Outcome::Found {
                    let pull_request = inside.pull_request.or(landings::pull_request(&self.repository.title(merge)?));
                    return Ok(Some(Bisection { merged_by: Some(merge.to_string()), pull_request, ..inside }));
                }
            }
        }
        Ok(None)
    }
}
