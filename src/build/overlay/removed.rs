//! Lets upstream's source compile against a header from which the base's packaging has removed names.

use std::collections::BTreeSet;

use crate::build::options::OPTIONS;

/// Defines each such name that the source uses, unless the tree has replaced the header.
pub fn flags(source: &[u8], from_tree: &BTreeSet<String>) -> Vec<String> {
    let is_the_bases = |header: &str| !from_tree.iter().any(|name| name.ends_with(header));
    let removed = OPTIONS.removed_from_base.iter().filter(|(header, _)| is_the_bases(header));
    let used = removed
        .flat_map(|(_, names)| names)
        .filter(|(name, _)| memchr::memmem::find(source, name.as_bytes()).is_some());
    used.map(|(name, value)| format!("-D{name}={value}")).collect()
}

#[test]
fn a_name_is_defined_only_where_it_is_used_and_missing() {
    let own_header = BTreeSet::from(["<build>/tools/clang/include/clang/Basic/Builtins.inc".to_owned()]);
    assert_eq!(flags(b"case Builtin::BIstrlcpy:", &BTreeSet::new()), ["-DBIstrlcpy=FirstTSBuiltin+1000000"]);
    assert!(flags(b"case Builtin::BIstrlcpy:", &own_header).is_empty());
    assert!(flags(b"case Builtin::BIstrncpy:", &BTreeSet::new()).is_empty());
}
