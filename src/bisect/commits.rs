//! Finds the commit whose change is in force: along a line, into its merges, and past its reverts.

use std::cell::OnceCell;
use std::collections::HashSet;
use std::rc::Rc;

use git2::Oid;

use super::ends::{self, Span};
use super::landings::{self, Ledger};
use super::line::Line;
use super::prober::{Flow, Halt, Prober};
use super::search::Direction;
use super::{Bisection, Outcome, Proof, Transition};
use crate::base::{Result, note};
use crate::case::{Case, Cell, Verdict};
use crate::history::Repository;
use crate::lab::{Lab, Matrix, Memory};
use crate::toolchain::Spec;

/// How far to look for a verdict, back from where a branch began.
const FURTHEST_BACK: usize = 1024;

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
    let result = search(repository, &mut prober);
    prober.conclude(result)
}

/// Only the part of a search that builds no other commit than the bad end, and only if probes would be dear.
pub fn revert_first(repository: &Rc<Repository>, mut prober: Prober) -> Result<Option<Bisection>> {
    let [good, bad] = prober.ends[..] else { return Ok(None) };
    if !repository.descends(bad, good) {
        return Ok(None);
    }
    prober.proof = Proof::Revert;
    let (commits, direction, touched) = (&repository.line(good, bad)?, Direction::Break, OnceCell::new());
    let mut line = Line { repository, prober: &mut prober, commits, direction, assumes_the_start: false, touched };
    match line.is_dear()?.then(|| line.try_reverts_first()) {
        Some(Err(halt)) => {
            let found = prober.conclude(Err(halt))?;
            Ok(found.proof.map(|_| Bisection { state: None, ..found }))
        }
        _ => Ok(None),
    }
}

fn search(repository: &Rc<Repository>, prober: &mut Prober) -> Flow<Bisection> {
    let (good, bad) = match prober.ends[..] {
        [good, bad] => (good, bad),
        _ => (ends::find_good(repository, prober, prober.ends[0])?, prober.ends[0]),
    };
    let span = ends::span(repository, prober, good, bad)?;
    let mut bisector = Bisector { repository, prober, span, cleared: Vec::new(), entered: HashSet::new() };
    match bisector.run() {
        Err(Halt::Ended(result)) if result.outcome == Outcome::Range => {
            let candidates = repository.since(span.old, span.new)?.iter().map(Oid::to_string).collect();
            Ok(Bisection { candidates, ..*result })
        }
        other => other,
    }
}

/// Where a change of verdict is.
struct Change {
    /// It is one of these.
    candidates: Vec<Oid>,
    /// The oldest commit seen with the newer verdict.
    shown_by: Oid,
    /// That commit's parent, if the two prove it the culprit.
    proved_against: Option<Oid>,
}

struct Bisector<'h, 'a> {
    repository: &'h Rc<Repository>,
    prober: &'h mut Prober<'a>,
    span: Span,
    /// Commits with the older verdict. No change in their history is in force.
    cleared: Vec<Oid>,
    /// Each merge and parent that a line has gone through.
    entered: HashSet<[Oid; 2]>,
}

impl<'a> Bisector<'_, 'a> {
    fn run(&mut self) -> Flow<Bisection> {
        let Span { old, new, .. } = self.span;
        let line = self.repository.line(old, new)?;
        let start = self.head_start(&line)?;
        let mut change = self.search(&line[start..], false)?;
        let ledger = Ledger::new(self.prober.oracle.lab.cx, self.repository, old, new)?;
        let mut followed = HashSet::new();
        while let Some(revert) = self.next_revert(&ledger, &change, &mut followed)? {
            let is_assumed = self.is_older(revert)?.is_none();
            self.entered.clear();
            let later = self.search(&self.repository.line(revert, new)?, is_assumed)?;
            if is_assumed && later.proved_against.is_none() {
                // Nothing shows that the revert worked, so the change before it stays a candidate.
                change = Change { candidates: [change.candidates, later.candidates].concat(), ..later };
            } else {
                note!("the change was undone by {:.12}, so the one in force is a later one", revert.to_string());
                change = later;
            }
        }
        self.result(&ledger, &change)
    }

    /// Where on the line to begin: at the parent of a commit whose revert cures the bad end, if that parent is good.
    fn head_start(&mut self, commits: &[Oid]) -> Flow<usize> {
        let mut line = self.line(commits, false);
        line.try_reverts_first()?;
        let Some(cure) = line.cure() else { return Ok(0) };
        self.prober.run_new(&[commits[cure], commits[cure - 1]])?;
        Ok(if self.is_older(commits[cure - 1])? == Some(true) { cure - 1 } else { 0 })
    }

    fn line<'s>(&'s mut self, commits: &'s [Oid], assumes_the_start: bool) -> Line<'s, 'a> {
        let (repository, direction) = (self.repository, self.span.direction);
        Line { repository, prober: self.prober, commits, direction, assumes_the_start, touched: OnceCell::new() }
    }

    /// Whether a commit behaves as the older end does, if it gives a verdict.
    fn is_older(&mut self, commit: Oid) -> Flow<Option<bool>> {
        let is_good = self.prober.is_good(commit, self.span.ends()[1])?;
        Ok(is_good.map(|is_good| is_good == (self.span.direction == Direction::Break)))
    }

    fn is_cleared(&self, commit: Oid) -> bool {
        self.cleared.iter().any(|&cleared| self.repository.contains(cleared, commit))
    }

    /// The last change along the line, or on a branch that was merged at that change.
    fn search(&mut self, line: &[Oid], assumes_the_start: bool) -> Flow<Change> {
        let repository = self.repository;
        let (first, last) = self.line(line, assumes_the_start).narrow()?.into_inner();
        let is_pair = first == last && !(assumes_the_start && first == 1);
        let proved_against = is_pair.then_some(line[first - 1]);
        let mut change = Change { candidates: line[first..=last].to_vec(), shown_by: line[last], proved_against };
        self.cleared.push(line[first - 1]);
        self.entered.extend((first..=last).map(|at| [line[at], line[at - 1]]));
        for at in (first..=last).rev() {
            for tip in repository.parents(line[at])? {
                if !self.entered.insert([line[at], tip]) {
                    continue;
                }
                match self.search_branch(tip, line[first - 1], &line[at - 1..=last])? {
                    Some(inside) if repository.contains(tip, inside.shown_by) => return Ok(inside),
                    Some(inside) => {
                        change.candidates.extend(inside.candidates);
                        change.proved_against = None;
                    }
                    None => {}
                }
            }
        }
        Ok(change)
    }

    /// `None` if a merged branch did not bring the change. `onward` has the merge's other parent, the merge, and so
    /// on to a commit with the newer verdict. `before` is the last commit with the older one.
    fn search_branch(&mut self, tip: Oid, before: Oid, onward: &[Oid]) -> Flow<Option<Change>> {
        let repository = self.repository;
        let tip_is_older = if self.is_cleared(tip) { Some(true) } else { self.is_older(tip)? };
        if tip_is_older == Some(true) {
            return Ok(None);
        }
        let base = repository.merge_base(onward[0], tip).ok();
        let start = match base {
            Some(_) if repository.contains(tip, before) && self.is_older(before)?.is_some() => Some(before),
            Some(base) => self.older_at_or_before(base)?,
            None => None,
        };
        if let Some(start) = start {
            let mut line = repository.line(start, tip)?;
            line.extend(onward[1..].iter().filter(|_| tip_is_older.is_none()));
            let inside = self.search(&line, false)?;
            if !inside.candidates.iter().any(|&commit| self.is_cleared(commit)) {
                return Ok(Some(inside));
            }
        }
        // What the branch shows may be left over from a change that has since been undone.
        let candidates = repository.since(before, tip)?;
        Ok(Some(Change { candidates, shown_by: onward[onward.len() - 1], proved_against: None }))
    }

    /// Looks back over commits that give no verdict, in growing steps.
    fn older_at_or_before(&mut self, commit: Oid) -> Flow<Option<Oid>> {
        let back = self.repository.first_parents(commit).take(FURTHEST_BACK + 1).enumerate();
        for (_, commit) in Vec::from_iter(back.filter(|(steps, _)| *steps < 4 || steps.is_power_of_two())) {
            if let Some(is_older) = self.is_older(commit)? {
                return Ok(is_older.then_some(commit));
            }
        }
        Ok(None)
    }

    /// A later commit at which the change has been undone or, failing that, an untestable one that says so.
    fn next_revert(&mut self, ledger: &Ledger, change: &Change, followed: &mut HashSet<Oid>) -> Flow<Option<Oid>> {
        let mut untestable = None;
        for (candidate, family) in ledger.families(&change.candidates)? {
            for (commit, is_opposite) in family.into_iter().rev() {
                // Just before a reland, the change is undone too.
                let parent = || self.repository.first_parents(commit).nth(1).unwrap_or(commit);
                let undone = if is_opposite { commit } else { parent() };
                let is_later = self.repository.descends(undone, candidate) && undone != self.span.new;
                if !is_later || followed.contains(&undone) || self.is_cleared(undone) {
                    continue;
                }
                match self.is_older(undone)? {
                    Some(true) => return Ok(followed.insert(undone).then_some(undone)),
                    None if is_opposite => untestable = untestable.or(Some(undone)),
                    _ => {}
                }
            }
        }
        Ok(untestable.filter(|&undone| followed.insert(undone)))
    }

    fn result(&self, ledger: &Ledger, change: &Change) -> Flow<Bisection> {
        let (repository, culprit) = (self.repository, change.shown_by);
        let cell = |commit| Some(&self.prober.file.state.of(commit)?.probe.cell);
        let Some((before, after)) = change.proved_against.and_then(cell).zip(cell(culprit)) else {
            let reason = "commits that are untestable, or that fail in another way, hide the change";
            let candidates = ledger.in_order(&change.candidates).map(|commit| commit.to_string()).collect();
            return Ok(Bisection { candidates, ..Bisection::new(Outcome::Range, reason) });
        };
        let families = ledger.families(&[culprit])?;
        let is_later_revert =
            |(commit, is_opposite): &&(Oid, bool)| *is_opposite && repository.descends(*commit, culprit);
        let last = families.iter().filter_map(|(_, family)| family.last()).max_by_key(|(it, _)| ledger.position(*it));
        if let Some((revert, _)) = last.filter(is_later_revert) {
            let since = [vec![culprit], repository.since(culprit, *revert)?].concat();
            let reason = format!(
                "{culprit} changed the verdict, but {revert} undoes it to no effect, so another commit does the same"
            );
            let candidates = ledger.in_order(&since).map(|commit| commit.to_string()).collect();
            return Ok(Bisection { candidates, ..Bisection::new(Outcome::Range, reason) });
        }
        let (title, merge) = (repository.title(culprit)?, repository.merges_of(culprit, self.span.new)?.pop());
        let of_merge = merge.map(|merge| repository.title(merge)).transpose()?;
        let pull_request = [&title].into_iter().chain(&of_merge).find_map(|title| landings::pull_request(title));
        Ok(Bisection {
            outcome: Outcome::Found,
            culprit: Some(culprit.to_string()),
            proof: Some(Proof::Pair),
            pull_request,
            title: Some(title),
            merged_by: merge.map(|merge| merge.to_string()),
            landings: ledger.landings(culprit)?,
            candidates: vec![culprit.to_string()],
            transitions: vec![Transition::between(before, after)],
            ..Bisection::default()
        })
    }
}
