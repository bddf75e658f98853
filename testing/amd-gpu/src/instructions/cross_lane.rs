//! Instructions through which the lanes of a wave exchange values.

use std::array::from_fn;

use super::table::Table;
use crate::isa::instruction::{Instruction, Place};
use crate::isa::wave::{GATHERED, LANES, Lanes, Wave, lanes_of};

pub fn define(table: &mut Table) {
    table.define("v_readfirstlane_b32", |wave, op| {
        let lane = lanes_of(wave.exec()).next().unwrap_or(0);
        wave.set_scalar(&op.operands[0], wave.read::<u32>(&op.operands[1])[lane]);
    });
    table.define("v_readlane_b32", |wave, op| {
        let lane = wave.scalar::<u32>(&op.operands[2]) as usize % LANES;
        wave.set_scalar(&op.operands[0], wave.vectors[op.operands[1].vector()][lane]);
    });
    table.define("v_writelane_b32", |wave, op| {
        let lane = wave.scalar::<u32>(&op.operands[2]) as usize % LANES;
        wave.vectors[op.operands[0].vector()][lane] = wave.scalar(&op.operands[1]);
    });
    for (name, shift) in [("v_mbcnt_lo_u32_b32", 0), ("v_mbcnt_hi_u32_b32", 32)] {
        table.define(name, move |wave, op| {
            let [mask, base] = [1, 2].map(|index| wave.read::<u32>(&op.operands[index]));
            let counts = wave.compute(|lane| {
                let below = (((1_u64 << lane) - 1) >> shift) as u32;
                (mask[lane] & below).count_ones().wrapping_add(base[lane])
            });
            wave.write(&op.operands[0], &counts);
        });
    }
    table.define("ds_bpermute_b32", |wave, op| {
        let from = addressed_lanes(wave, op);
        gather(wave, op, 2, |lane| from[lane]);
    });
    table.define("ds_permute_b32", |wave, op| {
        let (to, data) = (addressed_lanes(wave, op), wave.read(&op.operands[2]));
        let mut values = [0_u32; LANES];
        lanes_of(wave.exec()).for_each(|lane| values[to[lane]] = data[lane]);
        wave.write(&op.operands[0], &values);
    });
    table.define("ds_swizzle_b32", |wave, op| {
        let pattern = usize::from(op.bits as u16);
        let [and, or, xor] = [0, 5, 10].map(|shift| pattern >> shift & 31);
        match pattern >> 12 {
            0..8 => gather(wave, op, 1, |lane| lane & 32 | ((lane & and | or) ^ xor)),
            8 => gather(wave, op, 1, |lane| within_quad(lane, pattern)),
            _ => op.unsupported("this pattern"),
        }
    });
}

fn addressed_lanes(wave: &Wave, op: &Instruction) -> Lanes<usize> {
    let addresses = wave.read::<u32>(&op.operands[1]);
    addresses.map(|address| (address as usize + op.offsets[0] as usize) / 4 % LANES)
}

/// An inactive lane gives 0.
fn gather(wave: &mut Wave, op: &Instruction, source: usize, from: impl Fn(usize) -> usize) {
    let (data, exec) = (wave.read::<u32>(&op.operands[source]), wave.exec());
    let values = wave.compute(|lane| data[from(lane)] * (exec >> from(lane) & 1) as u32);
    wave.write(&op.operands[0], &values);
}

/// `selectors` has two bits for each lane of four.
fn within_quad(lane: usize, selectors: usize) -> usize {
    lane & !3 | selectors >> (2 * (lane % 4)) & 3
}

/// Data-parallel primitives: a prefix to any instruction, whose first source comes from other lanes.
pub struct Dpp {
    register: usize,
    from: Lanes<Option<usize>>,
    /// The lanes that the row and bank masks leave.
    enabled: u64,
    /// Whether a lane with no valid source reads 0. Otherwise it sits out.
    reads_zero: bool,
}

impl Dpp {
    /// Also points the instruction's source at the gathered values.
    pub fn take_from(op: &mut Instruction) -> Self {
        let word = (op.bits >> 32) as usize;
        let (control, banks, rows) = (word >> 8 & 0x1ff, word >> 24 & 15, word >> 28);
        let from = from_fn(|lane| {
            dpp_source(control, lane).unwrap_or_else(|| op.unsupported("this DPP control"))
        });
        let is_enabled = |lane: &usize| rows >> (lane / 16) & banks >> (lane / 4 % 4) & 1 == 1;
        let source = &mut op.operands[if op.name.contains("_co_") { 2 } else { 1 }];
        let register = source.vector();
        source.place = Place::Vector(GATHERED);
        Self {
            register,
            from,
            enabled: (0..LANES).filter(is_enabled).map(|lane| 1 << lane).sum(),
            reads_zero: word >> 19 & 1 == 1,
        }
    }

    pub fn around(&self, wave: &mut Wave, run: impl FnOnce(&mut Wave)) {
        let exec = wave.exec();
        let from = (self.from).map(|from| from.filter(|from| exec >> from & 1 == 1));
        for word in 0..2 {
            let data = wave.vectors[self.register + word];
            wave.vectors[GATHERED + word] = from.map(|from| from.map_or(0, |from| data[from]));
        }
        wave.set_exec(self.enabled & wave.ballot(|lane| self.reads_zero || from[lane].is_some()));
        run(wave);
        wave.set_exec(exec);
    }
}

/// The lane that `lane` reads, if any; `None` for an unknown control.
fn dpp_source(control: usize, lane: usize) -> Option<Option<usize>> {
    let (row, column, count) = (lane & !15, lane % 16, control % 16);
    Some(match control {
        0x000..=0x0ff => Some(within_quad(lane, control)),
        0x101..=0x10f => (column + count < 16).then_some(lane + count),
        0x111..=0x11f => column.checked_sub(count).map(|column| row + column),
        0x121..=0x12f => Some(row + (column + 16 - count) % 16),
        0x130 => (lane + 1 < LANES).then_some(lane + 1),
        0x134 => Some((lane + 1) % LANES),
        0x138 => lane.checked_sub(1),
        0x13c => Some((lane + LANES - 1) % LANES),
        0x140 => Some(lane ^ 15),
        0x141 => Some(lane ^ 7),
        0x142 => row.checked_sub(1),
        0x143 => (lane >= 32).then_some(31),
        0x150..=0x15f => Some(row + count),
        _ => return None,
    })
}
