//! Runs a case's steps, on its inputs or on stand-ins for them.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::failure::{self, Failure};
use crate::Context;
use crate::error::Result;
use crate::process::{Limits, Process, quote};
use crate::recipe::loose::{is_ir, target_lines};
use crate::recipe::{Case, Ending, Step, Word};
use crate::store::files;
use crate::toolchain::{Tool, Toolchain};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(20);

/// An empty source file, as far as `-pedantic-errors` and `-verify` allow.
const EMPTY_SOURCE: &str = "/* expected-no-diagnostics */\ntypedef int warpwatch_control;\n";
const SOURCE_EXTENSIONS: [&str; 8] = ["c", "cc", "cpp", "cxx", "cu", "hip", "cl", "i"];

pub struct Ran {
    pub failure: Option<Failure>,
    /// What patterns are matched against.
    pub text: String,
}

impl Ran {
    pub fn ending(&self) -> Option<Ending> {
        self.failure.as_ref().map_or(Some(Ending::Success), |failure| failure.ending)
    }
}

pub fn on_inputs(cx: &Context, case: &Case, toolchain: &Toolchain) -> Result<Ran> {
    steps(cx, case, &case.steps, toolchain, &case.folder)
}

/// Why the toolchain cannot ask this question at all, if it cannot.
pub fn control(cx: &Context, case: &Case, toolchain: &Toolchain) -> Result<Option<String>> {
    // Release 13 parses the type, so no run below would object, and then crashes on most uses of it.
    if toolchain.record.version.is_some_and(|version| version.major <= 13) && has_opaque_pointers(case)? {
        return Ok(Some("this release cannot compile IR that uses the `ptr` type".into()));
    }
    let empty = cx.store.scratch()?;
    for input in &case.inputs {
        let is_source =
            input.extension().is_some_and(|extension| SOURCE_EXTENSIONS.iter().any(|known| extension == *known));
        // The triple that IR states decides what its flags mean.
        let text = if is_ir(input) {
            target_lines(&case.folder.join(input))?
        } else {
            if is_source { EMPTY_SOURCE } else { "" }.into()
        };
        files::write_atomically(&empty.path().join(input), text.as_bytes())?;
    }
    if let Some(failure) = steps(cx, case, &case.steps, toolchain, empty.path())?.failure {
        return Ok(Some(format!("the same flags fail on an empty input: {}", failure.message)));
    }
    let parsing: Vec<Step> = case.steps.iter().flat_map(parsing_alone).collect();
    Ok(steps(cx, case, &parsing, toolchain, &case.folder)?
        .failure
        .map(|failure| format!("it cannot read the IR: {}", failure.message)))
}

/// The command for a person to paste. It writes into the folder that they are in.
pub fn pasteable(case: &Case, toolchain: Option<&Toolchain>) -> String {
    let line = |step: &Step| {
        let program = toolchain
            .and_then(|toolchain| toolchain.tools.get(&step.tool).cloned())
            .unwrap_or_else(|| step.tool.name().into());
        let words = arguments(step, &case.folder, Path::new("warpwatch.out"));
        [quote(program)].into_iter().chain(words.iter().map(quote)).collect::<Vec<_>>().join(" ")
    };
    case.steps.iter().map(line).collect::<Vec<_>>().join(" && ")
}

fn steps(cx: &Context, case: &Case, steps: &[Step], toolchain: &Toolchain, folder: &Path) -> Result<Ran> {
    let scratch = cx.store.scratch()?;
    let output = scratch.path().join("warpwatch.out");
    let time = case.timeout.unwrap_or(DEFAULT_TIMEOUT * toolchain.record.slowdown());
    let mut text = String::new();
    for step in steps {
        let process = Process::new(&toolchain.tools[&step.tool])
            .args(arguments(step, folder, &output))
            .limited(Limits { time, memory_bytes: cx.config.case_memory_mb.saturating_mul(1 << 20) })
            .without_env(&["CCC_OVERRIDE_OPTIONS"])
            .env("TMPDIR", scratch.path())
            .env("LLVM_DISABLE_SYMBOLIZATION", "1");
        let finished = if case.runs_in_place { process } else { process.within(scratch.path()) }.run()?;
        let said = failure::without_echoes(&finished.stderr);
        if let Some(failure) = Failure::of(step.tool, finished.exit, &said) {
            return Ok(Ran { failure: Some(failure), text: said });
        }
        text += &(finished.stdout + &said);
    }
    for file in case.inspect.iter().map(|file| scratch.path().join(file)).chain([output]) {
        text += &String::from_utf8_lossy(&std::fs::read(file).unwrap_or_default());
    }
    Ok(Ran { failure: None, text })
}

fn arguments(step: &Step, folder: &Path, output: &Path) -> Vec<PathBuf> {
    let mut arguments: Vec<PathBuf> = step
        .words
        .iter()
        .map(|word| match word {
            Word::Text(text) => text.into(),
            Word::InFolder(before, after) => format!("{before}{}{after}", folder.display()).into(),
            Word::Output => output.into(),
        })
        .collect();
    // Otherwise the driver compiles a crashing file again, to save a copy of it.
    if step.tool == Tool::Clang && !arguments.iter().any(|word| word.to_string_lossy().starts_with("-cc1")) {
        arguments.insert(0, "-fno-crash-diagnostics".into());
    }
    arguments
}

fn has_opaque_pointers(case: &Case) -> Result<bool> {
    let as_a_type = regex::bytes::Regex::new(r#"(?m)^[^;"\n]*[\s(,\[{<]ptr[\s,)\]}>]"#).expect("a constant pattern");
    for input in case.inputs.iter().filter(|input| is_ir(input)) {
        if as_a_type.is_match(&fs_err::read(case.folder.join(input))?) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// For each IR file that the step reads, a step that only parses and verifies it.
fn parsing_alone(step: &Step) -> Vec<Step> {
    let flags: &[&str] = match step.tool {
        // A lean build has no other tool that reads IR. This pass is the first to change any.
        Tool::Llc => &["-stop-before=pre-isel-intrinsic-lowering", "-o", "/dev/null"],
        Tool::Opt => &["-disable-output"],
        Tool::Clang => &["-S", "-emit-llvm", "-Xclang", "-disable-llvm-passes", "-o", "/dev/null"],
        _ => return Vec::new(),
    };
    let affects_parsing = |text: &str| {
        ["mtriple", "march", "opaque-pointers"].iter().any(|flag| text.trim_start_matches('-').starts_with(flag))
    };
    let mut kept = Vec::new();
    let mut value_follows = false;
    for word in step.words.iter().filter(|_| step.tool != Tool::Clang) {
        let Word::Text(text) = word else { continue };
        if value_follows || affects_parsing(text) {
            kept.push(word.clone());
        }
        value_follows = matches!(text.trim_start_matches('-'), "mtriple" | "march");
    }
    kept.extend(flags.iter().map(|&flag| Word::Text(flag.into())));
    let inputs = step
        .words
        .iter()
        .filter(|word| matches!(word, Word::InFolder(before, name) if before.is_empty() && is_ir(Path::new(name))));
    inputs.map(|input| Step { tool: step.tool, words: [&kept[..], std::slice::from_ref(input)].concat() }).collect()
}
