//! The folder that holds everything fetched, built or remembered.
//!
//! An entry is made in a scratch folder and renamed into place, so one that exists was whole. It is checked
//! before it is used.

pub mod files;
pub mod gc;
mod lock;
mod seal;

use std::collections::HashMap;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::SystemTime;

use fs_err as fs;
use serde::Serialize;

pub use self::lock::{Lock, Stopwatch};
use super::{Result, bad_environment, digest, note};

const FORMAT: &str = "1";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::VariantArray)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    /// A prebuilt compiler.
    Release,
    /// CMake, Ninja, ccache or Python.
    Tool,
    /// A release's source.
    Source,
    /// A release's headers and object files.
    Base,
    /// A compiler built here.
    Toolchain,
    /// A source folder and its build folder, moved from tree to tree.
    Workspace,
    /// A partial clone.
    Repository,
    /// ccache's objects, package indexes and built-in data.
    Cache,
    /// What a killed run left unfinished.
    Scratch,
}

impl Kind {
    pub fn folder(self) -> &'static str {
        match self {
            Self::Release => "releases",
            Self::Tool => "tools",
            Self::Source => "sources",
            Self::Base => "bases",
            Self::Toolchain => "toolchains",
            Self::Workspace => "workspaces",
            Self::Repository => "repositories",
            Self::Cache => "caches",
            Self::Scratch => "scratch",
        }
    }
}

pub struct Store {
    root: PathBuf,
    scratch: tempfile::TempDir,
    /// Shared locks that keep `gc` away from what this process uses.
    in_use: Mutex<HashMap<PathBuf, File>>,
    _scratch_lock: File,
}

impl Store {
    pub fn open() -> Result<Self> {
        let named = crate::base::variable("WARPWATCH_HOME").map(PathBuf::from);
        let Some(root) = named.or_else(|| dirs::cache_dir().map(|cache| cache.join("warpwatch"))) else {
            bad_environment!("there is no cache folder for the store; set WARPWATCH_HOME");
        };
        Self::at(&root)
    }

    pub fn at(root: &Path) -> Result<Self> {
        if let Err(error) = fs::create_dir_all(root) {
            bad_environment!("{error}; set WARPWATCH_HOME to a folder that you can write");
        }
        let root = fs::canonicalize(root)?;
        let marker = root.join("format");
        match fs::read_to_string(&marker) {
            Ok(format) if format.trim() == FORMAT => {}
            Ok(format) => bad_environment!(
                "the store {} has format {}, and this warpwatch reads {FORMAT}; upgrade warpwatch",
                root.display(),
                format.trim()
            ),
            Err(_) => files::write_atomically(&marker, FORMAT.as_bytes())?,
        }
        fs::create_dir_all(root.join("scratch"))?;
        fs::create_dir_all(root.join("locks"))?;
        // `gc` clears scratch folders that nobody has locked, so it must not run between these steps.
        let making = lock_file(&root.join("locks/scratch"))?;
        making.lock_shared()?;
        let scratch = tempfile::Builder::new().prefix("run-").tempdir_in(root.join("scratch"))?;
        let scratch_lock = File::open(scratch.path())?;
        scratch_lock.lock()?;
        Ok(Self { root, scratch, in_use: Mutex::default(), _scratch_lock: scratch_lock })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// An empty folder on the store's disk, removed when dropped.
    pub fn scratch(&self) -> Result<tempfile::TempDir> {
        Ok(tempfile::Builder::new().prefix("tmp-").tempdir_in(self.scratch.path())?)
    }

    pub fn folder(&self, kind: Kind) -> PathBuf {
        self.root.join(kind.folder())
    }

    /// Where an entry is or will be. `gc` leaves it alone for as long as this process lives.
    pub fn hold(&self, kind: Kind, name: &str) -> Result<PathBuf> {
        let path = self.folder(kind).join(name);
        let mut in_use = self.in_use.lock().unwrap_or_else(PoisonError::into_inner);
        if !in_use.contains_key(&path) {
            let file = lock_file(&self.lock_path(kind, name, "use"))?;
            file.lock_shared()?;
            file.set_modified(SystemTime::now())?;
            fs::create_dir_all(self.folder(kind))?;
            in_use.insert(path.clone(), file);
        }
        Ok(path)
    }

    /// Lets `gc` have an entry that this process has finished with.
    pub fn release(&self, path: &Path) {
        self.in_use.lock().unwrap_or_else(PoisonError::into_inner).remove(path);
    }

    pub fn find(&self, kind: Kind, name: &str) -> Result<Option<PathBuf>> {
        if !self.folder(kind).join(name).exists() {
            return Ok(None);
        }
        let path = self.hold(kind, name)?;
        if seal::damage(&path).is_some() {
            let _lock = self.lock(kind, name)?;
            // Another process may have made it again by now.
            if let Some(file) = seal::damage(&path) {
                note!("dropping {}/{name} from the store, since its {file} is damaged", kind.folder());
                self.discard(&path)?;
            }
        }
        Ok(Some(path).filter(|path| path.exists()))
    }

    /// Renamed first, so that an interrupted removal leaves no half of an entry.
    fn discard(&self, entry: &Path) -> Result<()> {
        Ok(fs::rename(entry, self.scratch()?.path().join("entry"))?)
    }

    pub fn names(&self, kind: Kind) -> Vec<String> {
        let entries = std::fs::read_dir(self.folder(kind)).into_iter().flatten().flatten();
        let mut names: Vec<_> = entries.map(|entry| entry.file_name().to_string_lossy().into_owned()).collect();
        names.sort();
        names
    }

    /// The entry, which `make` fills unless this or another process already has.
    pub fn ensure(&self, kind: Kind, name: &str, make: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
        let path = self.hold(kind, name)?;
        if self.find(kind, name)?.is_some() {
            return Ok(path);
        }
        let _lock = self.lock(kind, name)?;
        if !path.exists() {
            gc::clear_abandoned_scratch(self)?;
            let scratch = self.scratch()?;
            let entry = scratch.path().join("entry");
            fs::create_dir(&entry)?;
            make(&entry)?;
            seal::write(&entry)?;
            fs::rename(&entry, &path)?;
        }
        Ok(path)
    }

    /// A small file that `gc` keeps: a log, a verdict or the state of `watch`.
    pub fn record(&self, folder: &str, name: &str) -> PathBuf {
        self.root.join(folder).join(name)
    }

    /// The file for what has been learnt about these things, under this program's rules.
    pub fn verdict(&self, about: &impl Serialize) -> PathBuf {
        self.record("verdicts", &format!("{}.json", digest::of(&(env!("WARPWATCH_RULES"), about))))
    }

    fn lock_path(&self, kind: Kind, name: &str, purpose: &str) -> PathBuf {
        self.root.join("locks").join(format!("{}-{name}.{purpose}", kind.folder()))
    }
}

fn lock_file(path: &Path) -> Result<File> {
    Ok(fs::OpenOptions::new().create(true).append(true).open(path)?.into_parts().0)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::Error;

    #[test]
    fn an_entry_that_fails_half_way_does_not_exist() {
        let home = tempfile::tempdir().unwrap();
        let store = Store::at(home.path()).unwrap();
        let failed = store.ensure(Kind::Release, "half", |folder| {
            fs::write(folder.join("clang"), "")?;
            Ok(fs::write("/dev/full", "no room")?)
        });
        assert!(matches!(failed, Err(Error::DiskFull(_))), "{failed:?}");
        assert_eq!(store.find(Kind::Release, "half").unwrap(), None);
    }

    #[test]
    fn an_entry_whose_program_has_been_cut_short_is_made_again() {
        let home = tempfile::tempdir().unwrap();
        let store = Store::at(home.path()).unwrap();
        let make = |folder: &Path| files::write_atomically(&folder.join("bin/clang"), b"whole");
        for (left, is_sealed) in [("who", true), ("", true), ("", false)] {
            let entry = store.ensure(Kind::Release, "one", make).unwrap();
            fs::write(entry.join("bin/clang"), left).unwrap();
            if !is_sealed {
                fs::remove_file(entry.join("sizes-1.json")).unwrap();
            }
            assert_eq!(store.ensure(Kind::Release, "one", make).unwrap(), entry);
            assert_eq!(fs::read(entry.join("bin/clang")).unwrap(), b"whole");
        }
    }

    #[test]
    fn a_later_format_is_refused() {
        let home = tempfile::tempdir().unwrap();
        fs::write(home.path().join("format"), "2").unwrap();
        assert!(Store::at(home.path()).err().unwrap().to_string().contains("format 2"));
    }
}
