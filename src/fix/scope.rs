//! What a candidate changes, and so how far its verification has to look.

use std::collections::BTreeMap;

use super::relevance::Relevance;
use crate::tree::Tree;

/// How much of what a patch can affect is tried.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Breadth {
    /// A manifest's `tests`, and a quarter of each sample.
    Quick,
    /// Its `more-tests` too, and the whole samples.
    #[default]
    Related,
    /// Besides, the manifest's folders without its `tests-matching`, and all the real code.
    Whole,
}

pub struct Scope<'a> {
    pub without: &'a Tree,
    pub with: &'a Tree,
    /// Each path that differs, with whether the patched tree has it.
    pub edits: BTreeMap<String, bool>,
    pub breadth: Breadth,
    pub relevance: Relevance,
}

impl Scope<'_> {
    /// The files that the patch adds or changes.
    pub fn written(&self) -> impl Iterator<Item = &String> {
        self.edits.iter().filter(|(_, is_kept)| **is_kept).map(|(path, _)| path)
    }

    /// How many files to take, of a sample that is usually this large.
    pub fn share(&self, usual: usize) -> usize {
        if self.breadth == Breadth::Quick { usual.div_ceil(4) } else { usual }
    }
}
