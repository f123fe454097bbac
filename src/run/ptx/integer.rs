//! Integer, bit and predicate instructions.

use super::instruction::{Kind, Type};
use super::{Stop, mask, signed};

/// `None` for a form that is not known. The `carry` is the condition code's.
pub fn compute(form: &str, of: Type, operands: &[u128], carry: &mut bool) -> Option<Result<u128, Stop>> {
    let (bits, is_signed) = (of.bits, of.kind == Kind::Signed);
    // Each fits, since only `mov` and the accesses to memory take 128 bits.
    let number = |value: u128| if is_signed { signed(value, bits) } else { (value & mask(bits)).cast_signed() };
    let product = |a: u128, b: u128| number(a).wrapping_mul(number(b)).cast_unsigned();
    let (low, count) =
        (|value: u128| value & mask(bits), |value: u128| (value & mask(32)).min(u128::from(bits)) as u32);
    let byte = |value: u128| (value & 0xff) as u32;
    let value = match (form, operands) {
        _ if bits > 64 => return None,
        ("add", &[a, b]) => a.wrapping_add(b),
        ("sub", &[a, b]) => a.wrapping_sub(b),
        ("add.cc" | "addc" | "addc.cc" | "sub.cc" | "subc" | "subc.cc", &[a, b]) => {
            let other = low(b) + u128::from(*carry && form[3..].starts_with('c'));
            let wide = if form.starts_with("add") { low(a) + other } else { low(a).wrapping_sub(other) };
            *carry = if form.ends_with(".cc") { wide >> bits != 0 } else { *carry };
            wide
        }
        ("mul.lo", &[a, b]) => product(a, b),
        ("mul.hi", &[a, b]) => product(a, b) >> bits,
        ("mad.lo", &[a, b, c]) => product(a, b).wrapping_add(c),
        ("mad.hi", &[a, b, c]) => (product(a, b) >> bits).wrapping_add(c),
        ("mul.wide", &[a, b]) => return Some(Ok(product(a, b))),
        ("mad.wide", &[a, b, c]) => return Some(Ok(product(a, b).wrapping_add(c))),
        ("div" | "rem", &[a, b])
            if number(b) == 0 || number((number(a) / number(b)).cast_unsigned()) != number(a) / number(b) =>
        {
            return Some(Err(Stop::Unspecified("a division by zero, or one that overflows,")));
        }
        ("div", &[a, b]) => (number(a) / number(b)).cast_unsigned(),
        ("rem", &[a, b]) => (number(a) % number(b)).cast_unsigned(),
        ("abs", &[a]) => number(a).unsigned_abs(),
        ("neg", &[a]) => a.wrapping_neg(),
        ("min", &[a, b]) => number(a).min(number(b)).cast_unsigned(),
        ("max", &[a, b]) => number(a).max(number(b)).cast_unsigned(),
        ("min.relu", &[a, b]) => number(a).min(number(b)).max(0).cast_unsigned(),
        ("max.relu", &[a, b]) => number(a).max(number(b)).max(0).cast_unsigned(),
        ("sad", &[a, b, c]) => number(a).abs_diff(number(b)).wrapping_add(c),
        ("and", &[a, b]) => a & b,
        ("or", &[a, b]) => a | b,
        ("xor", &[a, b]) => a ^ b,
        ("not", &[a]) => !a,
        ("shl", &[a, b]) => a << count(b),
        ("shr", &[a, b]) => (number(a) >> count(b)).cast_unsigned(),
        ("popc", &[a]) => low(a).count_ones().into(),
        ("clz", &[a]) => (low(a).leading_zeros() - (128 - bits)).into(),
        ("brev", &[a]) => a.reverse_bits() >> (128 - bits),
        ("bfind" | "bfind.shiftamt", &[a]) => {
            let place = if number(a) < 0 { low(!a) } else { low(a) }.checked_ilog2();
            return Some(Ok(place.map_or(u32::MAX, |at| if form == "bfind" { at } else { bits - 1 - at }).into()));
        }
        ("bfe", &[a, start, length]) => {
            let field = (number(a) >> byte(start).min(bits)).cast_unsigned();
            match byte(length).min(bits) {
                0 => 0,
                length => Type { bits: length, ..of }.extend(field),
            }
        }
        ("bfi", &[a, b, start, length]) => {
            let start = byte(start).min(bits);
            let field = mask(byte(length).min(bits)) << start;
            (b & !field) | (a << start & field)
        }
        ("szext.clamp" | "szext.wrap", &[a, b]) => match if form.ends_with("wrap") { byte(b) % 32 } else { count(b) } {
            0 => 0,
            length => Type { bits: length, ..of }.extend(a),
        },
        ("shf.l.wrap" | "shf.l.clamp" | "shf.r.wrap" | "shf.r.clamp", &[a, b, c]) => {
            let (both, by) = (low(b) << 32 | low(a), if form.ends_with("wrap") { byte(c) % 32 } else { count(c) });
            if form.starts_with("shf.l") { both << by >> 32 } else { both >> by }
        }
        ("prmt", &[a, b, choices]) => {
            let chosen = |place: u32| {
                let choice = choices >> (4 * place) & 15;
                let taken = (low(b) << 32 | low(a)) >> (8 * (choice & 7)) & 0xff;
                (if choice < 8 { taken } else { (taken >> 7) * 0xff }) << (8 * place)
            };
            (0..4).map(chosen).sum()
        }
        _ => return None,
    };
    Some(Ok(of.extend(value)))
}

pub fn compare(relation: &str, of: Type, a: u128, b: u128) -> Option<bool> {
    let order = of.extend(a).cast_signed().cmp(&of.extend(b).cast_signed());
    Some(match (relation, of.kind) {
        ("eq", _) => order.is_eq(),
        ("ne", _) => order.is_ne(),
        (_, Kind::Bits) => return None,
        ("lt", _) | ("lo", Kind::Unsigned) => order.is_lt(),
        ("le", _) | ("ls", Kind::Unsigned) => order.is_le(),
        ("gt", _) | ("hi", Kind::Unsigned) => order.is_gt(),
        ("ge", _) | ("hs", Kind::Unsigned) => order.is_ge(),
        _ => return None,
    })
}

/// The nearest number that the type holds.
pub fn clamped(value: i128, to: Type) -> u128 {
    let most = mask(to.bits - u32::from(to.kind == Kind::Signed)).cast_signed();
    value.clamp(if to.kind == Kind::Signed { -most - 1 } else { 0 }, most).cast_unsigned()
}
