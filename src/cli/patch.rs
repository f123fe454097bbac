//! `warpwatch patch`.

use serde_json::json;

use super::{Answer, args, provider};
use crate::Context;
use crate::build::host::newest_base;
use crate::check::Memory;
use crate::error::Result;
use crate::patch::Patch;
use crate::patch::port::{self, Outcome};
use crate::patch::propose::{self, NewBranch};
use crate::patch::selection::Breadth;
use crate::patch::verify::{Verification, Verifier, is_already_fixed};
use crate::provide::Provider;
use crate::report::terminal;
use crate::toolchain::{Release, Spec};

pub fn run(cx: &Context, command: &args::Patch) -> Result<Answer> {
    match command {
        args::Patch::Generate(args) => super::generate::run(cx, args),
        args::Patch::List => list(cx),
        args::Patch::Verify(args) => verify(cx, args),
        args::Patch::Port(args) => carry(cx, args),
        args::Patch::Propose(args) => prepare(cx, args),
    }
}

fn list(cx: &Context) -> Result<Answer> {
    let (mut text, mut rows) = (String::new(), Vec::new());
    for Patch { name, manifest, .. } in Patch::all(cx)? {
        let Some(manifest) = manifest else { continue };
        text +=
            &format!("{name} (releases {} to {}): {}\n", manifest.applies[0], manifest.applies[1], manifest.summary);
        rows.push(json!({ "name": name, "summary": manifest.summary, "applies": manifest.applies, "recipe": manifest.recipe, "fixes": manifest.fixes }));
    }
    Ok(Answer { text, json: json!({ "patches": rows }), finding: false })
}

fn trees(provider: &Provider, trial: &args::Trial) -> Result<Vec<Spec>> {
    let unnamed = trial.toolchains.names.is_empty() && provider.repository.is_none();
    if unnamed { provider.specs(&[newest_base().to_string()]) } else { provider.specs(&trial.toolchains.names) }
}

fn breadth(trial: &args::Trial) -> Breadth {
    if trial.whole_suites { Breadth::Whole } else { Breadth::Related }
}

fn verify(cx: &Context, args: &args::Verify) -> Result<Answer> {
    let patches = if args.patches.is_empty() {
        Patch::all(cx)?
    } else {
        args.patches.iter().map(|name| Patch::find(cx, name)).collect::<Result<_>>()?
    };
    let provider = &provider(cx, &args.trial.sources, &[])?;
    let specs = trees(provider, &args.trial)?;
    let out = &args.out.clone().unwrap_or_else(|| cx.store.root().join("patches"));
    let verifier = Verifier { provider, out, memory: Memory::RunAfresh, breadth: breadth(&args.trial) };
    let mut reports = Vec::new();
    for group in patches.chunks(if args.together { usize::MAX } else { 1 }) {
        for spec in &specs {
            reports.push(verifier.verify(spec, group)?);
        }
    }
    Ok(Answer {
        text: reports.iter().map(terminal::verification).collect(),
        json: json!({ "patches": reports }),
        finding: reports.iter().any(Verification::is_finding),
    })
}

fn carry(cx: &Context, args: &args::Port) -> Result<Answer> {
    let patch = Patch::find(cx, &args.patch)?;
    let provider = provider(cx, &args.sources, &[])?;
    port::require_no_series_in(&args.out)?;
    // A loose patch says nothing of its release, and the newest base is the one that a bare `--patch` is tried on.
    let usual = patch.manifest.as_ref().and(patch.newest_source()).unwrap_or(Release::Exact(newest_base()));
    let parse = |name| Spec::parse_one(name, provider.repository.is_some());
    let from = match &args.from {
        Some(name) => parse(name)?,
        None => Spec::Release(usual),
    };
    let to = parse(&args.to)?;
    let (from, to) = (provider.tree(&from)?, provider.tree(&to)?);
    let outcome = if !args.no_build && patch.manifest.is_some() && is_already_fixed(&provider, &to, &patch)? {
        Outcome::AlreadyFixed
    } else {
        port::port(cx, &patch, &from, &to, &args.out)?
    };
    let mut json = json!(outcome);
    (json["name"], json["from"], json["to"]) = (json!(patch.name), json!(from.name), json!(to.name));
    let finding = matches!(outcome, Outcome::Conflicts { .. });
    Ok(Answer { text: terminal::port(&patch.name, &to.name, &outcome), json, finding })
}

fn prepare(cx: &Context, args: &args::Propose) -> Result<Answer> {
    let patch = Patch::find(cx, &args.patch)?;
    let provider = &provider(cx, &args.trial.sources, &[])?;
    let specs = trees(provider, &args.trial)?;
    let name = args.branch.clone().unwrap_or_else(|| format!("warpwatch/{}", patch.name));
    let branch = args.clone.as_ref().map(|clone| NewBranch::plan(cx, clone, &name, &patch)).transpose()?;
    let verifier = Verifier { provider, out: &args.out, memory: Memory::RunAfresh, breadth: breadth(&args.trial) };
    let proposal = propose::propose(&verifier, &patch, &specs, branch.as_ref())?;

    let mut text: String = proposal.verifications.iter().map(terminal::verification).collect();
    text += &match &proposal.description {
        Some(path) => format!("The description is {}. Read it and the patch before you send them.\n", path.display()),
        None => "The patch is verified nowhere, so there is nothing to propose.\n".into(),
    };
    let branch = branch.filter(|_| proposal.commit.is_some()).map(|branch| branch.name);
    text.extend(branch.iter().map(|name| format!("The series is on the new branch {name}.\n")));
    let finding = proposal.description.is_none() || proposal.verifications.iter().any(Verification::is_finding);
    let json = json!({
        "patches": proposal.verifications,
        "title": proposal.description.as_ref().map(|_| &proposal.title),
        "description": proposal.description,
        "branch": branch,
        "commit": proposal.commit,
    });
    Ok(Answer { text, json, finding })
}
