//! Copies each struct parameter that may change. PoCL 3.1 shares a kernel's among its work-items,
//! and rusticl 22.3 a function's with its caller.

use crate::abi::Target;
use crate::ir::Program;

pub fn run(program: &mut Program, _: Target) {
    program.each_body(|program, id, body| {
        for index in 0..program.functions[id].params.len() {
            let own = &program.variables[program.functions[id].params[index].variable];
            if own.ty.is_aggregate() && (own.is_assigned || own.is_addressed) {
                program.copy_parameter(id, index, body);
            }
        }
    });
}
