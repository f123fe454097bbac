//! Commits, ranges and their files. The user's repository is only read.

mod changes;
mod paths;
mod remote;

use std::collections::BTreeMap;
use std::path::PathBuf;

use git2::{ObjectType, Oid};
use serde::{Deserialize, Serialize};

pub use self::paths::Touched;
use crate::base::{Context, Error, Result, bad_environment, bad_input};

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
    /// The URL, or the absolute path.
    pub name: String,
    /// For a partial clone, the repository in the store that fetches what it lacks.
    fetcher: Option<PathBuf>,
}

impl Repository {
    pub fn open(cx: &Context, place: &str) -> Result<Self> {
        if remote::is_url(place) {
            let folder = remote::update(cx, place)?;
            let git = git2::Repository::open_bare(&folder)?;
            return Ok(Self { git, name: place.into(), fetcher: Some(folder) });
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
            let _ = remote::fetch_commit(fetcher, commit);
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

    pub fn message(&self, commit: Oid) -> Result<String> {
        Ok(String::from_utf8_lossy(self.git.find_commit(commit)?.message_bytes()).into_owned())
    }

    /// As `Name <address>`.
    pub fn author(&self, commit: Oid) -> Result<String> {
        Ok(self.git.find_commit(commit)?.author().to_string())
    }

    /// Those that are here: a shallow clone's oldest commits have none.
    pub fn parents(&self, commit: Oid) -> Result<Vec<Oid>> {
        Ok(self.git.find_commit(commit)?.parents().map(|parent| parent.id()).collect())
    }

    /// The commit, its first parent, and so on.
    pub fn first_parents(&self, commit: Oid) -> impl Iterator<Item = Oid> {
        let commits = std::iter::successors(self.git.find_commit(commit).ok(), |commit| commit.parent(0).ok());
        commits.map(|commit| commit.id())
    }

    /// The line, if first parents alone lead back to the older commit and no date says otherwise. Unlike git2's
    /// walks, this reads each commit only once however often it is asked.
    fn straight_line(&self, old: Oid, new: Oid) -> Option<Vec<Oid>> {
        let (oldest, mut commit) = (self.git.find_commit(old).ok()?.time().seconds(), self.git.find_commit(new).ok()?);
        let mut line = vec![new];
        while commit.id() != old {
            commit = commit.parent(0).ok().filter(|parent| parent.time().seconds() >= oldest)?;
            line.push(commit.id());
        }
        line.reverse();
        Some(line)
    }

    pub fn merge_base(&self, one: Oid, other: Oid) -> Result<Oid> {
        if let Some(line) = self.straight_line(one, other) {
            return Ok(line[0]);
        }
        match self.git.merge_base(one, other) {
            Ok(base) => Ok(base),
            Err(_) if self.git.is_shallow() => {
                bad_input!("this shallow clone has no path from {one} to {other}; run `git fetch --unshallow`")
            }
            Err(_) => bad_input!("{one} and {other} are unrelated; give two commits of one history"),
        }
    }

    /// Where a major release left the history of a commit, if the clone has one of its tags.
    pub fn branch_point(&self, major: u32, commit: Oid) -> Option<Oid> {
        let tags = self.git.references_glob(&format!("refs/tags/llvmorg-{major}.*")).ok()?;
        let tagged = tags.flatten().last()?.peel_to_commit().ok()?;
        self.git.merge_base(tagged.id(), commit).ok()
    }

    /// The first-parent commits from an ancestor to a commit, oldest first and with both ends.
    ///
    /// When the ancestor came in through a merge, the line starts where the two diverged.
    pub fn line(&self, old: Oid, new: Oid) -> Result<Vec<Oid>> {
        if let Some(line) = self.straight_line(old, new) {
            return Ok(line);
        }
        let mut walk = self.git.revwalk()?;
        walk.push(new)?;
        walk.hide(old)?;
        let since: std::collections::HashSet<Oid> = walk.collect::<Result<_, _>>()?;
        let mut line = vec![new];
        while let Some(&last) = line.last().filter(|last| since.contains(last)) {
            match self.git.find_commit(last)?.parent_id(0) {
                Ok(parent) => line.push(parent),
                Err(_) => bad_input!(
                    "{old} was merged into {new} from another history; give a commit from `git log --first-parent`"
                ),
            }
        }
        line.reverse();
        Ok(line)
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
            (Some(_), Some(fetcher)) => remote::fetch_objects(fetcher, &missing),
            (Some(first), None) => bad_environment!("{} lacks the object {first}; check it with `git fsck`", self.name),
        }
    }
}
