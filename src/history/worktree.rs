//! What a clone's files have that its `HEAD` has not.

use std::path::{Path, PathBuf};

use super::Repository;
use crate::base::{Process, Result};

impl Repository {
    /// The checkout's folder, with the files that are changed, new or gone. `None` if there is no checkout.
    pub fn uncommitted(&self) -> Result<Option<(PathBuf, Vec<String>)>> {
        let Some(folder) = self.git.workdir() else { return Ok(None) };
        // git2 would ask about each file on one thread, and git itself would write to the index.
        let status = ["--no-optional-locks", "status", "--porcelain", "-z", "--untracked-files=all", "--no-renames"];
        let listed = Process::git(folder).args(status).output()?;
        let entries = Vec::from_iter(listed.split_terminator('\0').filter_map(|entry| entry.split_at_checked(3)));
        let builds = Vec::from_iter(entries.iter().filter_map(|(_, path)| path.strip_suffix("CMakeCache.txt")));
        let head = self.git.head()?.peel_to_tree()?;
        // A reproducer, a build folder or another repository may lie in the checkout.
        let is_stray = |path: &str| {
            path.split_once('/').is_none_or(|(top, _)| head.get_name(top).is_none())
                || builds.iter().any(|build| !build.is_empty() && Path::new(path).starts_with(build))
        };
        let own = entries.iter().filter(|(state, path)| *state != "?? " || !is_stray(path));
        let files = own.filter(|(_, path)| !path.ends_with('/')).map(|(_, path)| (*path).to_owned());
        Ok(Some((folder.to_owned(), files.collect())))
    }
}
