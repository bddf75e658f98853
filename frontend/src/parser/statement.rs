//! Statements.

use std::collections::HashSet;

use super::attribute::Attributes;
use super::{Parser, specifiers};
use crate::ir::{Expr, Loop, Stmt};
use crate::lexer::Kind;
use crate::preprocess::Pragma;
use crate::source::{Pos, Result};
use crate::types::{Scalar, Ty};

impl Parser<'_> {
    /// Statements in braces, in the current scope.
    pub(super) fn block(&mut self) -> Result<Vec<Stmt>> {
        let open = self.bump();
        let mut block = Vec::new();
        while !self.eat("}") {
            if self.peek().kind == Kind::End {
                return open.pos.fatal("this `{` is not closed");
            }
            self.recovering_statement(&mut block)?;
        }
        Ok(block)
    }

    fn recovering_statement(&mut self, block: &mut Vec<Stmt>) -> Result<()> {
        let declares = self.starts_declaration();
        self.recovering(declares, |parser| parser.statement(block))
            .map(drop)
    }

    /// The body of an `if`, a loop or a `switch`.
    fn branch(&mut self) -> Result<Vec<Stmt>> {
        self.nested(|parser| {
            parser.scoped(|parser| {
                if parser.peek().is("{") {
                    return parser.block();
                }
                let mut block = Vec::new();
                if parser.peek().is("}") {
                    return parser.expected("a statement");
                }
                parser.recovering_statement(&mut block).map(|()| block)
            })
        })
    }

    fn statement(&mut self, block: &mut Vec<Stmt>) -> Result<()> {
        while let Some(label) = self.label()? {
            block.push(label);
        }
        if self.declares_after_attributes() {
            return self.declaration(block);
        }
        self.attributes(&mut Attributes::default())?;
        let token = self.peek();
        block.push(match &*token.text {
            "{" => Stmt::Block(self.branch()?),
            "if" => {
                self.bump();
                let test = self.parenthesised_test()?;
                let then = self.branch()?;
                let otherwise = self.eat("else").then(|| self.branch()).transpose()?;
                Stmt::If(test, then, otherwise.unwrap_or_default())
            }
            "for" | "while" | "do" => self.scoped(Self::loop_statement)?,
            "switch" => self.switch()?,
            ";" => return self.expect(";"),
            _ => {
                let statement = self.simple_statement()?;
                self.expect(";")?;
                statement
            }
        });
        Ok(())
    }

    /// Two names in a row count too, so that a misspelt type is reported as one.
    pub(super) fn starts_declaration(&self) -> bool {
        let two_names = [0, 1]
            .iter()
            .all(|&distance| self.ahead(distance).kind == Kind::Name);
        let first = &self.peek().text;
        self.starts_type(self.peek())
            || self.is_faulty(self.peek()) && (two_names || self.ahead(1).is("*"))
            || two_names
                && !specifiers::is_keyword(first)
                && self.look_up(first).is_none()
                && !matches!(&**first, "asm" | "vec_step")
    }

    fn label(&mut self) -> Result<Option<Stmt>> {
        let token = self.peek();
        if self.eat("case") || self.eat("default") {
            let value = if token.is("case") {
                Some(self.constant_integer()?)
            } else {
                None
            };
            self.expect(":")?;
            let Some((ty, seen)) = self.open_function(token.pos)?.switches.last_mut() else {
                return token
                    .pos
                    .fail(format!("this `{}` is in no `switch`", token.text));
            };
            let value = value.map(|value| Expr::constant(value, ty, token.pos));
            if !seen.insert(value.as_ref().and_then(Expr::integer)) {
                return token.pos.fail("the `switch` already has this case");
            }
            Ok(Some(Stmt::Case(value)))
        } else if self.ahead(1).is(":") && self.eat_name().is_some() {
            self.bump();
            let labels = &mut self.open_function(token.pos)?.body.labels;
            if !labels.insert(token.text.clone()) {
                return token
                    .pos
                    .fail(format!("the label `{}` is already defined", token.text));
            }
            Ok(Some(Stmt::Label(token.text.clone())))
        } else {
            Ok(None)
        }
    }

    fn simple_statement(&mut self) -> Result<Stmt> {
        let token = self.peek();
        let function = self.open_function(token.pos)?;
        let (in_loop, in_switch) = (function.loops > 0, !function.switches.is_empty());
        if in_loop && self.eat("continue") {
            Ok(Stmt::Continue)
        } else if (in_loop || in_switch) && self.eat("break") {
            Ok(Stmt::Break)
        } else if token.is("continue") || token.is("break") {
            token
                .pos
                .fail(format!("this `{}` is in no loop", token.text))
        } else if self.eat("goto") {
            let label = self.name()?;
            self.open_function(label.pos)?.gotos.push(label.clone());
            Ok(Stmt::Goto(label.text.clone()))
        } else if self.eat("return") {
            self.return_value(token.pos).map(Stmt::Return)
        } else {
            self.expression_value().map(Stmt::Expr)
        }
    }

    fn return_value(&mut self, pos: Pos) -> Result<Option<Expr>> {
        let id = self.open_function(pos)?.id;
        let result = self.program.functions[id].result.clone();
        if !self.peek().is(";") {
            let value = self.expression_value()?;
            self.convert(value, &result).map(Some)
        } else if result == Ty::Void {
            Ok(None)
        } else {
            pos.fail(format!(
                "this function must return a `{}`",
                self.spell(&result)
            ))
        }
    }

    fn parenthesised_test(&mut self) -> Result<Expr> {
        let test = self.header(Self::test_value)?;
        Ok(test.unwrap_or_else(|| Expr::int(0, self.pos())))
    }

    fn test_value(&mut self) -> Result<Expr> {
        let value = self.expression_value()?;
        self.test(value)
    }

    /// The test and the step of a `for`. What comes before them is added to `block`.
    fn for_clauses(&mut self, block: &mut Vec<Stmt>) -> Result<(Option<Expr>, Option<Expr>)> {
        if self.starts_declaration() || self.peek().is(";") {
            self.declaration(block)?;
        } else {
            block.push(Stmt::Expr(self.expression_value()?));
            self.expect(";")?;
        }
        let test = (!self.peek().is(";"))
            .then(|| self.test_value())
            .transpose()?;
        self.expect(";")?;
        let step = (!self.peek().is(")")).then(|| self.expression_value());
        Ok((test, step.transpose()?))
    }

    fn loop_statement(&mut self) -> Result<Stmt> {
        let pragmas = &self.pragmas[self.pragmas.partition_point(|pragma| pragma.0 < self.at)..];
        let unroll = match pragmas.first() {
            Some(&(at, Pragma::Unroll(count))) if at == self.at => Some(count),
            _ => None,
        };
        let keyword = self.bump();
        let (mut block, mut test, mut step) = (Vec::new(), None, None);
        if keyword.is("while") {
            test = Some(self.parenthesised_test()?);
        } else if keyword.is("for") {
            let clauses = self.header(|parser| parser.for_clauses(&mut block))?;
            (test, step) = clauses.unwrap_or_default();
        }
        self.open_function(keyword.pos)?.loops += 1;
        let body = self.branch()?;
        self.open_function(keyword.pos)?.loops -= 1;
        let tests_last = keyword.is("do");
        if tests_last {
            self.expect("while")?;
            test = Some(self.parenthesised_test()?);
            self.expect(";")?;
        }
        block.push(Stmt::Loop(Box::new(Loop {
            test,
            step,
            body,
            tests_last,
            unroll,
            most_turns: None,
        })));
        Ok(if block.len() == 1 {
            block.remove(0)
        } else {
            Stmt::Block(block)
        })
    }

    fn switch(&mut self) -> Result<Stmt> {
        let pos = self.bump().pos;
        let value = self.header(|parser| match parser.expression_value()?.promoted() {
            value if value.ty.is_integer() => Ok(value),
            _ => pos.fail("a `switch` needs an integer"),
        })?;
        let value = value.unwrap_or_else(|| Expr::constant(0, &Ty::Scalar(Scalar::Long), pos));
        self.open_function(pos)?
            .switches
            .push((value.ty.clone(), HashSet::new()));
        let body = self.branch()?;
        self.open_function(pos)?.switches.pop();
        Ok(Stmt::Switch(value, body))
    }
}
