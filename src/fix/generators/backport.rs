//! Carries a fix to an older tree, with the earlier commits that it needs.

use std::collections::BTreeSet;

use git2::Oid;

use crate::base::{Result, note, regex};
use crate::fix::{Judge, Lead, Problem, Refusal, Verification};
use crate::history::Touched;
use crate::tree::diff::{self, Line};
use crate::tree::{Patch, carry};

const MOST_COMMITS: usize = 12;
/// How many commits before the fix are read for a name that the older tree lacks.
const COMMITS_READ: usize = 2000;

struct Backport<'a> {
    problem: &'a Problem<'a>,
    /// From where the two trees part, to the fix.
    line: &'a [Oid],
    touched: &'a Touched,
}

pub fn generate(problem: &Problem, judge: &Judge) -> Result<Vec<Verification>> {
    let Lead::Fix { commit, parted } = problem.lead else { return Ok(Vec::new()) };
    let series = if parted == commit {
        Err(Refusal::Conflicts(Vec::new()))
    } else {
        let line = &problem.repository().line(parted, commit)?;
        Backport { problem, line, touched: &problem.repository().touched(problem.lab.cx, line)? }.series()?
    };
    Ok(vec![match series {
        Ok(patch) => problem.submit(judge, &patch, commit)?,
        Err(refusal) => Verification::refused(&format!("backport-{:.12}", commit.to_string()), &problem.tree, refusal),
    }])
}

impl Backport<'_> {
    fn series(&self) -> Result<Result<Patch, Refusal>> {
        let fix = self.line.len() - 1;
        let mut chosen = BTreeSet::from([fix]);
        let mut patch = loop {
            let (position, refusal) = match self.attempt(&chosen)? {
                Ok(patch) => break patch,
                Err(stopped) => stopped,
            };
            let needed = match &refusal {
                _ if chosen.len() == MOST_COMMITS => None,
                Refusal::Conflicts(conflicts) if !conflicts.is_empty() => {
                    self.in_the_way(position, &conflicts[0].file, &chosen)?
                }
                Refusal::DoesNotBuild(reason) => self.introducer(reason, &chosen)?,
                _ => None,
            };
            let Some(needed) = needed else { return Ok(Err(refusal)) };
            note!("the fix may need {:.12}", self.line[needed].to_string());
            chosen.insert(needed);
        };
        // With only one guess, the fix has been tried alone already.
        for guess in Vec::from_iter(chosen.range(..fix).copied().filter(|_| chosen.len() > 2)) {
            let fewer = &chosen - &BTreeSet::from([guess]);
            if let Ok(shorter) = self.attempt(&fewer)? {
                (chosen, patch) = (fewer, shorter);
            }
        }
        Ok(Ok(patch))
    }

    /// The series if it cures the case, or the commit where it stopped.
    fn attempt(&self, chosen: &BTreeSet<usize>) -> Result<Result<Patch, (usize, Refusal)>> {
        let (cx, fix) = (self.problem.lab.cx, self.line.len() - 1);
        let (mut tree, mut patch) = (self.problem.tree.clone(), Patch::of("", Vec::new()));
        for &position in chosen {
            match carry::pick(cx, self.problem.repository(), self.line[position], &tree)? {
                Ok(next) => {
                    tree = tree.with(cx, &next)?;
                    patch = Patch::of(&next.name, [patch.series, next.series].concat());
                }
                // The older tree has had it backported.
                Err(conflicts) if conflicts.is_empty() && position != fix => {}
                Err(conflicts) => return Ok(Err((position, Refusal::Conflicts(conflicts)))),
            }
        }
        Ok(self.problem.cure(&patch)?.map(|_| patch).map_err(|refusal| (fix, refusal)))
    }

    /// The last earlier commit that wrote lines which this one expects in the file, or else that touched it.
    fn in_the_way(&self, position: usize, file: &str, chosen: &BTreeSet<usize>) -> Result<Option<usize>> {
        let expected = self.lines(position, &[Line::Removed, Line::Kept], &|path| path == file)?;
        let earlier =
            (1..position).rev().filter(|at| !chosen.contains(at) && self.touched.of(*at).any(|path| path == file));
        for at in earlier.clone() {
            if !self.lines(at, &[Line::Added], &|path| path == file)?.is_disjoint(&expected) {
                return Ok(Some(at));
            }
        }
        Ok(earlier.max())
    }

    /// The first commit to write a name that the compiler's complaint quotes first.
    fn introducer(&self, complaint: &str, chosen: &BTreeSet<usize>) -> Result<Option<usize>> {
        let Some(quoted) = complaint.split(['\'', '‘', '’']).nth(1) else { return Ok(None) };
        let name = regex(&format!(r"\b{}\b", regex::escape(quoted)));
        let fix = self.line.len() - 1;
        let own: BTreeSet<&str> = chosen.iter().flat_map(|&position| self.touched.of(position)).collect();
        let may_declare = |path: &str| own.contains(path) || [".h", ".td", ".def"].iter().any(|it| path.ends_with(it));
        for at in (fix.saturating_sub(COMMITS_READ).max(1)..fix).filter(|at| !chosen.contains(at)) {
            let adds_file = self.touched.of(at).any(|path| path.ends_with(&format!("/{quoted}")));
            let declares = self.touched.of(at).any(may_declare);
            if adds_file
                || (declares && self.lines(at, &[Line::Added], &may_declare)?.iter().any(|line| name.is_match(line)))
            {
                return Ok(Some(at));
            }
        }
        Ok(None)
    }

    /// The lines of a commit's diff that are of these kinds, and hold more than punctuation.
    fn lines(&self, position: usize, kinds: &[Line], keep: &dyn Fn(&str) -> bool) -> Result<BTreeSet<String>> {
        let text = self.problem.repository().diff(self.line[position], false, keep)?;
        Ok(diff::texts(&text, kinds).filter(|text| text.contains(char::is_alphanumeric)).map(Into::into).collect())
    }
}
