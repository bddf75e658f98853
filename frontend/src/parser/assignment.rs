//! Assignments and increments, and the temporaries that fix the order of side effects.

use super::Parser;
use super::conversion::ONLY_ATOMICALLY;
use crate::ir::{Expr, ExprKind};
use crate::operator::Op;
use crate::source::{Pos, Result};
use crate::types::Ty;

impl Expr {
    fn ends_in_product(&self) -> bool {
        match &self.kind {
            ExprKind::Sequence(all) => all.last().is_some_and(Expr::ends_in_product),
            _ => self.factors().is_some(),
        }
    }
}

impl Parser<'_> {
    /// Adds to `before` an assignment of `value` to a new temporary, and returns that temporary.
    pub(super) fn spill(&mut self, value: Expr, before: &mut Vec<Expr>) -> Result<Expr> {
        self.layout(&value.ty, value.pos)?;
        let id = self.program.add_private("", value.ty.clone());
        self.open_function(value.pos)?.body.temporaries.push(id);
        let temporary = self.program.variable(id, value.pos);
        before.push(temporary.clone().assigned(value));
        Ok(temporary)
    }

    /// Makes operands run from left to right, as they do on the OpenCL compilers but not on g++.
    /// Returns what must be evaluated before them.
    pub(super) fn in_order(&mut self, operands: &mut [Expr]) -> Result<Vec<Expr>> {
        let mut before = Vec::new();
        if operands.iter().any(|operand| operand.has_effects) {
            for operand in operands
                .iter_mut()
                .rev()
                .filter(|e| !e.is_literal())
                .skip(1)
            {
                *operand = self.spill(operand.take(), &mut before)?;
            }
            before.reverse();
        }
        Ok(before)
    }

    /// Like [`Self::spill`], for a term of a sum. Of a product it is the factors that are kept, so
    /// that the sum can still be fused with it.
    fn spill_term(&mut self, term: Expr, before: &mut Vec<Expr>) -> Result<Expr> {
        if !term.ends_in_product() {
            return self.spill(term, before);
        }
        match term.kind {
            ExprKind::Sequence(mut all) => {
                let last = all.pop().expect("it ends in a product");
                before.extend(all);
                self.spill_term(last, before)
            }
            ExprKind::Binary(op, a, b) => {
                let (a, b) = (self.spill(*a, before)?, self.spill(*b, before)?);
                Ok(Expr {
                    pos: term.pos,
                    ..a.binary(op, b)
                })
            }
            _ => unreachable!("nothing else ends in a product"),
        }
    }

    /// Like [`Self::in_order`], for the terms of a sum.
    pub(super) fn terms_in_order(&mut self, terms: &mut [Expr]) -> Result<Vec<Expr>> {
        if !(terms.iter().any(|term| term.has_effects) && terms.iter().any(Expr::ends_in_product)) {
            return self.in_order(terms);
        }
        let mut before = Vec::new();
        for term in terms {
            *term = self.spill_term(term.take(), &mut before)?;
        }
        Ok(before)
    }

    /// The expression as a place whose address can be taken. A value is given a temporary.
    pub(super) fn addressable(&mut self, expr: Expr) -> Result<Expr> {
        if expr.place.is_none() {
            let mut before = Vec::new();
            let temporary = self.spill(expr, &mut before)?;
            let address = self.addressable(temporary)?.address().after(before);
            return self.deref(address);
        }
        if let Some(id) = expr.root() {
            self.program.variables[id].is_addressed = true;
        }
        Ok(expr)
    }

    fn check_assignable(&mut self, target: &Expr, pos: Pos) -> Result<()> {
        match (target.place, &target.ty) {
            (None, _) | (_, Ty::Array(..)) => return pos.fail("this cannot be assigned to"),
            (Some(place), _) if !place.is_writable() => {
                return pos.fail("cannot assign to what is `const` or `constant`");
            }
            (Some(place), _) if place.is_atomic => return pos.fail(ONLY_ATOMICALLY),
            _ => self.check_storable(&target.ty, pos)?,
        }
        if let Some(id) = target.root() {
            self.program.variables[id].is_assigned = true;
        }
        Ok(())
    }

    /// The same place, which can be evaluated twice.
    fn stable(&mut self, place: Expr, before: &mut Vec<Expr>) -> Result<Expr> {
        if !place.has_effects {
            return Ok(place);
        }
        let kind = match place.kind {
            ExprKind::Member(of, index) => {
                ExprKind::Member(self.stable(*of, before)?.into(), index)
            }
            ExprKind::Swizzle(of, lanes) => {
                ExprKind::Swizzle(self.stable(*of, before)?.into(), lanes)
            }
            ExprKind::Lane(of, index) => ExprKind::Lane(
                self.stable(*of, before)?.into(),
                self.spill(*index, before)?.into(),
            ),
            ExprKind::Deref(pointer) => ExprKind::Deref(self.spill(*pointer, before)?.into()),
            other => other,
        };
        Ok(Expr::new(kind, place.ty, place.pos).at(place.place))
    }

    /// `target = value`, or `target op= value`. The value is evaluated first.
    pub(super) fn assign(
        &mut self,
        op: Option<Op>,
        mut target: Expr,
        mut value: Expr,
        pos: Pos,
    ) -> Result<Expr> {
        self.check_assignable(&target, pos)?;
        let mut before = Vec::new();
        // A plain variable has the same address whatever the value's evaluation does.
        let is_plain = op.is_none() && matches!(target.kind, ExprKind::Variable(_));
        if (value.has_effects || target.has_effects) && !is_plain && !value.is_literal() {
            value = match op.is_some_and(Op::adds) {
                true => self.spill_term(value, &mut before)?,
                false => self.spill(value, &mut before)?,
            };
        }
        if let Some(op) = op {
            target = self.stable(target, &mut before)?;
            value = self.binary(op, target.clone(), value, pos)?;
        }
        let value = self.convert(value, &target.ty)?;
        Ok(target.assigned(value).after(before))
    }

    /// `++` for `Op::Add` and `--` for `Op::Sub`.
    pub(super) fn step(&mut self, op: Op, target: Expr, postfix: bool, pos: Pos) -> Result<Expr> {
        let one = match target.ty {
            Ty::Vector(..) => Expr::constant(1, &target.ty, pos),
            _ => Expr::int(1, pos),
        };
        if !postfix {
            return self.assign(Some(op), target, one, pos);
        }
        self.check_assignable(&target, pos)?;
        let mut before = Vec::new();
        let target = self.stable(target, &mut before)?;
        let old = self.spill(target.clone(), &mut before)?;
        let new = self.binary(op, old.clone(), one, pos)?;
        let new = self.convert(new, &target.ty)?;
        before.push(target.assigned(new));
        Ok(old.after(before))
    }
}
