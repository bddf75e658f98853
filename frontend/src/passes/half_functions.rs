//! Links the built-in functions on `half` that rounding a `float`'s result would get wrong.

use crate::abi::Target;
use crate::ir::{ExprKind, Program};
use crate::library;
use crate::types::{Scalar, Ty};

const FUNCTIONS: [&str; 7] = [
    "fma",
    "fract",
    "isnormal",
    "modf",
    "nan",
    "nextafter",
    "sincos",
];

pub fn run(program: &mut Program, _: Target) {
    program.rewrite(|program, expr| {
        let ExprKind::Builtin(builtin, arguments) = &mut expr.kind else {
            return;
        };
        if !FUNCTIONS.contains(&builtin.name) {
            return;
        }
        // `nan` takes an integer of its result's size.
        let Some((Scalar::Half | Scalar::UShort, width)) = arguments[0].ty.lanes() else {
            return;
        };
        let spell = |ty: &Ty| program.records.spell(ty);
        let lanes = |lane: Scalar| spell(&Ty::numeric(lane, width));
        let macros: [(&str, &str); _] = [
            (&format!("IS_{}", builtin.name), ""),
            ("FUNCTION", builtin.name),
            ("H", &lanes(Scalar::Half)),
            ("F", &lanes(Scalar::Float)),
            ("I", &lanes(Scalar::Int)),
            ("U", &lanes(Scalar::UShort)),
            ("S", &lanes(Scalar::Short)),
            ("P", &spell(&arguments[arguments.len() - 1].ty)),
            ("R", &spell(&expr.ty)),
        ];
        let id: usize = library::link(
            program,
            include_str!("../library/half.h"),
            &macros,
            expr.pos,
        );
        *expr = program.call(id, std::mem::take(arguments), expr.pos);
    });
}
