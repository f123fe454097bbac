//! What one compiler makes of each function on each GPU.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::batch::{self, Compiler};
use super::table::{self, Function, Gpu};
use super::{Fault, Kind, assembler};
use crate::base::{Context, Error, Result, bad_environment, bad_input, digest, note};
use crate::case::{Metric, Target, Tool};
use crate::run::assembly::{self, change};
use crate::run::ptx::Module;
use crate::run::results::{self, Plans, Trial};
use crate::toolchain::Toolchain;

/// Functions that are folded together, and compiled together until one fails.
const CHUNK: usize = 160;
/// For each function, and for one with buffers, whose operation some other has had with more.
const INPUTS: usize = 64;
const INPUTS_WITH_BUFFERS: usize = 12;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Cell {
    pub fault: Option<Fault>,
    /// If it compiled, a digest of its code.
    pub code: Option<String>,
    pub instructions: u64,
    /// Whether its results have been compared.
    pub was_run: bool,
}

/// By each GPU's place and each function's. A function that the compiler cannot read has no cell.
pub type Cells = BTreeMap<(usize, usize), Cell>;

#[derive(Clone, Copy)]
pub struct Sweep<'a> {
    pub cx: &'a Context,
    pub toolchain: &'a Toolchain,
    /// More for `llc`.
    pub options: &'a [String],
    pub gpus: &'a [Gpu],
    pub functions: &'a [&'a Function],
    /// Of the same functions on the same GPUs. Where the code is as it was there, so is the rest of the cell.
    pub earlier: Option<&'a Cells>,
}

/// Those that the toolchain knows, some of them with an older PTX.
pub fn usable(cx: &Context, toolchain: &Toolchain, wanted: Vec<Gpu>) -> Result<Vec<Gpu>> {
    if !toolchain.tools.contains_key(&Tool::Llc) {
        bad_input!("{} has no llc, which a sweep runs; choose another toolchain", toolchain.label);
    }
    let complaint = |gpu: &Gpu| -> Result<Option<String>> {
        let finished = Compiler { cx, toolchain, gpu, options: &[], functions: &[] }.run(&[], &[])?;
        Ok((!finished.succeeded() || !finished.stderr.is_empty())
            .then(|| finished.stderr.lines().next().unwrap_or_default().into()))
    };
    let mut gpus = Vec::new();
    for gpu in wanted {
        match (complaint(&gpu)?, gpu.at_its_oldest()) {
            (None, _) => gpus.push(gpu),
            (_, older) if complaint(&older)?.is_none() => gpus.push(older),
            (Some(said), _) => note!("{} is left out with {}: {said}", gpu.label(), toolchain.label),
        }
    }
    if gpus.is_empty() {
        bad_input!("{} compiles for none of those GPUs; give --target one that it knows", toolchain.label);
    }
    Ok(gpus)
}

impl Sweep<'_> {
    fn compiler(&self, gpu: usize) -> Compiler<'_> {
        Compiler {
            cx: self.cx,
            toolchain: self.toolchain,
            gpu: &self.gpus[gpu],
            options: self.options,
            functions: self.functions,
        }
    }

    /// `is_wanted` takes a cell's place.
    pub fn run(&self, is_wanted: impl Fn((usize, usize)) -> bool + Sync) -> Result<Cells> {
        let all = Vec::from_iter(0..self.functions.len());
        let chunks =
            self.cx.in_parallel("batches", all.chunks(CHUNK).collect(), |chunk| self.of_chunk(chunk, &is_wanted))?;
        let (mut cells, mut forms) = (Cells::new(), BTreeMap::<usize, BTreeMap<_, _>>::new());
        for (place, cell, own) in chunks.into_iter().flatten() {
            cells.insert(place, cell);
            forms.entry(place.0).or_default().extend(own.map(|own| (place.1, own)));
        }
        let refused = self.cx.in_parallel(
            "GPUs",
            forms.into_iter().filter(|it| !it.1.is_empty()).collect(),
            |(gpu, forms)| match assembler::faults(&self.compiler(gpu), &forms) {
                Err(Error::Environment(cause)) => {
                    note!("the PTX for {} is not assembled: {cause}", self.gpus[gpu].arch);
                    Ok(Vec::new())
                }
                faults => Ok(Vec::from_iter(faults?.into_iter().map(|(function, fault)| ((gpu, function), fault)))),
            },
        )?;
        for (place, fault) in refused.into_iter().flatten() {
            cells.entry(place).or_default().fault = Some(fault);
        }
        Ok(cells)
    }

    /// Each cell, with the forms of its instructions if it is PTX that has not been judged before.
    fn of_chunk(&self, chunk: &[usize], is_wanted: &impl Fn((usize, usize)) -> bool) -> Result<Vec<Judged>> {
        let (mut cells, mut plans) = (Vec::new(), None);
        for gpu in 0..self.gpus.len() {
            let compiled = self
                .compiler(gpu)
                .compile(&Vec::from_iter(chunk.iter().copied().filter(|&it| is_wanted((gpu, it)))))?;
            for (index, fault) in compiled.faults.into_iter().filter(|(_, fault)| fault.is_some()) {
                cells.push(((gpu, index), Cell { fault, ..Cell::default() }, None));
            }
            for output in &compiled.outputs {
                let mut module = None;
                for function in assembly::functions(output) {
                    let Some(place) = batch::index(&function.name).map(|index| (gpu, index)) else { continue };
                    let code = Some(digest::of_bytes(change::renumbered(&function.code).as_bytes()));
                    let mut cell =
                        Cell { code, instructions: function.metrics[&Metric::Instructions], ..Cell::default() };
                    let same = self.earlier.and_then(|cells| cells.get(&place)).filter(|old| old.code == cell.code);
                    if same.is_some() || self.gpus[gpu].target != Target::Nvptx64 {
                        cells.push((place, same.cloned().unwrap_or(cell), None));
                        continue;
                    }
                    if plans.is_none() {
                        plans = Some(self.plans(chunk)?);
                    }
                    let plan = plans
                        .iter()
                        .flatten()
                        .find(|(name, _)| *name == function.name)
                        .and_then(|it| it.1.as_ref().ok());
                    match plan.map(|plan| plan.try_on(module.get_or_insert_with(|| Module::parse(output)))) {
                        Some(Trial::Wrong(account)) => {
                            let message = account.replacen(&function.name, "f", 1);
                            (cell.fault, cell.was_run) = (Some(Fault { kind: Kind::WrongResult, message }), true);
                        }
                        trial => cell.was_run = matches!(trial, Some(Trial::Right)),
                    }
                    cells.push((place, cell, Some(assembler::forms_in(&function.code))));
                }
            }
        }
        Ok(cells)
    }

    fn plans(&self, chunk: &[usize]) -> Result<Plans> {
        let module =
            table::module(chunk.iter().map(|&index| (batch::name(index), self.functions[index])), Target::Nvptx64);
        results::plans(self.cx, module.as_bytes(), [INPUTS, INPUTS_WITH_BUFFERS])?
            .or_else(|reason| bad_environment!("{reason}"))
    }
}

type Judged = ((usize, usize), Cell, Option<BTreeSet<String>>);
