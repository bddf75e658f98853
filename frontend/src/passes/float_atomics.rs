//! Turns an atomic sum of floating-point numbers into a loop that compares and exchanges, unless the
//! target has an instruction for it.

use crate::abi::Target;
use crate::ir::{ExprKind, Program};
use crate::{Dialect, library};

pub fn run(program: &mut Program, target: Target) {
    if target == Target::Gpu(Dialect::Cuda) {
        return;
    }
    program.rewrite(|program, expr| {
        if let ExprKind::Builtin(builtin, arguments) = &expr.kind
            && builtin.name == "atomic_add_real"
        {
            let found = library::implement(program, builtin, arguments, &expr.ty, expr.pos);
            *expr = library::call(program, found.expect("the lowering checked it"), expr);
        }
    });
}
