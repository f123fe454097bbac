//! From a problem to patches that work: generators offer candidates, and one judge decides.

mod branch;
pub mod commits;
mod checks;
mod comparison;
mod expectations;
mod generators;
mod judge;
mod lit_test;
pub mod propose;
mod real_code;
mod relevance;
pub mod repair;
mod scope;
mod selection;
mod suites;
mod trial;
mod verification;

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use git2::Oid;

pub use self::branch::NewBranch;
pub use self::comparison::Tests;
pub use self::generators::carried::WHOLE;
pub use self::generators::revert::PART;
pub use self::generators::series::is_already_fixed;
pub use self::judge::Judge;
pub use self::real_code::RealCode;
pub use self::scope::Breadth;
pub use self::verification::{State, Verification};
use crate::base::Result;
use crate::bisect::code::Finding;
use crate::case::Case;
use crate::history::Repository;
use crate::lab::Lab;
use crate::tree::merge::Conflict;
use crate::tree::{Patch, Tree};

/// A tree with a bug, and what is known that could fix it.
pub struct Problem<'a> {
    pub lab: &'a Lab<'a>,
    pub tree: Tree,
    /// None of them may be lost. Where a commit is the lead, the first is the one to cure.
    cases: Vec<Case>,
    lead: Lead<'a>,
    /// Whether to stop at the first verified patch.
    pub wants_only_one: bool,
}

pub enum Lead<'a> {
    /// The commit that broke the case.
    Culprit(Oid),
    /// The commit that fixed it elsewhere, and where that history and the tree's part.
    Fix { commit: Oid, parted: Oid },
    /// The lines of another tree that cure it.
    Lines { finding: &'a Finding, from: &'a Tree, is_newer: bool },
    /// Somebody's diff, with no manifest.
    Bare { patch: &'a Patch, breadth: Breadth },
    /// The tree's legalization tables, from which `repair` makes its own candidates.
    Tables,
    /// Somebody's patches, to be applied together. Those that do not fit are merged from the tree `written_on`.
    Series { patches: &'a [Patch], breadth: Breadth, written_on: Option<Tree> },
}

/// What a generator offers to the judge.
#[derive(Default)]
struct Candidate {
    name: String,
    summary: String,
    /// Each with the names of the cases that it claims to cure.
    patches: Vec<(Patch, BTreeSet<String>)>,
    /// Upstream's tests that it must not lose, each with any pattern that narrows it.
    suites: BTreeMap<String, Option<String>>,
    breadth: Breadth,
    /// The files of real code that it is meant to reject, each with the reason.
    breaks: BTreeMap<String, String>,
    /// For a generated patch, the test that was made from the reproducer, and the folder of the tests most like it.
    proof: Option<String>,
    like: Option<&'static str>,
    /// The paths that its culprit touched, whose tests must pass too.
    culprits_files: Vec<String>,
    /// Then they are run before any real code is compiled.
    may_well_lose_tests: bool,
}

/// Why there is nothing worth judging.
enum Refusal {
    Conflicts(Vec<Conflict>),
    DoesNotBuild(String),
    Other(String),
}

impl<'a> Problem<'a> {
    /// Of the `others`, those that the case's compiler can run must lose nothing.
    pub fn of_case(lab: &'a Lab, tree: Tree, case: &Case, others: &[Case], lead: Lead<'a>) -> Self {
        let others = others.iter().filter(|other| other.name != case.name && case.needs.covers(&other.needs));
        Self { lab, tree, cases: [case].into_iter().chain(others).cloned().collect(), lead, wants_only_one: false }
    }

    /// Every generator's candidates, judged. The verified ones come first, and of those the smallest.
    pub fn solve(&self, judge: &Judge) -> Result<Vec<Verification>> {
        let mut results = Vec::new();
        for generate in generators::ALL {
            results.extend(generate(self, judge)?);
        }
        results.sort_by_key(|result| result.state != State::Verified);
        Ok(results)
    }

    fn repository(&self) -> &Rc<Repository> {
        self.lab.repository.as_ref().expect("a commit is of a repository")
    }
}
