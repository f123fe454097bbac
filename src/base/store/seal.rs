//! Tells whether an entry's programs and libraries are still as they were made.

use std::collections::BTreeMap;
use std::path::Path;

use crate::base::{Result, files};

/// The size of each. Digests would take longer than most commands do.
const SEAL: &str = "sizes-1.json";

pub fn write(entry: &Path) -> Result<()> {
    let sizes = sizes(entry);
    if !sizes.is_empty() {
        files::write_json(&entry.join(SEAL), &sizes)?;
    }
    files::flush(entry)
}

/// The name of a file that is not. Of an entry with no seal, only an empty program shows.
pub fn damage(entry: &Path) -> Option<String> {
    let now = sizes(entry);
    match files::read_json::<BTreeMap<String, u64>>(&entry.join(SEAL)) {
        Ok(Some(then)) => then.into_iter().find(|(name, size)| now.get(name) != Some(size)).map(|(name, _)| name),
        Ok(None) => now.into_iter().find(|(name, size)| name.starts_with("bin/") && *size == 0).map(|(name, _)| name),
        Err(_) => Some(SEAL.into()),
    }
}

fn sizes(entry: &Path) -> BTreeMap<String, u64> {
    let of_folder = |folder: &'static str| {
        let found = std::fs::read_dir(entry.join(folder)).into_iter().flatten().flatten();
        found.filter_map(move |file| {
            let size = file.metadata().ok().filter(|file| file.is_file())?.len();
            Some((format!("{folder}/{}", file.file_name().display()), size))
        })
    };
    ["bin", "lib"].into_iter().flat_map(of_folder).collect()
}
