//! An answer as terminal text, JSON, Markdown, HTML or JUnit.

pub mod document;
mod finding;
pub mod issue;
mod kernels;
pub mod markdown;
pub mod pages;
pub mod proposal;
pub mod reply;
mod sweep;
mod terminal;
mod words;

use std::path::Path;

use serde_json::{Value, json};

use self::document::Document;
use crate::base::{Result, files, patterns};
use crate::bisect::{Bisection, Transition};
use crate::case::Cell;
use crate::fix::{RealCode, Tests, Verification};
use crate::jobs::generate::Generated;
use crate::jobs::watch::Pass;
use crate::jobs::{Answer, Writer};

/// The `schema` of every JSON document. Fields may be added without a new number.
const SCHEMA: u32 = 1;
/// Without this, `git am` drops the `[NVPTX]` of a subject.
const KEEP_THE_AREA: &str = "--keep-non-patch";

pub const WRITER: Writer = Writer { pass: write_pass, matrix: terminal::matrix, description: proposal::description };

/// What a command has to say, both ways.
pub struct Output {
    pub text: String,
    pub json: Value,
    pub is_finding: bool,
}

impl Output {
    pub fn new(text: String, json: Value) -> Self {
        Self { text, json, is_finding: false }
    }

    /// With what the compiler said at each failure.
    pub fn with_evidence(answer: &Answer) -> Self {
        let output = Self::of(answer);
        Self { text: output.text.clone() + &terminal::outputs(answer), ..output }
    }

    pub fn of(answer: &Answer) -> Self {
        let mut json = json!(answer);
        if let Answer::OverCommits(search) | Answer::Generated(Generated { search, .. }) = answer {
            json["report"] = json!(search.next.is_empty().then(|| finding::describe(search)));
        }
        match answer {
            Answer::OverReleases(search) => json["answer"] = json!(words::of_search(search)),
            Answer::Triaged(triaged) => json["answer"] = json!(words::of_triage(triaged)),
            _ => {}
        }
        Self { is_finding: answer.is_finding(), ..Self::new(terminal::answer(answer), json) }
    }
}

pub fn with_schema(mut document: Value) -> Value {
    document["schema"] = json!(SCHEMA);
    document
}

fn write_pass(pass: &Pass, out: &Path) -> Result<()> {
    files::write_json(&out.join("report.json"), &with_schema(json!(pass)))?;
    files::write_atomically(&out.join("report.md"), markdown::summary(&Document::of_pass(pass)).as_bytes())
}

/// A label with any commit hash at its start cut short.
fn short(label: &str) -> String {
    match label.split_at_checked(40) {
        Some((hash, rest)) if hash.bytes().all(|byte| byte.is_ascii_hexdigit()) => format!("{hash:.12}{rest}"),
        _ => label.to_owned(),
    }
}

/// Without the paths into this machine's store, which mean nothing to a reader on another.
fn portable(text: &str) -> String {
    patterns! {
        IN_THE_STORE = &format!(
            r"'/[^'\n]*?/{0}([^'\n]*)'|\B/[^\s']*?/{0}|(the log is )/.*/logs/",
            r"(?:(?:releases|toolchains|tools)/[\w.]+-[\w.-]+/bin/|caches/(recipes)-[0-9a-f]{24}|scratch/run-\w+/tmp-\w+/)"
        );
    }
    IN_THE_STORE.replace_all(text, "$1$2$3$4").into_owned()
}

fn news(cell: &Cell) -> String {
    let known = cell.known.map_or(String::new(), |known| format!(", and known as {known}"));
    format!("{} on {} is {} with {}{known}", cell.case, cell.target, cell.word(), short(&cell.toolchain))
}

fn change(transition: &Transition) -> String {
    let Transition { case, target, before, after, from, to, rejection } = transition;
    let rejection = rejection.as_ref().map_or(String::new(), |said| format!("; the good side rejects it ({said})"));
    format!("{case} on {target}: {before} in {}, {after} in {}{rejection}", short(from), short(to))
}

/// What a search found, a sentence a line.
fn findings(bisection: &Bisection) -> Vec<String> {
    let mut lines: Vec<String> = bisection.transitions.iter().map(change).collect();
    if let (Some(culprit), Some(title)) = (&bisection.culprit, &bisection.title) {
        lines.push(format!("The culprit is {culprit}: {title}"));
    }
    if let Some(reason) = &bisection.reason {
        let subject = bisection.case.as_ref().map_or(String::new(), |case| format!(" for {case}"));
        lines.push(format!("No single answer{subject}: {reason}"));
        if let [first, .., last] = &bisection.candidates[..] {
            lines.push(format!(
                "There are {} candidates, from {} to {}",
                bisection.candidates.len(),
                short(first),
                short(last)
            ));
        }
    }
    lines
}

/// What was done to verify a patch, and what was not, a sentence a line.
fn evidence(patch: &Verification) -> Vec<String> {
    let listed =
        |what: &str, items: &[String], gap| (!items.is_empty()).then(|| format!("{what}: {}", items.join(gap)));
    let mut lines = Vec::from_iter(patch.tests.as_ref().map(tests));
    if let Some(Tests { failing, lost, changed, deleted, .. }) = &patch.tests {
        let excused = Vec::from_iter(failing.iter().filter(|test| !lost.contains(test)).cloned());
        let lists = [("Failing with and without it", &excused), ("It changes", changed), ("It deletes", deleted)];
        lines.extend(lists.into_iter().filter_map(|(what, tests)| listed(what, tests, ", ")));
    }
    let count = patch.compiled.len();
    lines.extend((count > 0).then(|| format!("The {count} source file(s) that it changes compile")));
    if let Some(RealCode { compiled, excused, .. }) = &patch.real_code {
        let parts = Vec::from_iter(compiled.iter().map(|(part, count)| format!("{count} file(s) of {part}")));
        lines.extend(listed("Real code that compiles with it", &parts, ", "));
        lines.extend(excused.iter().map(|(file, reason)| format!("It breaks {file} on purpose: {reason}")));
    }
    lines.extend(listed("Not tested", &patch.not_tested, "; "));
    lines
}

fn tests(tests: &Tests) -> String {
    let Tests { suites, ran, passed_before, passed_after, lost, unsupported, added, pass_without, never_ran, .. } =
        tests;
    let telling = added.len().saturating_sub(pass_without.len() + never_ran.len());
    let mut new = if telling > 0 { format!("; {telling} new test(s) fail without it") } else { String::new() };
    for (what, names) in [("passing without it too", pass_without), ("never run", never_ran)] {
        new.extend((!names.is_empty()).then(|| format!("; new, and {what}: {}", names.join(", "))));
    }
    format!(
        "{}: {passed_after} of {ran} tests pass with it, {passed_before} without it, {} lost, {unsupported} unsupported{new}",
        suites.join(", "),
        lost.len()
    )
}

#[test]
fn a_report_names_programs_and_recipes_without_the_store() {
    let recipes = format!("caches/recipes-{:024}", 0);
    let text =
        format!("/s/releases/debian-22.1.8/bin/llc /my/a.ll '/a b/{recipes}/r/a.c' -I/usr; the log is /a b/logs/x.log");
    assert_eq!(portable(&text), "llc /my/a.ll recipes/r/a.c -I/usr; the log is x.log");
}
