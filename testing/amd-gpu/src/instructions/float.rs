//! Floating-point arithmetic. It rounds to nearest and keeps subnormals, as HIP's kernels ask.
//! What the hardware only approximates is computed to full precision.

use std::f64::consts::TAU;

use half::f16;

use super::table::{Pure, Table};
use crate::isa::value::Float;

/// Prefers a number to a NaN, and -0 to 0.
pub fn minimum(a: f64, b: f64) -> f64 {
    if a == b && a.is_sign_negative() || a < b || b.is_nan() {
        a
    } else {
        b
    }
}

pub fn maximum(a: f64, b: f64) -> f64 {
    -minimum(-a, -b)
}

fn median(a: f64, b: f64, c: f64) -> f64 {
    match a.is_nan() || b.is_nan() || c.is_nan() {
        true => minimum(minimum(a, b), c),
        false => maximum(minimum(a, b), minimum(maximum(a, b), c)),
    }
}

mod libm {
    unsafe extern "C" {
        pub safe fn ldexp(fraction: f64, exponent: i32) -> f64;
        pub safe fn frexp(value: f64, exponent: &mut i32) -> f64;
    }
}

/// The fraction and the exponent. Infinities and NaNs are their own fraction.
fn split(value: f64) -> (f64, i32) {
    let mut exponent = 0;
    (libm::frexp(value, &mut exponent), exponent)
}

fn name<T: Float>(stem: &str) -> String {
    format!("v_{stem}_{}", T::NAME)
}

fn unary<T: Float>(table: &mut Table, stem: &str, f: fn(f64) -> f64) {
    table.unary(&name::<T>(stem), move |a: T| T::round(f(a.wide())));
}

fn binary<T: Float>(table: &mut Table, stem: &str, f: impl Fn(f64, f64) -> f64 + Pure) {
    table.binary(&name::<T>(stem), move |a: T, b: T| {
        T::round(f(a.wide(), b.wide()))
    });
}

fn ternary<T: Float>(table: &mut Table, stem: &str, f: fn(f64, f64, f64) -> f64) {
    table.ternary(&name::<T>(stem), move |a: T, b: T, c: T| {
        T::round(f(a.wide(), b.wide(), c.wide()))
    });
}

/// In single precision these take a subnormal for zero, in and out.
fn transcendental<T: Float>(table: &mut Table, stem: &str, f: fn(f64) -> f64) {
    let flush = |a: f64| match T::BITS == 32 && a.abs() < T::MIN_NORMAL {
        true => 0_f64.copysign(a),
        false => a,
    };
    table.unary(&name::<T>(stem), move |a: T| {
        T::round(flush(f(flush(a.wide()))))
    });
}

pub fn define(table: &mut Table) {
    for_type::<f16>(table);
    for_type::<f32>(table);
    for_type::<f64>(table);
    transcendental::<f32>(table, "rcp_iflag", f64::recip);
    table.binary("v_ldexp_f16", |a: f16, n: i16| {
        f16::round(libm::ldexp(a.wide(), n.into()))
    });
    table.binary("v_ldexp_f32", |a: f32, n: i32| {
        libm::ldexp(a.wide(), n) as f32
    });
    table.binary("v_ldexp_f64", |a: f64, n: i32| libm::ldexp(a, n));
    table.unary("v_frexp_exp_i16_f16", |a: f16| split(a.wide()).1 as i16);
    table.unary("v_frexp_exp_i32_f32", |a: f32| split(a.wide()).1);
    table.unary("v_frexp_exp_i32_f64", |a: f64| split(a).1);
    table.binary("v_trig_preop_f64", segment_of_two_over_pi);
    let unfused = |a: f16, b: f16, c: f16| a * b + c;
    for stem in ["mad", "mad_legacy", "madak", "madmk"] {
        table.ternary(&name::<f16>(stem), unfused);
    }
    table.accumulating("v_mac_f16", unfused);
}

fn for_type<T: Float>(table: &mut Table) {
    binary::<T>(table, "add", |a, b| a + b);
    binary::<T>(table, "sub", |a, b| a - b);
    binary::<T>(table, "subrev", |a, b| b - a);
    binary::<T>(table, "mul", |a, b| a * b);
    binary::<T>(table, "min", minimum);
    binary::<T>(table, "max", maximum);
    ternary::<T>(table, "min3", |a, b, c| minimum(minimum(a, b), c));
    ternary::<T>(table, "max3", |a, b, c| maximum(maximum(a, b), c));
    ternary::<T>(table, "med3", median);
    for stem in ["fma", "fma_legacy", "fmaak", "fmamk", "div_fmas"] {
        table.ternary(&name::<T>(stem), T::fma);
    }
    table.accumulating(&name::<T>("fmac"), T::fma);
    unary::<T>(table, "floor", f64::floor);
    unary::<T>(table, "ceil", f64::ceil);
    unary::<T>(table, "trunc", f64::trunc);
    unary::<T>(table, "rndne", f64::round_ties_even);
    unary::<T>(table, "frexp_mant", |a| split(a).0);
    table.unary(&name::<T>("fract"), |a: T| {
        let fraction = T::round(a.wide() - a.wide().floor());
        // That of a tiny negative number must not round up to 1.
        T::from_raw(fraction.raw() - u64::from(fraction.wide() == 1.0))
    });
    transcendental::<T>(table, "rcp", f64::recip);
    transcendental::<T>(table, "sqrt", f64::sqrt);
    transcendental::<T>(table, "rsq", |a| a.sqrt().recip());
    transcendental::<T>(table, "exp", f64::exp2);
    transcendental::<T>(table, "log", f64::log2);
    unary::<T>(table, "sin", |turns| (turns % 1.0 * TAU).sin());
    unary::<T>(table, "cos", |turns| (turns % 1.0 * TAU).cos());

    // A division is a sequence that scales, refines and fixes up a quotient until it is correctly
    // rounded. Here the last step just divides, so the first need not scale.
    table.define(&name::<T>("div_scale"), |wave, op| {
        wave.write(&op.operands[0], &wave.read::<T>(&op.operands[2]));
        wave.set_scalar(&op.operands[1], 0_u64);
    });
    for stem in ["div_fixup", "div_fixup_legacy"] {
        ternary::<T>(table, stem, |_, divisor, dividend| dividend / divisor);
    }
}

/// 53 bits of 2/π, for reducing the angle `a`: the `segment`th from where they begin to matter.
fn segment_of_two_over_pi(a: f64, segment: u32) -> f64 {
    #[rustfmt::skip]
    const FRACTION: [u64; 19] = [
        0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041, 0xfe5163abdebbc561,
        0xb7246e3a424dd2e0, 0x06492eea09d1921c, 0xfe1deb1cb129a73e, 0xe88235f52ebb4484,
        0xe99c7026b45f7e41, 0x3991d639835339f4, 0x9c845f8bbdf9283b, 0x1ff897ffde05980f,
        0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7, 0x4f463f669e5fea2d, 0x7527bac7ebe5f17b,
        0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b6bab,
    ];
    let exponent = (a.to_bits() >> 52 & 0x7ff) as usize;
    let skipped = 53 * (segment as usize % 32) + exponent.saturating_sub(1077);
    let word = |index: usize| u128::from(FRACTION.get(index).copied().unwrap_or(0));
    let window = word(skipped / 64) << 64 | word(skipped / 64 + 1);
    let bits = (window << (skipped % 64) >> (128 - 53)) as u64;
    let rescue_from_underflow = if exponent >= 1968 { 128 } else { 0 };
    libm::ldexp(bits as f64, rescue_from_underflow - 53 - skipped as i32)
}
