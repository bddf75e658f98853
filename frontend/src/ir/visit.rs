//! Walks over expressions, statements and programs.

use super::{Body, Expr, ExprKind, Function, Program, Stmt};

/// Writes a method once for shared references and once for mutable ones.
macro_rules! parts {
    ($operands:ident, $expressions:ident, $blocks:ident, $iter:ident, $values:ident, $($mut:tt)?) => {
        impl ExprKind {
            pub fn $operands(&$($mut)? self) -> Vec<&$($mut)? Expr> {
                use ExprKind::*;
                match self {
                    Integer(_) | Float(_) | String(_) | Variable(_) => Vec::new(),
                    Negate(a) | Cast(a) | AddressOf(a) | Deref(a) | Member(a, _) | Swizzle(a, _) => {
                        vec![a]
                    }
                    Binary(_, a, b) | Assign(a, b) | Lane(a, b) => vec![a, b],
                    Conditional(all) | MulAdd(all) => all.$iter().collect(),
                    Sequence(all) | Vector(all) | Call(_, all) | Builtin(_, all) => {
                        all.$iter().collect()
                    }
                    Aggregate(all) => all.$values().collect(),
                }
            }
        }

        impl Stmt {
            /// Its own expressions, without those of its blocks.
            pub fn $expressions(&$($mut)? self) -> Vec<&$($mut)? Expr> {
                use Stmt::*;
                match self {
                    Expr(own) | If(own, ..) | Switch(own, _) => vec![own],
                    Declare(_, own) | Case(own) | Return(own) => own.$iter().collect(),
                    Loop(own) => own.test.$iter().chain(own.step.$iter()).collect(),
                    Block(_) | Label(_) | Goto(_) | Break | Continue => Vec::new(),
                }
            }

            pub fn $blocks(&$($mut)? self) -> Vec<&$($mut)? Vec<Stmt>> {
                match self {
                    Stmt::Block(own) | Stmt::Switch(_, own) => vec![own],
                    Stmt::If(_, then, otherwise) => vec![then, otherwise],
                    Stmt::Loop(own) => vec![&$($mut)? own.body],
                    _ => Vec::new(),
                }
            }
        }
    };
}

parts!(operands, expressions, blocks, iter, values,);
parts!(
    operands_mut,
    expressions_mut,
    blocks_mut,
    iter_mut,
    values_mut,
    mut
);

impl Expr {
    /// Whether this or any expression within it passes `test`.
    pub fn any(&self, test: &mut impl FnMut(&Expr) -> bool) -> bool {
        test(self) || self.kind.operands().into_iter().any(|own| own.any(test))
    }

    /// Visits this and then each expression within it.
    pub fn visit<'a>(&'a self, visit: &mut impl FnMut(&'a Expr)) {
        visit(self);
        for operand in self.kind.operands() {
            operand.visit(visit);
        }
    }

    /// Lets `change` replace each expression within this one, and then this one.
    pub fn rewrite(&mut self, change: &mut impl FnMut(&mut Expr)) {
        for operand in self.kind.operands_mut() {
            operand.rewrite(change);
        }
        self.refresh();
        change(self);
    }
}

impl Stmt {
    /// Visits this and then each statement within it.
    pub fn visit<'a>(&'a self, visit: &mut impl FnMut(&'a Stmt)) {
        visit(self);
        for statement in self.blocks().into_iter().flatten() {
            statement.visit(visit);
        }
    }

    /// Like [`Self::visit`], and `change` may change them.
    pub fn visit_mut(&mut self, change: &mut impl FnMut(&mut Stmt)) {
        change(self);
        for statement in self.blocks_mut().into_iter().flatten() {
            statement.visit_mut(change);
        }
    }
}

impl Body {
    pub fn each_statement<'a>(&'a self, mut visit: impl FnMut(&'a Stmt)) {
        self.statements.iter().for_each(|own| own.visit(&mut visit));
    }

    pub fn each_statement_mut(&mut self, mut change: impl FnMut(&mut Stmt)) {
        for statement in &mut self.statements {
            statement.visit_mut(&mut change);
        }
    }

    /// Visits every expression, those within others too.
    pub fn each_expression<'a>(&'a self, mut visit: impl FnMut(&'a Expr)) {
        self.each_statement(|statement| {
            for expr in statement.expressions() {
                expr.visit(&mut visit);
            }
        });
    }

    /// Lets `change` replace every expression, each after its operands.
    pub fn rewrite(&mut self, mut change: impl FnMut(&mut Expr)) {
        self.each_statement_mut(|statement| {
            for expr in statement.expressions_mut() {
                expr.rewrite(&mut change);
            }
        });
    }
}

impl Function {
    /// Only for a function that a kernel reaches.
    pub fn defined(&self) -> &Body {
        (self.body.as_ref()).expect("calls of undefined functions are refused")
    }

    /// Its parameters and all that it declares.
    pub fn variables(&self) -> Vec<usize> {
        let body: &Body = self.defined();
        let mut all: Vec<usize> = self.params.iter().map(|param| param.variable).collect();
        all.extend(body.temporaries.iter().chain(&body.locals));
        body.each_statement(|statement| {
            if let Stmt::Declare(id, _) = statement {
                all.push(*id);
            }
        });
        all
    }
}

impl Program {
    /// Lends `change` the body of a function, beside the rest of the program.
    pub fn with_body<T>(&mut self, id: usize, change: impl FnOnce(&mut Self, &mut Body) -> T) -> T {
        let mut body: Body = self.functions[id].body.take().expect("it is defined");
        let result = change(self, &mut body);
        self.functions[id].body = Some(body);
        result
    }

    /// The functions that have a body.
    pub fn defined(&self) -> Vec<usize> {
        let all = 0..self.functions.len();
        all.filter(|&id| self.functions[id].body.is_some())
            .collect()
    }

    /// Lends `change` each body in turn, but not those of functions that it adds.
    pub fn each_body(&mut self, mut change: impl FnMut(&mut Self, usize, &mut Body)) {
        for id in self.defined() {
            self.with_body(id, |program, body| change(program, id, body));
        }
    }

    /// Lets `change` replace every expression of every function, each after its operands.
    pub fn rewrite(&mut self, mut change: impl FnMut(&mut Self, &mut Expr)) {
        self.each_body(|program, _, body| body.rewrite(|expr| change(program, expr)));
    }
}
