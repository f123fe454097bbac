//! LLVM's version numbers.

use std::fmt;
use std::str::FromStr;

use serde_with::{DeserializeFromStr, SerializeDisplay};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, SerializeDisplay, DeserializeFromStr)]
pub struct Version {
    pub major: u32,
    pub minor: u32,
    pub patch: u32,
}

impl FromStr for Version {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.split('.').map(str::parse).collect::<Result<Vec<u32>, _>>().as_deref() {
            Ok(&[major, minor, patch]) => Ok(Self { major, minor, patch }),
            _ => Err(format!("`{text}` is not a version such as 22.1.8")),
        }
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}", self.major, self.minor, self.patch)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum Release {
    #[strum(to_string = "{0}")]
    Major(u32),
    #[strum(to_string = "{0}")]
    Exact(Version),
}

impl Release {
    /// The ends of the range that `watch` and `bisect` cover unless told otherwise.
    pub const OLDEST: Self = Self::Major(13);
    pub const NEWEST: Self = Self::Major(23);

    pub fn parse(text: &str) -> Option<Self> {
        // A longer run of digits is an abbreviated commit hash.
        if text.len() <= 3 && text.bytes().all(|byte| byte.is_ascii_digit()) {
            text.parse().ok().map(Self::Major)
        } else {
            text.parse().ok().map(Self::Exact)
        }
    }

    pub fn major(self) -> u32 {
        self.earliest().major
    }

    pub fn earliest(self) -> Version {
        match self {
            Self::Major(major) => Version { major, minor: 0, patch: 0 },
            Self::Exact(version) => version,
        }
    }

    pub fn admits(self, version: Version) -> bool {
        match self {
            Self::Major(major) => major == version.major,
            Self::Exact(exact) => exact == version,
        }
    }
}
