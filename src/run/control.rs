//! Control runs: a case's steps on stand-ins for its inputs, its IR parsed alone, and its source through the front end alone.

use std::path::Path;

use super::failure::Failure;
use super::steps::steps;
use crate::base::{Context, Result, files, first_group, patterns};
use crate::case::loose::target_lines;
use crate::case::{Case, Stage, Step, Tool, Word};
use crate::toolchain::Toolchain;

/// An empty source file, as far as `-pedantic-errors` and `-verify` allow.
const EMPTY_SOURCE: &str = "/* expected-no-diagnostics */\ntypedef int warpwatch_control;\n";
const SOURCE_EXTENSIONS: [&str; 8] = ["c", "cc", "cpp", "cxx", "cu", "hip", "cl", "i"];
/// The flags of `llc` and `opt` that choose a target. Each takes a value.
const TARGET_FLAGS: [&str; 3] = ["mtriple", "march", "mcpu"];

patterns! {
    /// The first of Clang's own headers that the driver includes before any source.
    WRAPPER = r"__clang_\w+_runtime_wrapper\.h";
    /// An external function, in PTX or in AMDGPU's assembly.
    EXTERNAL = r"(?m)^\.extern \.func .*\b(llvm\.[\w.]+)|\b(llvm\.[\w.]+)@(?:gotpc)?rel32";
}

/// Why a compile that has said this failed, if its first error is under Clang's wrapper of an SDK.
pub fn wrapper_fault(said: &str) -> Option<String> {
    let (before, error) = said.split_once("error: ")?;
    let stack =
        before.lines().rev().enumerate().take_while(|(at, line)| *at == 0 || line.starts_with("In file included"));
    let wrapper = stack.into_iter().find_map(|(_, line)| WRAPPER.find(line))?.as_str();
    let message = super::failure::stable(error.lines().next()?);
    Some(format!("Clang's own {wrapper} fails on this SDK: {message}"))
}

/// A compiler from before an intrinsic takes it for any other function, and succeeds.
pub fn unknown_intrinsic(assembly: &str) -> Option<String> {
    let name = first_group(&EXTERNAL.captures(assembly)?)?.as_str();
    Some(format!("it does not know the intrinsic {name}, and calls it as a function"))
}

/// Why the toolchain cannot ask this question at all, if it cannot.
pub fn obstacle(cx: &Context, case: &Case, toolchain: &Toolchain) -> Result<Option<String>> {
    // Release 13 parses the type, so no run below would object, and then crashes on most uses of it.
    if toolchain.record.version.is_some_and(|version| version.major <= 13) && has_opaque_pointers(case)? {
        return Ok(Some("this release cannot compile IR that uses the `ptr` type".into()));
    }
    let empty = empty_inputs(cx, case)?;
    let control = steps(cx, case, &case.steps, toolchain, empty.path())?;
    if let Some(failure) = control.failure {
        let usual = || format!("the same flags fail on an empty input: {}", failure.message);
        return Ok(Some(wrapper_fault(&control.text).unwrap_or_else(usual)));
    }
    let parsing: Vec<Step> = case.steps.iter().flat_map(|step| parsing_alone(case, step)).collect();
    Ok(steps(cx, case, &parsing, toolchain, &case.folder)?
        .failure
        // The parser's own crash may be the bug.
        .filter(|failure| !failure.is_signal())
        .map(|failure| format!("it cannot read the IR: {}", failure.message)))
}

/// A folder like the case's, with nothing to compile.
pub fn empty_inputs(cx: &Context, case: &Case) -> Result<tempfile::TempDir> {
    let empty = cx.store.scratch()?;
    for input in &case.inputs {
        let is_source =
            input.extension().is_some_and(|extension| SOURCE_EXTENSIONS.iter().any(|known| extension == *known));
        // The triple that IR states decides what its flags mean.
        let text = if case.reads_as_ir(input) && !is_mir(input) {
            target_lines(&case.folder.join(input))?
        } else {
            if is_source { EMPTY_SOURCE } else { "" }.into()
        };
        files::write_atomically(&empty.path().join(input), text.as_bytes())?;
    }
    Ok(empty)
}

/// Whether a diagnostic says that the source is wrong. Clang words a back end's refusal alike, so it is asked for IR alone.
pub fn is_the_front_ends(cx: &Context, case: &Case, toolchain: &Toolchain, failure: &Failure) -> Result<bool> {
    if failure.stage != Stage::Frontend || failure.message.starts_with("cannot compile this") {
        return Ok(false);
    }
    let is = |word: &Word, flags: &[&str]| matches!(word, Word::Text(text) if flags.contains(&&**text));
    let reads_an_input =
        |step: &&Step| step.tool == Tool::Clang && step.words.iter().any(|word| word.input().is_some());
    let front_end = |step: &Step| {
        let has = |flag| step.words.iter().any(|word| is(word, &[flag]));
        let added: &[&str] = match (has("-fsyntax-only"), has("-cc1")) {
            (true, _) => &[],
            (_, true) => &["-emit-llvm", "-disable-llvm-passes"],
            _ => &["-S", "-emit-llvm", "-Xclang", "-disable-llvm-passes"],
        };
        let kept = step.words.iter().filter(|word| !is(word, &["-S", "-c", "-emit-obj", "-emit-llvm"])).cloned();
        Step { tool: step.tool, words: kept.chain(added.iter().map(|&flag| Word::Text(flag.into()))).collect() }
    };
    let front_ends = Vec::from_iter(case.steps.iter().filter(reads_an_input).map(front_end));
    Ok(steps(cx, case, &front_ends, toolchain, &case.folder)?.failure.is_some_and(|it| it.message == failure.message))
}

fn has_opaque_pointers(case: &Case) -> Result<bool> {
    let as_a_type = regex::bytes::Regex::new(r#"(?m)^[^;"\n]*[\s(,\[{<]ptr[\s,)\]}>]"#).expect("a constant pattern");
    for input in case.inputs.iter().filter(|input| case.reads_as_ir(input)) {
        if as_a_type.is_match(&fs_err::read(case.folder.join(input))?) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// For each IR file that the step reads, a step that only parses and verifies it.
fn parsing_alone(case: &Case, step: &Step) -> Vec<Step> {
    let reads_mir = step.words.iter().filter_map(Word::input).any(|name| is_mir(Path::new(name)));
    let flags: &[&str] = match step.tool {
        Tool::Llc if reads_mir => &["-run-pass=none", "-o", "/dev/null"],
        // A lean build has no other tool that reads IR. This pass is the first to change any.
        Tool::Llc => &["-stop-before=pre-isel-intrinsic-lowering", "-o", "/dev/null"],
        Tool::Opt => &["-disable-output"],
        Tool::Clang => &["-S", "-emit-llvm", "-Xclang", "-disable-llvm-passes", "-o", "/dev/null"],
        _ => return Vec::new(),
    };
    let affects_parsing =
        |name: &str| TARGET_FLAGS.iter().chain(&["opaque-pointers"]).any(|flag| name.starts_with(flag));
    let mut kept = Vec::new();
    let mut value_follows = false;
    for word in step.words.iter().filter(|_| step.tool != Tool::Clang) {
        let Word::Text(text) = word else { continue };
        let name = text.trim_start_matches('-');
        if value_follows || affects_parsing(name) {
            kept.push(word.clone());
        }
        value_follows = TARGET_FLAGS.contains(&name);
    }
    kept.extend(flags.iter().map(|&flag| Word::Text(flag.into())));
    let inputs = step.words.iter().filter(|word| word.input().is_some_and(|name| case.reads_as_ir(Path::new(name))));
    inputs.map(|input| Step { tool: step.tool, words: [&kept[..], std::slice::from_ref(input)].concat() }).collect()
}

fn is_mir(file: &Path) -> bool {
    file.extension().is_some_and(|extension| extension == "mir")
}
