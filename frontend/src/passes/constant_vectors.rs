//! Works out the vector arithmetic in the initialisers of `constant` variables. NVIDIA's OpenCL
//! cannot, and arithmetic on `half` becomes calls, which no initialiser may hold.

use crate::ir::{Expr, ExprKind, Program};
use crate::operator::Op;
use crate::source::Result;
use crate::types::{BOOL, Records, Ty};

pub fn run(program: &mut Program) -> Result<()> {
    for (_, value) in &mut program.constants {
        value.rewrite(&mut |expr| {
            if let Some(member) = member_of_literal(expr, &program.records) {
                *expr = member;
            }
            let Some(mut lanes) = fold(expr) else { return };
            *expr = match expr.ty {
                Ty::Vector(..) => Expr::new(ExprKind::Vector(lanes), expr.ty.clone(), expr.pos),
                _ => lanes.remove(0),
            };
        });
        if value.any(&mut computes_with_half) {
            return value.pos.fail("this initialiser is not constant");
        }
    }
    Ok(())
}

fn computes_with_half(expr: &Expr) -> bool {
    let is_half = |own: &Expr| own.ty.is_half();
    matches!(
        expr.kind,
        ExprKind::Negate(_) | ExprKind::Binary(..) | ExprKind::Cast(_)
    ) && expr.ty != Ty::Void
        && (is_half(expr) || expr.kind.operands().into_iter().any(is_half))
}

fn member_of_literal(expr: &Expr, records: &Records) -> Option<Expr> {
    let ExprKind::Member(of, index) = &expr.kind else {
        return None;
    };
    let (ExprKind::Aggregate(members), Ty::Record(id)) = (&of.kind, &of.ty) else {
        return None;
    };
    // What was set of a union lies in its other members too.
    let is_zero: bool = members.is_empty() || !records.all[*id].is_union;
    let given: Option<Expr> = members.get(&(*index as u64)).cloned();
    given.or_else(|| is_zero.then(|| Expr::zero(&expr.ty, expr.pos)))
}

/// The lanes of an operand that is already folded.
fn literals(expr: &Expr) -> Option<&[Expr]> {
    let lanes: &[Expr] = match &expr.kind {
        ExprKind::Vector(parts) => parts,
        _ => std::slice::from_ref(expr),
    };
    lanes.iter().all(Expr::is_literal).then_some(lanes)
}

fn fold(expr: &Expr) -> Option<Vec<Expr>> {
    let (lane, width) = expr.ty.lanes()?;
    let lane = Ty::Scalar(lane);
    let operands = expr.kind.operands().into_iter().map(literals);
    let operands: Vec<&[Expr]> = operands.collect::<Option<_>>()?;
    let pick = |index: usize| match operands[0].get(index) {
        Some(known) => known.clone(),
        None => Expr::constant(0, &lane, expr.pos),
    };
    Some(match &expr.kind {
        ExprKind::Vector(_) => operands.concat(),
        ExprKind::Sequence(_) => operands.last()?.to_vec(),
        ExprKind::Conditional(all) => operands[if all[0].integer()? != 0 { 1 } else { 2 }].to_vec(),
        ExprKind::Cast(_) => vec![pick(0).cast(&lane); width.into()],
        ExprKind::Negate(_) => operands[0].iter().cloned().map(Expr::negated).collect(),
        ExprKind::Lane(_, index) => vec![pick(index.integer()? as usize)],
        ExprKind::Swizzle(_, lanes) => lanes.iter().map(|&index| pick(index.into())).collect(),
        ExprKind::Binary(op, ..) => {
            let sets_every_bit: bool = width > 1 && op.tests();
            let signed = |value: Expr| {
                if sets_every_bit {
                    value.negated()
                } else {
                    value
                }
            };
            let pairs = operands[0].iter().zip(operands[1]);
            let lanes = pairs.map(|(a, b)| binary(*op, a, b, &lane).map(signed));
            lanes.collect::<Option<_>>()?
        }
        _ => return None,
    })
}

fn binary(op: Op, a: &Expr, b: &Expr, result: &Ty) -> Option<Expr> {
    match op.is_logical() {
        true => Expr::fold(op, &a.clone().cast(&BOOL), &b.clone().cast(&BOOL), result),
        // A division by zero, which no driver takes for a constant, is one by 1.
        false => Expr::fold(op, a, b, result)
            .or_else(|| Expr::fold(op, a, &Expr::constant(1, &b.ty, b.pos), result)),
    }
}
