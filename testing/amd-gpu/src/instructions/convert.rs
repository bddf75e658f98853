//! Conversions. Like Rust's `as`, one to an integer truncates, saturates, and takes NaN to 0.

use half::f16;

use super::table::Table;
use crate::isa::value::{Float, Integer, Value};

pub fn pack(low: impl Value, high: impl Value) -> u32 {
    (low.raw() | high.raw() << 16) as u32
}

fn toward_zero(value: f32) -> f16 {
    let nearest = f16::from_f32(value);
    f16::from_bits(nearest.to_bits() - u16::from(nearest.to_f32().abs() > value.abs()))
}

fn both_ways<F: Float, I: Integer>(table: &mut Table) {
    let (float, integer) = (F::NAME, I::NAME);
    table.unary(&format!("v_cvt_{float}_{integer}"), |a: I| {
        F::round(a.wide() as f64)
    });
    table.unary(&format!("v_cvt_{integer}_{float}"), |a: F| {
        I::saturate(a.wide() as i64)
    });
}

pub fn define(table: &mut Table) {
    both_ways::<f16, i16>(table);
    both_ways::<f16, u16>(table);
    both_ways::<f32, i32>(table);
    both_ways::<f32, u32>(table);
    both_ways::<f64, i32>(table);
    both_ways::<f64, u32>(table);
    table.unary("v_cvt_f16_f32", f16::from_f32);
    table.unary("v_cvt_f32_f16", f16::to_f32);
    table.unary("v_cvt_f32_f64", |a: f64| a as f32);
    table.unary("v_cvt_f64_f32", |a: f32| f64::from(a));
    table.unary("v_cvt_flr_i32_f32", |a: f32| a.floor() as i32);
    table.unary("v_cvt_rpi_i32_f32", |a: f32| {
        (a.wide() + 0.5).floor() as i32
    });
    for byte in 0..4 {
        table.unary(&format!("v_cvt_f32_ubyte{byte}"), move |a: u32| {
            f32::from(a.to_le_bytes()[byte])
        });
    }
    table.binary("v_pack_b32_f16", |a: f16, b: f16| pack(a, b));
    table.binary("v_cvt_pkrtz_f16_f32", |a, b| {
        pack(toward_zero(a), toward_zero(b))
    });
    table.binary("v_cvt_pk_u16_u32", |a: u32, b: u32| {
        pack(u16::saturate(a.wide()), u16::saturate(b.wide()))
    });
    table.binary("v_cvt_pk_i16_i32", |a: i32, b: i32| {
        pack(i16::saturate(a.wide()), i16::saturate(b.wide()))
    });
    table.unary("v_sat_pk_u8_i16", |a: u32| {
        let byte = |half: u32| (half as i16).clamp(0, 255) as u32;
        byte(a) | byte(a >> 16) << 8
    });
}
