//! An instruction's operands and modifiers.

use crate::report::stop;

pub const VCC: usize = 106;
pub const M0: usize = 124;
pub const EXEC: usize = 126;
/// The accumulation registers follow the 256 ordinary ones.
pub const FIRST_ACCUMULATOR: usize = 256;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Place {
    Scalar(usize),
    Vector(usize),
    /// An inline constant, which has the same value at any width.
    Integer(i64),
    Float(f64),
    Literal(u32),
    Scc,
    /// An address part that is not used, and reads as 0.
    #[default]
    Off,
}

/// A byte or half of a register.
#[derive(Clone, Copy)]
pub struct Field {
    pub shift: u32,
    pub width: u32,
}

impl Field {
    pub fn half(is_high: bool) -> Self {
        let shift = if is_high { 16 } else { 0 };
        Self { shift, width: 16 }
    }

    pub fn mask(self) -> u32 {
        ((1 << self.width) - 1) << self.shift
    }
}

#[derive(Clone, Copy, Default)]
pub struct Operand {
    pub place: Place,
    /// How many registers it spans.
    pub words: usize,
    pub field: Option<Field>,
    /// Whether the bits above the field copy its sign, in a source or a destination.
    pub sign_extends: bool,
    /// Whether a destination keeps its bits outside the field.
    pub preserves: bool,
    pub absolute: bool,
    pub negated: bool,
}

impl Operand {
    /// The part of it that starts this many registers later.
    pub fn after(&self, words: usize) -> Self {
        let place = match self.place {
            Place::Scalar(first) => Place::Scalar(first + words),
            Place::Vector(first) => Place::Vector(first + words),
            constant => constant,
        };
        Self { place, ..*self }
    }
}

/// A bit for each source of a packed instruction.
#[derive(Default)]
pub struct Packing {
    pub op_sel: u32,
    pub op_sel_hi: Option<u32>,
    pub neg_lo: u32,
    pub neg_hi: u32,
}

#[derive(Default)]
pub struct Instruction {
    pub bits: u64,
    pub size: u64,
    pub text: String,
    /// The mnemonic, without the suffix of its encoding.
    pub name: String,
    /// Destinations first.
    pub operands: Vec<Operand>,
    /// A memory instruction's `offset`, or its `offset0` and `offset1`.
    pub offsets: [i64; 2],
    pub clamp: bool,
    /// The output modifier.
    pub factor: Option<f64>,
    /// The `sc0` bit, which makes an atomic return the old value.
    pub sc0: bool,
    pub packing: Packing,
    /// Whether the first source comes from other lanes.
    pub is_dpp: bool,
}

impl Instruction {
    #[cold]
    pub fn unsupported(&self, part: &str) -> ! {
        stop(format_args!("{part} is not simulated: {}", self.text))
    }
}
