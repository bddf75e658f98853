//! Turns a driver's copies for a whole group into loops, which can be checked like any other.

use super::context::barrier;
use crate::ir::{Expr, ExprKind, Program};
use crate::library;
use crate::types::{Space, Ty};

pub fn run(program: &mut Program) {
    program.rewrite(|program, expr| {
        let pos = expr.pos;
        let ExprKind::Builtin(builtin, arguments) = &mut expr.kind else {
            return;
        };
        *expr = match builtin.name {
            "prefetch" => (Expr::zero(&Ty::Void, pos)).after(std::mem::take(arguments)),
            "wait_group_events" => barrier(pos).after(std::mem::take(arguments)),
            "async_work_group_copy" | "async_work_group_strided_copy" => {
                copy(program, std::mem::take(arguments))
            }
            _ => return,
        };
    });
}

fn copy(program: &mut Program, mut arguments: Vec<Expr>) -> Expr {
    let event: Expr = arguments.pop().expect("the last is an event");
    let pos = arguments[0].pos;
    arguments.resize(4, Expr::constant(1, &program.records.size_type(), pos));
    let to_local: bool = matches!(arguments[0].ty, Ty::Pointer(_, at) if at.space == Space::Local);
    let [to, from] = [0, 1].map(|index| program.records.spell(&arguments[index].ty));
    let macros = [
        ("TO", &*to),
        ("FROM", &format!("const {from}")),
        ("TO_LOCAL", if to_local { "1" } else { "0" }),
    ];
    let id = library::link(program, library::GROUP_COPY, &macros, pos);
    let mut operands = Expr::new(ExprKind::Sequence(arguments), Ty::Void, pos);
    let call: Expr = library::call(program, id, &mut operands);
    event.into_value().after(vec![call])
}
