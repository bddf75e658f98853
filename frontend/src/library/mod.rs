//! Functions that are written in the kernel language, and linked into a program that needs them.

mod builtins;
mod collectives;

pub use builtins::implement;
pub use collectives::{Exchange, Shape, collective, value_type};

use crate::ir::{Expr, Program};
use crate::parser::{self, Author};
use crate::source::{Faults, Files, Pos};
use crate::{Input, preprocess};

pub const CHECKS: &str = include_str!("checks.h");
pub const GROUP_COPY: &str = include_str!("group_copy.h");

/// Adds `text` to the program with these macros defined, unless it is there already, and returns
/// the last function that it defines. It sees none of the program's names. Messages and line numbers
/// place all of it at `pos`.
pub fn link(
    program: &mut Program,
    text: &'static str,
    macros: &[(impl ToString, impl ToString)],
    pos: Pos,
) -> usize {
    let owned = (macros.iter()).map(|(name, value)| (name.to_string(), value.to_string()));
    let key = (text, owned.collect::<Vec<_>>());
    if let Some(&id) = program.linked.get(&key)
        && program.functions[id].body.is_some()
    {
        return id;
    }
    let input = Input {
        source: text,
        defines: &key.1,
        features: program.features,
        ..Input::default()
    };
    let (mut faults, first) = (Faults::default(), program.functions.len());
    let linked = preprocess::preprocess(&input, &mut Files::default()).and_then(|mut source| {
        source.tokens.iter_mut().for_each(|token| token.pos = pos);
        parser::parse(
            &source,
            Author::Library,
            std::mem::take(program),
            &mut faults,
        )
    });
    *program = linked.unwrap_or_else(|fault| {
        panic!("the library is faulty: {fault:?}, {faults:?}, {:?}", key.1)
    });
    (program.functions[first..].iter_mut()).for_each(|own| own.is_linked = true);
    let id: usize = program.functions.len() - 1;
    program.linked.insert(key, id);
    id
}

/// A call of a linked function, with the operands that it takes out of `of`.
pub fn call(program: &Program, id: usize, of: &mut Expr) -> Expr {
    let params = program.functions[id].params.iter();
    let arguments = (of.kind.operands_mut().into_iter().zip(params))
        .map(|(value, param)| value.take().cast(&program.variables[param.variable].ty));
    program.call(id, arguments.collect(), of.pos)
}
