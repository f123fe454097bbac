//! The file that holds all that a search has learnt. A person may correct a `verdict` in it.

use std::path::{Path, PathBuf};

use git2::Oid;
use serde::{Deserialize, Serialize};

use super::{Hint, Probe};
use crate::base::{Context, Error, Kind, Result, bad_input, digest, files, note};
use crate::build::BuildConfig;
use crate::case::{Stage, Verdict};
use crate::toolchain::BuildInfo;

const VERSION: u32 = 1;
/// How many more runs of a commit may give no verdict than give one.
const SPARE_SKIPS: u32 = 6;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct State {
    version: u32,
    /// A digest of the case and of how it is built.
    question: String,
    /// One for each commit.
    pub probes: Vec<Record>,
    /// Those that were made again, to be built alike.
    pub superseded: Vec<Probe>,
    pub hints: Vec<Hint>,
    /// Whether reverts were tried on the bad end before any other commit was built.
    pub has_tried_reverts: bool,
    /// The functions of the crash, once they have been looked for.
    pub stack: Option<Vec<String>>,
    /// How to build, once a culprit and its parent have had to be made alike.
    #[serde(rename = "likeness")]
    pub pinned: Option<BuildConfig>,
    /// How often to run each commit that is handed out.
    pub runs_each: u32,
    /// A digest of the verdicts when the search ended, which shows whether they have been corrected since.
    finished: Option<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Record {
    #[serde(flatten)]
    pub probe: Probe,
    /// The toolchain's name in the store.
    pub compiler: Option<String>,
    pub build: Option<BuildInfo>,
    /// The runs after the first that gave no verdict.
    #[serde(default)]
    pub skips: u32,
}

impl Record {
    pub fn verdict(&self) -> Verdict {
        self.probe.cell.seen.verdict
    }

    /// A verdict that the runs do not bear out is a person's.
    pub fn is_corrected(&self) -> bool {
        self.probe.tally().certain || (!self.verdict().is_decisive() && self.probe.runs > 0)
    }

    /// Whether it gave no verdict, and may only have been unlucky. A failed build is the tree's own fault.
    pub fn deserves_another_try(&self, tries: u32) -> bool {
        let was_built = self.probe.cell.seen.stage != Some(Stage::Build);
        !self.verdict().is_decisive() && !self.is_corrected() && was_built && self.skips + 1 < tries
    }
}

impl State {
    pub fn of(&self, commit: Oid) -> Option<&Record> {
        let commit = commit.to_string();
        self.probes.iter().find(|record| record.probe.cell.toolchain == commit)
    }

    /// Counts one more run. One bad run makes a commit bad.
    pub fn add(&mut self, run: Record) {
        let Some(known) = self.probes.iter_mut().find(|known| known.probe.cell.toolchain == run.probe.cell.toolchain)
        else {
            return self.probes.push(run);
        };
        let Probe { runs, bad_runs, seconds, .. } = known.probe;
        known.probe.seconds = seconds + run.probe.seconds;
        match (known.verdict(), run.verdict()) {
            _ if known.is_corrected() => {}
            (_, Verdict::Other | Verdict::Untestable) if runs > 0 && known.skips < runs + SPARE_SKIPS => {
                known.skips += 1
            }
            (Verdict::Bad, _) => (known.probe.runs, known.probe.bad_runs) = (runs + 1, bad_runs + run.probe.bad_runs),
            (_, verdict) => {
                let runs = if verdict.is_decisive() { runs + 1 } else { 0 };
                let probe = Probe { runs, seconds: known.probe.seconds, ..run.probe };
                *known = Record { probe, skips: known.skips + u32::from(runs == 0), ..run };
            }
        }
    }

    /// Of the commit's earlier runs, keeps only their time.
    pub fn replace(&mut self, run: Record) {
        for known in self.probes.iter_mut().filter(|known| known.probe.cell.toolchain == run.probe.cell.toolchain) {
            let seconds = known.probe.seconds + run.probe.seconds;
            *known = run.clone();
            known.probe.seconds = seconds;
        }
    }

    /// Takes what a runner has added to its copy. Taking a copy twice changes nothing.
    fn take(&mut self, copy: Self) {
        if copy.pinned != self.pinned {
            return;
        }
        let evidence = |it: &Record| (it.probe.bad_runs > 0, it.skips, it.probe.runs);
        for theirs in copy.probes {
            match self.probes.iter_mut().find(|ours| ours.probe.cell.toolchain == theirs.probe.cell.toolchain) {
                Some(ours) if evidence(&theirs) > evidence(ours) && !ours.is_corrected() => *ours = theirs,
                Some(_) => {}
                None => self.probes.push(theirs),
            }
        }
    }

    fn verdicts(&self) -> String {
        digest::of(&Vec::from_iter(self.probes.iter().map(|record| (&record.probe.cell.toolchain, record.verdict()))))
    }
}

pub struct StateFile<'a> {
    cx: &'a Context,
    pub path: PathBuf,
    question: String,
    pub state: State,
}

impl<'a> StateFile<'a> {
    /// A file that the user names is always resumed. One in the store is, unless its search has ended and
    /// nobody has corrected it: a script's answers may have changed since. Earlier corrections are kept.
    pub fn open(cx: &'a Context, named: Option<&Path>, question: String, ends: &[Oid]) -> Result<Self> {
        let name = format!("{}.json", digest::of(&(&question, Vec::from_iter(ends.iter().map(Oid::to_string)))));
        let path = named.map_or_else(|| Ok(cx.store.record("searches", &name)), std::path::absolute)?;
        let mut file = Self { cx, path, question, state: State::default() };
        file.update(|state| {
            if state.finished.take() == Some(state.verdicts()) && named.is_none() {
                let corrected = std::mem::take(&mut state.probes).into_iter().filter(Record::is_corrected);
                *state = State { probes: corrected.collect(), ..State::default() };
            }
        })?;
        if named.is_none() {
            let verb = if file.state.probes.is_empty() { "is kept in" } else { "resumes from" };
            note!("the search {verb} {}", file.path.display());
        }
        Ok(file)
    }

    /// Changes the file as it is now, since another process or a person may have written it.
    pub fn update(&mut self, change: impl FnOnce(&mut State)) -> Result<()> {
        let _lock = self.cx.store.lock(Kind::Cache, &format!("search-{}", digest::of(&self.path.to_string_lossy())))?;
        self.state = if self.path.exists() { self.read(&self.path)? } else { State::default() };
        change(&mut self.state);
        (self.state.version, self.state.question) = (VERSION, self.question.clone());
        files::write_json(&self.path, &self.state)
    }

    pub fn take(&mut self, copy: &Path) -> Result<()> {
        let copy = self.read(copy)?;
        self.update(|state| state.take(copy))
    }

    pub fn finish(&mut self) -> Result<()> {
        self.update(|state| state.finished = Some(state.verdicts()))
    }

    fn read(&self, path: &Path) -> Result<State> {
        let text = fs_err::read_to_string(path).map_err(|error| Error::Input(error.to_string()))?;
        let path = path.display();
        match serde_json::from_str::<State>(text.trim_start_matches('\u{feff}')) {
            Err(error) => bad_input!("{path} is not the state of a search ({error}); correct or delete it"),
            Ok(state) if state.version > VERSION => {
                bad_input!(
                    "{path} has format version {}, and this warpwatch reads {VERSION}; upgrade warpwatch",
                    state.version
                )
            }
            Ok(state) if state.question != self.question => {
                bad_input!("{path} is not the state of a search with this input, flags and script; name another file")
            }
            Ok(state) => Ok(state),
        }
    }
}
