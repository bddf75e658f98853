//! Gives every private variable and every result a value, and keeps a variable alive for as long as
//! a pointer to it can be.

use crate::ir::{Body, Expr, ExprKind, Program, Stmt};
use crate::source::Pos;
use crate::types::Ty;

pub fn run(program: &mut Program, id: usize, body: &mut Body) {
    let (result, pos) = (
        program.functions[id].result.clone(),
        program.functions[id].pos,
    );
    let mut hoister = Hoister {
        program,
        hoisted: Vec::new(),
        pos,
    };
    hoister.block(&mut body.statements, !body.labels.is_empty());
    let mut first: Vec<Stmt> = Vec::new();
    for id in hoister.hoisted {
        let variable: Expr = program.variable(id, pos);
        let zero: Expr = Expr::zero(&variable.ty, pos);
        program.variables[id].is_assigned = true;
        // Only a temporary can be assigned a whole array.
        if matches!(variable.ty, Ty::Array(..)) {
            program.variables[id].is_addressed = true;
            body.temporaries.push(id);
            first.push(Stmt::Expr(variable.assigned(zero)));
        } else {
            first.push(Stmt::Declare(id, Some(zero)));
        }
    }
    body.statements.splice(..0, first);
    if !matches!(body.statements.last(), Some(Stmt::Return(_))) {
        body.statements.push(Stmt::Return(None));
    }
    body.each_statement_mut(|statement| {
        if let Stmt::Return(value @ None) = statement {
            *value = (result != Ty::Void).then(|| Expr::zero(&result, pos));
        }
    });
}

struct Hoister<'a> {
    program: &'a Program,
    /// The variables that are to be declared at the start of the function.
    hoisted: Vec<usize>,
    pos: Pos,
}

impl Hoister<'_> {
    /// `is_entered` if a jump may pass a declaration in it.
    fn block(&mut self, block: &mut Vec<Stmt>, is_entered: bool) {
        for mut statement in std::mem::take(block) {
            let is_entered_within: bool = is_entered || matches!(statement, Stmt::Switch(..));
            for inner in statement.blocks_mut() {
                self.block(inner, is_entered_within);
            }
            let Stmt::Declare(id, value) = statement else {
                block.push(statement);
                continue;
            };
            let variable: Expr = self.program.variable(id, self.pos);
            let is_own = |part: &Expr| matches!(part.kind, ExprKind::Variable(own) if own == id);
            let reads_itself: bool = value.as_ref().is_some_and(|own| own.any(&mut { is_own }));
            if is_entered || reads_itself || self.program.variables[id].is_addressed {
                self.hoisted.push(id);
                block.extend(value.map(|value| Stmt::Expr(variable.assigned(value))));
            } else {
                let value: Expr = value.unwrap_or_else(|| Expr::zero(&variable.ty, self.pos));
                block.push(Stmt::Declare(id, Some(value)));
            }
        }
    }
}
