//! Checks that a program is well typed, so that the tests can blame the pass that broke it.

use std::collections::HashSet;

use super::{Expr, ExprKind, Function, Program, Stmt};
use crate::types::{BOOL, Ty};

impl Program {
    /// Describes a fault, if there is one.
    pub fn verify(&self) -> Result<(), String> {
        let constants: HashSet<usize> = self.constants.iter().map(|own| own.0).collect();
        let mut fault: Option<String> = None;
        for function in self.functions.iter().filter(|own| own.body.is_some()) {
            let mut check = |is_sound: bool, expr: &Expr| {
                let (name, line) = (&function.name, expr.pos.line);
                if !is_sound {
                    let ty = self.records.spell(&expr.ty);
                    fault.get_or_insert(format!("a `{ty}` is wrong in `{name}`, line {line}"));
                }
            };
            let own: HashSet<usize> = function.variables().into_iter().collect();
            function.defined().each_expression(|expr| {
                let is_declared = !matches!(expr.kind,
                    ExprKind::Variable(id) if !own.contains(&id) && !constants.contains(&id));
                // OpenCL C assigns no array, and only a temporary one is wrapped for that.
                let assigns_array = matches!(&expr.kind, ExprKind::Assign(target, _)
                    if matches!((&target.kind, &target.ty), (ExprKind::Variable(id), Ty::Array(..))
                        if !function.defined().temporaries.contains(id)));
                check(
                    is_declared && !assigns_array && self.fits_operands(expr),
                    expr,
                );
            });
            function.defined().each_statement(|statement| {
                if let Some((expr, ty)) = self.demand(function, statement) {
                    check(expr.ty == *ty, expr);
                }
            });
        }
        fault.map_or(Ok(()), Err)
    }

    /// The expression of which a statement demands a type, and that type.
    fn demand<'a>(&'a self, of: &'a Function, own: &'a Stmt) -> Option<(&'a Expr, &'a Ty)> {
        match own {
            Stmt::Declare(id, Some(value)) => Some((value, &self.variables[*id].ty)),
            Stmt::Return(Some(value)) => Some((value, &of.result)),
            Stmt::If(test, ..) => Some((test, &BOOL)),
            Stmt::Loop(own) => Some((own.test.as_ref()?, &BOOL)),
            _ => None,
        }
    }

    fn fits_operands(&self, expr: &Expr) -> bool {
        let ty: &Ty = &expr.ty;
        let points_to =
            |pointer: &Ty, ty: &Ty| matches!(pointer, Ty::Pointer(to, _) if **to == *ty);
        let same_lane = |of: &Expr| of.ty.lanes().map(|own| own.0) == ty.lanes().map(|own| own.0);
        match &expr.kind {
            // An array's length is not known within its own initialiser.
            ExprKind::Variable(id) => {
                self.variables[*id].ty == *ty || matches!(ty, Ty::Array(_, None))
            }
            ExprKind::Negate(of) => of.ty == *ty,
            ExprKind::Binary(op, a, b) if a.ty.lanes().is_some() && b.ty.lanes().is_some() => {
                a.ty == b.ty
                    && *ty
                        == if op.tests() {
                            a.ty.truth()
                        } else {
                            a.ty.clone()
                        }
            }
            ExprKind::MulAdd(all) => all.iter().all(|own| own.ty == *ty),
            ExprKind::Assign(target, value) => {
                target.place.is_some() && target.ty == *ty && value.ty == *ty
            }
            ExprKind::Conditional(all) => all[0].ty == BOOL && all[1].ty == *ty && all[2].ty == *ty,
            ExprKind::Sequence(all) => all.last().is_some_and(|last| last.ty == *ty),
            ExprKind::AddressOf(of) => of.place.is_some() && points_to(ty, &of.ty),
            ExprKind::Deref(pointer) => points_to(&pointer.ty, ty),
            ExprKind::Member(of, index) => {
                matches!(of.ty, Ty::Record(id) if self.records.all[id].fields[*index].ty == *ty)
            }
            ExprKind::Lane(of, _) | ExprKind::Swizzle(of, _) => same_lane(of),
            ExprKind::Vector(parts) => parts.iter().all(same_lane),
            ExprKind::Call(id, arguments) => {
                let callee: &Function = &self.functions[*id];
                let params = (callee.params.iter()).map(|own| &self.variables[own.variable].ty);
                callee.result == *ty && params.eq(arguments.iter().map(|own| &own.ty))
            }
            _ => true,
        }
    }
}
