//! Applies a patch to a tree in memory. The git program does it, since git2 cannot move a hunk.

use std::collections::BTreeSet;
use std::path::Path;

use super::mail::{Mail, is_release_note};
use super::{Patch, Tree};
use crate::base::{Context, Error, Finished, Process, Result, bad_input, note};

impl Tree {
    pub fn patched(mut self, cx: &Context, patches: &[Patch]) -> Result<Self> {
        for patch in patches {
            for (index, mail) in patch.series_for(&self)?.iter().enumerate() {
                let touched = touched_by(cx, &patch.name, mail)?;
                match self.apply(cx, mail, &touched)? {
                    Ok(()) => self.applied.push(mail.clone()),
                    Err(_) if index > 0 && is_release_note(touched.iter()) => {
                        note!("leaving out the release note of {}, which conflicts with {}", patch.name, self.label());
                    }
                    Err(detail) => {
                        return Err(Error::DoesNotApply { patch: patch.name.clone(), tree: self.label(), detail });
                    }
                }
            }
            self.patches.push(patch.name.clone());
        }
        Ok(self)
    }

    /// Changes the tree, or gives git's complaint.
    fn apply(&mut self, cx: &Context, mail: &Mail, touched: &BTreeSet<String>) -> Result<Result<(), String>> {
        let scratch = cx.store.scratch()?;
        let work = scratch.path().join("work");
        self.write(&self.list_under(&Vec::from_iter(touched))?, &work)?;
        let applied = git_apply(&work, mail, &[])?;
        if !applied.succeeded() {
            return Ok(Err(one_line(&applied.stderr)));
        }
        self.take_from(&work, touched).map(Ok)
    }
}

/// The files that a commit of the named patch adds, changes or deletes.
pub fn touched_by(cx: &Context, name: &str, mail: &Mail) -> Result<BTreeSet<String>> {
    let scratch = cx.store.scratch()?;
    let mut touched = BTreeSet::new();
    // The reverse lists the old name of each renamed file.
    for flags in [&["--numstat", "-z"][..], &["--numstat", "-z", "--reverse"]] {
        let listed = git_apply(&scratch.path().join("work"), mail, flags)?;
        if !listed.succeeded() {
            bad_input!(
                "{name} is not a patch ({}); make it with `git format-patch` or `git diff`",
                one_line(&listed.stderr)
            );
        }
        touched.extend(listed.stdout.split('\0').filter_map(|row| row.splitn(3, '\t').nth(2)).map(str::to_owned));
    }
    Ok(touched)
}

fn git_apply(work: &Path, mail: &Mail, flags: &[&str]) -> Result<Finished> {
    let file = work.with_file_name("diff");
    fs_err::create_dir_all(work)?;
    fs_err::write(&file, mail.bytes())?;
    Process::git_alone(work).args(["apply", "--whitespace=nowarn"]).args(flags).arg(&file).run()
}

fn one_line(complaints: &str) -> String {
    complaints.lines().map(|line| line.trim_start_matches("error: ")).take(4).collect::<Vec<_>>().join(", ")
}
