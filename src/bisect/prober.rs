//! Gets the results that a search asks for: by running them here, or by handing them out.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;

use git2::Oid;

use super::oracle::Oracle;
use super::search::{Costs, Direction, Search, Step, Tally, Weights};
use super::state::{Record, StateFile};
use super::{Bisection, CONFIDENCE, Outcome, Probe, Proof};
use crate::base::{Error, Result, note};
use crate::case::Verdict;

/// How often a commit that gives no verdict is run before an answer rests on that. An end gets twice as many.
const TRIES: u32 = 3;

/// Why a search stops before it has an answer. Run again on the same state, it comes to the same point.
pub enum Halt {
    HandOut(Vec<Oid>),
    /// Its results allow no more than this.
    Ended(Box<Bisection>),
    Failed(Error),
}

impl From<Bisection> for Halt {
    fn from(result: Bisection) -> Self {
        Self::Ended(Box::new(result))
    }
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

pub type Flow<T> = Result<T, Halt>;

pub struct Prober<'a> {
    pub oracle: Oracle<'a>,
    pub file: StateFile<'a>,
    /// Those that the user named.
    pub ends: Vec<Oid>,
    pub confidence: f64,
    /// The one that may end the search.
    pub proof: Proof,
    /// How many probes to hand out at a time, if none is to run here.
    pub hands_out: Option<usize>,
    /// Whether a revert that cures the bad end has been put to the proof.
    pub has_announced: bool,
    ran_here: HashSet<Oid>,
}

impl<'a> Prober<'a> {
    pub fn new(oracle: Oracle<'a>, ends: Vec<Oid>, state: Option<&Path>) -> Result<Self> {
        let file = StateFile::open(oracle.lab.cx, state, oracle.question()?, &ends)?;
        Ok(Self {
            oracle,
            file,
            ends,
            confidence: CONFIDENCE,
            proof: Proof::Pair,
            hands_out: None,
            has_announced: false,
            ran_here: HashSet::new(),
        })
    }

    /// One more run of each.
    pub fn run(&mut self, commits: &[Oid]) -> Flow<()> {
        if self.hands_out.is_some() {
            return Err(Halt::HandOut(commits.to_vec()));
        }
        Ok(commits.iter().try_for_each(|&commit| self.run_once(commit))?)
    }

    /// A first run of each that has had none.
    pub fn run_new(&mut self, commits: &[Oid]) -> Flow<()> {
        let new = Vec::from_iter(commits.iter().copied().filter(|&commit| self.file.state.of(commit).is_none()));
        if new.is_empty() { Ok(()) } else { self.run(&new) }
    }

    /// An answer does not rest on an earlier process's runs, since the case may read files that have changed.
    /// Says whether there were any.
    pub fn run_again_if_remembered(&mut self, commits: &[Oid]) -> Result<bool> {
        let is_remembered = |commit: &Oid| {
            !self.ran_here.contains(commit) && self.file.state.of(*commit).is_some_and(|record| !record.is_corrected())
        };
        let remembered =
            Vec::from_iter(commits.iter().copied().filter(|it| self.hands_out.is_none() && is_remembered(it)));
        for &commit in &remembered {
            let run = self.ask(commit)?;
            self.file.update(|state| state.replace(run))?;
        }
        Ok(!remembered.is_empty())
    }

    /// What a runner does with a commit that was handed to it.
    pub fn answer(&mut self, commit: Oid) -> Result<Probe> {
        let mut left = self.file.state.runs_each;
        loop {
            self.run_once(commit)?;
            left = left.saturating_sub(1);
            let is_done = |it: &&Record| if it.verdict().is_decisive() { left == 0 } else { !self.is_unlucky(it) };
            if let Some(record) = self.file.state.of(commit).filter(is_done) {
                return Ok(record.probe.clone());
            }
        }
    }

    /// Runs those of the commits that gave no verdict and deserve another try. Says whether there were any.
    pub fn try_again(&mut self, commits: &[Oid]) -> Flow<bool> {
        let unlucky = self.file.state.probes.iter().filter(|record| self.is_unlucky(record));
        let unlucky = unlucky.filter_map(|record| record.probe.cell.toolchain.parse().ok());
        let unlucky = Vec::from_iter(unlucky.filter(|it| commits.contains(it)).take(self.hands_out.unwrap_or(1)));
        if unlucky.is_empty() { Ok(false) } else { self.run(&unlucky).map(|()| true) }
    }

    fn is_unlucky(&self, record: &Record) -> bool {
        let is_end = self.ends.iter().any(|end| end.to_string() == record.probe.cell.toolchain);
        self.confidence > 0.0 && record.deserves_another_try(if is_end { 2 * TRIES } else { TRIES })
    }

    fn run_once(&mut self, commit: Oid) -> Result<()> {
        let run = self.ask(commit)?;
        self.file.update(|state| state.add(run))
    }

    fn ask(&mut self, commit: Oid) -> Result<Record> {
        let state = &self.file.state;
        let run = self.oracle.ask(commit, state.pinned.as_ref(), self.ends.contains(&commit))?;
        let (name, verdict) = (commit.to_string(), run.verdict());
        match state.of(commit).map(Record::verdict) {
            None => note!("{name:.12} is {verdict}"),
            Some(Verdict::Good) if verdict == Verdict::Bad => note!("{name:.12} is bad after all"),
            Some(_) => {}
        }
        self.ran_here.insert(commit);
        Ok(run)
    }

    pub fn tallies(&self, positions: &HashMap<Oid, usize>) -> BTreeMap<usize, Tally> {
        let placed =
            |record: &Record| Some((*positions.get(&record.probe.cell.toolchain.parse().ok()?)?, record.probe.tally()));
        self.file.state.probes.iter().filter_map(placed).collect()
    }

    pub fn search<'s>(
        &self,
        weights: &'s Weights,
        direction: Direction,
        tallies: &'s BTreeMap<usize, Tally>,
    ) -> Search<'s> {
        Search { weights, direction, doubt: 1.0 - self.confidence, tallies }
    }

    /// Whether a commit is good, to the search's confidence, given one that is meant to be bad.
    /// `None` if either gives no verdict, or the bug is too rare to tell.
    pub fn is_good(&mut self, commit: Oid, bad: Oid) -> Flow<Option<bool>> {
        if commit == bad {
            return Ok(Some(false));
        }
        let (pair, weights) = ([commit, bad], Weights::new([1.0; 2]));
        loop {
            let tallies = self.tallies(&pair.into_iter().zip(0..).collect());
            match self.search(&weights, Direction::Break, &tallies).next(self.hands_out.unwrap_or(1), &Costs::default())
            {
                Step::Test(positions) => self.run(&Vec::from_iter(positions.iter().map(|&position| pair[position])))?,
                Step::Found(_) => return Ok(Some(true)),
                Step::WrongEnds([Some(true), Some(true)]) => return Ok(Some(false)),
                _ if self.try_again(&pair)? => {}
                _ => return Ok(None),
            }
        }
    }

    /// The result for ends that are not one good and one bad.
    pub fn wrong_ends(&self, good: Oid, bad: Oid) -> Bisection {
        let verdict = |end| self.file.state.of(end).map_or(Verdict::Untestable, Record::verdict);
        let flaky = self.file.state.of(good).map(|record| &record.probe).filter(|probe| probe.is_flaky());
        match ([verdict(good), verdict(bad)], flaky) {
            ([Verdict::Bad, Verdict::Good], _) => {
                Bisection::new(Outcome::Inconsistent, "the --good end is bad and the --bad end is good; swap them")
            }
            ([Verdict::Bad, Verdict::Bad], Some(probe)) => Bisection::new(
                Outcome::Inconsistent,
                format!("the good end, {good}, is bad on {} of {} runs; choose another", probe.bad_runs, probe.runs),
            ),
            ([one, other], _) if one == other && one.is_decisive() => {
                Bisection::new(Outcome::NoChange, format!("both ends are {one}"))
            }
            ([Verdict::Good, Verdict::Bad], _) => {
                Bisection::new(Outcome::Range, "the bug shows too seldom to be sure that the good end is good")
            }
            ([one, other], _) => Bisection::new(
                Outcome::Range,
                format!("the good end is {one} and the bad end is {other}; choose ends that give a verdict"),
            ),
        }
    }

    /// Adds the evidence to a result, or says which probes are wanted.
    pub fn conclude(mut self, result: Flow<Bisection>) -> Result<Bisection> {
        let result = match result {
            Err(Halt::Failed(error)) => return Err(error),
            Err(Halt::HandOut(commits)) => {
                let tallies = self.file.state.probes.iter().map(|record| record.probe.tally()).enumerate().collect();
                let runs = self.search(&Weights::new([]), Direction::Break, &tallies).runs_that_settle();
                self.file.update(|state| state.runs_each = runs)?;
                let next = commits.iter().map(Oid::to_string).collect();
                Bisection { next, ..Bisection::new(Outcome::Range, "the search waits for probes") }
            }
            Err(Halt::Ended(result)) => self.file.finish().map(|()| *result)?,
            Ok(result) => self.file.finish().map(|()| result)?,
        };
        let (state, case) = (self.file.state, self.oracle.case);
        Ok(Bisection {
            case: Some(case.name.clone()),
            target: Some(case.target.clone()),
            probes: state.superseded.into_iter().chain(state.probes.into_iter().map(|record| record.probe)).collect(),
            hints: state.hints,
            compiles: crate::build::compiles(),
            confidence: Some(self.confidence),
            state: Some(self.file.path),
            ..result
        })
    }
}
