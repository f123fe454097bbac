//! Has the user's own program judge a compiler, by the rules of `git bisect run`.

use std::path::Path;

use super::failure;
use crate::base::{Exit, Process, Result, bad_environment, quote};
use crate::case::{Case, Observation, Verdict};
use crate::toolchain::Toolchain;

/// `None` if it aborts.
pub fn meaning_of(exit: Exit) -> Option<Observation> {
    match exit {
        Exit::Code(0) => Some(Observation::plain(Verdict::Good, None)),
        Exit::Code(125) => Some(Observation::plain(Verdict::Untestable, Some("the script skipped it".into()))),
        Exit::Code(1..=127) => Some(Observation::plain(Verdict::Bad, None)),
        _ => None,
    }
}

pub(super) fn observe(program: &Path, case: &Case, toolchain: &Toolchain) -> Result<Observation> {
    let script = Process::trusted(program).env("WARPWATCH_BIN", &toolchain.bin);
    let finished = script.env("WARPWATCH_INPUT", case.folder.join(&case.inputs[0])).run()?;
    let said = failure::excerpt(&(finished.stdout + &finished.stderr));
    let Some(seen) = meaning_of(finished.exit) else {
        bad_environment!("the script aborted with {}; it says bad with 1 to 127\n{said}", toolchain.label);
    };
    Ok(Observation { output: Some(said).filter(|said| !said.is_empty() && seen.verdict != Verdict::Good), ..seen })
}

pub(super) fn pasteable(program: &Path, case: &Case, toolchain: Option<&Toolchain>) -> String {
    let bin = toolchain.map_or(String::new(), |toolchain| format!("WARPWATCH_BIN={} ", quote(&toolchain.bin)));
    format!("{bin}WARPWATCH_INPUT={} {}", quote(case.folder.join(&case.inputs[0])), quote(program))
}
