//! What `--bad-if` can say of a loose file or an imported report.

use serde::{Deserialize, Serialize};

use super::{Ending, Evidence, pattern};
use crate::base::{Error, Result, bad_input};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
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
}

impl Condition {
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
