//! The scalar and vector types of LLVM's IR.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Scalar {
    Integer(u32),
    Half,
    BFloat,
    Float,
    Double,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Type {
    pub scalar: Scalar,
    /// `None` for a scalar.
    pub lanes: Option<u32>,
}

/// Each with its name in IR and in an intrinsic's or a back end's types, its bits, and those of its fraction.
const FLOATS: [(Scalar, &str, &str, u32, u32); 4] = [
    (Scalar::Half, "half", "f16", 16, 10),
    (Scalar::BFloat, "bfloat", "bf16", 16, 7),
    (Scalar::Float, "float", "f32", 32, 23),
    (Scalar::Double, "double", "f64", 64, 52),
];

/// Matches one in IR.
pub const TYPE: &str = r"(?:<[0-9]+ x )?(?:i[0-9]+|half|bfloat|float|double)>?";

impl Scalar {
    fn float(self) -> Option<(Self, &'static str, &'static str, u32, u32)> {
        FLOATS.into_iter().find(|float| float.0 == self)
    }

    pub fn bits(self) -> u32 {
        if let Self::Integer(bits) = self { bits } else { self.float().map_or(0, |float| float.3) }
    }

    /// `None` for an integer.
    pub fn fraction_bits(self) -> Option<u32> {
        Some(self.float()?.4)
    }
}

impl Type {
    /// From `<2 x half>` or `v2f16`. No integer may have more than 128 bits.
    pub fn parse(text: &str) -> Option<Self> {
        let in_ir = text.strip_prefix('<').and_then(|inside| inside.strip_suffix('>')?.split_once(" x "));
        let short = text.strip_prefix('v').and_then(|rest| Some(rest.split_at(rest.find(char::is_alphabetic)?)));
        let (lanes, name) = match in_ir.or(short) {
            Some((lanes, name)) => (Some(lanes.parse().ok().filter(|lanes| (1..=64).contains(lanes))?), name),
            None => (None, text),
        };
        let integer =
            || name.strip_prefix('i')?.parse().ok().filter(|bits| (1..=128).contains(bits)).map(Scalar::Integer);
        let scalar =
            FLOATS.iter().find(|float| name == float.1 || name == float.2).map(|float| float.0).or_else(integer)?;
        Some(Self { scalar, lanes })
    }

    /// As an intrinsic's name and a back end have it.
    pub fn short(self) -> String {
        let scalar = self.scalar.float().map_or(format!("i{}", self.scalar.bits()), |float| float.2.into());
        self.lanes.map_or(scalar.clone(), |lanes| format!("v{lanes}{scalar}"))
    }

    pub fn of(self, scalar: Scalar) -> Self {
        Self { scalar, ..self }
    }

    pub fn element(self) -> Self {
        Self { lanes: None, ..self }
    }

    pub fn count(self) -> usize {
        self.lanes.unwrap_or(1) as usize
    }

    pub fn bits(self) -> u32 {
        self.scalar.bits() * self.count() as u32
    }

    /// The bytes from one in an array to the next.
    pub fn stride(self) -> usize {
        self.bits().div_ceil(8).next_power_of_two() as usize
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let scalar = self.scalar.float().map_or(format!("i{}", self.scalar.bits()), |float| float.1.into());
        match self.lanes {
            Some(lanes) => write!(f, "<{lanes} x {scalar}>"),
            None => f.write_str(&scalar),
        }
    }
}

/// The parts of a list, cut at the commas that no bracket holds.
pub fn items(list: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    let is_a_gap = move |c| {
        depth += i32::from(matches!(c, '<' | '(' | '{' | '[')) - i32::from(matches!(c, '>' | ')' | '}' | ']'));
        c == ',' && depth == 0
    };
    list.split(is_a_gap).map(str::trim_ascii).filter(|item| !item.is_empty())
}
