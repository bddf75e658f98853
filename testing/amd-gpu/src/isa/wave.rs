//! A wavefront's registers, and how operands are read from them and written to them.

use std::array::from_fn;

use super::instruction::{EXEC, Operand, Place};
use super::value::Value;
use crate::report::stop;

pub const LANES: usize = 64;
/// Two vector registers beyond the real ones, for a source that was gathered from other lanes.
pub const GATHERED: usize = 512;
/// What memory and registers hold before they are written.
pub const GARBAGE: u8 = 0xa5;

pub type Lanes<T> = [T; LANES];

#[derive(Clone, Copy, PartialEq)]
pub enum State {
    Running,
    /// It may be waiting for memory to change, and gives up its turn.
    Polling,
    AtBarrier,
    Ended,
}

pub struct Wave {
    pub state: State,
    /// While an instruction runs, the address of the next.
    pub pc: u64,
    pub scc: bool,
    pub scalars: [u32; 128],
    pub vectors: Vec<Lanes<u32>>,
    /// What a move adds to the number of its source register, and to that of its destination.
    pub indexing: (usize, usize),
    /// Each lane's private memory, one after another.
    pub private: Vec<u8>,
}

impl Default for Wave {
    fn default() -> Self {
        let garbage = u32::from_ne_bytes([GARBAGE; 4]);
        Self {
            state: State::Ended,
            pc: 0,
            scc: false,
            scalars: [garbage; _],
            vectors: vec![[garbage; LANES]; GATHERED + 2],
            indexing: (0, 0),
            private: Vec::new(),
        }
    }
}

/// The lanes whose bits are set.
pub fn lanes_of(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize % LANES)?;
        mask &= mask - 1;
        Some(lane)
    })
}

impl Operand {
    /// Applies a source's modifiers.
    fn interpret<T: Value>(&self, mut bits: u64) -> T {
        if let Some(field) = self.field {
            let on_top = bits << (64 - field.shift - field.width);
            bits = match self.sign_extends {
                true => (on_top as i64 >> (64 - field.width)) as u64,
                false => on_top >> (64 - field.width),
            };
        }
        let sign = |wanted: bool| u64::from(wanted) << (T::BITS - 1);
        T::from_raw(bits & !sign(self.absolute) ^ sign(self.negated))
    }

    /// What a destination register that held `old` holds once `value` is written.
    fn merge(&self, old: u32, value: u32) -> u32 {
        let Some(field) = self.field else {
            return value;
        };
        let placed = value << field.shift & field.mask();
        let above = 32 - field.shift - field.width;
        match (self.preserves, self.sign_extends) {
            (true, _) => old & !field.mask() | placed,
            (_, true) => ((placed << above) as i32 >> above) as u32,
            _ => placed,
        }
    }

    /// The number of its first vector register.
    pub fn vector(&self) -> usize {
        match self.place {
            Place::Vector(first) => first,
            _ => stop("an operand is not the vector register that was expected"),
        }
    }
}

impl Wave {
    pub fn start(&mut self, entry: u64, lanes: usize, private_size: usize) {
        (self.state, self.pc, self.indexing) = (State::Running, entry, (0, 0));
        self.set_exec(u64::MAX >> (LANES - lanes));
        // The hardware allots it in steps of 1 KiB for the wave.
        (self.private).resize(private_size.next_multiple_of(16) * LANES, GARBAGE);
    }

    pub fn pair(&self, first: usize) -> u64 {
        u64::from(self.scalars[first]) | u64::from(self.scalars[first + 1]) << 32
    }

    pub fn exec(&self) -> u64 {
        self.pair(EXEC)
    }

    pub fn set_exec(&mut self, mask: u64) {
        (self.scalars[EXEC], self.scalars[EXEC + 1]) = (mask as u32, (mask >> 32) as u32);
    }

    /// A source that is the same for all lanes.
    pub fn scalar<T: Value>(&self, source: &Operand) -> T {
        source.interpret(match source.place {
            Place::Scalar(first) if T::BITS == 64 => self.pair(first),
            Place::Scalar(number) => self.scalars[number].into(),
            Place::Integer(value) => value as u64,
            Place::Float(value) => T::float_constant(value),
            Place::Literal(bits) => T::literal(bits),
            Place::Scc => self.scc.into(),
            Place::Off => 0,
            Place::Vector(_) => stop("a vector register stands where a scalar was expected"),
        })
    }

    pub fn set_scalar<T: Value>(&mut self, destination: &Operand, value: T) {
        let Place::Scalar(first) = destination.place else {
            stop("a destination is not the scalar register that was expected")
        };
        self.scalars[first] = value.raw() as u32;
        if T::BITS == 64 {
            self.scalars[first + 1] = (value.raw() >> 32) as u32;
        }
    }

    /// A source in every lane, active or not.
    #[inline(never)]
    pub fn read<T: Value>(&self, source: &Operand) -> Lanes<T> {
        let Place::Vector(first) = source.place else {
            return [self.scalar(source); LANES];
        };
        let (low, high) = (&self.vectors[first], &self.vectors[first + 1]);
        let bits = |lane: usize| u64::from(low[lane]) | u64::from(high[lane]) << 32;
        match source.field.is_some() || source.absolute || source.negated {
            true => from_fn(|lane| source.interpret(bits(lane))),
            false => from_fn(|lane| T::from_raw(bits(lane))),
        }
    }

    /// Writes the active lanes. A 16-bit value clears the rest of its register.
    #[inline(never)]
    pub fn write<T: Value>(&mut self, destination: &Operand, values: &Lanes<T>) {
        let (first, exec) = (destination.vector(), self.exec());
        for word in 0..T::BITS.div_ceil(32) as usize {
            let register = &mut self.vectors[first + word];
            let value = |lane: usize| (values[lane].raw() >> (32 * word)) as u32;
            if exec == u64::MAX && destination.field.is_none() {
                *register = from_fn(value);
            } else {
                for lane in lanes_of(exec) {
                    register[lane] = destination.merge(register[lane], value(lane));
                }
            }
        }
    }

    /// A value for each lane up to the last active one. A dense loop is the fastest.
    #[inline(always)]
    pub fn compute<T: Value>(&self, value: impl Fn(usize) -> T) -> Lanes<T> {
        let mut values = [T::default(); LANES];
        let end = LANES - self.exec().leading_zeros() as usize;
        (0..end).for_each(|lane| values[lane] = value(lane));
        values
    }

    /// A bit for each active lane where `holds`.
    #[inline(always)]
    pub fn ballot(&self, holds: impl Fn(usize) -> bool) -> u64 {
        lanes_of(self.exec()).fold(0, |mask, lane| mask | u64::from(holds(lane)) << lane)
    }
}
