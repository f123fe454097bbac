//! The one reader of the diffs that git writes. git2's cannot give a hunk back as text, nor read a mail's other lines.

use std::borrow::Cow;
use std::ops::Range;
use std::path::Path;

use crate::base::Result;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Line {
    /// `diff --git`, which starts a file.
    File,
    /// The file's old or new name, after `---` or `+++`.
    Name,
    /// `@@`, which starts a hunk.
    Hunk,
    Kept,
    Added,
    Removed,
    /// A mail's message, a file's mode or binary data.
    Other,
}

/// Each with its line feed. A hunk ends where its counts say, so no text in or after it is misread.
pub fn lines(text: &[u8]) -> impl Iterator<Item = (Line, &[u8])> {
    let mut left = [0_u64; 2];
    text.split_inclusive(|&byte| byte == b'\n').map(move |line| {
        let (kind, used) = match line {
            [b'-', ..] if left[0] > 0 => (Line::Removed, [1, 0]),
            [b'+', ..] if left[1] > 0 => (Line::Added, [0, 1]),
            [b' ' | b'\n', ..] if left != [0, 0] => (Line::Kept, [1, 1]),
            _ if line.starts_with(b"diff --git ") => (Line::File, left),
            _ if line.starts_with(b"--- ") || line.starts_with(b"+++ ") => (Line::Name, left),
            _ if line.starts_with(b"@@ -") => {
                let header = String::from_utf8_lossy(line);
                let count = |side| header.split(' ').nth(side)?.split_once(',')?.1.parse().ok();
                left = [1, 2].map(|side| count(side).unwrap_or(1));
                (Line::Hunk, [0, 0])
            }
            _ => (Line::Other, [0, 0]),
        };
        left = [0, 1].map(|side| left[side].saturating_sub(used[side]));
        (kind, line)
    })
}

/// The lines of these kinds, without their signs and line feeds.
pub fn texts<'a>(text: &'a [u8], kinds: &'a [Line]) -> impl Iterator<Item = Cow<'a, str>> {
    let chosen = lines(text).filter(|(kind, _)| kinds.contains(kind));
    chosen.map(|(_, line)| String::from_utf8_lossy(line[1..].strip_suffix(b"\n").unwrap_or(&line[1..])))
}

/// A part of a diff that can be applied alone.
pub struct Hunk<'a> {
    pub path: String,
    /// The lines that name the file.
    header: &'a [u8],
    pub text: &'a [u8],
}

impl Hunk<'_> {
    /// Such as `@@ -1,2 +1,3 @@`.
    pub fn place(&self) -> Option<String> {
        Some(format!("@{} @@", texts(self.text, &[Line::Hunk]).next()?.split_once(" @@")?.0))
    }
}

/// A file that is added, removed, renamed or binary is one hunk.
pub fn split(diff: &[u8]) -> Vec<Hunk<'_>> {
    let mut hunks = Vec::new();
    for file in pieces(diff, Line::File) {
        let parts = pieces(file, Line::Hunk);
        let header = String::from_utf8_lossy(parts[0]);
        let path = header.lines().next().and_then(|line| line.rsplit_once(" b/")).map_or("", |(_, path)| path);
        let is_edit =
            header.lines().skip(1).all(|line| ["index ", "--- a/", "+++ b/"].iter().any(|it| line.starts_with(it)));
        let texts = if is_edit { &parts[1..] } else { &[&file[parts[0].len()..]] };
        hunks.extend(texts.iter().map(|text| Hunk { path: path.into(), header: parts[0], text }));
    }
    hunks
}

pub fn join<'a>(hunks: impl IntoIterator<Item = &'a Hunk<'a>>) -> Vec<u8> {
    let (mut diff, mut header) = (Vec::new(), None);
    for hunk in hunks {
        if header.replace(hunk.header) != Some(hunk.header) {
            diff.extend(hunk.header);
        }
        diff.extend(hunk.text);
    }
    diff
}

/// The diff that changes a file's text.
pub fn between(path: &str, old: &str, new: &str) -> Result<Vec<u8>> {
    let path = Some(Path::new(path));
    Ok(git2::Patch::from_buffers(old.as_bytes(), path, new.as_bytes(), path, None)?.to_buf()?.to_vec())
}

/// Each run of old lines that differs, with the new lines that take its place. They count from 0.
pub fn edits(old: &str, new: &str) -> Result<Vec<[Range<usize>; 2]>> {
    let mut options = git2::DiffOptions::new();
    options.context_lines(0).patience(true).indent_heuristic(true);
    let patch = git2::Patch::from_buffers(old.as_bytes(), None, new.as_bytes(), None, Some(&mut options))?;
    // An empty run is given by the line before it.
    let range = |start: u32, count: u32| (start - count.min(1)) as usize..(start - count.min(1) + count) as usize;
    let edit = |index| {
        Ok(patch
            .hunk(index)
            .map(|(it, _)| [range(it.old_start(), it.old_lines()), range(it.new_start(), it.new_lines())])?)
    };
    (0..patch.num_hunks()).map(edit).collect()
}

/// The diff that adds a file.
pub fn new_file(path: &str, text: &str) -> Vec<u8> {
    let lines: String = text.lines().map(|line| format!("+{line}\n")).collect();
    let hunk = format!("--- /dev/null\n+++ b/{path}\n@@ -0,0 +1,{} @@\n{lines}", text.lines().count());
    format!("diff --git a/{path} b/{path}\nnew file mode 100644\n{}", if text.is_empty() { "" } else { &hunk }).into()
}

/// The diff that deletes one.
pub fn deleted_file(path: &str, text: &str) -> Result<Vec<u8>> {
    let head = format!("diff --git a/{path} b/{path}\ndeleted file mode 100644\n--- a/{path}\n+++ /dev/null\n");
    Ok([head.as_bytes(), &pieces(&between(path, text, "")?, Line::Hunk).split_off(1).concat()].concat())
}

/// Cuts before each line of a kind.
fn pieces(text: &[u8], start: Line) -> Vec<&[u8]> {
    let cuts =
        lines(text).filter(|(kind, _)| *kind == start).map(|(_, line)| line.as_ptr().addr() - text.as_ptr().addr());
    let cuts = Vec::from_iter([0].into_iter().chain(cuts).chain([text.len()]));
    cuts.windows(2).map(|pair| &text[pair[0]..pair[1]]).filter(|piece| !piece.is_empty()).collect()
}

#[test]
fn hunks_keep_their_files_header_and_a_new_file_stays_whole() {
    let (header, first, second) =
        ("diff --git a/a b/a\n--- a/a\n+++ b/a\n", "@@ -1 +1 @@\n-x\n+@@ y\n", "@@ -9 +9 @@\n-z\n+w\n");
    let diff = [header.as_bytes(), first.as_bytes(), second.as_bytes(), &new_file("b c", "1\n2")].concat();
    let hunks = split(&diff);
    assert_eq!(Vec::from_iter(hunks.iter().map(|hunk| &hunk.path)), ["a", "a", "b c"]);
    assert_eq!((join(&hunks), join(&hunks[1..2])), (diff.clone(), [header, second].concat().into()));
}

#[test]
fn only_a_hunks_own_lines_are_changes() {
    let mail =
        b"- a point\n---\ndiff --git a/a b/a\n--- a/a\n+++ b/a\n@@ -1,2 +1,2 @@ f()\n--- x\n+++ y\n z\n-- \n2.47\n";
    assert_eq!(Vec::from_iter(texts(mail, &[Line::Removed, Line::Added])), ["-- x", "++ y"]);
}
