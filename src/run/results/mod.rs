//! Finds wrong code with no GPU: runs PTX on the CPU, and holds its results against those of the IR that it came from.

mod folder;
mod subject;
mod values;

use self::folder::Sample;
pub use self::folder::{Plan, Plans, plans};
use super::assembly::ptxas;
use super::ptx::{Machine, Module, Space, Stop, signed};
use super::steps;
use crate::base::{Context, Result};
use crate::case::ir::Scalar;
use crate::case::{Case, Observation, Stage, Tool, Verdict, Word};
use crate::toolchain::Toolchain;

/// For each function of a case, and for one that fills buffers.
const INPUTS: usize = 256;
const INPUTS_WITH_BUFFERS: usize = 64;

pub enum Trial {
    Right,
    /// With the input, the result and the right one.
    Wrong(String),
    NotRun(String),
}

pub(super) fn judge(cx: &Context, case: &Case, toolchain: &Toolchain, assembly: &str) -> Result<Observation> {
    let untestable = |reason: String| Ok(Observation::plain(Verdict::Untestable, Some(reason)));
    if ptxas::gpu_of(assembly).is_none() || !assembly.contains(".address_size 64") {
        return untestable("only PTX for nvptx64 is run, and AMDGPU's code is not".into());
    }
    if let Some(flag) =
        case.steps.iter().flat_map(|step| step.flags()).find(|it| folder::rules().loose_flags.is_match(it))
    {
        return untestable(format!("`{flag}` allows more than one result"));
    }
    let Some(source) = ir_of(cx, case, toolchain)? else {
        return untestable("its results are known only if one step compiles source or IR".into());
    };
    let plans = match plans(cx, &source, [INPUTS, INPUTS_WITH_BUFFERS])? {
        Ok(plans) => plans,
        Err(reason) => return untestable(reason),
    };
    let (module, mut not_run) = (Module::parse(assembly), Vec::new());
    for (name, plan) in &plans {
        match plan.as_ref().map_or_else(|reason| Trial::NotRun(reason.clone()), |plan| plan.try_on(&module)) {
            Trial::Wrong(account) => {
                let (stage, signature) = (Some(Stage::Backend), Some("wrong result".into()));
                return Ok(Observation { stage, signature, ..Observation::plain(Verdict::Bad, Some(account)) });
            }
            Trial::NotRun(reason) => not_run.push((plan.is_ok(), format!("{name} is not run: {reason}"))),
            Trial::Right => {}
        }
    }
    // What another compiler's PTX could show to be wrong must not pass here by being unknown.
    match (not_run.iter().max(), not_run.len() == plans.len()) {
        (Some((true, reason)), _) | (Some((_, reason)), true) => untestable(reason.clone()),
        (None, true) => untestable("it defines no function".into()),
        (other, _) => Ok(Observation::plain(Verdict::Good, other.map(|(_, reason)| reason.clone()))),
    }
}

/// What the back end was given.
pub fn ir_of(cx: &Context, case: &Case, toolchain: &Toolchain) -> Result<Option<Vec<u8>>> {
    let [step] = &case.steps[..] else { return Ok(None) };
    if step.tool != Tool::Clang {
        let input = case.named_inputs().next().filter(|name| !name.ends_with(".mir"));
        return Ok(input.map(|name| fs_err::read(case.folder.join(name))).transpose()?);
    }
    let mut emitting = step.clone();
    emitting.words.push(Word::Text("-emit-llvm".into()));
    let ran = steps::steps(cx, case, &[emitting], toolchain, &case.folder)?;
    Ok(ran.failure.is_none().then(|| ran.output.into_bytes()))
}

impl Plan {
    pub fn try_on(&self, module: &Module) -> Trial {
        let (mut has_run, mut last_stop) = (false, None);
        for sample in &self.samples {
            let run =
                |filler| self.run(module, sample, filler).map(|results| (self.first_wrong(sample, &results), results));
            // A result that changes with the bits of a NaN may be right.
            match run(0).and_then(|first| Ok((first.0.is_some().then(|| run(0xa5)).transpose()?, first))) {
                Ok((None, _)) => has_run = true,
                Ok((Some((Some(at), again)), (_, results)))
                    if self.is_as(at, &results[at], again[at].iter().copied().map(Some)) =>
                {
                    return Trial::Wrong(self.account(sample, at, &results[at]));
                }
                Ok(_) => {}
                Err(stop @ Stop::Unknown(_)) => return Trial::NotRun(stop.to_string()),
                Err(stop) => last_stop = Some(stop.to_string()),
            }
        }
        if has_run {
            Trial::Right
        } else {
            Trial::NotRun(last_stop.unwrap_or("its result is not always the same".into()))
        }
    }

    /// The lanes of each output.
    fn run(&self, module: &Module, sample: &Sample, filler: u8) -> Result<Vec<Vec<u128>>, Stop> {
        let (mut machine, mut arguments, mut buffers) =
            (Machine::new(module, filler), Vec::new(), Vec::<(Space, u128)>::new());
        for (parameter, lanes) in self.subject.parameters.iter().zip(&sample.inputs) {
            let bytes = values::to_memory(parameter.of, lanes);
            arguments.push(match parameter.space() {
                Some(space) => {
                    buffers.push((space, machine.memory.add(space, bytes)));
                    buffers[buffers.len() - 1].1.to_le_bytes().into()
                }
                None if parameter.is_sign_extended => signed(lanes[0], parameter.of.bits()).to_le_bytes().into(),
                None if parameter.of.lanes.is_none() => lanes[0].to_le_bytes().into(),
                None => bytes,
            });
        }
        let result = machine.call(&self.subject.name, &arguments)?;
        let mut left = Vec::from_iter(self.subject.result.map(|_| result));
        for (space, address) in buffers {
            left.push(machine.memory.from(Some(space), address)?.to_vec());
        }
        let lanes = |((of, lanes), bytes): (_, Vec<u8>)| values::from_memory(of, lanes, &bytes).ok_or(Stop::Fault);
        self.subject.outputs().zip(left).map(lanes).collect()
    }

    fn scalar_of(&self, output: usize) -> Scalar {
        self.subject.outputs().nth(output).map_or(Scalar::Integer(128), |(of, _)| of.scalar)
    }

    /// Any NaN is as good as another.
    fn is_as(&self, output: usize, lanes: &[u128], others: impl Iterator<Item = Option<u128>>) -> bool {
        let is_nan = |bits| values::to_f64(self.scalar_of(output), bits).is_some_and(f64::is_nan);
        lanes
            .iter()
            .zip(others)
            .all(|(&lane, other)| other.is_none_or(|other| lane == other || (is_nan(lane) && is_nan(other))))
    }

    fn first_wrong(&self, sample: &Sample, results: &[Vec<u128>]) -> Option<usize> {
        (0..results.len()).find(|&at| !self.is_as(at, &results[at], sample.expected[at].iter().copied()))
    }

    fn account(&self, sample: &Sample, output: usize, result: &[u128]) -> String {
        let (subject, known) = (&self.subject, |lanes: &[u128]| Vec::from_iter(lanes.iter().copied().map(Some)));
        let argument = |(parameter, lanes): (&subject::Parameter, &Vec<u128>)| {
            format!(
                "{}{}",
                if parameter.buffer.is_some() { "&" } else { "" },
                values::shown(parameter.of.scalar, known(lanes))
            )
        };
        let arguments = Vec::from_iter(subject.parameters.iter().zip(&sample.inputs).map(argument)).join(", ");
        let mut buffers = (1..).zip(&subject.parameters).filter(|(_, parameter)| parameter.buffer.is_some());
        let buffer = output.checked_sub(subject.result.is_some().into()).and_then(|index| buffers.nth(index));
        let verb = buffer.map_or("gives".into(), |(number, _)| format!("leaves in argument {number}"));
        let [got, right] =
            [known(result), sample.expected[output].clone()].map(|it| values::shown(self.scalar_of(output), it));
        format!("{}({arguments}) {verb} {got}, where {right} is expected", subject.name)
    }
}
