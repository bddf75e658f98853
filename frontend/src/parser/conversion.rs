//! Conversions: of a place to a value, implicit, by cast, and into a vector.

use super::Parser;
use crate::ir::{Expr, ExprKind};
use crate::source::{Pos, Result};
use crate::types::{BOOL, Ty};

pub const ONLY_ATOMICALLY: &str = "an atomic can only be used through the `atomic_` functions";

impl Parser<'_> {
    /// Reads a place: an array gives its address, and a known constant its literal.
    pub(super) fn value(&mut self, mut expr: Expr) -> Result<Expr> {
        if let ExprKind::Variable(id) = expr.kind
            && let Some(known) = &self.program.variables[id].known
        {
            return Ok(Expr {
                pos: expr.pos,
                ..known.clone()
            });
        }
        match expr.ty.clone() {
            Ty::Void => Ok(expr),
            Ty::Array(element, _) => {
                self.layout(&expr.ty, expr.pos)?;
                expr = self.addressable(expr)?;
                let pointer = Ty::Pointer(element, expr.place.unwrap_or_default());
                Ok(expr.cast(&pointer))
            }
            _ if expr.place.is_some_and(|place| place.is_atomic) => expr.pos.fail(ONLY_ATOMICALLY),
            ty => self.check_storable(&ty, expr.pos).map(|()| expr),
        }
    }

    /// A scalar or pointer as a `bool`.
    pub(super) fn test(&self, value: Expr) -> Result<Expr> {
        match value.ty {
            Ty::Scalar(_) | Ty::Pointer(..) => Ok(value.cast(&BOOL)),
            _ => value.pos.fail(format!(
                "a `{}` cannot be a condition",
                self.spell(&value.ty)
            )),
        }
    }

    /// Converts as assignment does.
    pub(super) fn convert(&self, value: Expr, to: &Ty) -> Result<Expr> {
        let allowed = match (&value.ty, to) {
            (_, Ty::Pointer(..) | Ty::Event) if value.is_null() => true,
            (Ty::Scalar(_), Ty::Scalar(_) | Ty::Vector(..)) | (Ty::Pointer(..), &BOOL) => true,
            (Ty::Pointer(_, from), Ty::Pointer(_, to)) => to.space.holds(from.space),
            (from, to) => from == to,
        };
        if !allowed {
            let (from, to) = (self.spell(&value.ty), self.spell(to));
            return value.pos.fail(format!("cannot convert `{from}` to `{to}`"));
        }
        Ok(match (&value.ty, to) {
            // A true `bool` sets every bit of every lane.
            (&BOOL, Ty::Vector(..)) => value.promoted().negated().cast(to),
            (Ty::Pointer(..), Ty::Event) => Expr::constant(0, to, value.pos),
            _ => value.cast(to),
        })
    }

    pub(super) fn explicit_cast(&self, value: Expr, to: &Ty) -> Result<Expr> {
        let result = match (&value.ty, to) {
            (_, Ty::Void) => value.cast(to),
            (Ty::Pointer(..), other) | (other, Ty::Pointer(..)) if other.is_integer() => {
                value.cast(to)
            }
            (Ty::Pointer(_, from), Ty::Pointer(_, at)) if from.space.holds(at.space) => {
                value.cast(to)
            }
            (Ty::Vector(..), Ty::Vector(..)) if value.ty != *to => {
                let to = self.spell(to);
                return value
                    .pos
                    .fail(format!("a vector cannot be cast; use `convert_{to}`"));
            }
            _ => self.convert(value, to)?,
        };
        Ok(result.into_value())
    }

    /// A vector of `ty` from parts whose lanes add up to its width.
    pub(super) fn vector(&mut self, parts: Vec<Expr>, ty: &Ty, pos: Pos) -> Result<Expr> {
        let (lane, width) = ty.lanes().expect("a vector type");
        let (mut converted, mut count) = (Vec::new(), 0);
        for part in parts {
            let lanes = part.ty.width();
            count += usize::from(lanes);
            converted.push(self.convert(part, &Ty::numeric(lane, lanes))?);
        }
        if count != usize::from(width) {
            return pos.fail(format!(
                "a `{}` needs {width} lanes, not {count}",
                self.spell(ty)
            ));
        }
        let before = self.in_order(&mut converted)?;
        Ok(Expr::new(ExprKind::Vector(converted), ty.clone(), pos).after(before))
    }
}
