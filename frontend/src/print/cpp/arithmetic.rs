//! The operators on one lane, where C++ would give another result than OpenCL C.

use super::scalar_name;
use crate::operator::Op;
use crate::types::{Scalar, Ty};

/// `known` is the right operand's value, if it is an integer literal.
pub fn scalar_binary(op: Op, ty: Scalar, a: &str, b: &str, known: Option<i128>) -> String {
    let may_trap = !ty.is_float() && known.is_none_or(|divisor| matches!(divisor, 0 | -1));
    match op {
        Op::Shl | Op::Shr => format!("{a} {} ({b} & {})", op.text(), ty.bits() - 1),
        Op::Div if may_trap => format!("pq_quotient<{}>({a}, {b})", scalar_name(ty)),
        Op::Rem if may_trap => format!("pq_modulo<{}>({a}, {b})", scalar_name(ty)),
        _ => format!("{a} {} {b}", op.text()),
    }
}

/// What to put before a lane of `ty` so that arithmetic on it wraps. As on the drivers, that holds
/// for vectors only: a scalar that cannot overflow lets a loop be vectorised.
pub fn wrapping_cast(ty: &Ty) -> &'static str {
    match ty {
        Ty::Vector(Scalar::Long | Scalar::ULong, _) => "(pq_ulong)",
        Ty::Vector(lane, _) if !lane.is_float() => "(pq_uint)",
        _ => "",
    }
}

/// A product that is not to be fused. Whatever it is told, g++ 12.2 fuses two products that lie side by
/// side, if a sum takes one and a difference the other.
pub fn rounded(product: &str) -> String {
    format!("PQ_OPAQUE({product})")
}
