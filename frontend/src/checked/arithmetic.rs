//! Gives arithmetic a result for all operands, so that no compiler takes code for unreachable.

use crate::builtins::Builtin;
use crate::ir::{Expr, ExprKind};
use crate::operator::Op;
use crate::types::{BOOL, Scalar, Ty};

/// The lanes of vectors wrap as they are.
pub fn can_overflow(expr: &Expr) -> bool {
    matches!(expr.ty, Ty::Scalar(Scalar::Int | Scalar::Long))
        && match &expr.kind {
            ExprKind::Negate(_) => true,
            ExprKind::Binary(op, a, _) => {
                matches!(op, Op::Add | Op::Sub | Op::Mul | Op::Shl) && !a.ty.is_pointer()
            }
            _ => false,
        }
}

/// The same operation on unsigned numbers.
pub fn wrapped(mut expr: Expr) -> Expr {
    let ty: Ty = expr.ty.clone();
    let (lane, _) = ty.lanes().expect("a number");
    expr.ty = Ty::Scalar(Scalar::integer(lane.size(), false));
    for operand in expr.kind.operands_mut() {
        *operand = match operand.take() {
            Expr {
                kind: ExprKind::Cast(of),
                ..
            } if of.ty == expr.ty => *of,
            other => other.cast(&expr.ty),
        };
    }
    expr.refresh();
    expr.cast(&ty)
}

pub fn can_trap(expr: &Expr) -> bool {
    let ExprKind::Binary(Op::Div | Op::Rem, _, divisor) = &expr.kind else {
        return false;
    };
    let literal: Option<i128> = match &divisor.kind {
        ExprKind::Cast(lane) if divisor.ty.is_vector() => lane.integer(),
        _ => divisor.integer(),
    };
    expr.ty.lanes().is_some_and(|(lane, _)| !lane.is_float())
        && literal.is_none_or(|own| matches!(own, 0 | -1))
}

/// 1 where the division has no result. Each operand is evaluated more than once.
pub fn safe_divisor(dividend: &Expr, divisor: Expr) -> Expr {
    let (ty, pos) = (divisor.ty.clone(), divisor.pos);
    let (lane, _) = ty.lanes().expect("a number");
    let is = |of: &Expr, value: i128| of.clone().binary(Op::Eq, Expr::constant(value, &ty, pos));
    let mut is_bad: Expr = is(&divisor, 0);
    if lane.is_signed() {
        let is_least: Expr = is(dividend, -1 << (lane.bits() - 1));
        is_bad = is_bad.binary(Op::BitOr, is_least.binary(Op::BitAnd, is(&divisor, -1)));
    }
    let one: Expr = Expr::constant(1, &ty, pos);
    match ty.is_vector() {
        true => Expr::builtin(Builtin::select_lanes(), vec![divisor, one, is_bad], ty, pos),
        false => is_bad.choose(one, divisor),
    }
}

/// Makes a conversion from a floating-point number to an integer saturate.
pub fn saturate(expr: &mut Expr) {
    let Some((lane, _)) = (expr.ty.lanes()).filter(|_| !expr.ty.is_float() && expr.ty != BOOL)
    else {
        return;
    };
    match &mut expr.kind {
        ExprKind::Cast(of) if of.ty.is_float() => {
            expr.kind = ExprKind::Builtin(Builtin::convert(lane, true, None), vec![of.take()]);
        }
        ExprKind::Builtin(builtin, of) if builtin.name == "convert" && of[0].ty.is_float() => {
            builtin.options[0] = 1;
        }
        _ => {}
    }
}
