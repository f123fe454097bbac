//! warpwatch builds LLVM at chosen commits, runs GPU reproducers on it, finds the commit that changed
//! a result, and verifies fixes.
//!
//! The library's whole interface is [`run()`]: the command line and its JSON are the stable surface.

// From the bottom up: a module uses only those that come before it. `tests/cli/layers.rs` checks that.
mod base;
mod case;
mod toolchain;
mod history;
mod tree;
mod build;
mod run;
mod lab;
mod sweep;
mod bisect;
mod fix;
mod jobs;
mod report;
mod bot;
mod cli;

#[cfg(test)]
mod parsers;

pub use cli::run;
