//! Settings, from `warpwatch.toml` and the environment.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use serde::Deserialize;

use super::{Limits, Result};

#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Config {
    version: u32,
    /// All of them, if it is not set.
    pub origins: Option<Vec<String>>,
    pub conda_channel: String,
    pub debian_mirrors: Vec<String>,
    pub jobs: NonZeroUsize,
    pub case_memory_mb: u64,
    pub store_limit_gb: f64,
    pub ccache_remote_storage: Option<String>,
    pub bot: Bot,
}

/// `workflows/warpwatch.toml` describes each of these.
#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Bot {
    pub watch: Option<String>,
    pub branch: String,
    pub recipes: Vec<String>,
    pub post_to: Option<String>,
    pub fork: Option<String>,
    pub commanders: Vec<String>,
    pub login: Option<String>,
    pub probes_per_round: NonZeroUsize,
    pub sweep: bool,
    pub sweep_operations: Vec<String>,
}

impl Default for Bot {
    fn default() -> Self {
        Self {
            watch: None,
            branch: "main".into(),
            recipes: Vec::new(),
            post_to: None,
            fork: None,
            commanders: Vec::new(),
            login: None,
            sweep: false,
            sweep_operations: Vec::new(),
            probes_per_round: const { NonZeroUsize::new(20).unwrap() },
        }
    }
}

impl Default for Config {
    fn default() -> Self {
        Self {
            version: 1,
            origins: None,
            conda_channel: "conda-forge".into(),
            debian_mirrors: Vec::new(),
            jobs: std::thread::available_parallelism().unwrap_or(NonZeroUsize::MIN),
            case_memory_mb: 4096,
            store_limit_gb: 30.0,
            ccache_remote_storage: None,
            bot: Bot::default(),
        }
    }
}

impl Config {
    pub fn load() -> Result<Self> {
        let local = Some(PathBuf::from("warpwatch.toml")).filter(|path| path.exists());
        let mut config: Self = match variable("WARPWATCH_CONFIG").map(PathBuf::from).or(local) {
            Some(path) => crate::base::format::read(&path)?,
            None => Self::default(),
        };
        let list = |name| Some(Vec::from_iter(variable(name)?.split(',').map(|item| item.trim().to_owned())));
        config.origins = list("WARPWATCH_ORIGINS").or(config.origins);
        config.debian_mirrors = list("WARPWATCH_DEBIAN_MIRRORS").unwrap_or(config.debian_mirrors);
        Ok(config)
    }

    /// What a compiler may use on one case.
    pub fn limits(&self, time: Duration) -> Limits {
        Limits { time, memory_bytes: self.case_memory_mb.saturating_mul(1 << 20) }
    }

    pub fn store_limit_bytes(&self) -> u64 {
        (self.store_limit_gb * 1e9) as u64
    }
}

/// An environment variable that is set and not empty.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}
