//! Commits, ranges and their files. The user's repository is only read.

mod changes;
mod paths;
mod remote;
mod walks;
mod worktree;

use std::collections::BTreeMap;

use git2::{ObjectType, Oid};
use serde::{Deserialize, Serialize};

pub use self::paths::Touched;
use crate::base::{Context, Error, Result, bad_environment, bad_input, without_credentials};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Mode {
    File,
    Executable,
    Link,
}

/// A file's git hash and mode.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Blob(pub String, pub Mode);

pub type Listing = BTreeMap<String, Blob>;

pub struct Repository {
    git: git2::Repository,
    /// The URL without any credentials, or the absolute path.
    pub name: String,
    /// For a partial clone, the repository in the store that fetches what it lacks.
    fetcher: Option<remote::Remote>,
}

impl Repository {
    pub fn open(cx: &Context, place: &str) -> Result<Self> {
        if remote::is_url(place) {
            // What goes from job to job names the watched repository without its credentials.
            let watched = cx.config.bot.watch.as_deref().filter(|url| without_credentials(url) == place);
            let remote = remote::update(cx, watched.unwrap_or(place))?;
            let git = git2::Repository::open_bare(&remote.folder)?;
            return Ok(Self { git, name: without_credentials(place).into(), fetcher: Some(remote) });
        }
        let git = git2::Repository::open(place).map_err(|error| {
            Error::Input(format!(
                "cannot open {place} as a git repository ({}); give --repo a clone of llvm-project, or its URL",
                error.message()
            ))
        })?;
        let fetcher = remote::lend_to(cx, &git)?;
        Ok(Self { git, name: fs_err::canonicalize(place)?.display().to_string(), fetcher })
    }

    /// `A...B` is the merge base, as for `git switch`.
    pub fn resolve(&self, revision: &str) -> Result<Oid> {
        if let Some((one, other)) = revision.split_once("...") {
            return self.merge_base(self.resolve(one)?, self.resolve(other)?);
        }
        // A pull request's head is on no branch. If the remote lacks it too, that is reported below.
        if let (Some(fetcher), true, Ok(commit)) = (&self.fetcher, revision.len() == 40, revision.parse())
            && remote::is_url(&self.name)
            && !self.git.odb()?.exists(commit)
        {
            let _ = fetcher.fetch_commit(commit);
        }
        match self.git.revparse_single(revision).and_then(|object| object.peel_to_commit()) {
            Ok(commit) => Ok(commit.id()),
            Err(error) => bad_input!(
                "unknown revision `{revision}` in {} ({}); check the spelling, or fetch it",
                self.name,
                error.message()
            ),
        }
    }

    pub fn title(&self, commit: Oid) -> Result<String> {
        Ok(String::from_utf8_lossy(self.git.find_commit(commit)?.summary_bytes().unwrap_or_default()).into_owned())
    }

    pub fn descends(&self, commit: Oid, ancestor: Oid) -> bool {
        self.git.graph_descendant_of(commit, ancestor).unwrap_or(false)
    }

    /// Whether the other commit is this one, or is in its history.
    pub fn contains(&self, commit: Oid, other: Oid) -> bool {
        commit == other || self.descends(commit, other)
    }

    pub fn message(&self, commit: Oid) -> Result<String> {
        Ok(String::from_utf8_lossy(self.git.find_commit(commit)?.message_bytes()).into_owned())
    }

    /// When it was committed, in seconds since 1970.
    pub fn time(&self, commit: Oid) -> Result<i64> {
        Ok(self.git.find_commit(commit)?.time().seconds())
    }

    /// As `Name <address>`.
    pub fn author(&self, commit: Oid) -> Result<String> {
        Ok(self.git.find_commit(commit)?.author().to_string())
    }

    /// Those that are here: a shallow clone's oldest commits have none.
    pub fn parents(&self, commit: Oid) -> Result<Vec<Oid>> {
        Ok(self.git.find_commit(commit)?.parents().map(|parent| parent.id()).collect())
    }

    pub fn list(&self, commit: Oid, keep: &dyn Fn(&str) -> bool) -> Result<Listing> {
        let root = self.git.find_commit(commit)?.tree_id();
        self.need(&[root])?;
        let mut listing = Listing::new();
        let mut folders = vec![(String::new(), root)];
        while let Some((folder, id)) = folders.pop() {
            for entry in &self.git.find_tree(id)? {
                let name = String::from_utf8_lossy(entry.name_bytes());
                if matches!(&*name, "." | "..") || name.contains('/') {
                    bad_input!(
                        "commit {commit} has a file named `{name}`, which git itself refuses; check it with `git fsck`"
                    );
                }
                let is_folder = entry.kind() == Some(ObjectType::Tree);
                let path = format!("{folder}{name}{}", if is_folder { "/" } else { "" });
                let mode = match entry.filemode() {
                    0o120_000 => Mode::Link,
                    0o100_755 => Mode::Executable,
                    _ => Mode::File,
                };
                match entry.kind().filter(|_| keep(&path)) {
                    Some(ObjectType::Tree) => folders.push((path, entry.id())),
                    Some(ObjectType::Blob) => drop(listing.insert(path, Blob(entry.id().to_string(), mode))),
                    _ => {}
                }
            }
        }
        Ok(listing)
    }

    pub fn read(&self, blob: Oid) -> Result<Vec<u8>> {
        Ok(self.git.find_blob(blob)?.content().to_vec())
    }

    /// Makes sure that the objects are here, in one request.
    pub fn need(&self, objects: &[Oid]) -> Result<()> {
        let database = self.git.odb()?;
        database.refresh()?;
        let is_missing = |id: &&Oid| !database.exists_ext(**id, git2::OdbLookupFlags::NO_REFRESH);
        let missing: Vec<Oid> = objects.iter().filter(is_missing).copied().collect();
        match (missing.first(), &self.fetcher) {
            (None, _) => Ok(()),
            (Some(_), Some(fetcher)) => fetcher.fetch_objects(&missing),
            (Some(first), None) => bad_environment!("{} lacks the object {first}; check it with `git fsck`", self.name),
        }
    }
}
