//! Runs a case's steps, and gathers what they say.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::failure::{self, Failure};
use super::object;
use crate::base::{Context, Kind, Process, Result, quote};
use crate::case::loose::target_lines;
use crate::case::recipe::SDKS;
use crate::case::{Case, Ending, Step, Tool, Word, written};
use crate::toolchain::{Toolchain, sdk};

pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(20);
const SYMBOLIZER: &str = "bin/llvm-symbolizer";
const FRAMES: usize = 8;
pub const NVIDIAS_TOOLS: &str = "cuda-tools";

#[derive(Clone)]
pub struct Ran {
    pub failure: Option<Failure>,
    /// What patterns are matched against.
    pub text: String,
    /// The part of it that is not messages.
    pub output: String,
    /// Why some of the output is not in the text.
    pub unreadable: Option<String>,
}

impl Ran {
    /// That of its failure, or none.
    pub fn message(&self) -> String {
        self.failure.as_ref().map(|failure| failure.message.clone()).unwrap_or_default()
    }

    pub fn ending(&self) -> Option<Ending> {
        self.failure.as_ref().map_or(Some(Ending::Success), |failure| failure.ending)
    }
}

/// Of each step.
pub fn time_limit(case: &Case, toolchain: &Toolchain) -> Duration {
    case.timeout.unwrap_or(DEFAULT_TIMEOUT * toolchain.record.slowdown())
}

pub fn on_inputs(cx: &Context, case: &Case, toolchain: &Toolchain) -> Result<Ran> {
    steps(cx, case, &case.steps, toolchain, &case.folder)
}

/// The SDKs that a step uses, each with the variable that stands for its folder.
fn sdks_of(step: &Step) -> impl Iterator<Item = (&'static str, String)> {
    let is_used =
        |variable: &String| step.words.iter().any(|it| matches!(it, Word::Text(text) if text.contains(variable)));
    SDKS.into_iter()
        .map(|name| (name.trim_start_matches("sdk-"), format!("${{{name}}}")))
        .filter(move |it| is_used(&it.1))
}

fn program(cx: &Context, tool: Tool, toolchain: Option<&Toolchain>) -> PathBuf {
    match toolchain {
        Some(_) if Tool::OF_NVIDIA.contains(&tool) => sdk::folder(cx, NVIDIAS_TOOLS).join("bin").join(tool.name()),
        _ => toolchain.and_then(|toolchain| toolchain.tools.get(&tool).cloned()).unwrap_or_else(|| tool.name().into()),
    }
}

/// The command for a person to paste. It writes into the folder that they are in.
pub fn pasteable(cx: &Context, case: &Case, toolchain: Option<&Toolchain>) -> String {
    if let Some(program) = &case.script {
        return super::script::pasteable(program, case, toolchain);
    } else if case.is_lit_test {
        return super::lit::file::pasteable(case, toolchain);
    }
    let line = |step: &Step| {
        let words = arguments(cx, case, step, toolchain, &case.folder, Path::new("warpwatch.out"));
        [quote(program(cx, step.tool, toolchain))]
            .into_iter()
            .chain(words.iter().map(quote))
            .collect::<Vec<_>>()
            .join(" ")
    };
    case.steps.iter().map(line).collect::<Vec<_>>().join(" && ")
}

/// The innermost functions of the case's crash. Naming them takes longer than the run, so no other run does.
pub fn stack(cx: &Context, case: &Case, toolchain: &Toolchain) -> Result<Vec<String>> {
    let releases = cx.store.folder(Kind::Release);
    let mut symbolizers = cx.store.names(Kind::Release).into_iter().map(|name| releases.join(name).join(SYMBOLIZER));
    let symbolizer = symbolizers.rfind(|program| program.exists());
    let naming =
        |process: Process| symbolizer.iter().fold(process, |process, path| process.env("LLVM_SYMBOLIZER_PATH", path));
    let ran = adjusted_steps(cx, case, &case.steps, toolchain, &case.folder, &naming)?;
    Ok(failure::frames(&ran.text.replace("(anonymous namespace)::", "")).take(FRAMES).collect())
}

pub fn steps(cx: &Context, case: &Case, steps: &[Step], toolchain: &Toolchain, folder: &Path) -> Result<Ran> {
    adjusted_steps(cx, case, steps, toolchain, folder, &|process| process.env("LLVM_DISABLE_SYMBOLIZATION", "1"))
}

pub fn adjusted_steps(
    cx: &Context,
    case: &Case,
    steps: &[Step],
    toolchain: &Toolchain,
    folder: &Path,
    adjust: &dyn Fn(Process) -> Process,
) -> Result<Ran> {
    let scratch = cx.store.scratch()?;
    let output = scratch.path().join("warpwatch.out");
    let time = time_limit(case, toolchain);
    // The name of the folder that a reproducer is kept in could match any pattern.
    let place = format!("{}/", folder.display());
    let unplaced = |text: &str| text.replace(&place, "").replace(&as_in_ir(&place), "");
    let (mut text, mut written, mut unreadable) = (String::new(), String::new(), None);
    for step in steps {
        let tools = Tool::OF_NVIDIA.contains(&step.tool).then_some(NVIDIAS_TOOLS);
        sdks_of(step).map(|(name, _)| name).chain(tools).try_for_each(|name| sdk::get(cx, name).map(drop))?;
        let process = adjust(Process::new(program(cx, step.tool, Some(toolchain))))
            .args(arguments(cx, case, step, Some(toolchain), folder, &output))
            .limited(cx.config.limits(time))
            .env("TMPDIR", scratch.path());
        let finished = if case.runs_in_place { process } else { process.within(scratch.path()) }.run()?;
        let said = failure::without_echoes(&unplaced(&finished.stderr));
        if let Some(failure) = Failure::of(step.tool, finished.exit, &said) {
            failure::rule_out_a_full_disk(scratch.path(), &said)?;
            let failure = Failure { output: failure::excerpt(&unplaced(&finished.stderr)), ..failure };
            return Ok(Ran { failure: Some(failure), text: said, output: written, unreadable });
        }
        unreadable = unreadable.or(object::obstacle(&finished.stdout));
        written += &finished.stdout;
        text += &(finished.stdout + &said);
    }
    for file in case.inspect.iter().map(|file| scratch.path().join(file)).chain([output]) {
        let content = String::from_utf8_lossy(&std::fs::read(&file).unwrap_or_default()).into_owned();
        if case.reads_output() && folder == case.folder {
            match object::disassembly(cx, toolchain, &file, &content)? {
                Some(disassembly) => text += &disassembly,
                None => unreadable = unreadable.or(object::obstacle(&content)),
            }
        }
        written += &content;
        text += &content;
    }
    Ok(Ran { failure: None, text: unplaced(&text), output: written, unreadable })
}

/// The text as LLVM IR writes it inside a string.
fn as_in_ir(text: &str) -> String {
    let written = |byte: u8| match byte {
        b'\\' => r"\\".to_owned(),
        b' '..=b'~' if byte != b'"' => char::from(byte).to_string(),
        _ => format!("\\{byte:02X}"),
    };
    text.bytes().map(written).collect()
}

fn arguments(
    cx: &Context,
    case: &Case,
    step: &Step,
    toolchain: Option<&Toolchain>,
    folder: &Path,
    output: &Path,
) -> Vec<String> {
    let mut arguments = written(&step.words, folder, output);
    for (name, variable) in sdks_of(step) {
        let place = sdk::folder(cx, name).display().to_string();
        arguments.iter_mut().for_each(|word| *word = word.replace(&variable, &place));
    }
    // Otherwise the driver compiles a crashing file again, to save a copy of it.
    if step.tool == Tool::Clang && !arguments.iter().any(|word| word.starts_with("-cc1")) {
        arguments.insert(0, "-fno-crash-diagnostics".into());
    }
    let Some(toolchain) = toolchain else { return arguments };
    let ir = step.words.iter().filter_map(Word::input).filter(|name| case.reads_as_ir(Path::new(name)));
    let stated: String = ir.filter_map(|name| target_lines(&folder.join(name)).ok()).collect();
    super::triple::for_toolchain(toolchain, step.tool, arguments, &stated)
}
