//! Does each operation on `half` as one on `float`, and rounds its result. A `float` has digits enough
//! for that to be the correctly rounded sum, product, quotient or root, so a compiler that has
//! instructions for `half` uses them. Afterwards a `half` is only moved, widened or narrowed.

use crate::Dialect;
use crate::abi::Target;
use crate::builtins::{Builtin, Form};
use crate::ir::{Expr, ExprKind, Program};
use crate::operator::Op;
use crate::types::{Scalar, Ty};

/// The built-in functions that do not care what the bits mean.
const MOVES: [&str; 8] = [
    "as",
    "bitselect",
    "select",
    "select_lane",
    "shuffle",
    "shuffle2",
    "vload",
    "vstore",
];

const TO_NEAREST: u8 = 0;

pub fn run(program: &mut Program, target: Target) {
    program.rewrite(|_, expr| {
        let operands: Vec<&Expr> = expr.kind.operands();
        if expr.ty.is_half() || operands.iter().any(|own| own.ty.is_half()) {
            lower(expr, target);
        }
    });
}

fn with_lane(ty: &Ty, lane: Scalar) -> Ty {
    Ty::numeric(lane, ty.width())
}

fn lower(expr: &mut Expr, target: Target) {
    let (ty, pos) = (expr.ty.clone(), expr.pos);
    *expr = match &mut expr.kind {
        ExprKind::Cast(_) if ty.is_vector() || ty == Ty::Void => return,
        ExprKind::Cast(of) if ty.is_half() => narrowed(of.take(), TO_NEAREST),
        ExprKind::Cast(of) => widened(of.take()).cast(&ty),
        ExprKind::Builtin(builtin, _) if MOVES.contains(&builtin.name) => return,
        ExprKind::Builtin(builtin, arguments) if builtin.name == "convert" && ty.is_half() => {
            narrowed(widened(arguments[0].take()), builtin.options[1])
        }
        ExprKind::Builtin(builtin, arguments) if builtin.name == "convert" => {
            arguments[0] = widened(arguments[0].take());
            return expr.refresh();
        }
        // NVRTC has no type for `half`, and so cannot find these instructions itself.
        ExprKind::Binary(op @ (Op::Add | Op::Sub | Op::Mul), a, b)
            if target == Target::Gpu(Dialect::Cuda) =>
        {
            let name: &str = match op {
                Op::Add => "add_halves",
                Op::Sub => "subtract_halves",
                _ => "multiply_halves",
            };
            let builtin = Builtin::new(name, Form::EachLane);
            Expr::builtin(builtin, vec![a.take(), b.take()], ty, pos)
        }
        ExprKind::Negate(_) | ExprKind::Binary(..) | ExprKind::Builtin(..) => in_float(expr.take()),
        _ => return,
    };
}

fn in_float(mut expr: Expr) -> Expr {
    for operand in expr.kind.operands_mut() {
        *operand = widened(operand.take());
    }
    expr.refresh();
    match expr.ty.lanes() {
        Some((Scalar::Half, _)) => {
            expr.ty = with_lane(&expr.ty, Scalar::Float);
            narrowed(expr, TO_NEAREST)
        }
        // The outcome of a test on vectors.
        Some((Scalar::Short, _)) => {
            expr.ty = with_lane(&expr.ty, Scalar::Int);
            converted(expr, Scalar::Short)
        }
        _ => expr,
    }
}

fn converted(value: Expr, lane: Scalar) -> Expr {
    let (ty, pos) = (with_lane(&value.ty, lane), value.pos);
    match ty {
        Ty::Vector(..) => Expr::builtin(Builtin::convert(lane, false, None), vec![value], ty, pos),
        _ => value.cast(&ty),
    }
}

/// As `float`, if it is `half`.
fn widened(value: Expr) -> Expr {
    if !value.ty.is_half() {
        return value;
    }
    let (ty, pos) = (with_lane(&value.ty, Scalar::Float), value.pos);
    match value.kind {
        ExprKind::Float(_) => value.cast(&ty),
        ExprKind::Cast(lane) if ty.is_vector() => widened(*lane).cast(&ty),
        _ => Expr::builtin(
            Builtin::new("from_half", Form::EachLane),
            vec![value],
            ty,
            pos,
        ),
    }
}

/// An integer that a `float` would round is far beyond the range of `half`.
fn narrowed(mut value: Expr, rounding: u8) -> Expr {
    if !value.ty.is_float() {
        value = converted(value, Scalar::Float);
    }
    let mut builtin = Builtin::new("to_half", Form::EachLane);
    builtin.options.push(rounding);
    let (ty, pos) = (with_lane(&value.ty, Scalar::Half), value.pos);
    Expr::builtin(builtin, vec![value], ty, pos)
}
