//! `doctor`: what is present and what is missing. It fetches nothing, and works even if the settings do not.

use serde::Serialize;

use super::Answer;
use crate::base::{Config, Kind, Store};
use crate::toolchain::origins::mirror::mirrors;
use crate::toolchain::programs;

#[derive(Serialize)]
pub struct Item {
    pub name: &'static str,
    /// What cannot be done without it.
    pub needed_for: &'static str,
    pub present: bool,
    /// What is there, or how to get it.
    pub detail: String,
}

const EVERYTHING: &str = "everything";

impl Item {
    pub fn stops_everything(&self) -> bool {
        !self.present && self.needed_for == EVERYTHING
    }
}

pub fn run() -> Answer {
    let item = |name, needed_for, found: Result<String, String>| Item {
        name,
        needed_for,
        present: found.is_ok(),
        detail: found.unwrap_or_else(|advice| advice),
    };
    let program = |name, needed_for, advice: &str| {
        item(name, needed_for, which::which(name).map(|path| path.display().to_string()).map_err(|_| advice.into()))
    };
    let (config, store) =
        (super::settings().map_err(|error| error.to_string()), Store::open().map_err(|error| error.to_string()));
    let contents = |store: &Store| {
        let releases = store.names(Kind::Release);
        format!(
            "{}, with {} release(s) for use offline: {}",
            store.root().display(),
            releases.len(),
            releases.join(" ")
        )
    };
    let mirror = mirrors(config.as_ref().unwrap_or(&Config::default())).into_iter().next();
    let mut items = vec![
        item(
            "settings",
            EVERYTHING,
            config.as_ref().map(|config| format!("{} job(s) at once", config.jobs)).map_err(Clone::clone),
        ),
        item("store", EVERYTHING, store.as_ref().map(contents).map_err(Clone::clone)),
        item(
            "x86-64",
            "builds, lit tests and llvm-reduce",
            cfg!(target_arch = "x86_64").then(String::new).ok_or("use such a host".into()),
        ),
        item(
            "Debian mirror",
            "builds, lit tests and llvm-reduce",
            mirror.ok_or("set debian-mirrors in warpwatch.toml".into()),
        ),
        program("git", "patches and URLs", "install the package git"),
        program("g++", "builds", "install the package g++"),
    ];
    for wanted in programs::ALL {
        let stored =
            store.as_ref().ok().filter(|store| store.names(Kind::Tool).iter().any(|name| name == wanted.entry));
        let found = wanted.installed().map(|path| path.display().to_string()).or(stored.map(|_| "in the store".into()));
        items.push(item(
            wanted.name,
            "builds",
            found.ok_or(format!("warpwatch fetches {} when it needs it", wanted.package)),
        ));
    }
    items.push(program("cvise", "reducing source", "install the package cvise"));
    items.push(program("nvcc", "check --nvcc", "pip install nvidia-cuda-nvcc nvidia-cuda-cccl"));
    Answer::Examined { items }
}
