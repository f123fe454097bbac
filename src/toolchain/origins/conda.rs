//! Compilers and build tools from conda-forge.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use fs_err as fs;
use rattler_conda_types::{Channel, ChannelConfig, MatchSpec, ParseStrictness, RepoData, RepoDataRecord, Subdir};
use rattler_package_streaming::{ExtractError, read, seek};
use rattler_solve::{SolverImpl, SolverTask, resolvo};
use rattler_virtual_packages::{VirtualPackage, VirtualPackageOverrides};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::{Candidate, Offer, Origin, Package};
use crate::base::{Context, Error, Kind, Release, Result, Version, bad_environment, digest, download, files, note};
use crate::case::Tool;

pub const ORIGIN: Origin = Origin { name: "conda-forge", ask, has_them_all: true, is_large: false };

fn ask(cx: &Context, wanted: Release) -> Result<Option<Candidate>> {
    let offer = super::remembered(cx, ORIGIN.name, wanted, || offer(cx, wanted))?;
    Ok(offer
        .map(|offer| Candidate::Offered(offer, |cx, offer, [to, _], wanted| unpack(cx, &offer.packages, to, wanted))))
}

/// The newest build of the release, with as many of its other tools as can be installed beside it.
fn offer(cx: &Context, wanted: Release) -> Result<Option<Offer>> {
    let major = wanted.major();
    let clang = format!("clang-{major}");
    let roots = [clang.as_str(), &format!("llvm-tools-{major}"), "llvm-tools", "lld", "clang-tools"];
    let records = records_for(cx, &roots)?;
    let versions: BTreeSet<Version> = records
        .iter()
        .filter(|record| record.package_record.name.as_normalized() == clang)
        .filter_map(|record| record.package_record.version.to_string().parse().ok())
        .filter(|&version| wanted.admits(version))
        .collect();
    for version in versions.into_iter().rev() {
        // Builds not named `default` are CERN's forks of Clang.
        let mut specs = vec![format!("{clang} =={version} default*"), format!("libllvm{major} =={version}")];
        let Some(mut packages) = solve(&records, &specs)? else { continue };
        let mut tools = BTreeSet::from([Tool::Clang]);
        let mut extras = vec![
            (
                vec![Tool::Llc, Tool::Opt, Tool::LlvmAr],
                vec![format!("llvm-tools-{major} =={version}"), format!("llvm-tools =={version}")],
            ),
            (vec![Tool::Lld], vec![format!("lld =={version}"), format!("lld {major}.*")]),
        ];
        if major >= super::debian::FIRST_WITH_NVLINK_WRAPPER {
            extras.push((vec![Tool::ClangNvlinkWrapper], vec![format!("clang-tools =={version} default*")]));
        }
        for (more, choices) in extras {
            for choice in choices {
                specs.push(choice);
                if let Some(solution) = solve(&records, &specs)? {
                    packages = solution;
                    tools.extend(more);
                    break;
                }
                specs.pop();
            }
        }
        return Ok(Some(Offer { origin: ORIGIN.name.into(), version, tools, packages }));
    }
    Ok(None)
}

/// The `bin` folder of a package such as `cmake`, installed in the store with what it depends on.
pub fn program(cx: &Context, entry: &str, package: &str) -> Result<PathBuf> {
    let name = package.split(' ').next().unwrap_or(package);
    let folder = cx.store.ensure(Kind::Tool, entry, |folder| {
        note!("fetching {name} from conda-forge");
        let Some(packages) = solve(&records_for(cx, &[name])?, &[package.to_owned()])? else {
            bad_environment!("conda-forge has no {package} for this host");
        };
        unpack(cx, &packages, folder, &|path| !path.starts_with("info") && !path.starts_with("include"))
    });
    match folder {
        Err(Error::Environment(cause)) => {
            bad_environment!("{name} is not installed, and {cause}; install {package}")
        }
        other => Ok(other?.join("bin")),
    }
}

/// These packages find their libraries relative to themselves, so no prefix needs rewriting.
pub fn unpack(cx: &Context, packages: &[Package], prefix: &Path, wanted: &dyn Fn(&Path) -> bool) -> Result<()> {
    for package in packages {
        let scratch = cx.store.scratch()?;
        let (archive, content) = (scratch.path().join(package.file_name()), scratch.path().join("content"));
        download(&package.address, package.sha256.as_deref(), &archive)?;
        extract(&archive, &content).map_err(|error| match error {
            ExtractError::IoError(error) => error.into(),
            other => Error::Environment(format!("cannot unpack {}: {other}", package.file_name())),
        })?;
        for file in files::under(&content)?.into_iter().filter(|file| wanted(file)) {
            files::make_parent(&prefix.join(&file))?;
            fs::rename(content.join(&file), prefix.join(&file))?;
        }
    }
    Ok(())
}

/// rattler's own `extract` hashes the download again, twice, which costs as much as unpacking it.
fn extract(archive: &Path, to: &Path) -> Result<(), ExtractError> {
    let file = std::io::BufReader::new(fs::File::open(archive)?);
    if archive.extension().is_some_and(|extension| extension == "conda") {
        Ok(seek::stream_conda_content(file)?.unpack(to)?)
    } else {
        Ok(read::stream_tar_bz2(file).unpack(to)?)
    }
}

fn solve(records: &[RepoDataRecord], specs: &[String]) -> Result<Option<Vec<Package>>> {
    let host = VirtualPackage::detect(&VirtualPackageOverrides::from_env(), None).map_err(environment)?;
    let task = SolverTask {
        specs: specs
            .iter()
            .map(|spec| MatchSpec::from_str(spec, ParseStrictness::Lenient))
            .collect::<Result<_, _>>()
            .map_err(environment)?,
        virtual_packages: host.into_iter().map(Into::into).collect(),
        ..SolverTask::from_iter([records])
    };
    let package = |record: RepoDataRecord| Package {
        address: record.url.into(),
        sha256: record.package_record.sha256.map(hex::encode),
    };
    Ok(resolvo::Solver.solve(task).ok().map(|solution| solution.records.into_iter().map(package).collect()))
}

/// A channel's index with its records left unparsed: there are hundreds of thousands.
#[derive(Deserialize)]
struct Index<'a> {
    #[serde(borrow, default)]
    packages: BTreeMap<&'a str, &'a RawValue>,
    #[serde(borrow, default, rename = "packages.conda")]
    conda_packages: BTreeMap<&'a str, &'a RawValue>,
}

/// The records of the named packages and of all that they can depend on.
fn records_for(cx: &Context, roots: &[&str]) -> Result<Vec<RepoDataRecord>> {
    let channel = channel(cx)?;
    let json = index_json(cx, &channel)?;
    let index: Index = serde_json::from_slice(&json).map_err(environment)?;
    let mut by_name: BTreeMap<&str, Vec<(&str, &RawValue)>> = BTreeMap::new();
    for (&file, &record) in index.packages.iter().chain(&index.conda_packages) {
        by_name.entry(file.rsplitn(3, '-').last().unwrap_or(file)).or_default().push((file, record));
    }
    let name_of = |dependency: &str| dependency.split([' ', '=', '<', '>', '[']).next().unwrap_or_default().to_owned();
    // What this index lacks is `noarch` data, such as time zones. Nor does anything here link compiler-rt.
    let matters =
        |name: &str| name.starts_with("__") || (by_name.contains_key(name) && !name.starts_with("compiler-rt"));
    let mut chosen = serde_json::json!({ "packages": {}, "packages.conda": {} });
    let mut queue: Vec<String> = roots.iter().map(|&root| root.to_owned()).collect();
    let mut seen = BTreeSet::new();
    while let Some(name) = queue.pop() {
        for &(file, record) in by_name.get(name.as_str()).filter(|_| seen.insert(name.clone())).into_iter().flatten() {
            let mut record: serde_json::Value = serde_json::from_str(record.get()).map_err(environment)?;
            if let Some(depends) = record["depends"].as_array_mut() {
                depends.retain(|dependency| dependency.as_str().is_some_and(|text| matters(&name_of(text))));
                queue.extend(depends.iter().filter_map(|dependency| dependency.as_str()).map(name_of));
            }
            chosen[if file.ends_with(".conda") { "packages.conda" } else { "packages" }][file] = record;
        }
    }
    let data: RepoData = serde_json::from_str(&chosen.to_string()).map_err(environment)?;
    Ok(data.into_repo_data_records(&channel))
}

/// The address of a file of the channel, such as `noarch/NAME.conda`.
pub fn address(cx: &Context, path: &str) -> Result<String> {
    Ok(format!("{}{path}", channel(cx)?.base_url))
}

fn channel(cx: &Context) -> Result<Channel> {
    Channel::from_str(&cx.config.conda_channel, &ChannelConfig::default_with_root_dir(std::env::current_dir()?))
        .map_err(|error| Error::Input(format!("conda-channel: {error}; give a channel's name or URL")))
}

fn index_json(cx: &Context, channel: &Channel) -> Result<Vec<u8>> {
    let Some(platform) = Subdir::current() else { bad_environment!("conda-forge has nothing for this host") };
    let url = format!("{}repodata.json.zst", channel.platform_url(platform));
    let file = cx.store.hold(Kind::Cache, "conda")?.join(digest::of(&url));
    if !files::is_younger_than_days(&file, 1) {
        let scratch = cx.store.scratch()?;
        let fetched = scratch.path().join("index");
        download(&url, None, &fetched)?;
        let json = zstd::decode_all(fs::File::open(&fetched)?)?;
        files::make_parent(&file)?;
        fs::rename(fetched, &file)?;
        return Ok(json);
    }
    Ok(zstd::decode_all(fs::File::open(file)?)?)
}

fn environment(error: impl std::fmt::Display) -> Error {
    Error::Environment(format!("cannot use conda-forge's index: {error}"))
}
