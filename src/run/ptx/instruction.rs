//! One instruction, with its types and rounding taken apart from the rest of its name.

use rustc_apfloat::Round;

use super::{mask, signed};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Bits,
    Unsigned,
    Signed,
    Float,
    BrainFloat,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Type {
    pub kind: Kind,
    /// Of each of the values that one register packs.
    pub bits: u32,
    pub packed: u32,
}

impl Type {
    pub fn named(name: &str) -> Option<Self> {
        let (name, packed) = name.strip_suffix("x2").map_or((name, 1), |name| (name, 2));
        let (kind, bits) = match name.split_at(name.find(|c: char| c.is_ascii_digit()).unwrap_or(0)) {
            ("", "pred") => (Kind::Bits, "1"),
            ("b", bits @ ("8" | "16" | "32" | "64" | "128")) => (Kind::Bits, bits),
            ("u", bits @ ("8" | "16" | "32" | "64")) => (Kind::Unsigned, bits),
            ("s", bits @ ("8" | "16" | "32" | "64")) => (Kind::Signed, bits),
            ("f", bits @ ("16" | "32" | "64")) => (Kind::Float, bits),
            ("bf", bits @ "16") => (Kind::BrainFloat, bits),
            _ => return None,
        };
        Some(Self { kind, bits: bits.parse().ok()?, packed }).filter(|it| it.bits * packed <= 128)
    }

    pub fn is_float(self) -> bool {
        matches!(self.kind, Kind::Float | Kind::BrainFloat)
    }

    pub fn bytes(self) -> usize {
        (self.bits * self.packed).div_ceil(8) as usize
    }

    /// As a wider register holds it.
    pub fn extend(self, value: u128) -> u128 {
        match (self.kind, self.packed) {
            (Kind::Signed, 1) => signed(value, self.bits).cast_unsigned(),
            _ => value & mask(self.bits * self.packed),
        }
    }
}

#[derive(Clone, Debug)]
pub enum Operand {
    Register(usize),
    Negated(usize),
    Number(u128),
    /// By its place among the function's variables.
    Variable(usize),
    /// A label, a function or a variable of the module.
    Name(String),
    Address(Box<Operand>, u128),
    /// In braces, in parentheses, or on both sides of a bar.
    List(Vec<Operand>),
    Sink,
}

#[derive(Clone, Debug)]
pub struct Instruction {
    /// As it is written, such as `cvt.rzi.ftz.s32.f32`, and without all that has a field of its own.
    pub name: String,
    pub form: String,
    pub types: Vec<Type>,
    /// With whether it is to an integer.
    pub rounding: Option<(Round, bool)>,
    pub flushes: bool,
    pub guard: Option<Operand>,
    pub operands: Vec<Operand>,
}

impl Instruction {
    pub fn new(name: &str, guard: Option<Operand>, operands: Vec<Operand>) -> Self {
        let (mut form, mut types, mut rounding, mut flushes) = (Vec::new(), Vec::new(), None, false);
        for part in name.split('.') {
            let direction = match part.strip_suffix('i').unwrap_or(part) {
                "rn" => Some(Round::NearestTiesToEven),
                "rz" => Some(Round::TowardZero),
                "rm" => Some(Round::TowardNegative),
                "rp" => Some(Round::TowardPositive),
                _ => None,
            };
            match (Type::named(part), direction) {
                (Some(found), _) => types.push(found),
                (_, Some(direction)) => rounding = Some((direction, part.ends_with('i'))),
                _ if part == "ftz" => flushes = true,
                _ => form.push(part),
            }
        }
        Self { name: name.into(), form: form.join("."), types, rounding, flushes, guard, operands }
    }
}
