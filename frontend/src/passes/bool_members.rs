//! Stores each `bool` as a `uchar` in the structs that kernels take by value, as drivers refuse a
//! kernel whose parameter holds one.

use std::collections::HashSet;
use std::sync::Arc;

use crate::abi::Target;
use crate::ir::{Expr, ExprKind, Program};
use crate::types::{BOOL, Records, Scalar, Ty};

pub fn run(program: &mut Program, _: Target) {
    let params = (program.kernels.iter()).flat_map(|own| &program.functions[own.function].params);
    let mut seen: HashSet<usize> = HashSet::new();
    for param in params {
        retype_members(
            &mut program.records,
            &program.variables[param.variable].ty,
            &mut seen,
        );
    }
    for (_, value) in &mut program.constants {
        value.rewrite(&mut |expr| lower(expr, &program.records));
    }
    program.rewrite(|program, expr| lower(expr, &program.records));
}

fn retype_members(records: &mut Records, ty: &Ty, seen: &mut HashSet<usize>) {
    match *ty {
        Ty::Array(ref element, _) => retype_members(records, element, seen),
        Ty::Record(id) if seen.insert(id) => {
            for index in 0..records.all[id].fields.len() {
                let member: Ty = stored(&records.field(ty, index).ty);
                retype_members(records, &member, seen);
                records.all[id].fields[index].ty = member;
            }
        }
        _ => {}
    }
}

fn stored(ty: &Ty) -> Ty {
    match ty {
        &BOOL => Ty::Scalar(Scalar::UChar),
        Ty::Array(element, length) => Ty::Array(Arc::new(stored(element)), *length),
        _ => ty.clone(),
    }
}

fn lower(expr: &mut Expr, records: &Records) {
    match &mut expr.kind {
        ExprKind::Member(of, index) if records.field(&of.ty, *index).ty != expr.ty => {
            let member: Ty = records.field(&of.ty, *index).ty.clone();
            let ty: Ty = std::mem::replace(&mut expr.ty, member);
            *expr = match expr.place {
                Some(place) => expr.take().address().cast(&ty.pointer(place)).pointee(),
                None => expr.take().cast(&ty),
            };
        }
        ExprKind::Aggregate(members) if matches!(expr.ty, Ty::Record(_)) => {
            for (&index, value) in members {
                if records.field(&expr.ty, index as usize).ty != value.ty {
                    store(value);
                }
            }
        }
        _ => {}
    }
}

/// Gives an initialiser its stored type.
fn store(value: &mut Expr) {
    let ty: Ty = stored(&value.ty);
    if let ExprKind::Aggregate(elements) = &mut value.kind {
        elements.values_mut().for_each(store);
        value.ty = ty;
    } else {
        *value = value.take().cast(&ty);
    }
}
