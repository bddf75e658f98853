//! Functions that share a name through `overloadable`.

use super::{Parser, Symbol, atomic};
use crate::builtins::overload::{Candidate, best};
use crate::ir::{Expr, Function, Parameter};
use crate::lexer::Token;
use crate::source::Result;
use crate::types::Ty;
use crate::{builtins, limits};

impl Parser<'_> {
    /// The parameters' types as a caller sees them.
    pub(super) fn param_types(&self, function: &Function) -> Vec<Ty> {
        let ty = |param: &Parameter| match param.image {
            Some((kind, access)) => Ty::Image(kind, access),
            None => self.program.variables[param.variable].ty.clone(),
        };
        function.declared().map(ty).collect()
    }

    /// The earlier declaration of the same function, if there is one. Otherwise its name is bound
    /// to the next index.
    pub(super) fn bind_function(
        &mut self,
        name: &Token,
        new: &Function,
        overloadable: bool,
    ) -> Result<Option<usize>> {
        let next = self.program.functions.len();
        let mut ids = match self.scopes[0].names.get(&name.text) {
            _ if overloadable && new.is_kernel => {
                return name.pos.fail("a kernel cannot be `overloadable`");
            }
            Some(&Symbol::Function(id)) if !overloadable => return Ok(Some(id)),
            Some(&Symbol::Function(id)) => vec![id],
            Some(Symbol::Overloads(ids)) => ids.clone(),
            _ => {
                let symbol = match overloadable {
                    true => Symbol::Overloads(vec![next]),
                    false => Symbol::Function(next),
                };
                // A function that a block declares is still the file's.
                let inner = self.scopes.split_off(1);
                let bound = self.bind(name, symbol);
                self.scopes.extend(inner);
                return bound.map(|()| None);
            }
        };
        let types = self.param_types(new);
        let is_same = |id: &usize| self.param_types(&self.program.functions[*id]) == types;
        if let Some(id) = ids.iter().copied().find(is_same) {
            return Ok(Some(id));
        } else if ids.len() == limits::OVERLOADS {
            return name
                .pos
                .over_limit("functions of one name", limits::OVERLOADS);
        }
        ids.push(next);
        (self.scopes[0].names).insert(name.text.clone(), Symbol::Overloads(ids));
        Ok(None)
    }

    /// The built-in functions of the same name compete, unless one of `ids` has their parameters.
    pub(super) fn overloaded_call(&mut self, name: &Token, ids: &[usize]) -> Result<Expr> {
        if !self.peek().is("(") {
            return name.pos.unsupported("a pointer to a function");
        }
        let arguments = self.arguments()?;
        let own = ids.iter().filter_map(|&id| {
            let params = self.param_types(&self.program.functions[id]);
            Candidate::new(Some(id), params, &arguments)
        });
        let mut candidates: Vec<_> = own.collect();
        // These have no table of signatures to compete with.
        if (atomic::is_function(&name.text) || builtins::is_image_function(&name.text))
            && candidates.iter().all(Candidate::is_dubious)
        {
            return self.builtin_with(name, arguments);
        }
        if let Ok(found) = builtins::resolve(name, &arguments, &self.program)
            && candidates.iter().all(|own| own.params != found.params)
        {
            candidates.extend(Candidate::new(None, found.params, &arguments));
        }
        match best(candidates) {
            Ok(Candidate { item: Some(id), .. }) => self.call_with(id, arguments, name.pos),
            Ok(_) => self.builtin_with(name, arguments),
            Err(miss) => Err(miss.explain(name, &arguments, &self.program.records)),
        }
    }
}
