//! The compilers of the bot's last passes. They are kept among the caches, which alone go from job to job.

use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use fs_err as fs;

use super::Toolchain;
use crate::base::{Context, Kind, Result, files};

const ENTRY: &str = "heads";
/// Their part of the store's limit.
const SHARE: u64 = 4;

/// The oldest are dropped until the rest fit.
pub fn keep(cx: &Context, toolchain: &Toolchain) -> Result<()> {
    if toolchain.record.build().is_none() {
        return Ok(());
    }
    let (folder, _lock) = (cx.store.hold(Kind::Cache, ENTRY)?, cx.store.lock(Kind::Cache, ENTRY)?);
    let (scratch, name) = (cx.store.scratch()?, &toolchain.record.id);
    if kept(&folder).iter().all(|(other, _)| other != name) {
        files::share_folder(toolchain.prefix(), &scratch.path().join(name))?;
        let now = UNIX_EPOCH.elapsed().unwrap_or_default().as_millis();
        fs::create_dir_all(&folder)?;
        fs::rename(scratch.path().join(name), folder.join(format!("{now}-{name}")))?;
    }
    let mut total = 0;
    for (other, place) in kept(&folder) {
        total += files::under(&place)?
            .iter()
            .flat_map(|file| place.join(file).symlink_metadata())
            .map(|it| it.len())
            .sum::<u64>();
        if total > cx.config.store_limit_bytes() / SHARE && other != *name {
            fs::rename(place, scratch.path().join(other))?;
        }
    }
    Ok(())
}

/// Puts back among the toolchains those that the store lacks.
pub fn restore(cx: &Context) -> Result<()> {
    for (name, place) in kept(&cx.store.folder(Kind::Cache).join(ENTRY)) {
        if !cx.store.folder(Kind::Toolchain).join(&name).exists() {
            cx.store.ensure(Kind::Toolchain, &name, |entry| files::share_folder(&place, entry))?;
        }
    }
    Ok(())
}

/// Each one's name and folder, the newest first.
fn kept(folder: &Path) -> Vec<(String, PathBuf)> {
    let mut places =
        Vec::from_iter(std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()));
    places.sort();
    let named = |place: PathBuf| Some((place.file_name()?.to_str()?.split_once('-')?.1.to_owned(), place.clone()));
    places.into_iter().rev().filter_map(named).collect()
}
