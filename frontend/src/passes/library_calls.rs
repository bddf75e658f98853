//! Replaces each built-in function that no target has with one that is written in the kernel language.

use crate::builtins::Form;
use crate::ir::{ExprKind, Program};
use crate::library;
use crate::source::{Fault, Result};

pub fn run(program: &mut Program) -> Result<()> {
    let mut first_fault: Option<Fault> = None;
    program.rewrite(|program, expr| {
        if let ExprKind::Builtin(builtin, arguments) = &expr.kind
            && builtin.form == Form::Library
        {
            match library::implement(program, builtin, arguments, &expr.ty, expr.pos) {
                Ok(id) => *expr = library::call(program, id, expr),
                Err(fault) => _ = first_fault.get_or_insert(fault),
            }
        }
    });
    first_fault.map_or(Ok(()), Err)
}
