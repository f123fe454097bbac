//! Reads what Clang leaves after a crash: a preprocessed source, and a script that compiles it.

use std::path::Path;

use super::Report;
use super::command::Command;
use crate::base::{Result, bad_input};
use crate::case::{Condition, loose};

pub fn read(script: &Path) -> Result<Report> {
    let text = loose::text(script, false)?;
    let exact = text.lines().filter(|line| !line.starts_with('#')).flat_map(Command::all_in).next();
    let Some((exact, name)) =
        exact.and_then(|exact| Some((exact.input.clone()?, exact))).map(|(name, exact)| (exact, name))
    else {
        bad_input!("{} runs no clang on a source file; give the .sh that a crash leaves", script.display());
    };
    let source = script.with_file_name(&name);
    if !source.is_file() {
        bad_input!("{} compiles {name}, which is not beside it; put it there", script.display());
    }
    // The driver's flags mean the same on every release, and those of -cc1 do not.
    let typed = text.lines().find_map(|line| shlex::split(line.strip_prefix("# Driver args:")?));
    Ok(Report {
        extension: name.rsplit('.').next().unwrap_or_default().into(),
        source: loose::read(&source, false)?,
        commands: typed.map(|words| Command::with(exact.tool, &words)).into_iter().chain([exact]).collect(),
        prose: text,
        condition: Some(Condition::Crash),
        ..Report::default()
    })
}
