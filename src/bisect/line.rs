//! Drives the search along one line of commits, and proves the pair that it finds.

use std::cell::OnceCell;
use std::ops::RangeInclusive;
use std::rc::Rc;

use git2::Oid;

use super::ends::Span;
use super::prober::{Flow, Prober};
use super::search::{Costs, Direction, Step, Tally, Weights};
use super::state::Record;
use super::{Bisection, Outcome};
use crate::base::note;
use crate::build::BuildConfig;
use crate::history::{Repository, Touched};

/// Each new way to build only adds to the last, so a search settles well before this many probes
/// have been made again.
const MOST_REBUILT: usize = 32;

pub struct Line<'h, 'a> {
    pub repository: &'h Rc<Repository>,
    pub prober: &'h mut Prober<'a>,
    /// Oldest first, each a parent of the next.
    pub commits: &'h [Oid],
    pub direction: Direction,
    /// Whether the first gives no verdict, and is taken to have the older one.
    pub assumes_the_start: bool,
    /// The commits' paths, once they have been read.
    pub touched: OnceCell<Touched>,
}

impl Line<'_, '_> {
    /// The positions that hold the last change of verdict.
    pub fn narrow(&mut self) -> Flow<RangeInclusive<usize>> {
        let (line, direction, width) = (self.commits, self.direction, self.prober.hands_out.unwrap_or(1));
        let positions = self.positions();
        let (mut weights, mut costs) = (Weights::new(vec![1.0; line.len()]), None::<Costs>);
        loop {
            let mut tallies = self.prober.tallies(&positions);
            if self.assumes_the_start {
                let bad = u32::from(direction == Direction::Fix);
                tallies.insert(0, Tally { good: 1 - bad, bad, certain: true });
            }
            // What the bad end shows decides whom to suspect.
            if costs.is_none() && self.prober.search(&weights, direction, &tallies).window().is_some() {
                let (suspicion, known) = self.suspect()?;
                (weights, costs) = (Weights::new(suspicion), Some(known));
            }
            costs.iter_mut().for_each(|costs| costs.stored.extend(tallies.keys()));
            let search = self.prober.search(&weights, direction, &tallies);
            return match search.next(width, costs.as_ref().unwrap_or(&Costs::default())) {
                Step::Test(wanted) => {
                    self.prober.run(&Vec::from_iter(wanted.iter().map(|&position| line[position])))?;
                    continue;
                }
                Step::Found(1) if self.assumes_the_start => Ok(1..=1),
                Step::Found(found) if self.prove([line[found - 1], line[found]])? => Ok(found..=found),
                Step::Found(_) => continue,
                Step::Hidden(range) if self.prober.try_again(&line[range.clone()])? => continue,
                Step::Hidden(range) => Ok(range),
                Step::WrongEnds(_) if self.prober.try_again(&self.span().ends())? => continue,
                Step::WrongEnds(_) => {
                    let [good, bad] = self.span().ends();
                    Err(self.prober.wrong_ends(good, bad).into())
                }
                Step::Unsure(at) => {
                    let reason = format!("the bug shows too seldom to be sure that {} is good", line[at]);
                    Err(Bisection::new(Outcome::Range, reason).into())
                }
                Step::Unrepeated(at) => {
                    let reason = format!("{} was bad once and never again; correct its verdict in the state", line[at]);
                    Err(Bisection::new(Outcome::Inconsistent, reason).into())
                }
            };
        }
    }

    pub fn span(&self) -> Span {
        Span { old: self.commits[0], new: self.commits[self.commits.len() - 1], direction: self.direction }
    }

    /// Whether two neighbours that differ do so for no other reason. If not yet, the search has more to do.
    fn prove(&mut self, pair: [Oid; 2]) -> Flow<bool> {
        if self.prober.run_again_if_remembered(&pair)? {
            return Ok(false);
        }
        let [Some(parent), Some(culprit)] = pair.map(|commit| self.prober.file.state.of(commit).cloned()) else {
            return Ok(false);
        };
        let is_corrected = parent.is_corrected() || culprit.is_corrected();
        let config = self.prober.oracle.config(self.prober.file.state.pinned.as_ref());
        let common =
            parent.build.as_ref().zip(culprit.build.as_ref()).and_then(|(one, other)| config.common_to(one, other));
        if let Some(common) = common.filter(|_| !is_corrected) {
            if self.prober.file.state.superseded.len() >= MOST_REBUILT {
                return Err(Bisection::new(Outcome::Range, "no two neighbours differ once they are built alike").into());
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
            return self.prober.run(&pair).map(|()| false);
        }
        if self.prober.oracle.script.is_none() && parent.compiler.is_some() && parent.compiler == culprit.compiler {
            let reason = format!("{} and {} have one compiler and two verdicts", pair[0], pair[1]);
            return Err(Bisection::new(Outcome::Inconsistent, reason).into());
        }
        Ok(true)
    }
}
