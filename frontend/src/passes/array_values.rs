//! Wraps each temporary array in a struct, since C cannot assign an array. There is one for a
//! compound literal, and for a member of a struct that a function returns.

use std::collections::{BTreeMap, HashMap};

use crate::abi::Target;
use crate::ir::{Expr, ExprKind, Program};
use crate::types::{Qualifiers, Ty};

pub fn run(program: &mut Program, _: Target) {
    program.each_body(|program, _, body| {
        let mut arrays: HashMap<usize, Ty> = HashMap::new();
        for &id in &body.temporaries {
            if let array @ Ty::Array(..) = program.variables[id].ty.clone() {
                let record: usize = program.add_struct("array");
                program.complete_struct(record, vec![program.field("all", array.clone(), 0)], 1);
                program.variables[id].ty = Ty::Record(record);
                arrays.insert(id, array);
            }
        }
        if arrays.is_empty() {
            return;
        }
        let mut added: Vec<usize> = Vec::new();
        body.rewrite(|expr| match &mut expr.kind {
            ExprKind::Variable(id) if arrays.contains_key(id) => {
                *expr = (program.variable(*id, expr.pos)).member(0, arrays[id].clone());
            }
            ExprKind::Assign(target, value) if matches!(target.ty, Ty::Array(..)) => {
                let whole = program.variable(target.root().expect("a temporary"), expr.pos);
                let value: Expr = wrapped(program, value.take(), &whole.ty, &mut added);
                *expr = whole.assigned(value);
            }
            _ => {}
        });
        body.temporaries.extend(added);
    });
}

fn wrapped(program: &mut Program, array: Expr, wrapper: &Ty, added: &mut Vec<usize>) -> Expr {
    let pos = array.pos;
    let ExprKind::Member(record, index) = array.kind else {
        let only = BTreeMap::from([(0, array)]);
        return Expr::new(ExprKind::Aggregate(only), wrapper.clone(), pos);
    };
    let id: usize = program.add_mutable("", record.ty.clone());
    program.variables[id].is_addressed = true;
    added.push(id);
    let copy: Expr = program.variable(id, pos);
    let address = copy.clone().member(index, array.ty).address();
    let pointer: Ty = wrapper.clone().pointer(Qualifiers::default());
    (address.cast(&pointer).pointee()).after(vec![copy.assigned(*record)])
}
