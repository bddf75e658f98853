//! Copies of functions, for passes that fit each copy to its callers.

use std::collections::HashMap;

use super::{Body, ExprKind, Function, Program, Stmt};

impl Program {
    /// Adds a copy of a defined function, with variables of its own.
    pub fn add_copy(&mut self, original: &Function) -> usize {
        let mut renamed: HashMap<usize, usize> = HashMap::new();
        for id in original.variables() {
            renamed.insert(id, self.variables.len());
            self.variables.push(self.variables[id].clone());
        }
        let rename = |id: &mut usize| *id = renamed.get(id).copied().unwrap_or(*id);
        let mut copy: Function = original.clone();
        (copy.params.iter_mut()).for_each(|param| rename(&mut param.variable));
        let body: &mut Body = copy.body.as_mut().expect("it is defined");
        (body.temporaries.iter_mut().chain(&mut body.locals)).for_each(rename);
        body.each_statement_mut(|statement| {
            if let Stmt::Declare(id, _) = statement {
                rename(id);
            }
        });
        body.rewrite(|expr| {
            if let ExprKind::Variable(id) = &mut expr.kind {
                rename(id);
            }
        });
        self.functions.push(copy);
        self.functions.len() - 1
    }
}
