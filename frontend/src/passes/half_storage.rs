//! Turns each `half` into the `ushort` with its bits, once nothing computes with it.

use std::sync::Arc;

use crate::abi::Target;
use crate::ir::{Expr, ExprKind, Program};
use crate::types::{Scalar, Ty};

pub fn run(program: &mut Program, _: Target) {
    let fields = program
        .records
        .all
        .iter_mut()
        .flat_map(|own| &mut own.fields);
    (fields.map(|field| &mut field.ty))
        .chain(program.variables.iter_mut().map(|own| &mut own.ty))
        .chain(program.functions.iter_mut().map(|own| &mut own.result))
        .for_each(retype);
    for (_, value) in &mut program.constants {
        value.rewrite(&mut lower);
    }
    program.rewrite(|_, expr| lower(expr));
}

fn lower(expr: &mut Expr) {
    if let (&ExprKind::Float(value), Ty::Scalar(Scalar::Half)) = (&expr.kind, &expr.ty) {
        expr.kind = ExprKind::Integer(bits(value).into());
    }
    retype(&mut expr.ty);
}

fn retype(ty: &mut Ty) {
    if let Some(stored) = stored(ty) {
        *ty = stored;
    }
}

/// `None` if the type stays as it is.
fn stored(ty: &Ty) -> Option<Ty> {
    Some(match ty {
        Ty::Scalar(Scalar::Half) => Ty::Scalar(Scalar::UShort),
        Ty::Vector(Scalar::Half, width) => Ty::Vector(Scalar::UShort, *width),
        Ty::Pointer(to, place) => stored(to)?.pointer(*place),
        Ty::Array(element, length) => Ty::Array(Arc::new(stored(element)?), *length),
        _ => return None,
    })
}

/// Of a value that a `half` holds exactly.
fn bits(value: f64) -> u16 {
    const LEAST_NORMAL: f64 = 1.0 / 16384.0;
    let magnitude: u16 = match value.abs() {
        size if size.is_nan() => return 0x7e00,
        f64::INFINITY => 0x7c00,
        size @ ..LEAST_NORMAL => (size / LEAST_NORMAL * 1024.0) as u16,
        size => ((size.to_bits() >> 42) - ((1023 - 15) << 10)) as u16,
    };
    u16::from(value.is_sign_negative()) << 15 | magnitude
}
