//! Guards against a new header that hides an older one of the same name.
//!
//! Ninja and ccache watch only the files that a compilation last read, so neither would notice it.

use std::collections::BTreeSet;

use super::includes::Includes;
use super::ninja::Graph;
use super::pch::Header;
use crate::digest;

/// Puts the names of such headers into the command of each unit that reads one, through a harmless flag.
pub fn guard(graph: &mut Graph, includes: &mut Includes, units: &BTreeSet<usize>, headers: &[Header]) {
    let plain = units.iter().map(|&unit| (unit, None));
    for (index, contents) in plain.chain(headers.iter().map(|header| (header.edges[0], Some(&header.contents)))) {
        let edge = &mut graph.edges[index];
        let closure = contents.cloned().unwrap_or_else(|| includes.of_unit(edge));
        let search = includes.search_of(edge);
        let hiding = includes.hiding_others(search, &closure);
        if !hiding.is_empty() {
            edge.set("FLAGS", format!("{} -frandom-seed={}", edge.get("FLAGS"), digest::of(&hiding)));
        }
    }
}
