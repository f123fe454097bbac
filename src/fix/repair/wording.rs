//! The name, the comment and the commit message of a repair.

use super::entry::Entry;
use super::search::Cure;
use super::source::{Source, wrapped};
use super::vetting::Effect;
use crate::tree::mail::Message;

/// Such as `Expand LRINT for f16 and bf16`.
fn summary(entries: &[Entry]) -> String {
    let kind = |entry: &Entry| (std::mem::discriminant(entry), entry.node().map(String::from));
    let phrase = |alike: &[Entry]| {
        let mut types = Vec::from_iter(alike.iter().map(|entry| entry.of().short())).join(", ");
        types.rfind(", ").inspect(|&at| types.replace_range(at..at + 1, " and"));
        match &alike[0] {
            Entry::Expand { node, .. } => format!("expand {node} for {types}"),
            Entry::Promote { node, to, .. } => format!("promote {node} for {types} to {}", to.short()),
            Entry::Store { to, .. } => format!("expand truncating stores of {types} to {}", to.short()),
        }
    };
    let text = Vec::from_iter(entries.chunk_by(|one, next| kind(one) == kind(next)).map(phrase)).join(", and ");
    text[..1].to_uppercase() + &text[1..]
}

/// That of its test too.
pub fn name(entries: &[Entry]) -> String {
    let (node, of) = (entries[0].node().unwrap_or("trunc-store"), entries[0].of().short());
    let is_for_one_type = entries.iter().all(|entry| entry.of() == entries[0].of());
    format!("{}-{}", node.to_lowercase().replace('_', "-"), if is_for_one_type { &of } else { "legalize" })
}

pub fn comment(is_wrong_code: bool) -> &'static str {
    if is_wrong_code {
        "The usual lowering gives wrong results for these."
    } else {
        "There is no instruction or library call for these."
    }
}

/// What was checked, a sentence each.
pub fn checked(cure: &Cure, whole: &Effect) -> Vec<String> {
    let run = if cure.was_run {
        "The new PTX assembles and, run on a CPU, gives the results that its IR defines."
    } else {
        "The new code was only compiled, and not run."
    };
    let Effect { tried, changed, unproved, .. } = whole;
    let changes = match (changed, unproved) {
        (0, _) => "none changes".into(),
        (_, 0) => format!("none breaks; {changed} change, and those were run before and after"),
        _ => format!("none breaks; {changed} change, of which {unproved} were only compiled"),
    };
    let cured = format!("It cures {} generated function(s) of the same operation, counting each GPU.", cure.near.cured);
    vec![run.into(), cured, format!("Of {tried} that compiled without it, {changes}.")]
}

pub fn message(source: &Source, entries: &[Entry], checked: &[String]) -> Message {
    let body = wrapped("", checked.iter().flat_map(|line| line.split(' ')), "");
    Message {
        subject: format!("[{}] {}", source.backend.area, summary(entries)),
        body: format!("{body}\nAssisted-by: warpwatch"),
    }
}
