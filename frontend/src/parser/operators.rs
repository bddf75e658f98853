//! The types of unary, binary and conditional operators, folded on literals.

use super::Parser;
use crate::builtins::Builtin;
use crate::ir::{Expr, ExprKind};
use crate::operator::Op;
use crate::source::{Pos, Result};
use crate::types::{INT, Scalar, Ty};

/// The type to which both operands of an arithmetic operator are converted.
fn common_type(a: &Ty, b: &Ty) -> Option<Ty> {
    match (a, b) {
        (Ty::Scalar(a), Ty::Scalar(b)) => Some(Ty::Scalar(a.promoted().max(*b))),
        (Ty::Vector(..), Ty::Vector(..)) => (a == b).then(|| a.clone()),
        (&Ty::Vector(lane, width), Ty::Scalar(scalar))
        | (Ty::Scalar(scalar), &Ty::Vector(lane, width)) => {
            (*scalar <= lane).then_some(Ty::Vector(lane, width))
        }
        _ => None,
    }
}

impl Parser<'_> {
    pub(super) fn unary(&mut self, sign: &str, value: Expr, pos: Pos) -> Result<Expr> {
        let value = value.promoted();
        match (sign, value.ty.lanes()) {
            ("+", Some(_)) => Ok(value.into_value()),
            ("-", Some(_)) => Ok(value.negated()),
            ("~", Some((lane, _))) if !lane.is_float() => {
                let ones = Expr::constant(-1, &value.ty, pos);
                self.binary(Op::BitXor, value, ones, pos)
            }
            ("!", lanes) if lanes.is_some() || value.ty.is_pointer() => {
                let zero = Expr::constant(0, &value.ty, pos);
                self.binary(Op::Eq, value, zero, pos)
            }
            _ => pos.fail(format!(
                "`{sign}` cannot take a `{}`",
                self.spell(&value.ty)
            )),
        }
    }

    pub(super) fn binary(&mut self, op: Op, a: Expr, b: Expr, pos: Pos) -> Result<Expr> {
        if op.is_logical() && !a.ty.is_vector() && !b.ty.is_vector() {
            let (a, b) = (self.test(a)?, self.test(b)?);
            let folded = Expr::fold(op, &a, &b, &INT);
            let unfolded = || Expr::new(ExprKind::Binary(op, a.into(), b.into()), INT, pos);
            return Ok(folded.unwrap_or_else(unfolded));
        }
        let Some([left, right, result]) = self.operand_types(op, &a, &b) else {
            let (op, a, b) = (op.text(), self.spell(&a.ty), self.spell(&b.ty));
            return pos.fail(format!("`{op}` cannot take a `{a}` and a `{b}`"));
        };
        let mut operands = [a.cast(&left), b.cast(&right)];
        let before = match op.adds() {
            true => self.terms_in_order(&mut operands)?,
            false => self.in_order(&mut operands)?,
        };
        let [a, b] = operands;
        let folded = Expr::fold(op, &a, &b, &result);
        let unfolded = || Expr::new(ExprKind::Binary(op, a.into(), b.into()), result, pos);
        Ok(folded.unwrap_or_else(unfolded).after(before))
    }

    /// What each operand is converted to, and the type of the result.
    fn operand_types(&self, op: Op, a: &Expr, b: &Expr) -> Option<[Ty; 3]> {
        let is_sized = |to: &Ty| *to == Ty::Void || self.program.records.layout(to).is_some();
        let index = |index: &Expr| match index.ty {
            Ty::Scalar(ty) if !ty.is_float() => Some(Ty::Scalar(ty.promoted())),
            _ => None,
        };
        let (left, right) = (a.ty.clone(), b.ty.clone());
        match (&a.ty, &b.ty) {
            (Ty::Pointer(..), _) if op.compares() && b.is_null() => Some([left.clone(), left, INT]),
            (_, Ty::Pointer(..)) if op.compares() && a.is_null() => {
                Some([right.clone(), right, INT])
            }
            (Ty::Pointer(_, x), Ty::Pointer(_, y))
                if !x.space.holds(y.space) && !y.space.holds(x.space) =>
            {
                None
            }
            (Ty::Pointer(_, x), Ty::Pointer(_, y)) if op.compares() && !x.space.holds(y.space) => {
                Some([right.clone(), right, INT])
            }
            (Ty::Pointer(..), Ty::Pointer(..)) if op.compares() => Some([left.clone(), left, INT]),
            (Ty::Pointer(x, _), Ty::Pointer(y, _)) => {
                let difference = self.program.records.difference_type();
                (op == Op::Sub && x == y && is_sized(x)).then_some([left, right, difference])
            }
            (Ty::Pointer(to, _), _) if op.adds() && is_sized(to) => {
                Some([left.clone(), index(b)?, left])
            }
            (_, Ty::Pointer(to, _)) if op == Op::Add && is_sized(to) => {
                Some([index(a)?, right.clone(), right])
            }
            _ => {
                let ((x, x_width), (y, y_width)) = (a.ty.lanes()?, b.ty.lanes()?);
                let ty = match x_width {
                    _ if op.needs_integers() && x.max(y).is_float() => return None,
                    _ if !op.shifts() => common_type(&a.ty, &b.ty)?,
                    _ if y_width != 1 && y_width != x_width => return None,
                    1 => Ty::Scalar(x.promoted()),
                    _ => left,
                };
                let result = if op.tests() { ty.truth() } else { ty.clone() };
                Some([ty.clone(), ty, result])
            }
        }
    }

    pub(super) fn conditional(&mut self, test: Expr, yes: Expr, no: Expr) -> Result<Expr> {
        let pos = test.pos;
        let ty = match (&yes.ty, &no.ty) {
            (Ty::Scalar(a), Ty::Scalar(b)) if test.ty.is_vector() => Some(Ty::Scalar(*a.max(b))),
            (Ty::Pointer(..), _) if no.is_null() => Some(yes.ty.clone()),
            (_, Ty::Pointer(..)) if yes.is_null() => Some(no.ty.clone()),
            (Ty::Pointer(_, a), Ty::Pointer(to, b))
                if a.space.holds(b.space) || b.space.holds(a.space) =>
            {
                let prefers_second: bool = **to == Ty::Void || b.is_const;
                Some(
                    if b.space.holds(a.space) && (prefers_second || a.space != b.space) {
                        no.ty.clone()
                    } else {
                        yes.ty.clone()
                    },
                )
            }
            (Ty::Void, _) | (_, Ty::Void) => Some(Ty::Void),
            (Ty::Event, Ty::Event) => return pos.fail("`?:` cannot choose an `event_t`; use `if`"),
            (a, b) => common_type(a, b).or_else(|| (a == b).then(|| a.clone())),
        };
        let Some(ty) = ty else {
            let (yes, no) = (self.spell(&yes.ty), self.spell(&no.ty));
            return pos.fail(format!("`?:` cannot choose between a `{yes}` and a `{no}`"));
        };
        if let Ty::Vector(mask, width) = test.ty {
            return self.lane_choice([test, yes, no], &ty, mask, width);
        }
        let (test, yes, no) = (self.test(test)?, yes.cast(&ty), no.cast(&ty));
        Ok(match test.integer() {
            Some(0) => no.into_value(),
            Some(_) => yes.into_value(),
            None => Expr::new(ExprKind::Conditional([test, yes, no].into()), ty, pos),
        })
    }

    /// `?:` with a vector for its test, which is `select`.
    fn lane_choice(
        &mut self,
        mut operands: [Expr; 3],
        ty: &Ty,
        mask: Scalar,
        width: u8,
    ) -> Result<Expr> {
        let pos = operands[0].pos;
        let fits = |&(lane, own): &(Scalar, u8)| {
            !mask.is_float() && lane.size() == mask.size() && [1, width].contains(&own)
        };
        let Some((lane, _)) = ty.lanes().filter(fits) else {
            let (test, ty) = (self.spell(&operands[0].ty), self.spell(ty));
            return pos.fail(format!(
                "a `{test}` cannot choose between values of type `{ty}`"
            ));
        };
        let before = self.in_order(&mut operands)?;
        let ([test, yes, no], ty) = (operands, Ty::Vector(lane, width));
        let arguments = vec![no.cast(&ty), yes.cast(&ty), test];
        Ok(Expr::builtin(Builtin::select_lanes(), arguments, ty, pos).after(before))
    }
}
