//! Gives the verdict of one commit: by a case, or by the user's script.

use std::collections::HashMap;
use std::path::PathBuf;

use git2::Oid;

use super::Probe;
use crate::build::Manner;
use crate::check::{self, Cell, Memory, Observation, Subject, Verdict};
use crate::error::{Error, Result, bad_environment};
use crate::process::{Exit, Process, quote};
use crate::progress::note;
use crate::provide::Provider;
use crate::recipe::Case;
use crate::toolchain::{Build, Spec};

/// A program that follows the rules of `git bisect run`.
pub struct Script {
    pub program: PathBuf,
    pub builds: bool,
}

pub struct Oracle<'a> {
    provider: &'a Provider<'a>,
    case: &'a Case,
    script: Option<&'a Script>,
    pub manner: Manner,
    pub probes: Vec<Probe>,
    /// By toolchain, so that commits that share one cannot disagree.
    seen: HashMap<String, Cell>,
}

#[derive(Clone)]
pub struct Answer {
    pub cell: Cell,
    pub build: Option<Build>,
}

impl<'a> Oracle<'a> {
    pub fn new(provider: &'a Provider, case: &'a Case, script: Option<&'a Script>) -> Self {
        let manner = check::manner_for(std::slice::from_ref(case), provider.profile);
        let manner = if script.is_some() { manner.for_any_use() } else { manner };
        Self { provider, case, script, manner, probes: Vec::new(), seen: HashMap::new() }
    }

    pub fn ask(&mut self, commit: Oid) -> Result<Answer> {
        let builds = self.script.is_none_or(|script| script.builds);
        let spec = Spec::Revision(commit.to_string());
        let subject = match builds.then(|| Subject::provide(self.provider, &spec, &self.manner)).transpose() {
            // At an end, which is asked first, this is the user's mistake. Between the ends it is a skip.
            Err(Error::DoesNotApply { patch, tree, .. }) if self.probes.len() >= 2 => {
                Some(Subject::Broken { label: tree, reason: format!("patch {patch} does not apply"), log: None })
            }
            other => other?,
        };
        let mut cell = match (&subject, self.script) {
            (Some(subject @ Subject::Broken { .. }), _) | (Some(subject), None) => self.by_case(subject)?,
            (_, Some(script)) => self.by_script(script, commit, subject.as_ref())?,
            (None, None) => unreachable!("without a script there is always a build"),
        };
        cell.toolchain = commit.to_string();
        note!("{:.12} is {}", cell.toolchain, cell.seen.verdict);
        self.probes
            .push(Probe { cell: cell.clone(), made: subject.as_ref().map_or("not built".into(), Subject::describe) });
        let toolchain = subject.as_ref().and_then(Subject::toolchain);
        // A long search must not hold every compiler that it has built against the store's limit.
        toolchain.inspect(|toolchain| self.provider.cx.store.release(toolchain.prefix()));
        Ok(Answer { cell, build: toolchain.and_then(|toolchain| toolchain.record.build().cloned()) })
    }

    fn by_case(&mut self, subject: &Subject) -> Result<Cell> {
        let id = subject.toolchain().map_or(subject.label(), |toolchain| &toolchain.record.id);
        if !self.seen.contains_key(id) {
            let cells = check::column(self.provider.cx, std::slice::from_ref(self.case), subject, Memory::RunAfresh)?;
            self.seen.extend(cells.into_iter().map(|cell| (id.to_owned(), cell)));
        }
        Ok(self.seen[id].clone())
    }

    fn by_script(&self, script: &Script, commit: Oid, subject: Option<&Subject>) -> Result<Cell> {
        let mut process =
            Process::new(&script.program).without_env(&["WARPWATCH_BIN"]).env("WARPWATCH_COMMIT", commit.to_string());
        let mut command = format!("WARPWATCH_COMMIT={commit} ");
        if let Some(toolchain) = subject.and_then(Subject::toolchain) {
            process = process.env("WARPWATCH_BIN", &toolchain.bin);
            command += &format!("WARPWATCH_BIN={} ", quote(&toolchain.bin));
        }
        let seen = match process.stream(|line| eprintln!("{line}"))? {
            Exit::Code(0) => Observation::plain(Verdict::Good, None),
            Exit::Code(125) => Observation::plain(Verdict::Untestable, Some("the script skipped it".into())),
            Exit::Code(1..=127) => Observation::plain(Verdict::Bad, None),
            Exit::Code(code) => bad_environment!(
                "the script aborted the search at {commit}, with exit status {code}; it says bad with 1 to 127"
            ),
            Exit::Signal(_) | Exit::TimedOut => bad_environment!(
                "the script was killed at {commit}, which aborts the search; it says bad with 1 to 127"
            ),
        };
        Ok(Cell {
            case: self.case.name.clone(),
            target: self.case.target.clone(),
            toolchain: commit.to_string(),
            seen,
            command: command + &quote(&script.program),
            known: None,
            log: None,
        })
    }
}
