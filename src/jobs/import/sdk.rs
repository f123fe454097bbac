//! Makes a CUDA or HIP command that needs no SDK, and compiles for one GPU.

use regex::bytes::Regex;

use super::command::Command;
use crate::base::{Result, bad_input};
use crate::case::{Target, Tool};

/// What the SDK's headers would have declared.
pub const PRELUDE: (&str, &str) = ("prelude.h", include_str!("../../../recipes/build/prelude.h"));
pub const NO_HEADERS: [&str; 2] = ["-nocudainc", "-nogpuinc"];
pub const HOST_ONLY: [&str; 2] = ["--cuda-host-only", "--offload-host-only"];

/// The oldest PTX that each generation of GPU takes. With no SDK, Clang's default is older still.
const PTX: [(u32, u32); 4] = [(75, 63), (86, 71), (90, 80), (u32::MAX, 87)];

pub fn language(command: &Command, extension: &str) -> Option<Target> {
    let is = |name: &str, ending: &str| extension == ending || command.has(&[name, &format!("-x{name}")]);
    let target = if is("hip", "hip") { Some(Target::Amdgcn) } else { is("cuda", "cu").then_some(Target::Nvptx64) };
    target.filter(|_| command.tool == Tool::Clang && !command.has(&["-cc1"]))
}

/// For one side, and as far as assembly. `None` if that is the command as it is.
pub fn without(command: &Command, extension: &str) -> Option<Command> {
    let target = language(command, extension)?;
    let mut flags = Vec::from_iter(command.flags.iter().filter(|flag| *flag != "-c").cloned());
    let sides = ["--cuda-device-only", "--offload-device-only", HOST_ONLY[0], HOST_ONLY[1]];
    for spellings in [&NO_HEADERS[..], &["-nocudalib", "-nogpulib"], &sides, &["-S", "-fsyntax-only"]] {
        flags.extend((!command.has(spellings)).then(|| spellings[0].into()));
    }
    if target == Target::Nvptx64 && !command.has(&HOST_ONLY) && !flags.iter().any(|flag| flag.contains("+ptx")) {
        let number =
            |flag: &String| flag.split_once("=sm_")?.1.trim_end_matches(char::is_alphabetic).parse::<u32>().ok();
        let generation = flags.iter().find_map(number).unwrap_or_default();
        let ptx = PTX.iter().find(|(newest, _)| generation <= *newest)?.1;
        flags.extend(["-Xclang", "-target-feature", "-Xclang", &format!("+ptx{ptx}")].map(String::from));
    }
    (flags != command.flags).then(|| Command { flags, ..command.clone() })
}

/// The source less the includes that the prelude stands in for.
pub fn for_prelude(source: &[u8]) -> Vec<u8> {
    let include = Regex::new(r#"(?m)^[ \t]*#\s*include\s*[<"](cuda|cuda_runtime|hip/hip_runtime)\.h[>"]"#);
    include.expect("a constant pattern").replace_all(source, b"// $0").into_owned()
}

/// Whether an error is what a use of some other part of the SDK would give.
pub fn may_be_missed(message: &str) -> bool {
    ["undeclared identifier", "unknown type name", "no template named"].iter().any(|sign| message.contains(sign))
}

/// Leaves one GPU among the words of a command: the user's choice, or the only one.
pub fn choose_gpu(words: &mut Vec<String>, choice: Option<&str>) -> Result<()> {
    let gpus_in = |word: &str| {
        ["--offload-arch=", "--cuda-gpu-arch="].iter().find_map(|flag| word.strip_prefix(flag)).map(str::to_owned)
    };
    let gpus = Vec::from_iter(words.iter().filter_map(|word| gpus_in(word))).join(",");
    match choice {
        Some(gpu) if !gpus.is_empty() => {
            words.retain(|word| gpus_in(word).is_none());
            words.push(format!("--offload-arch={gpu}"));
        }
        Some(gpu) if !words.iter().any(|word| word.ends_with(gpu)) => {
            bad_input!("the command does not compile for {gpu}; leave out the arch, or give the flags after --")
        }
        None if gpus.contains(',') => {
            bad_input!("the command compiles for {gpus}; choose one with --target TARGET:ARCH")
        }
        _ => {}
    }
    Ok(())
}
