//! The result of a search over commits, in Markdown for an issue.

use super::markdown::{block, code, plain, proof, table};
use super::short;
use crate::bisect::landings::Landing;
use crate::bisect::{Bisection, Hint, Outcome, Probe, Proof};
use crate::case::Verdict;

/// A longer range is given by its ends.
const CANDIDATES_LISTED: usize = 10;

pub fn describe(found: &Bisection) -> String {
    if !found.next.is_empty() {
        return found.next.iter().map(|commit| format!("{commit}\n")).collect();
    }
    let bad =
        found.transitions.first().map(|change| if change.after == Verdict::Bad { &change.to } else { &change.from });
    let mut shown = found.probes.iter().rev().map(|probe| &probe.cell).filter(|cell| cell.seen.verdict == Verdict::Bad);
    let shown = shown.find(|cell| bad.is_none_or(|bad| cell.toolchain == *bad)).map(|cell| {
        let text = cell.seen.signature.iter().fold(format!("$ {}", cell.command), |text, it| format!("{text}\n{it}"));
        format!("On {}:\n\n{}{}", plain(&short(&cell.toolchain)), block(&text), proof(cell))
    });
    let parts = [Some(answer(found)), landings(found), shown, Some(evidence(found))];
    parts.into_iter().flatten().collect::<Vec<_>>().join("\n")
}

/// There the pull request's number would be a link to some other one.
pub fn for_another_repository(found: &Bisection) -> String {
    describe(&Bisection { pull_request: None, next: Vec::new(), ..found.clone() })
}

fn answer(found: &Bisection) -> String {
    let name = |text: &Option<String>| code(text.as_deref().unwrap_or_default());
    let subject = format!("{} on {}", name(&found.case), name(&found.target));
    if found.proof == Some(Proof::Revert) {
        let number = found.pull_request.map_or(String::new(), |number| format!("- Pull request: #{number}\n"));
        return format!(
            "{subject} is cured by reverting {}.\n\n- Title: {}\n{number}- The bad end is good with it undone. That does not show that it was the first bad commit\n",
            plain(found.culprit.as_deref().unwrap_or_default()),
            name(&found.title)
        );
    }
    let (Outcome::Found, Some(change)) = (found.outcome, found.transitions.first()) else {
        let candidates = match &found.candidates[..] {
            [] => String::new(),
            [first, .., last] if found.candidates.len() > CANDIDATES_LISTED => {
                format!(
                    "\nThe change is one of {} commits, from {} to {}.\n",
                    found.candidates.len(),
                    plain(first),
                    plain(last)
                )
            }
            few => few
                .iter()
                .fold("\nThe change is one of:\n\n".into(), |text, commit| format!("{text}- {}\n", plain(commit))),
        };
        return format!(
            "There is no single culprit for {subject}: {}.\n{candidates}",
            plain(found.reason.as_deref().unwrap_or_default())
        );
    };
    let mut lines = vec![format!("Title: {}", name(&found.title))];
    lines.extend(found.pull_request.map(|number| format!("Pull request: #{number}")));
    lines.extend(found.merged_by.as_ref().map(|merge| format!("Merged by: {}", plain(merge))));
    lines.push(format!(
        "Verdicts: {} on its parent, {}, and {} on it",
        change.before,
        plain(&short(&change.from)),
        change.after
    ));
    lines.extend(change.rejection.as_ref().map(|said| format!("The good side rejects the input: {}", code(said))));
    if let Some(confidence) = found.confidence.filter(|_| found.probes.iter().any(Probe::is_flaky)) {
        lines.push(format!("The bug shows on some runs only; the confidence in the good side is {confidence}, if its rate is the same at every commit"));
    }
    let verb = if change.after == Verdict::Bad { "broke" } else { "was fixed" };
    lines
        .iter()
        .fold(format!("{subject} {verb} in {}.\n\n", plain(&change.to)), |text, line| format!("{text}- {line}\n"))
}

fn landings(Bisection { landings, culprit, .. }: &Bisection) -> Option<String> {
    let line = |landing: &Landing| {
        format!(
            "- {} in {}: {}\n",
            if landing.undoes { "Reverted" } else { "Landed" },
            plain(&short(&landing.commit)),
            code(&landing.title)
        )
    };
    let is_last = Some(&landings.last()?.commit) == culprit.as_ref();
    let remark =
        if is_last { "" } else { "\nNo probe shows that the later ones changed the verdict, so check them.\n" };
    Some(format!("The lives of this change:\n\n{}{remark}", landings.iter().map(line).collect::<String>()))
}

fn evidence(found: &Bisection) -> String {
    let probe = |probe: &Probe| {
        let (cell, runs) = (&probe.cell, format!("{} of {}", probe.bad_runs, probe.runs));
        vec![plain(&short(&cell.toolchain)), cell.word(), runs, format!("{:.1}", probe.seconds), code(&probe.made)]
    };
    let hint = |hint: &Hint| {
        let what =
            hint.release.map_or(format!("{} undone", plain(&short(&hint.commit))), |major| format!("release {major}"));
        vec![
            hint.nightly.as_deref().map_or(what, code),
            hint.verdict.to_string(),
            String::new(),
            format!("{:.1}", hint.seconds),
            "a hint only".into(),
        ]
    };
    let heading = ["Tested", "Verdict", "Bad runs", "Seconds", "Compiler"].map(str::to_owned).to_vec();
    table(heading, found.probes.iter().map(probe).chain(found.hints.iter().map(hint)))
}
