//! Makes Debian's programs load the libraries unpacked beside them, and not the host's.

use std::os::unix::fs::FileExt;
use std::path::Path;

use fs_err as fs;
use object::read::elf::{ElfFile64, ProgramHeader};
use object::{Endianness, elf};

use crate::error::Result;
use crate::store::files;

const RPATH: u64 = 15;
const RUNPATH: u64 = 29;

/// Runs the program of its own name in `libexec`, where Clang still finds `../lib/clang`.
const LAUNCHER: &str = r#"#!/bin/sh
self=$(readlink -f "$0")
prefix=${self%/*/*}
LD_LIBRARY_PATH=$prefix/lib exec "$prefix/libexec/${self##*/}" "$@"
"#;

pub fn use_own_libraries(prefix: &Path) -> Result<()> {
    let bin = prefix.join("bin");
    let names = files::under(&bin)?;
    let mut all_have_a_path = true;
    for program in names.iter().map(|name| bin.join(name)).filter(|program| !program.is_symlink()) {
        all_have_a_path &= inherit_library_path(&program)?;
    }
    // The older releases were linked with no library path at all.
    if !all_have_a_path {
        fs::rename(&bin, prefix.join("libexec"))?;
        names.iter().try_for_each(|name| files::write_executable(&bin.join(name), LAUNCHER.as_bytes()))?;
    }
    Ok(())
}

/// Turns a program's `RUNPATH` into an `RPATH`, and says whether it had one. The loader applies only
/// the second to the libraries that its libraries need, and other hosts have other versions of those.
fn inherit_library_path(program: &Path) -> Result<bool> {
    let bytes = fs::read(program)?;
    let Ok(parsed) = ElfFile64::<Endianness>::parse(&*bytes) else { return Ok(true) };
    let endian = parsed.endian();
    let dynamic = parsed.elf_program_headers().iter().filter(|segment| segment.p_type(endian) == elf::PT_DYNAMIC);
    let mut entries = dynamic
        .map(|segment| segment.file_range(endian))
        .flat_map(|(start, length)| (start..start + length).step_by(size_of::<elf::Dyn64<Endianness>>()));
    let Some(offset) = entries.find(|&offset| bytes[offset as usize..].starts_with(&RUNPATH.to_le_bytes())) else {
        return Ok(false);
    };
    std::fs::OpenOptions::new().write(true).open(program)?.write_all_at(&RPATH.to_le_bytes(), offset)?;
    Ok(true)
}
