//! Calls of the program's functions and of built-in ones.

use super::{Author, Parser, atomic};
use crate::builtins;
use crate::builtins::overload::Miss;
use crate::features::{INT64_BASE_ATOMICS, INT64_EXTENDED_ATOMICS};
use crate::ir::Expr;
use crate::lexer::Token;
use crate::source::{Pos, Result};
use crate::types::Ty;

impl Parser<'_> {
    /// Values or images, between parentheses.
    pub(super) fn arguments(&mut self) -> Result<Vec<Expr>> {
        self.expect("(")?;
        let mut arguments = Vec::new();
        while !self.eat(")") {
            if !arguments.is_empty() && !self.eat(",") {
                return self.expected("`,` or `)`");
            }
            let argument = self.assignment()?;
            arguments.push(match argument.ty {
                Ty::Image(..) => argument,
                _ => self.value(argument)?,
            });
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
        let types = self.param_types(function);
        if arguments.len() != types.len() {
            let (name, wanted, given) = (&function.name, types.len(), arguments.len());
            return pos.fail(format!("`{name}` takes {wanted} arguments, not {given}"));
        }
        let mut passed = Vec::new();
        for (value, ty) in arguments.into_iter().zip(&types) {
            passed.extend(self.passed(self.convert(value, ty)?));
        }
        self.open_function(pos)?;
        let before = self.in_order(&mut passed)?;
        Ok(self.program.call(id, passed, pos).after(before))
    }

    pub(super) fn builtin_call(&mut self, name: &Token) -> Result<Expr> {
        if name.is("printf") {
            return self.printf(name.pos);
        }
        let arguments = self.arguments()?;
        self.builtin_with(name, arguments)
    }

    pub(super) fn builtin_with(&mut self, name: &Token, arguments: Vec<Expr>) -> Result<Expr> {
        if let Some(call) = self.image_call(name, &arguments)? {
            return Ok(call);
        } else if atomic::is_function(&name.text) {
            let call = self.atomic_call(name, &arguments)?;
            return call
                .ok_or_else(|| Miss::NoFit.explain(name, &arguments, &self.program.records));
        }
        let found = builtins::resolve(name, &arguments, &self.program)?;
        if found.builtin.is_internal() && self.author == Author::User {
            return Err(Miss::Unknown.explain(name, &arguments, &self.program.records));
        }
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
        self.program.uses_device_fence |= builtin.name == "device_fence";
        self.open_function(name.pos)?;
        if let Some(Ty::Pointer(to, _)) = found.params.first()
            && let Some(operation) = builtin.name.strip_prefix("atomic_")
        {
            self.atomic(operation, to, name)?;
        }
        let before = self.in_order(&mut arguments)?;
        Ok(Expr::builtin(builtin, arguments, found.result, name.pos).after(before))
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
