//! Reads how a compiler failed. Exit codes differ from release to release, so the text decides.

use std::path::Path;

use crate::base::process::OUTPUT_LIMIT;
use crate::base::{Error, Exit, Result, files, first_group, patterns};
use crate::case::{Ending, Stage, Tool};

patterns! {
    EXHAUSTED = r"(?m)^LLVM ERROR: (out of memory|IO failure.*)|^terminate called .*std::bad_alloc|unable to execute command: (Killed|File size limit).*|error in backend: IO failure.*";
    FATAL = r"(?m)(?:^LLVM ERROR|fatal error: error in backend): (.*)|^\S.*: (Assertion [`'].* failed)|^(Assertion failed: .*), (?:function|file) |^(?:(.*)\n)?UNREACHABLE executed";
    CRASHED = r"(?m)^(PLEASE submit a bug report|Stack dump:)|error: (clang frontend command failed (due to signal|with exit code)|unable to execute command: (Segm|Abort|Illegal|Bus|Trace|Floating))";
    DIAGNOSTIC = r"(?m)^(?:(.*?): )?(?:fatal )?error: (.*)|^\S+: (Unknown command line argument .*|for the .* option: .*)|^(?:ptxas|nvlink)\b.*?\b(?:error|fatal) +: (.*)";
    RESERVED_NAME = r"(unknown builtin|undeclared identifier|unknown type name|(declaration of|undeclared) function) '_[_A-Z]";
    FRAME = r"(?m)^ *#?\d+ +(?:\S+ +)?0x[0-9a-f]+ +([A-Za-z_][\w:<>, ]*)";
    /// What a crash's own message leaves out: a verifier's complaint, or the pass of a signal.
    COMPLAINT = r"(?m)^\*\*\* (Bad machine code: .*) \*\*\*$";
    PASS = r#"(?m)^\d+\.\s+Running pass ['"](.*?)['"] on "#;
    /// Clang's driver says what it could not start only in its next error.
    NOT_STARTED = r#"unable to execute command: (?:Executable "(.*)" doesn't exist|.*No such file or directory.*\n.*error: (\S+) command failed)"#;
    /// The lines of a crash that say nothing without a symbolizer, or repeat the command.
    IDLE_LINE = r"^(PLEASE submit a bug report|Stack dump without symbol names|\d+\.\s+Program arguments:| *\d+ +\S+ +0x[0-9a-f]+$)";
    CARET = r"^[ \t|~]*\^[ ~^]*$";
    NUMBERED_LINE = r"^ *\d* \|( |$)";
    ADDRESS_OR_VALUE = r"\b0x[0-9a-f]+\b|\bt\d+\b|%\d+\b";
    FOLDER = r"(?:[\w.+~-]*/)+([\w.+-]+)(?::\d+)*";
}

const SIGNAL: &str = "signal";

/// The frames of the crash handler itself.
const HANDLER_FRAMES: [&str; 11] = [
    "llvm::sys::",
    "PrintStackTrace",
    "llvm::CrashRecovery",
    "llvm::report_fatal",
    "llvm::llvm_unreachable",
    "SignalHandler",
    "CrashRecovery",
    "abort",
    "raise",
    "gsignal",
    "__",
];

#[derive(Clone, Debug)]
pub struct Failure {
    /// `None` for a failure that says nothing about the compiler, such as a limit on memory.
    pub ending: Option<Ending>,
    pub stage: Stage,
    pub message: String,
    /// All that it said, as far as a reader can use it.
    pub output: String,
    pub detail: Option<String>,
    pub(super) frames: Vec<String>,
}

impl Failure {
    /// `None` for a success.
    pub fn of(tool: Tool, exit: Exit, said: &str) -> Option<Self> {
        let reason = |found| first_group(&found).map_or("unreachable code", |group| group.as_str()).to_owned();
        let diagnostic = DIAGNOSTIC.captures(said);
        let (ending, message) = match exit {
            Exit::Code(0) => return None,
            Exit::TimedOut => (Some(Ending::Timeout), "still running at the time limit".into()),
            Exit::Signal(libc::SIGKILL | libc::SIGTERM | libc::SIGINT) => (None, "killed from outside".into()),
            Exit::Signal(libc::SIGXFSZ) => (None, "too much output".into()),
            _ if EXHAUSTED.is_match(said) => (None, "out of memory or of room for its output".into()),
            _ if FATAL.is_match(said) => (Some(Ending::Crash), FATAL.captures(said).map(reason)?),
            Exit::Signal(_) => (Some(Ending::Crash), SIGNAL.into()),
            // A shell that wraps the compiler reports a signal this way.
            Exit::Code(code) if CRASHED.is_match(said) || (129..160).contains(&code) => {
                (Some(Ending::Crash), SIGNAL.into())
            }
            _ if let Some(found) = NOT_STARTED.captures(said) => {
                (Some(Ending::Error), missing(first_group(&found)?.as_str()))
            }
            Exit::Code(code) => match diagnostic.as_ref().and_then(|found| found.iter().skip(2).flatten().next()) {
                Some(message) => (Some(Ending::Error), message.as_str().into()),
                None => (None, format!("exit status {code}: {}", said.lines().next().unwrap_or("no message"))),
            },
        };
        let place = diagnostic.as_ref().and_then(|found| found.get(1)).map(|place| place.as_str());
        let frames = frames(said).take(3).collect();
        let pass = PASS.captures_iter(said).last().filter(|_| message == SIGNAL);
        let complaint = COMPLAINT.captures(said).map(|found| format!(" {}", stable(&found[1])));
        let detail = complaint.or(pass.map(|found| format!(" in the pass '{}'", &found[1])));
        let stage = stage(tool, ending, place, said);
        Some(Self { ending, stage, message: stable(&message), output: excerpt(said), detail, frames })
    }

    /// Whether it is a crash that left no message.
    pub fn is_signal(&self) -> bool {
        self.ending == Some(Ending::Crash) && self.message == SIGNAL
    }

    /// Whether it rejects a name that compilers reserve, which another release may well have.
    pub fn is_for_want_of_a_builtin(&self) -> bool {
        RESERVED_NAME.is_match(&self.message)
    }

    pub fn signature(&self) -> String {
        let kind = self.ending.map_or("failure".into(), |ending| ending.to_string());
        let stage = if self.stage == Stage::Unknown { String::new() } else { format!(" in {}", self.stage) };
        let frames = if self.frames.is_empty() { String::new() } else { format!(" [{}]", self.frames.join(" < ")) };
        format!("{kind}{stage}: {}{}{frames}", self.message, self.detail.as_deref().unwrap_or_default())
    }
}

/// The driver knows a program by the job that it does.
fn missing(job: &str) -> String {
    let program = match job {
        "amdgcn-link" | "amdgpu-link" => "lld",
        "linker" => "that links",
        other => other,
    };
    format!("the program {program} is missing")
}

/// The start and the end of a long text.
pub fn excerpt(said: &str) -> String {
    const LINES_AT_EACH_END: usize = 60;
    const WIDEST: usize = 500;
    let plain = console::strip_ansi_codes(said);
    let lines = plain.trim_end().lines().map(|line| &line[..line.floor_char_boundary(WIDEST)]);
    let mut lines = Vec::from_iter(lines.filter(|line| !IDLE_LINE.is_match(line)));
    let gap = format!("[{} lines are left out]", lines.len().saturating_sub(2 * LINES_AT_EACH_END));
    if lines.len() > 2 * LINES_AT_EACH_END + 1 {
        lines.splice(LINES_AT_EACH_END..lines.len() - LINES_AT_EACH_END, [&*gap]);
    }
    lines.join("\n")
}

/// A compiler removes the file that it could not finish, so one that complains may have left some room.
pub fn rule_out_a_full_disk(folder: &Path, said: &str) -> Result<()> {
    let least = if said.contains("No space left on device") { OUTPUT_LIMIT } else { 1 << 20 };
    if said.contains(": Disk quota exceeded") || files::free_bytes(folder)? < least {
        return Err(Error::DiskFull(format!("while running a compiler in {}", folder.display())));
    }
    Ok(())
}

pub fn is_exhausted(said: &str) -> bool {
    EXHAUSTED.is_match(said)
}

/// The functions of a stack dump, innermost first.
pub fn frames(said: &str) -> impl Iterator<Item = String> {
    let names = FRAME.captures_iter(said).map(|frame| frame[1].trim().to_owned());
    names.filter(|name| !HANDLER_FRAMES.iter().any(|handler| name.starts_with(handler)))
}

fn stage(tool: Tool, ending: Option<Ending>, place: Option<&str>, said: &str) -> Stage {
    let has = |signs: &[&str]| signs.iter().any(|sign| said.contains(sign));
    match tool {
        Tool::Llc => Stage::Backend,
        Tool::Opt => Stage::Optimizer,
        Tool::LlvmAr | Tool::Lld | Tool::ClangNvlinkWrapper | Tool::Nvlink => Stage::Link,
        Tool::Ptxas => Stage::Assembler,
        Tool::Clang if has(&["\tCode generation", "error in backend", "in function ", "no libcall available"]) => {
            Stage::Backend
        }
        Tool::Clang if has(&["\tOptimizer", "Running pass"]) => Stage::Optimizer,
        Tool::Clang if has(&["LLVM IR generation", "Generating code for", "Per-file LLVM IR"]) => Stage::Codegen,
        Tool::Clang if has(&["parser token", "parser at "]) => Stage::Frontend,
        Tool::Clang if ending != Some(Ending::Error) => Stage::Unknown,
        Tool::Clang if place.is_some_and(|place| place.ends_with("lld")) => Stage::Link,
        // The driver signs with its own name, where the front end gives a line and a column.
        Tool::Clang if place.is_some_and(|place| !place.contains(':')) => Stage::Driver,
        Tool::Clang => Stage::Frontend,
    }
}

/// Without addresses, value numbers and folders.
pub fn stable(message: &str) -> String {
    FOLDER.replace_all(&ADDRESS_OR_VALUE.replace_all(message.trim(), "_"), "$1").chars().take(300).collect()
}

/// Drops what a compiler repeats of its own input and command line, which could match any pattern.
pub fn without_echoes(stderr: &str) -> String {
    let plain = console::strip_ansi_codes(stderr);
    let is_caret = |line: &str| line.contains('^') && CARET.is_match(line);
    let is_echo = |line: &str, next: &str| {
        is_caret(line)
            || is_caret(next)
            || (line.contains('|') && NUMBERED_LINE.is_match(line))
            || line.contains("Program arguments:")
    };
    let with_next = plain.lines().zip(plain.lines().skip(1).chain([""]));
    with_next.filter(|(line, next)| !is_echo(line, next)).flat_map(|(line, _)| [line, "\n"]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn signature(exit: Exit, stderr: &str) -> String {
        Failure::of(Tool::Clang, exit, &without_echoes(stderr)).unwrap().signature()
    }

    #[test]
    fn addresses_and_value_numbers_are_not_part_of_a_signature() {
        let old =
            signature(Exit::Code(70), "fatal error: error in backend: Cannot select: 0x55d0a: f64 = fsin 0x55d0b\n");
        let new = signature(Exit::Code(1), "fatal error: error in backend: Cannot select: t4: f64 = fsin t2\n");
        assert_eq!((&*old, &*new), ("crash in backend: Cannot select: _: f64 = fsin _", &*old));
    }

    #[test]
    fn an_assertion_keeps_its_text_and_top_frames() {
        let stderr = "clang: /src/Sema.cpp:12: void f(): Assertion `D && \"no decl\"' failed.\nStack dump:\n1.\t<eof> parser at end of file\n\
                      0  libLLVM.so 0x00007f01 llvm::sys::PrintStackTrace(llvm::raw_ostream&, int) + 54\n1  libc.so.6 0x00007f02\n\
                      2  libc.so.6 0x00007f03 abort + 211\n #3 0x00007f04 clang::Sema::Check(clang::Decl*) /src/Sema.cpp:12:3\n";
        assert_eq!(
            signature(Exit::Signal(6), stderr),
            "crash in frontend: Assertion `D && \"no decl\"' failed [clang::Sema::Check]"
        );
    }

    #[test]
    fn quoted_source_cannot_turn_a_diagnostic_into_a_crash() {
        for quoted in ["LLVM ERROR: Stack dump:\n^\n", "    1 | fatal error: error in backend: x\n      | ^~~~\n"] {
            let stderr = format!("/a/b.c:1:1: error: unknown type name 'LLVM'\n{quoted}");
            assert_eq!(signature(Exit::Code(1), &stderr), "error in frontend: unknown type name 'LLVM'");
        }
    }

    #[test]
    fn running_out_of_memory_is_not_the_compilers_crash() {
        let failure = Failure::of(Tool::Llc, Exit::Signal(6), "LLVM ERROR: out of memory\nStack dump:\n").unwrap();
        assert_eq!(failure.ending, None);
    }
}
