//! Names the rules that give verdicts, and has Cargo rebuild when a file that is built in changes.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;

/// A remembered verdict is used again only while none of these has changed.
const RULES: [&str; 8] =
    ["recipes/build", "src/bisect", "src/build", "src/case", "src/fix", "src/lab", "src/run", "src/sweep"];

fn main() -> std::io::Result<()> {
    let mut hasher = DefaultHasher::new();
    RULES.iter().try_for_each(|folder| add(Path::new(folder), &mut hasher))?;
    println!("cargo::rustc-env=WARPWATCH_RULES={:016x}", hasher.finish());
    for folder in RULES.into_iter().chain(["recipes", "patches"]) {
        println!("cargo::rerun-if-changed={folder}");
    }
    Ok(())
}

fn add(path: &Path, hasher: &mut DefaultHasher) -> std::io::Result<()> {
    if path.is_file() {
        return std::fs::read(path).map(|content| content.hash(hasher));
    }
    let mut inside = path.read_dir()?.map(|entry| entry.map(|entry| entry.path())).collect::<Result<Vec<_>, _>>()?;
    inside.sort();
    inside.iter().try_for_each(|path| add(path, hasher))
}
