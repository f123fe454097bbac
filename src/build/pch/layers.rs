//! Finds what the headers of several folders have in common, so that it is parsed and compiled once.
//!
//! Each folder's header is then chained to a layer, and a layer may be to another. A layer holds nothing
//! that its folders' headers lack, so no change recompiles a file that it would have spared.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::groups::{Group, Text};
use crate::build::includes::{FileId, Includes};

/// In bytes of headers, about half a second of work: a layer must add this much to the one below it.
const THINNEST: u64 = 400_000;
/// Every file looks up each name in each layer below it.
const DEEPEST: usize = 3;

/// One bit for each group.
type Members = u128;

#[derive(Serialize, Deserialize)]
pub struct Layer {
    pub lines: Vec<String>,
    /// The folders that it serves. It is compiled with the search path of the first.
    pub folders: Vec<String>,
    pub above: Vec<Layer>,
}

impl Layer {
    /// Whether these lines still mean the same files to a group, and only files that its own header has.
    pub fn serves(&self, contents: &Text, (group, own): (&Group, &Text), includes: &mut Includes) -> bool {
        self.folders.contains(&group.folder)
            && contents.contents.is_subset(&own.contents)
            && group.read(includes, &self.lines).contents == contents.contents
    }
}

/// The lowest layers of groups that have one dialect.
pub fn infer(groups: &[(&Group, Text)], includes: &mut Includes) -> Vec<Layer> {
    let large = Vec::from_iter(groups.iter().filter(|(group, _)| !group.is_small()).take(Members::BITS as usize));
    let mut holders: BTreeMap<FileId, Members> = BTreeMap::new();
    for (index, (_, text)) in large.iter().enumerate() {
        text.contents.iter().for_each(|&file| *holders.entry(file).or_default() |= 1 << index);
    }
    let mut bytes: BTreeMap<Members, u64> = BTreeMap::new();
    for (file, members) in holders {
        *bytes.entry(members).or_default() += std::fs::metadata(includes.path(file)).map_or(0, |it| it.len());
    }
    let clusters = cluster(&Vec::from_iter(bytes), Members::MAX, 0, DEEPEST);
    describe(&clusters, &large, Vec::from_iter(groups), includes)
}

#[derive(Debug, PartialEq, Eq)]
struct Cluster(Members, Vec<Cluster>);

/// Takes from the pool, time after time, the groups for which a layer saves most. `bytes` says how much just
/// these members hold, and `below` how much the pool has from a lower layer.
fn cluster(bytes: &[(Members, u64)], mut pool: Members, below: u64, depth: usize) -> Vec<Cluster> {
    let shared = |members: Members| bytes.iter().filter(|it| it.0 & members == members).map(|it| it.1).sum::<u64>();
    let mut found = Vec::new();
    if depth == 0 {
        return found;
    }
    loop {
        let choices = BTreeSet::from_iter(bytes.iter().map(|it| it.0 & pool).filter(|it| it.count_ones() > 1));
        let worthwhile = choices.into_iter().map(|it| (it, shared(it))).filter(|it| it.1 >= below + THINNEST);
        let saving = |&(members, held): &(Members, u64)| u64::from(members.count_ones() - 1) * (held - below);
        let Some((members, held)) = worthwhile.max_by_key(saving) else { break };
        pool &= !members;
        found.push(Cluster(members, cluster(bytes, members, held, depth - 1)));
    }
    found
}

/// Gives each cluster its lines, and every group of the pool that it can serve, small ones too.
fn describe(
    clusters: &[Cluster],
    large: &[&(&Group, Text)],
    mut pool: Vec<&(&Group, Text)>,
    includes: &mut Includes,
) -> Vec<Layer> {
    let mut layers = Vec::new();
    for Cluster(members, above) in clusters {
        let members = Vec::from_iter((0..large.len()).filter(|index| members >> index & 1 == 1).map(|it| large[it]));
        let mut seen = BTreeSet::new();
        let mut is_shared = |spelling: &String, file: FileId| {
            members.iter().all(|(group, text)| {
                text.contents.contains(&file) && includes.resolve(group.search, group.source, spelling) == Some(file)
            })
        };
        // A header that no member names, but each reads, may be named by another group.
        let named = members.iter().chain(large).flat_map(|(_, text)| &text.lines);
        let shared = named.filter(|line| seen.insert(*line) && line.1.is_some_and(|file| is_shared(&line.0, file)));
        let lines = Vec::from_iter(shared.map(|(spelling, _)| spelling.clone()));
        let all = members.iter().chain(&pool).map(|(group, _)| group.folder.clone());
        let mut layer = Layer { lines, folders: all.collect(), above: Vec::new() };
        let contents = members[0].0.read(includes, &layer.lines);
        let is_served =
            |(group, own): &&(&Group, Text)| !layer.lines.is_empty() && layer.serves(&contents, (group, own), includes);
        let (mut served, rest): (Vec<_>, _) = pool.into_iter().partition(is_served);
        pool = rest;
        served.sort_by_key(|(group, _)| group.is_small());
        layer.folders = served.iter().map(|(group, _)| group.folder.clone()).collect();
        layer.above = describe(above, large, served, includes);
        layers.extend((!layer.folders.is_empty()).then_some(layer));
    }
    layers
}

#[test]
fn what_many_share_goes_lowest_and_a_thin_layer_is_not_made() {
    let bytes = [(0b011111, 3 * THINNEST), (0b000111, THINNEST), (0b011000, THINNEST - 1), (0b100000, 9 * THINNEST)];
    assert_eq!(cluster(&bytes, Members::MAX, 0, 3), [Cluster(0b11111, vec![Cluster(0b111, vec![])])]);
    assert_eq!(cluster(&bytes, Members::MAX, 0, 1), [Cluster(0b11111, vec![])]);
}
