//! Decides whether a patch works: its cases turn good, the same build without it leaves them bad,
//! and upstream's related tests lose nothing.

use std::collections::BTreeSet;
use std::fmt;
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::lit::{self, Outcome, Results};
use super::{Manifest, Patch};
use crate::build::{self, Manner};
use crate::check::{self, Cell, Memory, Subject, Verdict};
use crate::error::{Error, Result, bad_input};
use crate::provide::Provider;
use crate::recipe::{self, Case};
use crate::source::{Tree, differences};
use crate::store::files;
use crate::toolchain::{Backend, Needs, Spec, Tool, Toolchain};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum State {
    Verified,
    Failed,
    DoesNotApply,
    AlreadyFixed,
}

impl fmt::Display for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Verified => "verified",
            Self::Failed => "failed",
            Self::DoesNotApply => "does-not-apply",
            Self::AlreadyFixed => "already-fixed",
        })
    }
}

#[derive(Debug, Serialize)]
pub struct Verification {
    pub name: String,
    pub summary: String,
    pub toolchain: String,
    pub state: State,
    /// The series for `git am`, once it is verified.
    pub path: Option<PathBuf>,
    pub reason: Option<String>,
    /// How both compilers were made.
    pub made: Option<String>,
    pub before: Vec<Cell>,
    pub after: Vec<Cell>,
    pub tests: Option<Tests>,
}

#[derive(Debug, Serialize)]
pub struct Tests {
    pub suites: Vec<String>,
    pub ran: usize,
    pub unsupported: usize,
    pub passed_before: usize,
    pub passed_after: usize,
    /// With the patch, whether or not it is to blame.
    pub failing: Vec<String>,
    /// Those that passed and no longer do, and those that the patch adds or changes and that fail.
    pub lost: Vec<String>,
}

impl Tests {
    fn compare(suites: &[String], before: &Results, after: &Results, touched: &BTreeSet<&String>) -> Self {
        let those = |results: &Results, outcome| -> BTreeSet<String> {
            results.iter().filter(|(_, found)| **found == outcome).map(|(test, _)| test.clone()).collect()
        };
        let [passed, failing, unsupported] =
            [Outcome::Passed, Outcome::Failed, Outcome::Unsupported].map(|outcome| those(after, outcome));
        let passed_before = those(before, Outcome::Passed);
        let mut lost = &passed_before - &passed;
        lost.extend(failing.iter().filter(|test| touched.contains(test)).cloned());
        Self {
            suites: suites.to_vec(),
            ran: passed.len() + failing.len(),
            unsupported: unsupported.len(),
            passed_before: passed_before.len(),
            passed_after: passed.len(),
            failing: failing.into_iter().collect(),
            lost: lost.into_iter().collect(),
        }
    }
}

impl Verification {
    pub fn is_finding(&self) -> bool {
        matches!(self.state, State::Failed | State::DoesNotApply)
    }
}

/// Verifies the patch on one tree, and writes it into `out` if it passes.
pub fn verify(provider: &Provider, spec: &Spec, patch: &Patch, out: &Path, memory: Memory) -> Result<Verification> {
    let Some(manifest) = &patch.manifest else {
        bad_input!(
            "nothing says what {} should fix; put it in a folder with a patch.toml, and name that folder",
            patch.name
        );
    };
    let cases = recipe::select(provider.cx, std::slice::from_ref(&manifest.recipe), &[])?;
    if let Some(unknown) = manifest.fixes.iter().find(|name| !cases.iter().any(|case| is_named(&case.name, name))) {
        bad_input!(
            "patch {} fixes `{unknown}`, which is no case of {}; correct its patch.toml",
            patch.name,
            manifest.recipe
        );
    }
    let tree = provider.tree(spec)?;
    let mut report = Verification {
        name: patch.name.clone(),
        summary: manifest.summary.clone(),
        toolchain: tree.label(),
        state: State::Failed,
        path: None,
        reason: None,
        made: None,
        before: Vec::new(),
        after: Vec::new(),
        tests: None,
    };
    let trial = Trial { provider, manifest, cases, memory };
    (report.state, report.reason) = match trial.run(&tree, patch, &mut report) {
        Ok((state, reason)) => (state, reason),
        Err(error @ Error::DoesNotBuild { .. }) => (State::Failed, Some(error.to_string())),
        Err(error) => return Err(error),
    };
    let path = std::path::absolute(out.join(format!("{}-{:.12}.patch", patch.name, tree.name)))?;
    if report.state == State::Verified {
        files::write_atomically(&path, &patch.mailbox())?;
        report.path = Some(path);
    } else {
        files::remove_if_present(&path)?;
    }
    Ok(report)
}

fn is_named(case: &str, name: &str) -> bool {
    case.rsplit('/').next() == Some(name)
}

struct Trial<'a> {
    provider: &'a Provider<'a>,
    manifest: &'a Manifest,
    cases: Vec<Case>,
    memory: Memory,
}

impl Trial<'_> {
    fn run(&self, tree: &Tree, patch: &Patch, report: &mut Verification) -> Result<(State, Option<String>)> {
        let cx = self.provider.cx;
        let mut manner = self.manner();
        let mut without = build::build(cx, tree, &manner)?;
        report.before = self.check(&without)?;
        if self.own(&report.before).all(|cell| cell.seen.verdict == Verdict::Good) {
            return Ok((State::AlreadyFixed, Some("its cases are good without it".into())));
        }
        let patched = match tree.clone().patched(cx, std::slice::from_ref(patch)) {
            Err(Error::DoesNotApply { detail, .. }) => return Ok((State::DoesNotApply, Some(detail))),
            other => other?,
        };
        let mut with = build::build(cx, &patched, &manner)?;
        for round in 0.. {
            let Some(common) =
                without.record.build().zip(with.record.build()).and_then(|(one, other)| manner.common_to(one, other))
            else {
                break;
            };
            if round == 3 {
                return Ok((State::Failed, Some("the two compilers cannot be built alike; use --profile full".into())));
            }
            manner = common;
            with = build::build(cx, &patched, &manner)?;
            without = build::build(cx, tree, &manner)?;
        }
        report.made = Some(with.record.describe());
        (report.before, report.after) = (self.check(&without)?, self.check(&with)?);
        let mut fault = self.fault_in_cases(&report.before, &report.after);
        if fault.is_none() {
            fault = match self.compare_tests([(tree, &without), (&patched, &with)])? {
                Ok(tests) => fault_in_tests(report.tests.insert(tests)),
                Err(cause) => Some(cause),
            };
        }
        Ok((if fault.is_some() { State::Failed } else { State::Verified }, fault))
    }

    fn manner(&self) -> Manner {
        let tools_for = |suite: &String| {
            if lit::project_of(suite) == "llvm" { vec![Tool::Llc, Tool::Opt] } else { vec![Tool::Clang] }
        };
        let mut manner = check::manner_for(&self.cases, self.provider.profile).for_any_use();
        manner.needs = manner.needs.and(Needs::new(self.manifest.tests.iter().flat_map(tools_for), Backend::GPUS));
        manner
    }

    fn check(&self, toolchain: &Toolchain) -> Result<Vec<Cell>> {
        check::column(self.provider.cx, &self.cases, &Subject::Ready(toolchain.clone()), self.memory)
    }

    fn is_own(&self, cell: &Cell) -> bool {
        self.manifest.fixes.iter().any(|name| is_named(&cell.case, name))
    }

    fn own<'c>(&self, cells: &'c [Cell]) -> impl Iterator<Item = &'c Cell> {
        cells.iter().filter(|cell| self.is_own(cell))
    }

    fn fault_in_cases(&self, before: &[Cell], after: &[Cell]) -> Option<String> {
        if !self.own(before).any(|cell| cell.seen.verdict == Verdict::Bad) {
            return Some("none of its cases is bad without it".into());
        }
        before.iter().zip(after).find_map(|(before, after)| {
            let (was, is) = (before.seen.verdict, after.seen.verdict);
            let at_fault = if self.is_own(after) {
                is != Verdict::Good || !was.is_decisive()
            } else {
                was == Verdict::Good && is != was
            };
            at_fault.then(|| format!("{} on {} is {was} without it and {is} with it", after.case, after.target))
        })
    }

    fn compare_tests(&self, [without, with]: [(&Tree, &Toolchain); 2]) -> Result<Result<Tests, String>> {
        let (cx, suites) = (self.provider.cx, &self.manifest.tests);
        let (before, after) = match (lit::run(cx, without.0, without.1, suites)?, lit::run(cx, with.0, with.1, suites)?)
        {
            (Ok(before), Ok(after)) => (before, after),
            (Err(cause), _) | (_, Err(cause)) => return Ok(Err(cause)),
        };
        let (old, new) = (without.0.list_under(suites)?, with.0.list_under(suites)?);
        Ok(Ok(Tests::compare(suites, &before, &after, &differences(&old, &new).collect())))
    }
}

fn fault_in_tests(tests: &Tests) -> Option<String> {
    if tests.passed_before == 0 {
        Some("none of the tests that it names passes without it, so they show nothing".into())
    } else {
        (!tests.lost.is_empty()).then(|| format!("it fails or removes {}", tests.lost.join(", ")))
    }
}

#[test]
fn a_test_is_lost_when_it_stops_passing_or_is_the_patchs_own_and_fails() {
    use Outcome::*;
    let results = |tests: &[(&str, Outcome)]| tests.iter().map(|&(name, outcome)| (name.to_owned(), outcome)).collect();
    let before = [("kept", Passed), ("broken", Passed), ("removed", Passed), ("disabled", Passed), ("old", Failed)];
    let after = [("kept", Passed), ("broken", Failed), ("disabled", Unsupported), ("old", Failed), ("added", Failed)];
    let tests = Tests::compare(&[], &results(&before), &results(&after), &BTreeSet::from([&"added".to_owned()]));
    assert_eq!(tests.lost, ["added", "broken", "disabled", "removed"]);
    assert_eq!((tests.ran, tests.unsupported, tests.passed_before, tests.passed_after), (4, 1, 4, 1));
}
