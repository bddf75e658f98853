//! Marks each product that may be fused with a sum.
//!
//! OpenCL C allows that only within one expression. The C++ compilers and NVIDIA's OpenCL would also
//! do it from one statement to the next, so they are told to fuse nothing themselves.

use crate::abi::Target;
use crate::ir::{Expr, ExprKind, Program};
use crate::operator::Op;

pub fn run(program: &mut Program, _: Target) {
    if !program.no_contraction {
        program.rewrite(|_, expr| contract(expr));
    }
}

fn contract(expr: &mut Expr) {
    let ExprKind::Binary(op @ (Op::Add | Op::Sub), left, right) = &mut expr.kind else {
        return;
    };
    let subtracts: bool = *op == Op::Sub;
    let signed = |term: Expr| if subtracts { term.negated() } else { term };
    // As in clang, the left product is preferred.
    let operands = if let Some([a, b]) = take_factors(left) {
        [a, b, signed(right.take())]
    } else if let Some([a, b]) = take_factors(right) {
        [signed(a), b, left.take()]
    } else {
        return;
    };
    *expr = Expr::new(ExprKind::MulAdd(operands.into()), expr.ty.clone(), expr.pos);
}

fn take_factors(term: &mut Expr) -> Option<[Expr; 2]> {
    term.factors()?;
    let mut factors = term.kind.operands_mut().into_iter().map(Expr::take);
    Some([factors.next()?, factors.next()?])
}
