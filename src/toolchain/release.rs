//! Finds a prebuilt release by asking each origin in turn.

use std::collections::BTreeSet;
use std::fmt;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::{Made, Record, Release, Tool, Toolchain, Version, assets, conda, debian, machine};
use crate::Context;
use crate::error::{Error, Result, bad_environment, bad_input};
use crate::process::Process;
use crate::progress::note;
use crate::store::{Kind, files};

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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Origin {
    Machine,
    CondaForge,
    Debian,
    Llvm,
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Machine => "machine",
            Self::CondaForge => "conda-forge",
            Self::Debian => "debian",
            Self::Llvm => "llvm",
        })
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Package {
    /// A URL or, for Debian, a path in any mirror.
    pub address: String,
    pub sha256: Option<String>,
}

impl Package {
    pub fn file_name(&self) -> &str {
        self.address.rsplit('/').next().unwrap_or(&self.address)
    }
}

/// What an origin would supply, known before anything large is fetched.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Offer {
    pub origin: Origin,
    pub version: Version,
    pub tools: BTreeSet<Tool>,
    pub packages: Vec<Package>,
}

enum Candidate {
    Present(Toolchain),
    Offered(Offer),
}

impl Candidate {
    fn covered(&self, needed: &BTreeSet<Tool>) -> usize {
        let has = |tool: &&Tool| match self {
            Self::Present(toolchain) => toolchain.tools.contains_key(tool),
            Self::Offered(offer) => offer.tools.contains(tool),
        };
        needed.iter().filter(has).count()
    }
}

/// The release from the first origin that has every needed tool, or else from the one with the most.
pub fn get(cx: &Context, wanted: Release, needed: &BTreeSet<Tool>) -> Result<Toolchain> {
    let mut partial: Vec<Candidate> = Vec::new();
    let mut failures = Vec::new();
    let (mut known_absent, mut exists) = (false, false);
    let take = |candidate, failures: &mut Vec<String>| match candidate {
        Candidate::Present(toolchain) => Ok(Some(toolchain)),
        Candidate::Offered(offer) => match install(cx, &offer) {
            Err(Error::Environment(cause)) => {
                failures.push(format!("{}: {cause}", offer.origin));
                Ok(None)
            }
            other => other.map(Some),
        },
    };
    for &origin in &cx.config.origins {
        // LLVM's own archives are a gigabyte or two: too much for the sake of a second tool.
        if origin == Origin::Llvm && partial.iter().any(|candidate| candidate.covered(needed) > 0) {
            continue;
        }
        match ask(cx, origin, wanted) {
            Ok(Some(candidate)) if candidate.covered(needed) < needed.len() => partial.push(candidate),
            Ok(Some(candidate)) => {
                exists = true;
                if let Some(toolchain) = take(candidate, &mut failures)? {
                    return Ok(toolchain);
                }
            }
            Ok(None) => known_absent |= matches!(origin, Origin::CondaForge | Origin::Llvm),
            Err(Error::Environment(cause)) => failures.push(format!("{origin}: {cause}")),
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

fn ask(cx: &Context, origin: Origin, wanted: Release) -> Result<Option<Candidate>> {
    let offer = match origin {
        Origin::Machine => return Ok(machine::find(wanted).map(Candidate::Present)),
        Origin::Debian => debian::offer(wanted),
        Origin::CondaForge => remembered(cx, origin, wanted, || conda::offer(cx, wanted))?,
        Origin::Llvm => remembered(cx, origin, wanted, || assets::offer(wanted))?,
    };
    Ok(offer.map(Candidate::Offered))
}

/// Asks an origin at most once a week, and makes do with its last answer when it cannot be reached.
fn remembered(
    cx: &Context,
    origin: Origin,
    wanted: Release,
    ask: impl FnOnce() -> Result<Option<Offer>>,
) -> Result<Option<Offer>> {
    let place = crate::digest::of(&cx.config.conda_channel);
    let path = cx.store.record("offers", &format!("{origin}-{wanted}-{place}.json"));
    let last: Option<Option<Offer>> = files::read_json(&path)?;
    let days = if matches!(last, Some(Some(_))) { 7 } else { 1 };
    if conda::is_younger_than_days(&path, days) {
        return Ok(last.flatten());
    }
    match (ask(), last) {
        (Ok(offer), _) => files::write_json(&path, &offer).map(|()| offer),
        (Err(Error::Environment(_)), Some(offer)) => Ok(offer),
        (Err(error), _) => Err(error),
    }
}

pub fn install(cx: &Context, offer: &Offer) -> Result<Toolchain> {
    let checksums: Vec<_> = offer.packages.iter().map(|package| (package.file_name(), &package.sha256)).collect();
    let name = format!("{}-{}", offer.origin, offer.version);
    let folder = cx.store.ensure(Kind::Release, &name, |folder| {
        note!("fetching LLVM {} from {}", offer.version, offer.origin);
        let wanted = |path: &Path| is_worth_keeping(path, offer.version.major);
        match offer.origin {
            Origin::Debian => {
                debian::unpack_compiler(cx, offer, folder, &cx.store.hold(Kind::Release, &name)?, &wanted)?
            }
            Origin::CondaForge => conda::unpack(cx, &offer.packages, folder, &wanted)?,
            Origin::Llvm | Origin::Machine => assets::unpack(cx, &offer.packages, folder, &wanted)?,
        }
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
        let id = format!("{name}-{}", crate::digest::of(&checksums));
        Record::new(&id, Some(offer.version), Made::Release { origin: offer.origin, packages }).write(folder)
    })?;
    Toolchain::stored(&folder)
}

fn program_names() -> impl Iterator<Item = &'static str> {
    Tool::ALL.map(Tool::name).into_iter().chain(COMPANIONS.iter().copied())
}

/// Whether a path inside an install prefix is needed to run the tools.
fn is_worth_keeping(path: &Path, major: u32) -> bool {
    let path = path.to_string_lossy();
    match path.split('/').collect::<Vec<_>>()[..] {
        ["bin", name] => {
            let name = name.strip_suffix(&format!("-{major}")).unwrap_or(name);
            program_names().any(|known| known == name)
        }
        ["lib", name] => name.contains(".so") && !name.starts_with("libclang.so") && !name.starts_with("liblldb"),
        ["lib", "clang", _, "include", ..] => true,
        _ => false,
    }
}
