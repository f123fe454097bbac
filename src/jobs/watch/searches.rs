//! Finds where each verdict of a pass changed.

use git2::Oid;

use super::Watch;
use super::state::{Seen, State};
use crate::base::{Error, Release, Result, Version, digest, note};
use crate::bisect::landings::Ledger;
use crate::bisect::oracle::Oracle;
use crate::bisect::prober::Prober;
use crate::bisect::repeat::Repeater;
use crate::bisect::{Bisection, Outcome, Probe, commits, releases};
use crate::case::{Case, Cell, Question, Verdict};
use crate::history::Repository;
use crate::jobs::bisect;
use crate::lab::{self, Matrix, Memory, Sources, Subject};
use crate::toolchain::Spec;

impl Watch<'_> {
    /// Tests every release between each two that differ.
    pub(super) fn bisect_releases(
        &self,
        case: &Case,
        specs: &[Spec],
        matrix: &Matrix,
        row: &[Cell],
        state: &mut State,
    ) -> Result<()> {
        let (lab, cases) = (self.lab, self.cases);
        let is_release =
            |index: &usize| matches!(specs[*index], Spec::Release(_)) && row[*index].seen.verdict.is_decisive();
        let version = |index: usize| matrix.subjects[index].toolchain()?.record.version;
        let mut tested: Vec<(Version, usize)> =
            (0..row.len()).filter(is_release).filter_map(|index| Some((version(index)?, index))).collect();
        tested.sort_unstable();
        let config = lab.config_for(cases);
        let mut search = |[(old, from), (new, to)]: [(Version, usize); 2]| -> Result<bool> {
            let mut subjects = vec![matrix.subjects[from].clone()];
            for major in old.major + 1..new.major {
                subjects.push(Subject::provide(lab, &Spec::Release(Release::Major(major)), &config)?);
            }
            subjects.push(matrix.subjects[to].clone());
            let one = std::slice::from_ref(case);
            let cells = subjects.iter().map(|subject| lab::check(lab.cx, one, subject, Memory::Remember));
            let rows = vec![cells.collect::<Result<Vec<_>>>()?.concat()];
            let found = releases::bisect(Repeater::new(lab.cx, Memory::Remember), one, rows, &subjects)?;
            let is_flaky = found.probes.iter().any(Probe::is_flaky);
            state.remember_releases(case, old.major..new.major, found);
            Ok(is_flaky)
        };
        for pair in tested.windows(2).filter(|pair| row[pair[0].1].seen.verdict != row[pair[1].1].seen.verdict) {
            // Once the bug proves flaky, the single runs that chose the pairs say little.
            if search([pair[0], pair[1]])? {
                return search([tested[0], tested[tested.len() - 1]]).map(drop);
            }
        }
        Ok(())
    }

    /// A case that was bad is only called good after as many runs as would show a flaky bug.
    pub(super) fn confirm_cures(&self, matrix: &mut Matrix, specs: &[Spec], state: &mut State) -> Result<()> {
        for (case, row) in self.cases.iter().zip(&mut matrix.rows) {
            for ((cell, subject), spec) in row.iter_mut().zip(&matrix.subjects).zip(specs) {
                let repository = self.lab.repository.as_ref().filter(|_| matches!(spec, Spec::Revision(_)));
                let place = repository.map_or(subject.label(), |repository| &repository.name);
                if cell.seen.verdict == Verdict::Good && state.was_bad(place, case) {
                    let search = state.last_known(place, case).and_then(|last| last.broke.as_ref());
                    let probes = search.map_or(&[][..], |search| &search.probes);
                    let relapse = Repeater::new(self.lab.cx, Memory::Remember).relapse(case, subject, probes)?;
                    relapse.into_iter().for_each(|run| *cell = Cell { known: cell.known, ..run });
                }
                state.mark(place, case, cell.seen.verdict);
            }
        }
        state.save()
    }

    /// Searches from the last pass's commit to the first one named, and so on through the others. Says how
    /// many searches it handed out.
    pub(super) fn bisect_commits(&self, case: &Case, specs: &[Spec], row: &[Cell], state: &mut State) -> Result<usize> {
        let Some(repository) = &self.lab.repository else { return Ok(0) };
        let is_step =
            |(spec, cell): &(&Spec, &Cell)| matches!(spec, Spec::Revision(_)) && cell.seen.verdict.is_decisive();
        for (_, cell) in specs.iter().zip(row).filter(is_step) {
            let (verdict, now) = (cell.seen.verdict, Oid::from_str(&cell.toolchain)?);
            let last = state.last_known(&repository.name, case).cloned();
            let is_edited = state.last_seen(&repository.name, case).is_none();
            let mut broke = last.as_ref().and_then(|last| last.broke.clone());
            let wanted = match &last {
                Some(last) => self.searches_for(repository, last, is_edited, verdict, now)?,
                None => Vec::new(),
            };
            if let Some(stale) = broke.take_if(|_| !wanted.is_empty() && verdict == Verdict::Bad) {
                state.forget_commits(case, &stale);
                state.doubt(&repository.name, case);
            }
            for ends in wanted {
                let found = match self.search(case, &ends) {
                    Ok(None) => {
                        state.of(case).cure = self.revert_first(case, &ends)?.map(|found| (now.to_string(), found));
                        return state.save().map(|()| 1);
                    }
                    Ok(Some(found)) => broke.insert(found),
                    Err(Error::Input(cause)) => {
                        note!("{} has changed, and the next pass will try its search again: {cause}", case.name);
                        return Ok(0);
                    }
                    Err(error) => return Err(error),
                };
                if matches!(found.outcome, Outcome::Found | Outcome::Range) {
                    break;
                }
            }
            broke.iter().for_each(|found| state.remember_commits(case, found.clone()));
            let broke = broke.filter(|_| verdict == Verdict::Bad);
            state.saw(
                &repository.name,
                case,
                Seen { commit: cell.toolchain.clone(), verdict, broke, is_in_doubt: false },
            );
            state.save()?;
        }
        Ok(0)
    }

    /// The ends of the search that a verdict calls for, and of those to try if that one's ends prove wrong.
    fn searches_for(
        &self,
        repository: &Repository,
        last: &Seen,
        is_edited: bool,
        verdict: Verdict,
        now: Oid,
    ) -> Result<Vec<Vec<Oid>>> {
        let related = |name: &str| repository.resolve(name).ok().filter(|&it| repository.merge_base(it, now).is_ok());
        let then = related(&last.commit).filter(|&then| then != now);
        let looking_back = vec![now];
        Ok(match (last.verdict, verdict, &last.broke) {
            (Verdict::Bad, Verdict::Good, _) => Vec::from_iter(then.map(|then| vec![now, then])),
            // An edit may have made the case bad everywhere, and the last pass may have missed a flaky bug.
            (Verdict::Good, Verdict::Bad, _) if last.commit != now.to_string() => {
                let back = (!is_edited || then.is_none()).then_some(looking_back);
                then.map(|then| vec![then, now]).into_iter().chain(back).collect()
            }
            (Verdict::Bad, Verdict::Bad, Some(broke)) if !broke.candidates.is_empty() => {
                let kept = broke.candidates.iter().map(|name| related(name).filter(|&it| repository.contains(now, it)));
                let Some(candidates) = kept.collect::<Option<Vec<_>>>() else { return Ok(vec![looking_back]) };
                let Some(before) = repository.first_parents(candidates[0]).nth(1) else { return Ok(Vec::new()) };
                let then = then.unwrap_or(now);
                if self.has_new_landings(repository, &candidates, [before, then, now])? {
                    vec![vec![before, now], looking_back]
                } else if is_edited {
                    vec![vec![before, candidates[candidates.len() - 1]], vec![before, now]]
                } else {
                    Vec::new()
                }
            }
            _ => Vec::new(),
        })
    }

    /// Whether one of the commits, which come after `before`, was reverted or relanded between `then` and `now`.
    fn has_new_landings(
        &self,
        repository: &Repository,
        commits: &[Oid],
        [before, then, now]: [Oid; 3],
    ) -> Result<bool> {
        if then == now {
            return Ok(false);
        }
        let ledger = Ledger::new(self.lab.cx, repository, before, now)?;
        let families = ledger.families(commits)?;
        Ok(families.iter().flat_map(|(_, family)| family).any(|(landing, _)| !repository.contains(then, *landing)))
    }

    /// The ends are the good one, if it is known, and the bad one. `None` if it is handed out.
    fn search(&self, case: &Case, ends: &[Oid]) -> Result<Option<Bisection>> {
        let repository = self.lab.repository.as_ref().expect("commits are of a repository");
        let oracle = Oracle::new(self.lab, case, None);
        let Some(work) = self.work else {
            return commits::bisect(repository, Prober::new(oracle, ends.into(), None)?).map(Some);
        };
        let ((good, bad), id) = (named(ends), search_id(&oracle, ends)?);
        if self.request.hand_out {
            let targets = vec![case.target.parse().map_err(Error::Input)?];
            let search = bisect::Request {
                subject: case.name.clone(),
                good: good.map(|good| format!("git:{good}")),
                bad: Some(format!("git:{bad}")),
                sources: Sources { repo: Some(repository.name.clone()), ..self.request.sources.clone() },
                question: Question { targets, ..Question::default() },
                ..bisect::Request::default()
            };
            return work.write(&id, &search).map(|()| None);
        }
        // A slip in a corrected verdict must stop the pass, and not pass for a history that cannot be searched.
        let damaged = |error: Error| Error::Environment(error.to_string());
        let mut prober = Prober::new(oracle, ends.into(), Some(&work.state(&id))).map_err(damaged)?;
        work.copies(&id)?.iter().try_for_each(|copy| prober.file.take(copy)).map_err(damaged)?;
        Ok(Some(Bisection { state: None, ..commits::bisect(repository, prober)? }))
    }

    /// Before a search is handed out, since only this runner has the head's objects.
    fn revert_first(&self, case: &Case, ends: &[Oid]) -> Result<Option<Bisection>> {
        let (Some(repository), Some(work)) = (&self.lab.repository, self.work) else { return Ok(None) };
        let oracle = Oracle::new(self.lab, case, None);
        let state = work.state(&search_id(&oracle, ends)?);
        commits::revert_first(repository, Prober::new(oracle, ends.into(), Some(&state))?)
    }
}

/// The good end, if it is known, and the bad one.
fn named(ends: &[Oid]) -> (Option<String>, String) {
    (ends.get(1).map(|_| ends[0].to_string()), ends[ends.len() - 1].to_string())
}

fn search_id(oracle: &Oracle, ends: &[Oid]) -> Result<String> {
    let (good, bad) = named(ends);
    Ok(digest::of(&(oracle.question()?, &good, &bad)))
}
