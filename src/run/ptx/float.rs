//! Floating-point instructions and conversions, on LLVM's own soft floats.

use std::cmp::Ordering;

use rustc_apfloat::ieee::{BFloat, Double, Half, Quad, Single};
use rustc_apfloat::{Float, FloatConvert, Round};

use super::instruction::{Instruction, Kind, Type};
use super::{Stop, integer, mask};

const NEAREST: Round = Round::NearestTiesToEven;

/// Calls a generic function with the soft float of a type.
macro_rules! as_float {
    ($type:expr, $function:ident($($argument:expr),*)) => {
        match ($type.kind, $type.bits) {
            (Kind::BrainFloat, _) => $function::<BFloat>($($argument),*),
            (_, 16) => $function::<Half>($($argument),*),
            (_, 32) => $function::<Single>($($argument),*),
            _ => $function::<Double>($($argument),*),
        }
    };
}

/// What an instruction does to its operands and its result, whatever it computes.
#[derive(Clone, Copy)]
pub struct Manner {
    pub flushes: bool,
    /// PTX leaves the bits of a NaN open, so two runs take different ones.
    pub has_other_nans: bool,
}

impl Manner {
    fn flushed<F: Float>(self, value: F) -> F {
        if self.flushes && value.is_denormal() { F::ZERO.copy_sign(value) } else { value }
    }

    fn read<F: Float>(self, bits: u128) -> F {
        self.flushed(F::from_bits(bits & mask(F::BITS as u32)))
    }

    fn write<F: Float>(self, value: F) -> u128 {
        match value.is_nan() {
            true if self.has_other_nans => (-F::NAN).to_bits(),
            true => mask(F::BITS as u32 - 1),
            false => self.flushed(value).to_bits(),
        }
    }
}

/// `None` for a form that is not known.
pub fn compute(
    form: &str,
    rounding: Option<(Round, bool)>,
    of: Type,
    manner: Manner,
    operands: &[u128],
) -> Option<u128> {
    fn of_type<F: Float>(form: &str, round: Option<Round>, manner: Manner, operands: &[u128]) -> Option<u128> {
        let (values, usual) =
            (Vec::from_iter(operands.iter().map(|&bits| manner.read::<F>(bits))), round.unwrap_or(NEAREST));
        let extreme = |one: F, other: F| match (form.ends_with("NaN"), one.is_nan(), other.is_nan()) {
            (false, true, _) => other,
            (false, _, true) => one,
            _ if form.starts_with("min") => one.minimum(other),
            _ => one.maximum(other),
        };
        Some(manner.write(match (form, &values[..], round) {
            ("add", &[a, b], _) => a.add_r(b, usual).value,
            ("sub", &[a, b], _) => a.sub_r(b, usual).value,
            ("mul", &[a, b], _) => a.mul_r(b, usual).value,
            ("fma", &[a, b, c], Some(round)) => a.mul_add_r(b, c, round).value,
            ("div", &[a, b], Some(round)) => a.div_r(b, round).value,
            ("rcp", &[a], Some(round)) => F::from_u128(1).value.div_r(a, round).value,
            // IEEE 754 has the host round a root correctly too.
            ("sqrt", &[a], Some(NEAREST)) if F::BITS == 32 => {
                F::from_bits(f32::from_bits(a.to_bits() as u32).sqrt().to_bits().into())
            }
            ("sqrt", &[a], Some(NEAREST)) if F::BITS == 64 => {
                F::from_bits(f64::from_bits(a.to_bits() as u64).sqrt().to_bits().into())
            }
            ("neg", &[a], None) => -a,
            ("abs", &[a], None) => a.abs(),
            ("copysign", &[a, b], None) => return Some(b.copy_sign(a).to_bits()),
            ("min" | "max" | "min.NaN" | "max.NaN", &[a, b], None) => extreme(a, b),
            ("min" | "max" | "min.NaN" | "max.NaN", &[a, b, c], None) => extreme(extreme(a, b), c),
            _ => return None,
        }))
    }
    let round = rounding.map(|(round, _)| round);
    if rounding.is_some_and(|(_, is_to_an_integer)| is_to_an_integer) {
        None
    } else {
        as_float!(of, of_type(form, round, manner, operands))
    }
}

/// Exactly.
fn widened(of: Type, manner: Manner, bits: u128) -> Quad {
    fn of_type<F: FloatConvert<Quad>>(manner: Manner, bits: u128) -> Quad {
        manner.read::<F>(bits).convert(&mut false).value
    }
    as_float!(of, of_type(manner, bits))
}

pub fn compare(relation: &str, of: Type, manner: Manner, a: u128, b: u128) -> Option<bool> {
    let order = widened(of, manner, a).partial_cmp(&widened(of, manner, b));
    let (relation, if_unordered) = relation.strip_suffix('u').map_or((relation, false), |relation| (relation, true));
    let test = match relation {
        "num" | "nan" => return Some(order.is_none() == (relation == "nan")),
        "eq" => Ordering::is_eq,
        "ne" => Ordering::is_ne,
        "lt" => Ordering::is_lt,
        "le" => Ordering::is_le,
        "gt" => Ordering::is_gt,
        "ge" => Ordering::is_ge,
        _ => return None,
    };
    Some(order.map_or(if_unordered, test))
}

/// Of `testp`.
pub fn has(property: &str, of: Type, manner: Manner, bits: u128) -> Option<bool> {
    fn of_type<F: Float>(property: &str, manner: Manner, bits: u128) -> Option<bool> {
        let value = manner.read::<F>(bits);
        Some(match property {
            "finite" => value.is_finite(),
            "infinite" => value.is_infinite(),
            "number" => !value.is_nan(),
            "notanumber" => value.is_nan(),
            "subnormal" => value.is_denormal(),
            _ => return None,
        })
    }
    as_float!(of, of_type(property, manner, bits))
}

/// One value of a `cvt`.
pub fn convert(
    instruction: &Instruction,
    [to, from]: [Type; 2],
    manner: Manner,
    bits: u128,
) -> Option<Result<u128, Stop>> {
    fn narrowed<F: Float>(value: Quad, round: Round, manner: Manner) -> u128
    where
        Quad: FloatConvert<F>,
    {
        manner.write::<F>(value.convert_r(round, &mut false).value)
    }
    // Here only single precision is ever flushed.
    let for_type = |of: Type| Manner { flushes: manner.flushes && of.bits == 32, ..manner };
    let whole = from.extend(bits).cast_signed();
    let value = if from.is_float() { widened(from, for_type(from), bits) } else { Quad::from_i128(whole).value };
    let (value, round) = match (&*instruction.form, to.is_float(), from.is_float(), instruction.rounding) {
        ("cvt", false, false, None) => return Some(Ok(to.extend(whole.cast_unsigned()))),
        ("cvt.sat", false, false, None) => return Some(Ok(integer::clamped(whole, to))),
        ("cvt" | "cvt.sat", false, true, Some((_, true))) if value.is_nan() => {
            return Some(if from.bits == 64 || to.bits == 64 {
                Err(Stop::Unspecified("a NaN as such an integer"))
            } else {
                Ok(0)
            });
        }
        ("cvt" | "cvt.sat", false, true, Some((round, true))) => {
            return Some(Ok(integer::clamped(value.to_i128_r(100, round, &mut false).value, to)));
        }
        ("cvt", true, true, Some((round, true))) if to == from => (value.round_to_integral(round).value, NEAREST),
        ("cvt", true, _, Some((round, false))) => (value, round),
        ("cvt", true, true, None) if to.bits > from.bits || to == from => (value, NEAREST),
        _ => return None,
    };
    Some(Ok(as_float!(to, narrowed(value, round, for_type(to)))))
}
