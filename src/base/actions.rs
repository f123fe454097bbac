//! The little that warpwatch knows of the GitHub Actions runner.

use std::borrow::Cow;
use std::io::Write;

use super::{Result, patterns, variable};

/// The runner drops a longer summary whole.
pub const SUMMARY_LIMIT: usize = 1 << 20;

/// Keeps the runner from obeying what a compiler or a user wrote. It takes `::` at the start of a line,
/// and `##[` anywhere.
pub fn inert(text: &str) -> Cow<'_, str> {
    patterns! { COMMAND = r"((?:^|[\r\n])\s*:)(:)|(##)(\[)"; }
    if variable("GITHUB_ACTIONS").is_some() { COMMAND.replace_all(text, "$1$3 $2$4") } else { text.into() }
}

/// The value is one line that warpwatch made.
pub fn set_output(name: &str, value: impl std::fmt::Display) -> Result<()> {
    append("GITHUB_OUTPUT", &format!("{name}={value}\n"))
}

pub fn add_summary(markdown: &str) -> Result<()> {
    append("GITHUB_STEP_SUMMARY", markdown)
}

fn append(name: &str, text: &str) -> Result<()> {
    let Some(path) = variable(name) else { return Ok(()) };
    Ok(fs_err::OpenOptions::new().create(true).append(true).open(path)?.write_all(text.as_bytes())?)
}
