//! `patch repair`: a fix made of table entries.

use std::path::PathBuf;

use clap::Args;

use super::{Patches, generate};
use crate::base::{Context, Release, Result, bad_input};
use crate::case::Question;
use crate::fix::Judge;
use crate::fix::repair::{Repaired, repair};
use crate::lab::{self, Lab, Memory, Sources};
use crate::toolchain::{Spec, debian};

#[derive(Args)]
pub struct Request {
    #[arg(value_name = "RECIPE/CASE|FILE")]
    subject: String,
    /// The release or revision to patch [default: HEAD of --repo, or 22.1.8]
    #[arg(short, long, value_name = "TOOLCHAIN")]
    toolchain: Option<String>,
    /// Where the verified patch goes
    #[arg(long, value_name = "DIR", default_value = generate::OUT)]
    out: PathBuf,
    /// Stop at the entries, and do not have them judged as a patch
    #[arg(long)]
    no_verify: bool,
    #[command(flatten)]
    sources: Sources,
    #[command(flatten)]
    patches: Patches,
    #[command(flatten)]
    question: Question,
}

pub fn run(cx: &Context, request: &Request) -> Result<Repaired> {
    let lab = &Lab::open(cx, &request.sources, &request.patches.names)?;
    let mut cases = lab.anchored(request.question.cases(cx, std::slice::from_ref(&request.subject))?, None)?;
    if cases.len() > 1 {
        bad_input!("a repair takes one case: RECIPE/CASE with --target, a lit test, or a file with --bad-if");
    }
    let spec = match (&request.toolchain, &lab.repository) {
        (None, None) => Spec::Release(Release::Exact(lab.bases.version().unwrap_or_else(debian::newest_base))),
        (name, _) => lab.spec(name.as_deref())?,
    };
    let (tree, mut case) = (lab.tree(&spec)?, cases.remove(0));
    if case.is_lit_test {
        case = lab::failing_command(cx, &case, &lab.build(&tree, &lab.config_for(std::slice::from_ref(&case)))?)?;
    }
    let judge = Judge { out: &request.out, memory: Memory::RunAfresh };
    repair(lab, tree, &case, Some(&judge).filter(|_| !request.no_verify))
}
