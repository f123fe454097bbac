//! Guards against a new header that hides an older one of the same name.
//!
//! Ninja and ccache watch only the files that a compilation last read, so neither would notice it.

use std::collections::HashSet;

use super::includes::{FileId, Includes};
use super::ninja::Edge;
use crate::base::digest;

/// Puts the names of such headers among those that a compilation reads into its command, through a harmless flag.
pub fn guard(edge: &mut Edge, includes: &mut Includes, reads: &HashSet<FileId>) {
    let search = includes.search_of(edge);
    let hiding = includes.hiding_others(search, reads);
    if !hiding.is_empty() {
        edge.add_flag(&format!("-frandom-seed={}", digest::of(&hiding)));
    }
}
