//! From the ends that a user names to a line of commits with a good end and a bad one.

use git2::Oid;

use super::prober::{Flow, Prober};
use super::search::Direction;
use super::{Bisection, Outcome, hints};
use crate::base::note;
use crate::case::Verdict;
use crate::history::Repository;

/// With no good end, the first look back is this many commits, and each next one that many times further.
const STRIDE: usize = 8;

pub struct Span {
    /// Oldest first.
    pub line: Vec<Oid>,
    pub direction: Direction,
}

impl Span {
    /// The good end and the bad one.
    pub fn ends(&self) -> [Oid; 2] {
        let (old, new) = (self.line[0], self.line[self.line.len() - 1]);
        if self.direction == Direction::Break { [old, new] } else { [new, old] }
    }
}

/// The line to search, or the result if there is none.
pub fn span(repository: &Repository, prober: &mut Prober, good: Oid, bad: Oid) -> Flow<Result<Span, Bisection>> {
    let base = repository.merge_base(good, bad)?;
    let direction = if base == good {
        Direction::Break
    } else if base == bad {
        Direction::Fix
    } else if prober.is_good(good, bad)? != Some(true) {
        return Ok(Err(prober.wrong_ends(good, bad, &[])));
    } else {
        note!("the ends are on two branches, which part at {base}");
        match prober.is_good(base, bad)? {
            Some(true) => Direction::Break,
            // The change is a fix that only the good end's branch has.
            Some(false) => Direction::Fix,
            None => {
                let reason =
                    format!("the ends' branches part at {base}, which gives no verdict; give ends on one branch");
                return Ok(Err(Bisection::range(&[], reason)));
            }
        }
    };
    let is_break = direction == Direction::Break;
    let mut line = repository.line(base, if is_break { bad } else { good })?;
    if line[0] == base {
        return Ok(Ok(Span { line, direction }));
    }
    // The older end came in through a merge, so the line must start at a commit that behaves as it does:
    // where its branch began, or else the merge.
    if prober.is_good(good, bad)? != Some(true) {
        return Ok(Err(prober.wrong_ends(good, bad, &line[1..])));
    }
    let merge = line.partition_point(|&commit| !repository.descends(commit, base));
    for start in [0, merge] {
        if prober.is_good(line[start], bad)? == Some(is_break) {
            note!("the older end came in through a merge, so the search starts from {}", line[start]);
            return Ok(Ok(Span { line: line.split_off(start), direction }));
        }
    }
    let reason =
        "the older end came in through a merge, and neither that nor the start of its branch behaves as it does";
    Ok(Err(Bisection::range(&line[1..=merge], reason)))
}

/// Looks back from the bad end: to where a good release branched off, and then ever further.
pub fn find_good(repository: &Repository, prober: &mut Prober, bad: Oid) -> Flow<Result<Oid, Bisection>> {
    let mut from = bad;
    if let Some(point) = hints::run_releases(repository, prober, bad, Verdict::Good, &|_| true)? {
        if prober.is_good(point, bad)? == Some(true) {
            return Ok(Ok(point));
        }
        from = point;
    }
    let mut stride = STRIDE;
    while let Some(older) = repository.first_parents(from).take(stride + 1).last().filter(|&older| older != from) {
        if prober.is_good(older, bad)? == Some(true) {
            return Ok(Ok(older));
        }
        match prober.file.state.of(bad).map(|record| record.verdict()) {
            Some(Verdict::Bad) => (from, stride) = (older, stride * STRIDE),
            Some(Verdict::Good) => return Ok(Err(Bisection::new(Outcome::NoChange, "the bad end is good"))),
            _ => return Ok(Err(Bisection::range(&[], "the bad end gives no verdict; choose another"))),
        }
    }
    let reason = format!("no good commit turned up, back to {from}, the oldest in this clone; give --good");
    let is_bad = prober.file.state.of(from).is_some_and(|record| record.verdict() == Verdict::Bad);
    Ok(Err(Bisection::new(if is_bad { Outcome::NoChange } else { Outcome::Range }, reason)))
}
