//! Cuts PTX and AMDGPU's assembly into functions.

use super::Function;
use crate::base::patterns;
use crate::case::Metric;

patterns! {
    PTX_HEADING = r"^(?:\.\w+\s+)*?\.(entry|func)\s+(?:\.attribute\(.*?\)\)\s*)?(?:\([^)]*\)\s*)?([\w$%.]+)";
}

/// Only AMDGPU's assembly has one of these.
const OF_AMDGPU: [&str; 4] = [".amdgcn_target", ".amd_amdgpu_isa", ".AMDGPU.config", ".AMDGPU.csdata"];

/// Lines that place code, describe it for a debugger, or count its virtual registers.
const NOISE: [&str; 12] = [
    ".loc ",
    ".file ",
    ".cfi_",
    ".section ",
    ".text",
    ".reg ",
    ".Ltmp",
    ".Lfunc_begin",
    "$L__tmp",
    "$L__func_",
    "Ltmp",
    "Lfunc_",
];

/// The comments that follow a function. A later one replaces an earlier.
const COMMENTS: [(&str, Metric); 6] = [
    ("NumSgprs", Metric::Sgprs),
    ("TotalNumSgprs", Metric::Sgprs),
    ("NumVgprs", Metric::Vgprs),
    ("TotalNumVgprs", Metric::Vgprs),
    ("ScratchSize", Metric::Scratch),
    ("Occupancy", Metric::Occupancy),
];

impl Function {
    fn named(name: &str, is_kernel: bool) -> Self {
        Self { name: name.into(), is_kernel, metrics: [(Metric::Instructions, 0)].into(), ..Self::default() }
    }

    fn push(&mut self, line: &str, instructions: usize) {
        let line = line.replace(" \t", " ").replace('\t', " ");
        if !line.is_empty() && !NOISE.iter().any(|start| line.starts_with(start)) {
            self.code.extend([&*line, "\n"]);
            *self.metrics.entry(Metric::Instructions).or_default() += instructions as u64;
        }
    }
}

pub fn ptx(assembly: &str) -> Vec<Function> {
    let (mut functions, mut open, mut depth) = (Vec::new(), None::<Function>, 0);
    for line in assembly.lines().map(|line| line.split_once("//").map_or(line, |(code, _)| code).trim()) {
        if open.is_none() {
            open = PTX_HEADING.captures(line).map(|found| Function::named(&found[2], &found[1] == "entry"));
        }
        let Some(function) = &mut open else { continue };
        let count = |sign| memchr::memchr_iter(sign, line.as_bytes()).count();
        let is_code = !line.starts_with('.') && !line.contains(".callprototype");
        function.push(line, if is_code { count(b';') } else { 0 });
        let was_outside = depth == 0;
        depth = (depth + count(b'{')).saturating_sub(count(b'}'));
        match (was_outside, depth) {
            // A declaration.
            (true, 0) if line.ends_with(';') => open = None,
            (false, 0) => functions.extend(open.take()),
            _ => {}
        }
    }
    functions
}

pub fn amdgpu(assembly: &str) -> Vec<Function> {
    let (mut functions, mut is_inside) = (Vec::<Function>::new(), false);
    if !OF_AMDGPU.iter().any(|sign| assembly.contains(sign)) {
        return functions;
    }
    for line in assembly.lines().map(str::trim_ascii) {
        if let Some(name) = line.strip_prefix(".type").and_then(|rest| rest.split_once(",@function")) {
            functions.push(Function::named(name.0.trim().trim_matches('"'), false));
            is_inside = true;
        } else if line.starts_with(".Lfunc_end") {
            is_inside = false;
        } else if let Some(function) = functions.last_mut() {
            function.is_kernel |= line.starts_with(".amdhsa_kernel ") || line == "; Kernel info:";
            if is_inside {
                let code = line.split_once(';').map_or(line, |(code, _)| code).trim_ascii();
                let is_instruction = !code.starts_with('.') && !code.ends_with(':') && !code.contains(" = ");
                function.push(code, is_instruction.into());
            } else if let Some((key, value)) = line.strip_prefix("; ").and_then(number) {
                function.metrics.extend(COMMENTS.iter().find(|(name, _)| *name == key).map(|it| (it.1, value)));
            }
        }
    }
    add_metadata(assembly, &mut functions);
    functions
}

/// Only the metadata counts spills, and has numbers where a comment has a formula. Its kernels are in the code's order.
fn add_metadata(assembly: &str, functions: &mut [Function]) {
    let blocks = assembly.split("\namdhsa.kernels:").skip(1).filter_map(|rest| rest.split("\namdhsa.").next());
    let entries = blocks.flat_map(|block| block.split("\n  - ").skip(1));
    for (entry, kernel) in entries.zip(functions.iter_mut().filter(|function| function.is_kernel)) {
        for (key, value) in entry.lines().filter_map(|line| number(line.strip_prefix("    .")?)) {
            match key {
                "vgpr_count" => drop(kernel.metrics.insert(Metric::Vgprs, value)),
                "sgpr_count" => drop(kernel.metrics.insert(Metric::Sgprs, value)),
                "private_segment_fixed_size" => drop(kernel.metrics.insert(Metric::Scratch, value)),
                "sgpr_spill_count" | "vgpr_spill_count" => *kernel.metrics.entry(Metric::Spills).or_default() += value,
                _ => {}
            }
        }
    }
}

/// Of `name: 12`.
fn number(line: &str) -> Option<(&str, u64)> {
    let (key, value) = line.split_once(':')?;
    Some((key, value.trim().parse().ok()?))
}

#[test]
fn a_ptx_function_is_neither_a_declaration_nor_ended_by_a_brace_inside_it() {
    let text = ".extern .func (.param .b32 r) g\n(\n.param .b32 a\n)\n;\n.visible .entry k(\n)\n{\n.reg .b32 %r<2>;\n\
                {\nmov.b64 {%r1, %r2}, 1; // }\n}\n.loc 1 2 3\nret;\n}\n.func (.param .b8 r[2]) f()\n{\nret;\n}\n";
    let summary = |it: Function| (it.name, it.is_kernel, it.metrics[&Metric::Instructions], it.code.lines().count());
    let found = Vec::from_iter(ptx(text).into_iter().map(summary));
    assert_eq!(found, [("k".into(), true, 2, 8), ("f".into(), false, 1, 4)]);
}
