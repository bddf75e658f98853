//! Makes expressions, variables and records. Nothing here checks what it is given.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Body, Expr, ExprKind, Parameter, Program, Stmt, Variable};
use crate::Features;
use crate::builtins::Builtin;
use crate::operator::Op;
use crate::source::Pos;
use crate::types::{BOOL, Field, Layout, Qualifiers, Record, Ty};

impl Expr {
    /// Moves it out, to be put back in another form.
    pub fn take(&mut self) -> Expr {
        std::mem::replace(self, Expr::int(0, self.pos))
    }

    /// Of any type that has values, or `void`.
    pub fn zero(ty: &Ty, pos: Pos) -> Expr {
        match ty.is_aggregate() {
            true => Expr::new(ExprKind::Aggregate(BTreeMap::new()), ty.clone(), pos),
            false => Expr::constant(0, ty, pos),
        }
    }

    /// `yes` if this is true, and otherwise `no`.
    pub fn choose(self, yes: Expr, no: Expr) -> Expr {
        let (ty, pos) = (yes.ty.clone(), yes.pos);
        let operands = [self.cast(&BOOL), yes, no];
        Expr::new(ExprKind::Conditional(operands.into()), ty, pos)
    }

    /// `self`, evaluated after `before`.
    pub fn after(self, mut before: Vec<Expr>) -> Expr {
        if before.is_empty() {
            return self;
        }
        let (ty, pos) = (self.ty.clone(), self.pos);
        before.push(self);
        Expr::new(ExprKind::Sequence(before), ty, pos)
    }

    /// The same value, which can no longer be assigned to.
    pub fn into_value(self) -> Expr {
        if self.place.is_none() {
            return self;
        }
        let (ty, pos) = (self.ty.clone(), self.pos);
        Expr::new(ExprKind::Sequence(vec![self]), ty, pos)
    }

    pub fn address(self) -> Expr {
        let ty = self.ty.clone().pointer(self.place.unwrap_or_default());
        let pos = self.pos;
        Expr::new(ExprKind::AddressOf(self.into()), ty, pos)
    }

    /// What this pointer points to.
    pub fn pointee(self) -> Expr {
        let (to, place) = self.ty.pointee();
        let (to, pos) = (to.clone(), self.pos);
        Expr::new(ExprKind::Deref(self.into()), to, pos).at(Some(place))
    }

    pub fn member(self, index: usize, ty: Ty) -> Expr {
        let (place, pos) = (self.place, self.pos);
        Expr::new(ExprKind::Member(self.into(), index), ty, pos).at(place)
    }

    pub fn assigned(self, value: Expr) -> Expr {
        let (ty, pos) = (self.ty.clone(), self.pos);
        Expr::new(ExprKind::Assign(self.into(), value.into()), ty, pos)
    }

    /// Both operands have one type, or this is a pointer and the other an index.
    pub fn binary(self, op: Op, other: Expr) -> Expr {
        let ty = match op.tests() {
            true => self.ty.truth(),
            false => self.ty.clone(),
        };
        let pos = self.pos;
        Expr::new(ExprKind::Binary(op, self.into(), other.into()), ty, pos)
    }

    pub fn builtin(builtin: Builtin, arguments: Vec<Expr>, ty: Ty, pos: Pos) -> Expr {
        Expr::new(ExprKind::Builtin(builtin, arguments), ty, pos)
    }
}

impl Stmt {
    /// An `if` with no `else`.
    pub fn when(test: Expr, then: Stmt) -> Stmt {
        Stmt::If(test.cast(&BOOL), vec![then], Vec::new())
    }

    /// An `if` with only an `else`.
    pub fn unless(test: Expr, otherwise: Stmt) -> Stmt {
        Stmt::If(test.cast(&BOOL), Vec::new(), vec![otherwise])
    }
}

impl Parameter {
    /// One that a pass adds.
    pub fn hidden(variable: usize) -> Parameter {
        Parameter {
            variable,
            spelling: String::new(),
            image: None,
        }
    }
}

impl Program {
    pub fn sub_group_size(&self, kernel: usize) -> u32 {
        let required: Option<u32> = self.functions[kernel].groups.sub_group_size;
        required.unwrap_or(self.features.sub_groups.usual_size())
    }

    pub fn new(features: Features) -> Program {
        let mut program = Program {
            features,
            ..Program::default()
        };
        program.records.address_bytes = (features.address_bits / 8).into();
        program
    }

    pub fn add_variable(&mut self, name: Arc<str>, ty: Ty, qualifiers: Qualifiers) -> usize {
        self.variables.push(Variable {
            name,
            ty,
            qualifiers,
            align: 0,
            known: None,
            is_assigned: false,
            is_addressed: false,
        });
        self.variables.len() - 1
    }

    pub fn add_private(&mut self, name: &str, ty: Ty) -> usize {
        self.add_variable(name.into(), ty, Qualifiers::default())
    }

    /// A private variable that is assigned to after its declaration.
    pub fn add_mutable(&mut self, name: &str, ty: Ty) -> usize {
        let id = self.add_private(name, ty);
        self.variables[id].is_assigned = true;
        id
    }

    /// The declaration of a variable that gets its value later. An array has none and becomes one of the
    /// `temporaries`, as only those can be assigned a whole array.
    pub fn declare_early(&mut self, id: usize, temporaries: &mut Vec<usize>) -> Option<Stmt> {
        let variable: &mut Variable = &mut self.variables[id];
        variable.is_assigned = true;
        if !matches!(variable.ty, Ty::Array(..)) {
            return Some(Stmt::Declare(id, None));
        }
        variable.is_addressed = true;
        temporaries.push(id);
        None
    }

    pub fn variable(&self, id: usize, pos: Pos) -> Expr {
        let Variable { ty, qualifiers, .. } = &self.variables[id];
        Expr::new(ExprKind::Variable(id), ty.clone(), pos).at(Some(*qualifiers))
    }

    pub fn call(&self, id: usize, arguments: Vec<Expr>, pos: Pos) -> Expr {
        let result = self.functions[id].result.clone();
        Expr::new(ExprKind::Call(id, arguments), result, pos)
    }

    /// Puts a new variable in the place of each parameter that may change and whose type is `wanted`,
    /// and starts the body by copying it to the old one.
    pub fn copy_changing_parameters(
        &mut self,
        function: usize,
        body: &mut Body,
        wanted: fn(&Ty) -> bool,
    ) {
        for index in 0..self.functions[function].params.len() {
            let id: usize = self.functions[function].params[index].variable;
            let own: Variable = self.variables[id].clone();
            if (own.is_assigned || own.is_addressed) && wanted(&own.ty) {
                let passed: usize = self.add_private(&own.name, own.ty);
                self.functions[function].params[index].variable = passed;
                let value = self.variable(passed, self.functions[function].pos);
                body.statements.insert(0, Stmt::Declare(id, Some(value)));
            }
        }
    }

    /// A member of a struct, with at least this alignment.
    pub fn field(&self, name: &str, ty: Ty, align: u64) -> Field {
        Field {
            name: name.into(),
            align: self.records.align(&ty).max(align),
            qualifiers: Qualifiers::default(),
            offset: 0,
            ty,
        }
    }

    /// A struct that has no members until [`Self::complete_struct`].
    pub fn add_struct(&mut self, tag: &str) -> usize {
        self.records.all.push(Record {
            tag: tag.into(),
            ..Record::default()
        });
        self.records.all.len() - 1
    }

    pub fn complete_struct(&mut self, id: usize, mut fields: Vec<Field>, least_align: u64) {
        let (mut end, mut align) = (0u64, least_align);
        for field in &mut fields {
            field.offset = end.next_multiple_of(field.align);
            end = field.offset + self.records.size(&field.ty);
            align = align.max(field.align);
        }
        let record = &mut self.records.all[id];
        record.fields = fields;
        record.layout = Some(Layout {
            size: end.max(1).next_multiple_of(align),
            unpadded_size: end,
            align,
        });
        self.records.in_order.push(id);
    }
}
