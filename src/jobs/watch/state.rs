//! What one pass of `watch` leaves for the next.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::base::{Context, Result, bad_environment, files};
use crate::bisect::Bisection;
use crate::case::{Case, Verdict};
use crate::jobs::rounds::Work;

const FORMAT: u32 = 1;

#[derive(Default, Serialize, Deserialize)]
pub struct State {
    #[serde(skip)]
    path: PathBuf,
    format: u32,
    /// By the case's name, target and digest: an edited case starts afresh.
    cases: BTreeMap<String, History>,
    /// The cases that a repository has had good, by its name and theirs, so that an edit does not forget it.
    #[serde(default)]
    once_good: BTreeSet<[String; 3]>,
    /// By repository, the commit of a pass that has begun and not ended.
    #[serde(default)]
    pub unfinished: BTreeMap<String, String>,
    /// By a patch's digest, the last commit that it applied to, from which it can be carried.
    #[serde(default)]
    pub applied: BTreeMap<String, String>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct History {
    /// By repository.
    last_seen: BTreeMap<String, Seen>,
    /// With the major releases that each search went from and to.
    releases: Vec<(Range<u32>, Bisection)>,
    commits: Vec<Bisection>,
    /// The name of the last revert that was made for the case.
    pub revert: Option<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Seen {
    pub commit: String,
    pub verdict: Verdict,
    /// If it is bad, and was once seen good, the search between the two.
    pub broke: Option<Bisection>,
}

impl State {
    pub fn load(cx: &Context, work: Option<Work>) -> Result<Self> {
        let path = work.map_or_else(|| cx.store.record("watch", "state.json"), |work| work.0.join("watch.json"));
        match files::read_json::<Self>(&path)? {
            Some(state) if state.format != FORMAT => {
                bad_environment!("the state of `watch` has format {}; upgrade warpwatch", state.format)
            }
            state => Ok(Self { path, format: FORMAT, ..state.unwrap_or_default() }),
        }
    }

    pub fn save(&self) -> Result<()> {
        files::write_json(&self.path, self)
    }

    pub fn last_seen(&self, repository: &str, case: &Case) -> Option<&Seen> {
        self.cases.get(&key(case))?.last_seen.get(repository)
    }

    pub fn was_good(&self, repository: &str, case: &Case) -> bool {
        self.once_good.contains(&place(repository, case))
    }

    pub fn saw(&mut self, repository: &str, case: &Case, seen: Seen) {
        self.once_good.extend((seen.verdict == Verdict::Good).then(|| place(repository, case)));
        self.of(case).last_seen.insert(repository.into(), seen);
    }

    /// Replaces any earlier search that overlaps this one.
    pub fn remember_releases(&mut self, case: &Case, span: Range<u32>, found: Bisection) {
        let known = &mut self.of(case).releases;
        known.retain(|(other, _)| *other != span && (other.end <= span.start || span.end <= other.start));
        known.push((span, found));
        known.sort_by_key(|(span, _)| span.start);
    }

    pub fn remember_commits(&mut self, case: &Case, found: Bisection) {
        let known = &mut self.of(case).commits;
        known.retain(|other| other.candidates != found.candidates);
        known.push(found);
    }

    pub fn bisections_of(&self, cases: &[Case]) -> Vec<Bisection> {
        let histories = cases.iter().filter_map(|case| self.cases.get(&key(case)));
        histories
            .flat_map(|history| history.releases.iter().map(|(_, found)| found).chain(&history.commits))
            .cloned()
            .collect()
    }

    pub fn of(&mut self, case: &Case) -> &mut History {
        self.cases.entry(key(case)).or_default()
    }
}

fn place(repository: &str, case: &Case) -> [String; 3] {
    [repository, &case.name, &case.target].map(str::to_owned)
}

fn key(case: &Case) -> String {
    format!("{} {} {}", case.name, case.target, case.digest)
}
