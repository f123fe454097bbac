//! A clone in the store that holds commits only, and fetches trees and files when they are read.
//! The git program does this, since git2 has no partial clones.

use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use git2::Oid;

use crate::base::process::GIT_TOKEN;
use crate::base::retry::Setback;
use crate::base::{Context, Error, Kind, Process, Result, bad_environment, digest, note, regex, retry, variable};

pub fn is_url(place: &str) -> bool {
    let like_scp = place.split_once(':').is_some_and(|(host, _)| host.contains('@') && !host.contains('/'));
    place.contains("://") || like_scp
}

/// The clone's folder, with the remote's branches as they are now.
pub fn update(cx: &Context, url: &str) -> Result<PathBuf> {
    let name = digest::of(&url);
    let mut fresh = false;
    let folder = cx.store.ensure(Kind::Repository, &name, |folder| {
        note!("fetching the commits of {url}");
        fresh = true;
        let clone = ["clone", "--quiet", "--bare", "--filter=tree:0", "--origin=origin"];
        let settings = ["--config", "maintenance.auto=false", "--config", "gc.auto=0"];
        match over_the_network(folder, &[&clone[..], &settings, &["--", url, "."]].concat(), "") {
            Err(Error::Environment(cause)) => {
                bad_environment!(
                    "cannot clone {url} ({}); check the URL and the network",
                    cause.lines().next().unwrap_or_default()
                )
            }
            other => other,
        }
    })?;
    if !fresh {
        let _lock = cx.store.lock(Kind::Repository, &name)?;
        let fetch = ["fetch", "--quiet", "--prune", "--tags", "--force", "origin", "+refs/heads/*:refs/heads/*"];
        if over_the_network(&folder, &fetch, "").is_err() {
            note!("cannot reach {url}; using its branches as they were last fetched");
        }
    }
    Ok(folder)
}

/// If the user's clone is partial, gives it the objects of a repository in the store that has the same
/// remote, and returns that one. git would fetch into the clone itself, which must only be read.
pub fn lend_to(cx: &Context, clone: &git2::Repository) -> Result<Option<PathBuf>> {
    let config = clone.config()?;
    let mut promisors = Vec::new();
    config.entries(Some(r"^remote\..*\.promisor$"))?.for_each(|entry| {
        promisors.push(String::from_utf8_lossy(entry.name_bytes()).into_owned());
    })?;
    let url_of = |key: &String| config.get_string(&format!("{}url", key.strip_suffix("promisor")?)).ok();
    let Some(url) = promisors.iter().filter(|key| config.get_bool(key).unwrap_or(false)).find_map(url_of) else {
        return Ok(None);
    };
    let folder = cx.store.ensure(Kind::Repository, &format!("objects-{}", digest::of(&url)), |folder| {
        let mut config = git2::Repository::init_bare(folder)?.config()?;
        let settings =
            [("remote.origin.url", &*url), ("remote.origin.promisor", "true"), ("maintenance.auto", "false")];
        Ok(settings.into_iter().try_for_each(|(key, value)| config.set_str(key, value))?)
    })?;
    clone.odb()?.add_disk_alternate(&folder.join("objects").to_string_lossy())?;
    Ok(Some(folder))
}

const FETCH: [&str; 4] = ["fetch", "--quiet", "--no-tags", "--no-write-fetch-head"];

/// With its ancestors.
pub fn fetch_commit(folder: &Path, commit: Oid) -> Result<()> {
    over_the_network(folder, &[&FETCH[..], &["origin", &commit.to_string()]].concat(), "")
}

/// A tree comes with the trees below it, but with none of their files.
pub fn fetch_objects(folder: &Path, objects: &[Oid]) -> Result<()> {
    let wanted: String = objects.iter().map(|id| format!("{id}\n")).collect();
    let words = [&["-c", "fetch.negotiationAlgorithm=noop"][..], &FETCH, &["--filter=blob:none", "--stdin", "origin"]];
    over_the_network(folder, &words.concat(), &wanted)
}

/// Runs git, with the read token for GitHub's host alone. Only its trace shows a `Retry-After`.
fn over_the_network(folder: &Path, arguments: &[&str], input: &str) -> Result<()> {
    let [passing, retry_after] = [
        r"error: (408|429|5\d\d)|HTTP (408|429|5\d\d)|curl (18|28|52|55|56|92) |early EOF|reset by peer|Empty reply",
        r"(?i)Recv header: retry-after:(.*)",
    ]
    .map(regex);
    retry::with_backoff(|| {
        let trace = tempfile::NamedTempFile::new()?;
        let mut git = Process::git(folder).env("GIT_TRACE_CURL", trace.path()).env("GIT_TRACE_CURL_NO_DATA", "1");
        if let Some(token) = variable(GIT_TOKEN) {
            let server = variable("GITHUB_SERVER_URL").unwrap_or("https://github.com".into());
            let header =
                format!("Authorization: Basic {}", BASE64_STANDARD.encode(format!("x-access-token:{}", token.trim())));
            git = git
                .env("WARPWATCH_HEADER", header)
                .arg(format!("--config-env=http.{server}.extraHeader=WARPWATCH_HEADER"));
        }
        match git.args(arguments).reading(input)?.output() {
            Err(Error::Environment(cause)) if passing.is_match(&cause) => {
                let trace = String::from_utf8_lossy(&fs_err::read(trace.path())?).into_owned();
                let retry_after = retry_after.captures_iter(&trace).last().map(|found| found[1].to_owned());
                Ok(Err(Setback { is_throttled: cause.contains(" 429"), cause, retry_after }))
            }
            other => other.map(|_| Ok(())),
        }
    })
}
