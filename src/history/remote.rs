//! A clone in the store that holds commits only, and fetches trees and files when they are read.
//! The git program does this, since git2 has no partial clones.

use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use git2::Oid;

use crate::base::process::GIT_TOKEN;
use crate::base::retry::Setback;
use crate::base::{
    Context, Error, Kind, Process, Result, bad_environment, digest, files, note, patterns, retry, variable,
    without_credentials,
};

patterns! {
    PASSING = r"error: (408|429|5\d\d)|HTTP (408|429|5\d\d)|curl (18|28|52|55|56|92) |early EOF|reset by peer|Empty reply";
    RETRY_AFTER = r"(?i)Recv header: retry-after:(.*)";
    UNREACHABLE = r"Could not resolve|Failed to connect|Couldn't connect|ssh: connect to host|does not appear to be a git repo";
}

const FETCH: [&str; 4] = ["fetch", "--quiet", "--no-tags", "--no-write-fetch-head"];

pub struct Remote {
    /// The repository in the store, which knows the URL without its credentials.
    pub folder: PathBuf,
    url: String,
}

pub fn is_url(place: &str) -> bool {
    let like_scp = place.split_once(':').is_some_and(|(host, _)| host.contains('@') && !host.contains('/'));
    place.contains("://") || like_scp
}

/// The clone, with the remote's branches as they are now.
pub fn update(cx: &Context, url: &str) -> Result<Remote> {
    let (public, mut fresh) = (without_credentials(url), false);
    let name = digest::of(&public);
    let folder = cx.store.ensure(Kind::Repository, &name, |folder| {
        note!("fetching the commits of {public}");
        fresh = true;
        let clone = ["clone", "--quiet", "--bare", "--filter=tree:0", "--origin=origin"];
        let settings = ["--config", "maintenance.auto=false", "--config", "gc.auto=0"];
        let remote = Remote { folder: folder.into(), url: url.into() };
        match remote.git(&[&clone[..], &settings, &["--", &public, "."]].concat(), "") {
            Err(Error::Environment(cause)) => {
                bad_environment!("cannot clone {public} ({}); check the URL and the network", first_line(&cause))
            }
            other => other,
        }
    })?;
    let remote = Remote { folder, url: url.into() };
    if !fresh {
        let _lock = cx.store.lock(Kind::Repository, &name)?;
        remote.remove_stale_locks()?;
        let fetch = ["fetch", "--quiet", "--prune", "--tags", "--force", "origin", "+refs/heads/*:refs/heads/*"];
        match remote.git(&fetch, "") {
            Err(Error::Environment(cause)) if UNREACHABLE.is_match(&cause) => {
                note!("cannot reach {public}; using its branches as they were last fetched");
            }
            Err(Error::Environment(cause)) => bad_environment!(
                "cannot fetch the branches of {public} ({}); try again, or delete {}",
                first_line(&cause),
                remote.folder.display()
            ),
            other => other?,
        }
    }
    Ok(remote)
}

fn first_line(text: &str) -> &str {
    text.lines().next().unwrap_or_default()
}

/// If the user's clone is partial, gives it the objects of a repository in the store that has the same
/// remote, and returns that one. git would fetch into the clone itself, which must only be read.
pub fn lend_to(cx: &Context, clone: &git2::Repository) -> Result<Option<Remote>> {
    let config = clone.config()?;
    let mut promisors = Vec::new();
    config.entries(Some(r"^remote\..*\.promisor$"))?.for_each(|entry| {
        promisors.push(String::from_utf8_lossy(entry.name_bytes()).into_owned());
    })?;
    let url_of = |key: &String| config.get_string(&format!("{}url", key.strip_suffix("promisor")?)).ok();
    let Some(url) = promisors.iter().filter(|key| config.get_bool(key).unwrap_or(false)).find_map(url_of) else {
        return Ok(None);
    };
    let public = without_credentials(&url);
    let folder = cx.store.ensure(Kind::Repository, &format!("objects-{}", digest::of(&public)), |folder| {
        let mut config = git2::Repository::init_bare(folder)?.config()?;
        let settings =
            [("remote.origin.url", &*public), ("remote.origin.promisor", "true"), ("maintenance.auto", "false")];
        Ok(settings.into_iter().try_for_each(|(key, value)| config.set_str(key, value))?)
    })?;
    clone.odb()?.add_disk_alternate(&folder.join("objects").to_string_lossy())?;
    Ok(Some(Remote { folder, url }))
}

impl Remote {
    /// With its ancestors.
    pub fn fetch_commit(&self, commit: Oid) -> Result<()> {
        self.git(&[&FETCH[..], &["origin", &commit.to_string()]].concat(), "")
    }

    /// A tree comes with the trees below it, but with none of their files.
    pub fn fetch_objects(&self, objects: &[Oid]) -> Result<()> {
        let wanted: String = objects.iter().map(|id| format!("{id}\n")).collect();
        let no_talk = ["-c", "fetch.negotiationAlgorithm=noop"];
        self.git(&[&no_talk[..], &FETCH, &["--filter=blob:none", "--stdin", "origin"]].concat(), &wanted)
    }

    /// References change only under the store's lock, so any lock of git's on them is a killed run's.
    fn remove_stale_locks(&self) -> Result<()> {
        let references = files::under(&self.folder.join("refs"))?.into_iter().map(|file| Path::new("refs").join(file));
        let all = references.chain(["packed-refs.lock", "packed-refs.new", "HEAD.lock"].map(PathBuf::from));
        let mut locks = all.filter(|file| !file.starts_with("refs") || file.extension().is_some_and(|it| it == "lock"));
        locks.try_for_each(|file| files::remove_if_present(&self.folder.join(file)))
    }

    /// The URL's own credentials, or else the read token, for GitHub's host alone.
    fn secret_setting(&self) -> Option<(String, String)> {
        let public = without_credentials(&self.url);
        if public != self.url {
            return Some((format!("url.{}.insteadOf", self.url), public.into_owned()));
        }
        let server = variable("GITHUB_SERVER_URL").unwrap_or("https://github.com".into());
        let secret = BASE64_STANDARD.encode(format!("x-access-token:{}", variable(GIT_TOKEN)?.trim()));
        Some((format!("http.{server}.extraHeader"), format!("Authorization: Basic {secret}")))
    }

    /// Runs git, and again if the network fails it. Only its trace shows a `Retry-After`.
    fn git(&self, arguments: &[&str], input: &str) -> Result<()> {
        let given = variable("GIT_CONFIG_COUNT").and_then(|count| count.parse().ok()).unwrap_or(0_usize);
        retry::with_backoff(|| {
            let trace = tempfile::NamedTempFile::new()?;
            let mut git = Process::git(&self.folder);
            if let Some((key, value)) = self.secret_setting() {
                git = git.env(&format!("GIT_CONFIG_KEY_{given}"), key).env(&format!("GIT_CONFIG_VALUE_{given}"), value);
                git = git.env("GIT_CONFIG_COUNT", (given + 1).to_string());
            }
            let git = git.env("GIT_TRACE_CURL", trace.path()).env("GIT_TRACE_CURL_NO_DATA", "1");
            match git.args(arguments).reading(input)?.output() {
                Err(Error::Environment(cause)) if PASSING.is_match(&cause) => {
                    let trace = String::from_utf8_lossy(&fs_err::read(trace.path())?).into_owned();
                    let retry_after = RETRY_AFTER.captures_iter(&trace).last().map(|found| found[1].to_owned());
                    Ok(Err(Setback { is_throttled: cause.contains(" 429"), cause, retry_after }))
                }
                other => other.map(|_| Ok(())),
            }
        })
    }
}
