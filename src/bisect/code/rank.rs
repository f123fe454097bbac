//! Orders the changes between two trees by how likely each is to decide a case. It only chooses what to try first.

use std::collections::{HashMap, HashSet};

use super::changes::File;
use crate::base::patterns;
use crate::run::coverage::{Coverage, Use};

patterns! {
    FOR_GPUS = r"NVPTX|AMDGPU|Cuda|CUDA|HIP|Offload|GPU";
}

/// What is known of a case beside its verdict.
#[derive(Default)]
pub struct Evidence {
    pub coverage: Coverage,
    /// The name of the pass where it goes wrong.
    pub pass: Option<String>,
    pub stack: Vec<String>,
    pub message: String,
    /// Its flags, and its input if that matters.
    pub text: String,
}

/// A change, by its file's place and its own.
pub type Suspect = (usize, usize);

/// The likeliest first.
pub fn suspects(files: &[File], evidence: &Evidence) -> Vec<Suspect> {
    let wanted = words(&format!("{} {}", evidence.message, evidence.text));
    let mut scored = Vec::new();
    for (index, file) in files.iter().enumerate() {
        let use_of = |item: &super::outline::Item| evidence.coverage.of(&item.qualified());
        let most_used = file.items.iter().filter_map(use_of).max();
        let runs = evidence.coverage.is_empty() || most_used.map_or(!file.is_a_source(), |it| it > Use::Never);
        let of_file = [
            // A header's constants and inlined functions cannot be seen to run.
            (!runs, if file.is_a_source() { 0.01 } else { 0.2 }),
            (is_of_the_pass(file, evidence), 200.0),
            (says_it(file, evidence), 3.0),
            (FOR_GPUS.is_match(&file.path), 3.0),
            (!file.is_a_source(), 0.3),
        ];
        for (at, (change, lines)) in file.changes.iter().zip(file.changed_lines()).enumerate() {
            let by_use = match use_of(&change.item).filter(|_| !change.lines.is_empty()) {
                Some(Use::ForTheCase) if evidence.coverage.needs_no_input => 0.02,
                Some(Use::ForTheCase) => 8.0,
                Some(Use::Always) => 2.0,
                Some(Use::Never) => 0.02,
                None if change.lines.is_empty() && file.is_a_source() => continue,
                None if change.item.name.is_empty() => 0.05,
                None => 1.0,
            };
            let is_on_the_stack = evidence.stack.iter().any(|frame| frame.ends_with(&change.item.qualified()));
            let factors = of_file.iter().copied().chain([(is_on_the_stack, 5.0)]).filter(|it| it.0).map(|it| it.1);
            let shared = &words(&format!("{} {}", change.item.name, lines.join(" "))) & &wanted;
            scored.push(((index, at), by_use * factors.product::<f64>(), shared, lines.len()));
        }
    }
    let mut counts = HashMap::<&String, f64>::new();
    scored.iter().flat_map(|it| &it.2).for_each(|word| *counts.entry(word).or_default() += 1.0);
    let all = scored.len() as f64;
    // A word that few changes share with the case says much, and a long change has words by chance.
    let score = |(_, weight, shared, lines): &(_, f64, HashSet<String>, usize)| {
        weight
            * (1.0 + shared.iter().map(|word| (all / counts[word]).sqrt()).sum::<f64>() / (10.0 + *lines as f64).sqrt())
    };
    let mut order = Vec::from_iter(scored.iter().map(|it| (score(it), it.0)));
    order.sort_by(|one, other| other.0.total_cmp(&one.0).then(one.1.cmp(&other.1)));
    order.into_iter().map(|(_, suspect)| suspect).collect()
}

fn is_of_the_pass(file: &File, evidence: &Evidence) -> bool {
    let letters = |text: &str| text.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
    let stem = file.path.rsplit(['/', '.']).nth(1).unwrap_or_default();
    let is_it = |pass: &String| {
        file.home.contains(&format!("DEBUG_TYPE \"{pass}\"")) || letters(pass).trim_end_matches("pass") == letters(stem)
    };
    evidence.pass.as_ref().is_some_and(is_it)
}

/// Whether it has three words of the message in a row.
fn says_it(file: &File, evidence: &Evidence) -> bool {
    Vec::from_iter(evidence.message.split(' '))
        .windows(3)
        .map(|words| words.join(" "))
        .any(|words| words.len() > 14 && file.home.contains(&words))
}

/// The parts of each name, in lower case: `getPTXVersion42` has `get`, `ptx` and `version`.
fn words(text: &str) -> HashSet<String> {
    let (mut words, bytes, mut start) = (HashSet::new(), text.as_bytes(), 0);
    for at in 0..=bytes.len() {
        let is = |at: usize, test: fn(&u8) -> bool| bytes.get(at).is_some_and(test);
        let is_hump = at > 0
            && is(at, u8::is_ascii_uppercase)
            && (is(at - 1, u8::is_ascii_lowercase) || is(at + 1, u8::is_ascii_lowercase));
        if !is(at, u8::is_ascii_alphabetic) || is_hump {
            words.extend((at >= start + 3).then(|| text[start..at].to_lowercase()));
            start = at + usize::from(!is_hump);
        }
    }
    words
}

#[test]
fn a_name_is_cut_at_its_humps() {
    assert_eq!(words("é getPTXVersion42(s_setreg)"), ["get", "ptx", "version", "setreg"].map(String::from).into());
}
