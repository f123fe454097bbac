//! Lines and ranges of commits.

use std::collections::HashSet;

use git2::{Oid, Sort};

use super::Repository;
use crate::base::{Result, bad_input};

impl Repository {
    /// The commit, its first parent, and so on.
    pub fn first_parents(&self, commit: Oid) -> impl Iterator<Item = Oid> {
        let commits = std::iter::successors(self.git.find_commit(commit).ok(), |commit| commit.parent(0).ok());
        commits.map(|commit| commit.id())
    }

    /// The line, if first parents alone lead back to the older commit and no date says otherwise. Unlike git2's
    /// walks, this reads each commit only once however often it is asked.
    fn straight_line(&self, old: Oid, new: Oid) -> Option<Vec<Oid>> {
        let (oldest, mut commit) = (self.git.find_commit(old).ok()?.time().seconds(), self.git.find_commit(new).ok()?);
        let mut line = vec![new];
        while commit.id() != old {
            commit = commit.parent(0).ok().filter(|parent| parent.time().seconds() >= oldest)?;
            line.push(commit.id());
        }
        line.reverse();
        Some(line)
    }

    pub fn merge_base(&self, one: Oid, other: Oid) -> Result<Oid> {
        if let Some(line) = self.straight_line(one, other) {
            return Ok(line[0]);
        }
        match self.git.merge_base(one, other) {
            Ok(base) => Ok(base),
            Err(_) if self.git.is_shallow() => {
                bad_input!("this shallow clone has no path from {one} to {other}; run `git fetch --unshallow`")
            }
            Err(_) => bad_input!("{one} and {other} are unrelated; give two commits of one history"),
        }
    }

    /// Where a major release left the history of a commit, if the clone has one of its tags.
    pub fn branch_point(&self, major: u32, commit: Oid) -> Option<Oid> {
        let tags = self.git.references_glob(&format!("refs/tags/llvmorg-{major}.*")).ok()?;
        let tagged = tags.flatten().last()?.peel_to_commit().ok()?;
        self.git.merge_base(tagged.id(), commit).ok()
    }

    /// The commits that the newer one has and the older one lacks, each after its parents.
    pub fn since(&self, old: Oid, new: Oid) -> Result<Vec<Oid>> {
        let is_plain = |commit: &Oid| self.git.find_commit(*commit).is_ok_and(|commit| commit.parent_count() == 1);
        if let Some(line) = self.straight_line(old, new).filter(|line| line[1..].iter().all(is_plain)) {
            return Ok(line[1..].to_vec());
        }
        let mut walk = self.git.revwalk()?;
        walk.set_sorting(Sort::TOPOLOGICAL | Sort::REVERSE)?;
        walk.push(new)?;
        walk.hide(old)?;
        Ok(walk.collect::<Result<_, _>>()?)
    }

    /// From an ancestor to a commit, with both ends, each a parent of the next: the first, wherever that leads there.
    pub fn line(&self, old: Oid, new: Oid) -> Result<Vec<Oid>> {
        if let Some(line) = self.straight_line(old, new) {
            return Ok(line);
        }
        let mut descendants = HashSet::from([old]);
        for commit in self.since(old, new)? {
            if self.parents(commit)?.iter().any(|parent| descendants.contains(parent)) {
                descendants.insert(commit);
            }
        }
        let (mut line, mut last) = (vec![new], new);
        while last != old {
            let Some(parent) = self.parents(last)?.into_iter().find(|parent| descendants.contains(parent)) else {
                bad_input!("{old} is not in the history of {new}; give two commits of one branch");
            };
            line.push(parent);
            last = parent;
        }
        line.reverse();
        Ok(line)
    }

    /// The merges that brought an ancestor to a commit's first parents, the innermost first.
    pub fn merges_of(&self, ancestor: Oid, commit: Oid) -> Result<Vec<Oid>> {
        let line = self.line(ancestor, commit)?;
        let is_merged = |pair: &&[Oid]| self.first_parents(pair[1]).nth(1) != Some(pair[0]);
        Ok(line.windows(2).filter(is_merged).map(|pair| pair[1]).collect())
    }
}
