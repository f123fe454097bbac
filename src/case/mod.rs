//! What to run, and what good and bad look like.

pub mod assembly;
mod condition;
pub mod flags;
pub mod ir;
pub mod lit;
pub mod loose;
mod metric;
mod needs;
mod question;
pub mod recipe;
mod script;
mod target;
mod verdict;

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};
use std::time::Duration;

use regex::Regex;
use serde::{Deserialize, Serialize};

pub use self::condition::{Condition, Exam};
pub use self::metric::{Limit, Measured, Metric, Metrics};
pub use self::needs::{Backend, Needs, Tool, project_of};
pub use self::question::{Question, seconds};
pub use self::target::{Target, TargetChoice, gpu_of, oldest_ptx, targets_in};
pub use self::verdict::{Cell, Observation, Stage, Verdict};
use crate::base::{Result, Version};

/// One case on one target: a question that any toolchain can be asked.
#[derive(Clone, Debug)]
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
    /// How a compiler without assertions shows the bug: a signal, whose stack dump fits this.
    pub signal: Option<Evidence>,
    /// Whether a diagnostic is only good if the front end gives it.
    pub minds_a_refusal: bool,
    /// What decides after a success, with each function's number at the good end if it asks for that.
    pub exam: Option<Exam>,
    pub at_the_good_end: BTreeMap<String, u64>,
    /// The user's program, which then judges in place of the steps.
    pub script: Option<PathBuf>,
    pub timeout: Option<Duration>,
    /// The verdict from each version on.
    pub known: BTreeMap<Version, Verdict>,
    pub needs: Needs,
    /// Changes when anything that can change a verdict does.
    pub digest: String,
}

#[derive(Clone, Debug)]
pub struct Step {
    pub tool: Tool,
    pub words: Vec<Word>,
}

#[derive(Clone, Debug)]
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

/// The words, for a case in this folder.
pub fn written(words: &[Word], folder: &Path, output: &Path) -> Vec<String> {
    let text = |word: &Word| match word {
        Word::Text(text) => text.clone(),
        Word::InFolder(before, after) => format!("{before}{}{after}", folder.display()),
        Word::Output => output.display().to_string(),
    };
    words.iter().map(text).collect()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Ending {
    Success,
    /// Rejected with a diagnostic.
    Error,
    /// A signal, an assertion or a fatal back-end error.
    Crash,
    Timeout,
}

/// An ending, with patterns that its text must and must not hold.
#[derive(Clone, Debug)]
pub struct Evidence {
    pub ending: Ending,
    pub matching: Vec<Regex>,
    pub without: Vec<Regex>,
}

impl Step {
    /// Its words, less the inputs and the output.
    pub fn flags(&self) -> impl Iterator<Item = &str> {
        let texts = self.words.iter().filter_map(|word| if let Word::Text(text) = word { Some(&**text) } else { None });
        texts.filter(|flag| !["-o", "-"].contains(flag))
    }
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
    /// That of a file on its own, as far as a lit test and a loose file are alike.
    fn of_file(
        name: &str,
        targets: &[Target],
        steps: Vec<Step>,
        needs: Needs,
        timeout: Option<Duration>,
    ) -> Result<Self> {
        let path = std::path::absolute(name)?;
        Ok(Self {
            name: name.to_owned(),
            target: targets.first().map_or("host".into(), ToString::to_string),
            steps,
            folder: path.parent().unwrap_or(&path).to_owned(),
            inputs: path.file_name().map(Into::into).into_iter().collect(),
            runs_in_place: true,
            is_lit_test: false,
            inspect: Vec::new(),
            nvcc: None,
            good: vec![Evidence::of(Ending::Success)],
            bad: Evidence::of(Ending::Error),
            signal: None,
            minds_a_refusal: false,
            exam: None,
            at_the_good_end: BTreeMap::new(),
            script: None,
            timeout,
            known: BTreeMap::new(),
            needs,
            digest: String::new(),
        })
    }

    /// With these options of LLVM's in one step.
    pub fn with_options(&self, at: usize, options: &[impl AsRef<str>]) -> Self {
        let passer = (self.steps[at].tool == Tool::Clang).then_some("-mllvm");
        let words = options.iter().flat_map(|option| passer.into_iter().chain([option.as_ref()]));
        let mut case = self.clone();
        case.steps[at].words.extend(words.map(|word| Word::Text(word.into())));
        case
    }

    /// Whether its limit is measured from the good end.
    pub fn growth_limit(&self) -> Option<Limit> {
        if let Some(Exam::Limit(limit)) = self.exam {
            Some(limit).filter(|limit| limit.needs_a_good_end())
        } else {
            None
        }
    }

    /// Without its recipe's.
    pub fn own_name(&self) -> &str {
        self.name.rsplit('/').next().unwrap_or_default()
    }

    /// The files of its folder that the steps name.
    pub fn named_inputs(&self) -> impl Iterator<Item = &str> {
        self.steps.iter().flat_map(|step| &step.words).filter_map(Word::input)
    }

    pub fn known_at(&self, version: Version) -> Option<Verdict> {
        self.known.range(..=version).next_back().map(|(_, &verdict)| verdict)
    }

    /// By name, the inputs and the files of their folder that they include.
    pub fn sources(&self) -> Result<BTreeMap<String, Vec<u8>>> {
        let (mut queue, mut sources) = (Vec::from_iter(self.named_inputs().map(PathBuf::from)), BTreeMap::new());
        while let Some(path) = queue.pop() {
            let (file, name) = (self.folder.join(&path), path.display().to_string());
            let is_inside = path.components().all(|part| matches!(part, Component::Normal(_)));
            if is_inside && file.is_file() && !sources.contains_key(&name) {
                let text = fs_err::read(file)?;
                queue.extend(includes(&text).map(|name| path.with_file_name(name)));
                sources.insert(name, text);
            }
        }
        Ok(sources)
    }

    /// Its sources, if they are text and short enough for a report.
    pub fn reproducer(&self) -> BTreeMap<String, String> {
        const LONGEST: usize = 16_000;
        let is_long = |name: &str| self.folder.join(name).metadata().is_ok_and(|file| file.len() > LONGEST as u64);
        let sources = if self.named_inputs().any(is_long) { None } else { self.sources().ok() };
        let sources = sources.filter(|sources| sources.values().map(Vec::len).sum::<usize>() <= LONGEST);
        sources.into_iter().flatten().filter_map(|(name, bytes)| Some((name, String::from_utf8(bytes).ok()?))).collect()
    }

    /// What the rules in `recipes/build` are matched against.
    pub fn description(&self, stage: Option<Stage>) -> String {
        let step = |step: &Step| {
            let words = written(&step.words, Path::new(""), Path::new("-"));
            words.iter().fold(step.tool.to_string(), |line, word| format!("{line} {word}")) + "\n"
        };
        let stage = stage.map_or(String::new(), |stage| format!("stage={stage}"));
        format!("{}target={} {stage}", self.steps.iter().map(step).collect::<String>(), self.target)
    }

    /// Whether only a compiler with assertions can show the bug.
    pub fn is_assertion(&self) -> bool {
        let names_one =
            |pattern: &Regex| ["Assertion", "UNREACHABLE"].iter().any(|word| pattern.as_str().contains(word));
        self.bad.ending == Ending::Crash && self.bad.matching.iter().any(names_one) && self.signal.is_none()
    }

    /// Whether a pattern looks into what a successful run writes.
    pub fn reads_output(&self) -> bool {
        let has_patterns = |it: &Evidence| !(it.matching.is_empty() && it.without.is_empty());
        self.good.iter().chain([&self.bad]).any(|it| it.ending == Ending::Success && has_patterns(it))
    }

    /// Whether an input is LLVM's IR or MIR: by its name, or since `llc` or `opt` reads it.
    pub fn reads_as_ir(&self, input: &Path) -> bool {
        let is_it = |word: &Word| word.input().is_some_and(|name| Path::new(name) == input);
        let for_llvm = |step: &Step| matches!(step.tool, Tool::Llc | Tool::Opt) && step.words.iter().any(is_it);
        loose::is_ir(input) || self.steps.iter().any(for_llvm)
    }
}

/// The files that a source includes in quotation marks.
pub fn includes(source: &[u8]) -> impl Iterator<Item = String> {
    static INCLUDE: std::sync::LazyLock<regex::bytes::Regex> = std::sync::LazyLock::new(|| {
        regex::bytes::Regex::new(r#"(?m)^\s*#\s*include\s*"([^"]+)""#).expect("a constant pattern")
    });
    INCLUDE.captures_iter(source).map(|found| String::from_utf8_lossy(&found[1]).into_owned())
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

impl std::ops::Deref for Pattern {
    type Target = Regex;

    fn deref(&self) -> &Regex {
        &self.0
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
