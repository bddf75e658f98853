//! Loads and stores.
//!
//! The host and other queues may use the same memory meanwhile, as they may on a real GPU. Each
//! lane's access has a fixed size, so that it is one move, and an aligned word is never torn.

use super::table::{Pure, Table};
use crate::address_space::{PRIVATE_APERTURE, SHARED_APERTURE};
use crate::isa::instruction::{Instruction, Operand, Place};
use crate::isa::memory::Memory;
use crate::isa::wave::{Lanes, Wave, lanes_of};

#[derive(Clone, Copy)]
pub enum Space {
    Flat,
    Global,
    Scratch,
    Shared,
}

impl Space {
    /// Each lane's flat address. `base` is the vector part of it, and a scalar part comes last.
    pub fn addresses(self, wave: &Wave, op: &Instruction, base: usize, offset: i64) -> Lanes<u64> {
        let (base, last) = (&op.operands[base], &op.operands[op.operands.len() - 1]);
        let within = |aperture: u64, start: u32| {
            let (base, start) = (wave.read::<u32>(base), start.wrapping_add(offset as u32));
            wave.compute(|lane| aperture + u64::from(start.wrapping_add(base[lane])))
        };
        match self {
            Self::Shared => within(SHARED_APERTURE, 0),
            Self::Scratch => within(PRIVATE_APERTURE, wave.scalar(last)),
            Self::Global if last.place != Place::Off => {
                let start = wave.scalar::<u64>(last).wrapping_add_signed(offset);
                let base = wave.read::<u32>(base);
                wave.compute(|lane| start.wrapping_add(base[lane].into()))
            }
            Self::Global | Self::Flat => {
                let base = wave.read::<u64>(base);
                wave.compute(|lane| base[lane].wrapping_add_signed(offset))
            }
        }
    }
}

/// Loads `N` bytes for each lane, and passes each word through `extend`.
fn load<const N: usize>(
    wave: &mut Wave,
    memory: &mut Memory,
    addresses: &Lanes<u64>,
    to: &Operand,
    extend: impl Fn(u32) -> u32,
) {
    let first = to.vector();
    for lane in lanes_of(wave.exec()) {
        let from = memory.flat(addresses[lane], N, &mut wave.private, lane);
        let mut words = [0_u32; 4];
        // SAFETY: `flat` gives that many bytes, and no access is wider than `words`.
        unsafe { from.copy_to_nonoverlapping(words.as_mut_ptr().cast(), N) };
        for (index, &word) in words[..N.div_ceil(4)].iter().enumerate() {
            wave.vectors[first + index][lane] = extend(word);
        }
    }
}

/// Stores `N` bytes for each lane, from bit `shift` of its register.
fn store<const N: usize>(
    wave: &mut Wave,
    memory: &mut Memory,
    addresses: &Lanes<u64>,
    from: &Operand,
    shift: u32,
) {
    let first = from.vector();
    for lane in lanes_of(wave.exec()) {
        let mut words = [0_u32; 4];
        for (index, word) in words[..N.div_ceil(4)].iter_mut().enumerate() {
            *word = wave.vectors[first + index][lane] >> shift;
        }
        let to = memory.flat(addresses[lane], N, &mut wave.private, lane);
        // SAFETY: as for a load.
        unsafe { to.copy_from_nonoverlapping(words.as_ptr().cast(), N) };
    }
}

/// One access in all spaces, given how its mnemonic ends in `global_` and in `ds_`.
fn spellings(verbs: [&str; 2], [usual, shared]: [&str; 2]) -> [(Space, String); 4] {
    [
        (Space::Flat, format!("flat_{}_{usual}", verbs[0])),
        (Space::Global, format!("global_{}_{usual}", verbs[0])),
        (Space::Scratch, format!("scratch_{}_{usual}", verbs[0])),
        (Space::Shared, format!("ds_{}_{shared}", verbs[1])),
    ]
}

fn loads<const N: usize>(
    table: &mut Table,
    endings: [&str; 2],
    extend: impl Fn(u32) -> u32 + Pure,
) {
    for (space, name) in spellings(["load", "read"], endings) {
        table.with_memory(&name, move |wave, op, memory| {
            let addresses = space.addresses(wave, op, 1, op.offsets[0]);
            load::<N>(wave, memory, &addresses, &op.operands[0], extend);
        });
    }
}

fn stores<const N: usize>(table: &mut Table, endings: [&str; 2], shift: u32) {
    for (space, name) in spellings(["store", "write"], endings) {
        table.with_memory(&name, move |wave, op, memory| {
            let addresses = space.addresses(wave, op, 0, op.offsets[0]);
            store::<N>(wave, memory, &addresses, &op.operands[1], shift);
        });
    }
}

fn whole_words<const N: usize>(table: &mut Table, endings: [&str; 2]) {
    loads::<N>(table, endings, |word| word);
    stores::<N>(table, endings, 0);
}

/// Two accesses to shared memory, whose offsets count elements or rows of 64.
fn pairs<const N: usize>(table: &mut Table) {
    for (suffix, stride) in [("2", N as i64), ("2st64", 64 * N as i64)] {
        let addresses = move |wave: &Wave, op: &Instruction, base| {
            (op.offsets).map(|offset| Space::Shared.addresses(wave, op, base, offset * stride))
        };
        table.with_memory(
            &format!("ds_read{suffix}_b{}", 8 * N),
            move |wave, op, memory| {
                for (index, addresses) in addresses(wave, op, 1).iter().enumerate() {
                    let to = op.operands[0].after(index * N / 4);
                    load::<N>(wave, memory, addresses, &to, |word| word);
                }
            },
        );
        table.with_memory(
            &format!("ds_write{suffix}_b{}", 8 * N),
            move |wave, op, memory| {
                for (addresses, from) in addresses(wave, op, 0).iter().zip(&op.operands[1..]) {
                    store::<N>(wave, memory, addresses, from, 0);
                }
            },
        );
    }
}

fn scalar_load(wave: &mut Wave, op: &Instruction, memory: &mut Memory) {
    let (to, base, offset) = (&op.operands[0], &op.operands[1], &op.operands[2]);
    let offset = op.offsets[0]
        + match offset.place {
            Place::Scalar(number) => wave.scalars[number].into(),
            _ => wave.scalar::<i64>(offset),
        };
    let address = wave.scalar::<u64>(base).wrapping_add_signed(offset) & !3;
    let from = memory.global(address, 4 * to.words).cast::<u32>();
    for index in 0..to.words {
        // SAFETY: `global` gives that many words, and the address is aligned.
        wave.set_scalar(&to.after(index), unsafe { from.add(index).read_volatile() });
    }
}

pub fn define(table: &mut Table) {
    for ending in ["", "x2", "x4", "x8", "x16"] {
        table.with_memory(&format!("s_load_dword{ending}"), scalar_load);
    }
    whole_words::<4>(table, ["dword", "b32"]);
    whole_words::<8>(table, ["dwordx2", "b64"]);
    whole_words::<12>(table, ["dwordx3", "b96"]);
    whole_words::<16>(table, ["dwordx4", "b128"]);
    pairs::<4>(table);
    pairs::<8>(table);
    loads::<1>(table, ["ubyte", "u8"], |byte| byte);
    loads::<1>(table, ["sbyte", "i8"], |byte| byte as i8 as u32);
    loads::<2>(table, ["ushort", "u16"], |half| half);
    loads::<2>(table, ["sshort", "i16"], |half| half as i16 as u32);
    stores::<1>(table, ["byte", "b8"], 0);
    stores::<2>(table, ["short", "b16"], 0);
    stores::<1>(table, ["byte_d16_hi", "b8_d16_hi"], 16);
    stores::<2>(table, ["short_d16_hi", "b16_d16_hi"], 16);
    // With error-correcting registers, a load of one half clears the other.
    for (half, shift) in [("d16", 0), ("d16_hi", 16)] {
        let [ubyte, u8, sbyte, i8, short, u16] =
            ["ubyte", "u8", "sbyte", "i8", "short", "u16"].map(|ty| format!("{ty}_{half}"));
        loads::<1>(table, [&ubyte, &u8], move |byte| byte << shift);
        loads::<1>(table, [&sbyte, &i8], move |byte| {
            u32::from(byte as i8 as u16) << shift
        });
        loads::<2>(table, [&short, &u16], move |half| half << shift);
    }
}
