//! What one pass of `watch` leaves for the next.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::Context;
use crate::bisect::Bisection;
use crate::check::Verdict;
use crate::error::{Result, bad_environment};
use crate::recipe::Case;
use crate::store::files;

const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
pub struct State {
    format: u32,
    /// By the case's name, target and digest: an edited case starts afresh.
    cases: BTreeMap<String, History>,
}

#[derive(Default, Serialize, Deserialize)]
struct History {
    /// By repository.
    last_seen: BTreeMap<String, Seen>,
    /// With the major releases that each search went from and to.
    releases: Vec<(Range<u32>, Bisection)>,
    commits: Vec<Bisection>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Seen {
    pub commit: String,
    pub verdict: Verdict,
}

impl State {
    pub fn load(cx: &Context) -> Result<Self> {
        match files::read_json::<Self>(&cx.store.record("watch", "state.json"))? {
            Some(state) if state.format != FORMAT => {
                bad_environment!("the state of `watch` has format {}; upgrade warpwatch", state.format)
            }
            state => Ok(state.unwrap_or(Self { format: FORMAT, cases: BTreeMap::new() })),
        }
    }

    pub fn save(&self, cx: &Context) -> Result<()> {
        files::write_json(&cx.store.record("watch", "state.json"), self)
    }

    pub fn last_seen(&self, repository: &str, case: &Case) -> Option<Seen> {
        self.cases.get(&key(case))?.last_seen.get(repository).cloned()
    }

    pub fn saw(&mut self, repository: &str, case: &Case, commit: &str, verdict: Verdict) {
        self.of(case).last_seen.insert(repository.into(), Seen { commit: commit.into(), verdict });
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

    fn of(&mut self, case: &Case) -> &mut History {
        self.cases.entry(key(case)).or_default()
    }
}

fn key(case: &Case) -> String {
    format!("{} {} {}", case.name, case.target, case.digest)
}
