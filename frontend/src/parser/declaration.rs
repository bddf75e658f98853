//! Declarations of variables and type names.

use super::declarator::Declarator;
use super::specifiers::{Declared, Specifiers};
use super::{Parser, Symbol};
use crate::ir::{Expr, ExprKind, Stmt};
use crate::source::{Pos, Result};
use crate::types::{BOOL, Space, Ty};

/// Whether a constant is the address of a variable, give or take a number.
fn is_address(value: &Expr) -> bool {
    match &value.kind {
        _ if value.ty.is_pointer() => {
            value.any(&mut |part| matches!(part.kind, ExprKind::Variable(_)))
        }
        ExprKind::Cast(of) => value.ty != BOOL && is_address(of),
        ExprKind::Binary(op, a, b) => op.adds() && is_address(a) != is_address(b),
        _ => false,
    }
}

impl Parser<'_> {
    /// One declaration or function definition. What it must do at run time is added to `block`.
    pub(super) fn declaration(&mut self, block: &mut Vec<Stmt>) -> Result<()> {
        if self.eat(";") || self.eat_assertion()? {
            return Ok(());
        }
        let specifiers = self.specifiers()?;
        if self.eat(";") {
            return Ok(());
        }
        loop {
            let mut declarator = self.declarator(&specifiers)?;
            if specifiers.is_typedef {
                let name = self.object_name(&declarator)?;
                let Declarator {
                    mut declared,
                    attributes,
                    ..
                } = declarator;
                if attributes.align > 0 {
                    if attributes.align < self.layout(&declared.ty, name.pos)?.align {
                        return name.pos.unsupported("a `typedef` that lowers an alignment");
                    }
                    declared.align = attributes.align;
                }
                if let Ty::Record(id) = declared.ty {
                    let alias = &mut self.program.records.all[id].alias;
                    alias.get_or_insert_with(|| name.text.clone());
                }
                self.bind(&name, Symbol::Typedef(declared))?;
            } else if let Some(params) = declarator.params.take() {
                if self.function(&specifiers, declarator, &params)? {
                    return Ok(());
                }
            } else {
                self.variable_declaration(&specifiers, declarator, block)?;
            }
            if !self.eat(",") {
                return self.expect(";");
            }
        }
    }

    fn variable_declaration(
        &mut self,
        specifiers: &Specifiers,
        declarator: Declarator,
        block: &mut Vec<Stmt>,
    ) -> Result<()> {
        let name = self.object_name(&declarator)?;
        let Declared {
            ty,
            mut qualifiers,
            align,
            ..
        } = declarator.declared;
        // From OpenCL C 2.0 on it is `global`, but nothing can write it.
        let is_lasting: bool = self.function.is_none() || specifiers.is_static;
        if is_lasting && qualifiers.is_const && qualifiers.space == Space::Private {
            qualifiers.space = Space::Constant;
        }
        let function = self
            .function
            .as_ref()
            .map(|open| &self.program.functions[open.id]);
        let has_value = self.peek().is("=");
        let broken_rule = match qualifiers.space {
            _ if specifiers.is_kernel => Some("only a function can be a `kernel`"),
            Space::Constant => (!has_value).then_some("a `constant` variable needs a value"),
            _ if function.is_none() || specifiers.is_static => Some(
                "a variable that is `static` or outside a function must be `constant` or `const`",
            ),
            Space::Global => Some("a variable cannot be `global`; only what it points to can"),
            Space::Local if has_value => Some("a `local` variable cannot have an initialiser"),
            Space::Local if function.is_some_and(|function| !function.is_kernel) => {
                Some("only a kernel can declare a `local` variable")
            }
            _ => None,
        };
        if let Some(rule) = broken_rule {
            return name.pos.fail(rule);
        }
        if !(has_value && matches!(ty, Ty::Array(_, None))) {
            self.check_storable(&ty, name.pos)?;
        }
        let id = self
            .program
            .add_variable(name.text.clone(), ty.clone(), qualifiers);
        // Kernels cast `char` and `float` arrays to vectors, and the drivers' layout lets them.
        let least = if matches!(ty, Ty::Array(..)) { 16 } else { 0 };
        self.program.variables[id].align = align.max(declarator.attributes.align).max(least);
        self.bind(&name, Symbol::Variable(id))?;
        let value = if self.eat("=") {
            Some(self.initializer(&ty)?)
        } else {
            None
        };
        if let Some(value) = &value {
            let variable = &mut self.program.variables[id];
            variable.ty = value.ty.clone();
            if value.is_literal() && !qualifiers.is_writable() && !qualifiers.is_volatile {
                variable.known = Some(value.clone());
            }
        }
        match (qualifiers.space, value) {
            (Space::Constant, Some(value)) if self.is_constant(&value) => {
                if value.any(&mut |part| self.alters_address(part)) {
                    let rule =
                        "a constant cannot convert an address to a floating-point or narrower type";
                    return name.pos.fail(rule);
                }
                self.program.constants.push((id, value));
            }
            (Space::Constant, _) => return name.pos.fail("this initialiser is not constant"),
            (Space::Local, _) => self.open_function(name.pos)?.body.locals.push(id),
            (_, value) => block.push(Stmt::Declare(id, value)),
        }
        Ok(())
    }

    /// Checks that a variable, a parameter or a result can have this type.
    pub(super) fn check_storable(&self, ty: &Ty, pos: Pos) -> Result<()> {
        match ty {
            Ty::Image(..) => pos.fail("an image can only be a parameter or an argument"),
            Ty::Signal(_) => pos.fail("a signal can only be used through `pq_load` and `pq_store`"),
            _ => self.layout(ty, pos).map(drop),
        }
    }

    fn is_constant(&self, value: &Expr) -> bool {
        match &value.kind {
            ExprKind::AddressOf(place) => self.has_constant_address(place),
            ExprKind::Cast(array) if matches!(array.ty, Ty::Array(..)) => {
                self.has_constant_address(array)
            }
            ExprKind::Variable(_) | ExprKind::Deref(_) | ExprKind::Builtin(..) => false,
            ExprKind::Lane(of, index) => {
                index.literal_lane(&of.ty).is_some() && self.is_constant(of)
            }
            kind => !value.has_effects && kind.operands().into_iter().all(|e| self.is_constant(e)),
        }
    }

    /// Only the loader knows an address, and it can store it or add to it.
    fn alters_address(&self, value: &Expr) -> bool {
        let records = &self.program.records;
        let is_narrow: bool = value.ty != BOOL && records.size(&value.ty) < records.address_bytes;
        matches!(value.kind, ExprKind::Cast(_))
            && (value.ty.is_float() || is_narrow)
            && is_address(value)
    }

    fn has_constant_address(&self, place: &Expr) -> bool {
        match &place.kind {
            ExprKind::Variable(id) => {
                self.program.variables[*id].qualifiers.space == Space::Constant
            }
            ExprKind::Member(of, _) => self.has_constant_address(of),
            ExprKind::Deref(pointer) => self.is_constant(pointer),
            _ => false,
        }
    }
}
