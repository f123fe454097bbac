//! Debian's packages and sources, unpacked without root on any x86-64 Linux.

use std::collections::BTreeSet;
use std::io::Read;
use std::path::{Component, Path, PathBuf};

use fs_err as fs;

use super::{Candidate, Offer, Origin, Package, mirror};
use crate::base::{Context, Kind, Process, Release, Result, Version, bad_environment, digest, files};
use crate::case::Tool;
use crate::toolchain::Toolchain;
use crate::toolchain::release::install;

/// Earlier releases have no such tool, or one of that name that cannot link bitcode.
pub const FIRST_WITH_NVLINK_WRAPPER: u32 = 19;

/// The folder that holds lit's Python package.
pub const LIT: &str = "utils/lit";

/// Where a prefix has the loader, if it brings its own C library.
pub const LOADER: &str = "lib/ld-linux-x86-64.so.2";

pub const ORIGIN: Origin = Origin {
    name: "debian",
    ask: |_, wanted| Ok(offer(wanted).map(|offer| Candidate::Offered(offer, unpack_compiler))),
    has_them_all: false,
    is_large: false,
};

const PINS: &str = include_str!("../../../recipes/build/debian-pins.txt");

/// The rows of one part, as `(release, package)`.
fn pins(part: &str) -> impl Iterator<Item = (&'static str, Package)> {
    PINS.lines().filter_map(move |line| match line.split(' ').collect::<Vec<_>>()[..] {
        [release, this_part, sha256, path] if this_part == part => {
            Some((release, Package { address: path.into(), sha256: Some(sha256.into()) }))
        }
        _ => None,
    })
}

fn packages(part: &str, version: Version) -> Vec<Package> {
    // A release from another suite has that suite's libraries in place of the common ones.
    let has_its_own = part == "libraries" && releases_with(part).contains(&version);
    let is_for_it = |release: &str| release.parse() == Ok(version) || (release == "all" && !has_its_own);
    pins(part).filter(|(release, _)| is_for_it(release)).map(|(_, package)| package).collect()
}

/// A time at which Debian's archive had every pinned file.
pub fn snapshot() -> String {
    pins("snapshot").next().expect("a snapshot is pinned").1.address
}

/// Oldest first.
fn releases_with(part: &str) -> Vec<Version> {
    Vec::from_iter(BTreeSet::from_iter(pins(part).filter_map(|(release, _)| release.parse().ok())))
}

/// The releases whose source can be had.
pub fn sources() -> Vec<Version> {
    releases_with("source")
}

/// Those that have headers and static libraries too.
pub fn bases() -> Vec<Version> {
    releases_with("base")
}

pub fn newest_base() -> Version {
    *bases().last().expect("a base is pinned")
}

/// Those that have a compiler.
pub fn releases() -> Vec<Version> {
    releases_with("compiler")
}

/// The release whose utilities serve the tests of a major version: the first that is no older, and has them all.
pub fn nearest(major: u32) -> Version {
    let (releases, least) = (releases(), major.max(bases()[0].major));
    *releases.iter().find(|release| release.major >= least).or(releases.last()).expect("a release is pinned")
}

/// A prefix with the release's `bin/llvm-reduce` and, if it is a base, its [`LIT`].
pub fn utilities(cx: &Context, version: Version) -> Result<PathBuf> {
    let release = release(cx, version)?;
    cx.store.ensure(Kind::Tool, &format!("llvm-utilities-{version}"), |folder| {
        let mut packages = packages("compiler", version);
        packages.retain(|package| package.file_name().starts_with("llvm-"));
        let wanted = |path: &Path| path == Path::new("bin/llvm-reduce") || path.starts_with(LIT);
        unpack(cx, &packages, version, folder, &wanted)?;
        use_own_libraries(cx, version, folder, release.prefix())?;
        let name = release.prefix().file_name().unwrap_or_default();
        files::symlink(Path::new("../..").join(Kind::Release.folder()).join(name).join("lib"), &folder.join("lib"))
    })
}

/// Changes with the base's packages, so that a store never mixes two sets of them.
pub fn base_name(version: Version) -> String {
    let sums: Vec<_> = packages("base", version).into_iter().map(|package| package.sha256).collect();
    format!("{version}-{}", &digest::of(&sums)[..8])
}

/// Changes with any package that an overlay on the release takes something from.
pub fn pins_digest(version: Version) -> String {
    let all = ["base", "compiler", "libraries", "source"].into_iter().flat_map(|part| packages(part, version));
    digest::of(&Vec::from_iter(all.map(|package| package.sha256)))
}

/// Whatever the settings say of origins: builds and lit need Debian's own.
pub fn release(cx: &Context, version: Version) -> Result<Toolchain> {
    match offer(Release::Exact(version)) {
        Some(offer) => install(cx, &offer, unpack_compiler),
        None => bad_environment!("building LLVM needs an x86-64 Linux host"),
    }
}

fn offer(wanted: Release) -> Option<Offer> {
    let version = releases().into_iter().find(|&version| wanted.admits(version) && cfg!(target_arch = "x86_64"))?;
    let mut tools = BTreeSet::from(Tool::ALL);
    if version.major < FIRST_WITH_NVLINK_WRAPPER {
        tools.remove(&Tool::ClangNvlinkWrapper);
    }
    let packages = [packages("libraries", version), packages("compiler", version)].concat();
    Some(Offer { origin: ORIGIN.name.into(), version, tools, packages })
}

fn unpack_compiler(
    cx: &Context,
    offer: &Offer,
    [prefix, home]: [&Path; 2],
    wanted: &dyn Fn(&Path) -> bool,
) -> Result<()> {
    unpack(cx, &offer.packages, offer.version, prefix, wanted)?;
    use_own_libraries(cx, offer.version, prefix, home)
}

/// Makes the programs load the libraries in `../lib`, and not the host's. The loader applies an `RPATH`, unlike a
/// `RUNPATH`, to the libraries that those need. A C library only works with its own loader, whose path is absolute.
fn use_own_libraries(cx: &Context, version: Version, prefix: &Path, home: &Path) -> Result<()> {
    let scratch = cx.store.scratch()?;
    unpack(cx, &packages("relocator", version), version, scratch.path(), &|_| true)?;
    let loader = [prefix, home].iter().any(|prefix| prefix.join(LOADER).exists()).then(|| home.join(LOADER));
    for program in files::under(&prefix.join("bin"))?.iter().map(|name| prefix.join("bin").join(name)) {
        let patchelf = || Process::new(scratch.path().join("bin/patchelf"));
        if !program.is_symlink() {
            patchelf().args(["--force-rpath", "--set-rpath", "$ORIGIN/../lib"]).arg(&program).output()?;
            loader.iter().try_for_each(|loader| {
                patchelf().arg("--set-interpreter").args([loader, &program]).output().map(drop)
            })?;
        }
    }
    Ok(())
}

/// Unpacks `include` and the static libraries in `lib`.
pub fn unpack_development_files(cx: &Context, version: Version, prefix: &Path) -> Result<()> {
    let wanted =
        |path: &Path| path.starts_with("include") || path.extension().is_some_and(|extension| extension == "a");
    unpack(cx, &packages("base", version), version, prefix, &wanted)
}

/// Unpacks upstream's source archive, without its top folder.
pub fn unpack_source(cx: &Context, version: Version, to: &Path) -> Result<()> {
    for package in packages("source", version) {
        let scratch = cx.store.scratch()?;
        let file = scratch.path().join("source.tar.xz");
        mirror::fetch(cx, &package, &file)?;
        let content = scratch.path().join("content");
        tar::Archive::new(liblzma::read::XzDecoder::new(fs::File::open(file)?)).unpack(&content)?;
        for top in fs::read_dir(content)? {
            fs::rename(top?.path(), to)?;
        }
    }
    Ok(())
}

pub fn unpack(
    cx: &Context,
    packages: &[Package],
    version: Version,
    prefix: &Path,
    wanted: &dyn Fn(&Path) -> bool,
) -> Result<()> {
    for package in packages {
        let scratch = cx.store.scratch()?;
        let file = scratch.path().join("package.deb");
        mirror::fetch(cx, package, &file)?;
        let mut deb = ar::Archive::new(fs::File::open(file)?);
        while let Some(member) = deb.next_entry().transpose()? {
            if member.header().identifier() == b"data.tar.xz" {
                let place = |path: &Path| relocated(path, version.major).filter(|path| wanted(path));
                unpack_tar(liblzma::read::XzDecoder::new(member), prefix, &place)?;
            }
        }
    }
    Ok(())
}

/// Unpacks each file where `place` says, with only those links that stay inside their folder.
pub(super) fn unpack_tar(reader: impl Read, prefix: &Path, place: &dyn Fn(&Path) -> Option<PathBuf>) -> Result<()> {
    let is_plain = |path: &Path| path.components().all(|part| matches!(part, Component::Normal(_)));
    for entry in tar::Archive::new(reader).entries()? {
        let mut entry = entry?;
        let Some(path) = place(&entry.path()?).filter(|path| is_plain(path)) else { continue };
        let path = prefix.join(path);
        let target = entry.link_name()?.map(std::borrow::Cow::into_owned);
        match (entry.header().entry_type(), target) {
            (tar::EntryType::Regular, _) => {
                files::make_parent(&path)?;
                entry.unpack(&path)?;
            }
            (tar::EntryType::Symlink, Some(target)) if is_plain(&target) && !path.exists() => {
                files::symlink(target, &path)?
            }
            (tar::EntryType::Link, Some(target)) => {
                if let Some(original) = place(&target).filter(|path| is_plain(path)) {
                    files::share(&prefix.join(original), &path)?;
                }
            }
            _ => {}
        }
    }
    Ok(())
}

/// Where a file of a package goes in an ordinary install prefix.
fn relocated(path: &Path, major: u32) -> Option<PathBuf> {
    let moves = [
        (format!("./usr/lib/llvm-{major}"), ""),
        (format!("./usr/include/llvm-{major}"), "include"),
        (format!("./usr/include/llvm-c-{major}"), "include"),
        ("./usr/include".into(), "include"),
        ("./usr/bin/patchelf".into(), "bin/patchelf"),
        ("./usr/lib/x86_64-linux-gnu".into(), "lib"),
        ("./lib/x86_64-linux-gnu".into(), "lib"),
    ];
    moves.iter().find_map(|(from, to)| Some(Path::new(to).iter().chain(path.strip_prefix(from).ok()?).collect()))
}
