//! The right to change an entry, and the time spent in waiting for it.

use std::fs::{File, TryLockError};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use super::{Kind, Store, lock_file};
use crate::base::{Result, note};

/// How long a busy entry is waited for, before another like it is begun.
const PATIENCE: Duration = Duration::from_secs(15);
const PAUSE: Duration = Duration::from_millis(100);

static WAITED: Mutex<Duration> = Mutex::new(Duration::ZERO);

/// The sole right to change one entry, until it is dropped.
pub struct Lock(#[expect(dead_code, reason = "closing the file releases the lock")] File);

impl Store {
    /// Waits until no other process is changing the entry.
    pub fn lock(&self, kind: Kind, name: &str) -> Result<Lock> {
        if let Some(lock) = self.try_lock(kind, name)? {
            return Ok(lock);
        }
        note!("waiting for another warpwatch to finish with {}/{name}", kind.folder());
        let file = lock_file(&self.lock_path(kind, name, "make"))?;
        waiting(|| file.lock())?;
        Ok(Lock(file))
    }

    /// The first that is free of some entries which serve alike. Any but the first is only begun after a wait.
    pub fn lock_one_of<'n>(&self, kind: Kind, names: &'n [String]) -> Result<(&'n str, Lock)> {
        let start = Instant::now();
        while names.len() > 1 {
            let will_do = |name: &&String| {
                **name == names[0] || start.elapsed() > PATIENCE || self.folder(kind).join(name).exists()
            };
            for name in names.iter().filter(will_do) {
                if let Some(lock) = self.try_lock(kind, name)? {
                    return Ok((name, lock));
                }
            }
            waiting(|| std::thread::sleep(PAUSE));
        }
        Ok((&names[0], self.lock(kind, &names[0])?))
    }

    fn try_lock(&self, kind: Kind, name: &str) -> Result<Option<Lock>> {
        let file = lock_file(&self.lock_path(kind, name, "make"))?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Lock(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error.into()),
        }
    }
}

fn waiting<T>(wait: impl FnOnce() -> T) -> T {
    let (start, result) = (Instant::now(), wait());
    *WAITED.lock().unwrap_or_else(PoisonError::into_inner) += start.elapsed();
    result
}

fn waited() -> Duration {
    *WAITED.lock().unwrap_or_else(PoisonError::into_inner)
}

/// It stands still while this process waits for another.
pub struct Stopwatch {
    start: Instant,
    waited: Duration,
}

impl Stopwatch {
    pub fn start() -> Self {
        Self { start: Instant::now(), waited: waited() }
    }

    pub fn seconds(&self) -> f64 {
        self.start.elapsed().saturating_sub(waited() - self.waited).as_secs_f64()
    }
}

#[test]
fn a_busy_entry_gives_way_to_another_that_exists() {
    let home = tempfile::tempdir().unwrap();
    let (store, names) = (Store::at(home.path()).unwrap(), ["one", "two", "three"].map(String::from));
    let (first, _lock) = store.lock_one_of(Kind::Workspace, &names).unwrap();
    std::fs::create_dir_all(store.folder(Kind::Workspace).join("three")).unwrap();
    assert_eq!([first, store.lock_one_of(Kind::Workspace, &names).unwrap().0], ["one", "three"]);
}
