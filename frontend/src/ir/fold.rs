//! Literals, and the conversions and operators that are worked out on them at once.

use super::{Expr, ExprKind};
use crate::operator::Op;
use crate::source::Pos;
use crate::types::{INT, Scalar, Ty};

impl Expr {
    pub fn int(value: i128, pos: Pos) -> Expr {
        Expr::new(ExprKind::Integer(value), INT, pos)
    }

    /// An integer converted to a scalar, vector or pointer type.
    pub fn constant(value: i128, ty: &Ty, pos: Pos) -> Expr {
        let wide = if value < 0 {
            Scalar::Long
        } else {
            Scalar::ULong
        };
        Expr::new(ExprKind::Integer(value), Ty::Scalar(wide), pos).cast(ty)
    }

    pub fn float(value: f64, ty: Scalar, pos: Pos) -> Expr {
        Expr::new(ExprKind::Float(ty.round(value)), Ty::Scalar(ty), pos)
    }

    /// Converts without checking, and folds literals.
    pub fn cast(self, to: &Ty) -> Expr {
        let pos = self.pos;
        let integer = |value| Expr::new(ExprKind::Integer(value), to.clone(), pos);
        match (&self.kind, to) {
            _ if self.ty == *to => self,
            (&ExprKind::Integer(value), &Ty::Scalar(to)) => match to {
                Scalar::Float => Expr::float(f64::from(value as f32), to, pos),
                Scalar::Double | Scalar::Half => Expr::float(value as f64, to, pos),
                _ => integer(to.wrap(value)),
            },
            (&ExprKind::Float(value), &Ty::Scalar(to)) => match to {
                Scalar::Bool => integer((value != 0.0).into()),
                _ if to.is_float() => Expr::float(value, to, pos),
                _ => integer(to.saturate(value as i128)),
            },
            (_, &Ty::Vector(lane, _)) if !self.ty.is_vector() => Expr::new(
                ExprKind::Cast(self.cast(&Ty::Scalar(lane)).into()),
                to.clone(),
                pos,
            ),
            _ => Expr::new(ExprKind::Cast(self.into()), to.clone(), pos),
        }
    }

    pub fn promoted(self) -> Expr {
        match self.ty {
            Ty::Scalar(scalar) => self.cast(&Ty::Scalar(scalar.promoted())),
            _ => self,
        }
    }

    /// The literal that an operator on scalar literals gives.
    pub fn fold(op: Op, a: &Expr, b: &Expr, result: &Ty) -> Option<Expr> {
        let Ty::Scalar(ty) = a.ty else { return None };
        let value = match (&a.kind, &b.kind) {
            (&ExprKind::Integer(x), &ExprKind::Integer(y)) => {
                Expr::constant(op.on_integers(x, y, ty)?, result, a.pos)
            }
            (&ExprKind::Integer(x), _) if op.is_logical() && (x != 0) == (op == Op::Or) => {
                Expr::int(x, a.pos)
            }
            (&ExprKind::Float(x), &ExprKind::Float(y)) => {
                Expr::float(op.on_floats(x, y)?, ty, a.pos)
            }
            _ => return None,
        };
        Some(value.cast(result))
    }

    pub fn negated(self) -> Expr {
        let (ty, pos) = (self.ty.clone(), self.pos);
        match (&self.kind, &ty) {
            (ExprKind::Integer(value), _) => Expr::constant(-value, &ty, pos),
            (ExprKind::Float(value), Ty::Scalar(ty)) => Expr::float(-value, *ty, pos),
            _ => Expr::new(ExprKind::Negate(self.into()), ty, pos),
        }
    }
}
