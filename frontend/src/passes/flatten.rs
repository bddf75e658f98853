//! Takes sequences out of expressions, and cuts deep expressions up, since clang allows only 256
//! levels of brackets. What is moved runs before the expression that it was in, in the same order.

use crate::abi::Target;
use crate::ir::{Expr, ExprKind, Program, Stmt};
use crate::types::Ty;

/// A printer may spend a few brackets on each level.
const MOST_HEIGHT: usize = 40;

pub fn run(program: &mut Program, _: Target) {
    program.each_body(|program, _, body| {
        let temporaries = &mut body.temporaries;
        Flattener {
            program,
            temporaries,
        }
        .block(&mut body.statements);
    });
}

struct Flattener<'a> {
    program: &'a mut Program,
    temporaries: &'a mut Vec<usize>,
}

impl Flattener<'_> {
    fn block(&mut self, block: &mut Vec<Stmt>) {
        for mut statement in std::mem::take(block) {
            (statement.blocks_mut().into_iter()).for_each(|inner| self.block(inner));
            let mut before = Vec::new();
            match &mut statement {
                Stmt::Expr(expr) => {
                    self.discard(expr.take(), &mut before);
                    block.extend(before.into_iter().map(Stmt::Expr));
                    continue;
                }
                Stmt::Loop(own) => {
                    own.test.iter_mut().for_each(|test| self.in_place(test));
                    if let Some(step) = own.step.take() {
                        let mut parts = Vec::new();
                        self.discard(step, &mut parts);
                        own.step = parts.pop().map(|last| last.after(parts));
                    }
                }
                Stmt::Declare(id, Some(value)) if mentions(value, *id) => self.in_place(value),
                other => (other.expressions_mut().into_iter())
                    .for_each(|expr| self.hoist(expr, &mut before)),
            }
            block.extend(before.into_iter().map(Stmt::Expr));
            block.push(statement);
        }
    }

    /// For an expression whose value nothing uses.
    fn discard(&mut self, mut expr: Expr, before: &mut Vec<Expr>) {
        self.hoist(&mut expr, before);
        if expr.has_effects || expr.any(&mut Expr::is_volatile) {
            before.push(expr);
        }
    }

    /// For an expression that does not always run, or not just once.
    fn in_place(&mut self, expr: &mut Expr) {
        let mut before = Vec::new();
        self.hoist(expr, &mut before);
        *expr = expr.take().after(before);
    }

    fn hoist(&mut self, expr: &mut Expr, before: &mut Vec<Expr>) {
        let always_run: usize = match &mut expr.kind {
            ExprKind::Sequence(all) => {
                let mut last: Expr = all.pop().expect("a sequence has a value");
                all.drain(..).for_each(|part| self.discard(part, before));
                self.hoist(&mut last, before);
                // A `volatile` place must still be read whole.
                *expr = if last.is_volatile() {
                    last.into_value()
                } else {
                    last
                };
                return;
            }
            ExprKind::Conditional(_) => 1,
            ExprKind::Binary(op, ..) if op.is_logical() && !expr.ty.is_vector() => 1,
            // Its elements are not in temporaries, and run in their own order.
            ExprKind::Aggregate(_) => 0,
            _ => usize::MAX,
        };
        for (index, operand) in expr.kind.operands_mut().into_iter().enumerate() {
            match index < always_run {
                true => self.hoist(operand, before),
                false => self.in_place(operand),
            }
        }
        expr.refresh();
        let is_small_value = expr.place.is_none() && !expr.ty.is_aggregate() && expr.ty != Ty::Void;
        if expr.height > MOST_HEIGHT && is_small_value {
            let id = self.program.add_mutable("", expr.ty.clone());
            self.temporaries.push(id);
            let temporary = self.program.variable(id, expr.pos);
            before.push(temporary.clone().assigned(expr.take()));
            *expr = temporary;
        }
    }
}

fn mentions(expr: &Expr, variable: usize) -> bool {
    expr.any(&mut |part| matches!(part.kind, ExprKind::Variable(id) if id == variable))
}
