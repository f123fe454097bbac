//! Measures the store, and removes its least recently used entries.

use std::collections::HashSet;
use std::fs::File;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use fs_err as fs;
use serde::Serialize;
use strum::VariantArray;

use super::lock_file;
use crate::base::{Kind, Result, Store};

#[derive(Debug, Serialize)]
pub struct Entry {
    pub kind: Kind,
    pub name: String,
    /// A file that several entries share counts for the most recently used of them.
    pub bytes: u64,
    /// Seconds since 1970.
    pub last_used: u64,
}

/// Every entry, the most recently used first.
pub fn list(store: &Store) -> Vec<Entry> {
    let mut entries = Vec::new();
    for &kind in Kind::VARIANTS {
        let is_entry = |name: &String| kind != Kind::Scratch || is_abandoned(store, name);
        for name in store.names(kind).into_iter().filter(is_entry) {
            let used = std::fs::metadata(store.lock_path(kind, &name, "use")).and_then(|lock| lock.modified());
            entries.push((used.unwrap_or(UNIX_EPOCH), kind, name));
        }
    }
    entries.sort_by_key(|(used, ..)| std::cmp::Reverse(*used));
    let mut counted = HashSet::new();
    entries
        .into_iter()
        .map(|(used, kind, name)| Entry {
            bytes: size(&store.folder(kind).join(&name), &mut counted),
            last_used: used.duration_since(UNIX_EPOCH).map_or(0, |time| time.as_secs()),
            kind,
            name,
        })
        .collect()
}

/// Removes entries until the store fits the limit, and gives those removed. Entries in use stay.
pub fn collect(store: &Store, limit_bytes: u64) -> Result<Vec<Entry>> {
    clear_abandoned_scratch(store)?;
    let entries = Vec::from_iter(list(store).into_iter().filter(|entry| entry.kind != Kind::Scratch));
    let mut total: u64 = entries.iter().map(|entry| entry.bytes).sum();
    let mut removed = Vec::new();
    for entry in entries.into_iter().rev() {
        if total <= limit_bytes {
            break;
        }
        let lock = lock_file(&store.lock_path(entry.kind, &entry.name, "use"))?;
        let path = store.folder(entry.kind).join(&entry.name);
        if lock.try_lock().is_ok() && path.exists() {
            store.discard(&path)?;
            total -= entry.bytes;
            removed.push(entry);
        }
    }
    Ok(removed)
}

/// The same, but so seldom that measuring a large store takes a twentieth of the time at most, however many runs share it.
pub fn now_and_then(store: &Store, limit_bytes: u64) -> Result<()> {
    const QUICK: Duration = Duration::from_millis(200);
    const LONGEST: Duration = Duration::from_secs(600);
    // Its time of change is when the next is due. One that is too far off comes from another clock.
    let (due, start) = (lock_file(&store.root.join("locks/gc"))?, Instant::now());
    if !due.metadata()?.modified()?.duration_since(SystemTime::now()).is_ok_and(|wait| wait <= LONGEST) {
        collect(store, limit_bytes)?;
        // Only its owner may do this, and for other users it is always due.
        let _ = due.set_modified(SystemTime::now() + LONGEST.min(start.elapsed().saturating_sub(QUICK) * 20));
    }
    Ok(())
}

/// Removes what killed runs left behind.
pub fn clear_abandoned_scratch(store: &Store) -> Result<()> {
    let making = lock_file(&store.root.join("locks/scratch"))?;
    making.lock()?;
    let mut abandoned = store.names(Kind::Scratch).into_iter().filter(|name| is_abandoned(store, name));
    Ok(abandoned.try_for_each(|name| fs::remove_dir_all(store.folder(Kind::Scratch).join(name)))?)
}

fn is_abandoned(store: &Store, name: &str) -> bool {
    let path = store.folder(Kind::Scratch).join(name);
    name.starts_with("run-") && path.is_dir() && File::open(&path).is_ok_and(|folder| folder.try_lock().is_ok())
}

fn size(folder: &Path, counted: &mut HashSet<u64>) -> u64 {
    let files =
        walkdir::WalkDir::new(folder).into_iter().flatten().filter_map(|entry| entry.path().symlink_metadata().ok());
    files.filter(|file| counted.insert(file.ino())).map(|file| file.blocks() * 512).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn add(store: &Store, name: &str) {
        store.ensure(Kind::Toolchain, name, |folder| Ok(fs::write(folder.join("clang"), vec![1; 100_000])?)).unwrap();
    }

    #[test]
    fn the_oldest_entry_that_is_not_in_use_goes_first() {
        let home = tempfile::tempdir().unwrap();
        let busy = Store::at(home.path()).unwrap();
        add(&busy, "oldest");
        for name in ["older", "newest"] {
            add(&Store::at(home.path()).unwrap(), name);
        }
        let store = Store::at(home.path()).unwrap();
        let removed = collect(&store, 250_000).unwrap();
        assert_eq!(removed.iter().map(|entry| &entry.name).collect::<Vec<_>>(), ["older"]);
        assert_eq!(store.names(Kind::Toolchain), ["newest", "oldest"]);
    }

    #[test]
    fn a_run_does_not_measure_the_store_again_before_another_has_said_that_it_is_due() {
        for (seconds, left) in [(0, 0), (300, 1), (100_000, 0)] {
            let home = tempfile::tempdir().unwrap();
            add(&Store::at(home.path()).unwrap(), "old");
            let due = SystemTime::now() + Duration::from_secs(seconds);
            lock_file(&home.path().join("locks/gc")).unwrap().set_modified(due).unwrap();
            let store = Store::at(home.path()).unwrap();
            now_and_then(&store, 0).unwrap();
            assert_eq!(store.names(Kind::Toolchain).len(), left, "{seconds}");
        }
    }

    #[test]
    fn only_abandoned_scratch_is_listed_and_cleared() {
        let home = tempfile::tempdir().unwrap();
        let store = Store::at(home.path()).unwrap();
        let (live, dead) = (store.scratch().unwrap(), home.path().join("scratch/run-killed"));
        fs::create_dir(&dead).unwrap();
        assert!(matches!(&list(&store)[..], [Entry { kind: Kind::Scratch, name, .. }] if name == "run-killed"));
        clear_abandoned_scratch(&store).unwrap();
        assert!(live.path().exists() && !dead.exists());
    }
}
