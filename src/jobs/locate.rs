//! `locate`: the pass and the lines that decide a case, and their patch.

use std::path::{Path, PathBuf};

use clap::Args;
use git2::Oid;
use serde::Serialize;

use super::{Patches, generate};
use crate::base::{Context, Error, Release, Result, bad_input, files, note, quote};
use crate::bisect::code::{self, Finding, Place};
use crate::bisect::or_nothing;
use crate::bisect::pass::{self, Whereabouts};
use crate::build;
use crate::case::{Case, Needs, Question, Tool, Verdict};
use crate::fix::{Judge, Lead, Problem, Verification, WHOLE};
use crate::lab::{self, Lab, Memory, Sources};
use crate::toolchain::{Spec, Toolchain, debian, release};
use crate::tree::Tree;

#[derive(Args)]
pub struct Request {
    #[arg(value_name = "RECIPE/CASE|FILE")]
    subject: String,
    /// A release or revision with the bug
    #[arg(long, value_name = "TOOLCHAIN")]
    bad: String,
    /// One without it, older or newer [default: find only the pass]
    #[arg(long, value_name = "TOOLCHAIN")]
    good: Option<String>,
    /// Where the pass's input and the patch go
    #[arg(long, value_name = "DIR", default_value = generate::OUT)]
    out: PathBuf,
    /// Stop at the lines, and do not have them judged as a patch
    #[arg(long)]
    no_verify: bool,
    #[command(flatten)]
    sources: Sources,
    #[command(flatten)]
    patches: Patches,
    #[command(flatten)]
    question: Question,
}

#[derive(Default, Serialize)]
pub struct Located {
    #[serde(flatten)]
    pub whereabouts: Whereabouts,
    /// It runs the pass alone, on the input that it got.
    pub command: Option<String>,
    pub changes: Vec<Place>,
    pub diff: Option<String>,
    pub suspects: Vec<Place>,
    pub commits: Vec<String>,
    pub patches: Vec<Verification>,
    /// Why the search ended early, if it did.
    pub reason: Option<String>,
    pub compiles: u64,
}

pub fn run(cx: &Context, request: &Request) -> Result<Located> {
    let cases = request.question.cases(cx, std::slice::from_ref(&request.subject))?;
    let lab = &Lab::open(cx, &request.sources, &request.patches.names)?;
    let cases = lab.anchored(cases, request.good.as_deref())?;
    let [case @ Case { is_lit_test: false, .. }] = &cases[..] else {
        bad_input!("locate takes one case: RECIPE/CASE with --target, or a file with --bad-if");
    };
    let unpatched = &lab.unpatched();
    let (bad, good) =
        (lab.spec(Some(&request.bad))?, request.good.as_deref().map(|name| lab.spec(Some(name))).transpose()?);
    let with_the_bug = end(lab, case, &bad, Verdict::Bad)?;
    // A good commit is not built, since only its text is needed.
    let prebuilt = good.as_ref().filter(|good| !matches!(good, Spec::Revision(_) | Spec::Worktree));
    let without = prebuilt
        .map(|good| end(&Lab { profile: Default::default(), ..unpatched.clone() }, case, good, Verdict::Good))
        .transpose()?;
    let whereabouts = pass::find(cx, case, &with_the_bug, without.as_ref())?;
    whereabouts.pass.as_ref().inspect(|pass| note!("it goes wrong in the pass {pass}"));
    let mut located =
        Located { command: keep_alone(&whereabouts, &with_the_bug, &request.out)?, whereabouts, ..Located::default() };
    match good.map(|good| Ok([lab.tree(&bad)?, unpatched.tree(&good)?])).transpose() {
        Ok(Some(trees)) => find_lines(lab, case, request, &trees, &mut located)?,
        Ok(None) => {}
        Err(Error::Input(reason)) if located.whereabouts.stage.is_some() => located.reason = Some(reason),
        Err(error) => return Err(error),
    }
    Ok(Located { compiles: build::compiles(), ..located })
}

/// Its compiler, which must give the verdict. A release that no origin has is stood in for by another of its branch.
fn end(lab: &Lab, case: &Case, spec: &Spec, expected: Verdict) -> Result<Toolchain> {
    let config = lab.config_for(std::slice::from_ref(case));
    let tools = config.needs.clone().and(Needs::new([Tool::Llc, Tool::Opt], [])).tools;
    let toolchain = match spec {
        Spec::Release(wanted) if !lab.builds_releases() => match release::get(lab.cx, *wanted, &tools) {
            Err(Error::Input(_)) if matches!(wanted, Release::Exact(_)) => {
                release::get(lab.cx, Release::Major(wanted.major()), &tools)?
            }
            other => other?,
        },
        _ => lab.toolchain(spec, &config)?,
    };
    if matches!(spec, Spec::Release(wanted) if toolchain.record.version.is_some_and(|it| !wanted.admits(it))) {
        note!("the prebuilt {} stands in for the {expected} end, except in the search of its source", toolchain.label);
    }
    let seen = lab::cell_of(lab.cx, case, &toolchain, None)?.seen;
    if seen.verdict != expected {
        let why = seen.why().map_or(String::new(), |why| format!(" ({why})"));
        bad_input!(
            "{} is {} with {}{why}; give --{expected} a toolchain on which it is {expected}",
            case.name,
            seen.verdict,
            toolchain.label
        );
    }
    Ok(toolchain)
}

fn keep_alone(whereabouts: &Whereabouts, toolchain: &Toolchain, out: &Path) -> Result<Option<String>> {
    let Some((alone, pass)) = whereabouts.alone.as_ref().zip(whereabouts.pass.as_ref()) else { return Ok(None) };
    let file = std::path::absolute(out.join(format!(
        "before-{}.{}",
        pass.replace(|c: char| !c.is_ascii_alphanumeric(), "-"),
        alone.extension
    )))?;
    files::write_atomically(&file, alone.input.as_bytes())?;
    let program = toolchain.tools.get(&alone.tool).map_or(alone.tool.to_string(), quote);
    Ok(Some(format!("{program} {} {} -o -", Vec::from_iter(alone.flags.iter().map(quote)).join(" "), quote(file))))
}

fn find_lines(lab: &Lab, case: &Case, request: &Request, [bad, good]: &[Tree; 2], located: &mut Located) -> Result<()> {
    let versions = [bad.stated_version()?, good.stated_version()?];
    let has_a_base = versions
        .map(|version| version.is_some_and(|it| debian::bases().contains(&it) || lab.bases.version() == Some(it)));
    let from_the_good_end =
        has_a_base == [false, true] && bad.name.parse::<crate::base::Version>().is_ok() && !lab.builds_releases();
    let (home, away, wanted) = if from_the_good_end { (good, bad, Verdict::Bad) } else { (bad, good, Verdict::Good) };
    let (config, pass) = (lab.config_for(std::slice::from_ref(case)), located.whereabouts.pass.clone());
    let finding = code::Search { lab, case, config, home, away, wanted, pass }.run()?;
    (located.changes, located.suspects) = (finding.changes.clone(), finding.suspects.clone());
    if finding.changes.is_empty() {
        located.reason = Some("no change that was tried flips the verdict".into());
        return Ok(());
    }
    note!("located, after {} compile(s): {}", build::compiles(), finding.functions());
    located.diff = Some(String::from_utf8_lossy(&finding.diff).into_owned());
    let (commits, is_newer) =
        or_nothing(history(lab, [bad, good], &finding))?.unwrap_or((Vec::new(), versions[1] > versions[0]));
    located.commits = commits.iter().map(Oid::to_string).collect();
    if from_the_good_end {
        located.reason = Some(format!(
            "{} has no base, so these lines were carried onto {}, where they bring the bug; no patch is made",
            bad.name, good.name
        ));
    } else if !request.no_verify {
        let problem =
            Problem::of_case(lab, bad.clone(), case, &[], Lead::Lines { finding: &finding, from: good, is_newer });
        located.patches = problem.solve(&Judge { out: &request.out, memory: Memory::RunAfresh })?;
        if let Some(whole) = finding.whole.as_ref().filter(|_| located.patches[0].name.ends_with(WHOLE)) {
            located.diff = Some(String::from_utf8_lossy(whole).into_owned());
        }
    }
    Ok(())
}

/// The commits that made the lines, and whether the good end is the newer one, if the repository has both ends.
fn history(lab: &Lab, ends: [&Tree; 2], finding: &Finding) -> Result<Option<(Vec<Oid>, bool)>> {
    let Some(repository) = &lab.repository else { return Ok(None) };
    let commit = |tree: &Tree| {
        repository.resolve(&format!("llvmorg-{}", tree.name)).or_else(|_| repository.resolve(&tree.name)).ok()
    };
    let [Some(bad), Some(good)] = ends.map(commit) else { return Ok(None) };
    let (parted, mut commits) = (repository.merge_base(bad, good)?, Vec::new());
    for end in [bad, good].into_iter().filter(|&end| end != parted) {
        commits.extend(finding.commits(lab, repository, &repository.line(parted, end)?)?);
    }
    let is_newer = commits.first().map_or(parted == bad, |&commit| repository.contains(good, commit));
    Ok(Some((commits, is_newer)))
}
