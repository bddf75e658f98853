//! The binary operators, and their values on constants.

use crate::types::Scalar;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op {
    Mul,
    Div,
    Rem,
    Add,
    Sub,
    Shl,
    Shr,
    Lt,
    Gt,
    Le,
    Ge,
    Eq,
    Ne,
    BitAnd,
    BitXor,
    BitOr,
    And,
    Or,
}

/// Spelling and precedence, in the order of the variants.
const TABLE: [(Op, &str, u8); 18] = [
    (Op::Mul, "*", 10),
    (Op::Div, "/", 10),
    (Op::Rem, "%", 10),
    (Op::Add, "+", 9),
    (Op::Sub, "-", 9),
    (Op::Shl, "<<", 8),
    (Op::Shr, ">>", 8),
    (Op::Lt, "<", 7),
    (Op::Gt, ">", 7),
    (Op::Le, "<=", 7),
    (Op::Ge, ">=", 7),
    (Op::Eq, "==", 6),
    (Op::Ne, "!=", 6),
    (Op::BitAnd, "&", 5),
    (Op::BitXor, "^", 4),
    (Op::BitOr, "|", 3),
    (Op::And, "&&", 2),
    (Op::Or, "||", 1),
];

impl Op {
    pub fn parse(text: &str) -> Option<Op> {
        TABLE.iter().find(|row| row.1 == text).map(|row| row.0)
    }

    pub fn text(self) -> &'static str {
        TABLE[self as usize].1
    }

    pub fn precedence(self) -> u8 {
        TABLE[self as usize].2
    }

    pub fn compares(self) -> bool {
        matches!(self, Op::Lt | Op::Gt | Op::Le | Op::Ge | Op::Eq | Op::Ne)
    }

    pub fn is_logical(self) -> bool {
        matches!(self, Op::And | Op::Or)
    }

    /// Whether it gives a truth value, whatever its operands are.
    pub fn tests(self) -> bool {
        self.compares() || self.is_logical()
    }

    pub fn adds(self) -> bool {
        matches!(self, Op::Add | Op::Sub)
    }

    pub fn shifts(self) -> bool {
        matches!(self, Op::Shl | Op::Shr)
    }

    pub fn needs_integers(self) -> bool {
        self.shifts() || matches!(self, Op::Rem | Op::BitAnd | Op::BitXor | Op::BitOr)
    }

    /// The result for two values of type `ty`, or `None` for a division by zero.
    pub fn on_integers(self, a: i128, b: i128, ty: Scalar) -> Option<i128> {
        let count = b as u32 & (ty.bits() - 1);
        Some(ty.wrap(match self {
            Op::Mul => a.wrapping_mul(b),
            Op::Div => a.checked_div(b)?,
            Op::Rem => a.checked_rem(b)?,
            Op::Add => a + b,
            Op::Sub => a - b,
            Op::Shl => a << count,
            Op::Shr => a >> count,
            Op::BitAnd => a & b,
            Op::BitXor => a ^ b,
            Op::BitOr => a | b,
            Op::And => (a != 0 && b != 0).into(),
            Op::Or => (a != 0 || b != 0).into(),
            _ => self.compare(a, b).into(),
        }))
    }

    pub fn on_floats(self, a: f64, b: f64) -> Option<f64> {
        match self {
            Op::Mul => Some(a * b),
            Op::Div => Some(a / b),
            Op::Add => Some(a + b),
            Op::Sub => Some(a - b),
            _ => self.compares().then(|| self.compare(a, b).into()),
        }
    }

    fn compare<T: PartialOrd>(self, a: T, b: T) -> bool {
        match self {
            Op::Lt => a < b,
            Op::Gt => a > b,
            Op::Le => a <= b,
            Op::Ge => a >= b,
            Op::Eq => a == b,
            _ => a != b,
        }
    }
}
