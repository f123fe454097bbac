//! Where prebuilt releases come from. A new origin is a file here and a row of [`ALL`].

mod assets;
pub mod conda;
pub mod debian;
pub mod explorer;
pub mod machine;
pub mod mirror;

use std::collections::BTreeSet;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::Toolchain;
use crate::base::{Config, Context, Error, Release, Result, Version, bad_input, digest, files};
use crate::case::Tool;

pub struct Origin {
    pub name: &'static str,
    pub ask: fn(&Context, Release) -> Result<Option<Candidate>>,
    /// Whether a release that it lacks is unlikely to exist.
    pub has_them_all: bool,
    /// Whether a release from it is too large to fetch for the sake of a second tool.
    pub is_large: bool,
}

/// In the order that they are asked, unless the settings give another.
static ALL: [Origin; 5] = [machine::ORIGIN, conda::ORIGIN, debian::ORIGIN, assets::ORIGIN, explorer::ORIGIN];

pub fn configured(config: &Config) -> Result<Vec<&'static Origin>> {
    let known = || Vec::from_iter(ALL.iter().map(|origin| origin.name)).join(", ");
    let named = |name: &String| match ALL.iter().find(|origin| origin.name == name) {
        Some(origin) => Ok(origin),
        None => bad_input!("unknown origin `{name}` in `origins` or WARPWATCH_ORIGINS; the origins are {}", known()),
    };
    config.origins.as_ref().map_or_else(|| Ok(ALL.iter().collect()), |names| names.iter().map(named).collect())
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
    pub origin: String,
    pub version: Version,
    pub tools: BTreeSet<Tool>,
    pub packages: Vec<Package>,
}

/// Fills a folder, which is to become the second, with those files of an install prefix that are wanted.
pub type Unpack = fn(&Context, &Offer, [&Path; 2], &dyn Fn(&Path) -> bool) -> Result<()>;

pub enum Candidate {
    Present(Toolchain),
    Offered(Offer, Unpack),
}

impl Candidate {
    pub fn covered(&self, needed: &BTreeSet<Tool>) -> usize {
        let has = |tool: &&Tool| match self {
            Self::Present(toolchain) => toolchain.tools.contains_key(tool),
            Self::Offered(offer, _) => offer.tools.contains(tool),
        };
        needed.iter().filter(has).count()
    }
}

/// Asks an origin at most once a week, and makes do with its last answer when it cannot be reached.
fn remembered(
    cx: &Context,
    origin: &str,
    wanted: Release,
    ask: impl FnOnce() -> Result<Option<Offer>>,
) -> Result<Option<Offer>> {
    let place = digest::of(&cx.config.conda_channel);
    let path = cx.store.record("offers", &format!("{origin}-{wanted}-{place}.json"));
    let last: Option<Option<Offer>> = files::read_json(&path)?;
    let days = if matches!(last, Some(Some(_))) { 7 } else { 1 };
    if files::is_younger_than_days(&path, days) {
        return Ok(last.flatten());
    }
    match (ask(), last) {
        (Ok(offer), _) => files::write_json(&path, &offer).map(|()| offer),
        (Err(Error::Environment(_)), Some(offer)) => Ok(offer),
        (Err(error), _) => Err(error),
    }
}
