//! What `--bad-if` can say of a loose file or an imported report.

use std::ffi::OsStr;

use clap::ValueEnum;
use clap::builder::{EnumValueParser, PossibleValue, TypedValueParser};
use serde::{Deserialize, Serialize};

use super::{Ending, Evidence, Limit, Metric, pattern};
use crate::base::{Error, Result, bad_input};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Condition {
    /// A signal, an assertion or a fatal back-end error
    Crash,
    /// Rejected with a diagnostic
    Error,
    /// Accepted
    Success,
    /// The output of a successful run matches --matching
    Match,
    /// The output of a successful run does not
    NoMatch,
    /// Still running at the time limit
    Timeout,
    /// Run on the CPU, its PTX gives another result than LLVM's constant folder
    WrongResult,
    /// NVIDIA's assembler refuses its PTX
    PtxasError,
    /// A number of the GPU's code is past a limit
    #[value(skip)]
    Past(Limit),
}

/// What decides once a compile has succeeded, from the assembly that it wrote.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Exam {
    Limit(Limit),
    Results,
    Assembler,
}

/// Reads a condition's name, or a limit.
#[derive(Clone)]
pub struct Parser;

impl TypedValueParser for Parser {
    type Value = Condition;

    fn parse_ref(
        &self,
        command: &clap::Command,
        arg: Option<&clap::Arg>,
        text: &OsStr,
    ) -> Result<Condition, clap::Error> {
        // A shell leaves only the metric of a limit that is not in quotes.
        if text.to_str().is_some_and(|text| text.contains(['<', '>', '=']) || text.parse::<Metric>().is_ok()) {
            return (|text: &str| text.parse().map(Condition::Past)).parse_ref(command, arg, text);
        }
        EnumValueParser::new().parse_ref(command, arg, text)
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue> + '_>> {
        Some(Box::new(Condition::value_variants().iter().filter_map(ValueEnum::to_possible_value)))
    }
}

impl Condition {
    pub fn exam(self) -> Option<Exam> {
        match self {
            Self::Past(limit) => Some(Exam::Limit(limit)),
            Self::WrongResult => Some(Exam::Results),
            Self::PtxasError => Some(Exam::Assembler),
            _ => None,
        }
    }

    /// Whether it looks into the output, which must then be text.
    pub fn reads_output(self) -> bool {
        matches!(self, Self::Match | Self::NoMatch)
    }

    /// What good and bad look like under it.
    pub fn evidence(self, matching: Option<&str>) -> Result<(Vec<Evidence>, Evidence)> {
        let text = matching
            .map(pattern)
            .transpose()
            .map_err(|cause| Error::Input(format!("--matching: {cause}; correct it")))?;
        let patterns = Vec::from_iter(text);
        let with = |ending| Evidence { matching: patterns.clone(), ..Evidence::of(ending) };
        let lacking = Evidence { without: patterns.clone(), ..Evidence::of(Ending::Success) };
        let [success, error] = [Ending::Success, Ending::Error].map(Evidence::of);
        Ok(match (self, patterns.is_empty()) {
            (Self::Crash, _) => (vec![success, error], with(Ending::Crash)),
            (Self::Error, _) => (vec![success], with(Ending::Error)),
            (Self::Success, true) => (vec![error], success),
            (Self::Timeout, true) => (vec![success], Evidence::of(Ending::Timeout)),
            (Self::Match, false) => (vec![lacking], with(Ending::Success)),
            (Self::NoMatch, false) => (vec![with(Ending::Success)], lacking),
            (Self::Past(_) | Self::WrongResult | Self::PtxasError, _) => {
                bad_input!("--matching means nothing with a limit, wrong-result or ptxas-error; leave it out")
            }
            (Self::Match | Self::NoMatch, true) => {
                bad_input!("--bad-if match and no-match need a pattern; add --matching")
            }
            (Self::Success | Self::Timeout, false) => {
                bad_input!(
                    "--matching means nothing with --bad-if success or timeout; leave it out, or use --bad-if match"
                )
            }
        })
    }
}
