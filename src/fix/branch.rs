//! Commits a series to a new branch of the user's clone, and leaves its checkout alone.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use git2::Oid;

use crate::base::{Context, Process, Result, bad_input};
use crate::history::Repository;
use crate::tree::mail::Mail;
use crate::tree::{Patch, Tree};

pub struct NewBranch {
    clone: PathBuf,
    pub name: String,
    /// The clone's `HEAD`.
    pub base: Oid,
    /// The base with the patch on it.
    patched: Tree,
}

impl NewBranch {
    /// Checks all that could go wrong later, before anything is built.
    pub fn plan(cx: &Context, clone: &Path, name: &str, patch: &Patch) -> Result<Self> {
        let clone = std::path::absolute(clone)?;
        let place = clone.display().to_string();
        let repository = Rc::new(Repository::open(cx, &place)?);
        let base = repository.resolve("HEAD")?;
        if !git2::Branch::name_is_valid(name)? {
            bad_input!("`{name}` cannot be the name of a branch; give --branch another");
        }
        if repository.resolve(&format!("refs/heads/{name}")).is_ok() {
            bad_input!("{place} has a branch {name} already; give --branch a new name");
        }
        if !Process::git(&clone).args(["-c", "user.useConfigOnly", "var", "GIT_AUTHOR_IDENT"]).run()?.succeeded() {
            bad_input!("LLVM needs a person as the author; set user.name and user.email in {place}");
        }
        let patched = Tree::of_commit(&repository, base).with(cx, patch)?;
        Ok(Self { clone, name: name.into(), base, patched })
    }

    /// The author is the clone's user, who answers for the change. Any `series` replaces the one that was planned.
    pub fn commit(&self, cx: &Context, series: Option<Vec<Mail>>) -> Result<String> {
        let scratch = cx.store.scratch()?;
        let git = |arguments: &[&str]| {
            Process::git(&self.clone).env("GIT_INDEX_FILE", scratch.path().join("index")).args(arguments)
        };
        let mut tip = self.base.to_string();
        git(&["read-tree", &tip]).output()?;
        for mail in series.as_ref().unwrap_or(&self.patched.applied) {
            let (diff, message) = (scratch.path().join("diff"), mail.message(cx)?);
            fs_err::write(&diff, mail.bytes())?;
            git(&["apply", "--cached", "--whitespace=nowarn"]).arg(diff).output()?;
            let tree = git(&["write-tree"]).output()?;
            let message = format!("{}\n\n{}", message.subject, message.body);
            let commit = git(&["commit-tree", tree.trim(), "-p", &tip]).reading(&format!("{}\n", message.trim()))?;
            tip = commit.output()?.trim().to_owned();
        }
        git(&["branch", "--", &self.name, &tip]).output()?;
        Ok(tip)
    }
}
