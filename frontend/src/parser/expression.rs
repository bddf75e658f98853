//! The grammar of expressions.

use std::sync::Arc;

use super::{Parser, Symbol};
use crate::ir::{Expr, ExprKind};
use crate::lexer::{Kind, Token};
use crate::operator::Op;
use crate::source::{Pos, Result};
use crate::types::{BOOL, Qualifiers, Scalar, Space, Ty};
use crate::{builtins, limits, literal};

/// Checked wherever a tree can grow, so that later passes may recurse.
fn bounded(expr: Expr) -> Result<Expr> {
    if expr.height > limits::EXPRESSION_HEIGHT {
        return expr
            .pos
            .over_limit("operators within one another", limits::EXPRESSION_HEIGHT);
    }
    Ok(expr)
}

impl Parser<'_> {
    pub(super) fn expression_value(&mut self) -> Result<Expr> {
        let expr = self.expression()?;
        self.value(expr)
    }

    pub(super) fn assignment_value(&mut self) -> Result<Expr> {
        let expr = self.assignment()?;
        self.value(expr)
    }

    pub(super) fn constant_integer(&mut self) -> Result<i128> {
        Ok(self.constant_expression()?.0)
    }

    /// An integer constant and its type.
    pub(super) fn constant_expression(&mut self) -> Result<(i128, Scalar)> {
        let pos = self.pos();
        let value = self.assignment_value()?;
        match (value.integer(), value.ty) {
            (Some(value), Ty::Scalar(ty)) => Ok((value, ty)),
            _ => pos.fail("expected an integer constant"),
        }
    }

    pub(super) fn expression(&mut self) -> Result<Expr> {
        let (mut last, mut before) = (self.assignment()?, Vec::new());
        while self.eat(",") {
            before.push(self.value(last)?);
            last = self.assignment_value()?;
        }
        Ok(last.after(before))
    }

    pub(super) fn assignment(&mut self) -> Result<Expr> {
        bounded(self.nested(|parser| {
            let left = parser.operands(0)?;
            let token = parser.peek();
            if parser.eat("?") {
                let test = parser.value(left)?;
                let yes = parser.expression_value()?;
                parser.expect(":")?;
                let no = parser.assignment_value()?;
                return parser.conditional(test, yes, no);
            }
            // Comparisons were taken by `operands`, so what ends in `=` here assigns.
            let Some(op) = token.text.strip_suffix('=') else {
                return Ok(left);
            };
            parser.bump();
            let value = parser.assignment_value()?;
            parser.assign(Op::parse(op), left, value, token.pos)
        })?)
    }

    /// Operands joined by binary operators of a precedence over `above`.
    fn operands(&mut self, above: u8) -> Result<Expr> {
        let mut left = self.prefixed()?;
        while let Some(op) = Op::parse(&self.peek().text).filter(|op| op.precedence() > above) {
            let pos = self.bump().pos;
            let right = self.operands(op.precedence())?;
            let (a, b) = (self.value(left)?, self.value(right)?);
            left = bounded(self.binary(op, a, b, pos)?)?;
        }
        Ok(left)
    }

    fn prefixed(&mut self) -> Result<Expr> {
        let token = self.peek();
        let pos = token.pos;
        if let Some(ty) = self.eat_type_name()? {
            return bounded(self.nested(|parser| parser.after_type(ty, pos))?);
        }
        bounded(match &*token.text {
            "sizeof" | "vec_step" | "__alignof__" | "__alignof" | "_Alignof" => {
                self.nested(Self::type_query)?
            }
            sign @ ("++" | "--" | "&" | "*" | "+" | "-" | "~" | "!") => {
                self.bump();
                let operand = self.nested(Self::prefixed)?;
                match sign {
                    "++" => self.step(Op::Add, operand, false, pos)?,
                    "--" => self.step(Op::Sub, operand, false, pos)?,
                    "&" => self.address_of(operand, pos)?,
                    "*" => self
                        .value(operand)
                        .and_then(|pointer| self.deref(pointer))?,
                    _ => self
                        .value(operand)
                        .and_then(|value| self.unary(sign, value, pos))?,
                }
            }
            _ => self.primary().and_then(|primary| self.postfixed(primary))?,
        })
    }

    /// A cast, a vector literal or a compound literal, after its type.
    fn after_type(&mut self, ty: Ty, pos: Pos) -> Result<Expr> {
        if self.peek().is("{") {
            if !matches!(ty, Ty::Array(..)) {
                self.check_storable(&ty, pos)?;
            }
            let literal = self.initializer(&ty)?.into_value();
            return self.postfixed(literal);
        }
        let has_parts: bool =
            self.peek().is("(") && !self.starts_type(self.ahead(1)) && !self.ahead(1).is("{");
        let operand = if ty.is_vector() && has_parts {
            let mut parts = self.arguments()?;
            if parts.len() != 1 {
                let literal = self.vector(parts, &ty, pos)?;
                return self.postfixed(literal);
            }
            // One number in parentheses has no parts, so `(float4)(1).x` selects from the vector.
            let only = parts.remove(0);
            if let (Ty::Scalar(_), Ty::Vector(lane, _)) = (&only.ty, &ty) {
                // It is a literal and no cast, so `true` gives 1.
                let literal = only.cast(&Ty::Scalar(*lane)).cast(&ty);
                return self.postfixed(literal);
            }
            self.postfixed(only)?
        } else {
            self.prefixed()?
        };
        let value = match (&operand.ty, &ty) {
            (Ty::Image(..), Ty::Void) => Expr::int(0, pos),
            _ => self.value(operand)?,
        };
        self.explicit_cast(value, &ty)
    }

    fn type_query(&mut self) -> Result<Expr> {
        let query = self.bump();
        let ty = match self.eat_type_name()? {
            Some(ty) if self.peek().is("{") => self.after_type(ty, query.pos)?.ty,
            Some(ty) => ty,
            None => self.prefixed()?.ty,
        };
        let layout = self.layout(&ty, query.pos)?;
        let size_type = self.program.records.size_type();
        Ok(match (&*query.text, ty.lanes()) {
            ("sizeof", _) => Expr::constant(layout.size.into(), &size_type, query.pos),
            ("vec_step", Some((_, width))) => {
                Expr::int(width.next_power_of_two().into(), query.pos)
            }
            ("vec_step", None) => return query.pos.fail("`vec_step` needs a scalar or vector"),
            _ => Expr::constant(layout.align.into(), &size_type, query.pos),
        })
    }

    fn postfixed(&mut self, mut expr: Expr) -> Result<Expr> {
        loop {
            let pos = self.pos();
            expr = bounded(if self.eat("[") {
                let index = self.expression_value()?;
                self.expect("]")?;
                self.subscript(expr, index, pos)?
            } else if self.eat(".") {
                self.name().and_then(|name| self.member(expr, name))?
            } else if self.eat("->") {
                let record = self.value(expr).and_then(|pointer| self.deref(pointer))?;
                self.name().and_then(|name| self.member(record, name))?
            } else if self.eat("++") {
                self.step(Op::Add, expr, true, pos)?
            } else if self.eat("--") {
                self.step(Op::Sub, expr, true, pos)?
            } else if self.peek().is("(") {
                return pos.fail(format!("a `{}` cannot be called", self.spell(&expr.ty)));
            } else {
                return Ok(expr);
            })?;
        }
    }

    fn primary(&mut self) -> Result<Expr> {
        let token = self.peek();
        let pos = token.pos;
        match token.kind {
            Kind::Number if literal::is_float(&token.text) => {
                let (value, ty) = literal::float(token, self.features.double)?;
                self.program.uses_double |= ty == Scalar::Double;
                self.bump();
                Ok(Expr::float(value, ty, pos))
            }
            Kind::Number => {
                let (value, ty) = literal::integer(self.bump())?;
                Ok(Expr::constant(value.into(), &Ty::Scalar(ty), pos))
            }
            Kind::Character => Ok(Expr::int(literal::character(self.bump())?, pos)),
            Kind::String => self.string_bytes().map(|bytes| self.string(&bytes, pos)),
            _ if self.eat("true") || self.eat("false") => {
                Ok(Expr::constant(token.is("true").into(), &BOOL, pos))
            }
            _ if token.is("(") && self.ahead(1).is("{") => self.statement_expression(),
            _ if self.eat("(") => {
                let inner = self.expression()?;
                self.expect(")").map(|()| inner)
            }
            _ if !self.starts_type(token) && self.eat_name().is_some() => self.named(token),
            _ => self.expected("an expression"),
        }
    }

    fn named(&mut self, name: &Token) -> Result<Expr> {
        let pos = name.pos;
        Ok(match (self.look_up(&name.text), &*name.text) {
            (Some(Symbol::Variable(id)), _) => self.program.variable(*id, pos),
            (Some(&Symbol::Enumerator(value, ty)), _) => {
                Expr::constant(value, &Ty::Scalar(ty), pos)
            }
            (Some(&Symbol::Function(id)), _) => return self.call(id, pos),
            (Some(Symbol::Overloads(ids)), _) => return self.overloaded_call(name, &ids.clone()),
            (Some(Symbol::Image(id, ty)), _) => Expr::new(ExprKind::Variable(*id), ty.clone(), pos),
            (Some(Symbol::Faulty), _) => return pos.consequence(),
            (_, "asm") => return pos.unsupported("inline assembly"),
            (_, "__func__") => {
                let id = self.open_function(pos)?.id;
                let name = self.program.functions[id].name.clone();
                self.string(name.as_bytes(), pos)
            }
            (_, text) if super::has_builtin(text) => return self.clang_builtin(name),
            _ if self.peek().is("(") => return self.builtin_call(name),
            (_, other) => builtins::constant(other, pos)
                .ok_or_else(|| pos.fault(format!("`{other}` is not declared")))?,
        })
    }

    /// Adjacent string literals, joined.
    pub(super) fn string_bytes(&mut self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        while self.peek().kind == Kind::String {
            bytes.extend(literal::bytes(self.bump())?);
        }
        Ok(bytes)
    }

    /// A nameless `constant` array that holds these bytes and a zero.
    pub(super) fn string(&mut self, bytes: &[u8], pos: Pos) -> Expr {
        let ty = Ty::Array(
            Arc::new(Ty::Scalar(Scalar::Char)),
            Some(bytes.len() as u64 + 1),
        );
        let id = self
            .program
            .add_variable("".into(), ty.clone(), Qualifiers::of(Space::Constant));
        self.program
            .constants
            .push((id, Expr::new(ExprKind::String(bytes.into()), ty, pos)));
        self.program.variable(id, pos)
    }
}
