//! Leads the whole group through every collective call of a function, as vector hardware would.
//!
//! A work-item that should have gone another way comes along, and does nothing. Its variable `idle`
//! then holds the number of the place at which it joins in again, and is otherwise 0.

use crate::analysis::Analysis;
use crate::builtins::{Builtin, Form};
use crate::ir::{Body, Expr, ExprKind, Loop, Program, Stmt};
use crate::operator::Op;
use crate::passes::barrier_statements;
use crate::source::Pos;
use crate::types::{BOOL, INT, Ty};

const ACTIVE: i128 = 0;
const RETURNED: i128 = 1;

/// Returns the test of whether a work-item is active, or `None` if the function has labels, or a
/// collective call in a `switch`. `entered` is that test in the caller.
pub fn run(program: &mut Program, analysis: &Analysis, id: usize, entered: Expr) -> Option<Expr> {
    let (result, pos) = (program.functions[id].result.clone(), entered.pos);
    program.with_body(id, |program, body: &mut Body| {
        barrier_statements::lift(program, analysis, body);
        let idle: usize = program.add_mutable("idle", INT);
        let mut lockstep = Lockstep {
            idle: program.variable(idle, pos),
            program,
            analysis,
            temporaries: &mut body.temporaries,
            result: None,
            places: RETURNED,
            loops: Vec::new(),
            is_structured: body.labels.is_empty(),
            pos,
        };
        let mut out: Vec<Stmt> = vec![
            Stmt::Declare(idle, Some(Expr::int(RETURNED, pos))),
            Stmt::when(entered, lockstep.set(ACTIVE)),
        ];
        lockstep.result = (result != Ty::Void).then(|| lockstep.declare(&result, &mut out));
        lockstep.block(std::mem::take(&mut body.statements), &mut out);
        out.push(Stmt::Return(lockstep.result.take()));
        body.statements = out;
        lockstep.is_structured.then(|| lockstep.is_at(ACTIVE))
    })
}

/// Where `break` and `continue` lead.
#[derive(Clone, Copy)]
struct Exits {
    broken: Option<i128>,
    continued: Option<i128>,
}

struct Lockstep<'a> {
    program: &'a mut Program,
    analysis: &'a Analysis,
    temporaries: &'a mut Vec<usize>,
    idle: Expr,
    result: Option<Expr>,
    /// The last number that a place was given.
    places: i128,
    /// The loops with collective calls around the statement at hand.
    loops: Vec<[i128; 2]>,
    is_structured: bool,
    pos: Pos,
}

impl Lockstep<'_> {
    fn new_place(&mut self) -> i128 {
        self.places += 1;
        self.places
    }

    fn is_at(&self, place: i128) -> Expr {
        (self.idle.clone().binary(Op::Eq, Expr::int(place, self.pos))).cast(&BOOL)
    }

    fn set(&self, place: i128) -> Stmt {
        Stmt::Expr(self.idle.clone().assigned(Expr::int(place, self.pos)))
    }

    fn if_active(&self, statement: Stmt) -> Stmt {
        Stmt::when(self.is_at(ACTIVE), statement)
    }

    fn idle_unless(&self, test: Expr, place: i128) -> Stmt {
        self.if_active(Stmt::unless(test, self.set(place)))
    }

    fn join(&self, place: i128) -> Stmt {
        Stmt::when(self.is_at(place), self.set(ACTIVE))
    }

    /// A new variable, which is 0 for an idle work-item if a collective could read it.
    fn declare(&mut self, ty: &Ty, out: &mut Vec<Stmt>) -> Expr {
        let id: usize = self.program.add_mutable("", ty.clone());
        out.push(Stmt::Declare(
            id,
            ty.lanes().map(|_| Expr::constant(0, ty, self.pos)),
        ));
        self.program.variable(id, self.pos)
    }

    fn block(&mut self, statements: Vec<Stmt>, out: &mut Vec<Stmt>) {
        for statement in statements {
            match self.analysis.any_pauses(std::slice::from_ref(&statement)) {
                true => self.together(statement, out),
                false => self.apart(statement, out),
            }
        }
    }

    fn scope(&mut self, statements: Vec<Stmt>) -> Stmt {
        let mut inner: Vec<Stmt> = Vec::new();
        self.block(statements, &mut inner);
        Stmt::Block(inner)
    }

    /// A statement with a collective call.
    fn together(&mut self, statement: Stmt, out: &mut Vec<Stmt>) {
        match statement {
            Stmt::Expr(expr) => self.call(expr, out),
            Stmt::Block(inner) => out.push(self.scope(inner)),
            Stmt::If(test, then, otherwise) => {
                let [middle, end] = [(); 2].map(|()| self.new_place());
                out.extend([self.idle_unless(test, middle), self.scope(then)]);
                out.extend([self.if_active(self.set(end)), self.join(middle)]);
                out.extend([self.scope(otherwise), self.join(end)]);
            }
            Stmt::Loop(own) => self.repeat(*own, out),
            _ => self.is_structured = false,
        }
    }

    /// `f(…)` or `x = f(…)`.
    fn call(&mut self, expr: Expr, out: &mut Vec<Stmt>) {
        let (target, mut call) = match expr.kind {
            ExprKind::Assign(target, call) => (Some(*target), *call),
            _ => (None, expr),
        };
        let mut inner: Vec<Stmt> = Vec::new();
        for argument in call.kind.operands_mut() {
            let copy: Expr = self.declare(&argument.ty, &mut inner);
            let value: Expr = std::mem::replace(argument, copy.clone());
            inner.push(self.if_active(Stmt::Expr(copy.assigned(value))));
        }
        match target {
            None => inner.push(Stmt::Expr(call)),
            Some(target) => {
                let value: Expr = self.declare(&call.ty, &mut inner);
                inner.push(Stmt::Expr(value.clone().assigned(call)));
                inner.push(self.if_active(Stmt::Expr(target.assigned(value))));
            }
        }
        out.push(Stmt::Block(inner));
    }

    /// Turns until no work-item of the group is left in the loop.
    fn repeat(&mut self, own: Loop, out: &mut Vec<Stmt>) {
        let [end, next] = [(); 2].map(|()| self.new_place());
        let test: Option<Stmt> = own.test.map(|test| self.idle_unless(test, end));
        let (first, last) = if own.tests_last {
            (None, test)
        } else {
            (test, None)
        };
        let vote = Builtin {
            has_effects: true,
            ..Builtin::new("work_group_any", Form::Collective)
        };
        let any = Expr::builtin(vote, vec![self.is_at(ACTIVE).cast(&INT)], INT, self.pos);
        let mut body: Vec<Stmt> = Vec::from_iter(first);
        body.push(Stmt::unless(any, Stmt::Break));
        self.loops.push([end, next]);
        body.extend([self.scope(own.body), self.join(next)]);
        self.loops.pop();
        body.extend(own.step.map(|step| self.if_active(Stmt::Expr(step))));
        body.extend(last);
        out.extend([turning(body, None), self.join(end)]);
    }

    /// A statement that only the active work-items run.
    fn apart(&mut self, mut statement: Stmt, out: &mut Vec<Stmt>) {
        match statement {
            Stmt::Declare(_, None) => out.push(statement),
            Stmt::Declare(id, Some(value)) => {
                out.extend(self.program.declare_early(id, self.temporaries));
                let variable: Expr = self.program.variable(id, value.pos);
                out.push(self.if_active(Stmt::Expr(variable.assigned(value))));
            }
            Stmt::Expr(ref expr) if is_plain_barrier(expr) => out.push(statement),
            _ => {
                let [broken, continued] = [0, 1].map(|at| self.loops.last().map(|own| own[at]));
                if self.divert(&mut statement, Exits { broken, continued }) {
                    statement = turning(vec![statement], Some(Expr::constant(0, &BOOL, self.pos)));
                }
                out.push(self.if_active(statement));
            }
        }
    }

    /// Makes each jump out of the statement a `break` that leaves the work-item idle. Tells whether
    /// there was any.
    fn divert(&self, statement: &mut Stmt, exits: Exits) -> bool {
        let (place, value) = match (&mut *statement, exits.broken, exits.continued) {
            (Stmt::Return(value), ..) => (RETURNED, value.take()),
            (Stmt::Break, Some(place), _) | (Stmt::Continue, _, Some(place)) => (place, None),
            _ => return self.divert_within(statement, exits),
        };
        let kept = value.map(|value| match &self.result {
            Some(result) => Stmt::Expr(result.clone().assigned(value)),
            None => Stmt::Expr(value),
        });
        *statement = Stmt::Block(
            kept.into_iter()
                .chain([self.set(place), Stmt::Break])
                .collect(),
        );
        true
    }

    fn divert_within(&self, statement: &mut Stmt, mut exits: Exits) -> bool {
        let catches_breaks: bool = matches!(statement, Stmt::Loop(_) | Stmt::Switch(..));
        exits.broken.take_if(|_| catches_breaks);
        exits
            .continued
            .take_if(|_| matches!(statement, Stmt::Loop(_)));
        let mut jumps: bool = false;
        for inner in statement.blocks_mut().into_iter().flatten() {
            jumps |= self.divert(inner, exits);
        }
        if jumps && catches_breaks {
            let onwards = Stmt::unless(self.is_at(ACTIVE), Stmt::Break);
            *statement = Stmt::Block(vec![std::mem::replace(statement, Stmt::Break), onwards]);
        }
        jumps
    }
}

/// A loop that tests last, if at all.
fn turning(body: Vec<Stmt>, test: Option<Expr>) -> Stmt {
    Stmt::Loop(Box::new(Loop {
        tests_last: test.is_some(),
        test,
        body,
        ..Loop::default()
    }))
}

fn is_plain_barrier(expr: &Expr) -> bool {
    matches!(&expr.kind, ExprKind::Builtin(builtin, arguments)
        if builtin.name == "barrier" && arguments[0].is_literal())
}
