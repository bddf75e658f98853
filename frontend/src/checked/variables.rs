//! Gives every private variable and every result a value, and keeps a variable alive for as long as
//! a pointer to it can be.

use crate::ir::{Body, Expr, ExprKind, Loop, Program, Stmt};
use crate::operator::Op;
use crate::source::Pos;
use crate::types::{BOOL, Ty, UINT};

pub fn run(program: &mut Program, id: usize, body: &mut Body) {
    let (result, pos) = (
        program.functions[id].result.clone(),
        program.functions[id].pos,
    );
    let mut first: Vec<Stmt> = Vec::new();
    // Those with names were declared in the source, and may be read before they are assigned.
    body.temporaries.retain(|&id| {
        let variable = &mut program.variables[id];
        if variable.name.is_empty() {
            return true;
        }
        let (is_array, zero) = (
            matches!(variable.ty, Ty::Array(..)),
            Expr::zero(&variable.ty, pos),
        );
        // Only a temporary can be assigned a whole array.
        (variable.is_assigned, variable.is_addressed) = (true, variable.is_addressed || is_array);
        first.push(match is_array {
            true => Stmt::Expr(program.variable(id, pos).assigned(zero)),
            false => Stmt::Declare(id, Some(zero)),
        });
        is_array
    });
    let scope = if body.labels.is_empty() {
        Scope::Function
    } else {
        Scope::Entered
    };
    let mut hoister = Hoister {
        program,
        first,
        pos,
    };
    hoister.block(&mut body.statements, scope);
    body.statements.splice(..0, hoister.first);
    if !matches!(body.statements.last(), Some(Stmt::Return(_))) {
        body.statements.push(Stmt::Return(None));
    }
    body.each_statement_mut(|statement| {
        if let Stmt::Return(value @ None) = statement {
            *value = (result != Ty::Void).then(|| Expr::zero(&result, pos));
        }
    });
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Scope {
    Function,
    Inner,
    /// A jump may pass its declarations.
    Entered,
}

struct Hoister<'a> {
    program: &'a mut Program,
    /// What the function is to start with.
    first: Vec<Stmt>,
    pos: Pos,
}

impl Hoister<'_> {
    fn block(&mut self, block: &mut Vec<Stmt>, scope: Scope) {
        for mut statement in std::mem::take(block) {
            let within: Scope = match statement {
                Stmt::Switch(..) => Scope::Entered,
                _ => scope.max(Scope::Inner),
            };
            (statement.blocks_mut().into_iter()).for_each(|inner| self.block(inner, within));
            let Stmt::Declare(id, value) = statement else {
                block.push(statement);
                continue;
            };
            let zero: Expr = Expr::zero(&self.program.variables[id].ty, self.pos);
            let is_own = |part: &Expr| matches!(part.kind, ExprKind::Variable(own) if own == id);
            let reads_itself: bool = value.as_ref().is_some_and(|own| own.any(&mut { is_own }));
            let could_dangle: bool =
                scope == Scope::Inner && self.program.variables[id].is_addressed;
            if scope == Scope::Entered || reads_itself || could_dangle {
                self.program.variables[id].is_assigned = true;
                self.first.push(Stmt::Declare(id, Some(zero)));
                block.extend(value.map(|value| self.assignment(id, value)));
            } else {
                block.push(Stmt::Declare(id, Some(value.unwrap_or(zero))));
            }
        }
    }

    fn assignment(&mut self, id: usize, value: Expr) -> Stmt {
        let variable: Expr = self.program.variable(id, value.pos);
        if !matches!(variable.ty, Ty::Array(..)) {
            return Stmt::Expr(variable.assigned(value));
        }
        let given = self.program.add_private("", variable.ty.clone());
        for own in [id, given] {
            self.program.variables[own].is_addressed = true;
        }
        let copy: Stmt = self.copy(variable, self.program.variable(given, value.pos));
        Stmt::Block(vec![Stmt::Declare(given, Some(value)), copy])
    }

    /// An array by its elements.
    fn copy(&mut self, to: Expr, from: Expr) -> Stmt {
        let Ty::Array(element, length) = to.ty.clone() else {
            return Stmt::Expr(to.assigned(from));
        };
        let (counter, pos) = (self.program.add_mutable("", UINT), to.pos);
        let at: Expr = self.program.variable(counter, pos);
        let number = |value: u64| Expr::constant(value.into(), &UINT, pos);
        let [to, from] = [to, from].map(|array| {
            let pointer = Ty::Pointer(element.clone(), array.place.unwrap_or_default());
            array.cast(&pointer).binary(Op::Add, at.clone()).pointee()
        });
        let each = Loop {
            test: Some((at.clone().binary(Op::Lt, number(length.unwrap_or(1)))).cast(&BOOL)),
            step: Some(at.clone().assigned(at.binary(Op::Add, number(1)))),
            body: vec![self.copy(to, from)],
            ..Loop::default()
        };
        Stmt::Block(vec![
            Stmt::Declare(counter, Some(number(0))),
            Stmt::Loop(each.into()),
        ])
    }
}
