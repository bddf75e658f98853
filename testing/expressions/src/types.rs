//! The scalar and vector types, and C's rules for mixing them. Nothing here is shared with the
//! front end, so that one mistake cannot be on both sides.

use std::fmt;

/// By rank, with an unsigned type above its signed one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Lane {
    Bool,
    Char,
    UChar,
    Short,
    UShort,
    Int,
    UInt,
    Long,
    ULong,
    Float,
    Double,
}

use Lane::*;

/// Every lane that a vector or a buffer can have.
pub const LANES: [Lane; 10] = [
    Char, UChar, Short, UShort, Int, UInt, Long, ULong, Float, Double,
];
pub const WIDTHS: [usize; 6] = [1, 2, 3, 4, 8, 16];

impl Lane {
    pub fn size(self) -> usize {
        match self {
            Bool | Char | UChar => 1,
            Short | UShort => 2,
            Int | UInt | Float => 4,
            Long | ULong | Double => 8,
        }
    }

    pub fn bits(self) -> u32 {
        8 * self.size() as u32
    }

    pub fn is_float(self) -> bool {
        self >= Float
    }

    /// Whether it is a signed integer.
    pub fn is_signed(self) -> bool {
        matches!(self, Char | Short | Int | Long)
    }

    pub fn integer(size: usize, is_signed: bool) -> Lane {
        LANES[2 * size.ilog2() as usize + usize::from(!is_signed)]
    }

    /// The least and the greatest value of an integer.
    pub fn range(self) -> (i128, i128) {
        let count = 1 << self.bits();
        let least = if self.is_signed() { -count / 2 } else { 0 };
        (least, least + count - 1)
    }

    pub fn times(self, width: usize) -> Ty {
        Ty { lane: self, width }
    }

    pub fn scalar(self) -> Ty {
        self.times(1)
    }
}

impl fmt::Display for Lane {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// A scalar has the width 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ty {
    pub lane: Lane,
    pub width: usize,
}

impl Ty {
    pub fn is_vector(self) -> bool {
        self.width > 1
    }

    pub fn is_float(self) -> bool {
        self.lane.is_float()
    }

    /// An integer of 8 to 64 bits, or a vector of them.
    pub fn is_integer(self) -> bool {
        !self.is_float() && self.lane != Bool
    }

    pub fn size(self) -> usize {
        self.lane.size() * self.width.next_power_of_two()
    }

    /// As many integers of the same size.
    pub fn integers(self, is_signed: bool) -> Ty {
        Lane::integer(self.lane.size(), is_signed).times(self.width)
    }

    pub fn promoted(self) -> Ty {
        match self.is_vector() {
            true => self,
            false => self.lane.max(Int).scalar(),
        }
    }

    /// What both operands of an arithmetic operator become, if they may be mixed.
    pub fn common(self, other: Ty) -> Option<Ty> {
        match (self.is_vector(), other.is_vector()) {
            (false, false) => Some(self.lane.max(other.lane).scalar().promoted()),
            (true, true) => (self == other).then_some(self),
            (true, false) => (other.lane <= self.lane).then_some(self),
            (false, true) => other.common(self),
        }
    }

    /// What a comparison of two of these gives.
    pub fn truth(self) -> Ty {
        match self.is_vector() {
            true => self.integers(true),
            false => Int.scalar(),
        }
    }

    /// The end of a name like `vload4`.
    pub fn suffix(self) -> String {
        match self.is_vector() {
            true => self.width.to_string(),
            false => String::new(),
        }
    }
}

impl fmt::Display for Ty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.lane, self.suffix())
    }
}
