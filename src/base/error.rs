//! What can go wrong, sorted by who can put it right.

use std::io;
use std::path::PathBuf;

use super::without_credentials;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The user's arguments or files.
    #[error("{}", without_credentials(.0))]
    Input(String),
    /// The machine or the network.
    #[error("{}", without_credentials(.0))]
    Environment(String),
    #[error(
        "patch {patch} does not apply to {tree}: {detail}; carry it over with `warpwatch patch port`, or choose a toolchain that it fits"
    )]
    DoesNotApply { patch: String, tree: String, detail: String },
    #[error("{tree} does not build: {reason}; the log is {}", log.display())]
    DoesNotBuild { tree: String, reason: String, log: PathBuf },
    #[error(
        "the disk is full ({0}); free some space or run `warpwatch store gc`, then run the command again to resume"
    )]
    DiskFull(String),
    #[error("interrupted; a build or a search resumes when the command is run again")]
    Interrupted,
}

impl Error {
    pub fn exit_code(&self) -> u8 {
        match self {
            Self::DoesNotBuild { .. } => 1,
            Self::Input(_) | Self::DoesNotApply { .. } => 2,
            Self::Environment(_) | Self::DiskFull(_) => 3,
            Self::Interrupted => 130,
        }
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => Self::DiskFull(error.to_string()),
            _ => Self::Environment(error.to_string()),
        }
    }
}

impl From<git2::Error> for Error {
    fn from(error: git2::Error) -> Self {
        Self::Environment(format!("git: {}; check the repository with `git fsck`", error.message()))
    }
}

/// For the words that a comment gave, whose author has no use for warpwatch's own usage.
impl From<clap::Error> for Error {
    fn from(error: clap::Error) -> Self {
        Self::Input(error.to_string().split("\n\n").next().unwrap_or_default().trim_start_matches("error: ").into())
    }
}

/// Returns an [`Error::Input`] with a formatted message.
macro_rules! bad_input {
    ($($message:tt)*) => { return Err($crate::base::Error::Input(format!($($message)*))) };
}

/// Returns an [`Error::Environment`] with a formatted message.
macro_rules! bad_environment {
    ($($message:tt)*) => { return Err($crate::base::Error::Environment(format!($($message)*))) };
}

pub(crate) use {bad_environment, bad_input};
