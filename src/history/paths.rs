//! The paths that each commit of a line touches, kept in the store since they take long to find.

use std::collections::HashMap;
use std::io::Write;

use git2::Oid;

use super::Repository;
use crate::base::{Context, Counter, Kind, Result, digest};

/// A line of the cache is a commit and its paths, each ended by a zero byte, and then one more.
const CACHE: &str = "paths-1";
const END: &str = "\0\0";

pub struct Touched {
    /// Every path, once.
    pub paths: Vec<String>,
    /// For each commit, its paths' places in that list. The line's first commit has none.
    pub by_commit: Vec<Vec<usize>>,
}

impl Touched {
    pub fn of(&self, position: usize) -> impl Iterator<Item = &str> {
        self.by_commit[position].iter().map(|&path| &*self.paths[path])
    }
}

impl Repository {
    pub fn touched(&self, cx: &Context, line: &[Oid]) -> Result<Touched> {
        let file = cx.store.ensure(Kind::Cache, CACHE, |_| Ok(()))?.join(digest::of(&self.name));
        let _lock = cx.store.lock(Kind::Cache, CACHE)?;
        let mut cache = fs_err::OpenOptions::new().create(true).append(true).open(&file)?;
        let mut text = String::from_utf8_lossy(&fs_err::read(&file)?).into_owned();
        let mut positions: HashMap<String, usize> = line.iter().map(Oid::to_string).zip(0..).skip(1).collect();
        let known: std::collections::HashSet<&str> = rows(&text).map(|(commit, _)| commit).collect();
        let missing = Vec::from_iter(line[1..].iter().copied().filter(|commit| !known.contains(&*commit.to_string())));

        let trees = missing.iter().map(|&commit| self.trees(commit)).collect::<Result<Vec<_>>>()?;
        self.need(&Vec::from_iter(trees.into_iter().flatten().flatten()))?;
        let counter = Counter::new("commits", missing.len() as u64);
        for commit in missing {
            let paths: String = self.changes(commit)?.iter().map(|change| format!("\0{}", change.path)).collect();
            // The line feed comes first, to end any row that a killed run left unfinished.
            let row = format!("\n{commit}{}{END}", paths.replace('\n', " "));
            cache.write_all(row.as_bytes())?;
            text += &row;
            counter.step();
        }

        let mut touched = Touched { paths: Vec::new(), by_commit: vec![Vec::new(); line.len()] };
        let mut places: HashMap<&str, usize> = HashMap::new();
        for (commit, paths) in rows(&text) {
            let Some(position) = positions.remove(commit) else { continue };
            for path in paths.split_terminator('\0') {
                touched.by_commit[position].push(*places.entry(path).or_insert_with(|| {
                    touched.paths.push(path.to_owned());
                    touched.paths.len() - 1
                }));
            }
        }
        Ok(touched)
    }
}

fn rows(text: &str) -> impl Iterator<Item = (&str, &str)> {
    text.split('\n').filter_map(|row| row.strip_suffix(END)).map(|row| row.split_once('\0').unwrap_or((row, "")))
}

#[test]
fn a_row_that_was_cut_short_is_not_read() {
    let text = "\na\0x\0y\0\0\nb\0x\0\nc\0\0";
    assert_eq!(Vec::from_iter(rows(text)), [("a", "x\0y"), ("c", "")]);
}
