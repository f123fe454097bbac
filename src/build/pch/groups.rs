//! The files of a folder that can share a precompiled header, and what that header should include.

use std::collections::{BTreeMap, HashMap, HashSet};

use crate::build::includes::{FileId, Includes, Search};
use crate::build::ninja::{Edge, Graph};
use crate::build::program::flags;

/// A header costs about two plain compilations.
pub const FEWEST_FILES: usize = 3;
/// A header goes in when at least two files, and one in this many, include it.
const ONE_IN: usize = 12;

/// The C++ units that have one object folder, which names the target too, and one set of flags.
pub struct Group {
    pub folder: String,
    pub units: Vec<usize>,
    /// The first of them, as it was before any header.
    pub donor: Edge,
    pub search: Search,
    pub source: FileId,
}

/// Include lines, as one group reads them.
pub struct Text {
    /// Each spelling and its file, unless that is the system's.
    pub lines: Vec<(String, Option<FileId>)>,
    pub contents: HashSet<FileId>,
}

impl Group {
    pub fn all(graph: &Graph, includes: &mut Includes) -> Vec<Self> {
        let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (index, unit) in graph.edges.iter().enumerate().filter(|(_, edge)| edge.rule.starts_with("CXX_COMPILER")) {
            let folder = unit.output().rsplit_once('/').map_or("", |(folder, _)| folder);
            groups.entry((folder.to_owned(), flags(unit))).or_default().push(index);
        }
        let group = |((folder, _), units): (_, Vec<usize>)| {
            let donor = graph.edges[units[0]].clone();
            Some(Self { folder, units, search: includes.search_of(&donor), source: includes.source_of(&donor)?, donor })
        };
        groups.into_iter().filter_map(group).collect()
    }

    /// Too small for a header of its own.
    pub fn is_small(&self) -> bool {
        self.units.len() < FEWEST_FILES
    }

    /// The flags that a header must have been compiled with to serve it. Search paths may differ.
    pub fn dialect(&self) -> String {
        format!("{} {}", self.donor.get("DEFINES"), self.donor.get("FLAGS"))
    }

    pub fn choose(&self, graph: &Graph, includes: &mut Includes) -> Vec<String> {
        let mut order = Vec::new();
        let mut counts: HashMap<String, usize> = HashMap::new();
        for &unit in &self.units {
            let Some(source) = includes.source_of(&graph.edges[unit]) else { continue };
            for include in includes.directives(source).includes.iter().filter(|include| include.leading) {
                // Lists such as `.def` and `.inc` files are meant to be read more than once.
                let is_header = include.spelling.ends_with(".h\"")
                    || (include.spelling.starts_with('<') && !include.spelling.contains('.'));
                let file = includes.resolve(self.search, source, &include.spelling);
                if is_header && !file.is_some_and(|file| includes.directives(file).unguarded) {
                    let count = counts.entry(include.spelling.clone()).or_default();
                    order.extend((*count == 0).then(|| include.spelling.clone()));
                    *count += 1;
                }
            }
        }
        let fewest = if self.is_small() { 1 } else { self.units.len().div_ceil(ONE_IN).max(2) };
        order.retain(|spelling| counts[spelling] >= fewest);
        order
    }

    pub fn read(&self, includes: &mut Includes, spellings: &[String]) -> Text {
        let resolved = spellings.iter().map(|it| (it.clone(), includes.resolve(self.search, self.source, it)));
        // A header of the tree may have been deleted since the choice was made.
        let lines = Vec::from_iter(resolved.filter(|(spelling, file)| file.is_some() || spelling.starts_with('<')));
        Text { contents: includes.closure(self.search, lines.iter().filter_map(|(_, file)| *file)), lines }
    }
}

/// Whether the unit sets a macro and then includes, for the first time, a precompiled header that
/// mentions it. The header would already have been read without the macro.
pub fn is_steered_by_macros(includes: &mut Includes, search: Search, unit: &Edge, contents: &HashSet<FileId>) -> bool {
    let Some(source) = includes.source_of(unit) else { return true };
    let directives = includes.directives(source);
    if directives.macros.is_empty() {
        return false;
    }
    let mut reached = |leading: bool| {
        let chosen = directives.includes.iter().filter(|include| include.leading == leading);
        let roots: Vec<_> = chosen.filter_map(|include| includes.resolve(search, source, &include.spelling)).collect();
        includes.closure(search, roots)
    };
    let (early, late) = (reached(true), reached(false));
    late.difference(&early).filter(|&file| contents.contains(file) && includes.name(*file).ends_with(".h")).any(
        |&header| {
            let text = std::fs::read(includes.path(header)).unwrap_or_default();
            // Such a header may pass the macro on to a generated file, which is not there to be read yet.
            let passes_on = memchr::memmem::find(&text, b".inc\"").is_some();
            directives.macros.iter().any(|name| {
                (passes_on && name.starts_with("GET_")) || memchr::memmem::find(&text, name.as_bytes()).is_some()
            })
        },
    )
}
