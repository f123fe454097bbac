//! `round`, and the folder that carries searches from job to job: what to search, what is known, and the runners' results.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use clap::{Args, Subcommand};
use serde::{Deserialize, Serialize};

use super::{Answer, bisect};
use crate::base::{Context, Result, actions, bad_input, digest, files, process};
use crate::bisect::Bisection;
use crate::history::Repository;

const VERSION: u32 = 2;
const PROBES: &str = "probes";

#[derive(Subcommand)]
pub enum Request {
    /// Take the results that have come back, and print the commits to test next
    Plan {
        /// [default: the probes-per-round setting]
        #[arg(long, value_name = "K")]
        probes: Option<NonZeroUsize>,
        #[command(flatten)]
        work: WorkFolder,
    },
    /// Test one of those commits, and leave the result in the work folder's `probes`
    Probe {
        commit: git2::Oid,
        #[command(flatten)]
        work: WorkFolder,
    },
}

#[derive(Args)]
pub struct WorkFolder {
    /// The folder that goes from job to job
    #[arg(long = "work", value_name = "DIR", default_value = "warpwatch-work")]
    pub folder: PathBuf,
}

pub fn run(cx: &Context, request: &Request) -> Result<Answer> {
    match request {
        Request::Plan { probes, work } => {
            plan(cx, Work(&work.folder), probes.unwrap_or(cx.config.bot.probes_per_round))
        }
        Request::Probe { commit, work } => probe(cx, Work(&work.folder), &commit.to_string()),
    }
}

/// Hands out for the first search that needs it. The others of a pass have the same ends, and often the same culprit.
fn plan(cx: &Context, work: Work, probes: NonZeroUsize) -> Result<Answer> {
    let mut next = Vec::new();
    for (id, mut ticket) in pinned(cx, work)? {
        ticket.search.hand_out = Some(probes);
        if let (Answer::OverCommits(step), true) = (bisect::run(cx, &work.resuming(&id, ticket)?)?, next.is_empty()) {
            next = step.next;
        }
    }
    work.remove_copies()?;
    actions::set_output("commits", serde_json::json!(next))?;
    Ok(Answer::HandedOut { next })
}

/// The searches, with hashes for their ends, since a branch may move before the next job.
fn pinned(cx: &Context, work: Work) -> Result<Vec<(String, bisect::Request)>> {
    let mut tickets = work.tickets()?;
    for (id, ticket) in &mut tickets {
        let repository = Repository::open(cx, ticket.sources.repo.as_deref().unwrap_or_default())?;
        for end in ticket.good.iter_mut().chain(&mut ticket.bad) {
            *end = format!("git:{}", repository.resolve(end.trim_start_matches("git:"))?);
        }
        work.write(id, ticket)?;
    }
    Ok(tickets)
}

/// A revert that cures the bad end of the folder's one search, if probes would be dear and there is one.
pub fn revert_first(cx: &Context, work: Work) -> Result<Option<Bisection>> {
    let Some((id, ticket)) = pinned(cx, work)?.pop() else { return Ok(None) };
    bisect::revert_first(cx, &work.resuming(&id, ticket)?)
}

fn probe(cx: &Context, work: Work, commit: &str) -> Result<Answer> {
    process::refuse_write_tokens("`round probe`")?;
    let mut all = Vec::new();
    for (id, ticket) in work.tickets()? {
        if !work.state(&id).exists() {
            bad_input!("nothing is handed out in {}; run `warpwatch round plan` first", work.0.display());
        }
        let (copy, mut request) = (work.copy(&id, commit)?, work.resuming(&id, ticket)?);
        (request.search.state, request.search.probe) = (Some(copy), Some(commit.into()));
        if let Answer::Probed { probes } = bisect::run(cx, &request)? {
            all.extend(probes);
        }
    }
    Ok(Answer::Probed { probes: all })
}

/// A search over commits, for many runners to share.
#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Ticket {
    Typed {
        version: u32,
        search: Box<bisect::Request>,
    },
    /// Version 1, with the subject and its flags as they are typed.
    Words {
        repo: String,
        good: Option<String>,
        bad: String,
        question: Vec<String>,
    },
}

#[derive(Clone, Copy)]
pub struct Work<'a>(pub &'a Path);

impl Work<'_> {
    pub fn write(self, id: &str, search: &bisect::Request) -> Result<()> {
        let ticket = Ticket::Typed { version: VERSION, search: Box::new(search.clone()) };
        files::write_json(&self.0.join(format!("search-{id}.json")), &ticket)
    }

    pub fn tickets(self) -> Result<Vec<(String, bisect::Request)>> {
        let mut tickets = Vec::new();
        for (id, path) in named(self.0, "search-")? {
            let search = match files::read_versioned(&path, VERSION)? {
                Some(Ticket::Words { repo, good, bad, question }) => {
                    let words = ["bisect".into(), format!("--repo={repo}"), format!("--bad=git:{bad}")].into_iter();
                    let words = words.chain(good.map(|good| format!("--good=git:{good}"))).chain(question);
                    super::Request::of_words(&Vec::from_iter(words))?.search().cloned()
                }
                Some(Ticket::Typed { search, .. }) => Some(*search),
                None => None,
            };
            tickets.extend(search.map(|search| (id, search)));
        }
        Ok(tickets)
    }

    pub fn state(self, id: &str) -> PathBuf {
        self.0.join(format!("state-{id}.json"))
    }

    /// Makes a runner's own copy of the state. Another round may test the same commit, under another name.
    pub fn copy(self, id: &str, commit: &str) -> Result<PathBuf> {
        let state = fs_err::read(self.state(id))?;
        let path = self.0.join(PROBES).join(format!("{id}-{commit}-{}.json", digest::of_bytes(&state)));
        files::write_atomically(&path, &state).map(|()| path)
    }

    pub fn copies(self, id: &str) -> Result<Vec<PathBuf>> {
        Ok(named(&self.0.join(PROBES), &format!("{id}-"))?.into_iter().map(|(_, path)| path).collect())
    }

    /// The search with its state here, and every result that has come back.
    pub fn resuming(self, id: &str, mut request: bisect::Request) -> Result<bisect::Request> {
        (request.search.state, request.search.take) = (Some(self.state(id)), self.copies(id)?);
        Ok(request)
    }

    pub fn remove_copies(self) -> Result<()> {
        remove(&self.0.join(PROBES), "")
    }

    pub fn remove_tickets(self) -> Result<()> {
        remove(self.0, "search-")
    }

    pub fn remove_searches(self) -> Result<()> {
        self.remove_tickets()?;
        remove(self.0, "state-")?;
        self.remove_copies()
    }
}

fn remove(folder: &Path, prefix: &str) -> Result<()> {
    named(folder, prefix)?.iter().try_for_each(|(_, path)| files::remove_if_present(path))
}

/// The folder's own `PREFIX*.json` files, each with what the `*` stands for.
fn named(folder: &Path, prefix: &str) -> Result<Vec<(String, PathBuf)>> {
    let middle = |name: PathBuf| {
        let middle = name.to_str()?.strip_prefix(prefix)?.strip_suffix(".json")?;
        (!middle.contains('/')).then(|| (middle.to_owned(), folder.join(&name)))
    };
    Ok(files::under(folder)?.into_iter().filter_map(middle).collect())
}
