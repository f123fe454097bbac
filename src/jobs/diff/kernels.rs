//! Pairs the functions that two compilers wrote, and puts the worst first.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};
use strum::VariantArray;

use crate::base::{Context, Result};
use crate::case::{Case, Metric, Metrics, Observation};
use crate::run::assembly::change::{self, Row};
use crate::run::assembly::{self, Function, ptxas};
use crate::toolchain::Toolchain;

/// Of one function's difference. More would only make the page slow.
const MOST_ROWS: usize = 1000;

/// A kernel, or a function that the GPU's code calls. A side that lacks it has no numbers.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Kernel {
    pub file: String,
    pub name: String,
    pub changed: bool,
    pub before: Metrics,
    pub after: Metrics,
    /// Why its file no longer compiles, and what the compiler said.
    pub failure: Option<String>,
    pub output: Option<String>,
    pub hunks: Vec<Vec<Row>>,
    pub rows_left_out: usize,
}

/// Files that have nothing to compare, for one reason.
#[derive(Clone, Serialize, Deserialize)]
pub struct Skipped {
    pub files: Vec<String>,
    pub reason: String,
}

type Side = Result<Vec<Function>, Box<Observation>>;

pub fn compare(
    cx: &Context,
    cases: &[Case],
    toolchains: &[Toolchain; 2],
    ptxas: Option<&Path>,
) -> Result<(Vec<Kernel>, Vec<Skipped>)> {
    let results =
        cx.in_parallel("files", cases.iter().collect(), |case| paired(case, sides(cx, case, toolchains, ptxas)?))?;
    let (mut kernels, mut skipped) = (Vec::new(), BTreeMap::<String, Vec<String>>::new());
    for (case, result) in cases.iter().zip(results) {
        match result {
            Ok(own) => kernels.extend(own),
            Err(reason) => skipped.entry(reason).or_default().push(case.name.clone()),
        }
    }
    kernels.sort_by_cached_key(|kernel| std::cmp::Reverse(kernel.harm()));
    Ok((kernels, skipped.into_iter().map(|(reason, files)| Skipped { files, reason }).collect()))
}

fn sides(cx: &Context, case: &Case, [good, bad]: &[Toolchain; 2], ptxas: Option<&Path>) -> Result<[Side; 2]> {
    let texts = [assembly::compile(cx, case, good)?, assembly::compile(cx, case, bad)?];
    let mut sides = texts.each_ref().map(|text| text.as_deref().map(assembly::functions).map_err(Clone::clone));
    let code = |side: &Side| Vec::from_iter(side.iter().flatten().map(|function| function.code.clone()));
    let is_the_same = code(&sides[0]) == code(&sides[1]);
    let mut numbers = None;
    for (text, side) in texts.iter().zip(&mut sides) {
        let (Some(program), Ok(text), Ok(functions)) = (ptxas, text, &mut *side) else { continue };
        if ptxas::gpu_of(text).is_none() {
            continue;
        }
        let was_assembled = matches!(numbers, Some(Ok(_)));
        if numbers.is_none() || !is_the_same {
            numbers = Some(ptxas::measure(cx, program, text)?);
        }
        match &numbers {
            Some(Ok(numbers)) => ptxas::add(numbers, functions),
            Some(Err(failure)) if was_assembled => *side = Err(ptxas::refusal(failure.clone()).into()),
            _ => {}
        }
    }
    Ok(sides)
}

fn paired(case: &Case, sides: [Side; 2]) -> Result<Result<Vec<Kernel>, String>> {
    let why = |seen: &Observation| seen.why().unwrap_or_default();
    let (old, new, failure) = match sides {
        [Err(_), Err(seen)] => return Ok(Err(why(&seen))),
        [Err(seen), Ok(_)] => return Ok(Err(format!("only the bad end compiles it: {}", why(&seen)))),
        [Ok(old), Err(seen)] => (old, Vec::new(), Some(seen)),
        [Ok(old), Ok(new)] => (old, new, None),
    };
    let mut pairs = BTreeMap::<String, [Option<Function>; 2]>::new();
    for (side, functions) in [old, new].into_iter().enumerate() {
        for function in functions {
            let pair = pairs.entry(function.name.clone()).or_default();
            pair[side] = Some(function);
        }
    }
    if pairs.is_empty() {
        return Ok(Err(failure.map_or("it has no function for a GPU".into(), |seen| why(&seen))));
    }
    let kernel = |(name, pair): (String, [Option<Function>; 2])| {
        let [before, after] = pair.map(Option::unwrap_or_default);
        let mut hunks = if failure.is_some() { Vec::new() } else { change::hunks(&before.code, &after.code)? };
        let (changed, mut room) =
            (failure.is_some() || !hunks.is_empty() || before.metrics != after.metrics, MOST_ROWS);
        let rows_left_out = hunks.iter().map(Vec::len).sum::<usize>().saturating_sub(room);
        hunks.retain_mut(|rows| {
            rows.truncate(room);
            room -= rows.len();
            !rows.is_empty()
        });
        let (failure, output) = (failure.as_deref().map(why), failure.as_ref().and_then(|seen| seen.output.clone()));
        let (file, before, after) = (case.name.clone(), before.metrics, after.metrics);
        Ok(Kernel { file, name, changed, before, after, failure, output, hunks, rows_left_out })
    };
    pairs.into_iter().map(kernel).collect::<Result<_>>().map(Ok)
}

impl Kernel {
    pub fn numbers(&self, metric: Metric) -> [Option<u64>; 2] {
        [&self.before, &self.after].map(|side| side.get(&metric).copied())
    }

    /// Zero if a side lacks the number.
    pub fn loss(&self, metric: Metric) -> i64 {
        if let [Some(before), Some(after)] = self.numbers(metric) { metric.loss(before, after) } else { 0 }
    }

    /// A failure, then any change at all, then the loss in each metric from the dearest on.
    fn harm(&self) -> (bool, bool, Vec<i64>) {
        (self.failure.is_some(), self.changed, Metric::VARIANTS.iter().map(|&metric| self.loss(metric)).collect())
    }
}
