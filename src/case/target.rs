//! The GPU targets, and which back ends a command line calls for.

use std::collections::BTreeSet;
use std::str::FromStr;
use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

use super::{Backend, Tool};
use crate::base::regex;

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, clap::ValueEnum, strum::Display,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Target {
    Nvptx64,
    #[serde(alias = "amdgpu")]
    #[value(alias = "amdgpu")]
    Amdgcn,
}

impl Target {
    pub fn backend(self) -> Backend {
        match self {
            Self::Nvptx64 => Backend::Nvptx,
            Self::Amdgcn => Backend::Amdgpu,
        }
    }
}

/// `--target`: a target and perhaps a GPU other than the recipe's.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TargetChoice {
    pub target: Target,
    pub arch: Option<String>,
}

impl FromStr for TargetChoice {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (name, arch) = text.split_once(':').map_or((text, None), |(name, arch)| (name, Some(arch)));
        let gpu = name.strip_prefix("amdgpu").and_then(gpu_of);
        let (name, arch) = if gpu.is_some() { ("amdgpu", arch.or(gpu.as_deref())) } else { (name, arch) };
        let target =
            <Target as clap::ValueEnum>::from_str(name, false).map_err(|_| "the targets are nvptx64 and amdgcn")?;
        if arch.is_some_and(|arch| {
            arch.is_empty() || !arch.chars().all(|c| c.is_ascii_alphanumeric() || "_:+-".contains(c))
        }) {
            return Err("an arch is a name such as sm_90 or gfx942".into());
        }
        Ok(Self { target, arch: arch.map(str::to_owned) })
    }
}

/// The GPU that a subarchitecture of the triple `amdgpu` stands for: `9.0a` is gfx90a, and `9.4` a family.
pub fn gpu_of(subarch: &str) -> Option<String> {
    let (major, minor) = subarch.split_once('.').unwrap_or((subarch, ""));
    match (major.parse::<u8>().ok()?, minor.len()) {
        (9.., 0) => Some(format!("gfx{major}-generic")),
        (_, 1) => Some(format!("gfx{major}-{minor}-generic")),
        (_, 2) => Some(format!("gfx{major}{minor}")),
        _ => None,
    }
}

/// The feature for the oldest PTX that a GPU takes. With no SDK, Clang's default is older still.
pub fn oldest_ptx(gpu: Option<&str>) -> String {
    const BY_GENERATION: [(u32, u32); 6] = [(75, 63), (86, 71), (89, 78), (90, 80), (101, 86), (120, 87)];
    let generation = gpu.and_then(|gpu| gpu.trim_matches(|c: char| !c.is_numeric()).parse().ok()).unwrap_or(0);
    format!("+ptx{}", BY_GENERATION.iter().find(|(newest, _)| generation <= *newest).map_or(88, |it| it.1))
}

static SIGNS: LazyLock<[(Target, Regex); 2]> = LazyLock::new(|| {
    [(Target::Nvptx64, r"nvptx|\bsm_\d"), (Target::Amdgcn, r#"amdgcn|(^|[=" ])amdgpu(\d|\b)|r600|\bgfx\d"#)]
        .map(|(target, signs)| (target, regex(signs)))
});

/// The GPU targets of a command, by its flags, its input's name and any triple that the input states.
pub fn targets_in(words: &[String]) -> Vec<Target> {
    let named: Vec<Target> = SIGNS
        .iter()
        .filter(|(_, signs)| words.iter().any(|word| signs.is_match(word)))
        .map(|(target, _)| *target)
        .collect();
    if named.is_empty() { Vec::from_iter(offload_language(words)) } else { named }
}

/// The back ends that the command can run. Where that is unclear, it is all of them.
pub fn backends_for(tool: Tool, words: &[String], targets: &[Target]) -> BTreeSet<Backend> {
    let has = |flags: &[&str]| words.iter().any(|word| flags.contains(&word.as_str()));
    // Even -emit-llvm asks the back end for costs and passes.
    if tool == Tool::Clang && has(&["-fsyntax-only", "-E"]) {
        return BTreeSet::new();
    }
    if targets.is_empty() {
        return Backend::ALL.into();
    }
    let offloads = offload_language(words).is_some() || words.iter().any(|word| word.starts_with("-fopenmp"));
    let device_only = has(&["--cuda-device-only", "--offload-device-only", "-fcuda-is-device"]);
    let names_host = words.iter().any(|word| word.contains("x86_64")) && !device_only;
    let host = (names_host || (tool == Tool::Clang && offloads && !device_only)).then_some(Backend::X86);
    targets.iter().map(|target| target.backend()).chain(host).collect()
}

/// Whether Clang's driver goes on to run lld on the GPU's code, which for HIP it does even with `-c`.
pub fn links_for_amdgpu(words: &[String], targets: &[Target]) -> bool {
    let has = |flags: &[&str]| words.iter().any(|word| flags.contains(&word.as_str()));
    let stops = has(&["-S", "-E", "-fsyntax-only", "-emit-llvm", "-cc1", "--cuda-host-only", "--offload-host-only"]);
    let is_hip = offload_language(words) == Some(Target::Amdgcn);
    targets.contains(&Target::Amdgcn) && !stops && (!has(&["-c"]) || (is_hip && !has(&["-fgpu-rdc"])))
}

pub(super) fn offload_language(words: &[String]) -> Option<Target> {
    let is = |language: &str, extension: &str| {
        words.iter().any(|word| word.trim_start_matches("-x") == language || word.ends_with(extension))
    };
    if is("hip", ".hip") {
        Some(Target::Amdgcn)
    } else {
        (is("cuda", ".cu") || is("cu", ".cu")).then_some(Target::Nvptx64)
    }
}

#[test]
fn a_command_needs_only_the_back_ends_that_it_can_run() {
    use Backend::*;
    for (tool, line, expected) in [
        (Tool::Llc, "-mtriple=nvptx64 a.ll", &[Nvptx][..]),
        (Tool::Llc, "-mtriple=amdgpu9.00-amd-amdhsa a.ll", &[Amdgpu]),
        (Tool::Llc, "-mtriple amdgpu a.ll", &[Amdgpu]),
        (Tool::Llc, "a.ll", &[Nvptx, Amdgpu, X86]),
        (Tool::Clang, "-fsyntax-only a.cu", &[]),
        (Tool::Clang, "-x hip --cuda-device-only -S -emit-llvm a.cu", &[Amdgpu]),
        (Tool::Clang, "-c a.cu", &[Nvptx, X86]),
        (Tool::Clang, "-fopenmp --offload-arch=gfx906 --offload-arch=sm_70 a.c", &[Nvptx, Amdgpu, X86]),
    ] {
        let words: Vec<String> = line.split(' ').map(str::to_owned).collect();
        assert_eq!(Vec::from_iter(backends_for(tool, &words, &targets_in(&words))), expected, "{line}");
    }
}
