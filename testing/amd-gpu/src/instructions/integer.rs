//! Vector moves, and arithmetic on integers and bits.

use super::table::{Pure, Table};
use crate::isa::instruction::Operand;
use crate::isa::value::{Integer, Value};

/// Positions count from the end that the search starts at, and are -1 if there is no such bit.
pub fn first_low_bit<T: Integer>(a: T) -> u32 {
    match a.raw() {
        0 => u32::MAX,
        bits => bits.trailing_zeros(),
    }
}

pub fn first_high_bit<T: Integer>(a: T) -> u32 {
    match a.raw() {
        0 => u32::MAX,
        bits => bits.leading_zeros() - (64 - T::BITS),
    }
}

pub fn first_unlike_sign<T: Integer>(a: T) -> u32 {
    first_high_bit(T::from_raw((a.wide() ^ a.wide() >> 63) as u64))
}

/// Extended with its sign, if the type has one.
pub fn bit_field<T: Integer>(a: T, offset: u32, width: u32) -> T {
    let width = width.min(T::BITS - offset);
    if width == 0 {
        return T::default();
    }
    let on_top = a.raw() << (64 - offset - width);
    let is_signed = T::from_raw(u64::MAX) < T::default();
    T::from_raw(match is_signed {
        true => (on_top as i64 >> (64 - width)) as u64,
        false => on_top >> (64 - width),
    })
}

pub fn high_product<T: Integer>(a: T, b: T) -> T {
    T::from_raw((a.wide().wrapping_mul(b.wide()) >> 32) as u64)
}

/// Saturates an exact result if the instruction clamps, and otherwise wraps it.
pub fn narrow<T: Integer>(exact: i64, clamp: bool) -> T {
    match clamp {
        true => T::saturate(exact),
        false => T::from_raw(exact as u64),
    }
}

/// Its first operand is the count.
pub fn shift_right<T: Integer>(count: T, a: T) -> T {
    let count = count.raw() as u32 % T::BITS;
    bit_field(a, count, T::BITS)
}

pub fn shift_left<T: Integer>(count: T, a: T) -> T {
    T::from_raw(a.raw() << (count.raw() as u32 % T::BITS))
}

fn low_24_bits<T: Integer>(a: T) -> i64 {
    bit_field(a, 0, 24).wide()
}

fn joined(high: u32, low: u32) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}

pub fn define(table: &mut Table) {
    moves(table);
    bits(table);
    shifts(table);
    arithmetic::<u16>(table);
    arithmetic::<i16>(table);
    arithmetic::<u32>(table);
    arithmetic::<i32>(table);
    products::<u32, u16>(table, "u");
    products::<i32, i16>(table, "i");
    with_carry(table, "add", |a, b, _| a + b);
    with_carry(table, "addc", |a, b, carry| a + b + carry);
    with_carry(table, "sub", |a, b, _| a - b);
    with_carry(table, "subb", |a, b, borrow| a - b - borrow);
    with_carry(table, "subrev", |a, b, _| b - a);
    with_carry(table, "subbrev", |a, b, borrow| b - a - borrow);
    table.binary("v_mul_lo_u16", u16::wrapping_mul);
    table.binary("v_mul_lo_u32", u32::wrapping_mul);
    table.ternary("v_add3_u32", |a: u32, b, c| {
        a.wrapping_add(b).wrapping_add(c)
    });
    table.ternary("v_xad_u32", |a: u32, b: u32, c| (a ^ b).wrapping_add(c));
    for (name, width) in [("v_sad_u8", 8), ("v_sad_u16", 16), ("v_sad_u32", 32)] {
        table.ternary(name, move |a: u32, b: u32, sum: u32| {
            let apart = |at| bit_field(a, at, width).abs_diff(bit_field(b, at, width));
            (0..32)
                .step_by(width as usize)
                .map(apart)
                .fold(sum, u32::wrapping_add)
        });
    }
}

fn moves(table: &mut Table) {
    table.define("v_mov_b32", |wave, op| {
        let (from, to) = wave.indexing;
        let values = wave.read::<u32>(&op.operands[1].after(from));
        wave.write(&op.operands[0].after(to), &values);
    });
    table.unary("v_mov_b64", |a: u64| a);
    for stem in ["read", "write", "mov"] {
        table.unary(&format!("v_accvgpr_{stem}_b32"), |a: u32| a);
    }
    table.define("v_swap_b32", |wave, op| {
        let [a, b] = [0, 1].map(|index| wave.read::<u32>(&op.operands[index]));
        wave.write(&op.operands[0], &b);
        wave.write(&op.operands[1], &a);
    });
    table.define("v_cndmask_b32", |wave, op| {
        let choices = [1, 2].map(|index| wave.read::<u32>(&op.operands[index]));
        let mask: u64 = wave.scalar(&op.operands[3]);
        let chosen = wave.compute(|lane| choices[(mask >> lane & 1) as usize][lane]);
        wave.write(&op.operands[0], &chosen);
    });
}

fn bits(table: &mut Table) {
    table.unary("v_not_b32", |a: u32| !a);
    table.unary("v_bfrev_b32", u32::reverse_bits);
    table.unary("v_ffbl_b32", first_low_bit::<u32>);
    table.unary("v_ffbh_u32", first_high_bit::<u32>);
    table.unary("v_ffbh_i32", first_unlike_sign::<i32>);
    table.binary("v_and_b32", |a: u32, b: u32| a & b);
    table.binary("v_or_b32", |a: u32, b: u32| a | b);
    table.binary("v_xor_b32", |a: u32, b: u32| a ^ b);
    table.binary("v_xnor_b32", |a: u32, b: u32| !(a ^ b));
    table.binary("v_bcnt_u32_b32", |a: u32, b| a.count_ones().wrapping_add(b));
    table.binary("v_bfm_b32", |width, offset| {
        shift_left(offset, shift_left(width, 1_u32) - 1)
    });
    table.ternary("v_or3_b32", |a: u32, b: u32, c: u32| a | b | c);
    table.ternary("v_and_or_b32", |a: u32, b: u32, c: u32| a & b | c);
    table.ternary("v_bfi_b32", |mask: u32, a: u32, b: u32| {
        mask & a | !mask & b
    });
    table.ternary("v_bfe_u32", |a: u32, at: u32, width: u32| {
        bit_field(a, at % 32, width % 32)
    });
    table.ternary("v_bfe_i32", |a: i32, at: u32, width: u32| {
        bit_field(a, at % 32, width % 32)
    });
    table.ternary("v_perm_b32", |high, low, selectors: u32| {
        let bytes = joined(high, low).to_le_bytes();
        let select = |selector: u8| match usize::from(selector) {
            index @ 0..8 => bytes[index],
            sign @ 8..12 => (bytes[2 * (sign - 8) + 1] as i8 >> 7) as u8,
            12 => 0,
            _ => 0xff,
        };
        u32::from_le_bytes(selectors.to_le_bytes().map(select))
    });
}

fn shifts(table: &mut Table) {
    table.binary("v_lshlrev_b16", shift_left::<u16>);
    table.binary("v_lshrrev_b16", shift_right::<u16>);
    table.binary("v_ashrrev_i16", shift_right::<i16>);
    table.binary("v_lshlrev_b32", shift_left::<u32>);
    table.binary("v_lshrrev_b32", |count: u32, a: u32| a.wrapping_shr(count));
    table.binary("v_ashrrev_i32", |count: u32, a: i32| a.wrapping_shr(count));
    table.binary("v_lshlrev_b64", |count: u32, a: u64| a.wrapping_shl(count));
    table.binary("v_lshrrev_b64", |count: u32, a: u64| a.wrapping_shr(count));
    table.binary("v_ashrrev_i64", |count: u32, a: i64| a.wrapping_shr(count));
    table.ternary("v_lshl_or_b32", |a: u32, count, c: u32| {
        a.wrapping_shl(count) | c
    });
    table.ternary("v_lshl_add_u32", |a: u32, count, c| {
        a.wrapping_shl(count).wrapping_add(c)
    });
    table.ternary("v_lshl_add_u64", |a: u64, count: u32, c| {
        (a << (count % 8)).wrapping_add(c)
    });
    table.ternary("v_add_lshl_u32", |a: u32, b, count| {
        a.wrapping_add(b).wrapping_shl(count)
    });
    table.ternary("v_alignbit_b32", |high, low, bits: u32| {
        (joined(high, low) >> (bits % 32)) as u32
    });
    table.ternary("v_alignbyte_b32", |high, low, bytes: u32| {
        (joined(high, low) >> (bytes % 4 * 8)) as u32
    });
}

/// An instruction that can saturate. A third source that it lacks reads as 0.
fn exact<A: Integer, R: Integer>(table: &mut Table, name: &str, f: impl Fn(A, A, R) -> i64 + Pure) {
    table.define(name, move |wave, op| {
        let (a, b) = (wave.read(&op.operands[1]), wave.read(&op.operands[2]));
        let c = wave.read(op.operands.get(3).unwrap_or(&Operand::default()));
        let values = wave.compute(|lane| narrow::<R>(f(a[lane], b[lane], c[lane]), op.clamp));
        wave.write(&op.operands[0], &values);
    });
}

fn arithmetic<T: Integer>(table: &mut Table) {
    let name = |stem: &str| format!("v_{stem}_{}", T::NAME);
    exact(table, &name("add"), |a: T, b, _: T| a.wide() + b.wide());
    exact(table, &name("sub"), |a: T, b, _: T| a.wide() - b.wide());
    exact(table, &name("subrev"), |a: T, b, _: T| b.wide() - a.wide());
    table.binary(&name("min"), T::min);
    table.binary(&name("max"), T::max);
    table.ternary(&name("min3"), |a: T, b, c| a.min(b).min(c));
    table.ternary(&name("max3"), |a: T, b, c| a.max(b).max(c));
    table.ternary(&name("med3"), |a: T, b, c| a.min(b).max(a.max(b).min(c)));
}

/// For the 32-bit and the 16-bit type of one signedness, whose letter is `s`.
fn products<T: Integer, Half: Integer>(table: &mut Table, s: &str) {
    let product_24 = |a: T, b: T| low_24_bits(a) * low_24_bits(b);
    table.binary(&format!("v_mul_hi_{s}32"), high_product::<T>);
    table.binary(&format!("v_mul_hi_{s}32_{s}24"), move |a, b| {
        (product_24(a, b) >> 32) as u32
    });
    for stem in ["mul", "mad"] {
        exact(
            table,
            &format!("v_{stem}_{s}32_{s}24"),
            move |a, b, c: T| product_24(a, b) + c.wide(),
        );
    }
    for stem in ["mad", "mad_legacy"] {
        exact(table, &format!("v_{stem}_{s}16"), |a: Half, b, c: Half| {
            a.wide() * b.wide() + c.wide()
        });
    }
    exact(table, &format!("v_mad_{s}32_{s}16"), |a: Half, b, c: T| {
        a.wide() * b.wide() + c.wide()
    });
    let is_signed = s == "i";
    table.define(&format!("v_mad_{s}64_{s}32"), move |wave, op| {
        let [a, b] = [2, 3].map(|index| wave.read::<T>(&op.operands[index]));
        let c = wave.read::<i64>(&op.operands[4]);
        let sum = |lane: usize| {
            let c: i128 = if is_signed {
                c[lane].into()
            } else {
                c[lane].raw().into()
            };
            i128::from(a[lane].wide()) * i128::from(b[lane].wide()) + c
        };
        wave.write(&op.operands[0], &wave.compute(|lane| sum(lane) as u64));
        wave.set_scalar(
            &op.operands[1],
            wave.ballot(|lane| sum(lane) >> 64 & 1 == 1),
        );
    });
}

fn with_carry(table: &mut Table, stem: &str, f: impl Fn(i64, i64, i64) -> i64 + Pure) {
    table.define(&format!("v_{stem}_co_u32"), move |wave, op| {
        let [a, b] = [2, 3].map(|index| wave.read::<u32>(&op.operands[index]));
        let carries: i64 = op.operands.get(4).map_or(0, |mask| wave.scalar(mask));
        let exact = wave.compute(|lane| f(a[lane].wide(), b[lane].wide(), carries >> lane & 1));
        let values = wave.compute(|lane| narrow::<u32>(exact[lane], op.clamp));
        wave.write(&op.operands[0], &values);
        wave.set_scalar(&op.operands[1], wave.ballot(|lane| exact[lane] >> 32 != 0));
    });
}
