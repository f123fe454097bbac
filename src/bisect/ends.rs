//! From the ends that a user names to a commit and its ancestor, of which one is good and one is bad.

use git2::Oid;

use super::prober::{Flow, Prober};
use super::search::Direction;
use super::{Bisection, Outcome, hints};
use crate::base::note;
use crate::case::Verdict;
use crate::history::Repository;

/// With no good end, the first look back is this many commits, and each next one that many times further.
const STRIDE: usize = 8;

#[derive(Clone, Copy)]
pub struct Span {
    pub old: Oid,
    pub new: Oid,
    pub direction: Direction,
}

impl Span {
    /// The good end and the bad one.
    pub fn ends(self) -> [Oid; 2] {
        if self.direction == Direction::Break { [self.old, self.new] } else { [self.new, self.old] }
    }

    pub fn older_verdict(self) -> Verdict {
        if self.direction == Direction::Break { Verdict::Good } else { Verdict::Bad }
    }
}

pub fn span(repository: &Repository, prober: &mut Prober, good: Oid, bad: Oid) -> Flow<Span> {
    let base = repository.merge_base(good, bad)?;
    let direction = if base == good {
        Direction::Break
    } else if base == bad {
        Direction::Fix
    } else if prober.is_good(good, bad)? != Some(true) {
        return Err(prober.wrong_ends(good, bad).into());
    } else {
        note!("the ends are on two branches, which part at {base}");
        match prober.is_good(base, bad)? {
            Some(true) => Direction::Break,
            // The change is a fix that only the good end's branch has.
            Some(false) => Direction::Fix,
            None => {
                let reason =
                    format!("the ends' branches part at {base}, which gives no verdict; give ends on one branch");
                return Err(Bisection::new(Outcome::Range, reason).into());
            }
        }
    };
    Ok(Span { old: base, new: if direction == Direction::Break { bad } else { good }, direction })
}

/// Looks back from the bad end: to where a good release branched off, and then ever further.
pub fn find_good(repository: &Repository, prober: &mut Prober, bad: Oid) -> Flow<Oid> {
    let mut from = bad;
    if let Some(point) = hints::run_releases(repository, prober, bad, Verdict::Good, &|_| true)? {
        if prober.is_good(point, bad)? == Some(true) {
            return Ok(point);
        }
        from = point;
    }
    let mut stride = STRIDE;
    while let Some(older) = repository.first_parents(from).take(stride + 1).last().filter(|&older| older != from) {
        if prober.is_good(older, bad)? == Some(true) {
            return Ok(older);
        }
        match prober.file.state.of(bad).map(|record| record.verdict()) {
            Some(Verdict::Bad) => (from, stride) = (older, stride * STRIDE),
            Some(Verdict::Good) => return Err(Bisection::new(Outcome::NoChange, "the bad end is good").into()),
            _ => return Err(Bisection::new(Outcome::Range, "the bad end gives no verdict; choose another").into()),
        }
    }
    let reason = format!("no good commit turned up, back to {from}, the oldest in this clone; give --good");
    let is_bad = prober.file.state.of(from).is_some_and(|record| record.verdict() == Verdict::Bad);
    Err(Bisection::new(if is_bad { Outcome::NoChange } else { Outcome::Range }, reason).into())
}
