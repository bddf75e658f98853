//! Starts each OpenCL C kernel by moving its pointers to their slices, as a buffer argument cannot
//! have an offset.

use super::hidden_parameter;
use crate::abi::Target;
use crate::ir::{Expr, Program, Stmt};
use crate::operator::Op;
use crate::types::{Scalar, Ty};

pub fn run(program: &mut Program, target: Target) {
    for kernel in program.kernels.clone() {
        let layout = hidden_parameter::layout(&kernel, target);
        let mut moves: Vec<Stmt> = Vec::new();
        for (index, word) in layout.offset_words.into_iter().enumerate() {
            let function = &program.functions[kernel.function];
            let id: usize = function.params[index].variable;
            let pointer: Expr = program.variable(id, function.pos);
            let (Some(word), Ty::Pointer(_, place)) = (word, &pointer.ty) else {
                continue;
            };
            let bytes = (pointer.clone()).cast(&Ty::Scalar(Scalar::Char).pointer(*place));
            let offset = hidden_parameter::word(program, &kernel, word);
            let moved: Expr = bytes.binary(Op::Add, offset).cast(&pointer.ty);
            moves.push(Stmt::Expr(pointer.assigned(moved)));
            program.variables[id].is_assigned = true;
        }
        program.with_body(kernel.function, |_, body| {
            _ = body.statements.splice(..0, moves)
        });
    }
}
