//! File operations that leave either the old state or the new one.

use std::fs::File;
use std::io::Write;
use std::os::fd::AsRawFd;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use fs_err as fs;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::base::{Result, bad_environment, bad_input};

pub fn write_atomically(path: &Path, bytes: &[u8]) -> Result<()> {
    replace(path, |mut file| file.write_all(bytes))
}

fn replace(path: &Path, fill: impl FnOnce(&File) -> std::io::Result<()>) -> Result<()> {
    let folder = make_parent(path)?;
    let file = tempfile::Builder::new().permissions(PermissionsExt::from_mode(0o666)).tempfile_in(folder)?;
    fill(file.as_file())?;
    file.persist(path).map_err(|error| error.error)?;
    Ok(())
}

/// Leaves the modification time alone when the content is the same, so that Ninja does too.
pub fn write_if_changed(path: &Path, bytes: &[u8]) -> Result<()> {
    if std::fs::read(path).is_ok_and(|old| old == bytes) { Ok(()) } else { write_atomically(path, bytes) }
}

/// It is on the disk before it takes the old one's place, so a power cut leaves one of the two.
pub fn write_json(path: &Path, value: &impl Serialize) -> Result<()> {
    let json = serde_json::to_string_pretty(value).map_err(std::io::Error::other)?;
    replace(path, |mut file| file.write_all((json + "\n").as_bytes()).and_then(|()| file.sync_data()))
}

/// `None` when there is no such file.
pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    match fs::read(path) {
        Ok(bytes) => match serde_json::from_slice(&bytes) {
            Ok(value) => Ok(Some(value)),
            Err(error) => bad_environment!("{} is damaged ({error}); correct or delete it", path.display()),
        },
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error.into()),
    }
}

/// The value in the file, which `make` gives the first time.
pub fn cached<T: Serialize + DeserializeOwned>(path: &Path, make: impl FnOnce() -> Result<T>) -> Result<T> {
    match read_json(path)? {
        Some(value) => Ok(value),
        None => make().and_then(|value| write_json(path, &value).map(|()| value)),
    }
}

/// For a file that has a format `version`. One from a later release is refused.
pub fn read_versioned<T: DeserializeOwned>(path: &Path, newest: u32) -> Result<Option<T>> {
    match read_json::<serde_json::Value>(path)?.and_then(|json| json["version"].as_u64()) {
        Some(version) if version > newest.into() => {
            bad_input!("{} has format version {version}; upgrade warpwatch", path.display())
        }
        _ => read_json(path),
    }
}

/// Waits until the folder's files are on the disk. For many, it is quicker to wait for the whole file system.
pub fn flush(folder: &Path) -> Result<()> {
    const MANY: usize = 200;
    let found = walkdir::WalkDir::new(folder).into_iter().flatten().filter(|entry| entry.file_type().is_file());
    match Vec::from_iter(found.take(MANY)) {
        // SAFETY: a plain system call on an open file.
        many if many.len() == MANY => on_file_system(folder, |file| unsafe { libc::syncfs(file) }),
        few => Ok(few.iter().try_for_each(|file| fs::File::open(file.path())?.sync_data())?),
    }
}

pub fn free_bytes(folder: &Path) -> Result<u64> {
    // SAFETY: the structure is plain numbers, and the call only fills it.
    let mut facts: libc::statvfs = unsafe { std::mem::zeroed() };
    on_file_system(folder, |file| unsafe { libc::fstatvfs(file, &raw mut facts) })?;
    // Some file systems have no size to state.
    Ok(if facts.f_blocks == 0 { u64::MAX } else { facts.f_bavail.saturating_mul(facts.f_frsize) })
}

fn on_file_system(folder: &Path, call: impl FnOnce(i32) -> i32) -> Result<()> {
    let folder = fs::File::open(folder)?;
    if call(folder.as_raw_fd()) == 0 { Ok(()) } else { Err(std::io::Error::last_os_error().into()) }
}

/// Of a link, only its target's name counts.
pub fn are_equal(one: &Path, other: &Path) -> Result<bool> {
    if one.is_symlink() || other.is_symlink() {
        return Ok(one.read_link().ok() == other.read_link().ok());
    }
    Ok(fs::metadata(one)?.len() == fs::metadata(other)?.len() && fs::read(one)? == fs::read(other)?)
}

pub fn is_younger_than_days(file: &Path, days: u64) -> bool {
    let age = std::fs::metadata(file).and_then(|file| file.modified()).ok().and_then(|time| time.elapsed().ok());
    age.is_some_and(|age| age.as_secs() < days * 24 * 3600)
}

pub fn make_parent(path: &Path) -> Result<&Path> {
    let folder = path.parent().unwrap_or(Path::new("."));
    fs::create_dir_all(folder)?;
    Ok(folder)
}

pub fn remove_if_present(path: &Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() != std::io::ErrorKind::NotFound => Err(error.into()),
        _ => Ok(()),
    }
}

/// The files and symlinks under a folder, relative to it and sorted. A missing folder has none.
pub fn under(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    if folder.is_dir() {
        for entry in walkdir::WalkDir::new(folder).min_depth(1).sort_by_file_name() {
            let entry = entry.map_err(std::io::Error::from)?;
            if !entry.file_type().is_dir() {
                found.extend(entry.path().strip_prefix(folder).map(Path::to_owned));
            }
        }
    }
    Ok(found)
}

/// Shares a file between entries, so that each stands alone at no cost in space.
/// Neither name may be written in place afterwards.
pub fn share(from: &Path, to: &Path) -> Result<()> {
    make_parent(to)?;
    remove_if_present(to)?;
    Ok(fs::hard_link(from, to)?)
}

pub fn share_folder(from: &Path, to: &Path) -> Result<()> {
    under(from)?.iter().try_for_each(|file| share(&from.join(file), &to.join(file)))
}

/// Copies to a new file, whose modification time is now.
pub fn copy(from: &Path, to: &Path) -> Result<()> {
    make_parent(to)?;
    remove_if_present(to)?;
    fs::copy(from, to)?;
    Ok(())
}

pub fn symlink(target: impl AsRef<Path>, link: &Path) -> Result<()> {
    make_parent(link)?;
    remove_if_present(link)?;
    Ok(fs::os::unix::fs::symlink(target, link)?)
}

pub fn write_executable(path: &Path, bytes: &[u8]) -> Result<()> {
    write_atomically(path, bytes)?;
    Ok(fs::set_permissions(path, PermissionsExt::from_mode(0o755))?)
}
