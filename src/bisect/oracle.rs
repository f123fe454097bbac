//! Gives the verdict of one commit: by a case, or by the user's script.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use git2::Oid;

use super::Probe;
use super::state::Record;
use crate::base::{Error, Exit, Process, Result, Stopwatch, actions, bad_environment, digest, quote};
use crate::build::BuildConfig;
use crate::case::{Case, Cell, written};
use crate::lab::{Lab, Subject, check_one};
use crate::run::script::meaning_of;
use crate::toolchain::{BuildInfo, Profile, Spec};
use crate::tree::Patch;

/// A program that follows the rules of `git bisect run`.
pub struct Script {
    pub program: PathBuf,
    pub builds: bool,
}

pub struct Oracle<'a> {
    pub lab: &'a Lab<'a>,
    pub case: &'a Case,
    pub script: Option<&'a Script>,
    /// What each commit was built into, so that another run need not read its tree again.
    built: HashMap<(Oid, Option<BuildConfig>), Subject>,
}

impl<'a> Oracle<'a> {
    pub fn new(lab: &'a Lab, case: &'a Case, script: Option<&'a Script>) -> Self {
        Self { lab, case, script, built: HashMap::new() }
    }

    pub fn builds(&self) -> bool {
        self.script.is_none_or(|script| script.builds)
    }

    pub fn config(&self, pinned: Option<&BuildConfig>) -> BuildConfig {
        let config = self.lab.config_for(std::slice::from_ref(self.case));
        let config = if self.script.is_some() { config.for_any_use() } else { config };
        match pinned.cloned() {
            Some(BuildConfig { profile, from_tree, .. }) => {
                // A later commit may be past a change of version, where it can be no overlay.
                let from_source = profile != Profile::Overlay;
                let profile = if from_source { profile } else { config.profile };
                BuildConfig { profile, from_tree, exact: true, from_source, ..config }
            }
            None => config,
        }
    }

    /// One run. At an end, a `--patch` that does not fit is the user's mistake, and elsewhere it is a skip.
    pub fn ask(&mut self, commit: Oid, pinned: Option<&BuildConfig>, is_end: bool) -> Result<Record> {
        let start = Stopwatch::start();
        let subject = match self.builds().then(|| self.subject(commit, pinned)).transpose() {
            Err(Error::DoesNotApply { patch, tree, .. }) if !is_end => {
                Some(Subject::Broken { label: tree, reason: format!("patch {patch} does not apply"), log: None })
            }
            other => other?,
        };
        let cell = Cell { toolchain: commit.to_string(), ..self.verdict_of(commit, subject.as_ref())? };
        let made = subject.as_ref().map_or("not built".into(), Subject::describe);
        let record = subject.as_ref().and_then(Subject::toolchain).map(|toolchain| &toolchain.record);
        Ok(Record {
            probe: Probe::once(cell, made, start.seconds()),
            skips: 0,
            compiler: record.map(|record| record.id.clone()),
            build: record
                .and_then(|record| record.build())
                .map(|build| BuildInfo { recompiled: [].into(), ..build.clone() }),
        })
    }

    pub fn subject(&mut self, commit: Oid, pinned: Option<&BuildConfig>) -> Result<Subject> {
        let key = (commit, pinned.cloned());
        let is_there = |subject: &&Subject| subject.toolchain().is_some_and(|toolchain| toolchain.bin.exists());
        if let Some(subject) = self.built.get(&key).filter(is_there) {
            return Ok(subject.clone());
        }
        let subject = Subject::provide(self.lab, &Spec::Revision(commit.to_string()), &self.config(pinned))?;
        self.built.insert(key, subject.clone());
        Ok(subject)
    }

    pub fn verdict_of(&self, commit: Oid, subject: Option<&Subject>) -> Result<Cell> {
        let cx = self.lab.cx;
        let cell = match (subject, self.script) {
            (Some(subject @ Subject::Broken { .. }), _) | (Some(subject), None) => check_one(cx, self.case, subject)?,
            (_, Some(script)) => self.by_script(script, commit, subject)?,
            (None, None) => unreachable!("without a script there is always a build"),
        };
        // A long search must not hold every compiler that it has built against the store's limit.
        subject.and_then(Subject::toolchain).inspect(|toolchain| cx.store.release(toolchain.prefix()));
        Ok(cell)
    }

    /// Changes with anything but the commit that can change a verdict, and is the same on every machine.
    pub fn question(&self) -> Result<String> {
        let Case { steps, good, bad, timeout, digest: of_recipe, .. } = self.case;
        let script = self.script.map(|script| fs_err::read(&script.program)).transpose()?;
        let files = Vec::from_iter(self.case.sources()?.into_values().chain(script).map(|it| digest::of_bytes(&it)));
        let patches = Vec::from_iter(self.lab.patches.iter().map(Patch::digest));
        let words = steps.iter().map(|step| (step.tool, written(&step.words, Path::new(""), Path::new("-"))));
        let evidence = good.iter().chain([bad]).map(|evidence| {
            let texts = |patterns: &[regex::Regex]| Vec::from_iter(patterns.iter().map(ToString::to_string));
            (evidence.ending, texts(&evidence.matching), texts(&evidence.without))
        });
        let (words, evidence) = (Vec::from_iter(words), Vec::from_iter(evidence));
        Ok(digest::of(&(of_recipe, words, evidence, timeout, files, patches, self.lab.profile, self.builds())))
    }

    fn by_script(&self, script: &Script, commit: Oid, subject: Option<&Subject>) -> Result<Cell> {
        let mut process = Process::trusted(&script.program)
            .without_env(&["WARPWATCH_BIN"])
            .env("WARPWATCH_COMMIT", commit.to_string())
            .env("WARPWATCH_INPUT", self.case.folder.join(&self.case.inputs[0]));
        let mut command = format!("WARPWATCH_COMMIT={commit} ");
        if let Some(toolchain) = subject.and_then(Subject::toolchain) {
            process = process.env("WARPWATCH_BIN", &toolchain.bin);
            command += &format!("WARPWATCH_BIN={} ", quote(&toolchain.bin));
        }
        let seen = match process.stream(|line| eprintln!("{}", actions::inert(line)))? {
            exit if let Some(seen) = meaning_of(exit) => seen,
            Exit::Code(code) => bad_environment!(
                "the script aborted the search at {commit}, with exit status {code}; it says bad with 1 to 127"
            ),
            Exit::Signal(_) | Exit::TimedOut => bad_environment!(
                "the script was killed at {commit}, which aborts the search; it says bad with 1 to 127"
            ),
        };
        Ok(Cell::new(self.case, &commit.to_string(), seen, command + &quote(&script.program)))
    }
}
