//! What one commit changes, against its first parent.

use std::collections::BTreeMap;

use git2::{DiffFormat, DiffOptions, ObjectType, Oid};

use super::Repository;
use crate::base::Result;

pub struct Change {
    pub path: String,
    /// The file's content before and after, where it has any.
    blobs: Vec<Oid>,
}

impl Repository {
    /// The trees of its parent, if it has one, and of the commit.
    pub(super) fn trees(&self, commit: Oid) -> Result<[Option<Oid>; 2]> {
        let commit = self.git.find_commit(commit)?;
        Ok([commit.parent(0).ok().map(|parent| parent.tree_id()), Some(commit.tree_id())])
    }

    /// git2's own diff would walk the folders that are equal too, which in LLVM is nearly all the work.
    pub fn changes(&self, commit: Oid) -> Result<Vec<Change>> {
        let (mut changes, mut folders) = (Vec::new(), vec![(String::new(), self.trees(commit)?)]);
        while let Some((folder, trees)) = folders.pop() {
            let find = |id: Oid| {
                self.git.find_tree(id).or_else(|_| -> Result<_> {
                    self.need(&[id])?;
                    Ok(self.git.find_tree(id)?)
                })
            };
            let trees = [trees[0].map(find).transpose()?, trees[1].map(find).transpose()?];
            let mut differing: BTreeMap<(String, bool), [Option<Oid>; 2]> = BTreeMap::new();
            for (side, tree) in trees.iter().enumerate() {
                for entry in tree.iter().flatten().filter(|entry| entry.kind() != Some(ObjectType::Commit)) {
                    let other = trees[1 - side].as_ref().and_then(|other| other.get_name_bytes(entry.name_bytes()));
                    if other.is_none_or(|other| (other.id(), other.filemode()) != (entry.id(), entry.filemode())) {
                        let path = format!("{folder}{}", String::from_utf8_lossy(entry.name_bytes()));
                        let is_folder = entry.kind() == Some(ObjectType::Tree);
                        differing.entry((path, is_folder)).or_default()[side] = Some(entry.id());
                    }
                }
            }
            for ((path, is_folder), ids) in differing {
                if is_folder {
                    folders.push((path + "/", ids));
                } else {
                    changes.push(Change { path, blobs: ids.into_iter().flatten().collect() });
                }
            }
        }
        Ok(changes)
    }

    /// The commit's change to the files that `keep` accepts, or its reverse, for `git apply`.
    pub fn diff(&self, commit: Oid, reversed: bool, keep: &dyn Fn(&str) -> bool) -> Result<Vec<u8>> {
        let changes = Vec::from_iter(self.changes(commit)?.into_iter().filter(|change| keep(&change.path)));
        let mut text = Vec::new();
        if changes.is_empty() {
            return Ok(text);
        }
        self.need(&Vec::from_iter(changes.iter().flat_map(|change| change.blobs.clone())))?;
        let mut options = DiffOptions::new();
        options.disable_pathspec_match(true).show_binary(true).old_prefix("a").new_prefix("b");
        for change in &changes {
            options.pathspec(&change.path);
        }
        let mut trees = self.trees(commit)?.map(|tree| tree.and_then(|tree| self.git.find_tree(tree).ok()));
        trees.rotate_left(reversed.into());
        let diff = self.git.diff_tree_to_tree(trees[0].as_ref(), trees[1].as_ref(), Some(&mut options))?;
        diff.print(DiffFormat::Patch, |_, _, line| {
            text.extend(matches!(line.origin(), '+' | '-' | ' ').then_some(line.origin() as u8));
            text.extend(line.content());
            true
        })?;
        Ok(text)
    }
}
