//! `reduce`: a smaller reproducer, in a new file.

use std::path::PathBuf;

use clap::Args;

use super::{Answer, Patches, Script};
use crate::base::{Context, Result, bad_input, files};
use crate::bisect::shrink::Reduction;
use crate::case::{Question, lit};
use crate::lab::{self, Lab, Sources};

#[derive(Args)]
pub struct Request {
    #[arg(value_name = "RECIPE/CASE|FILE")]
    subject: String,
    /// A toolchain with the bug [default: as for `check`]
    #[arg(short, long, visible_alias = "bad", value_name = "TOOLCHAIN")]
    toolchain: Option<String>,
    /// A toolchain on which the result must stay good
    #[arg(long, value_name = "TOOLCHAIN")]
    good: Option<String>,
    /// A new file for the result [default: reduced-NAME]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    #[command(flatten)]
    script: Script,
    #[command(flatten)]
    sources: Sources,
    #[command(flatten)]
    patches: Patches,
    #[command(flatten)]
    question: Question,
}

pub fn run(cx: &Context, request: &Request) -> Result<Answer> {
    let subjects = std::slice::from_ref(&request.subject);
    let cases = request.question.cases_under(cx, subjects, request.script.program.as_deref())?;
    let [case] = &cases[..] else {
        bad_input!("reduce takes one case: RECIPE/CASE with --target, a lit test, or a file with --bad-if");
    };
    let lab = Lab::open(cx, &request.sources, &request.patches.names)?;
    let toolchain = |lab: &Lab, name: Option<&str>| lab.toolchain(&lab.spec(name)?, &lab.config_for(&cases));
    let (bad, unpatched) = (toolchain(&lab, request.toolchain.as_deref())?, lab.unpatched());
    let good = request.good.as_deref().map(|name| toolchain(&unpatched, Some(name))).transpose()?;
    let (case, run_line) = if case.is_lit_test {
        let failing = lab::failing_command(cx, case, &bad)?;
        let line = lit::run_line(&failing);
        (failing, line)
    } else {
        (case.clone(), String::new())
    };
    let reduction = Reduction::new(cx, case, bad, good)?;
    let out = std::path::absolute(request.out.clone().unwrap_or_else(|| reduction.usual_name()))?;
    if out.exists() {
        bad_input!("{} is there already; give --out a new file", out.display());
    }
    let reduced = [run_line.into_bytes(), reduction.run()?].concat();
    files::write_atomically(&out, &reduced)?;
    let [lines_before, lines_after] =
        [fs_err::read(reduction.original())?, reduced].map(|text| String::from_utf8_lossy(&text).lines().count());
    Ok(Answer::Reduced { path: out, lines_before, lines_after, signature: reduction.signature })
}
