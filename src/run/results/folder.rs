//! Has LLVM's constant folder say what functions give. `recipes/build/results.toml` has the rules.

use std::collections::HashMap;
use std::fmt::Write;
use std::sync::{LazyLock, OnceLock};
use std::time::Duration;

use regex::{Captures, Regex};
use serde::Deserialize;

use super::subject::{self, Subject};
use super::values::{self, as_integers};
use crate::base::{Context, Process, Result, digest, files, format, regex};
use crate::case::Pattern;
use crate::case::ir::{Type, items};
use crate::run::ptx::THREAD;
use crate::toolchain::debian;

const TIME_LIMIT: Duration = Duration::from_secs(300);
const REPORT: &str = "@warpwatch.gives(i32 ";

static RULES: LazyLock<Rules> = LazyLock::new(|| format::built_in(include_str!("../../../recipes/build/results.toml")));

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Rules {
    pub loose_flags: Pattern,
    loose_code: Pattern,
    loose_attributes: Pattern,
    left_over: Pattern,
    preparing: String,
    folding: String,
    unrolling: String,
    parts: Vec<(String, String)>,
    rule: Vec<Rule>,
}

#[derive(Deserialize)]
struct Rule {
    when: String,
    find: String,
    with: String,
    #[serde(skip)]
    compiled: OnceLock<Regex>,
}

pub fn rules() -> &'static Rules {
    &RULES
}

pub struct Sample {
    pub inputs: Vec<Vec<u128>>,
    /// The lanes of each output. Any value is right for one that is `None`.
    pub expected: Vec<Vec<Option<u128>>>,
}

/// A function with the samples that have a known result.
pub struct Plan {
    pub subject: Subject,
    pub samples: Vec<Sample>,
}

/// By function, its plan or why it has none.
pub type Plans = Vec<(String, Result<Plan, String>)>;

/// `most` is the number of inputs for a function, and for one with buffers. The outer reason is that the folder cannot read the module.
pub fn plans(cx: &Context, module: &[u8], most: [usize; 2]) -> Result<Result<Plans, String>> {
    let prepared = match opt(cx, module, &RULES.preparing, &["-mtriple=nvptx64-nvidia-cuda"])? {
        Ok(text) => text,
        Err(complaint) => return Ok(Err(complaint)),
    };
    let mut probes = rewritten(&prepared);
    let (originals, all) = (subject::definitions(&prepared), HashMap::from_iter(subject::definitions(&probes)));
    let groups = prepared.lines().filter_map(|line| line.strip_prefix("attributes ")?.split_once(" = "));
    let loose_groups =
        Vec::from_iter(groups.filter_map(|(name, list)| Some((name, RULES.loose_attributes.find(list)?))));
    let has_group = |line: &str| loose_groups.iter().find(|it| line.split(' ').any(|word| word == it.0)).map(|it| it.1);
    let plan = |(name, text): &(&str, &str)| {
        let texts = subject::reached(name, &all);
        let lines = || texts.iter().flat_map(|text| text.lines());
        let fuses = ["fmul contract", "fadd contract|fsub contract"]
            .map(|it| lines().any(|line| it.split('|').any(|it| line.contains(it))));
        let loose =
            lines().find_map(|line| RULES.loose_code.find(line).or(RULES.left_over.find(line)).or(has_group(line)));
        if let Some(word) = loose.map(|found| found.as_str()).or((fuses == [true; 2]).then_some("contract")) {
            return Err(format!("`{}` allows more than one result", word.trim()));
        }
        let subject = Subject::of(text).ok_or("it takes or gives more than scalars, vectors and plain pointers")?;
        let samples = subject
            .inputs(most[usize::from(subject.parameters.iter().any(|it| it.buffer.is_some()))])
            .into_iter()
            .map(|inputs| Sample { inputs, expected: Vec::new() });
        Ok(Plan { samples: samples.collect(), subject })
    };
    let mut plans = Vec::from_iter(originals.iter().map(|definition| (definition.0.to_owned(), plan(definition))));
    let has_branches = prepared.contains("\n  br ") || prepared.contains("\n  switch ");
    let mut samples = Vec::new();
    for Plan { subject, samples: own } in plans.iter_mut().flat_map(|(_, plan)| plan) {
        for sample in own {
            probes += &probe(samples.len(), subject, &sample.inputs);
            samples.push((&*subject, sample));
        }
    }
    let saved = cx.store.verdict(&("folded", digest::of_bytes(probes.as_bytes())));
    let lines: Vec<String> = match files::read_json(&saved)? {
        Some(lines) => lines,
        None => match fold(cx, &probes, has_branches)? {
            Ok(lines) => files::write_json(&saved, &lines).map(|()| lines)?,
            Err(complaint) => return Ok(Err(complaint)),
        },
    };
    for line in &lines {
        let mut constants = items(line);
        let Some((subject, sample)) = constants.next().and_then(|index| samples.get_mut(index.parse::<usize>().ok()?))
        else {
            continue;
        };
        let mut lanes = |(of, lanes): (Type, usize)| {
            Vec::from_iter(constants.by_ref().take(lanes / of.count()).flat_map(|it| values::from_ir(of, it)))
        };
        sample.expected = subject.outputs().map(&mut lanes).collect();
    }
    for (_, plan) in &mut plans {
        plan.iter_mut()
            .for_each(|plan| plan.samples.retain(|sample| sample.expected.iter().flatten().any(Option::is_some)));
        if plan.as_ref().is_ok_and(|plan| plan.samples.is_empty()) {
            *plan = Err("LLVM's constant folder finds no result for it".into());
        }
    }
    Ok(Ok(plans))
}

/// The constants of each probe that has been folded to its end.
fn fold(cx: &Context, probes: &str, has_branches: bool) -> Result<Result<Vec<String>, String>> {
    let passes = [&RULES.folding].into_iter().chain([&RULES.unrolling; 2].into_iter().filter(|_| has_branches));
    let flags =
        ["-force-attribute=alwaysinline", "-unroll-threshold=5000", "-unroll-max-iteration-count-to-analyze=128"];
    let module = format!("{probes}declare void @warpwatch.gives(...)\n@warpwatch.unknown = external global i8\n");
    let folded = opt(cx, module.as_bytes(), &Vec::from_iter(passes.cloned()).join(","), &flags)?;
    let constants = |(_, text): (&str, &str)| {
        // Whatever else is left, such as a branch or a call, could change what the buffers hold.
        let [_, .., report, "  ret void"] = Vec::from_iter(text.lines())[..] else { return None };
        let is_plain = !text.contains("\n  br ") && text.matches("call ").count() == 1;
        Some(report.split_once(REPORT).filter(|_| is_plain)?.1.strip_suffix(')')?.to_owned())
    };
    Ok(folded.map(|text| subject::definitions(&text).into_iter().filter_map(constants).collect()))
}

/// A pinned release's, so that the compiler under test has no say.
fn opt(cx: &Context, module: &[u8], passes: &str, flags: &[&str]) -> Result<Result<String, String>> {
    let (scratch, release) = (cx.store.scratch()?, debian::release(cx, debian::newest_base())?);
    fs_err::write(scratch.path().join("input"), module)?;
    let opt = Process::new(release.bin.join("opt")).args(["-S", "input", &format!("-passes={passes}")]).args(flags);
    let finished = opt.within(scratch.path()).limited(cx.config.limits(TIME_LIMIT)).run()?;
    let complaint =
        finished.stderr.lines().next().and_then(|line| line.split("error: ").last()).unwrap_or("it stopped");
    let complaint = format!("the constant folder of LLVM {} cannot take it: {complaint}", release.label);
    Ok(if finished.succeeded() { Ok(finished.stdout) } else { Err(complaint) })
}

/// With poison made explicit, definitions for what the folder lacks, and the special registers of one thread.
fn rewritten(module: &str) -> String {
    let mut text = module.to_owned();
    for rule in RULES.rule.iter().filter(|rule| rule.when.split('|').any(|word| module.contains(word))) {
        let filled =
            |text: &str| RULES.parts.iter().fold(text.to_owned(), |text, (name, part)| text.replace(name, part));
        let (pattern, with) =
            (rule.compiled.get_or_init(|| regex(&format!("(?m){}", filled(&rule.find)))), filled(&rule.with));
        let expand = |found: &Captures| {
            let (mut text, count) = (String::new(), found.name("N").map_or(1, |it| it.as_str().parse().unwrap_or(0)));
            found.expand(&with, &mut text);
            let [before, each, after] = Vec::from_iter(text.split("***\n"))[..] else { return text };
            let lane = |at: usize| each.replace("{i}", &at.to_string()).replace("{j}", &(at + 1).to_string());
            format!("{before}{}{}", String::from_iter((0..count).map(lane)), after.replace("{j}", &count.to_string()))
        };
        text = pattern.replace_all(&text, expand).into_owned();
    }
    for (register, values) in THREAD {
        for (axis, value) in ["x", "y", "z"].into_iter().zip(values) {
            text = text.replace(&format!("call i32 @warpwatch.{register}.{axis}()"), &format!("add i32 {value}, 0"));
        }
    }
    text
}

/// A function that calls the subject, and passes on all that it leaves as integers.
fn probe(index: usize, subject: &Subject, inputs: &[Vec<u128>]) -> String {
    let (mut before, mut after, mut arguments, mut outputs) = (String::new(), String::new(), Vec::new(), String::new());
    let mut pass_on = |name: &str, of: Type, code: &mut String| {
        let _ = writeln!(code, "{name}.bits = bitcast {of} {name} to {}", as_integers(of));
        let _ = write!(outputs, ", {} {name}.bits", as_integers(of));
    };
    subject.result.inspect(|&of| pass_on("%result", of, &mut after));
    for (at, (parameter, lanes)) in subject.parameters.iter().zip(inputs).enumerate() {
        let (of, Some((space, count))) = (parameter.of, parameter.buffer) else {
            arguments.push(values::in_ir(parameter.of, lanes));
            continue;
        };
        let pointer = format!("ptr addrspace({space}) %p{at}");
        let _ = writeln!(before, "%p{at} = alloca [{count} x {of}], align 256, addrspace({space})");
        for (element, lanes) in lanes.chunks(of.count()).enumerate() {
            let _ = writeln!(before, "%p{at}.{element} = getelementptr {of}, {pointer}, i64 {element}");
            let _ = writeln!(before, "store {}, {pointer}.{element}", values::in_ir(of, lanes));
            let _ = writeln!(after, "%v{at}.{element} = load {of}, {pointer}.{element}");
            pass_on(&format!("%v{at}.{element}"), of, &mut after);
        }
        arguments.push(pointer);
    }
    let call = subject.result.map_or("call void".into(), |of| format!("%result = call {of}"));
    let call = format!("{call} @{}({})", subject.name, arguments.join(", "));
    format!(
        "define void @warpwatch.{index}() {{\n{before}{call}\n{after}call void (...) {REPORT}{index}{outputs})\nret void\n}}\n"
    )
}
