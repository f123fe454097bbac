//! What every other module stands on: errors, settings, processes, the network and the store.

pub mod actions;
mod catalog;
pub mod config;
pub mod digest;
mod download;
mod error;
pub mod format;
pub mod github;
pub mod process;
pub mod progress;
pub mod retry;
mod store;
mod url;
mod version;

pub use self::catalog::{PATCHES, RECIPES};
pub use self::config::{Config, variable};
pub use self::download::{download, fetch_small, use_ring_for_tls};
pub use self::error::{Error, Result};
pub(crate) use self::error::{bad_environment, bad_input};
pub use self::process::{Exit, Finished, Limits, Process, quote};
pub use self::progress::Counter;
pub(crate) use self::progress::note;
pub use self::store::{Kind, Lock, Stopwatch, Store, files, gc};
pub use self::url::without_credentials;
pub use self::version::{Release, Version};

/// What every part needs: the settings and the store.
pub struct Context {
    pub config: Config,
    pub store: Store,
}

impl Context {
    /// Does the work for each item, as many at once as the settings allow. `unit` names them for a waiting person.
    pub fn in_parallel<T: Send, R: Send>(
        &self,
        unit: &'static str,
        items: Vec<T>,
        work: impl Fn(T) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        use rayon::prelude::*;
        let counter = Counter::new(unit, items.len() as u64);
        let pool = rayon::ThreadPoolBuilder::new().num_threads(self.config.jobs.get().min(items.len()).max(1)).build();
        let each = items.into_par_iter().with_max_len(1).map(|item| work(item).inspect(|_| counter.step()));
        pool.map_err(std::io::Error::other)?.install(|| each.collect())
    }
}

/// In the order of their first occurrence.
pub fn distinct<T: PartialEq>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    items.into_iter().fold(Vec::new(), |mut kept, item| {
        kept.extend((!kept.contains(&item)).then_some(item));
        kept
    })
}

/// Compiles a pattern that the program itself holds.
pub fn regex(pattern: &str) -> regex::Regex {
    regex::Regex::new(pattern).expect("a constant pattern")
}

/// Of a pattern's alternatives, the group of the one that matched.
pub fn first_group<'t>(found: &regex::Captures<'t>) -> Option<regex::Match<'t>> {
    found.iter().skip(1).flatten().next()
}

/// Declares such patterns as statics, each compiled at its first use.
macro_rules! patterns {
    ($($(#[$doc:meta])* $name:ident = $pattern:expr;)*) => {
        $($(#[$doc])* static $name: std::sync::LazyLock<::regex::Regex> =
            std::sync::LazyLock::new(|| $crate::base::regex($pattern));)*
    };
}
pub(crate) use patterns;
