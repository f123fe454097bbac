//! Applies a patch to a tree in memory. The git program does it, since git2 cannot move a hunk.

use std::collections::BTreeSet;

use super::{Tree, read_file};
use crate::Context;
use crate::error::{Error, Result, bad_input};
use crate::patch::Patch;
use crate::process::Process;

impl Tree {
    pub fn patched(mut self, cx: &Context, patches: &[Patch]) -> Result<Self> {
        for patch in patches {
            for commit in &patch.commits {
                self.apply(cx, &patch.name, commit)?;
            }
            self.patches.push(patch.name.clone());
        }
        Ok(self)
    }

    fn apply(&mut self, cx: &Context, name: &str, diff: &[u8]) -> Result<()> {
        let scratch = cx.store.scratch()?;
        let (file, work) = (scratch.path().join("diff"), scratch.path().join("work"));
        fs_err::write(&file, diff)?;
        fs_err::create_dir(&work)?;
        let git_apply = |flags: &[&str]| {
            // Outside any repository and any configuration, which could filter or reject the change.
            let git = Process::git(&work).env("GIT_CEILING_DIRECTORIES", scratch.path());
            let git = git.env("GIT_CONFIG_GLOBAL", "/dev/null").env("GIT_CONFIG_NOSYSTEM", "1");
            git.args(["apply", "--whitespace=nowarn"]).args(flags).arg(&file).run()
        };
        let mut touched = BTreeSet::new();
        // The reverse lists the old name of each renamed file.
        for flags in [&["--numstat", "-z"][..], &["--numstat", "-z", "--reverse"]] {
            let listed = git_apply(flags)?;
            if !listed.succeeded() {
                bad_input!(
                    "{name} is not a patch ({}); make it with `git format-patch` or `git diff`",
                    one_line(&listed.stderr)
                );
            }
            touched.extend(listed.stdout.split('\0').filter_map(|row| row.splitn(3, '\t').nth(2)).map(str::to_owned));
        }
        self.write(&self.list_under(&Vec::from_iter(&touched))?, &work)?;
        let applied = git_apply(&[])?;
        if !applied.succeeded() {
            return Err(Error::DoesNotApply {
                patch: name.into(),
                tree: self.label(),
                detail: one_line(&applied.stderr),
            });
        }
        for path in touched {
            let file = work.join(&path);
            let present = file.is_symlink() || file.is_file();
            self.edits.insert(path, present.then(|| read_file(&file)).transpose()?);
        }
        Ok(())
    }
}

fn one_line(complaints: &str) -> String {
    complaints.lines().map(|line| line.trim_start_matches("error: ")).take(4).collect::<Vec<_>>().join(", ")
}
