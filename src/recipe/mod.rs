//! What to run, and what good and bad look like.

mod file;
pub mod lit;
pub mod loose;
mod target;

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};
use std::time::Duration;

use regex::Regex;
use serde::{Deserialize, Serialize};

pub use self::file::load;
pub use self::target::{Target, TargetChoice, gpu_of, targets_in};
use crate::Context;
use crate::catalog::RECIPES;
use crate::check::{self, Stage, Verdict};
use crate::error::{Result, bad_input};
use crate::toolchain::{Needs, Tool, Version};

/// One case on one target: a question that any toolchain can be asked.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Case {
    /// `recipe/case`, or a loose file's path.
    pub name: String,
    pub target: String,
    pub steps: Vec<Step>,
    /// The folder that holds the inputs, and those of its files that a control run replaces.
    pub folder: PathBuf,
    pub inputs: Vec<PathBuf>,
    /// A loose file's flags may name paths relative to where the user is.
    pub runs_in_place: bool,
    /// Then lit runs its one input, and the steps only say what that needs.
    pub is_lit_test: bool,
    /// Files that the steps write, which count as output.
    pub inspect: Vec<String>,
    /// The input and flags that put the same question to nvcc.
    pub nvcc: Option<Vec<Word>>,
    pub good: Vec<Evidence>,
    pub bad: Evidence,
    pub timeout: Option<Duration>,
    /// The verdict from each version on.
    pub known: BTreeMap<Version, Verdict>,
    pub needs: Needs,
    /// Changes when anything that can change a verdict does.
    pub digest: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Step {
    pub tool: Tool,
    pub words: Vec<Word>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Word {
    Text(String),
    /// The text before and after the path of the case's folder.
    InFolder(String, String),
    Output,
}

impl Word {
    /// The file of the case's folder that the whole word names.
    pub fn input(&self) -> Option<&str> {
        match self {
            Self::InFolder(before, after) if before.is_empty() => Some(after.trim_start_matches('/')),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Ending {
    Success,
    /// Rejected with a diagnostic.
    Error,
    /// A signal, an assertion or a fatal back-end error.
    Crash,
    Timeout,
}

/// An ending, with patterns that its text must and must not hold.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Evidence {
    pub ending: Ending,
    #[serde(serialize_with = "write_patterns", deserialize_with = "read_patterns")]
    pub matching: Vec<Regex>,
    #[serde(serialize_with = "write_patterns", deserialize_with = "read_patterns")]
    pub without: Vec<Regex>,
}

fn write_patterns<S: serde::Serializer>(patterns: &[Regex], to: S) -> Result<S::Ok, S::Error> {
    to.collect_seq(patterns.iter().map(Regex::as_str))
}

fn read_patterns<'de, D: serde::Deserializer<'de>>(from: D) -> Result<Vec<Regex>, D::Error> {
    Ok(Vec::<Pattern>::deserialize(from)?.into_iter().map(|pattern| pattern.0).collect())
}

impl Evidence {
    pub fn of(ending: Ending) -> Self {
        Self { ending, matching: Vec::new(), without: Vec::new() }
    }

    pub fn fits(&self, ending: Option<Ending>, text: &str) -> bool {
        ending == Some(self.ending)
            && self.matching.iter().all(|pattern| pattern.is_match(text))
            && !self.without.iter().any(|pattern| pattern.is_match(text))
    }
}

impl Case {
    pub fn known_at(&self, version: Version) -> Option<Verdict> {
        self.known.range(..=version).next_back().map(|(_, &verdict)| verdict)
    }

    /// By name, the inputs and the files of their folder that they include.
    pub fn sources(&self) -> Result<BTreeMap<String, Vec<u8>>> {
        let include = regex::bytes::Regex::new(r#"(?m)^\s*#\s*include\s*"([^"]+)""#).expect("a constant pattern");
        let named = self.steps.iter().flat_map(|step| &step.words).filter_map(Word::input);
        let (mut queue, mut sources) = (Vec::from_iter(named.map(PathBuf::from)), BTreeMap::new());
        while let Some(path) = queue.pop() {
            let (file, name) = (self.folder.join(&path), path.display().to_string());
            let is_inside = path.components().all(|part| matches!(part, Component::Normal(_)));
            if is_inside && file.is_file() && !sources.contains_key(&name) {
                let text = fs_err::read(file)?;
                let included =
                    include.captures_iter(&text).map(|found| String::from_utf8_lossy(&found[1]).into_owned());
                queue.extend(included.map(|name| path.with_file_name(name)));
                sources.insert(name, text);
            }
        }
        Ok(sources)
    }

    /// What the rules in `recipes/build` are matched against.
    pub fn description(&self, stage: Option<Stage>) -> String {
        let step = |step: &Step| {
            let words = check::words(&step.words, Path::new(""), Path::new("-"));
            words.iter().fold(step.tool.to_string(), |line, word| format!("{line} {}", word.display())) + "\n"
        };
        let stage = stage.map_or(String::new(), |stage| format!("stage={stage}"));
        format!("{}target={} {stage}", self.steps.iter().map(step).collect::<String>(), self.target)
    }

    /// Whether only a compiler with assertions can show the bug.
    pub fn is_assertion(&self) -> bool {
        let names_one =
            |pattern: &Regex| ["Assertion", "UNREACHABLE"].iter().any(|word| pattern.as_str().contains(word));
        self.bad.ending == Ending::Crash && self.bad.matching.iter().any(names_one)
    }

    /// Whether an input is LLVM's IR or MIR: by its name, or since `llc` or `opt` reads it.
    pub fn reads_as_ir(&self, input: &Path) -> bool {
        let is_it = |word: &Word| word.input().is_some_and(|name| Path::new(name) == input);
        let for_llvm = |step: &Step| matches!(step.tool, Tool::Llc | Tool::Opt) && step.words.iter().any(is_it);
        loose::is_ir(input) || self.steps.iter().any(for_llvm)
    }
}

/// The cases of `RECIPE` or `RECIPE/CASE`, or of every recipe when none is named.
pub fn select(cx: &Context, names: &[String], targets: &[TargetChoice]) -> Result<Vec<Case>> {
    let all = Vec::from_iter(RECIPES.entries(cx)?.into_keys());
    let mut cases = Vec::new();
    for name in if names.is_empty() { &all } else { names } {
        cases.extend(named(cx, name, targets)?);
    }
    if cases.is_empty() {
        bad_input!("no case runs on that target; leave out --target, or name the other one");
    }
    Ok(cases)
}

fn named(cx: &Context, name: &str, targets: &[TargetChoice]) -> Result<Vec<Case>> {
    if let Some(folder) = RECIPES.find(cx, name)? {
        return load(&folder, targets);
    }
    if let Some((recipe, wanted)) = name.rsplit_once('/')
        && let Some(folder) = RECIPES.find(cx, recipe)?.filter(|_| !Path::new(name).exists())
    {
        let own_name = |case: &Case| case.name.rsplit('/').next().unwrap_or_default().to_owned();
        let mut known: Vec<String> = load(&folder, &[])?.iter().map(own_name).collect();
        if !known.iter().any(|case| case == wanted) {
            known.dedup();
            bad_input!("recipe {recipe} has no case `{wanted}`; its cases are: {}", known.join(", "));
        }
        return Ok(load(&folder, targets)?.into_iter().filter(|case| own_name(case) == wanted).collect());
    }
    match Path::new(name) {
        path if path.is_file() => {
            bad_input!(
                "{name} is not a recipe and has no RUN line, so say what its bug looks like: add --bad-if, and its flags after --"
            )
        }
        path if path.is_dir() => bad_input!("the folder {name} has no {}; add one, or name a recipe", RECIPES.manifest),
        _ => bad_input!("unknown recipe `{name}`; give a recipe's folder, or one of: {}", RECIPES.names(cx)?),
    }
}

pub fn needs_of(cases: &[Case]) -> Needs {
    cases.iter().fold(Needs::default(), |needs, case| needs.and(case.needs.clone()))
}

/// A [`pattern`] in a file of rules.
#[derive(Deserialize)]
#[serde(try_from = "String")]
pub struct Pattern(Regex);

impl TryFrom<String> for Pattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        pattern(&text).map(Self)
    }
}

impl Pattern {
    pub fn is_match(&self, text: &str) -> bool {
        self.0.is_match(text)
    }
}

/// Compiles a pattern in which `^` and `$` match at each line.
pub fn pattern(text: &str) -> Result<Regex, String> {
    regex::RegexBuilder::new(text).multi_line(true).build().map_err(|error| {
        let detail = error.to_string();
        format!(
            "`{text}` is not a regular expression ({})",
            detail.lines().last().unwrap_or_default().trim_start_matches("error: ")
        )
    })
}
