//! Makes a case that compiles a file to the GPU's assembly, whatever its flags stop at.

use std::path::Path;

use super::target::{offload_language, oldest_ptx, targets_in};
use super::{Case, Condition, Question, Target, Tool, loose};
use crate::base::{Result, bad_input, patterns};

patterns! {
    /// With these a compiler writes an object, or leaves code generation to the link.
    OTHER_OUTPUT = r"^(-c|-S|-emit-obj|--?filetype=\w+|-f(offload-)?lto(=\w+)?)$";
    NAMES_AN_SDK = r"^--(cuda|rocm|hip|(hip|rocm)-device-lib|libomptarget-\w+-bc)-path\b";
}

/// Where the flags come from, which says whether an SDK is at hand.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    /// They use one only if they name it.
    Typed,
    /// They are a build's, and find whatever that finds.
    Build,
}

impl Question {
    pub fn assembly_case(&self, name: &str, origin: Origin) -> Result<Case> {
        let tool = self.tool.unwrap_or(loose::usual_tool(Path::new(name)));
        if ![Tool::Clang, Tool::Llc].contains(&tool) {
            bad_input!("{tool} writes no assembly, so there is nothing to measure; use clang or llc");
        }
        let mut flags = Vec::from_iter(self.flags.iter().filter(|flag| !OTHER_OUTPUT.is_match(flag)).cloned());
        if tool == Tool::Clang {
            if flags.first().is_none_or(|flag| flag != "-cc1") {
                aim_the_driver(&mut flags, Path::new(name), origin);
            }
            flags.push("-S".into());
        }
        let case = Self { flags, matching: None, ..self.clone() }.loose_case(name, Condition::Success)?;
        // What a success comes to is for its numbers to say, and any failure is some other bug.
        Ok(Case { good: Vec::new(), ..case })
    }
}

fn aim_the_driver(flags: &mut Vec<String>, file: &Path, origin: Origin) {
    let clues = [&flags[..], &[format!(".{}", file.extension().unwrap_or_default().display())]].concat();
    let has = |part: &str| clues.iter().any(|flag| flag.contains(part));
    let (targets, language) = (targets_in(&clues), offload_language(&clues));
    // For AMDGPU, relocatable code is bitcode.
    flags.retain(|flag| flag != "-fgpu-rdc" || !targets.contains(&Target::Amdgcn));
    let offloads = language.is_some() || (has("-fopenmp") && (has("--offload-arch") || has("-fopenmp-targets")));
    flags.extend((offloads && !has("-device-only")).then(|| "--cuda-device-only".into()));
    if origin == Origin::Build || targets.is_empty() || clues.iter().any(|flag| NAMES_AN_SDK.is_match(flag)) {
        return;
    }
    flags.push("-nogpulib".into());
    flags.extend(language.map(|_| "-nogpuinc".into()));
    if targets == [Target::Nvptx64] && !has("+ptx") {
        let gpu = clues.iter().find_map(|flag| Some(flag.split_once("sm_")?.1));
        flags.extend(["-Xclang".into(), "-target-feature".into(), "-Xclang".into(), oldest_ptx(gpu)]);
    }
}
