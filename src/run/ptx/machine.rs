//! Steps through a function: its registers, branches, calls and accesses to memory.

use std::collections::HashMap;

use super::float::{self, Manner};
use super::instruction::{Instruction, Operand, Type};
use super::memory::{Memory, Space, number_in};
use super::parse::{Function, Module, Variable};
use super::{Stop, integer, mask};

/// The special registers of the one thread that is run. Its place in the grid is 5.
pub const THREAD: [(&str, [u32; 3]); 4] =
    [("tid", [1, 0, 0]), ("ntid", [4, 1, 1]), ("ctaid", [1, 0, 0]), ("nctaid", [2, 1, 1])];

const MOST_STEPS: usize = 100_000;
const DEEPEST: usize = 64;
/// The words of an access that make no difference to a thread on its own.
const ORDERS: [&str; 13] = [
    "volatile", "weak", "relaxed", "acquire", "release", "acq_rel", "mmio", "nc", "cta", "cluster", "gpu", "sys",
    "noftz",
];

pub struct Machine<'a> {
    module: &'a Module,
    pub memory: Memory,
    /// The addresses of the module's variables.
    placed: HashMap<&'a str, u128>,
    /// What each byte holds before it is written. It also chooses the NaNs.
    filler: u8,
    carry: bool,
    steps: usize,
    depth: usize,
}

struct Frame {
    registers: Vec<u128>,
    variables: Vec<u128>,
}

/// `None` is a form that is not known.
type Step<T> = Result<T, Option<Stop>>;

impl<'a> Machine<'a> {
    pub fn new(module: &'a Module, filler: u8) -> Self {
        Self { module, memory: Memory::default(), placed: HashMap::new(), filler, carry: false, steps: 0, depth: 0 }
    }

    /// Gives the bytes of its result.
    pub fn call(&mut self, name: &str, arguments: &[Vec<u8>]) -> Result<Vec<u8>, Stop> {
        let function = self.module.functions.get(name).filter(|function| function.parameters == arguments.len());
        let function = function.ok_or_else(|| Stop::Unknown(format!("call {name}")))?;
        let variables = Vec::from_iter(function.variables.iter().map(|variable| self.place(variable)));
        for (argument, &address) in arguments.iter().zip(&variables[usize::from(function.has_result)..]) {
            self.memory.from(Some(Space::Param), address)?.iter_mut().zip(argument).for_each(|(to, from)| *to = *from);
        }
        let mut frame =
            Frame { registers: vec![u128::from_le_bytes([self.filler; 16]); function.registers], variables };
        let mut next = 0;
        self.depth += 1;
        while let Some(instruction) = function.code.get(next) {
            self.steps += 1;
            if self.steps > MOST_STEPS || self.depth > DEEPEST {
                return Err(Stop::Endless);
            }
            let jump = self.step(function, instruction, &mut frame);
            next = jump
                .map_err(|stop| stop.unwrap_or_else(|| Stop::Unknown(instruction.name.clone())))?
                .unwrap_or(next + 1);
        }
        self.depth -= 1;
        if function.has_result {
            Ok(self.memory.from(Some(Space::Param), frame.variables[0])?.to_vec())
        } else {
            Ok(Vec::new())
        }
    }

    fn place(&mut self, Variable { space, size, initial }: &Variable) -> u128 {
        self.memory.add(*space, if initial.is_empty() { vec![self.filler; *size] } else { initial.clone() })
    }

    /// Gives where to go on, unless that is the next instruction.
    fn step(&mut self, function: &Function, instruction: &Instruction, frame: &mut Frame) -> Step<Option<usize>> {
        if instruction.guard.as_ref().map_or(Ok(1), |guard| self.read(guard, frame))? & 1 == 0 {
            return Ok(None);
        }
        let label = |name: &String| function.labels.get(name).map(|&at| Some(at)).ok_or(None);
        let opcode = instruction.form.split('.').next().unwrap_or_default();
        match (opcode, &*instruction.form, &instruction.operands[..]) {
            (_, "ret" | "ret.uni", []) => return Ok(Some(usize::MAX)),
            (_, "trap" | "exit", []) => return Err(Some(Stop::Endless)),
            (_, "bra" | "bra.uni", [Operand::Name(name)]) => return label(name),
            (_, "brx.idx", [index, Operand::Name(table)]) => {
                let (table, index) = (function.tables.get(table).ok_or(None)?, self.read(index, frame)? as u32);
                return label(table.get(index as usize).ok_or(Stop::Endless)?);
            }
            (_, "call" | "call.uni", operands) => self.call_from(operands, frame)?,
            ("fence" | "membar", ..) => {}
            ("ld" | "ldu" | "st" | "atom" | "red", ..) => self.access(opcode, instruction, frame)?,
            (_, "mov", [to, from]) => self.moves(instruction, to, from, frame)?,
            (_, _, [to, from @ ..]) => {
                let values = from.iter().map(|operand| self.read(operand, frame)).collect::<Step<Vec<_>>>()?;
                if opcode == "setp" {
                    self.compare(instruction, to, &values, frame)?
                } else {
                    write(to, self.compute(instruction, &values)?, frame)?
                }
            }
            _ => return Err(None),
        }
        Ok(None)
    }

    fn read(&mut self, operand: &Operand, frame: &Frame) -> Step<u128> {
        Ok(match operand {
            Operand::Register(index) => frame.registers[*index],
            Operand::Negated(index) => !frame.registers[*index] & 1,
            Operand::Number(value) => *value,
            Operand::Variable(index) => frame.variables[*index],
            Operand::Address(base, offset) => self.read(base, frame)?.wrapping_add(*offset) & mask(64),
            Operand::Name(name) if let Some((name, variable)) = self.module.variables.get_key_value(name) => {
                let address = self.placed.get(&**name).copied().unwrap_or_else(|| self.place(variable));
                *self.placed.entry(name).or_insert(address)
            }
            Operand::Name(name) => {
                let (register, axis) = name.strip_prefix('%').and_then(|name| name.split_once('.')).ok_or(None)?;
                let (_, values) = THREAD.iter().find(|(known, _)| *known == register).ok_or(None)?;
                values[["x", "y", "z"].iter().position(|known| *known == axis).ok_or(None)?].into()
            }
            Operand::List(_) | Operand::Sink => return Err(None),
        })
    }

    fn call_from(&mut self, operands: &[Operand], frame: &Frame) -> Step<()> {
        let (results, name, arguments): (&[_], _, &[_]) = match operands {
            [Operand::List(results), Operand::Name(name), Operand::List(arguments)] => (results, name, arguments),
            [Operand::Name(name), Operand::List(arguments)] => (&[], name, arguments),
            _ => return Err(None),
        };
        let address =
            |operand: &Operand| if let Operand::Variable(at) = operand { Ok(frame.variables[*at]) } else { Err(None) };
        let arguments = arguments.iter().map(|it| Ok(self.memory.from(Some(Space::Param), address(it)?)?.to_vec()));
        let arguments = arguments.collect::<Step<Vec<_>>>()?;
        let bytes = self.call(name, &arguments)?;
        for result in results {
            self.memory
                .from(Some(Space::Param), address(result)?)?
                .iter_mut()
                .zip(&bytes)
                .for_each(|(to, from)| *to = *from);
        }
        Ok(())
    }

    fn moves(&mut self, instruction: &Instruction, to: &Operand, from: &Operand, frame: &mut Frame) -> Step<()> {
        let ([of], None) = (&instruction.types[..], instruction.rounding) else { return Err(None) };
        let [to, from] = [to, from].map(parts);
        let [written, taken] = [to, from].map(|parts| (of.bits * of.packed) / parts.len().max(1) as u32);
        let mut value = 0;
        for (at, part) in (0..).zip(from) {
            value |= (self.read(part, frame)? & mask(taken)) << (at * taken);
        }
        (0..).zip(to).try_for_each(|(at, part)| write(part, value >> (at * written) & mask(written), frame))
    }

    fn manner(&self, instruction: &Instruction) -> Manner {
        Manner { flushes: instruction.flushes, has_other_nans: self.filler != 0 }
    }

    fn compute(&mut self, instruction: &Instruction, values: &[u128]) -> Step<u128> {
        let (form, manner) = (&*instruction.form, self.manner(instruction));
        let space = |name| Space::named(name).ok_or(None);
        match (form.split_once('.').unwrap_or((form, "")), &instruction.types[..], values) {
            (("cvt", _), &[to, from], _) if values.len() == to.packed as usize && from.packed == 1 => {
                let one = |&bits| {
                    Ok(float::convert(instruction, [Type { packed: 1, ..to }, from], manner, bits).ok_or(None)??)
                };
                values.iter().map(one).try_fold(0, |all: u128, next: Step<u128>| Ok(all.unbounded_shl(to.bits) | next?))
            }
            (("selp", ""), &[of], &[a, b, choice]) => Ok(of.extend(if choice & 1 == 1 { a } else { b })),
            (("cvta", name), &[Type { bits: 64, .. }], &[address]) => Ok(match name.strip_prefix("to.") {
                Some(name) => address.wrapping_sub(space(name)?.window()) & mask(64),
                None => address.wrapping_add(space(name)?.window()) & mask(64),
            }),
            (("isspacep", name), [], &[address]) => Ok(space(name)?.holds(address & mask(64)).into()),
            (("testp", property), &[of], &[a]) => Ok(float::has(property, of, manner, a).ok_or(None)?.into()),
            (_, &[of], _) => self.arithmetic(form, instruction, of, values),
            _ => Err(None),
        }
    }

    /// On each of the values that the registers pack.
    fn arithmetic(&mut self, form: &str, instruction: &Instruction, of: Type, values: &[u128]) -> Step<u128> {
        let (manner, one) = (self.manner(instruction), Type { packed: 1, ..of });
        let mut lane = |at: u32| -> Step<u128> {
            let values = Vec::from_iter(values.iter().map(|value| value >> (at * of.bits)));
            match instruction.rounding {
                rounding if of.is_float() => float::compute(form, rounding, one, manner, &values).ok_or(None),
                None if !instruction.flushes => Ok(integer::compute(form, one, &values, &mut self.carry).ok_or(None)??),
                _ => Err(None),
            }
        };
        if of.packed == 1 { lane(0) } else { Ok(lane(0)? & mask(of.bits) | (lane(1)? & mask(of.bits)) << of.bits) }
    }

    fn compare(&self, instruction: &Instruction, to: &Operand, values: &[u128], frame: &mut Frame) -> Step<()> {
        let (words, manner) = (Vec::from_iter(instruction.form.split('.')), self.manner(instruction));
        let (&[of], &[_, relation, ref joined @ ..], &[a, b, ref other @ ..]) =
            (&instruction.types[..], &words[..], values)
        else {
            return Err(None);
        };
        let holds = |at: u32| {
            let (one, a, b) = (Type { packed: 1, ..of }, a >> (at * of.bits), b >> (at * of.bits));
            if of.is_float() {
                float::compare(relation, one, manner, a, b)
            } else {
                integer::compare(relation, one, a, b)
            }
            .ok_or(None)
        };
        let results = [holds(0)?, if of.packed == 1 { !holds(0)? } else { holds(1)? }];
        for (to, result) in parts(to).iter().zip(results.map(u128::from)) {
            let value = match (joined, other) {
                ([], []) => result,
                (["and"], [other]) => result & other,
                (["or"], [other]) => result | other,
                (["xor"], [other]) => result ^ other,
                _ => return Err(None),
            };
            write(to, value & 1, frame)?;
        }
        Ok(())
    }

    fn access(&mut self, opcode: &str, instruction: &Instruction, frame: &mut Frame) -> Step<()> {
        let words = instruction.form.split('.').skip(1).filter(|word| !ORDERS.contains(word));
        let space = words.clone().find_map(Space::named);
        let rest = Vec::from_iter(words.filter(|word| Space::named(word).is_none()));
        let ([of], None) = (&instruction.types[..], instruction.rounding) else { return Err(None) };
        let size = of.bytes();
        match (opcode, &rest[..], &instruction.operands[..]) {
            ("ld" | "ldu", [] | ["v2" | "v4" | "v8"], [to, address]) => {
                let (address, to) = (self.read(address, frame)?, parts(to));
                let bytes = self.memory.at(space, address, size * to.len())?;
                to.iter()
                    .zip(bytes.chunks(size))
                    .try_for_each(|(to, bytes)| write(to, of.extend(number_in(bytes)), frame))
            }
            ("st", [] | ["v2" | "v4" | "v8"], [address, from]) => {
                let values = parts(from).iter().map(|part| self.read(part, frame)).collect::<Step<Vec<_>>>()?;
                let address = self.read(address, frame)?;
                for (bytes, value) in self.memory.at(space, address, size * values.len())?.chunks_mut(size).zip(values)
                {
                    bytes.copy_from_slice(&value.to_le_bytes()[..size]);
                }
                Ok(())
            }
            ("atom", [operation], [_, address, operands @ ..]) | ("red", [operation], [address, operands @ ..]) => {
                let operands =
                    operands.iter().map(|it| Ok(of.extend(self.read(it, frame)?))).collect::<Step<Vec<_>>>()?;
                let address = self.read(address, frame)?;
                let old = of.extend(number_in(self.memory.at(space, address, size)?));
                let new = self.updated(operation, instruction, old, &operands)?;
                self.memory.at(space, address, size)?.copy_from_slice(&new.to_le_bytes()[..size]);
                if opcode == "atom" { write(&instruction.operands[0], old, frame) } else { Ok(()) }
            }
            _ => Err(None),
        }
    }

    /// What an atomic operation leaves in memory.
    fn updated(&mut self, operation: &str, instruction: &Instruction, old: u128, operands: &[u128]) -> Step<u128> {
        let (of, manner) = (instruction.types[0], self.manner(instruction));
        Ok(match (operation, operands) {
            ("exch", &[new]) => new,
            ("cas", &[expected, new]) => {
                if old == expected {
                    new
                } else {
                    old
                }
            }
            ("inc", &[limit]) => {
                if old >= limit {
                    0
                } else {
                    old + 1
                }
            }
            ("dec", &[limit]) => {
                if old == 0 || old > limit {
                    limit
                } else {
                    old - 1
                }
            }
            ("add" | "and" | "or" | "xor" | "min" | "max", &[other]) => {
                let new = self.arithmetic(operation, instruction, of, &[old, other])?;
                let is_tiny =
                    |bits| of.is_float() && of.bits == 32 && float::has("subnormal", of, manner, bits) == Some(true);
                // Whether these are flushed depends on the memory.
                if [old, other, new].into_iter().any(is_tiny) {
                    return Err(Some(Stop::Unspecified("an atomic sum of subnormal numbers")));
                }
                new
            }
            _ => return Err(None),
        })
    }
}

fn parts(operand: &Operand) -> &[Operand] {
    if let Operand::List(parts) = operand { parts } else { std::slice::from_ref(operand) }
}

fn write(to: &Operand, value: u128, frame: &mut Frame) -> Step<()> {
    match to {
        Operand::Register(index) => frame.registers[*index] = value,
        Operand::Sink => {}
        _ => return Err(None),
    }
    Ok(())
}
