//! Finds where each verdict of a pass changed.

use git2::Oid;

use super::Watch;
use super::state::{Seen, State};
use crate::base::{Error, Release, Result, Version, digest, note};
use crate::bisect::oracle::Oracle;
use crate::bisect::prober::Prober;
use crate::bisect::{Bisection, commits, releases};
use crate::case::{Case, Cell, Question, Verdict};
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
        for pair in tested.windows(2).filter(|pair| row[pair[0].1].seen.verdict != row[pair[1].1].seen.verdict) {
            let [(old, from), (new, to)] = [pair[0], pair[1]];
            let mut subjects = vec![matrix.subjects[from].clone()];
            for major in old.major + 1..new.major {
                subjects.push(Subject::provide(lab, &Spec::Release(Release::Major(major)), &config)?);
            }
            subjects.push(matrix.subjects[to].clone());
            let cells = subjects
                .iter()
                .map(|subject| lab::check(lab.cx, std::slice::from_ref(case), subject, Memory::Remember));
            let found = releases::bisect(&[cells.collect::<Result<Vec<_>>>()?.concat()], &subjects);
            state.remember_releases(case, old.major..new.major, found);
        }
        Ok(())
    }

    /// Searches from the last pass's commit to the first one named, and so on through the others. Says how
    /// many searches it handed out.
    pub(super) fn bisect_commits(&self, case: &Case, specs: &[Spec], row: &[Cell], state: &mut State) -> Result<usize> {
        let Some(repository) = &self.lab.repository else { return Ok(0) };
        let is_step =
            |(spec, cell): &(&Spec, &Cell)| matches!(spec, Spec::Revision(_)) && cell.seen.verdict.is_decisive();
        for (_, cell) in specs.iter().zip(row).filter(is_step) {
            let (verdict, last) = (cell.seen.verdict, state.last_seen(&repository.name, case).cloned());
            let mut broke = last.as_ref().and_then(|last| last.broke.clone());
            if let Some(last) = last.filter(|last| last.verdict != verdict && last.commit != cell.toolchain) {
                let search = || {
                    let (then, now) = (repository.resolve(&last.commit)?, Oid::from_str(&cell.toolchain)?);
                    repository.merge_base(then, now)?;
                    self.search(case, if verdict == Verdict::Bad { [then, now] } else { [now, then] })
                };
                match search() {
                    Ok(None) => return Ok(1),
                    Ok(Some(found)) => state.remember_commits(case, broke.insert(found).clone()),
                    // The branch was rewritten, or another one is watched now.
                    Err(Error::Input(cause)) => note!("{} changed, and cannot be bisected: {cause}", case.name),
                    Err(error) => return Err(error),
                }
            }
            let broke = broke.filter(|_| verdict == Verdict::Bad);
            state.saw(&repository.name, case, Seen { commit: cell.toolchain.clone(), verdict, broke });
            state.save()?;
        }
        Ok(0)
    }

    /// `None` if it is handed out.
    fn search(&self, case: &Case, ends: [Oid; 2]) -> Result<Option<Bisection>> {
        let repository = self.lab.repository.as_ref().expect("commits are of a repository");
        let oracle = Oracle::new(self.lab, case, None);
        let Some(work) = self.work else {
            return commits::bisect(repository, Prober::new(oracle, ends.into(), None)?).map(Some);
        };
        let [good, bad] = ends.map(|end| end.to_string());
        let id = digest::of(&(oracle.question()?, &good, &bad));
        if self.request.hand_out {
            let targets = vec![case.target.parse().map_err(Error::Input)?];
            let search = bisect::Request {
                subject: case.name.clone(),
                good: Some(format!("git:{good}")),
                bad: Some(format!("git:{bad}")),
                sources: Sources { repo: Some(repository.name.clone()), profile: self.lab.profile },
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
}
