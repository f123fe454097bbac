//! Finds the reverts and relands of a commit, by their messages and by their content.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use git2::Oid;
use serde::{Deserialize, Serialize};

use crate::base::{Context, Result, patterns};
use crate::history::{Repository, Touched};
use crate::tree::diff::{self, Line};
use crate::tree::reach;

/// How far before the range to look for the earlier landings of a commit that says it has some.
const COMMITS_BEFORE: usize = 20_000;
/// How many of the commits that touch the same files have their content compared, the nearest first.
const COMPARED: usize = 200;
/// The reverts of more commits than this are known by their messages only.
const MOST_BY_CONTENT: usize = 50;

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

/// A commit and its other landings, oldest first, each with whether it goes the other way.
pub type Family = Vec<(Oid, bool)>;

/// What the commits of a range say and touch.
pub struct Ledger<'a> {
    repository: &'a Repository,
    /// The range's older end, and then each commit after its parents.
    commits: Vec<Oid>,
    positions: HashMap<Oid, usize>,
    touched: Touched,
    claims: Claims,
}

/// What some commits' messages say.
#[derive(Default)]
struct Claims {
    titles: Vec<(Oid, String)>,
    /// The commits whose titles say that they are reverts or relands.
    repeats: Vec<(Oid, Title)>,
    /// Each commit that names one which it reverts, and that one.
    reverts: Vec<[Oid; 2]>,
}

impl Claims {
    fn of(repository: &Repository, commits: impl Iterator<Item = Oid>) -> Result<Self> {
        let mut claims = Self::default();
        for commit in commits {
            let message = repository.message(commit)?;
            let title = message.lines().next().unwrap_or_default();
            claims.repeats.extend(PREFIX.is_match(title).then(|| (commit, Title::of(title))));
            claims.titles.push((commit, title.into()));
            for named in REVERTS.captures_iter(&message) {
                claims.reverts.extend(repository.resolve(&named[1]).ok().map(|reverted| [commit, reverted]));
            }
        }
        Ok(claims)
    }

    /// The commits with the same title, each with whether it goes the other way.
    fn alike(&self, own: &Title) -> Vec<(Oid, bool)> {
        let is_it = |title: &Title| !own.core.is_empty() && title.core == own.core;
        let repeats = self.repeats.iter().filter(|(_, title)| is_it(title));
        let mut alike = Vec::from_iter(repeats.map(|(commit, title)| (*commit, title.undoes != own.undoes)));
        if own.is_repeat {
            let is_first = |text: &str| text.contains(&own.core) && !PREFIX.is_match(text) && is_it(&Title::of(text));
            alike
                .extend(self.titles.iter().filter(|(_, text)| is_first(text)).map(|(commit, _)| (*commit, own.undoes)));
        }
        alike
    }
}

impl<'a> Ledger<'a> {
    pub fn new(cx: &Context, repository: &'a Repository, old: Oid, new: Oid) -> Result<Self> {
        let commits = [vec![old], repository.since(old, new)?].concat();
        let (touched, claims) = (repository.touched(cx, &commits)?, Claims::of(repository, commits.iter().copied())?);
        Ok(Self { repository, positions: commits.iter().copied().zip(0..).collect(), commits, touched, claims })
    }

    /// Those of the commits that are in the range, each once and after its parents.
    pub fn in_order(&self, commits: &[Oid]) -> impl Iterator<Item = Oid> {
        let positions = commits.iter().filter_map(|commit| self.positions.get(commit)).filter(|at| **at > 0);
        BTreeSet::from_iter(positions.copied()).into_iter().map(|position| self.commits[position])
    }

    pub fn position(&self, commit: Oid) -> Option<usize> {
        self.positions.get(&commit).copied()
    }

    /// Each commit, and each merge that brought one in, with its reverts and relands in the range.
    pub fn families(&self, commits: &[Oid]) -> Result<Vec<(Oid, Family)>> {
        let (mut all, is_few) = (commits.to_vec(), commits.len() <= MOST_BY_CONTENT);
        for &commit in commits.iter().rev().take(MOST_BY_CONTENT) {
            let merges = self.repository.merges_of(commit, self.commits[self.commits.len() - 1])?;
            all.extend(Vec::from_iter(merges.into_iter().filter(|merge| !all.contains(merge))));
        }
        let with_family = |commit| {
            let family = self.relatives(commit, is_few, &Claims::default())?;
            let members = Vec::from_iter(family.keys().copied());
            Ok((commit, self.in_order(&members).map(|member| (member, family[&member])).collect()))
        };
        all.into_iter().map(with_family).collect()
    }

    /// One commit's for a report, with those before the range, or nothing if it has none.
    pub fn landings(&self, commit: Oid) -> Result<Vec<Landing>> {
        let (repository, message) = (self.repository, self.repository.message(commit)?);
        let own = Title::of(&message);
        let look_back = if own.is_repeat || REVERTS.is_match(&message) { COMMITS_BEFORE } else { 0 };
        let earlier = Claims::of(repository, repository.first_parents(self.commits[0]).skip(1).take(look_back))?;
        let family = self.relatives(commit, true, &earlier)?;
        let all = earlier.titles.iter().rev().chain(&self.claims.titles).filter(|_| family.len() > 1);
        let landing = |(commit, title): &(Oid, String)| {
            let undoes = *family.get(commit)? != own.undoes;
            Some(Landing { commit: commit.to_string(), title: title.clone(), undoes })
        };
        Ok(all.filter_map(landing).collect())
    }

    fn relatives(&self, commit: Oid, by_content: bool, earlier: &Claims) -> Result<BTreeMap<Oid, bool>> {
        let (own, mut family) = (Title::of(&self.repository.message(commit)?), BTreeMap::new());
        if let Some(&position) = self.positions.get(&commit).filter(|_| by_content) {
            family.extend(self.alike_in_content(position)?);
        }
        family.extend([earlier.alike(&own), self.claims.alike(&own), vec![(commit, false)]].concat());
        let pairs = || earlier.reverts.iter().chain(&self.claims.reverts);
        while let Some((new, undoes)) = pairs().find_map(|&[one, other]| match (family.get(&one), family.get(&other)) {
            (Some(undoes), None) => Some((other, !undoes)),
            (None, Some(undoes)) => Some((one, !undoes)),
            _ => None,
        }) {
            family.insert(new, undoes);
        }
        Ok(family)
    }

    /// The commits that add and remove the same lines of the compiler, or the opposite ones.
    fn alike_in_content(&self, position: usize) -> Result<Vec<(Oid, bool)>> {
        let Self { repository, commits, touched, .. } = self;
        let inputs = Vec::from_iter(touched.paths.iter().map(|path| reach::is_input(path)));
        let files = |at: usize| touched.by_commit[at].iter().filter(|&&path| inputs[path]).collect::<BTreeSet<_>>();
        let own_files = files(position);
        // A merge only repeats what its branch did.
        let is_plain = |at: usize| repository.parents(commits[at]).is_ok_and(|parents| parents.len() == 1);
        let is_alike = |&at: &usize| at != position && !own_files.is_empty() && files(at) == own_files && is_plain(at);
        let mut alike = Vec::from_iter((1..commits.len()).filter(is_alike));
        if alike.is_empty() {
            return Ok(Vec::new());
        }
        alike.sort_by_key(|at| at.abs_diff(position));
        let lines = |at: usize| -> Result<[Vec<String>; 2]> {
            let text = repository.diff(commits[at], false, &reach::is_input)?;
            Ok([Line::Removed, Line::Added].map(|kind| diff::texts(&text, &[kind]).map(Into::into).collect()))
        };
        let [removed, added] = lines(position)?;
        let mut found = Vec::new();
        for at in alike.into_iter().take(COMPARED).filter(|_| removed != added) {
            let [less, more] = lines(at)?;
            found.extend(((&less, &more) == (&removed, &added)).then_some((commits[at], false)));
            found.extend(((&less, &more) == (&added, &removed)).then_some((commits[at], true)));
        }
        Ok(found)
    }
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
