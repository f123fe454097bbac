//! Gives the tests that a patch loses the expectations of the tree that its lines come from.

use std::collections::BTreeSet;
use std::ops::Range;

use super::relevance::Relevance;
use super::scope::Scope;
use super::selection::Selection;
use super::{Breadth, Problem};
use crate::base::{Context, Result, regex};
use crate::run::lit::suites;
use crate::toolchain::Toolchain;
use crate::tree::mail::{Mail, Message, OWN_NAME};
use crate::tree::{Patch, Tree, diff};

/// After this many failures, a test takes every edit.
const MOST_ROUNDS: usize = 20;

impl Problem<'_> {
    /// The change to the tests. `None` if one cannot be made to pass, as when both trees expect the same.
    pub(super) fn expectations(
        &self,
        patch: &Patch,
        tests: &[String],
        from: &Tree,
        may_delete: bool,
    ) -> Result<Option<Vec<u8>>> {
        let (cx, with) = (self.lab.cx, &self.tree.with(self.lab.cx, patch)?);
        let (ours, theirs) = (self.tree.list_under(tests)?, from.list_under(tests)?);
        let (mut change, mut differing) = (Vec::new(), Vec::new());
        for path in tests {
            match (self.tree.text(path, &ours)?, from.text(path, &theirs)?) {
                (Some(old), Some(new)) if old != new => differing.push((path, [old, new])),
                (Some(old), None) if may_delete => change.extend(diff::deleted_file(path, &old)?),
                _ => return Ok(None),
            }
        }
        let (edits, relevance) = (with.edits_since(&self.tree), Relevance::of(&[]));
        let scope = Scope { without: &self.tree, with, edits, breadth: Breadth::default(), relevance };
        let selection = Selection { tests: tests.iter().cloned().collect(), ..Selection::default() };
        let mut config = self.lab.config_for(&self.cases).for_any_use();
        config.needs = config.needs.and(selection.needs(cx, &scope)?);
        for (path, texts) in differing {
            let Some(own) = adapted(cx, with, &self.lab.build(with, &config)?, path, &texts)? else { return Ok(None) };
            change.extend(own);
        }
        Ok(Some(change))
    }
}

/// The other tree's test may expect other changes too. So this takes only the edits that its failures point at, if those do.
fn adapted(
    cx: &Context,
    tree: &Tree,
    toolchain: &Toolchain,
    path: &str,
    [old, new]: &[String; 2],
) -> Result<Option<Vec<u8>>> {
    let (edits, mut taken) = (diff::edits(old, new)?, BTreeSet::new());
    // As FileCheck and Clang's `-verify` name a line.
    let pointer = regex(&format!(r"{}(?::| Line )(\d+)", ::regex::escape(path)));
    for round in 0.. {
        let (text, places) = partly([old, new], &edits, &taken);
        let change = diff::between(path, old, &text)?;
        let mail = Mail::new(OWN_NAME, &Message { subject: "A test".into(), body: String::new() }, &change);
        let tree = if change.is_empty() { tree } else { &tree.with(cx, &Patch::of("test", vec![mail]))? };
        let Some(output) = suites::failure(cx, tree, toolchain, path)? else { return Ok(Some(change)) };
        let lines = Vec::from_iter(pointer.captures_iter(&output).filter_map(|it| it[1].parse::<usize>().ok()));
        let is_named = |at: &usize| lines.iter().any(|line| places[*at].contains(&line.wrapping_sub(1)));
        let (all, before) = (0..edits.len(), taken.len());
        taken.extend(all.clone().filter(is_named));
        if before == edits.len() {
            break;
        } else if taken.len() == before || round == MOST_ROUNDS {
            taken.extend(all);
        }
    }
    Ok(None)
}

/// The old text with some of the edits, and where in it each edit's lines are.
fn partly(texts: [&str; 2], edits: &[[Range<usize>; 2]], taken: &BTreeSet<usize>) -> (String, Vec<Range<usize>>) {
    let sides = texts.map(|text| Vec::from_iter(text.split_inclusive('\n')));
    let (mut lines, mut places, mut done) = (Vec::new(), Vec::new(), 0);
    for (at, edit) in edits.iter().enumerate() {
        lines.extend_from_slice(&sides[0][done..edit[0].start]);
        let (side, start) = (usize::from(taken.contains(&at)), lines.len());
        lines.extend_from_slice(&sides[side][edit[side].clone()]);
        places.push(start..lines.len());
        done = edit[0].end;
    }
    ([&lines[..], &sides[0][done..]].concat().concat(), places)
}
