//! What one pass of `watch` leaves for the next.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::sweeps::LastSweep;
use crate::base::{Context, Kind, Lock, Result, bad_environment, digest, files, without_credentials};
use crate::bisect::Bisection;
use crate::case::{Case, Verdict};
use crate::jobs::rounds::Work;

const FORMAT: u32 = 1;

#[derive(Default, Serialize, Deserialize)]
pub struct State {
    #[serde(skip)]
    path: PathBuf,
    /// A pass writes the whole state back, so a second one waits.
    #[serde(skip)]
    _lock: Option<Lock>,
    format: u32,
    /// By the case's name, target and digest.
    cases: BTreeMap<String, History>,
    /// The cases that a repository has had good, by its name and theirs, so that an edit does not forget it.
    #[serde(default)]
    once_good: BTreeSet<[String; 3]>,
    /// In the same way, those that were bad when last run on a repository or a release, searched or not.
    #[serde(default)]
    last_bad: BTreeSet<[String; 3]>,
    /// By repository, the commit of a pass that has begun and not ended.
    #[serde(default)]
    pub unfinished: BTreeMap<String, String>,
    /// By a patch's digest, the last commit that it applied to, from which it can be carried.
    #[serde(default)]
    pub applied: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sweep: Option<LastSweep>,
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
    /// While a search is handed out, its bad end and the revert that is proved to cure that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cure: Option<(String, Bisection)>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Seen {
    pub commit: String,
    pub verdict: Verdict,
    /// If it is bad, and was once seen good, the search between the two.
    pub broke: Option<Bisection>,
    /// Whether that search is being made again.
    #[serde(default)]
    pub is_in_doubt: bool,
}

impl State {
    pub fn load(cx: &Context, work: Option<Work>) -> Result<Self> {
        let path = work.map_or_else(|| cx.store.record("watch", "state.json"), |work| work.0.join("watch.json"));
        let name = format!("watch-{}", digest::of(&std::path::absolute(&path)?.to_string_lossy()));
        let lock = cx.store.lock(Kind::Cache, &name)?;
        let mut state = match files::read_json::<Self>(&path)? {
            Some(state) if state.format != FORMAT => {
                bad_environment!("the state of `watch` has format {}; upgrade warpwatch", state.format)
            }
            state => Self { path, _lock: Some(lock), format: FORMAT, ..state.unwrap_or_default() },
        };
        state.forget_credentials();
        Ok(state)
    }

    /// A state may name a repository by a URL with a password.
    fn forget_credentials(&mut self) {
        fn rename<T>(map: &mut BTreeMap<String, T>) {
            *map =
                std::mem::take(map).into_iter().map(|(url, value)| (without_credentials(&url).into(), value)).collect();
        }
        rename(&mut self.unfinished);
        self.cases.values_mut().for_each(|history| rename(&mut history.last_seen));
        let places = self.once_good.iter().map(|place| place.each_ref().map(|part| without_credentials(part).into()));
        self.once_good = places.collect();
    }

    pub fn save(&self) -> Result<()> {
        files::write_json(&self.path, self)
    }

    pub fn last_seen(&self, repository: &str, case: &Case) -> Option<&Seen> {
        self.cases.get(&key(case))?.last_seen.get(repository)
    }

    /// The same or, if the recipe has been edited since, what was seen before that.
    pub fn last_known(&self, repository: &str, case: &Case) -> Option<&Seen> {
        let mut editions = self.cases.iter().filter(|(key, _)| is_edition_of(key, case));
        self.last_seen(repository, case).or_else(|| editions.find_map(|(_, history)| history.last_seen.get(repository)))
    }

    pub fn was_bad(&self, on: &str, case: &Case) -> bool {
        self.last_bad.contains(&place(on, case))
            || self.last_known(on, case).is_some_and(|it| it.verdict == Verdict::Bad)
    }

    pub fn mark(&mut self, on: &str, case: &Case, verdict: Verdict) {
        match verdict {
            Verdict::Bad => self.last_bad.insert(place(on, case)),
            Verdict::Good => self.last_bad.remove(&place(on, case)),
            Verdict::Other | Verdict::Untestable => false,
        };
    }

    pub fn doubt(&mut self, repository: &str, case: &Case) {
        self.of(case).last_seen.entry(repository.into()).and_modify(|seen| seen.is_in_doubt = true);
    }

    pub fn was_good(&self, repository: &str, case: &Case) -> bool {
        self.once_good.contains(&place(repository, case))
    }

    pub fn saw(&mut self, repository: &str, case: &Case, seen: Seen) {
        self.once_good.extend((seen.verdict == Verdict::Good).then(|| place(repository, case)));
        let mut revert = None;
        for (_, history) in self.cases.iter_mut().filter(|(key, _)| is_edition_of(key, case)) {
            history.last_seen.remove(repository);
            revert = history.revert.take().or(revert);
        }
        let history = self.of(case);
        history.last_seen.insert(repository.into(), seen);
        (history.revert, history.cure) = (revert, None);
    }

    pub fn cure_at(&self, commit: &str, case: &Case) -> Option<&Bisection> {
        self.cases.get(&key(case))?.cure.as_ref().filter(|(end, _)| end == commit).map(|(_, found)| found)
    }

    /// Replaces any earlier search that overlaps this one.
    pub fn remember_releases(&mut self, case: &Case, span: Range<u32>, found: Bisection) {
        let known = &mut self.of(case).releases;
        known.retain(|(other, _)| *other != span && (other.end <= span.start || span.end <= other.start));
        known.push((span, found));
        known.sort_by_key(|(span, _)| span.start);
    }

    pub fn remember_commits(&mut self, case: &Case, found: Bisection) {
        self.forget_commits(case, &found);
        self.of(case).commits.push(found);
    }

    pub fn forget_commits(&mut self, case: &Case, stale: &Bisection) {
        self.of(case).commits.retain(|other| other.candidates != stale.candidates);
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

fn is_edition_of(key: &str, case: &Case) -> bool {
    key.rsplit_once(' ').is_some_and(|(start, _)| start == format!("{} {}", case.name, case.target))
}
