//! `check`: cases by toolchains.

use std::path::PathBuf;

use clap::Args;
use serde::{Deserialize, Serialize};

use super::{Patches, Script, Toolchains};
use crate::base::{Context, Result};
use crate::case::{Question, Verdict};
use crate::lab::{Lab, Matrix, Memory, Sources};
use crate::run::nvidia::{Comparison, Nvidia};

#[derive(Clone, Default, Serialize, Deserialize, Args)]
#[serde(default)]
pub struct Request {
    /// Recipes, lit tests, folders of lit tests, or files with --bad-if [default: all recipes]
    #[arg(value_name = "RECIPE[/CASE]|FILE")]
    pub subjects: Vec<String>,
    /// Also ask nvcc about the CUDA cases, and have the ptxas beside it assemble any PTX
    #[arg(long, value_name = "PROGRAM", num_args = 0..=1, require_equals = true, default_missing_value = "nvcc")]
    pub nvcc: Option<PathBuf>,
    #[command(flatten)]
    pub script: Script,
    #[command(flatten)]
    pub toolchains: Toolchains,
    #[command(flatten)]
    pub sources: Sources,
    #[command(flatten)]
    pub patches: Patches,
    #[command(flatten)]
    pub question: Question,
}

#[derive(Serialize)]
pub struct Checked {
    #[serde(flatten)]
    pub matrix: Matrix,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub nvidia: Option<Vec<Comparison>>,
    #[serde(skip)]
    pub patch_does_not_build: bool,
}

pub fn run(cx: &Context, request: &Request) -> Result<Checked> {
    let cases = request.question.cases_under(cx, &request.subjects, request.script.program.as_deref())?;
    let lab = Lab::open(cx, &request.sources, &request.patches.names)?;
    let names = &request.toolchains.names;
    let cases = lab.anchored(cases, names.first().map(String::as_str))?;
    let nvidia = request.nvcc.as_ref().map(|nvcc| Nvidia::find(cx, nvcc)).transpose()?;
    let matrix = Matrix::run(&lab, &cases, &lab.specs(names)?, Memory::RunAfresh)?;
    let compare = |nvidia: Nvidia| -> Result<_> {
        let mut comparisons = Vec::new();
        for (case, row) in cases.iter().zip(&matrix.rows) {
            let testable = matrix.subjects.iter().zip(row).filter(|(_, cell)| cell.seen.verdict != Verdict::Untestable);
            let toolchains = Vec::from_iter(testable.filter_map(|(subject, _)| subject.toolchain()));
            comparisons.extend(nvidia.compare(cx, case, &toolchains)?);
        }
        Ok(comparisons)
    };
    let is_broken = matrix.subjects.iter().any(|subject| subject.toolchain().is_none());
    Ok(Checked {
        nvidia: nvidia.map(compare).transpose()?,
        patch_does_not_build: is_broken && !lab.patches.is_empty(),
        matrix,
    })
}
