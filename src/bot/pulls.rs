//! One draft pull request for each verified patch. Its base is a branch at the commit where the patch was
//! verified, so it shows the patch alone however far the fork's own branches lag.

use serde_json::json;

use super::posts::{Draft, Kind, Posts};
use super::{Place, is_hash, is_name, text};
use crate::base::{Result, note};
use crate::fix::commits::Series;
use crate::fix::propose::Proposal;
use crate::fix::{PART, State, Verification};
use crate::report::{issue, proposal};

pub fn publish(fork: &Place, patches: &[Verification], all: &[Series]) -> Result<()> {
    let pulls = Posts::list(fork, Kind::Pull)?;
    let mut failure = Ok(());
    for patch in patches {
        // A part of a revert and the whole of it are one proposal.
        let name = patch.name.trim_end_matches(PART);
        match (patch.state, all.iter().find(|series| series.name == patch.name), pulls.about(name)) {
            (State::Verified, Some(series), _) => match objection(series) {
                Some(objection) => note!("no pull request is made for {name}: {objection}"),
                // One that GitHub refuses must not hold up the others.
                None => failure = failure.and(propose(fork, &pulls, name, patch, series)),
            },
            (State::AlreadyFixed, _, Some(known)) if known.is_open() => {
                let markdown = &format!("{}\n\n{}", issue::not_needed(patch), known.markdown());
                let draft = Draft { about: name, gist: "closed", markdown };
                pulls.edit(
                    format!("close the pull request for {name}"),
                    &known,
                    &draft,
                    json!({ "state": "closed" }),
                )?
            }
            _ => {}
        }
    }
    failure
}

fn propose(fork: &Place, pulls: &Posts, name: &str, patch: &Verification, series: &Series) -> Result<()> {
    let markdown = &proposal::description(&Proposal {
        title: series.title.clone(),
        messages: series.commits.iter().map(|commit| commit.message.clone()).collect(),
        verifications: vec![patch.clone()],
        ..Proposal::default()
    });
    let (draft, known) = (Draft { about: name, gist: &series.gist, markdown }, pulls.about(name));
    if known.as_ref().is_some_and(|known| known.says(&draft)) {
        return Ok(());
    }
    let (head, base) = (format!("warpwatch/{name}"), format!("warpwatch-base/{name}"));
    if fork.tip(&head)?.is_some_and(|tip| !tip.is_own) {
        note!("a person has pushed to {head} in {}, so it is left alone", fork.name);
        return Ok(());
    }
    let mut tip = fork.commit(&series.base)?;
    for commit in &series.commits {
        tip = fork.add_commit(commit, Some(&tip.commit), Some(&tip.tree))?;
    }
    fork.set_branch(&base, &series.base)?;
    fork.set_branch(&head, &tip.commit)?;
    // The marker changes last, so a run that is killed before this is done again.
    let title = text::title(&series.title);
    match known.filter(|known| known.is_open()) {
        Some(open) => {
            pulls.edit(format!("update the pull request for {name}"), &open, &draft, json!({ "title": title }))
        }
        None => {
            let fields = json!({ "title": title, "head": head, "base": base, "draft": true });
            pulls.create(format!("open a draft pull request for {name}"), &draft, fields)
        }
    }
}

/// The series comes from a job that ran the watched code.
fn objection(series: &Series) -> Option<String> {
    if !is_name(&series.name) || !is_hash(&series.base) {
        return Some("its name cannot be a branch's, or its base is no commit".into());
    }
    let is_source =
        |path: &str| path.split('/').all(|part| !part.starts_with(".git") && !matches!(part, "" | "." | ".."));
    // A workflow on the new branch would run with the fork's secrets.
    let file = series.commits.iter().flat_map(|commit| &commit.files).find(|file| !is_source(&file.path));
    file.map(|file| format!("the bot does not change {}", file.path))
}
