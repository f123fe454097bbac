//! One case's verdicts on a row of releases, in sentences.

use super::{change, findings, short};
use crate::base::{Release, distinct};
use crate::bisect::Bisection;
use crate::case::{Cell, Verdict};
use crate::jobs::triage::Triaged;

/// What a search over releases comes to: the answer, the reasons for the releases that give none, and the next step.
pub fn of_search(search: &Bisection) -> Vec<String> {
    let row = Vec::from_iter(search.probes.iter().map(|probe| &probe.cell));
    if search.case.is_none() || search.confidence.is_some() || row.is_empty() {
        return Vec::new();
    }
    let (answer, next) = answer(&row);
    [answer].into_iter().chain(reasons(&row)).chain([format!("Next: {next}")]).collect()
}

pub fn of_triage(triaged: &Triaged) -> Vec<String> {
    triaged.releases.iter().flat_map(of_search).collect()
}

/// After each change of verdict. A search over several cases has only its findings.
pub fn with_changes(search: &Bisection) -> Vec<String> {
    match of_search(search) {
        words if words.is_empty() => findings(search),
        words => search.transitions.iter().map(change).chain(words).collect(),
    }
}

fn answer(row: &[&Cell]) -> (String, String) {
    let with = |verdict| labels(row, |cell| cell.seen.verdict == verdict);
    let decisive = Vec::from_iter(row.iter().filter(|cell| cell.seen.verdict.is_decisive()));
    let (good, bad, is_whole) = (with(Verdict::Good), with(Verdict::Bad), decisive.len() == row.len());
    let last_change = decisive.windows(2).rfind(|pair| pair[0].seen.verdict != pair[1].seen.verdict);
    match (last_change, decisive.last().map(|cell| cell.seen.verdict)) {
        (Some([old, new]), Some(last)) => {
            let [good_end, bad_end] = if last == Verdict::Bad { [old, new] } else { [new, old] };
            let ends = format!("--repo CLONE --good llvmorg-{} --bad llvmorg-{}", good_end.toolchain, bad_end.toolchain);
            let (what, next) = match (last, &good_end.seen.signature) {
                (Verdict::Bad, None) => ("it is a regression", "`bisect` with {} finds the culprit"),
                (Verdict::Bad, Some(_)) => ("it used to be rejected", "`bisect` with {} finds the change"),
                _ if row.last().is_some_and(|cell| cell.seen.verdict == Verdict::Other) => {
                    ("it went away, but the newest release fails in another way", "look at that failure, or find the change: `bisect` with {}")
                }
                (_, None) => ("it has been fixed", "upgrade, or find the fix: `bisect` with {}"),
                (_, Some(_)) => ("it is now rejected", "correct the input, or find the change: `bisect` with {}"),
            };
            (format!("Good on {good}, and bad on {bad}: {what}."), format!("{}.", next.replace("{}", &ends)))
        }
        (_, Some(Verdict::Bad)) => {
            let is_from_the_start = Release::parse(&row[0].toolchain).is_some_and(|it| it.major() <= Release::OLDEST.major());
            let which = if is_whole { format!("every release, {bad}") } else { format!("{bad}, and good on none") };
            match is_from_the_start {
                true => (format!("Bad on {which}: it never worked{}.", if is_whole { "" } else { ", as far as releases can tell" }), "it has no culprit, and needs a new fix; try one with `check --patch`.".into()),
                false => (format!("Bad on {which}."), format!("try the releases from {} on.", Release::OLDEST)),
            }
        }
        (_, Some(_)) => (
            if is_whole { format!("Good on all, {good}.") } else { format!("Good on {good}, and bad on none.") },
            "the bug is between releases or newer than them, or needs other flags; `check` it with --repo CLONE -t main.".into(),
        ),
        (_, None) => ("No release can tell.".into(), "remove the cause above, or `check` it on a compiler that lacks it.".into()),
    }
}

/// Why cells are neither good nor bad, with one line for those that share a reason.
pub fn reasons(row: &[&Cell]) -> Vec<String> {
    let why = |cell: &Cell| Some(reason(row, cell)).filter(|_| !cell.seen.verdict.is_decisive());
    let line = |reason: String| format!("{}: {reason}", labels(row, |cell| why(cell).as_ref() == Some(&reason)));
    distinct(row.iter().filter_map(|cell| why(cell))).into_iter().map(line).collect()
}

fn reason(row: &[&Cell], cell: &Cell) -> String {
    let seen = &cell.seen;
    let failure = seen.signature.as_deref().and_then(|signature| signature.split(" [").next());
    let is_alike =
        |bad: &&Cell| bad.seen.verdict == Verdict::Bad && bad.seen.stage.is_some() && bad.seen.stage == seen.stage;
    match (seen.verdict, seen.reason.as_deref(), failure) {
        (Verdict::Other, _, Some(failure)) if row.iter().any(is_alike) => {
            format!("other, failing in the same stage in other words: {failure}")
        }
        (Verdict::Other, Some(reason), Some(failure)) => format!("other, since {reason}: {failure}"),
        (verdict, Some(reason), _) => format!("{verdict}, since {reason}"),
        (verdict, None, failure) => format!("{verdict}: {}", failure.unwrap_or_default()),
    }
}

/// The toolchains of the cells that count. Three or more neighbouring releases are given by their ends.
pub fn labels(row: &[&Cell], counts: impl Fn(&Cell) -> bool) -> String {
    let major = |cell: &Cell| Release::parse(&cell.toolchain).map(Release::major);
    let counted = Vec::from_iter(row.iter().filter(|cell| counts(cell)));
    let runs = counted.chunk_by(|one, next| major(one).is_some() && major(one).map(|it| it + 1) == major(next));
    let text = |run: &[&&Cell]| match run {
        [first, _, .., last] => format!("{} to {}", first.toolchain, last.toolchain),
        few => Vec::from_iter(few.iter().map(|cell| short(&cell.toolchain))).join(", "),
    };
    Vec::from_iter(runs.map(text)).join(", ")
}
