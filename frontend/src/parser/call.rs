//! Calls of the program's functions and of built-in ones.

use super::Parser;
use crate::builtins;
use crate::features::{INT64_BASE_ATOMICS, INT64_EXTENDED_ATOMICS};
use crate::ir::{Expr, ExprKind};
use crate::lexer::Token;
use crate::source::{Pos, Result};
use crate::types::Ty;

impl Parser<'_> {
    /// Values between parentheses.
    pub(super) fn arguments(&mut self) -> Result<Vec<Expr>> {
        self.expect("(")?;
        let mut arguments = Vec::new();
        while !self.eat(")") {
            if !arguments.is_empty() && !self.eat(",") {
                return self.expected("`,` or `)`");
            }
            arguments.push(self.assignment_value()?);
        }
        Ok(arguments)
    }

    pub(super) fn call(&mut self, id: usize, pos: Pos) -> Result<Expr> {
        if !self.peek().is("(") {
            return pos.unsupported("a pointer to a function");
        }
        let arguments = self.arguments()?;
        self.call_with(id, arguments, pos)
    }

    pub(super) fn call_with(&mut self, id: usize, arguments: Vec<Expr>, pos: Pos) -> Result<Expr> {
        let function = &self.program.functions[id];
        if arguments.len() != function.params.len() {
            let (name, wanted, given) = (&function.name, function.params.len(), arguments.len());
            return pos.fail(format!("`{name}` takes {wanted} arguments, not {given}"));
        }
        let types = function
            .params
            .iter()
            .map(|param| &self.program.variables[param.variable].ty);
        let converted = arguments
            .into_iter()
            .zip(types)
            .map(|(value, ty)| self.convert(value, ty));
        let mut arguments = converted.collect::<Result<Vec<_>>>()?;
        let result = function.result.clone();
        self.open_function(pos)?;
        let before = self.in_order(&mut arguments)?;
        Ok(Expr::new(ExprKind::Call(id, arguments), result, pos).after(before))
    }

    pub(super) fn builtin_call(&mut self, name: &Token) -> Result<Expr> {
        if name.is("printf") {
            return self.printf(name.pos);
        }
        let arguments = self.arguments()?;
        self.builtin_with(name, arguments)
    }

    pub(super) fn builtin_with(&mut self, name: &Token, arguments: Vec<Expr>) -> Result<Expr> {
        let found = builtins::resolve(
            name,
            &arguments,
            self.features.double,
            &self.program.records,
        )?;
        self.require(&found.result, name.pos)?;
        let converted = arguments
            .into_iter()
            .zip(&found.params)
            .map(|(value, ty)| match ty {
                Ty::Vector(..) => self.convert(value, ty),
                _ => Ok(value.cast(ty)),
            });
        let mut arguments = converted.collect::<Result<Vec<_>>>()?;

        let builtin = found.builtin;
        self.open_function(name.pos)?;
        if let Some(Ty::Pointer(to, _)) = found.params.first()
            && let Some(operation) = builtin.name.strip_prefix("atomic_")
        {
            self.atomic(operation, to, name)?;
        }
        let before = self.in_order(&mut arguments)?;
        Ok(Expr::new(
            ExprKind::Builtin(builtin, arguments),
            found.result,
            name.pos,
        )
        .after(before))
    }

    /// Checks that the device has an atomic function.
    fn atomic(&mut self, operation: &str, word: &Ty, name: &Token) -> Result<()> {
        let is_long = self.program.records.size(word) == 8;
        let extension = match operation {
            "min" | "max" | "and" | "or" | "xor" => INT64_EXTENDED_ATOMICS,
            _ => INT64_BASE_ATOMICS,
        };
        if is_long && !self.features.extensions().any(|own| own == extension) {
            let Token { text, pos, .. } = name;
            return pos.fail(format!(
                "`{text}` on 64 bits is not supported by this device, which lacks {extension}"
            ));
        }
        self.program.uses_long_atomics |= is_long;
        Ok(())
    }
}
