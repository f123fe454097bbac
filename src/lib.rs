//! warpwatch builds LLVM at chosen commits, runs GPU reproducers on it, finds the commit that changed
//! a result, and verifies fixes.
//!
//! The library's whole interface is [`run`]: the command line and its JSON are the stable surface.

mod actions;
mod bisect;
mod build;
mod catalog;
mod check;
mod cli;
mod config;
mod digest;
mod error;
mod format;
mod generate;
mod github;
mod history;
mod import;
#[cfg(test)]
mod parsers;
mod patch;
mod process;
mod progress;
mod provide;
mod recipe;
mod reduce;
mod report;
mod retry;
mod search;
mod source;
mod store;
mod toolchain;
mod watch;

pub use cli::run;

/// What every part needs: the settings and the store.
struct Context {
    config: config::Config,
    store: store::Store,
}
