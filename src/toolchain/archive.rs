//! Carries a built toolchain between stores as one `.tar.zst` file.

use std::path::Path;

use fs_err as fs;

use super::Toolchain;
use crate::base::{Error, Kind, Result, Store, bad_input, files};

pub fn export(store: &Store, name: &str, file: &Path) -> Result<()> {
    let known = store.names(Kind::Toolchain).iter().any(|other| other == name);
    let Some(folder) = known.then(|| store.find(Kind::Toolchain, name)).transpose()?.flatten() else {
        bad_input!("the store has no toolchain `{name}`; `warpwatch store list` shows their names");
    };
    let file = std::path::absolute(file)?;
    let partial = tempfile::NamedTempFile::new_in(files::make_parent(&file)?)?;
    let mut compressed = zstd::Encoder::new(partial.as_file(), 3)?;
    compressed.include_checksum(true)?;
    let mut archive = tar::Builder::new(compressed);
    archive.follow_symlinks(false);
    archive.append_dir_all(name, folder)?;
    archive.into_inner()?.finish()?;
    partial.persist(file).map_err(|error| error.error)?;
    Ok(())
}

pub fn import(store: &Store, file: &Path) -> Result<Toolchain> {
    let refuse = |cause: &dyn std::fmt::Display| {
        Error::Input(format!(
            "{} is not a whole archive from `warpwatch store export` ({cause}); export it again",
            file.display()
        ))
    };
    let scratch = store.scratch()?;
    let unpack = || {
        let mut archive = tar::Archive::new(zstd::Decoder::new(fs::File::open(file)?)?);
        archive.unpack(scratch.path())?;
        // The checksum is at the very end of the stream, past the last file.
        std::io::copy(&mut archive.into_inner(), &mut std::io::sink())
    };
    match unpack().map_err(Error::from) {
        Err(Error::Environment(cause)) => return Err(refuse(&cause)),
        other => other?,
    };
    let entries = fs::read_dir(scratch.path())?.collect::<Result<Vec<_>, _>>()?;
    let [entry] = &entries[..] else { return Err(refuse(&"it does not hold one folder")) };
    if !entry.file_type()?.is_dir() {
        return Err(refuse(&"it does not hold one folder"));
    }
    Toolchain::stored(&entry.path()).map_err(|error| refuse(&error))?;
    let name = entry.file_name().to_string_lossy().into_owned();
    Toolchain::stored(&store.ensure(Kind::Toolchain, &name, |folder| Ok(fs::rename(entry.path(), folder)?))?)
}
