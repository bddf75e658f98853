//! Copies each struct parameter that may change. PoCL 3.1 shares a kernel's among its work-items,
//! and rusticl 22.3 a function's with its caller.

use crate::abi::Target;
use crate::ir::Program;
use crate::types::Ty;

pub fn run(program: &mut Program, _: Target) {
    program.each_body(|program, id, body| {
        program.copy_changing_parameters(id, body, Ty::is_aggregate)
    });
}
