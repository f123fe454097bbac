//! Prepares what a person needs to send a verified patch to LLVM.

use std::path::PathBuf;

use regex::Regex;

use super::{Breadth, Judge, NewBranch, Problem, State, Verification};
use crate::base::{Result, bad_input, files, note};
use crate::case::Case;
use crate::lab::Lab;
use crate::toolchain::Spec;
use crate::tree::Patch;
use crate::tree::mail::Message;

#[derive(Default)]
pub struct Proposal {
    pub title: String,
    /// Those of the series that was verified last.
    pub messages: Vec<Message>,
    pub verifications: Vec<Verification>,
    /// The trees that a reader might assume were tried.
    pub untried: Vec<String>,
    /// The file for the pull request, unless the patch is verified nowhere.
    pub description: Option<PathBuf>,
    /// The new branch, and its tip.
    pub branch: Option<(String, String)>,
}

/// `describe` gives the text of the pull request.
pub fn propose(
    (lab, judge, breadth): (&Lab, &Judge, Breadth),
    (patch, cases): (&Patch, &[Case]),
    specs: &[Spec],
    branch: Option<&NewBranch>,
    describe: fn(&Proposal) -> String,
) -> Result<Proposal> {
    let (cx, manifest, mut verifications) = (lab.cx, patch.manifest.as_ref(), Vec::new());
    patch.mails().try_for_each(|mail| check_message(&patch.name, &mail.message(cx)?))?;
    for spec in specs {
        verifications
            .extend(Problem::of_patches(lab, spec, std::slice::from_ref(patch), cases, breadth)?.solve(judge)?);
    }
    let verified = verifications.iter().rfind(|verification| verification.state == State::Verified);
    let series = verified.iter().flat_map(|verification| &verification.series);
    // A bare diff may have gained a test.
    let verified_series = manifest.is_none().then(|| Vec::from_iter(series.clone().cloned()));
    let messages = series.map(|mail| mail.message(cx)).collect::<Result<Vec<_>>>()?;
    let title = manifest
        .and_then(|it| it.title.clone())
        .or_else(|| Some(messages.first()?.subject.clone()))
        .unwrap_or_default();

    let tried =
        |major: &u32| verifications.iter().any(|tried| tried.version.is_some_and(|found| found.major == *major));
    let mut untried: Vec<String> = manifest
        .into_iter()
        .flat_map(|it| it.applies[0]..=it.applies[1])
        .filter(|major| !tried(major))
        .map(|major| format!("LLVM {major}"))
        .collect();
    let base = branch.map(|branch| branch.base.to_string());
    untried.extend(base.filter(|base| verifications.iter().all(|tried| tried.toolchain != *base)));

    let description = std::path::absolute(judge.out.join(format!("{}.md", patch.name)))?;
    files::remove_if_present(&description)?;
    let mut proposal = Proposal { title, messages, verifications, untried, description: None, branch: None };
    if !proposal.messages.is_empty() {
        check_message(&patch.name, &Message { subject: proposal.title.clone(), body: String::new() })?;
        if !proposal.title.starts_with('[') {
            note!("LLVM's titles start with an area, as in [NVPTX]; this one is `{}`", proposal.title);
        }
        files::write_atomically(&description, describe(&proposal).as_bytes())?;
        proposal.description = Some(description);
        proposal.branch = branch
            .map(|branch| branch.commit(cx, verified_series).map(|tip| (branch.name.clone(), tip)))
            .transpose()?;
    }
    Ok(proposal)
}

/// A mention notifies someone from every fork that merges the commit, and LLVM's release workflow
/// obeys its command wherever it appears.
fn check_message(patch: &str, message: &Message) -> Result<()> {
    let forbidden = Regex::new(r"(?:^|[\s(])(@[A-Za-z\d][\w-]*)(?:$|[\s,:;)!?]|\.(?:$|\s))|(/cherry-pick)");
    let text = format!("{}\n{}", message.subject, message.body);
    if let Some(found) = forbidden.expect("a constant pattern").captures(&text) {
        let word = found.get(1).or(found.get(2)).map_or("", |word| word.as_str());
        bad_input!(
            "a message of {patch} holds `{word}`, which LLVM's rules forbid; reword it, or quote code in backticks"
        );
    }
    Ok(())
}

#[test]
fn a_message_may_name_ir_and_addresses_but_no_person() {
    let allowed = |body: &str| check_message("p", &Message { subject: "Title".into(), body: body.into() }).is_ok();
    assert!(allowed("Calls @llvm.sin.f32 and `@sin`.\nSigned-off-by: A <a@example.invalid>"));
    assert!(!allowed("Thanks, @someone.") && !allowed("(@someone) asked") && !allowed("then /cherry-pick it"));
}
