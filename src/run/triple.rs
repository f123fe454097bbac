//! Puts a triple such as `amdgpu9.00-amd-amdhsa`, which came with LLVM 23, to a compiler that knows only `amdgcn`.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use regex::Captures;

use crate::base::{note, patterns, regex};
use crate::case::{Tool, gpu_of};
use crate::toolchain::Toolchain;

patterns! {
    /// A flag that takes a triple, what parts it from the value, and the subarchitecture.
    FLAG = r"\B(--?(?:mtriple|march|target|triple|aux-triple|fopenmp-targets|offload-targets))([= \x00])amdgpu(\d[\da-f.]*)?\b";
    STATED = r#"target triple = "(amdgpu[^"]*)""#;
    ANY = r"\bamdgpu(\d+(\.\w+)?)?-(amd|mesa|unknown|)-";
}

/// The words of a command as the toolchain can take them. `stated` has the target lines of the IR that it reads.
pub fn for_toolchain(toolchain: &Toolchain, tool: Tool, mut words: Vec<String>, stated: &str) -> Vec<String> {
    let names_one = words.iter().any(|word| {
        word.trim_start_matches('-')
            .split('=')
            .next()
            .is_some_and(|flag| ["mtriple", "target", "triple"].contains(&flag))
    });
    let stated = STATED.captures(stated).filter(|_| !names_one);
    if (stated.is_none() && !FLAG.is_match(&words.join("\0"))) || knows_it(toolchain) {
        return words;
    }
    let flag = if tool == Tool::Clang { "--target" } else { "-mtriple" };
    words.extend(stated.map(|found| format!("{flag}={}", &found[1])));
    let line = words.join("\0");
    let has_gpu = regex(r"(cpu|arch)[=\x00]").is_match(&line.replace("-march=amd", ""));
    FLAG.replace_all(&line, |found: &Captures| older(found, has_gpu, "\0")).split('\0').map(Into::into).collect()
}

/// lit's substitutions that do the same to a test's RUN lines. A GPU that a line names later wins.
pub fn substitutions(toolchain: &Toolchain, test: &str) -> Vec<(String, String)> {
    let pair =
        |found: Captures| (format!(r"(?<![\w-]){}(?![\w.])", regex::escape(&found[0])), older(&found, false, " "));
    let pairs = BTreeMap::from_iter(FLAG.captures_iter(test).map(pair));
    if pairs.is_empty() || knows_it(toolchain) { Vec::new() } else { Vec::from_iter(pairs) }
}

/// Whether a test has the triple where no substitution reaches, in its IR or in what it expects.
pub fn defeats(toolchain: &Toolchain, test: &str) -> bool {
    test.lines().any(|line| !line.contains("RUN:") && ANY.is_match(line)) && !knows_it(toolchain)
}

fn older(found: &Captures, has_gpu: bool, space: &str) -> String {
    let gpu = found.get(3).and_then(|subarch| gpu_of(subarch.as_str())).filter(|_| !has_gpu);
    let choice = match (gpu, found[1].trim_start_matches('-')) {
        (None, _) | (_, "aux-triple") => String::new(),
        (Some(gpu), "triple") => format!("-target-cpu{space}{gpu}{space}"),
        (Some(gpu), "fopenmp-targets" | "offload-targets") => format!("--offload-arch={gpu}{space}"),
        (Some(gpu), _) => format!("-mcpu={gpu}{space}"),
    };
    format!("{choice}{}{}amdgcn", &found[1], &found[2])
}

/// The compiler is asked, since main had the version 23 on both sides of the change.
fn knows_it(toolchain: &Toolchain) -> bool {
    static ASKED: Mutex<BTreeMap<String, bool>> = Mutex::new(BTreeMap::new());
    *ASKED.lock().unwrap_or_else(PoisonError::into_inner).entry(toolchain.record.id.clone()).or_insert_with(|| {
        let targets = toolchain.targets();
        // Without the back end there is no list to read, and amdgcn suits both.
        let may_be_older = toolchain.record.version.is_some_and(|version| (version.major, version.minor) < (23, 1));
        let is_older = !targets.contains("amdgpu") && (may_be_older || targets.contains("amdgcn"));
        if is_older {
            note!("{} does not know the triple amdgpu, so it is given amdgcn and that triple's GPU", toolchain.label);
        }
        !is_older
    })
}
