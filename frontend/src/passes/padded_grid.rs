//! Starts each kernel that cannot see its groups by sending home the work-items beyond the grid.

use super::hidden_parameter;
use crate::abi::Target;
use crate::builtins::{Builtin, Form};
use crate::ir::{Expr, Kernel, Program, Stmt};
use crate::operator::Op;
use crate::types::{BOOL, UINT};

pub fn run(program: &mut Program, target: Target) {
    for kernel in program.kernels.clone() {
        if kernel.signature.observes_groups {
            continue;
        }
        let is_padding: Expr = match target {
            Target::OpenCl(_) => beyond_hidden_size(program, &kernel, target),
            _ => {
                let mut builtin = Builtin::new("is_padding", Form::WithIds);
                builtin.options.push(kernel.tells_rows_apart.into());
                let pos = program.functions[kernel.function].pos;
                Expr::builtin(builtin, Vec::new(), BOOL, pos)
            }
        };
        let guard = Stmt::when(is_padding, Stmt::Return(None));
        program.with_body(kernel.function, |_, body| body.statements.insert(0, guard));
    }
}

fn beyond_hidden_size(program: &Program, kernel: &Kernel, target: Target) -> Expr {
    let first = hidden_parameter::layout(kernel, target).size_word;
    let first: usize = first.expect("a kernel that cannot see its groups is told the size");
    let axes = 0..if kernel.tells_rows_apart { 3 } else { 1 };
    let on_any_axis = |query: &'static str, op: Op| {
        let tests = axes.clone().map(|axis: usize| {
            let size: Expr = hidden_parameter::word(program, kernel, first + axis);
            let value = Expr::builtin(
                Builtin::new(query, Form::WithIds),
                vec![Expr::constant(axis as i128, &UINT, size.pos)],
                program.records.size_type(),
                size.pos,
            );
            value.cast(&size.ty).binary(op, size)
        });
        let any = tests.reduce(|a, b| a.binary(Op::BitOr, b));
        any.expect("there is an axis").cast(&BOOL)
    };
    // The first test is the same for a whole group, so a processor's compiler can still vectorise a
    // grid that needs no padding.
    let is_padded: Expr = on_any_axis("get_global_size", Op::Ne);
    let is_outside: Expr = on_any_axis("get_global_id", Op::Ge);
    is_padded.binary(Op::And, is_outside).cast(&BOOL)
}
