//! Instructions on pairs of values, of mixed precision, and dot products.

use half::f16;

use super::float::{maximum, minimum};
use super::integer::{bit_field, narrow, shift_left, shift_right};
use super::table::{Pure, Table, finish};
use crate::isa::instruction::{Field, Instruction, Operand, Place};
use crate::isa::value::{Float, Integer, Value};
use crate::isa::wave::{Lanes, Wave};

/// One of the two values of an operand. A constant is as wide as the pair, and is not repeated.
fn part<T: Value>(pair: &Operand, is_high: bool) -> Operand {
    let mut part = *pair;
    match (T::BITS, pair.place) {
        (16, _) => (part.field, part.preserves) = (Some(Field::half(is_high)), true),
        (_, Place::Integer(value)) if is_high => part.place = Place::Integer(value >> 32),
        (_, Place::Float(_) | Place::Literal(_)) if is_high => part.place = Place::Off,
        _ => part = pair.after(is_high.into()),
    }
    part
}

/// The three sources of the low or the high result. One that the instruction lacks reads as 0.
fn sources<T: Value>(wave: &Wave, op: &Instruction, is_high: bool) -> [Lanes<T>; 3] {
    let (selected, negated) = match is_high {
        false => (op.packing.op_sel, op.packing.neg_lo),
        true => (op.packing.op_sel_hi.unwrap_or(0b111), op.packing.neg_hi),
    };
    [0, 1, 2].map(|index| {
        let pair = op.operands.get(index + 1).copied().unwrap_or_default();
        let mut source = part::<T>(&pair, selected >> index & 1 == 1);
        source.negated = negated >> index & 1 == 1;
        wave.read(&source)
    })
}

/// `f` also learns whether to clamp.
fn pairwise<T: Value>(table: &mut Table, name: &str, f: impl Fn([T; 3], bool) -> T + Pure) {
    table.define(&format!("v_pk_{name}"), move |wave, op| {
        let [low, high] = [false, true].map(|is_high| {
            let [a, b, c] = sources::<T>(wave, op, is_high);
            wave.compute(|lane| f([a[lane], b[lane], c[lane]], op.clamp))
        });
        wave.write(&part::<T>(&op.operands[0], false), &low);
        wave.write(&part::<T>(&op.operands[0], true), &high);
    });
}

pub fn define(table: &mut Table) {
    floats::<f16>(table);
    floats::<f32>(table);
    integers::<u16>(table);
    integers::<i16>(table);
    pairwise(table, "mul_lo_u16", |[a, b, _]: [u16; 3], _| {
        a.wrapping_mul(b)
    });
    pairwise(table, "lshlrev_b16", |[n, a, _]: [u16; 3], _| {
        shift_left(n, a)
    });
    pairwise(table, "lshrrev_b16", |[n, a, _]: [u16; 3], _| {
        shift_right(n, a)
    });
    pairwise(table, "ashrrev_i16", |[n, a, _]: [i16; 3], _| {
        shift_right(n, a)
    });
    table.define("v_pk_mov_b32", |wave, op| {
        let [low, high, _] = sources::<u32>(wave, op, false);
        wave.write(&op.operands[0], &low);
        wave.write(&op.operands[0].after(1), &high);
    });

    table.define("v_fma_mix_f32", |wave, op| {
        finish(wave, op, &mut mixed_fma(wave, op));
    });
    for (name, is_high) in [("v_fma_mixlo_f16", false), ("v_fma_mixhi_f16", true)] {
        table.define(name, move |wave, op| {
            let values = mixed_fma(wave, op).map(|sum| clamped(f16::from_f32(sum), op.clamp));
            wave.write(&part::<f16>(&op.operands[0], is_high), &values);
        });
    }

    for count in [2, 4, 8] {
        let width = 32 / count;
        dot_product::<u32>(table, &format!("v_dot{count}_u32_u{width}"), width);
        dot_product::<i32>(table, &format!("v_dot{count}_i32_i{width}"), width);
        dot_product::<i32>(table, &format!("v_dot{count}c_i32_i{width}"), width);
    }
}

fn clamped<T: Float>(value: T, clamp: bool) -> T {
    value.modified(1.0, clamp).unwrap_or(value)
}

fn floats<T: Float>(table: &mut Table) {
    let mut binary = |stem: &str, f: fn(f64, f64) -> f64| {
        pairwise(
            table,
            &format!("{stem}_{}", T::NAME),
            move |[a, b, _]: [T; 3], clamp| clamped(T::round(f(a.wide(), b.wide())), clamp),
        );
    };
    binary("add", |a, b| a + b);
    binary("mul", |a, b| a * b);
    binary("min", minimum);
    binary("max", maximum);
    pairwise(
        table,
        &format!("fma_{}", T::NAME),
        |[a, b, c]: [T; 3], clamp| clamped(a.fma(b, c), clamp),
    );
}

fn integers<T: Integer>(table: &mut Table) {
    let mut exact = |stem: &str, f: fn([i64; 3]) -> i64| {
        pairwise(
            table,
            &format!("{stem}_{}", T::NAME),
            move |sources: [T; 3], clamp| narrow(f(sources.map(T::wide)), clamp),
        );
    };
    exact("add", |[a, b, _]| a + b);
    exact("sub", |[a, b, _]| a - b);
    exact("mad", |[a, b, c]| a * b + c);
    exact("min", |[a, b, _]| a.min(b));
    exact("max", |[a, b, _]| a.max(b));
}

/// Here `op_sel_hi` says which sources are halves, and `op_sel` which half.
fn mixed_fma(wave: &Wave, op: &Instruction) -> Lanes<f32> {
    let [a, b, c] = [0, 1, 2].map(|index| {
        let source = &op.operands[index + 1];
        if op.packing.op_sel_hi.unwrap_or(0) >> index & 1 == 0 {
            return wave.read::<f32>(source);
        }
        let half = part::<f16>(source, op.packing.op_sel >> index & 1 == 1);
        wave.read(&half).map(f16::to_f32)
    });
    wave.compute(|lane| a[lane].mul_add(b[lane], c[lane]))
}

/// Without a third source, it adds to its destination.
fn dot_product<T: Integer>(table: &mut Table, name: &str, width: u32) {
    table.define(name, move |wave, op| {
        let [a, b] = [1, 2].map(|index| wave.read::<T>(&op.operands[index]));
        let c = wave.read::<T>(op.operands.get(3).unwrap_or(&op.operands[0]));
        let values = wave.compute(|lane| {
            let term =
                |at| bit_field(a[lane], at, width).wide() * bit_field(b[lane], at, width).wide();
            let sum: i64 = (0..32).step_by(width as usize).map(term).sum();
            narrow::<T>(sum + c[lane].wide(), op.clamp)
        });
        wave.write(&op.operands[0], &values);
    });
}
