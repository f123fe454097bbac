//! Finds a prebuilt release by asking each origin in turn.

use std::collections::BTreeSet;
use std::path::Path;

use super::origins::{self, Candidate, Offer, Unpack};
use super::{Provenance, Record, Toolchain, debian};
use crate::base::{Context, Error, Kind, Process, Release, Result, bad_environment, bad_input, digest, files, note};
use crate::case::Tool;

/// Programs worth their disk space, beside the tools themselves: what builds and lit tests run.
const COMPANIONS: &[&str] = &[
    "clang++",
    "lld",
    "llvm-tblgen",
    "clang-tblgen",
    "FileCheck",
    "not",
    "count",
    "split-file",
    "llvm-as",
    "llvm-dis",
    "llvm-link",
    "llvm-mc",
    "llvm-nm",
    "llvm-objdump",
    "llvm-readobj",
    "llvm-readelf",
    "llvm-objcopy",
    "llvm-dwarfdump",
    "llvm-extract",
    "llvm-symbolizer",
    "llvm-offload-binary",
    "clang-offload-bundler",
    "clang-offload-packager",
];

/// The release from the first origin that has every needed tool, or else from the one with the most.
pub fn get(cx: &Context, wanted: Release, needed: &BTreeSet<Tool>) -> Result<Toolchain> {
    let mut partial: Vec<Candidate> = Vec::new();
    let mut failures = Vec::new();
    let (mut known_absent, mut exists) = (false, false);
    let take = |candidate, failures: &mut Vec<String>| match candidate {
        Candidate::Present(toolchain) => Ok(Some(toolchain)),
        Candidate::Offered(offer, unpack) => match install(cx, &offer, unpack) {
            Err(Error::Environment(cause)) => {
                failures.push(format!("{}: {cause}", offer.origin));
                Ok(None)
            }
            other => other.map(Some),
        },
    };
    for origin in origins::configured(&cx.config)? {
        if origin.is_large && partial.iter().any(|candidate| candidate.covered(needed) > 0) {
            continue;
        }
        match (origin.ask)(cx, wanted) {
            Ok(Some(candidate)) if candidate.covered(needed) < needed.len() => partial.push(candidate),
            Ok(Some(candidate)) => {
                exists = true;
                if let Some(toolchain) = take(candidate, &mut failures)? {
                    return Ok(toolchain);
                }
            }
            Ok(None) => known_absent |= origin.has_them_all,
            Err(Error::Environment(cause)) => failures.push(format!("{}: {cause}", origin.name)),
            Err(error) => return Err(error),
        }
    }
    partial.sort_by_key(|candidate| std::cmp::Reverse(candidate.covered(needed)));
    for candidate in partial {
        exists = true;
        if let Some(toolchain) = take(candidate, &mut failures)? {
            failures.iter().for_each(|failure| note!("release {wanted} lacks some tools; {failure}"));
            return Ok(toolchain);
        }
    }
    let failures = failures.join("; ");
    if exists || !(known_absent || failures.is_empty()) {
        bad_environment!("cannot get release {wanted} ({failures}); check the network, or give the path of a clang");
    }
    let unasked = if failures.is_empty() { String::new() } else { format!(" ({failures})") };
    bad_input!(
        "no origin has a release {wanted}{unasked}; try a major release from {} to {}, or the path of a clang",
        Release::OLDEST,
        Release::NEWEST
    )
}

pub fn install(cx: &Context, offer: &Offer, unpack: Unpack) -> Result<Toolchain> {
    let checksums: Vec<_> = offer.packages.iter().map(|package| (package.file_name(), &package.sha256)).collect();
    let name = format!("{}-{}", offer.origin, offer.version);
    let folder = cx.store.ensure(Kind::Release, &name, |folder| {
        note!("fetching LLVM {} from {}", offer.version, offer.origin);
        unpack(cx, offer, [folder, &cx.store.hold(Kind::Release, &name)?], &is_worth_keeping)?;
        let bin = folder.join("bin");
        for name in program_names() {
            let numbered = format!("{name}-{}", offer.version.major);
            if !bin.join(name).exists() && bin.join(&numbered).exists() {
                files::symlink(numbered, &bin.join(name))?;
            }
        }
        // Its own loader is not yet where its programs look for it.
        let (clang, loader) = (bin.join("clang"), folder.join(debian::LOADER));
        let trial =
            if loader.exists() { Process::new(loader).arg(fs_err::canonicalize(clang)?) } else { Process::new(clang) };
        if let Err(error) = trial.arg("--version").output() {
            bad_environment!("its clang does not run on this host ({error})");
        }
        let packages = offer.packages.iter().map(|package| package.file_name().to_owned()).collect();
        let id = format!("{name}-{}", digest::of(&checksums));
        let record =
            Record::new(&id, Some(offer.version), Provenance::Release { origin: offer.origin.clone(), packages });
        Record { has_assertions: offer.origin == origins::explorer::ORIGIN.name, ..record }.write(folder)
    })?;
    Toolchain::stored(&folder)
}

fn program_names() -> impl Iterator<Item = &'static str> {
    Tool::ALL.map(Tool::name).into_iter().chain(COMPANIONS.iter().copied())
}

/// Whether a path inside an install prefix is needed to run the tools.
pub(super) fn is_worth_keeping(path: &Path) -> bool {
    let path = path.to_string_lossy();
    match path.split('/').collect::<Vec<_>>()[..] {
        ["bin", name] => {
            let numbered = name.rsplit_once('-').filter(|(_, major)| major.parse::<u32>().is_ok());
            let name = numbered.map_or(name, |(name, _)| name);
            program_names().any(|known| known == name)
        }
        ["lib", name] => name.contains(".so") && !name.starts_with("libclang.so") && !name.starts_with("liblldb"),
        ["lib", "clang", _, "include", ..] => true,
        _ => false,
    }
}
