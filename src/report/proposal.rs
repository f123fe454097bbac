//! The description of a pull request for a verified patch.

use super::markdown::{block, bullets, cases, code};
use super::short;
use crate::fix::propose::Proposal;
use crate::fix::{State, Verification};

const TRAILER: &str = "Assisted-by:";

pub fn description(proposal: &Proposal) -> String {
    let is_trailer = |line: &&str| line.starts_with(TRAILER);
    let mut trailers: Vec<&str> =
        proposal.messages.iter().flat_map(|message| message.body.lines().filter(is_trailer)).collect();
    trailers.sort_unstable();
    trailers.dedup();
    let reasons = proposal.messages.iter().filter_map(|message| {
        let body = Vec::from_iter(message.body.lines().filter(|line| !is_trailer(line))).join("\n");
        (!body.is_empty()).then(|| block(&format!("{}\n\n{}", message.subject, body.trim())))
    });
    let (verified, others): (Vec<_>, Vec<_>) =
        proposal.verifications.iter().partition(|verification| verification.state == State::Verified);
    let failure = |other: &&Verification| format!("{}: {}", short(&other.toolchain), other.state);
    let untried = proposal.untried.iter().map(|tree| format!("{}: not tried", short(tree)));

    let mut parts = vec![format!("# {}\n", code(&proposal.title))];
    parts.extend(reasons);
    parts.extend(verified.into_iter().map(evidence));
    parts.push(format!(
        "## Not verified\n\n{}- Any other commit, and anything that needs a GPU to run.\n",
        bullets("", others.iter().map(failure).chain(untried))
    ));
    parts.push(match &trailers[..] {
        [] => "warpwatch gathered the evidence and wrote this description.\n".to_owned(),
        _ => format!(
            "A machine wrote this change, in whole or in part, and warpwatch wrote this description.\n\n{}",
            block(&trailers.join("\n"))
        ),
    });
    parts.join("\n")
}

fn evidence(verification: &Verification) -> String {
    let made = verification.made.as_ref().map(|made| format!("Both compilers: {made}"));
    format!(
        "## Verified on {}\n\n{}\n{}",
        code(&short(&verification.toolchain)),
        bullets("", made.into_iter().chain(super::evidence(verification))),
        cases(verification)
    )
}
