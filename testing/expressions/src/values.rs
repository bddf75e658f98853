//! Random numbers, most of them at or beside an edge, as bits and as literals.

use fastrand::Rng;

use crate::types::Lane::{self, *};

/// The bits of a number. A NaN is always quiet, as OpenCL C does not have the other kind.
pub fn draw(rng: &mut Rng, lane: Lane) -> u64 {
    let bits = match lane {
        Bool => return rng.bool().into(),
        Float => u64::from((real(rng, lane) as f32).to_bits()),
        Double => real(rng, lane).to_bits(),
        _ => integer(rng, lane.bits()),
    };
    let nudged = bits.wrapping_add_signed([0, 0, 0, 0, 1, -1][rng.usize(..6)]) & mask(lane);
    match lane.is_float() && to_float(nudged, lane).is_nan() {
        true => bits,
        false => nudged,
    }
}

fn mask(lane: Lane) -> u64 {
    u64::MAX >> (64 - lane.bits())
}

fn integer(rng: &mut Rng, bits: u32) -> u64 {
    let power = 1u64 << rng.u32(..bits);
    let size = match rng.u8(..7) {
        0 => 0,
        1 => 1 << (bits - 1),
        2 => rng.u64(..70),
        3 => power,
        // Half way between two `float`s or two `double`s.
        4 => power + (power >> [24, 53][rng.usize(..2)]) * [1, 3][rng.usize(..2)],
        5 => rng.u64(..power),
        _ => rng.u64(..),
    };
    if rng.bool() {
        size
    } else {
        size.wrapping_neg()
    }
}

fn real(rng: &mut Rng, lane: Lane) -> f64 {
    const EDGES: [f64; 14] = [
        0.0,
        0.0,
        0.5,
        1.0,
        f64::INFINITY,
        f64::NAN,
        f32::MAX as f64,
        f32::MIN_POSITIVE as f64,
        f64::MAX,
        f64::MIN_POSITIVE,
        // The greatest `half`, the least that rounds beyond it, the least normal one, and the least.
        65504.0,
        65520.0,
        1.0 / 16384.0,
        1.0 / 16_777_216.0,
    ];
    let size = match rng.u8(..8) {
        0 | 1 => EDGES[rng.usize(..EDGES.len())],
        2 => f64::from(rng.u8(..16)) / 2.0,
        // Around the ends of the integer types.
        3 => 2f64.powi((8 << rng.u8(..4)) - rng.i32(0..2)) - f64::from(rng.u8(..4)) / 2.0,
        // Half way between two `half`s or two `float`s.
        4 => {
            let digits = [11, 24][rng.usize(..2)];
            f64::from(rng.u32(1 << digits..2 << digits) | 1) * 2f64.powi(rng.i32(-28..20) - digits)
        }
        5 | 6 => rng.f64() * 2f64.powi(rng.i32(-4..12)),
        _ => Some(to_float(rng.u64(..), lane))
            .filter(|x| !x.is_nan())
            .unwrap_or(f64::NAN),
    };
    if rng.bool() { size } else { -size }
}

pub fn to_float(bits: u64, lane: Lane) -> f64 {
    match lane {
        Float => f32::from_bits(bits as u32).into(),
        _ => f64::from_bits(bits),
    }
}

/// The number as a report shows it.
pub fn show(bits: u64, lane: Lane) -> String {
    match lane {
        Float => format!("{:?}", f32::from_bits(bits as u32)),
        Double => format!("{:?}", f64::from_bits(bits)),
        _ if i128::from(bits) > lane.range().1 => {
            (i128::from(bits) - (1 << lane.bits())).to_string()
        }
        _ => bits.to_string(),
    }
}

/// A constant expression of exactly this type. Where it can, the type follows from the spelling.
pub fn literal(rng: &mut Rng, lane: Lane) -> String {
    let bits = draw(rng, lane);
    let spellings: &[String] = match lane {
        Bool => return (bits != 0).to_string(),
        Float | Double => return float_literal(to_float(bits, lane), lane),
        Int if bits < 0x100 => &[format!("'\\x{bits:x}'"), format!("0{bits:o}")],
        Int if bits != 1 << 31 => &[format!("({})", show(bits, lane))],
        UInt if bits >> 31 == 1 => &[format!("{bits:#x}"), format!("{bits}u")],
        UInt => &[format!("{bits}U")],
        Long if (1 << 31..1 << 63).contains(&bits) => &[bits.to_string(), format!("{bits:#x}L")],
        ULong if bits >> 63 == 1 => &[format!("{bits:#x}"), format!("{bits:#x}l")],
        ULong => &[format!("{bits}ul")],
        _ => &[format!("(({lane}){bits:#x})")],
    };
    spellings[rng.usize(..spellings.len())].clone()
}

/// `value` must be exact in `lane`.
pub fn float_literal(value: f64, lane: Lane) -> String {
    let sign = if value.is_sign_negative() { "-" } else { "" };
    match lane {
        _ if value.is_nan() => format!("(({lane})NAN)"),
        _ if value.is_infinite() => format!("({sign}({lane})INFINITY)"),
        Float => format!("({:e}f)", value as f32),
        _ => format!("({value:e})"),
    }
}
