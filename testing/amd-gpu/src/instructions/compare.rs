//! Comparisons, scalar and vector.

use std::cmp::Ordering;

use half::f16;

use super::table::{Pure, Table};
use crate::isa::value::{Float, Value};

// A predicate is the set of outcomes for which it holds.
const LESS: u8 = 1;
const EQUAL: u8 = 2;
const GREATER: u8 = 4;
const UNORDERED: u8 = 8;

const ORDERED: [(&str, u8); 5] = [
    ("lt", LESS),
    ("eq", EQUAL),
    ("le", LESS | EQUAL),
    ("gt", GREATER),
    ("ge", GREATER | EQUAL),
];

fn holds<T: Value>(predicate: u8, a: T, b: T) -> bool {
    let outcome = match a.partial_cmp(&b) {
        Some(Ordering::Less) => LESS,
        Some(Ordering::Equal) => EQUAL,
        Some(Ordering::Greater) => GREATER,
        None => UNORDERED,
    };
    predicate & outcome != 0
}

pub fn define(table: &mut Table) {
    for (name, predicate) in ORDERED.into_iter().chain([("lg", LESS | GREATER)]) {
        let named = |stem: &str, ty: &str| format!("s_{stem}_{name}_{ty}");
        scalar(table, &named("cmp", "u32"), move |a: u32, b| {
            holds(predicate, a, b)
        });
        scalar(table, &named("cmp", "i32"), move |a: i32, b| {
            holds(predicate, a, b)
        });
        scalar(table, &named("cmp", "u64"), move |a: u64, b| {
            holds(predicate, a, b)
        });
        scalar(table, &named("cmpk", "u32"), move |a: u32, k: u16| {
            holds(predicate, a, k.into())
        });
        scalar(table, &named("cmpk", "i32"), move |a: i32, k: i16| {
            holds(predicate, a, k.into())
        });
    }
    for bit in [0, 1] {
        scalar(
            table,
            &format!("s_bitcmp{bit}_b32"),
            move |a: u32, n: u32| a.raw() >> (n % 32) & 1 == bit,
        );
        scalar(
            table,
            &format!("s_bitcmp{bit}_b64"),
            move |a: u64, n: u32| a >> (n % 64) & 1 == bit,
        );
    }
    integers::<u16>(table);
    integers::<i16>(table);
    integers::<u32>(table);
    integers::<i32>(table);
    integers::<u64>(table);
    integers::<i64>(table);
    floats::<f16>(table);
    floats::<f32>(table);
    floats::<f64>(table);
}

fn scalar<A: Value, B: Value>(table: &mut Table, name: &str, test: impl Fn(A, B) -> bool + Pure) {
    table.define(name, move |wave, op| {
        wave.scc = test(wave.scalar(&op.operands[0]), wave.scalar(&op.operands[1]));
    });
}

/// Both `v_cmp`, and `v_cmpx`, which also makes the result the execution mask.
fn vector<A: Value, B: Value>(table: &mut Table, name: &str, test: impl Fn(A, B) -> bool + Pure) {
    for (stem, sets_exec) in [("cmp", false), ("cmpx", true)] {
        table.define(&format!("v_{stem}_{name}_{}", A::NAME), move |wave, op| {
            let (a, b) = (wave.read(&op.operands[1]), wave.read(&op.operands[2]));
            let mask = wave.ballot(|lane| test(a[lane], b[lane]));
            wave.set_scalar(&op.operands[0], mask);
            if sets_exec {
                wave.set_exec(mask);
            }
        });
    }
}

fn relation<T: Value>(table: &mut Table, name: &str, predicate: u8) {
    vector(table, name, move |a: T, b| holds(predicate, a, b));
}

fn integers<T: Value>(table: &mut Table) {
    for (name, predicate) in ORDERED.into_iter().chain([("ne", !EQUAL)]) {
        relation::<T>(table, name, predicate);
    }
}

fn floats<T: Float>(table: &mut Table) {
    for (name, predicate) in ORDERED.into_iter().chain([("lg", LESS | GREATER)]) {
        relation::<T>(table, name, predicate);
        relation::<T>(table, &format!("n{name}"), !predicate);
    }
    relation::<T>(table, "o", !UNORDERED);
    relation::<T>(table, "u", UNORDERED);
    vector(table, "class", |a: T, classes: u32| {
        classes >> class(a) & 1 == 1
    });
}

/// Signalling and quiet NaNs are 0 and 1, and the rest count up from minus infinity.
fn class<T: Float>(a: T) -> u32 {
    let size = a.wide().abs();
    let rank = match size {
        _ if size.is_nan() => {
            let quiet = T::round(f64::NAN).raw();
            return u32::from(a.raw() & quiet == quiet);
        }
        0.0 => 0,
        _ if size < T::MIN_NORMAL => 1,
        f64::INFINITY => 3,
        _ => 2,
    };
    match a.wide().is_sign_negative() {
        true => 5 - rank,
        false => 6 + rank,
    }
}
