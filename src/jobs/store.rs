//! `store`: looking after what is on disk.

use std::path::PathBuf;

use clap::Subcommand;

use super::Answer;
use crate::base::{Context, Result, bad_input, gc};
use crate::toolchain::archive;

#[derive(Subcommand)]
pub enum Request {
    /// Show every entry and its size, the most recently used first
    List,
    /// Remove the least recently used entries until the store fits its limit
    Gc {
        /// In gigabytes [default: the store-limit-gb setting]
        #[arg(long, value_name = "GB")]
        limit: Option<f64>,
    },
    /// Write a built toolchain to one archive
    Export {
        /// Its name in `store list`, or `id` in `build --json`
        name: String,
        file: PathBuf,
    },
    /// Add a toolchain from such an archive
    Import { file: PathBuf },
}

pub fn run(Context { config, store }: &Context, request: &Request) -> Result<Answer> {
    Ok(match request {
        Request::List => Answer::InStore { root: store.root().into(), entries: gc::list(store) },
        Request::Gc { limit: Some(limit) } if limit.is_nan() || *limit < 0.0 => {
            bad_input!("--limit is a size in gigabytes; give a number from 0 up")
        }
        Request::Gc { limit } => Answer::Removed {
            removed: gc::collect(store, limit.map_or(config.store_limit_bytes(), |limit| (limit * 1e9) as u64))?,
        },
        Request::Export { name, file } => {
            archive::export(store, name, file).map(|()| Answer::Exported { path: file.clone() })?
        }
        Request::Import { file } => {
            archive::import(store, file).map(|it| Answer::Added { id: it.record.id, bin: it.bin })?
        }
    })
}
