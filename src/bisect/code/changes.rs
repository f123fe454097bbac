//! How one file differs between two trees: by declaration, and within one by the smallest edits that can stand alone.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::Range;

use super::outline::{self, Item};
use crate::base::Result;
use crate::tree::diff;

/// `home` is the tree that is built, and `away` the one whose text is carried onto it.
pub struct File {
    pub path: String,
    pub home: String,
    away: String,
    pub items: Vec<Item>,
    pub changes: Vec<Change>,
}

pub struct Change {
    /// As the other tree has it.
    pub item: Item,
    /// Empty if it is new.
    pub lines: Range<usize>,
}

#[derive(Clone)]
pub struct Edit {
    /// Its change's place in the file's.
    pub change: usize,
    pub lines: Range<usize>,
    pub text: String,
}

fn part(text: &str, lines: &Range<usize>) -> String {
    text.split_inclusive('\n').skip(lines.start).take(lines.len()).collect()
}

impl File {
    pub fn new(path: &str, home: String, away: String) -> Self {
        let (items, theirs) = (outline::items(&home), outline::items(&away));
        let same = HashSet::<String>::from_iter(theirs.iter().map(|item| item.code.clone()));
        let by_code = HashMap::<&String, &Item>::from_iter(items.iter().map(|item| (&item.code, item)));
        let mut unpaired = Vec::from_iter(items.iter().filter(|item| !same.contains(&item.code)));
        let (mut changes, mut end) = (Vec::new(), 0);
        for item in theirs {
            if let Some(twin) = by_code.get(&item.code) {
                end = twin.lines.end;
                continue;
            }
            // Of overloads, the one that starts most like it.
            let shared = |at: &usize| {
                unpaired[*at].code.bytes().zip(item.code.bytes()).take_while(|(one, other)| one == other).count()
            };
            let namesakes = (0..unpaired.len())
                .filter(|&at| (&unpaired[at].name, &unpaired[at].class) == (&item.name, &item.class));
            let lines = namesakes.max_by_key(shared).map_or(end..end, |at| unpaired.remove(at).lines.clone());
            end = lines.end;
            changes.push(Change { item, lines });
        }
        // What only this tree has can go: an override, say.
        let gone = |item: &Item| Change {
            item: Item { lines: 0..0, code: String::new(), ..item.clone() },
            lines: item.lines.clone(),
        };
        changes.extend(unpaired.into_iter().filter(|item| item.class.is_some()).map(gone));
        Self { path: path.into(), home, away, items, changes }
    }

    /// Whether it is compiled by itself, unlike a header or a table.
    pub fn is_a_source(&self) -> bool {
        self.path.ends_with(".cpp")
    }

    /// With its last `/`.
    pub fn folder(&self) -> &str {
        self.path.trim_end_matches(|c| c != '/')
    }

    /// For each change, the lines that only one side has.
    pub fn changed_lines(&self) -> Vec<Vec<&str>> {
        let [home, away] = [&self.home, &self.away].map(|text| Vec::from_iter(text.lines().map(str::trim)));
        let of = |change: &Change| {
            let [old, new] = [&home[change.lines.clone()], &away[change.item.lines.clone()]]
                .map(|lines| BTreeSet::from_iter(lines.iter().copied()));
            old.symmetric_difference(&new).copied().filter(|line| !line.starts_with("//")).collect()
        };
        self.changes.iter().map(of).collect()
    }

    /// Those of one change. Each leaves the braces balanced, and each new `case` or paragraph is one of its own.
    pub fn edits(&self, change: usize) -> Result<Vec<Edit>> {
        let Change { item, lines } = &self.changes[change];
        let (old, new) = (part(&self.home, lines), part(&self.away, &item.lines));
        let bare = [&old, &new].map(|text| outline::bare_lines(text));
        let opened = |side: usize, range: &Range<usize>| {
            bare[side][range.clone()].iter().map(|it| outline::opened(&it[1])).sum::<isize>()
        };
        let mut runs: Vec<[Range<usize>; 2]> = Vec::new();
        for [from, to] in diff::edits(&old, &new)? {
            match runs.last_mut().filter(|[from, to]| opened(0, from) != opened(1, to)) {
                Some(open) => (open[0].end, open[1].end) = (from.end, to.end),
                None => runs.push([from, to]),
            }
        }
        let code = |side: usize, range: &Range<usize>| {
            String::from_iter(bare[side][range.clone()].iter().flat_map(|it| it[0].split_whitespace()))
        };
        // Where the lines of one side can be cut, leaving the braces of what follows balanced.
        let cuts = |side: usize, range: &Range<usize>| {
            let starts_anew = |&at: &usize| {
                let (before, line) = (&bare[side][range.start..at], &bare[side][at]);
                let last = before.iter().rfind(|line| !line[1].is_empty()).map_or("", |line| line[1].trim_end());
                let is_a_paragraph = bare[side][at - 1][0].is_empty() && !line[0].is_empty();
                (line[1].starts_with("case ") || is_a_paragraph)
                    && last.ends_with([';', '}'])
                    && opened(side, &(at..range.end)) == 0
            };
            Vec::from_iter(
                (range.start + 1..range.end).filter(starts_anew).filter(|_| !lines.is_empty()).chain([range.end]),
            )
        };
        let mut edits = Vec::new();
        for [from, to] in runs.into_iter().filter(|[from, to]| code(0, from) != code(1, to)) {
            let (removed, added) = (cuts(0, &from), cuts(1, &to));
            edits.push((from.start..removed[0], to.start..added[0]));
            edits.extend(removed.windows(2).map(|pair| (pair[0]..pair[1], to.end..to.end)));
            edits.extend(added.windows(2).map(|pair| (from.end..from.end, pair[0]..pair[1])));
        }
        let edit = |(from, to): (Range<usize>, _)| Edit {
            change,
            lines: lines.start + from.start..lines.start + from.end,
            text: part(&new, &to),
        };
        Ok(edits.into_iter().map(edit).collect())
    }

    /// The text, and for each of its lines the edit that wrote it or else the line that it was.
    pub fn with(&self, edits: &[Edit]) -> (String, Vec<Result<usize, usize>>) {
        let mut order = Vec::from_iter(0..edits.len());
        order.sort_by_key(|&at| {
            (edits[at].lines.start, edits[at].lines.end, self.changes[edits[at].change].item.lines.start, at)
        });
        let (lines, mut next) = (Vec::from_iter(self.home.split_inclusive('\n')), 0);
        let mut written = Vec::new();
        for at in order {
            written.extend((next..edits[at].lines.start).map(|number| (lines[number], Err(number))));
            written.extend(edits[at].text.split_inclusive('\n').map(|line| (line, Ok(at))));
            next = next.max(edits[at].lines.end);
        }
        written.extend((next..lines.len()).map(|number| (lines[number], Err(number))));
        written.into_iter().unzip()
    }
}

#[test]
fn a_function_splits_below_the_hunk_and_a_comment_is_no_change() {
    let home = "// Old.\nint same() { return 1; }\nint f(int a) {\n  switch (a) {\n  default:\n    return 0;\n  }\n}\n";
    let cases = ["  case 1:\n  case 2:\n    return g();\n", "  case 3: {\n    return 3;\n  }\n"];
    let away = home
        .replace("Old", "New")
        .replace("int f(", "int g() { return 2; }\nint f(")
        .replace("  default", &(cases.concat() + "  default"));
    let file = File::new("a.cpp", home.into(), away.clone());
    assert_eq!(Vec::from_iter(file.changes.iter().map(|change| &change.item.name)), ["g", "f"]);
    let edits = [file.edits(1).unwrap(), file.edits(0).unwrap()].concat();
    assert_eq!(Vec::from_iter(edits[..2].iter().map(|edit| &edit.text)), cases);
    assert_eq!(file.with(&edits).0, away.replace("New", "Old"));
}
