//! Scalar arithmetic. Most of it also sets the condition code, SCC.

use super::integer::{bit_field, first_high_bit, first_low_bit, first_unlike_sign};
use super::table::{Pure, Table};
use crate::isa::value::{Integer, Value};

/// The most general shape: from two of the operands and SCC, to a result and SCC.
fn general<A: Value, B: Value, R: Value>(
    table: &mut Table,
    name: &str,
    [first, second]: [usize; 2],
    f: impl Fn(A, B, bool) -> (R, bool) + Pure,
) {
    table.define(name, move |wave, op| {
        let (a, b) = (&op.operands[first], &op.operands[second]);
        let (result, scc) = f(wave.scalar(a), wave.scalar(b), wave.scc);
        wave.set_scalar(&op.operands[0], result);
        wave.scc = scc;
    });
}

/// SCC is what `f` says.
fn flagged<A: Value>(table: &mut Table, name: &str, f: impl Fn(A, A, bool) -> (A, bool) + Pure) {
    general(table, name, [1, 2], f);
}

/// SCC is whether the result is not zero.
fn tested<A: Value, B: Value>(table: &mut Table, name: &str, f: impl Fn(A, B) -> A + Pure) {
    general(table, name, [1, 2], move |a, b, _| nonzero(f(a, b)));
}

fn tested_unary<A: Value, R: Value>(table: &mut Table, name: &str, f: impl Fn(A) -> R + Pure) {
    general(table, name, [1, 1], move |a, _: A, _| nonzero(f(a)));
}

/// SCC stays.
fn quiet<A: Value, R: Value>(table: &mut Table, name: &str, f: impl Fn(A, A) -> R + Pure) {
    general(table, name, [1, 2], move |a, b, scc| (f(a, b), scc));
}

fn quiet_unary<A: Value, R: Value>(table: &mut Table, name: &str, f: impl Fn(A) -> R + Pure) {
    general(table, name, [1, 1], move |a, _: A, scc| (f(a), scc));
}

fn nonzero<T: Value>(result: T) -> (T, bool) {
    (result, result.raw() != 0)
}

/// The low word, and whether there was a carry or a borrow.
fn carried(wide: i64) -> (u32, bool) {
    (wide as u32, wide >> 32 != 0)
}

pub fn define(table: &mut Table) {
    arithmetic(table);
    with_immediates(table);
    bitwise::<u32, i32>(table);
    bitwise::<u64, i64>(table);
    logic(table, "and", |a, b| a & b);
    logic(table, "or", |a, b| a | b);
    logic(table, "xor", |a, b| a ^ b);
    logic(table, "andn2", |a, b| a & !b);
    logic(table, "orn2", |a, b| a | !b);
    logic(table, "nand", |a, b| !(a & b));
    logic(table, "nor", |a, b| !(a | b));
    logic(table, "xnor", |a, b| !(a ^ b));
    quiet_unary(table, "s_flbit_i32", first_unlike_sign::<i32>);
    quiet_unary(table, "s_flbit_i32_i64", first_unlike_sign::<i64>);
    quiet_unary(table, "s_sext_i32_i8", |a: i32| i32::from(a as i8));
    quiet_unary(table, "s_sext_i32_i16", |a: i32| i32::from(a as i16));
    for (halves, a_shift, b_shift) in [("ll", 0, 0), ("lh", 0, 16), ("hh", 16, 16)] {
        let pack = move |a: u32, b: u32| a >> a_shift & 0xffff | b >> b_shift << 16;
        quiet(table, &format!("s_pack_{halves}_b32_b16"), pack);
    }
}

fn arithmetic(table: &mut Table) {
    flagged(table, "s_add_u32", |a: u32, b, _| a.overflowing_add(b));
    flagged(table, "s_sub_u32", |a: u32, b, _| a.overflowing_sub(b));
    flagged(table, "s_add_i32", |a: i32, b, _| a.overflowing_add(b));
    flagged(table, "s_sub_i32", |a: i32, b, _| a.overflowing_sub(b));
    flagged(table, "s_addc_u32", |a: u32, b, carry| {
        carried(a.wide() + b.wide() + i64::from(carry))
    });
    flagged(table, "s_subb_u32", |a: u32, b, borrow| {
        carried(a.wide() - b.wide() - i64::from(borrow))
    });
    for shift in 1..=4 {
        let add = move |a: u32, b: u32, _| carried((a.wide() << shift) + b.wide());
        flagged(table, &format!("s_lshl{shift}_add_u32"), add);
    }
    flagged(table, "s_min_u32", |a: u32, b, _| (a.min(b), a < b));
    flagged(table, "s_max_u32", |a: u32, b, _| (a.max(b), a > b));
    flagged(table, "s_min_i32", |a: i32, b, _| (a.min(b), a < b));
    flagged(table, "s_max_i32", |a: i32, b, _| (a.max(b), a > b));
    quiet(table, "s_mul_i32", i32::wrapping_mul);
    quiet(table, "s_mul_hi_u32", super::integer::high_product::<u32>);
    quiet(table, "s_mul_hi_i32", super::integer::high_product::<i32>);
    tested_unary(table, "s_abs_i32", i32::wrapping_abs);
    tested(table, "s_absdiff_i32", |a: i32, b| {
        a.wrapping_sub(b).wrapping_abs()
    });
}

/// The destination is also the first source, and the second has 16 bits.
fn with_immediates(table: &mut Table) {
    quiet_unary(table, "s_movk_i32", |k: i16| i32::from(k));
    general(table, "s_cmovk_i32", [0, 1], |old: i32, k: i16, scc| {
        (if scc { k.into() } else { old }, scc)
    });
    general(table, "s_addk_i32", [0, 1], |old: i32, k: i16, _| {
        old.overflowing_add(k.into())
    });
    general(table, "s_mulk_i32", [0, 1], |old: i32, k: i16, scc| {
        (old.wrapping_mul(k.into()), scc)
    });
}

/// What exists for both widths, given the unsigned and the signed type of one.
fn bitwise<U: Integer, S: Integer>(table: &mut Table) {
    let name = |stem: &str| format!("s_{stem}{}", U::BITS);
    let bit = |number: u32| 1_u64 << (number % U::BITS);
    quiet_unary(table, &name("mov_b"), |a: U| a);
    general(table, &name("cmov_b"), [0, 1], |old: U, a: U, scc| {
        (if scc { a } else { old }, scc)
    });
    flagged(table, &name("cselect_b"), |a: U, b, scc| {
        (if scc { a } else { b }, scc)
    });
    tested_unary(table, &name("not_b"), |a: U| U::from_raw(!a.raw()));
    quiet_unary(table, &name("brev_b"), |a: U| {
        U::from_raw(a.raw().reverse_bits() >> (64 - U::BITS))
    });
    tested_unary(table, &name("bcnt1_i32_b"), |a: U| a.raw().count_ones());
    tested_unary(table, &name("bcnt0_i32_b"), |a: U| {
        U::BITS - a.raw().count_ones()
    });
    quiet_unary(table, &name("ff1_i32_b"), first_low_bit::<U>);
    quiet_unary(table, &name("ff0_i32_b"), |a: U| {
        first_low_bit(U::from_raw(!a.raw()))
    });
    quiet_unary(table, &name("flbit_i32_b"), first_high_bit::<U>);
    general(table, &name("bitset0_b"), [0, 1], move |old: U, n, scc| {
        (U::from_raw(old.raw() & !bit(n)), scc)
    });
    general(table, &name("bitset1_b"), [0, 1], move |old: U, n, scc| {
        (U::from_raw(old.raw() | bit(n)), scc)
    });
    tested(table, &name("lshl_b"), |a: U, n: u32| {
        U::from_raw(a.raw() << (n % U::BITS))
    });
    tested(table, &name("lshr_b"), |a: U, n: u32| {
        U::from_raw(a.raw() >> (n % U::BITS))
    });
    tested(table, &name("ashr_i"), |a: S, n: u32| {
        S::from_raw((a.wide() >> (n % U::BITS)) as u64)
    });
    quiet(table, &name("bfm_b"), move |width: u32, offset| {
        U::from_raw((bit(width) - 1) << (offset % U::BITS))
    });
    tested(table, &name("bfe_u"), |a: U, b: u32| {
        bit_field(a, b % U::BITS, b >> 16 & 127)
    });
    tested(table, &name("bfe_i"), |a: S, b: u32| {
        bit_field(a, b % U::BITS, b >> 16 & 127)
    });
}

fn logic(table: &mut Table, stem: &str, f: fn(u64, u64) -> u64) {
    tested(table, &format!("s_{stem}_b64"), f);
    tested(table, &format!("s_{stem}_b32"), move |a: u32, b: u32| {
        f(a.into(), b.into()) as u32
    });
    table.define(&format!("s_{stem}_saveexec_b64"), move |wave, op| {
        let (source, exec) = (wave.scalar(&op.operands[1]), wave.exec());
        wave.set_scalar(&op.operands[0], exec);
        wave.set_exec(f(source, exec));
        wave.scc = wave.exec() != 0;
    });
}
