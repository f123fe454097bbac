//! `warpwatch bisect`.

use std::path::Path;

use serde_json::json;

use super::{Answer, args, check, provider};
use crate::Context;
use crate::bisect::oracle::{Oracle, Script};
use crate::bisect::{Bisection, Outcome, commits, releases};
use crate::check::{Matrix, Memory};
use crate::error::{Result, bad_input};
use crate::provide::Provider;
use crate::recipe::Case;
use crate::recipe::loose::Condition;
use crate::report::terminal;
use crate::toolchain::{Release, Spec};

pub fn run(cx: &Context, args: &args::Bisect) -> Result<Answer> {
    // A script is its own condition, and the file only says what to build.
    let condition = args.question.bad_if.or(args.script.as_ref().map(|_| Condition::Crash));
    let cases = check::cases(cx, std::slice::from_ref(&args.subject), &args.question, condition)?;
    let script = args.script.as_deref().map(|program| script(program, !args.no_build)).transpose()?;
    let provider = provider(cx, &args.sources, &args.patches.names)?;
    let found = match (ends(args, provider.repository.is_some())?, &provider.repository) {
        ([Spec::Release(one), Spec::Release(other)], _) if script.is_none() => {
            over_releases(&provider, &cases, one, other)?
        }
        ([Spec::Revision(good), Spec::Revision(bad)], Some(repository)) => {
            let (good, bad) = (repository.resolve(&good)?, repository.resolve(&bad)?);
            repository.line(good, bad)?;
            let case = commits::choose_case(&provider, &cases, good, bad)?;
            commits::bisect(repository, Oracle::new(&provider, case, script.as_ref()), good, bad)?
        }
        _ => bad_input!(
            "the ends must be two releases or, with --repo, two revisions; there a release is a tag such as llvmorg-22.1.8, and git:22 is a branch"
        ),
    };
    Ok(Answer { text: terminal::bisection(&found), json: json!(found), finding: found.outcome != Outcome::Found })
}

fn ends(args: &args::Bisect, have_repository: bool) -> Result<[Spec; 2]> {
    if let Some(range) = &args.range {
        let specs = Spec::parse(range, false)?;
        return Ok([specs[0].clone(), specs[specs.len() - 1].clone()]);
    }
    let parse = |end: &Option<String>| end.as_deref().map(|text| Spec::parse_one(text, have_repository)).transpose();
    Ok(match (parse(&args.good)?, parse(&args.bad)?) {
        (Some(good), Some(bad)) => [good, bad],
        (Some(good @ Spec::Revision(_)), None) => [good, Spec::Revision("HEAD".into())],
        (Some(good), None) if good == Spec::Release(Release::NEWEST) => [good, Spec::Release(Release::OLDEST)],
        (Some(good), None) => [good, Spec::Release(Release::NEWEST)],
        (None, Some(bad)) if bad == Spec::Release(Release::OLDEST) => [Spec::Release(Release::NEWEST), bad],
        (None, Some(bad @ Spec::Release(_))) => [Spec::Release(Release::OLDEST), bad],
        (None, None) if !have_repository => [Release::OLDEST, Release::NEWEST].map(Spec::Release),
        (None, _) => bad_input!(
            "a search over commits needs both ends; add --good, which a search without --repo can help to find"
        ),
    })
}

fn over_releases(provider: &Provider, cases: &[Case], one: Release, other: Release) -> Result<Bisection> {
    if one == other {
        bad_input!("both ends are release {one}; give two different releases");
    }
    let specs: Vec<Spec> = Release::span(one, other).into_iter().map(Spec::Release).collect();
    let matrix = Matrix::run(provider, cases, &specs, Memory::RunAfresh)?;
    Ok(releases::bisect(&matrix.rows, &matrix.subjects))
}

fn script(program: &Path, builds: bool) -> Result<Script> {
    match which::which(std::path::absolute(program)?).or_else(|_| which::which(program)) {
        Ok(program) if has_windows_shebang(&program) => {
            bad_input!("the script {} has CRLF line endings, so it cannot start; save it with LF", program.display())
        }
        Ok(program) => Ok(Script { program, builds }),
        Err(_) => bad_input!(
            "the script {} is missing or not executable; check its path, and `chmod +x` it",
            program.display()
        ),
    }
}

fn has_windows_shebang(program: &Path) -> bool {
    let text = std::fs::read(program).unwrap_or_default();
    text.starts_with(b"#!") && text.split(|&byte| byte == b'\n').next().is_some_and(|line| line.ends_with(b"\r"))
}
