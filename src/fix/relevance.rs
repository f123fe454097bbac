//! Chooses, of more files than there is time for, those whose names share most with a patch.

use std::collections::{HashMap, HashSet};

use crate::base::{digest, patterns};
use crate::tree::Patch;
use crate::tree::diff::{self, Line};

patterns! { WORD = r"[A-Z]+[a-z0-9]*|[a-z][a-z0-9]*"; }

/// The words of a patch's paths, of its changed lines and of the functions that those are in.
pub struct Relevance(HashSet<String>);

impl Relevance {
    pub fn of(patches: &[Patch]) -> Self {
        let kinds = [Line::File, Line::Hunk, Line::Added, Line::Removed];
        let mails = patches.iter().flat_map(|patch| &patch.series);
        Self(mails.flat_map(|mail| diff::texts(mail.diff(), &kinds)).flat_map(|line| words(&line)).collect())
    }

    /// The likeliest first. A word counts for more, the fewer of the paths have it. Ties are spread evenly.
    pub fn sort(&self, paths: &mut [String]) {
        let shared = |path: &str| words(path).into_iter().filter(|word| self.0.contains(word));
        let mut counts: HashMap<String, f64> = HashMap::new();
        paths.iter().flat_map(|path| shared(path)).for_each(|word| *counts.entry(word).or_default() += 1.0);
        let all = paths.len() as f64;
        paths.sort_by_cached_key(|path| {
            let score: i64 = shared(path).map(|word| (1000.0 * (all / counts[&word]).ln()) as i64).sum();
            (-score, digest::of(path))
        });
    }
}

fn words(text: &str) -> HashSet<String> {
    WORD.find_iter(text).map(|word| word.as_str().to_lowercase()).filter(|word| word.len() > 2).collect()
}

#[test]
fn a_rare_word_of_the_patch_outweighs_a_common_one() {
    let relevance = Relevance(words("SDValue lowerFSQRT(Load *L) { return Intrinsic::amdgcn_rsq; }"));
    let mut paths = ["T/add.ll", "T/load-a.ll", "T/load-b.ll", "T/llvm.amdgcn.rsq.ll", "T/load-c.ll"].map(String::from);
    relevance.sort(&mut paths);
    assert_eq!([&paths[0], &paths[4]], ["T/llvm.amdgcn.rsq.ll", "T/add.ll"]);
}
