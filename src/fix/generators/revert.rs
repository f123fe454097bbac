//! The revert of a culprit, and the least of it that cures the case.

use git2::Oid;

use crate::base::{Result, note};
use crate::bisect::subset;
use crate::fix::{Judge, Lead, Problem, Refusal, State, Verification};
use crate::tree::diff::{self, Hunk};
use crate::tree::mail::{Mail, Message, OWN_NAME};
use crate::tree::{Patch, Tree, carry, reach};

/// Ends the name of a revert that leaves some hunks in.
pub const PART: &str = "-part";

struct Revert<'a> {
    problem: &'a Problem<'a>,
    judge: &'a Judge<'a>,
    culprit: Oid,
}

pub fn generate(problem: &Problem, judge: &Judge) -> Result<Vec<Verification>> {
    let Lead::Culprit(culprit) = problem.lead else { return Ok(Vec::new()) };
    let revert = Revert { problem, judge, culprit };
    let whole = carry::revert(problem.lab.cx, problem.repository(), culprit, &|_| true, &problem.tree)?;
    let text = match &whole {
        Ok(whole) => whole.series[0].diff().to_vec(),
        Err(_) => revert.hunks_that_merge()?,
    };
    let all = diff::split(&text);
    let mut results = Vec::from_iter(revert.least_part(&all, whole.is_ok())?);
    if problem.wants_only_one && results.iter().any(|part| part.state == State::Verified) {
        return Ok(results);
    }
    results.push(match whole {
        Ok(_) => revert.submit(&Vec::from_iter(&all), true)?,
        Err(conflicts) => Verification::refused(&name(culprit, true), &problem.tree, Refusal::Conflicts(conflicts)),
    });
    Ok(results)
}

impl Revert<'_> {
    fn submit(&self, hunks: &[&Hunk], is_whole: bool) -> Result<Verification> {
        self.problem.submit(self.judge, &self.patch(hunks, is_whole)?, self.culprit)
    }

    /// `None` if that is no less than the whole revert.
    fn least_part(&self, all: &[Hunk], is_whole: bool) -> Result<Option<Verification>> {
        let reaches =
            |hunk: &&Hunk| reach::is_input(&hunk.path) && reach::matters(&hunk.path, &self.problem.cases[0].needs);
        let reaching = Vec::from_iter(all.iter().filter(reaches));
        let those = |chosen: &[usize]| Vec::from_iter(chosen.iter().map(|&index| reaching[index]));
        if reaching.is_empty() {
            return Ok(None);
        }
        let least = subset::smallest(reaching.len(), |chosen| {
            note!("reverting {} of its {} hunk(s) in the compiler", chosen.len(), reaching.len());
            self.problem.cure(&self.patch(&those(chosen), false)?).map(|cure| cure.is_ok())
        })?;
        if is_whole && least.len() == reaching.len() {
            return Ok(None);
        }
        let mut part = those(&least);
        let result = self.submit(&part, false)?;
        // The tests that the culprit taught to expect these hunks go back with them.
        part.extend(all.iter().filter(|hunk| result.tests.iter().any(|tests| tests.lost.contains(&hunk.path))));
        if part.len() == least.len() {
            return Ok(Some(result));
        }
        self.submit(&part, false).map(Some)
    }

    /// Later commits may have changed the innocent hunks only.
    fn hunks_that_merge(&self) -> Result<Vec<u8>> {
        let (Problem { lab, tree, .. }, repository) = (self.problem, self.problem.repository());
        let (text, from) = (repository.diff(self.culprit, true, &|_| true)?, Tree::of_commit(repository, self.culprit));
        let merge = |hunks: &[&Hunk]| carry::onto_tree(lab.cx, &self.patch(hunks, false)?, &from, tree);
        let (all, mut kept) = (diff::split(&text), Vec::new());
        for hunk in &all {
            kept.extend(merge(&[hunk])?.is_ok().then_some(hunk));
        }
        if kept.is_empty() {
            return Ok(Vec::new());
        }
        Ok(merge(&kept)?.map_or(Vec::new(), |merged| merged.series[0].diff().to_vec()))
    }

    fn patch(&self, hunks: &[&Hunk], is_whole: bool) -> Result<Patch> {
        let (verb, what) = if is_whole { ("Revert", "") } else { ("Partly revert", "part of ") };
        let message = Message {
            subject: format!("{verb} \"{}\"", self.problem.repository().title(self.culprit)?),
            body: format!("This reverts {what}commit {}.\n\nThe new test has failed since that commit.", self.culprit),
        };
        Ok(Patch::of(
            &name(self.culprit, is_whole),
            vec![Mail::new(OWN_NAME, &message, &diff::join(hunks.iter().copied()))],
        ))
    }
}

fn name(culprit: Oid, is_whole: bool) -> String {
    format!("revert-{:.12}{}", culprit.to_string(), if is_whole { "" } else { PART })
}
