//! The reply to a comment.

use super::document::{Document, Triage};
use super::markdown::{self, block, code, matrix, verification};
use super::{finding, kernels, short, words};
use crate::bisect::Bisection;
use crate::case::{Cell, Verdict};
use crate::jobs::triage::Reduction;

pub const WORKING: &str = "Working on it. The result will replace this comment.\n";
pub const GOES_ON: &str = "\nThe search goes on to the first bad commit, and its result will replace this comment.\n";
pub const CUT_SHORT: &str = "\nThe rest of the search ended without a result. The workflow's log says why.\n";
pub const NO_RESULT: &str = "The job ended without a result. The workflow's log says why.\n";

pub fn usage(commands: &str, mistake: Option<&str>) -> String {
    mistake.map_or(String::new(), |mistake| format!("That cannot be done:\n\n{}\n", block(mistake)))
        + &format!("The commands are:\n\n{}", block(commands))
}

pub fn result(document: &Document) -> String {
    let mut parts = Vec::from_iter(document.error.iter().map(|error| format!("It failed:\n\n{}", block(error))));
    if !document.results.is_empty() {
        parts.push(verdicts(document));
    }
    parts.extend(document.compared.iter().map(kernels::markdown));
    parts.extend(document.triage.iter().map(reproduction));
    parts.extend(document.bisections.iter().map(search));
    parts.extend(document.triage.iter().filter_map(|triage| match &triage.reduction {
        Reduction { reduced: Some(text), .. } => Some(format!("The reduced input:\n\n{}", block(text.trim_end()))),
        Reduction { not_reduced, .. } => {
            Some(format!("The input is not reduced: {}.\n", markdown::plain(not_reduced.as_ref()?)))
        }
    }));
    parts.extend(document.patches.iter().map(verification));
    parts.extend(document.no_patch.iter().map(|why| format!("No patch is proposed: {}.\n", markdown::plain(why))));
    // Last, since a long body loses its end.
    parts.extend(document.patches.iter().find_map(|patch| document.diff(patch)).map(|diff| block(diff)));
    parts.join("\n")
}

fn search(found: &Bisection) -> String {
    if found.confidence.is_some() {
        finding::for_another_repository(found)
    } else {
        markdown::bullets("", words::with_changes(found))
    }
}

fn reproduction(Triage { steps, seen_on, signature, missing, .. }: &Triage) -> String {
    let headline = match seen_on {
        Some(toolchain) => format!("The bug reproduces with {}:", code(&short(toolchain))),
        None => format!(
            "The bug does not reproduce: {}. The likeliest reading was:",
            markdown::plain(missing.as_deref().unwrap_or_default())
        ),
    };
    let lines = steps.iter().map(|step| format!("$ {step}")).chain(signature.clone());
    format!("{headline}\n\n{}", block(&Vec::from_iter(lines).join("\n")))
}

fn verdicts(document: &Document) -> String {
    let name = |cell: &Cell| format!("{} on {}", code(&cell.case), code(&cell.target));
    let at = |cell: &Cell| format!("{} at {}", cell.word(), code(&short(&cell.toolchain)));
    let why = |cell: &Cell| {
        markdown::bullets("  ", cell.seen.reason.iter().chain(&cell.seen.signature)) + &markdown::proof(cell)
    };
    let lines: String = if document.toolchains.len() > 1 {
        let pairs = document.rows().flat_map(|row| row.windows(2));
        let changed = pairs.filter(|pair| pair[0].seen.verdict != pair[1].seen.verdict);
        changed
            .map(|pair| format!("- {}: {}, **{}**\n{}", name(&pair[0]), at(&pair[0]), at(&pair[1]), why(&pair[1])))
            .collect()
    } else {
        let unusual = document.results.iter().filter(|cell| cell.known != Some(cell.seen.verdict));
        unusual.map(|cell| format!("- {}: **{}**\n{}", name(cell), at(cell), why(cell))).collect()
    };
    let unjudged = document.results.iter().filter(|cell| cell.seen.verdict == Verdict::Untestable);
    let summary = match (unjudged.clone().count(), unjudged.clone().next()) {
        _ if !lines.is_empty() => lines,
        (count, Some(first)) => {
            format!("Nothing changed, but {count} of the results are untestable:\n\n{}", why(first))
        }
        _ => "No verdict changed.\n".into(),
    };
    format!("{summary}\n<details><summary>Every verdict</summary>\n\n{}\n</details>\n", matrix(document))
}
