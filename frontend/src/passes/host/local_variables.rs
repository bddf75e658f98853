//! Puts each `local` variable at its offset in the memory that the entry point allocates.

use std::collections::HashMap;

use crate::abi::Target;
use crate::analysis;
use crate::builtins::{Builtin, Form};
use crate::ir::{Expr, ExprKind, Program};
use crate::types::Scalar;
use crate::types::Ty;

pub fn run(program: &mut Program, _: Target) {
    program.each_body(|program, _, body| {
        let offsets: HashMap<usize, u64> =
            HashMap::from_iter(analysis::local_offsets(program, body).0);
        if std::mem::take(&mut body.locals).is_empty() {
            return;
        }
        body.rewrite(|expr| {
            if let ExprKind::Variable(id) = expr.kind
                && let Some(&offset) = offsets.get(&id)
            {
                let offset = Expr::constant(offset.into(), &Ty::Scalar(Scalar::ULong), expr.pos);
                let pointer = expr.ty.clone().pointer(program.variables[id].qualifiers);
                let builtin = Builtin::new("local_memory", Form::WithIds);
                *expr = Expr::builtin(builtin, vec![offset], pointer, expr.pos).pointee();
            }
        });
    });
}
