//! LLVM's own release archives, on GitHub.

use std::path::{Component, Path, PathBuf};

use serde::Deserialize;

use super::{Candidate, Offer, Origin, Package};
use crate::base::github::Client;
use crate::base::{Context, Release, Result, Version, download};
use crate::case::Tool;
use crate::toolchain::debian;

#[derive(Deserialize)]
struct Published {
    tag_name: String,
    assets: Vec<Asset>,
}

#[derive(Deserialize)]
struct Asset {
    name: String,
    browser_download_url: String,
    /// `sha256:...`, on assets uploaded since 2025.
    digest: Option<String>,
}

pub const ORIGIN: Origin = Origin { name: "llvm", ask, has_them_all: true, is_large: true };

fn ask(cx: &Context, wanted: Release) -> Result<Option<Candidate>> {
    Ok(super::remembered(cx, ORIGIN.name, wanted, || offer(wanted))?.map(|offer| Candidate::Offered(offer, unpack)))
}

/// The newest archive of the release. Names vary and some releases have none, so the list decides.
fn offer(wanted: Release) -> Result<Option<Offer>> {
    let listed = Client::impatient()?.list("/repos/llvm/llvm-project/releases?per_page=100")?;
    let releases = listed.into_iter().filter_map(|release| serde_json::from_value::<Published>(release).ok());
    let offers = releases.filter_map(|release| {
        let version: Version = release.tag_name.strip_prefix("llvmorg-")?.parse().ok()?;
        let asset = release.assets.into_iter().find(|asset| is_for_this_host(&asset.name))?;
        let sha256 = asset.digest.and_then(|digest| digest.strip_prefix("sha256:").map(str::to_owned));
        let packages = vec![Package { address: asset.browser_download_url, sha256 }];
        Some(Offer { origin: ORIGIN.name.into(), version, tools: Tool::ALL.into(), packages })
    });
    Ok(offers.filter(|offer| wanted.admits(offer.version)).max_by_key(|offer| offer.version))
}

fn unpack(cx: &Context, offer: &Offer, [prefix, _]: [&Path; 2], wanted: &dyn Fn(&Path) -> bool) -> Result<()> {
    offer.packages.iter().try_for_each(|package| unpack_prefix(cx, package, prefix, wanted))
}

/// Of a `.tar.xz` whose one top folder is an install prefix.
pub(super) fn unpack_prefix(
    cx: &Context,
    package: &Package,
    prefix: &Path,
    wanted: &dyn Fn(&Path) -> bool,
) -> Result<()> {
    let scratch = cx.store.scratch()?;
    let file = scratch.path().join("release.tar.xz");
    download(&package.address, package.sha256.as_deref(), &file)?;
    let place = |path: &Path| {
        let inside = path.components().filter(|part| *part != Component::CurDir).skip(1);
        Some(PathBuf::from_iter(inside)).filter(|path| wanted(path))
    };
    debian::unpack_tar(liblzma::read::XzDecoder::new_multi_decoder(fs_err::File::open(file)?), prefix, &place)
}

fn is_for_this_host(name: &str) -> bool {
    let (new, old) = if cfg!(target_arch = "aarch64") {
        ("Linux-ARM64", "aarch64-linux-gnu")
    } else {
        ("Linux-X64", "x86_64-linux-gnu")
    };
    name.ends_with(".tar.xz")
        && ((name.starts_with("LLVM-") && name.contains(new))
            || (name.starts_with("clang+llvm-") && name.contains(old)))
}
