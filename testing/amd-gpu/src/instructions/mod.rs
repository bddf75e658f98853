//! What each instruction does, by family, as AMD's "CDNA3 Instruction Set Architecture" has it.

mod atomics;
mod compare;
mod control;
mod convert;
mod cross_lane;
mod float;
mod integer;
mod load_store;
mod packed;
mod scalar;
mod table;

use std::collections::HashMap;
use std::sync::LazyLock;

use parking_lot::Mutex;

use self::table::{Semantics, Table};
use crate::isa::instruction::Instruction;
use crate::isa::memory::Memory;
use crate::isa::wave::Wave;
use crate::isa::{disassembler, parser};

static TABLE: LazyLock<Table> = LazyLock::new(|| {
    let mut table = Table::default();
    atomics::define(&mut table);
    compare::define(&mut table);
    control::define(&mut table);
    convert::define(&mut table);
    cross_lane::define(&mut table);
    float::define(&mut table);
    integer::define(&mut table);
    load_store::define(&mut table);
    packed::define(&mut table);
    scalar::define(&mut table);
    table
});

/// An instruction that is ready to run.
pub struct Decoded {
    instruction: Instruction,
    semantics: &'static Semantics,
    dpp: Option<cross_lane::Dpp>,
}

impl Decoded {
    fn new(bits: u64) -> Self {
        let (text, size) = disassembler::disassemble(bits);
        let mut instruction = parser::parse(bits, size, text);
        let Some(semantics) = TABLE.get(&instruction.name) else {
            instruction.unsupported("this instruction")
        };
        Self {
            dpp: (instruction.is_dpp).then(|| cross_lane::Dpp::take_from(&mut instruction)),
            instruction,
            semantics,
        }
    }

    #[inline]
    pub fn run(&self, wave: &mut Wave, memory: &mut Memory) {
        wave.pc += self.instruction.size;
        let mut run = |wave: &mut Wave| (self.semantics)(wave, &self.instruction, memory);
        match &self.dpp {
            Some(dpp) => dpp.around(wave, run),
            None => run(wave),
        }
    }
}

/// Remembers instructions by their bits, so code may be loaded and unloaded without notice.
pub struct Decoder {
    by_address: Vec<Option<&'static Decoded>>,
}

const CACHED: usize = 1 << 14;

impl Default for Decoder {
    fn default() -> Self {
        let by_address = vec![None; CACHED];
        Self { by_address }
    }
}

impl Decoder {
    #[inline]
    pub fn decode(&mut self, pc: u64, bits: u64) -> &'static Decoded {
        static ALL: LazyLock<Mutex<HashMap<u64, &Decoded>>> = LazyLock::new(Mutex::default);
        let slot = &mut self.by_address[pc as usize / 4 % CACHED];
        match *slot {
            Some(known) if known.instruction.bits == bits => known,
            _ => {
                let decode = || &*Box::leak(Box::new(Decoded::new(bits)));
                slot.insert(*ALL.lock().entry(bits).or_insert_with(decode))
            }
        }
    }
}
