//! Splits a kernel that is also called into a function, and a kernel that only calls that. Later
//! passes can then change a kernel's parameters and its start.

use std::collections::BTreeSet;

use crate::analysis;
use crate::ir::{Body, Function, Program, Stmt};
use crate::source::Result;

pub fn run(program: &mut Program) -> Result<()> {
    let mut called: BTreeSet<usize> = BTreeSet::new();
    for caller in program.defined() {
        for (id, pos) in analysis::calls(program.functions[caller].defined()) {
            let callee: &Function = &program.functions[id];
            if !callee.defined().locals.is_empty() {
                return pos.unsupported("calling a kernel that declares `local` variables");
            }
            called.extend(callee.is_kernel.then_some(id));
        }
    }
    for id in called {
        let mut kernel: Function = program.functions[id].clone();
        let mut arguments = Vec::new();
        for param in &mut kernel.params {
            let own = program.variables[param.variable].clone();
            param.variable = program.add_variable(own.name, own.ty, own.qualifiers);
            arguments.push(program.variable(param.variable, kernel.pos));
        }
        let start: usize = kernel.defined().tokens.start;
        kernel.body = Some(Body {
            statements: vec![Stmt::Expr(program.call(id, arguments, kernel.pos))],
            tokens: start..start,
            ..Body::default()
        });
        program.functions.push(kernel);
        let function = &mut program.functions[id];
        (function.is_kernel, function.required_group) = (false, None);
        function.inlines.get_or_insert(true);
    }
    Ok(())
}
