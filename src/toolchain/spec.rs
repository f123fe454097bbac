//! What a person types to name a toolchain.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::error::{Result, bad_input};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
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

impl TryFrom<String> for Version {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Version> for String {
    fn from(version: Version) -> Self {
        version.to_string()
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}", self.major, self.minor, self.patch)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Release {
    Major(u32),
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

    /// The two ends and every major release between them, oldest first.
    pub fn span(one: Self, other: Self) -> Vec<Self> {
        let (old, new) = if one.earliest() <= other.earliest() { (one, other) } else { (other, one) };
        let mut span = vec![old];
        span.extend((old.major() + 1..new.major()).map(Self::Major));
        span.push(new);
        span.dedup();
        span
    }
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Major(major) => major.fmt(f),
            Self::Exact(version) => version.fmt(f),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Spec {
    Release(Release),
    Path(PathBuf),
    Revision(String),
}

impl Spec {
    /// One spec, or several for a range of releases.
    pub fn parse(text: &str, have_repository: bool) -> Result<Vec<Self>> {
        if let Some(release) = Release::parse(text) {
            return Ok(vec![Self::Release(release)]);
        }
        if let Some((old, new)) = text.split_once("..")
            && let (Some(old), Some(new)) = (Release::parse(old), Release::parse(new))
        {
            if old.earliest() > new.earliest() {
                bad_input!("the range {text} runs backwards; write {new}..{old}");
            }
            return Ok(Release::span(old, new).into_iter().map(Self::Release).collect());
        }
        let explicit_path = text.starts_with(['/', '.']);
        let path = PathBuf::from(text);
        Ok(vec![match text.strip_prefix("git:") {
            Some(revision) if have_repository => Self::Revision(revision.into()),
            Some(_) => bad_input!("{text} is a git revision; add --repo to say of which repository"),
            None if path.exists() && (!have_repository || text.contains('/')) => Self::Path(path),
            None if have_repository && !explicit_path => Self::Revision(text.into()),
            None => bad_input!(
                "unknown toolchain `{text}`; give a release (22, 22.1.8, 13..23), the path of a clang, or a git revision with --repo"
            ),
        }])
    }

    pub fn parse_one(text: &str, have_repository: bool) -> Result<Self> {
        match &Self::parse(text, have_repository)?[..] {
            [spec] => Ok(spec.clone()),
            _ => bad_input!("{text} is a range; name one toolchain here"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_range_keeps_its_exact_ends() {
        let specs = Spec::parse("15.0.7..17", false).unwrap();
        let expected = ["15.0.7", "16", "17"].map(|text| Spec::Release(Release::parse(text).unwrap()));
        assert_eq!(specs, expected);
    }

    #[test]
    fn digits_are_a_release_unless_they_could_be_a_hash() {
        assert_eq!(Spec::parse_one("22", true).unwrap(), Spec::Release(Release::Major(22)));
        assert_eq!(Spec::parse_one("git:22", true).unwrap(), Spec::Revision("22".into()));
        assert_eq!(Spec::parse_one("2234567", true).unwrap(), Spec::Revision("2234567".into()));
    }

    #[test]
    fn a_branch_is_not_mistaken_for_a_folder_of_the_same_name() {
        assert_eq!(Spec::parse_one("src", true).unwrap(), Spec::Revision("src".into()));
        assert_eq!(Spec::parse_one("./src", true).unwrap(), Spec::Path("./src".into()));
    }
}
