//! What a person types to name a toolchain.

use std::path::PathBuf;

use crate::base::{Release, Result, bad_input};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Spec {
    Release(Release),
    Path(PathBuf),
    Revision(String),
    /// The newest.
    Nightly,
    /// A clone's files as they are, committed or not.
    Worktree,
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
            return Ok(Self::releases(old, new));
        }
        let explicit_path = text.starts_with(['/', '.']);
        let path = PathBuf::from(text);
        Ok(vec![match text.strip_prefix("git:") {
            Some(revision) if have_repository => Self::Revision(revision.into()),
            Some(_) => bad_input!("{text} is a git revision; add --repo to say of which repository"),
            None if text == "worktree" && have_repository => Self::Worktree,
            None if text == "worktree" => {
                bad_input!("`worktree` is a clone's uncommitted work; add --repo to say of which")
            }
            None if path.exists() && (!have_repository || text.contains('/')) => Self::Path(path),
            None if text == "nightly" && !have_repository => Self::Nightly,
            None if have_repository && !explicit_path => Self::Revision(text.into()),
            None => bad_input!(
                "unknown toolchain `{text}`; give a release (22, 22.1.8, 13..23), the path of a clang, or a git revision with --repo"
            ),
        }])
    }

    /// The two ends and every major release between them, oldest first.
    pub fn releases(one: Release, other: Release) -> Vec<Self> {
        let (old, new) = if one.earliest() <= other.earliest() { (one, other) } else { (other, one) };
        let between = (old.major() + 1..new.major()).map(Release::Major);
        [old].into_iter().chain(between).chain((new != old).then_some(new)).map(Self::Release).collect()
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
