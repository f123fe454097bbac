//! Asks NVIDIA's own tools about a case: nvcc for its answer, and ptxas to assemble its PTX.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Serialize;

use super::steps;
use crate::base::{Context, Process, Result, bad_environment, bad_input, regex};
use crate::case::{Case, Ending, Word, written};
use crate::toolchain::Toolchain;

const TIMEOUT: Duration = Duration::from_secs(120);

pub struct Nvidia {
    nvcc: PathBuf,
    ptxas: PathBuf,
    /// The GPUs that this SDK still knows, by their number.
    gpus: Vec<u32>,
}

#[derive(Clone, Serialize)]
pub struct Answer {
    pub accepts: bool,
    /// The first complaint.
    pub message: Option<String>,
}

#[derive(Serialize)]
pub struct Comparison {
    pub case: String,
    pub toolchain: String,
    /// Whether the toolchain accepts the case.
    pub accepts: bool,
    pub nvcc: Option<Answer>,
    pub ptxas: Option<Answer>,
}

impl Nvidia {
    pub fn find(cx: &Context, nvcc: &Path) -> Result<Self> {
        let Ok(nvcc) = which::which(nvcc) else {
            bad_input!(
                "there is no program {}; PyPI has nvcc in nvidia-cuda-nvcc, with nvidia-cuda-cccl",
                nvcc.display()
            );
        };
        let nvcc = fs_err::canonicalize(nvcc)?;
        let listed = Process::new(&nvcc).arg("--list-gpu-code").output()?;
        let mut gpus: Vec<u32> = listed.lines().filter_map(|line| line.strip_prefix("sm_")?.parse().ok()).collect();
        gpus.sort_unstable();
        let nvidia = Self { ptxas: nvcc.with_file_name("ptxas"), nvcc, gpus };
        // An nvcc that rejects everything would seem to agree with every rejection.
        let control = nvidia.ask(cx, &nvidia.nvcc, ["-x", "cu", "-ptx", "/dev/null"].map(String::from).into())?;
        if let Some(message) = control.message.filter(|_| !control.accepts) {
            bad_environment!("{} rejects an empty file ({message}); mend its installation", nvidia.nvcc.display());
        }
        Ok(nvidia)
    }

    /// One comparison for each toolchain that can run the case, if either tool has anything to say.
    pub fn compare(&self, cx: &Context, case: &Case, toolchains: &[&Toolchain]) -> Result<Vec<Comparison>> {
        let ask_nvcc = |words: &Vec<Word>| {
            let mut arguments = written(words, &case.folder, Path::new(""));
            arguments.extend(["-x", "cu", "-ptx", "-rdc=true"].map(String::from));
            self.ask(cx, &self.nvcc, arguments)
        };
        let nvcc = case.nvcc.as_ref().map(ask_nvcc).transpose()?;
        let mut comparisons = Vec::new();
        for toolchain in toolchains {
            let ran = steps::on_inputs(cx, case, toolchain)?;
            let accepts = ran.ending() == Some(Ending::Success);
            let ptxas = if accepts { self.assemble(cx, &ran.output)? } else { None };
            if nvcc.is_some() || ptxas.is_some() {
                let (case, toolchain) = (case.name.clone(), toolchain.label.clone());
                comparisons.push(Comparison { case, toolchain, accepts, nvcc: nvcc.clone(), ptxas });
            }
        }
        Ok(comparisons)
    }

    /// `None` if the output is not PTX.
    fn assemble(&self, cx: &Context, output: &str) -> Result<Option<Answer>> {
        let target = regex(r"(?m)^\.target sm_(\d+)(\w*)");
        let Some(found) = target.captures(output) else { return Ok(None) };
        // PTX runs on any later GPU, and each SDK drops the oldest ones.
        let later = self.gpus.iter().find(|&&gpu| found[1].parse().is_ok_and(|wanted: u32| gpu >= wanted));
        let gpu = format!("sm_{}{}", later.map_or(found[1].to_owned(), u32::to_string), &found[2]);
        let scratch = cx.store.scratch()?;
        let file = scratch.path().join("case.ptx");
        fs_err::write(&file, output)?;
        self.ask(cx, &self.ptxas, vec!["--compile-only".into(), "--gpu-name".into(), gpu, file.display().to_string()])
            .map(Some)
    }

    fn ask(&self, cx: &Context, program: &Path, arguments: Vec<String>) -> Result<Answer> {
        let scratch = cx.store.scratch()?;
        let limits = cx.config.limits(TIMEOUT);
        let process = Process::new(program).args(arguments).arg("-o").arg(scratch.path().join("out"));
        let finished = process.limited(limits).run()?;
        let with = |word| finished.stderr.lines().find(|line| line.contains(word));
        let message = with("error").or_else(|| with("warning")).or_else(|| finished.stderr.lines().next());
        let silent = (!finished.succeeded()).then_some("it stopped without a message");
        Ok(Answer { accepts: finished.succeeded(), message: message.or(silent).map(str::to_owned) })
    }
}
