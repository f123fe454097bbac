//! Makes a patch of a commit, or of its reverse, that fits another tree.

use std::collections::BTreeSet;
use std::rc::Rc;

use git2::Oid;

use super::mail::{Mail, Message, OWN_NAME};
use super::merge::{self, Conflict, Outcome};
use super::{Patch, Tree, reach};
use crate::base::{Context, Result};
use crate::history::Repository;

/// The patch, or its conflicts. With none of those, it would change nothing.
pub type Carried = Result<Patch, Vec<Conflict>>;

type Keep<'a> = &'a dyn Fn(&str) -> bool;

/// Only the files that `keep` accepts are reverted.
pub fn revert(cx: &Context, repository: &Rc<Repository>, commit: Oid, keep: Keep, onto: &Tree) -> Result<Carried> {
    let subject = format!("Revert \"{}\"", repository.title(commit)?);
    let message = Message { subject, body: format!("This reverts commit {commit}.") };
    let mail = |keep: Keep| Ok(Mail::new(OWN_NAME, &message, &repository.diff(commit, true, keep)?));
    carry(cx, &format!("revert-{:.12}", commit.to_string()), &mail, keep, &Tree::of_commit(repository, commit), onto)
}

pub fn pick(cx: &Context, repository: &Rc<Repository>, commit: Oid, onto: &Tree) -> Result<Carried> {
    let (author, text) = (repository.author(commit)?, repository.message(commit)?);
    let body = text.split_once("\n\n").map_or("", |(_, body)| body.trim());
    let body = format!("{body}\n\n(cherry picked from commit {commit})").trim().to_owned();
    let message = Message { subject: repository.title(commit)?, body };
    let mail = |keep: Keep| Ok(Mail::new(&author, &message, &repository.diff(commit, false, keep)?));
    let parent = Tree::of_commit(repository, repository.parents(commit)?[0]);
    carry(cx, &format!("backport-{:.12}", commit.to_string()), &mail, &|_| true, &parent, onto)
}

/// A test or a document that conflicts is left as it is.
fn carry(
    cx: &Context,
    name: &str,
    mail: &dyn Fn(Keep) -> Result<Mail>,
    keep: Keep,
    from: &Tree,
    onto: &Tree,
) -> Result<Carried> {
    let attempt = |left_out: &BTreeSet<String>| {
        let mail = mail(&|path| keep(path) && !left_out.contains(path))?;
        if mail.diff().is_empty() {
            Ok(Err(Vec::new()))
        } else {
            onto_tree(cx, &Patch::of(name, vec![mail]), from, onto)
        }
    };
    match attempt(&BTreeSet::new())? {
        Err(conflicts)
            if !conflicts.is_empty() && !conflicts.iter().any(|conflict| reach::is_input(&conflict.file)) =>
        {
            attempt(&conflicts.into_iter().map(|conflict| conflict.file).collect())
        }
        carried => Ok(carried),
    }
}

/// From a tree to itself, this only has git write the series afresh.
pub fn onto_tree(cx: &Context, patch: &Patch, from: &Tree, onto: &Tree) -> Result<Carried> {
    let scratch = cx.store.scratch()?;
    Ok(match merge::series(cx, patch, from, onto, scratch.path())? {
        Outcome::Ported { files } => {
            let series = files.iter().map(|file| Mail::read(file, &patch.name)).collect::<Result<_>>()?;
            Ok(Patch::of(&patch.name, series))
        }
        Outcome::Conflicts { conflicts } => Err(conflicts),
        Outcome::AlreadyFixed => Err(Vec::new()),
    })
}
