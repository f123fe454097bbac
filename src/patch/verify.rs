//! Decides whether a patch works: its cases turn good, the same build without it leaves them bad,
//! and upstream's related tests lose nothing.

use std::fmt;
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::comparison::Tests;
use super::lit::{self, Outcome, Results};
use super::{Manifest, Patch};
use crate::build::{self, Manner};
use crate::check::{self, Cell, Memory, Subject, Verdict};
use crate::error::{Error, Result, bad_input};
use crate::provide::Provider;
use crate::recipe::{self, Case};
use crate::source::Tree;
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
        let patched = tree.clone().patched(cx, std::slice::from_ref(patch));
        let suites = lit::with_own_tests(&self.manifest.tests, patched.as_ref().unwrap_or(tree));
        let mut manner = self.manner(&suites);
        let mut without = build::build(cx, tree, &manner)?;
        report.before = self.check(&without)?;
        if self.own(&report.before).all(|cell| cell.seen.verdict == Verdict::Good) {
            return Ok((State::AlreadyFixed, Some("its cases are good without it".into())));
        }
        let patched = match patched {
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
            fault = match (lit::run(cx, tree, &without, &suites)?, lit::run(cx, &patched, &with, &suites)?) {
                (Ok(before), Ok(after)) => {
                    let touched = patched.patched_files().map(|(path, _)| path).collect();
                    let tests = report.tests.insert(Tests::compare(&suites, &before, &after, &touched));
                    self.empty_suite(&after).or_else(|| tests.fault())
                }
                (Err(cause), _) | (_, Err(cause)) => Some(cause),
            };
        }
        Ok((if fault.is_some() { State::Failed } else { State::Verified }, fault))
    }

    fn manner(&self, suites: &[String]) -> Manner {
        let needs_of = |suite: &String| match lit::project_of(suite) {
            "llvm" => Needs::new([Tool::Llc, Tool::Opt], Backend::GPUS),
            // Without the host's back end, lit would skip many of the CUDA tests.
            _ => Needs::new([Tool::Clang], Backend::ALL),
        };
        let mut manner = check::manner_for(&self.cases, self.provider.profile).for_any_use();
        manner.needs = suites.iter().map(needs_of).fold(manner.needs, Needs::and);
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

    fn empty_suite(&self, results: &Results) -> Option<String> {
        let ran = |suite: &&String| {
            results.iter().any(|(test, outcome)| Path::new(test).starts_with(suite) && *outcome != Outcome::Unsupported)
        };
        let empty = self.manifest.tests.iter().find(|suite| !ran(suite))?;
        Some(format!("no test in {empty} ran; correct `tests` in its patch.toml"))
    }
}
