//! Function declarations and definitions, and the rules for a kernel's parameters.

use super::declarator::{Declarator, ParamDeclaration};
use super::specifiers::Specifiers;
use super::{OpenFunction, Parser, Symbol, image};
use crate::ir::{Body, Function, GroupRules, Parameter};
use crate::lexer::Token;
use crate::source::Result;
use crate::types::{BOOL, Qualifiers, Space, Ty};

impl Parser<'_> {
    /// Returns whether a body followed.
    pub(super) fn function(
        &mut self,
        specifiers: &Specifiers,
        declarator: Declarator,
        list: &[ParamDeclaration],
    ) -> Result<bool> {
        let name = self.object_name(&declarator)?;
        let result = declarator.declared.ty;
        if matches!(result, Ty::Array(..)) {
            return name.pos.fail("a function cannot return an array");
        } else if specifiers.is_kernel && result != Ty::Void {
            return name.pos.fail("a kernel must return `void`");
        } else if result != Ty::Void {
            self.check_storable(&result, name.pos)?;
        }
        let mut params = Vec::new();
        for param in list {
            self.check_param(param, specifiers.is_kernel)?;
            let own_name = param
                .name
                .as_ref()
                .map(|name| name.text.clone())
                .unwrap_or_default();
            let (types, qualifiers, mut image) = match param.declared.ty.clone() {
                Ty::Image(kind, access) => (
                    image::parts(access).into(),
                    Qualifiers::default(),
                    Some((kind, access)),
                ),
                ty => (vec![ty], param.declared.qualifiers, None),
            };
            for ty in types {
                params.push(Parameter {
                    variable: self.program.add_variable(own_name.clone(), ty, qualifiers),
                    spelling: param.spelling.clone(),
                    image: image.take(),
                });
            }
        }
        let function = Function {
            name: name.text.clone(),
            pos: name.pos,
            result,
            params,
            is_kernel: specifiers.is_kernel,
            is_linked: false,
            required_group: declarator.attributes.required_group,
            groups: GroupRules {
                resident: declarator.attributes.resident_groups,
                sub_group_size: declarator.attributes.sub_group_size,
                ..GroupRules::default()
            },
            inlines: declarator.attributes.inlines,
            body: None,
        };
        let defines = self.peek().is("{") && self.function.is_none();
        let overloadable: bool = declarator.attributes.overloadable;
        let id = self.declare_function(&name, function, overloadable, defines)?;
        if defines {
            let body = self.scoped(|parser| parser.body(id, list))?;
            self.program.functions[id].body = Some(body);
        }
        Ok(defines)
    }

    fn declare_function(
        &mut self,
        name: &Token,
        mut new: Function,
        overloadable: bool,
        defines: bool,
    ) -> Result<usize> {
        let Some(id) = self.bind_function(name, &new, overloadable)? else {
            self.program.functions.push(new);
            return Ok(self.program.functions.len() - 1);
        };
        let old = &self.program.functions[id];
        let types = |function| self.param_types(function);
        if (&old.result, old.is_kernel, types(old)) != (&new.result, new.is_kernel, types(&new)) {
            return name
                .pos
                .fail(format!("`{}` was declared differently before", name.text));
        } else if defines && old.body.is_some() {
            return name.pos.fail(format!("`{}` is already defined", name.text));
        }
        new.inlines = new.inlines.or(old.inlines);
        new.required_group = new.required_group.or(old.required_group);
        new.groups.resident = new.groups.resident.or(old.groups.resident);
        new.groups.sub_group_size = new.groups.sub_group_size.or(old.groups.sub_group_size);
        if defines {
            self.program.functions[id] = new;
        } else {
            self.program.functions[id].required_group = new.required_group;
            self.program.functions[id].groups = new.groups;
        }
        Ok(id)
    }

    fn check_param(&self, param: &ParamDeclaration, of_kernel: bool) -> Result<()> {
        let declared = &param.declared;
        if let Ty::Image(..) = declared.ty {
            return Ok(());
        }
        self.check_storable(&declared.ty, param.pos)?;
        let broken_rule = match &declared.ty {
            _ if declared.qualifiers.space != Space::Private => {
                "a parameter cannot have an address space; only what it points to can"
            }
            _ if !of_kernel => return Ok(()),
            Ty::Pointer(to, at) if matches!(**to, Ty::Signal(_)) && at.space != Space::Global => {
                "a signal must be `global`"
            }
            Ty::Pointer(_, at) if at.space == Space::Private => {
                "a kernel's pointer parameter must be `global`, `constant` or `local`"
            }
            Ty::Pointer(to, _) if !to.is_pointer() => return Ok(()),
            ty if self.program.records.holds_pointer(ty) => {
                "a kernel's parameter cannot hold a pointer, or point to one"
            }
            ty if declared.is_address_sized || [BOOL, Ty::Event].contains(ty) => {
                "a kernel's parameter cannot be a `bool`, an `event_t`, a `size_t` or its like"
            }
            _ => return Ok(()),
        };
        param.pos.fail(broken_rule)
    }

    fn body(&mut self, id: usize, params: &[ParamDeclaration]) -> Result<Body> {
        let mut variable = self.program.variables.len() - self.program.functions[id].params.len();
        for param in params {
            let name = param
                .name
                .as_ref()
                .ok_or_else(|| param.pos.fault("expected a name"))?;
            let (symbol, count) = match &param.declared.ty {
                image @ Ty::Image(..) => (Symbol::Image(variable, image.clone()), 2),
                _ => (Symbol::Variable(variable), 1),
            };
            self.bind(name, symbol)?;
            variable += count;
        }
        let (start, body) = (self.at, Body::default());
        self.function = Some(OpenFunction {
            id,
            body,
            gotos: Vec::new(),
            is_whole: true,
            loops: 0,
            switches: Vec::new(),
        });
        let statements = self.block()?;
        let OpenFunction {
            body,
            gotos,
            is_whole,
            ..
        } = self.function.take().expect("opened above");
        for label in gotos {
            if is_whole && !body.labels.contains(&label.text) {
                let message = format!("there is no label `{}`", label.text);
                self.faults.report(label.pos.fault(message))?;
            }
        }
        Ok(Body {
            statements,
            tokens: start..self.at,
            ..body
        })
    }
}
