//! Makes each barrier, and each call of a function with one, a statement of its own: `f(…);` or
//! `x = f(…);`, with no barrier among the arguments. The temporaries that then outlast a barrier
//! become declared variables.

use std::collections::HashSet;

use crate::abi::Target;
use crate::analysis::Analysis;
use crate::ir::{Body, Expr, ExprKind, Loop, Program, Stmt};
use crate::operator::Op;
use crate::source::Pos;
use crate::types::{BOOL, Ty};

pub fn run(program: &mut Program, _: Target) {
    let analysis = Analysis::of(program);
    program.each_body(|program, id, body| {
        if analysis.facts[id].has_barrier {
            lift(program, &analysis, body);
        }
    });
}

/// What counts as a barrier is up to [`Analysis::pauses_at`].
pub fn lift(program: &mut Program, analysis: &Analysis, body: &mut Body) {
    // A compound literal lasts to the end of its block, and so stays the function's, as any array does.
    let is_movable = |id: &usize| {
        let own = &program.variables[*id];
        !own.is_addressed && !matches!(own.ty, Ty::Array(..))
    };
    let movable: HashSet<usize> = (body.temporaries.iter().copied())
        .filter(is_movable)
        .collect();
    let mut lifter = Lifter {
        undeclared: movable.clone(),
        program,
        analysis,
        temporaries: &mut body.temporaries,
        declared: Vec::new(),
    };
    lifter.block(&mut body.statements);
    let undeclared: HashSet<usize> = lifter.undeclared;
    (body.temporaries).retain(|id| undeclared.contains(id) || !movable.contains(id));
}

struct Lifter<'a> {
    program: &'a mut Program,
    analysis: &'a Analysis,
    temporaries: &'a mut Vec<usize>,
    /// The temporaries that no statement declares yet.
    undeclared: HashSet<usize>,
    /// What the statement at hand must declare.
    declared: Vec<Stmt>,
}

impl Lifter<'_> {
    fn block(&mut self, block: &mut Vec<Stmt>) {
        for mut statement in std::mem::take(block) {
            (statement.blocks_mut().into_iter()).for_each(|inner| self.block(inner));
            let expressions: Vec<&Expr> = statement.expressions();
            if !expressions.iter().any(|own| self.analysis.pauses(own)) {
                block.push(statement);
                continue;
            }
            let pos: Pos = expressions[0].pos;
            (expressions.into_iter()).for_each(|own| self.declare_temporaries(own));
            let mut out: Vec<Stmt> = Vec::new();
            match statement {
                Stmt::Expr(expr) => self.discard(expr, &mut out),
                Stmt::Declare(id, Some(value)) => {
                    block.extend(self.program.declare_early(id, self.temporaries));
                    self.store(value, Some(&self.program.variable(id, pos)), &mut out);
                }
                Stmt::Loop(own) => self.open_loop(*own, pos, &mut out),
                mut other => {
                    (other.expressions_mut().into_iter()).for_each(|own| self.lift(own, &mut out));
                    out.push(other);
                }
            }
            out.splice(..0, self.declared.drain(..));
            block.push(match out.len() {
                1 => out.remove(0),
                _ => Stmt::Block(out),
            });
        }
    }

    fn declare_temporaries(&mut self, expr: &Expr) {
        expr.visit(&mut |part| {
            if let ExprKind::Variable(id) = part.kind
                && self.undeclared.remove(&id)
            {
                self.program.variables[id].is_assigned = true;
                self.declared.push(Stmt::Declare(id, None));
            }
        });
    }

    /// A new variable, unless the type is `void`.
    fn slot(&mut self, ty: &Ty, pos: Pos) -> Option<Expr> {
        let id: usize = (*ty != Ty::Void).then(|| self.program.add_mutable("", ty.clone()))?;
        self.declared.push(Stmt::Declare(id, None));
        Some(self.program.variable(id, pos))
    }

    fn discard(&mut self, expr: Expr, out: &mut Vec<Stmt>) {
        self.store(expr, None, out);
    }

    fn store(&mut self, mut value: Expr, target: Option<&Expr>, out: &mut Vec<Stmt>) {
        match self.analysis.is_pause(&value) {
            true => self.lift_operands(&mut value, out),
            false => self.lift(&mut value, out),
        }
        out.push(Stmt::Expr(match target {
            Some(target) => target.clone().assigned(value),
            None => value,
        }));
    }

    fn branch(&mut self, value: &mut Expr, target: Option<&Expr>) -> Vec<Stmt> {
        let mut out = Vec::new();
        self.store(value.take(), target, &mut out);
        out
    }

    fn lift_operands(&mut self, expr: &mut Expr, out: &mut Vec<Stmt>) {
        (expr.kind.operands_mut().into_iter()).for_each(|operand| self.lift(operand, out));
        expr.refresh();
    }

    /// Unlike operands, they are not in temporaries, and none may overtake another.
    fn lift_elements(&mut self, element: &mut Expr, out: &mut Vec<Stmt>) {
        match &mut element.kind {
            ExprKind::Aggregate(all) => all
                .values_mut()
                .for_each(|own| self.lift_elements(own, out)),
            ExprKind::Integer(_) | ExprKind::Float(_) | ExprKind::String(_) => {}
            _ => {
                let slot: Expr = self.slot(&element.ty, element.pos).expect("it has a value");
                self.store(std::mem::replace(element, slot.clone()), Some(&slot), out);
            }
        }
        element.refresh();
    }

    /// Adds statements to `out`, after which what is left of `expr` has no barrier.
    fn lift(&mut self, expr: &mut Expr, out: &mut Vec<Stmt>) {
        if !self.analysis.pauses(expr) {
            return;
        }
        let (ty, pos, is_pause) = (expr.ty.clone(), expr.pos, self.analysis.is_pause(expr));
        let slot: Option<Expr> = match &mut expr.kind {
            ExprKind::Sequence(all) => {
                let mut last: Expr = all.pop().expect("a sequence has a value");
                all.drain(..).for_each(|part| self.discard(part, out));
                self.lift(&mut last, out);
                Some(last.into_value())
            }
            ExprKind::Binary(op, a, b)
                if op.is_logical() && !ty.is_vector() && self.analysis.pauses(b) =>
            {
                let slot: Expr = self.slot(&BOOL, pos).expect("it has a value");
                self.store(a.take(), Some(&slot), out);
                let rest: Vec<Stmt> = self.branch(b, Some(&slot));
                out.push(match op {
                    Op::And => Stmt::If(slot.clone(), rest, Vec::new()),
                    _ => Stmt::If(slot.clone(), Vec::new(), rest),
                });
                Some(slot)
            }
            ExprKind::Conditional(all) => {
                let slot: Option<Expr> = self.slot(&ty, pos);
                self.lift(&mut all[0], out);
                let [yes, no] = [1, 2].map(|arm| self.branch(&mut all[arm], slot.as_ref()));
                out.push(Stmt::If(all[0].take(), yes, no));
                slot
            }
            ExprKind::Aggregate(_) => return self.lift_elements(expr, out),
            _ if is_pause => {
                let slot: Option<Expr> = self.slot(&ty, pos);
                self.store(expr.take(), slot.as_ref(), out);
                slot
            }
            _ => return self.lift_operands(expr, out),
        };
        *expr = slot.unwrap_or(Expr::int(0, pos)).cast(&ty);
    }

    /// Moves a loop's test and step into its body, in a way that `continue` does not skip.
    fn open_loop(&mut self, own: Loop, pos: Pos, out: &mut Vec<Stmt>) {
        let again: Expr = self.slot(&BOOL, pos).expect("it has a value");
        let set = |value| again.clone().assigned(Expr::constant(value, &BOOL, pos));
        let (mut later, mut always) = (Vec::new(), Vec::new());
        if let Some(step) = own.step {
            self.discard(step, &mut later);
        }
        if let Some(mut test) = own.test {
            let tests = if own.tests_last {
                &mut later
            } else {
                &mut always
            };
            self.lift(&mut test, tests);
            tests.push(Stmt::unless(test, Stmt::Break));
        }
        let mut body = vec![Stmt::If(again.clone(), later, Vec::new())];
        body.extend(always.into_iter().chain([Stmt::Block(own.body)]));
        let endless = Loop {
            step: Some(set(1)),
            body,
            ..Loop::default()
        };
        out.extend([Stmt::Expr(set(0)), Stmt::Loop(endless.into())]);
    }
}
