//! Atomic operations, on global and on shared memory.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU32, AtomicU64};

use half::f16;

use super::convert::pack;
use super::float::{maximum, minimum};
use super::load_store::Space;
use super::table::Table;
use crate::isa::instruction::Instruction;
use crate::isa::memory::Memory;
use crate::isa::value::{Float, Integer, Value};
use crate::isa::wave::{LANES, Wave, lanes_of};

/// The new value, from the old one and the instruction's one or two values.
type Update<T> = fn(T, T, T) -> T;

/// Applies `update` to a word of 32 or 64 bits, and returns the old value.
///
/// # Safety
/// `word` is valid and aligned.
unsafe fn apply<T: Value>(word: *mut u8, update: impl Fn(T) -> T) -> T {
    let new = |old: u64| update(T::from_raw(old)).raw();
    // SAFETY: the caller's promise.
    let (Ok(old) | Err(old)) = unsafe {
        match T::BITS {
            64 => {
                AtomicU64::from_ptr(word.cast()).fetch_update(SeqCst, SeqCst, |old| Some(new(old)))
            }
            _ => AtomicU32::from_ptr(word.cast())
                .fetch_update(SeqCst, SeqCst, |old| Some(new(old.into()) as u32))
                .map(u64::from)
                .map_err(u64::from),
        }
    };
    T::from_raw(old)
}

fn run<T: Value>(
    wave: &mut Wave,
    op: &Instruction,
    memory: &mut Memory,
    (space, returns): (Space, bool),
    update: Update<T>,
) {
    let (size, base) = (T::BITS as usize / 8, usize::from(returns));
    let (addresses, data) = (
        space.addresses(wave, op, base, op.offsets[0]),
        &op.operands[base + 1],
    );
    let second = match space {
        Space::Shared => op.operands[op.operands.len() - 1],
        _ => data.after(size / 4),
    };
    let (a, b) = (wave.read::<T>(data), wave.read::<T>(&second));
    let mut old = [T::default(); LANES];
    for lane in lanes_of(wave.exec()) {
        if !addresses[lane].is_multiple_of(size as u64) {
            op.unsupported("a misaligned address");
        }
        let word = memory.flat(addresses[lane], size, &mut wave.private, lane);
        // SAFETY: `flat` gives that many bytes, and keeps the alignment.
        old[lane] = unsafe { apply(word, |old| update(old, a[lane], b[lane])) };
    }
    if returns {
        wave.write(&op.operands[0], &old);
    }
}

fn global<T: Value>(table: &mut Table, ending: &str, update: Update<T>) {
    for (space, prefix) in [(Space::Flat, "flat"), (Space::Global, "global")] {
        table.with_memory(
            &format!("{prefix}_atomic_{ending}"),
            move |wave, op, memory| {
                run(wave, op, memory, (space, op.sc0), update);
            },
        );
    }
}

fn shared<T: Value>(table: &mut Table, stem: &str, ty: &str, update: Update<T>) {
    for (infix, returns) in [("", false), ("_rtn", true)] {
        table.with_memory(
            &format!("ds_{stem}{infix}_{ty}"),
            move |wave, op, memory| {
                run(wave, op, memory, (Space::Shared, returns), update);
            },
        );
    }
}

pub fn define(table: &mut Table) {
    integers::<u32, i32>(table, "");
    integers::<u64, i64>(table, "_x2");
    floats::<f32>(table);
    floats::<f64>(table);
    let add_halves: Update<u32> = |old, a, _| {
        let sum = |shift: u32| f16::from_raw(old.raw() >> shift) + f16::from_raw(a.raw() >> shift);
        pack(sum(0), sum(16))
    };
    global(table, "pk_add_f16", add_halves);
    shared(table, "pk_add", "f16", add_halves);
}

fn integers<U: Integer, S: Integer>(table: &mut Table, suffix: &str) {
    let bits = format!("b{}", U::BITS);
    let mut both = |[usual, stem, ty]: [&str; 3], update: Update<U>| {
        global(table, &format!("{usual}{suffix}"), update);
        shared(table, stem, ty, update);
    };
    both(["swap", "wrxchg", &bits], |_, a, _| a);
    both(["and", "and", &bits], |old, a, _| {
        U::from_raw(old.raw() & a.raw())
    });
    both(["or", "or", &bits], |old, a, _| {
        U::from_raw(old.raw() | a.raw())
    });
    both(["xor", "xor", &bits], |old, a, _| {
        U::from_raw(old.raw() ^ a.raw())
    });
    both(["add", "add", U::NAME], |old, a, _| {
        U::from_raw(old.raw().wrapping_add(a.raw()))
    });
    both(["sub", "sub", U::NAME], |old, a, _| {
        U::from_raw(old.raw().wrapping_sub(a.raw()))
    });
    both(["umin", "min", U::NAME], |old, a, _| old.min(a));
    both(["umax", "max", U::NAME], |old, a, _| old.max(a));
    both(["inc", "inc", U::NAME], |old, limit, _| {
        U::from_raw(if old >= limit { 0 } else { old.raw() + 1 })
    });
    both(["dec", "dec", U::NAME], |old, limit, _| {
        match old.raw().checked_sub(1) {
            Some(less) if old <= limit => U::from_raw(less),
            _ => limit,
        }
    });
    let signed: [(&str, Update<S>); 2] = [
        ("min", |old, a, _| old.min(a)),
        ("max", |old, a, _| old.max(a)),
    ];
    for (stem, update) in signed {
        global(table, &format!("s{stem}{suffix}"), update);
        shared(table, stem, S::NAME, update);
    }
    // The two take their values in opposite orders.
    global::<U>(table, &format!("cmpswap{suffix}"), |old, new, expected| {
        if old == expected { new } else { old }
    });
    shared::<U>(table, "cmpst", &bits, |old, expected, new| {
        if old == expected { new } else { old }
    });
}

fn floats<T: Float>(table: &mut Table) {
    let updates: [(&str, Update<T>); 3] = [
        ("add", |old, a, _| T::round(old.wide() + a.wide())),
        ("min", |old, a, _| T::round(minimum(old.wide(), a.wide()))),
        ("max", |old, a, _| T::round(maximum(old.wide(), a.wide()))),
    ];
    for (stem, update) in updates {
        global(table, &format!("{stem}_{}", T::NAME), update);
        shared(table, stem, T::NAME, update);
    }
}
