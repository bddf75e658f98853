//! What every function of a checked form is passed besides its own arguments, and the calls of
//! `library/checks.h` that need that.
//!
//! The other passes leave it out of their calls. The last one adds it to all of them.

use std::collections::HashMap;

use super::report::{Action, Legend, SITE_BITS, ZEROS};
use crate::builtins::{Builtin, Form};
use crate::ir::{Expr, ExprKind, Parameter, Program};
use crate::library;
use crate::source::Pos;
use crate::types::{Qualifiers, Space, Ty, UINT, ULONG};

/// The names and types of `PARAMETERS` in the library.
pub fn parameters() -> [(&'static str, Ty); 5] {
    let pointer = |to: Ty, space: Space| to.pointer(Qualifiers::of(space));
    [
        ("state", pointer(ULONG, Space::Private)),
        ("record", pointer(ULONG, Space::Global)),
        ("request", pointer(UINT, Space::Global)),
        ("flag", pointer(UINT, Space::Local)),
        ("caller", UINT),
    ]
}

/// A call of the library's function of this name.
pub fn call(program: &mut Program, name: &str, arguments: Vec<Expr>, pos: Pos) -> Expr {
    call_with(program, name, "", arguments, pos)
}

/// The same, with the macro `T`.
pub fn call_with(
    program: &mut Program,
    name: &str,
    ty: &str,
    arguments: Vec<Expr>,
    pos: Pos,
) -> Expr {
    let (flag, bits, zeros) = (
        format!("IS_{name}"),
        SITE_BITS.to_string(),
        ZEROS.to_string(),
    );
    let macros = [
        (&*flag, ""),
        ("T", ty),
        ("SITE_BITS", &bits),
        ("ZEROS", &zeros),
    ];
    let id: usize = library::link(program, library::CHECKS, &macros, pos);
    let params = program.functions[id].params[parameters().len()..].iter();
    let types = params.map(|param| &program.variables[param.variable].ty);
    let arguments = arguments
        .into_iter()
        .zip(types)
        .map(|(own, ty)| own.cast(ty));
    program.call(id, arguments.collect(), pos)
}

/// The same value, of which the compiler knows nothing. It then cannot check one and use another,
/// whatever it concludes from a data race or from memory that was never written.
pub fn frozen(value: Expr) -> Expr {
    let (builtin, pos) = (Builtin::new("freeze", Form::Whole), value.pos);
    Expr::builtin(builtin, vec![value.cast(&ULONG)], ULONG, pos)
}

/// The result of a vote, marked as being the same for the whole group.
pub fn agreed(vote: Expr) -> Expr {
    let (builtin, pos) = (Builtin::new("agreed", Form::Whole), vote.pos);
    Expr::builtin(builtin, vec![vote], UINT, pos)
}

/// Whether the group is among the first `count` of what the driver launched, which is likely.
pub fn is_early(count: u64, pos: Pos) -> Expr {
    let builtin = Builtin::new("is_early", Form::WithIds);
    let count: Expr = Expr::constant(count.into(), &UINT, pos);
    agreed(Expr::builtin(builtin, vec![count], UINT, pos))
}

/// A barrier that fences both kinds of memory.
pub fn barrier(pos: Pos) -> Expr {
    let builtin = Builtin {
        has_effects: true,
        ..Builtin::new("barrier", Form::Barrier)
    };
    Expr::builtin(builtin, vec![Expr::constant(3, &UINT, pos)], Ty::Void, pos)
}

/// Passes the context through these functions. Returns the variables that each kernel must declare
/// for it.
pub fn thread(
    program: &mut Program,
    own: &[usize],
    legend: &mut Legend,
) -> HashMap<usize, [usize; 5]> {
    let mut of_kernels: HashMap<usize, [usize; 5]> = HashMap::new();
    let mut is_library: Vec<bool> = vec![false; program.functions.len()];
    own.iter()
        .for_each(|&id| is_library[id] = program.functions[id].is_linked);
    for &id in own {
        let context = parameters().map(|(name, ty)| program.add_private(name, ty));
        program.with_body(id, |program, body| {
            body.rewrite(|expr| {
                let pos: Pos = expr.pos;
                let ExprKind::Call(callee, arguments) = &mut expr.kind else {
                    return;
                };
                let mut passed = context.map(|variable| program.variable(variable, pos));
                if is_library[*callee] && !is_library[id] {
                    passed[4] = Expr::constant(legend.site(pos, Action::Call).into(), &UINT, pos);
                }
                arguments.splice(..0, passed);
            })
        });
        let function = &mut program.functions[id];
        match function.is_kernel {
            true => _ = of_kernels.insert(id, context),
            false => _ = function.params.splice(..0, context.map(Parameter::hidden)),
        }
    }
    of_kernels
}
