//! From what a user names and asks to cases.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::assembly::Origin;
use super::{Case, Condition, TargetChoice, Tool, condition, lit, recipe};
use crate::base::{Context, Result, bad_input, digest};

/// What to ask of a toolchain, beyond the name of the recipe or file.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize, clap::Args)]
#[serde(default)]
pub struct Question {
    /// Run a recipe on this target only, and perhaps for another GPU
    #[arg(long = "target", value_name = "nvptx64|amdgcn[:ARCH]")]
    pub targets: Vec<TargetChoice>,
    /// What a loose file's bug looks like, or a limit such as 'vgprs > 64' or 'instructions > good + 5%'
    #[arg(long, value_name = "COND", value_parser = condition::Parser)]
    pub bad_if: Option<Condition>,
    /// Narrows crash and error by their message; the pattern of match and no-match
    #[arg(long, value_name = "REGEX", allow_hyphen_values = true)]
    pub matching: Option<String>,
    /// The program for a loose file [default: llc for IR, else clang]
    #[arg(long, value_name = "clang|llc|opt", hide_possible_values = true)]
    pub tool: Option<Tool>,
    /// The time limit of each step [default: 20, and more for an unoptimised compiler]
    #[arg(long, value_name = "SECS", value_parser = seconds)]
    pub timeout: Option<Duration>,
    /// A loose file's flags, without the input and the output
    #[arg(last = true, value_name = "ARGS")]
    pub flags: Vec<String>,
}

impl Question {
    /// With a condition the subjects are loose files, and without one they are recipes or lit tests.
    pub fn cases(&self, cx: &Context, subjects: &[String]) -> Result<Vec<Case>> {
        let Some(condition) = self.bad_if else {
            let mut cases = if subjects.is_empty() { recipe::select(cx, &[], &self.targets)? } else { Vec::new() };
            for names in subjects.chunk_by(|one, other| !lit::may_hold_tests(one) && !lit::may_hold_tests(other)) {
                let tests = lit::cases(&names[0], self.timeout)?;
                cases.extend(if tests.is_empty() { recipe::select(cx, names, &self.targets)? } else { tests });
            }
            if self.tool.is_some() || self.matching.is_some() || !self.flags.is_empty() {
                bad_input!(
                    "a recipe or a lit test has its own tools, patterns and flags; --tool, --matching and ARGS go with a file and --bad-if"
                );
            }
            cases.iter_mut().for_each(|case| case.timeout = self.timeout.or(case.timeout));
            return Ok(cases);
        };
        if subjects.is_empty() {
            bad_input!("--bad-if describes a file; name one");
        }
        if !self.targets.is_empty() {
            bad_input!("--target chooses among a recipe's targets; give a file's target in its flags, after --");
        }
        if let Some(tool) = self.tool.filter(|tool| ![Tool::Clang, Tool::Llc, Tool::Opt].contains(tool)) {
            bad_input!("a loose file runs with clang, llc or opt; write a recipe to run {tool}");
        }
        let case = |file: &String| match condition.exam() {
            exam @ Some(_) if self.matching.is_none() => {
                Ok(Case { exam, digest: digest::of(&exam), ..self.assembly_case(file, Origin::Typed)? })
            }
            _ => self.loose_case(file, condition),
        };
        subjects.iter().map(case).collect()
    }
}

pub fn seconds(text: &str) -> Result<Duration, &'static str> {
    text.parse()
        .ok()
        .filter(|seconds| (0.001..1e7).contains(seconds))
        .map(Duration::from_secs_f64)
        .ok_or("give a number of seconds above 0")
}
