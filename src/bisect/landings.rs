//! Finds the reverts and relands of a commit, by their messages and by their content.

use std::collections::{BTreeMap, BTreeSet};

use git2::Oid;
use serde::{Deserialize, Serialize};

use crate::base::{Result, patterns};
use crate::history::{Repository, Touched};
use crate::tree::diff::{self, Line};
use crate::tree::reach;

/// How far before the line to look for the earlier landings of a commit that says it has some.
const COMMITS_BEFORE: usize = 20_000;
/// How many of the commits that touch the same files have their content compared, the nearest first.
const COMPARED: usize = 200;

patterns! {
    PREFIX = r#"(?i)^["'\s]*\[?(revert|re-?(?:land|apply|commit|submit))\b[\]:\s]*"#;
    SUFFIX = r#"(["'\s.]|\(#\d+\))+$"#;
    REVERTS = r"(?i)\breverts\s+commit\s+([0-9a-f]{7,40})\b";
}

/// One time that a change was made or taken back.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Landing {
    pub commit: String,
    pub title: String,
    /// Whether it takes the change back, rather than making it.
    pub undoes: bool,
}

/// The number that GitHub puts at the end of a merged pull request's title.
pub fn pull_request(title: &str) -> Option<u64> {
    let merged = title.strip_prefix("Merge pull request #").and_then(|rest| rest.split(' ').next());
    merged.or_else(|| Some(title.strip_suffix(')')?.rsplit_once("(#")?.1))?.parse().ok()
}

struct Title {
    /// That of the change itself.
    core: String,
    undoes: bool,
    is_repeat: bool,
}

impl Title {
    fn of(message: &str) -> Self {
        let (mut rest, mut undoes, mut is_repeat) = (message.lines().next().unwrap_or_default(), false, false);
        while let Some(prefix) = PREFIX.captures(rest) {
            (rest, is_repeat) = (&rest[prefix[0].len()..], true);
            undoes ^= prefix[1].eq_ignore_ascii_case("revert");
        }
        Self { core: SUFFIX.replace(rest.trim_start_matches(['"', '\'']), "").into_owned(), undoes, is_repeat }
    }
}

/// The commit at a position with its reverts and relands, oldest first, or nothing if it has none.
pub fn of(repository: &Repository, line: &[Oid], touched: &Touched, position: usize) -> Result<Vec<Landing>> {
    let message = repository.message(line[position])?;
    let own = Title::of(&message);
    let look_back = if own.is_repeat || REVERTS.is_match(&message) { COMMITS_BEFORE } else { 0 };
    let mut commits = Vec::from_iter(repository.first_parents(line[0]).skip(1).take(look_back));
    let start = commits.len();
    commits.reverse();
    commits.extend(line);

    let mut family = by_content(repository, line, touched, position)?
        .map(|(at, undoes)| (start + at, undoes))
        .collect::<BTreeMap<_, _>>();
    let mut reverts = Vec::new();
    for (index, &commit) in commits.iter().enumerate() {
        let message = repository.message(commit)?;
        if !own.core.is_empty() && message.contains(&own.core) {
            let title = Title::of(&message);
            family.extend(
                (title.core == own.core && (title.is_repeat || own.is_repeat))
                    .then_some((index, title.undoes != own.undoes)),
            );
        }
        for named in REVERTS.captures_iter(&message) {
            reverts.extend(repository.resolve(&named[1]).ok().map(|reverted| (index, reverted)));
        }
    }
    family.insert(start + position, false);
    let index_of: BTreeMap<Oid, usize> = commits.iter().copied().zip(0..).collect();
    let pairs = Vec::from_iter(reverts.iter().filter_map(|(revert, of)| Some([*revert, *index_of.get(of)?])));
    while let Some((new, undoes)) =
        pairs.iter().find_map(|&[one, other]| match (family.get(&one), family.get(&other)) {
            (Some(undoes), None) => Some((other, !undoes)),
            (None, Some(undoes)) => Some((one, !undoes)),
            _ => None,
        })
    {
        family.insert(new, undoes);
    }
    let landing = |(&index, &undoes): (&usize, &bool)| {
        Ok(Landing {
            commit: commits[index].to_string(),
            title: repository.title(commits[index])?,
            undoes: undoes != own.undoes,
        })
    };
    family.iter().filter(|_| family.len() > 1).map(landing).collect()
}

/// The positions that add and remove the same lines of the compiler, or the opposite ones.
fn by_content(
    repository: &Repository,
    line: &[Oid],
    touched: &Touched,
    position: usize,
) -> Result<impl Iterator<Item = (usize, bool)>> {
    let inputs = Vec::from_iter(touched.paths.iter().map(|path| reach::is_input(path)));
    let files = |at: usize| touched.by_commit[at].iter().filter(|&&path| inputs[path]).collect::<BTreeSet<_>>();
    let own_files = files(position);
    let mut alike = Vec::from_iter((1..line.len()).filter(|&at| !own_files.is_empty() && files(at) == own_files));
    alike.sort_by_key(|at| at.abs_diff(position));
    let lines = |at: usize| -> Result<[Vec<String>; 2]> {
        let text = repository.diff(line[at], false, &reach::is_input)?;
        Ok([Line::Removed, Line::Added].map(|kind| diff::texts(&text, &[kind]).map(Into::into).collect()))
    };
    let [removed, added] = lines(position)?;
    let mut found = Vec::new();
    for at in alike.into_iter().take(COMPARED).filter(|_| removed != added) {
        let [less, more] = lines(at)?;
        found.extend(((&less, &more) == (&removed, &added)).then_some((at, false)));
        found.extend(((&less, &more) == (&added, &removed)).then_some((at, true)));
    }
    Ok(found.into_iter())
}

#[test]
fn a_title_tells_which_change_it_makes_or_takes_back() {
    for (text, undoes, number) in [
        ("[NVPTX] Lower it (#1)", false, Some(1)),
        ("Revert \"[NVPTX] Lower it (#1)\" (#2)", true, Some(2)),
        ("Revert \"Revert \"[NVPTX] Lower it (#1)\"\"", false, None),
        ("Reland: [NVPTX] Lower it", false, None),
        ("[Re-apply] '[NVPTX] Lower it' (#30)", false, Some(30)),
        ("Revert \"Reapply \"[NVPTX] Lower it (#1)\" (#3)\" (#4)", true, Some(4)),
    ] {
        let title = Title::of(text);
        assert_eq!((&*title.core, title.undoes, pull_request(text)), ("[NVPTX] Lower it", undoes, number), "{text}");
    }
    assert!(!Title::of("Reverting is slow").is_repeat);
}
