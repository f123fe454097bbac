//! LLVM's own release archives, on GitHub.

use std::path::Path;
use std::time::Duration;

use serde::Deserialize;

use super::download::{download, use_ring_for_tls};
use super::release::{Offer, Package};
use super::{Origin, Release, Tool, Version, debian};
use crate::Context;
use crate::config::variable;
use crate::error::{Error, Result};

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

/// The newest archive of the release. Names vary and some releases have none, so the list decides.
pub fn offer(wanted: Release) -> Result<Option<Offer>> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let releases = runtime.block_on(list()).map_err(|error| {
        let cause = error.to_string();
        Error::Environment(format!("cannot list LLVM's releases: {}", cause.lines().next().unwrap_or_default()))
    })?;
    let offers = releases.into_iter().filter_map(|release| {
        let version: Version = release.tag_name.strip_prefix("llvmorg-")?.parse().ok()?;
        let asset = release.assets.into_iter().find(|asset| is_for_this_host(&asset.name))?;
        let sha256 = asset.digest.and_then(|digest| digest.strip_prefix("sha256:").map(str::to_owned));
        let packages = vec![Package { address: asset.browser_download_url, sha256 }];
        Some(Offer { origin: Origin::Llvm, version, tools: Tool::ALL.into(), packages })
    });
    Ok(offers.filter(|offer| wanted.admits(offer.version)).max_by_key(|offer| offer.version))
}

pub fn unpack(cx: &Context, packages: &[Package], prefix: &Path, wanted: &dyn Fn(&Path) -> bool) -> Result<()> {
    for package in packages {
        let scratch = cx.store.scratch()?;
        let file = scratch.path().join("release.tar.xz");
        download(&package.address, package.sha256.as_deref(), &file)?;
        let place =
            |path: &Path| Some(path.components().skip(1).collect()).filter(|path: &std::path::PathBuf| wanted(path));
        debian::unpack_tar(liblzma::read::XzDecoder::new_multi_decoder(fs_err::File::open(file)?), prefix, &place)?;
    }
    Ok(())
}

async fn list() -> Result<Vec<Published>, Box<octocrab::Error>> {
    use_ring_for_tls();
    let limit = Some(Duration::from_secs(30));
    let mut client = octocrab::Octocrab::builder().set_connect_timeout(limit).set_read_timeout(limit);
    if let Some(url) = variable("GITHUB_API_URL") {
        client = client.base_uri(url)?;
    }
    if let Some(token) = variable("GITHUB_TOKEN") {
        client = client.personal_token(token);
    }
    let client = client.build()?;
    let first = client.get("/repos/llvm/llvm-project/releases?per_page=100", None::<&()>).await?;
    Ok(client.all_pages(first).await?)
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
