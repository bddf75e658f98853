//! Puts each `local` variable at its offset in one block: the memory that the host's entry point
//! allocates, or a GPU's dynamic shared memory if the variables are too large for the static one.

use std::collections::HashMap;

use crate::abi::Target;
use crate::analysis;
use crate::builtins::{Builtin, Form};
use crate::ir::{Expr, ExprKind, Program};
use crate::types::ULONG;

pub fn run(program: &mut Program, target: Target) {
    program.each_body(|program, _, body| {
        let (offsets, bytes) = analysis::local_offsets(program, body);
        if bytes == 0
            || matches!(target, Target::Gpu(own) if own.dynamic_local_memory(bytes as usize) == 0)
        {
            return;
        }
        body.locals.clear();
        let offsets: HashMap<usize, u64> = HashMap::from_iter(offsets);
        body.rewrite(|expr| {
            if let ExprKind::Variable(id) = expr.kind
                && let Some(&offset) = offsets.get(&id)
            {
                let offset = Expr::constant(offset.into(), &ULONG, expr.pos);
                let pointer = expr.ty.clone().pointer(program.variables[id].qualifiers);
                let builtin = Builtin::new("local_memory", Form::WithIds);
                *expr = Expr::builtin(builtin, vec![offset], pointer, expr.pos).pointee();
            }
        });
    });
}
