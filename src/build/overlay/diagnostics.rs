//! Spares Clang's files a recompilation for a new diagnostic.
//!
//! TableGen sorts each table of diagnostics by name, so a new one renumbers the rest for every file that includes
//! it. Put at the end, it renumbers none. Then it reaches only the files that were changed to name it, and those
//! that read the table whole. The numbers never show outside the compiler.

use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;

use super::Parts;
use crate::base::{Result, files};
use crate::build::includes::{DERIVED, Directives};
use crate::build::workspace::{OWN_FOLDER, Workspace};

/// Follows a table's name among the files that come from the tree, so that such a build is not taken to be
/// made like one that has the table in TableGen's order.
pub const APPENDED: &str = " (appended)";

const TABLE: &str = "Kinds.inc";

/// Marks the tables that only grow, and writes them to their [`place`]. A table that is `forced` unmarked stays so.
pub fn append(
    from_tree: &mut BTreeSet<String>,
    forced: &BTreeSet<String>,
    base: &Parts,
    workspace: &Workspace,
) -> Result<()> {
    let names = from_tree.iter().map(|name| name.trim_end_matches(APPENDED).to_owned());
    let is_table = |name: &String| name.starts_with(DERIVED) && name.contains("/Diagnostic") && name.ends_with(TABLE);
    for table in BTreeSet::from_iter(names.filter(is_table)) {
        let (marked, read) = (format!("{table}{APPENDED}"), |path| std::fs::read_to_string(path).ok());
        let texts = base.header(&table).and_then(read).zip(read(workspace.build().join(&table[DERIVED.len()..])));
        from_tree.retain(|name| ![&table, &marked].contains(&name));
        match texts.and_then(|(old, new)| reordered(&old, &new)).filter(|_| !forced.contains(&table)) {
            Some(text) => {
                files::write_if_changed(&place(workspace, &table), text.as_bytes())?;
                from_tree.insert(marked)
            }
            None => from_tree.insert(table),
        };
    }
    Ok(())
}

pub fn place(workspace: &Workspace, table: &str) -> PathBuf {
    workspace.build().join(OWN_FOLDER).join(&table[DERIVED.len()..])
}

/// Whether a source expands a table itself, and not only for the names in it.
pub fn reads_whole(source: &Directives) -> bool {
    source.includes.iter().any(|include| include.spelling.contains("/Basic/") && include.spelling.contains(TABLE))
}

/// The old table and then the added rows, if the new one differs in nothing else.
fn reordered(old: &str, new: &str) -> Option<String> {
    let known: HashSet<&str> = old.lines().collect();
    let (kept, added): (Vec<&str>, Vec<&str>) = new.lines().partition(|line| known.contains(line));
    let only_grows = old.lines().eq(kept) && added.iter().all(|line| line.starts_with("DIAG("));
    only_grows.then(|| old.lines().chain(added).flat_map(|line| [line, "\n"]).collect())
}

#[test]
fn only_a_table_that_gains_rows_is_reordered() {
    let old = "#endif\nDIAG(a, 1)\nDIAG(c, 1)\n";
    assert_eq!(reordered(old, "#endif\nDIAG(a, 1)\nDIAG(b, 1)\nDIAG(c, 1)\n"), Some(format!("{old}DIAG(b, 1)\n")));
    for new in
        ["#endif\nDIAG(a, 2)\nDIAG(c, 1)\n", "#endif\nDIAG(a, 1)\n", "#endif\n#define X\nDIAG(a, 1)\nDIAG(c, 1)\n"]
    {
        assert_eq!(reordered(old, new), None, "{new}");
    }
}
