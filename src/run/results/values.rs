//! Values of IR's types: those worth trying, and how they look in IR, in memory and to a person.

use rustc_apfloat::ieee::{BFloat, Double, Half, Single};
use rustc_apfloat::{Float, FloatConvert};

use crate::base::distinct;
use crate::case::ir::{Scalar, Type, items};
use crate::run::ptx::{mask, signed};

/// Neighbours go together as operands: a product that is a tie and a tiny addend, or a large quotient.
const NUMBERS: [f64; 22] = [
    1e9,
    7.0,
    0.0,
    -0.0,
    1.0,
    -1.0,
    0.5,
    -2.5,
    3.5,
    -0.75,
    2.0,
    100.25,
    255.5,
    -128.5,
    32768.0,
    65504.0,
    2_147_483_648.0,
    -4_294_967_296.0,
    9.3e18,
    f64::INFINITY,
    f64::NEG_INFINITY,
    f64::NAN,
];

/// The edges of a type, the plainest first.
pub fn edges(scalar: Scalar) -> Vec<u128> {
    let (bits, precisions) = (scalar.bits(), [8, 11, 24, 53]);
    let top = 1 << (bits - 1);
    let Some(fraction) = scalar.fraction_bits() else {
        let small = [3, 0, 1, 2, 7, -1, 5, -2, 16, -25, 100, -128].map(i128::cast_unsigned);
        let patterns = [0x0123_4567_89ab_cdef_1357_9bdf_2468_ace1, 0xfedc_ba98_7654_3210_eca8_6420_db97_5314];
        let limits = [top, top - 1, top + 1, (bits - 1).into(), (bits / 2).into(), 1 << (bits / 2), mask(bits / 2)];
        // Just past a tie in a float's last place, where rounding twice goes wrong.
        let ties =
            precisions.into_iter().filter(|precision| precision + 3 < bits).map(|it| top >> 1 | top >> (1 + it) | 1);
        return distinct(small.into_iter().chain(limits).chain(patterns).chain(ties).map(|value| value & mask(bits)));
    };
    let [one, half, one_and_a_half, infinity] = [1.0, 0.5, 1.5, f64::INFINITY].map(|number| from_f64(scalar, number));
    let least_normal = 1 << fraction;
    let fused = [one_and_a_half, one + 1, top | least_normal];
    let limits = [
        1,
        least_normal - 1,
        infinity - 1,
        top | (infinity - 1),
        half - 1,
        from_f64(scalar, 2f64.powi(fraction as i32)) + 1,
    ];
    let ties =
        precisions.into_iter().filter(|&precision| precision < fraction).map(|it| one | 1 << (fraction - it) | 1);
    NUMBERS.map(|number| from_f64(scalar, number)).into_iter().chain(fused).chain(limits).chain(ties).collect()
}

fn from_f64(scalar: Scalar, number: f64) -> u128 {
    let double = Double::from_bits(number.to_bits().into());
    match scalar {
        Scalar::Half => Half::to_bits(double.convert(&mut false).value),
        Scalar::BFloat => BFloat::to_bits(double.convert(&mut false).value),
        Scalar::Float => Single::to_bits(double.convert(&mut false).value),
        _ => double.to_bits(),
    }
}

/// `None` for an integer.
pub fn to_f64(scalar: Scalar, bits: u128) -> Option<f64> {
    let double: Double = match scalar {
        Scalar::Integer(_) => return None,
        Scalar::Half => Half::from_bits(bits).convert(&mut false).value,
        Scalar::BFloat => BFloat::from_bits(bits).convert(&mut false).value,
        Scalar::Float => Single::from_bits(bits).convert(&mut false).value,
        Scalar::Double => Double::from_bits(bits),
    };
    Some(f64::from_bits(double.to_bits() as u64))
}

/// The integers with the same bits.
pub fn as_integers(of: Type) -> Type {
    of.of(Scalar::Integer(of.scalar.bits()))
}

/// With its type.
pub fn in_ir(of: Type, lanes: &[u128]) -> String {
    let (whole, element) = (as_integers(of), as_integers(of).element());
    let list = || Vec::from_iter(lanes.iter().map(|lane| format!("{element} {lane}"))).join(", ");
    let constant = if of.lanes.is_some() { format!("{whole} <{}>", list()) } else { list() };
    if of == whole { constant } else { format!("{of} bitcast ({constant} to {of})") }
}

/// The lanes of an integer constant that LLVM has printed after its type. One that is poison or unknown is `None`.
pub fn from_ir(of: Type, text: &str) -> Vec<Option<u128>> {
    let one = |text: &str| match text {
        "true" => Some(1),
        "false" | "zeroinitializer" => Some(0),
        number => number.parse::<i128>().ok().map(|number| number.cast_unsigned() & mask(of.scalar.bits())),
    };
    let typed = |item: &str| one(item.split_once(' ')?.1);
    let text = text.strip_prefix(&as_integers(of).to_string()).unwrap_or_default().trim_ascii();
    match (text.strip_prefix('<').and_then(|it| it.strip_suffix('>')), text.strip_prefix("splat (")) {
        (Some(list), _) => items(list).map(typed).collect(),
        (_, Some(item)) => vec![typed(item.trim_end_matches(')')); of.count()],
        _ => vec![one(text); of.count()],
    }
}

/// Where each bit of some values of a type lies in memory, lane by lane.
fn places(of: Type, lane: usize) -> std::ops::Range<usize> {
    let start = lane / of.count() * of.stride() * 8 + lane % of.count() * of.scalar.bits() as usize;
    start..start + of.scalar.bits() as usize
}

pub fn to_memory(of: Type, lanes: &[u128]) -> Vec<u8> {
    let mut bytes = vec![0; lanes.len() / of.count() * of.stride()];
    for (lane, value) in lanes.iter().enumerate() {
        places(of, lane)
            .enumerate()
            .for_each(|(bit, place)| bytes[place / 8] |= u8::from(value >> bit & 1 == 1) << (place % 8));
    }
    bytes
}

pub fn from_memory(of: Type, lanes: usize, bytes: &[u8]) -> Option<Vec<u128>> {
    let bit = |all: u128, place: usize| Some(all << 1 | u128::from(bytes.get(place / 8)? >> (place % 8) & 1));
    (0..lanes).map(|lane| places(of, lane).rev().try_fold(0, bit)).collect()
}

pub fn shown(scalar: Scalar, lanes: impl IntoIterator<Item = Option<u128>>) -> String {
    let one = |lane: Option<u128>| match lane.map(|bits| (bits, to_f64(scalar, bits))) {
        None => "anything".to_owned(),
        Some((_, Some(number))) => format!("{number:?}"),
        Some((bits, None)) if scalar.bits() == 1 => (bits == 1).to_string(),
        Some((bits, None)) => signed(bits, scalar.bits()).to_string(),
    };
    match &Vec::from_iter(lanes.into_iter().map(one))[..] {
        [only] => only.clone(),
        several => format!("<{}>", several.join(", ")),
    }
}

#[test]
fn values_go_to_memory_and_to_ir_and_come_back() {
    let [flags, shorts] = ["<2 x i1>", "v3i16"].map(|name| Type::parse(name).unwrap());
    assert_eq!(to_memory(flags, &[0, 1, 1, 0]), [2, 1]);
    assert_eq!(from_memory(shorts, 6, &to_memory(shorts, &[1, 2, 3, 4, 5, 0xffff])).unwrap(), [1, 2, 3, 4, 5, 0xffff]);
    assert_eq!(from_ir(shorts, "<3 x i16> <i16 -1, i16 poison, i16 2>"), [Some(0xffff), None, Some(2)]);
    assert_eq!([from_ir(flags, "<2 x i1> splat (i1 true)"), from_ir(flags, "<2 x i1> %5")], [[Some(1); 2], [None; 2]]);
}
