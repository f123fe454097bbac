//! What the tracking issues are to say after a pass.

use std::collections::BTreeMap;

use super::document::Document;
use super::markdown::{block, code, proof, verification};
use super::{finding, short, sweep};
use crate::base::digest;
use crate::bisect::{Bisection, Outcome, Proof};
use crate::case::Cell;
use crate::fix::Verification;
use crate::jobs::watch::Finding;

pub(super) const FOOTER: &str =
    "warpwatch edits this issue when the finding changes, and closes it when it is fixed.\n";

pub enum Standing {
    /// The gist leaves out the commit of the pass, so that a moving head alone edits nothing.
    Open {
        title: String,
        gist: String,
        markdown: String,
    },
    Settled(String),
}

/// By what each issue is about. A case or a patch that the pass could not judge has none.
pub fn standings(document: &Document) -> BTreeMap<String, Standing> {
    let mut cases = BTreeMap::<&str, Vec<&Cell>>::new();
    for cell in document.rows().filter_map(<[Cell]>::last) {
        cases.entry(&cell.case).or_default().push(cell);
    }
    let of_case = |(name, cells): (&str, Vec<&Cell>)| {
        let findings = Vec::from_iter(document.findings.iter().filter(|finding| finding.cell.case == name));
        let standing = match &findings[..] {
            [] if cells.iter().all(|cell| cell.seen.verdict.is_decisive() || cell.known == Some(cell.seen.verdict)) => {
                Standing::Settled(format!("**Closed.** {}", Vec::from_iter(cells.into_iter().map(now)).join(" ")))
            }
            [] => return None,
            _ => regression(name, &findings),
        };
        Some((format!("the case {name}"), standing))
    };
    // A tree that does not build without the patch says nothing about it.
    let is_judged = |patch: &&Verification| !patch.before.is_empty();
    let of_patch = |patch: &Verification| (format!("the patch {}", patch.name), patch_standing(patch));
    let of_sweep = document.sweep.iter().map(|swept| ("the sweep".to_owned(), sweep::standing(swept)));
    let others = document.patches.iter().filter(is_judged).map(of_patch).chain(of_sweep);
    cases.into_iter().filter_map(of_case).chain(others).collect()
}

pub fn not_needed(patch: &Verification) -> String {
    format!("**Closed.** The patch is {} on {}.", patch.state, code(&short(&patch.toolchain)))
}

fn now(cell: &Cell) -> String {
    format!("On {} it is {} at {}.", code(&cell.target), cell.seen.verdict, code(&short(&cell.toolchain)))
}

fn regression(name: &str, findings: &[&Finding]) -> Standing {
    let section = |Finding { cell, search }: &&Finding| {
        let said = Vec::from_iter(cell.seen.reason.iter().chain(&cell.seen.signature).map(|text| block(text)));
        let search = search.as_ref().map_or_else(
            || {
                format!("No search has found where it changed.\n\n{}", block(&format!("$ {}", cell.command)))
                    + &proof(cell)
            },
            finding::for_another_repository,
        );
        format!("## {}\n\n{}\n\n{}\n{search}\n", code(&cell.target), now(cell), said.concat())
    };
    let gist = findings.iter().map(|Finding { cell, search }| {
        // A revert leaves the search open, so the pair that follows is news.
        let outcome =
            |search: &Bisection| if search.proof == Some(Proof::Revert) { Outcome::Range } else { search.outcome };
        let search = search.as_ref().map(|search| (outcome(search), &search.candidates));
        (&cell.target, cell.seen.verdict, &cell.seen.signature, search)
    });
    Standing::Open {
        title: format!("{name} has regressed"),
        gist: digest::of(&Vec::from_iter(gist)),
        markdown: findings.iter().map(section).collect::<String>() + FOOTER,
    }
}

fn patch_standing(patch: &Verification) -> Standing {
    if !patch.is_finding() {
        return Standing::Settled(not_needed(patch));
    }
    let lost = patch.tests.as_ref().map(|tests| &tests.lost);
    let verdicts = Vec::from_iter(patch.after.iter().map(|cell| cell.seen.verdict));
    Standing::Open {
        title: format!("The patch {} needs work", patch.name),
        gist: digest::of(&(patch.state, verdicts, lost)),
        markdown: format!("{}\n{FOOTER}", verification(patch)),
    }
}
