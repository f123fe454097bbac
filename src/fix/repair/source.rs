//! The constructor that fills a back end's tables: reading it, making it tunable, and writing entries into it.

use std::ops::Range;

use super::entry::Entry;
use super::rules::{Backend, RULES};
use crate::base::{Result, bad_input, patterns, regex};
use crate::bisect::code::outline;
use crate::case::ir::Type;
use crate::tree::{Tree, diff};

/// The tunable compiler's.
pub const OPTION: &str = "-warpwatch-entry";
const COLUMNS: usize = 80;

patterns! { ENUMERATOR = r"(?m)^  ([A-Z][A-Z0-9_]*),"; }

pub struct Source {
    pub backend: &'static Backend,
    text: String,
    /// The names in `ISD`.
    pub nodes: Vec<String>,
    /// The constructor's first line, and the lines of each of its statements.
    start: usize,
    statements: Vec<Range<usize>>,
}

fn read(tree: &Tree, path: &str) -> Result<String> {
    match tree.text(path, &tree.list_under(&[path])?)? {
        Some(text) => Ok(text),
        None => {
            bad_input!("{} has no {path}, so its tables cannot be found; name a tree of llvm-project", tree.label())
        }
    }
}

impl Source {
    pub fn of(tree: &Tree, backend: &'static Backend) -> Result<Self> {
        let (text, header) = (read(tree, &backend.file)?, read(tree, &RULES.nodes)?);
        let listed = header.split("BUILTIN_OP_END").next().unwrap_or_default();
        let nodes = ENUMERATOR.captures_iter(listed).map(|found| found[1].to_owned()).collect();
        let is_it = |item: &outline::Item| item.name == backend.class && item.class.as_ref() == Some(&backend.class);
        let Some(lines) = outline::items(&text).into_iter().find(is_it).map(|item| item.lines) else {
            bad_input!("{} has no constructor of {}; this tree is too unlike those known", backend.file, backend.class);
        };
        let (bare, mut statements, mut depth, mut from) = (outline::bare_lines(&text), Vec::new(), 0, lines.start);
        for at in lines.clone() {
            let (shape, was_outside) = (bare[at][1].trim_end(), depth == 0);
            depth += outline::opened(shape);
            let goes_on =
                bare[at + 1..].iter().find(|line| !line[1].is_empty()).is_some_and(|line| line[1].starts_with("else"));
            if was_outside {
                from = at + 1;
            } else if depth == 1 && shape.ends_with([';', '}']) && !goes_on && balanced(&bare[from..=at]) {
                statements.push(from..at + 1);
                from = at + 1;
            }
        }
        Ok(Self { backend, text, nodes, start: lines.start, statements })
    }

    fn end(&self) -> usize {
        self.statements.last().map_or(self.start, |last| last.end)
    }

    /// Each text goes before its line.
    fn diff(&self, insertions: &[(usize, &str)]) -> Result<Vec<u8>> {
        let before = |at: usize| insertions.iter().filter(move |it| it.0 == at).map(|it| it.1);
        let lines = self.text.split_inclusive('\n').enumerate().flat_map(|(at, line)| before(at).chain([line]));
        diff::between(&self.backend.file, &self.text, &String::from_iter(lines))
    }

    /// With this change the compiler takes further entries as options, so that one build can try them all.
    pub fn tunable(&self) -> Result<Vec<u8>> {
        let nodes: String = self.nodes.iter().map(|node| format!("{{\"{node}\", ISD::{node}}},")).collect();
        let option = format!("static cl::list<std::string> TrialEntries(\"{}\", cl::Hidden);\n", &OPTION[1..]);
        let code = format!(
            r#"  static const struct {{ const char *Name; unsigned Op; }} TrialNodes[] = {{{nodes}}};
  for (StringRef Entry : TrialEntries) {{
    SmallVector<StringRef, 4> Parts;
    Entry.split(Parts, ':');
    auto TypeAt = [&](unsigned At) {{
      for (MVT VT : MVT::all_valuetypes())
        if ((VT.isInteger() || VT.isFloatingPoint()) && EVT(VT).getEVTString() == Parts[At])
          return VT;
      report_fatal_error("no such type");
    }};
    if (Parts[0] == "TruncStore")
      setTruncStoreAction(TypeAt(1), TypeAt(3), Expand);
    for (const auto &Node : TrialNodes)
      if (Parts[0] == Node.Name && Parts[2] == "Expand")
        setOperationAction(Node.Op, TypeAt(1), Expand);
      else if (Parts[0] == Node.Name)
        setOperationPromotedToType(Node.Op, TypeAt(1), TypeAt(3));
  }}
"#
        );
        self.diff(&[(self.start, &option), (self.end(), &code)])
    }

    /// The lines before which the entries could go, the most fitting first. At the last, nothing can override them.
    pub fn places(&self, entries: &[Entry]) -> Vec<usize> {
        let lines = Vec::from_iter(self.text.lines());
        let after_the_last = |pattern: String| {
            let pattern = regex(&pattern);
            self.statements.iter().rfind(|it| {
                let text = lines[(*it).clone()].join("\n");
                pattern.is_match(&text) && !text.contains("setTargetDAGCombine")
            })
        };
        let names = |node: Option<&str>, kin: bool| match node {
            None => "setTruncStoreAction".to_owned(),
            Some(node) if kin => format!(r"ISD::\w*{}", stem(node)),
            Some(node) => format!(r"ISD::{node}\b"),
        };
        let of = |kin| after_the_last(Vec::from_iter(entries.iter().map(|entry| names(entry.node(), kin))).join("|"));
        let mut places =
            Vec::from_iter(of(false).or(of(true)).or(after_the_last("setOperationAction".into())).map(|it| it.end));
        places.extend(Some(self.end()).filter(|end| !places.contains(end)));
        places
    }

    pub fn with(&self, entries: &[Entry], condition: Option<&str>, comment: &str, place: usize) -> Result<Vec<u8>> {
        let indent = if condition.is_some() { 4 } else { 2 };
        let are_alike = |one: &Entry, next: &Entry| {
            matches!((one, next), (Entry::Expand { .. }, Entry::Expand { .. })) && one.node() == next.node()
        };
        let calls = Vec::from_iter(entries.chunk_by(are_alike).map(|alike| call(alike, indent)));
        let code = match (condition, &calls[..]) {
            (None, _) => calls.concat(),
            (Some(condition), [only]) => format!("  if ({condition})\n{only}"),
            (Some(condition), _) => format!("  if ({condition}) {{\n{}  }}\n", calls.concat()),
        };
        let next = self.text.lines().nth(place).unwrap_or_default();
        let gap = if next.is_empty() || next == "}" { "" } else { "\n" };
        self.diff(&[(place, &format!("\n{}{code}{gap}", wrapped("  // ", comment.split(' '), "  // ")))])
    }

    /// Each line that mentions one of the nodes, as `file:line: text`.
    pub fn mentions(&self, tree: &Tree, nodes: &[String]) -> Result<Vec<String>> {
        let (pattern, mut found) = (regex(&format!(r"\bISD::({})\b", nodes.join("|"))), Vec::new());
        for path in [&self.backend.file].into_iter().chain(&self.backend.decided_in) {
            let text = read(tree, path)?;
            let lines = (1..).zip(text.lines()).filter(|(_, line)| pattern.is_match(line));
            found.extend(lines.map(|(number, line)| format!("{path}:{number}: {}", line.trim())));
        }
        let start = format!(
            "{}:{}: none names it, so it keeps its default in this constructor",
            self.backend.file,
            self.start + 1
        );
        Ok(if found.is_empty() { vec![start] } else { found })
    }
}

fn balanced(lines: &[[String; 2]]) -> bool {
    let count = |sign| lines.iter().map(|line| line[1].matches(sign).count()).sum::<usize>();
    count('(') == count(')')
}

/// What a node shares with its kin: `RINT` of `LLRINT`, or `DIV` of `STRICT_FDIV`.
fn stem(node: &str) -> &str {
    let plain = node.trim_start_matches("STRICT_");
    let stem = plain.trim_start_matches(['L', 'F', 'S', 'U']).trim_end_matches("REM");
    if stem.len() > 2 { stem } else { plain }
}

/// The statement for some entries that differ only in their type, laid out as clang-format would.
fn call(alike: &[Entry], indent: usize) -> String {
    let name = |of: Type| format!("MVT::{}", of.short());
    let types = Vec::from_iter(alike.iter().map(|entry| name(entry.of()))).join(", ");
    let types = if alike.len() > 1 { format!("{{{types}}}") } else { types };
    let (function, arguments) = match &alike[0] {
        Entry::Expand { node, .. } => {
            ("setOperationAction", [format!("ISD::{node},"), format!("{types},"), "Expand);".into()])
        }
        Entry::Promote { node, to, .. } => {
            ("setOperationPromotedToType", [format!("ISD::{node},"), format!("{types},"), format!("{});", name(*to))])
        }
        Entry::Store { to, .. } => {
            ("setTruncStoreAction", [format!("{types},"), format!("{},", name(*to)), "Expand);".into()])
        }
    };
    let start = format!("{:indent$}{function}(", "");
    wrapped(&start, arguments.iter().map(String::as_str), &" ".repeat(start.len()))
}

pub fn wrapped<'a>(start: &str, words: impl Iterator<Item = &'a str>, indent: &str) -> String {
    let mut lines = Vec::<String>::new();
    for word in words {
        match lines.last_mut().filter(|line| line.len() + word.len() < COLUMNS) {
            Some(line) => line.extend([" ", word]),
            None => lines.push(format!("{}{word}", if lines.is_empty() { start } else { indent })),
        }
    }
    lines.into_iter().map(|line| line + "\n").collect()
}
