//! Fuses a product with the sum that it is a term of.
//!
//! OpenCL C allows that only within one expression. The C++ compilers would also do it from one
//! statement to the next, so they are told not to do it at all.

use super::{Writer, scalar_name};
use crate::operator::Op;
use crate::tree::Expr;
use crate::types::Scalar;

/// A sum or difference with a product on one side. As in clang, the left one is preferred.
pub(super) struct Fusion<'a> {
    op: Op,
    lane: Scalar,
    pub product_is_left: bool,
    pub factors: [&'a Expr; 2],
    /// The other side.
    pub term: &'a Expr,
}

impl Writer<'_> {
    pub(super) fn fusion<'e>(&self, op: Op, a: &'e Expr, b: &'e Expr) -> Option<Fusion<'e>> {
        let (product, term) = if a.factors().is_some() {
            (a, b)
        } else {
            (b, a)
        };
        (op.adds() && !self.in_constant).then_some(Fusion {
            op,
            lane: product.ty.lanes()?.0,
            product_is_left: std::ptr::eq(product, a),
            factors: product.factors()?,
            term,
        })
    }
}

impl Fusion<'_> {
    /// It stays an operator, so that a long sum does not nest.
    pub fn text(&self, x: &str, y: &str, term: &str) -> String {
        let product = format!("pq_factors<{}>{{{x}, {y}}}", scalar_name(self.lane));
        match self.product_is_left {
            true => format!("{product} {} {term}", self.op.text()),
            false => format!("{term} {} {product}", self.op.text()),
        }
    }
}

/// A product that is not to be fused. Whatever it is told, g++ 12.2 fuses two products that lie side by
/// side, if a sum takes one and a difference the other.
pub(super) fn rounded(product: &str) -> String {
    format!("PQ_OPAQUE({product})")
}
