//! Keeps a compiler from seeing that a value comes from a gap: padding, the rest of a union, or the
//! fourth lane of three. LLVM takes a branch on such a value for unreachable, with all that leads to it.
//!
//! A pointer that could reach a gap is never proved, so its offset is hidden as that of any test is.

use super::context::frozen;
use super::pointers::{Bounded, word};
use super::rewrite::Rewriter;
use crate::ir::{Expr, ExprKind};
use crate::types::Ty;

/// Whether it reads the fourth lane of three, by name or as part of another type.
pub fn reads_fourth_lane(expr: &Expr) -> bool {
    match &expr.kind {
        ExprKind::Lane(of, index) => of.ty.width() == 3 && index.literal_lane(&of.ty) == Some(3),
        ExprKind::Swizzle(of, lanes) => of.ty.width() == 3 && lanes.contains(&3),
        ExprKind::Builtin(builtin, of) => {
            builtin.name == "as" && of[0].ty.width() == 3 && expr.ty.width() != 3
        }
        _ => false,
    }
}

impl Rewriter<'_> {
    /// The same expression, with zero for that lane.
    pub(super) fn with_fourth_lane(&mut self, expr: &Expr) -> Expr {
        let mut new: Expr = expr.clone().at(None);
        let three: Expr = self.value(expr.kind.operands()[0]);
        let (lane, _) = three.ty.lanes().expect("a vector");
        let parts = ExprKind::Vector(vec![three, Expr::zero(&Ty::Scalar(lane), expr.pos)]);
        *new.kind.operands_mut()[0] = Expr::new(parts, Ty::Vector(lane, 4), expr.pos);
        new.refresh();
        new
    }

    /// The same value, at an address of which the compiler knows nothing.
    pub(super) fn hidden(&mut self, mut whole: Expr, before: &mut Vec<Expr>) -> Expr {
        if !matches!(whole.kind, ExprKind::Variable(_) | ExprKind::Deref(_)) {
            whole = self.spill(whole, before);
        }
        if let Some(id) = whole.root() {
            self.program.variables[id].is_addressed = true;
        }
        let (pos, address) = (whole.pos, whole.address());
        let ty: Ty = address.ty.clone();
        let pointer = Bounded {
            offset: frozen(word(0, pos)),
            ..Bounded::whole(address, word(0, pos), 0)
        };
        self.for_copy(pointer).cast(&ty).pointee()
    }
}
