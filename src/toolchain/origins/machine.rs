//! Compilers that are already on this machine.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::{Candidate, Origin};
use crate::base::{Limits, Process, Release, Result, Version, bad_input, digest, patterns};
use crate::case::Tool;
use crate::toolchain::{Provenance, Record, Toolchain};

pub const ORIGIN: Origin = Origin {
    name: "machine",
    ask: |_, wanted| Ok(find(wanted).map(Candidate::Present)),
    has_them_all: false,
    is_large: false,
};

patterns! {
    /// The first line of `--version` that has one, such as `Debian clang version 22.1.8 (1~deb12u1)`.
    BANNER = r"(?m)^(.*?)(?:clang version|LLVM version|LLD) (\d+\.\d+\.\d+)([a-z]*)";
}

/// Vendors whose version numbers do not mean LLVM's releases.
const FORKS: [&str; 3] = ["AMD", "Apple", "Intel"];

/// The toolchain at a program or an install prefix.
pub fn at(path: &Path) -> Result<Toolchain> {
    let given = std::path::absolute(path)?;
    let real = fs_err::canonicalize(path)?;
    let mut tools = BTreeMap::new();
    let bin = if real.is_dir() {
        Some(real.join("bin")).filter(|bin| bin.is_dir()).unwrap_or(real)
    } else {
        if which::which(&given).is_err() {
            bad_input!("{} is not a program; name a clang, or the folder that it is installed in", path.display());
        }
        let name = given.file_name().unwrap_or_default().to_string_lossy();
        let tool = [Tool::Llc, Tool::Opt].into_iter().find(|tool| name.split('-').next() == Some(tool.name()));
        tools.insert(tool.unwrap_or(Tool::Clang), given.clone());
        real.parent().unwrap_or(&real).to_owned()
    };
    let first = tools.values().next().cloned().or_else(|| Tool::ALL.iter().find_map(|&tool| beside(&bin, tool, None)));
    let Some(first) = first else {
        bad_input!(
            "{} holds no clang, llc or opt; name a clang, or the folder that it is installed in",
            path.display()
        );
    };
    let version = banner(&first).map(|(version, _)| version);
    // In a shared folder such as /usr/bin, a neighbour may belong to another release.
    let is_foreign =
        |program: &PathBuf| version.zip(banner(program)).is_some_and(|(own, (other, _))| own.major != other.major);
    for tool in Tool::ALL {
        if !tools.contains_key(&tool) {
            tools.extend(beside(&bin, tool, version).filter(|program| !is_foreign(program)).map(|found| (tool, found)));
        }
    }
    let stamps: Vec<_> = tools
        .values()
        .map(|tool| (tool, std::fs::metadata(tool).ok().map(|file| (file.len(), file.modified().ok()))))
        .collect();
    let record = Record::new(&format!("path-{}", digest::of(&stamps)), version, Provenance::Path { path: given });
    Ok(Toolchain { label: path.display().to_string(), bin, tools, record })
}

/// An installation on `PATH` of that release.
pub fn find(wanted: Release) -> Option<Toolchain> {
    let names = [Tool::Clang, Tool::Llc].map(|tool| [format!("{tool}-{}", wanted.major()), tool.to_string()]);
    let mut programs = names.iter().flatten().filter_map(|name| which::which_all(name).ok()).flatten();
    programs.find_map(|program| {
        let (version, _) = banner(&program).filter(|&(version, released)| released && wanted.admits(version))?;
        let mut toolchain = at(&program).ok()?.labelled(&version.to_string());
        toolchain.record.provenance = Provenance::Release { origin: ORIGIN.name.into(), packages: Vec::new() };
        Some(toolchain)
    })
}

/// A program's version, and whether that is one of LLVM's releases.
pub fn banner(program: &Path) -> Option<(Version, bool)> {
    let limits = Limits { time: Duration::from_secs(10), memory_bytes: 1 << 30 };
    let text = Process::new(program).arg("--version").limited(limits).output().ok()?;
    let found = BANNER.captures(&text)?;
    let released = found[3].is_empty() && !FORKS.iter().any(|fork| found[1].contains(fork));
    Some((found[2].parse().ok()?, released))
}

fn beside(bin: &Path, tool: Tool, version: Option<Version>) -> Option<PathBuf> {
    let numbered = version.map(|version| format!("{tool}-{}", version.major));
    numbered.into_iter().chain([tool.to_string()]).map(|name| bin.join(name)).find(|path| path.is_file())
}
