//! The executables of a build graph, and the compilations that go into each.

use std::collections::BTreeSet;

use super::ninja::{Edge, Graph};
use crate::case::Backend;

pub const OPTIMISED: &str = "-O1";

/// Indexes into a graph's edges.
#[derive(Clone, Debug)]
pub struct Program {
    pub link: usize,
    pub own: Vec<usize>,
    pub archives: Vec<Archive>,
}

#[derive(Clone, Debug)]
pub struct Archive {
    pub path: String,
    pub members: Vec<usize>,
}

impl Program {
    /// The program that ends up as `bin/NAME`.
    pub fn named(graph: &Graph, name: &str, omitted: &[Backend]) -> Option<Self> {
        let mut index = graph.producer(&format!("bin/{name}"))?;
        if graph.edges[index].rule == "CMAKE_SYMLINK_EXECUTABLE" {
            index = graph.producer(graph.edges[index].inputs.first()?)?;
        }
        Self::at(graph, index, omitted)
    }

    pub fn at(graph: &Graph, link: usize, omitted: &[Backend]) -> Option<Self> {
        let edge = Some(&graph.edges[link]).filter(|edge| edge.rule.starts_with("CXX_EXECUTABLE_LINKER"))?;
        let objects = |edge: &Edge| edge.inputs.iter().filter_map(|object| graph.producer(object)).collect::<Vec<_>>();
        let mut seen = BTreeSet::new();
        let archives = edge
            .implicit
            .iter()
            .filter(|path| is_archive(graph, path) && !belongs_to(graph, path, omitted) && seen.insert(*path))
            .filter_map(|path| {
                Some(Archive { path: path.clone(), members: objects(&graph.edges[graph.producer(path)?]) })
            })
            .collect();
        Some(Self { link, own: objects(edge), archives })
    }

    pub fn units(&self) -> impl Iterator<Item = usize> {
        self.own.iter().chain(self.archives.iter().flat_map(|archive| &archive.members)).copied()
    }
}

pub fn is_archive(graph: &Graph, path: &str) -> bool {
    graph.producer(path).is_some_and(|index| graph.edges[index].rule.contains("_STATIC_LIBRARY_LINKER"))
}

/// CMake makes a target's generators wait for every library that the target links, though they read none.
pub fn stop_waiting_for_archives(graph: &mut Graph) {
    for index in 0..graph.edges.len() {
        let mut waits = std::mem::take(&mut graph.edges[index].order_only);
        waits.retain(|path| !is_archive(graph, path));
        graph.edges[index].order_only = waits;
    }
}

/// Whether a path of the build folder is made by one of these back ends.
pub fn belongs_to(graph: &Graph, path: &str, backends: &[Backend]) -> bool {
    let first_member =
        graph.producer(path).filter(|_| is_archive(graph, path)).and_then(|index| graph.edges[index].inputs.first());
    let folder =
        first_member.map_or(path, String::as_str).strip_prefix("lib/Target/").and_then(|rest| rest.split('/').next());
    backends.iter().any(|backend| Some(backend.name()) == folder)
}

pub fn is_optimised(unit: &Edge) -> bool {
    unit.get("FLAGS").split(' ').any(|flag| flag == OPTIMISED)
}

/// Everything but the file names that decides what a compilation produces.
pub fn flags(unit: &Edge) -> String {
    ["DEFINES", "INCLUDES", "FLAGS"].map(|variable| unit.get(variable)).join(" ")
}
