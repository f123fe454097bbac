//! The functions that a compiler wrote for a GPU: their code and their numbers.

pub mod change;
pub mod ptxas;
mod read;

use std::collections::BTreeMap;

use super::{Ran, observation, on_inputs, spoiling_line};
use crate::base::{Context, Result};
use crate::case::{Case, Limit, Metric, Metrics, Observation, Verdict};
use crate::toolchain::Toolchain;

#[derive(Clone, Debug, Default)]
pub struct Function {
    pub name: String,
    pub is_kernel: bool,
    /// An instruction, a label or a directive a line, without comments and debug information.
    pub code: String,
    pub metrics: Metrics,
}

pub fn functions(assembly: &str) -> Vec<Function> {
    if ptxas::gpu_of(assembly).is_some() { read::ptx(assembly) } else { read::amdgpu(assembly) }
}

/// What the case writes, or why it writes nothing that can be used.
pub fn compile(cx: &Context, case: &Case, toolchain: &Toolchain) -> Result<Result<String, Box<Observation>>> {
    if let Some(tool) = super::missing_tool(case, toolchain) {
        return Ok(Err(
            Observation::plain(Verdict::Untestable, Some(format!("{} has no {tool}", toolchain.label))).into()
        ));
    }
    let Ran { failure, text, output, .. } = on_inputs(cx, case, toolchain)?;
    Ok(match (&failure, spoiling_line(case, &text)) {
        (None, None) => Ok(output),
        (None, spoilt) => Err(Observation::plain(Verdict::Untestable, spoilt).into()),
        _ => Err(observation(Verdict::Bad, super::control::wrapper_fault(&text), failure).into()),
    })
}

/// One number of each function that has it, or why some kernel has none.
pub fn values(cx: &Context, assembly: &str, metric: Metric) -> Result<Result<BTreeMap<String, u64>, String>> {
    let mut functions = functions(assembly);
    if ptxas::gpu_of(assembly).is_some() && ptxas::METRICS.contains(&metric) {
        match ptxas::measure(cx, &ptxas::get(cx)?, assembly)? {
            Ok(numbers) => ptxas::add(&numbers, &mut functions),
            Err(failure) => return Ok(Err(format!("ptxas refuses its PTX: {}", failure.message))),
        }
    }
    let values =
        BTreeMap::from_iter(functions.iter().filter_map(|it| Some((it.name.clone(), *it.metrics.get(&metric)?))));
    let unmeasured = functions.iter().find(|it| (it.is_kernel || values.is_empty()) && !values.contains_key(&it.name));
    Ok(match unmeasured {
        Some(function) => Err(format!("the assembly of {} does not give its {metric}", function.name)),
        None if values.is_empty() => Err("it writes no function in a GPU's assembly".into()),
        None => Ok(values),
    })
}

pub(super) fn judge(cx: &Context, case: &Case, limit: Limit, assembly: &str) -> Result<Observation> {
    let judged = values(cx, assembly, limit.metric)?.and_then(|values| {
        limit.judge(&values, &case.at_the_good_end).ok_or("it shares no function with the good end".into())
    });
    Ok(match judged {
        Ok((is_bad, measured)) => {
            let verdict = if is_bad { Verdict::Bad } else { Verdict::Good };
            Observation { measured: Some(measured), ..Observation::plain(verdict, None) }
        }
        Err(reason) => Observation::plain(Verdict::Untestable, Some(reason)),
    })
}
