//! The named constants that the parser knows. Unlike a macro, each gives way to a program's own name.

use std::f64::consts;

use crate::ir::Expr;
use crate::source::Pos;
use crate::types::Scalar;

const INTEGERS: &[(&str, i32)] = &[
    ("CLK_LOCAL_MEM_FENCE", 1),
    ("CLK_GLOBAL_MEM_FENCE", 2),
    ("FP_ILOGB0", i32::MIN),
    ("FP_ILOGBNAN", i32::MAX),
    ("HALF_DIG", 3),
    ("HALF_MANT_DIG", 11),
    ("HALF_MAX_10_EXP", 4),
    ("HALF_MAX_EXP", 16),
    ("HALF_MIN_10_EXP", -4),
    ("HALF_MIN_EXP", -13),
    ("HALF_RADIX", 2),
];

const HALVES: &[(&str, f64)] = &[
    ("HALF_MAX", 65504.0),
    ("HALF_MIN", 1.0 / 16384.0),
    ("HALF_EPSILON", 1.0 / 1024.0),
    ("M_E_H", consts::E),
    ("M_LOG2E_H", consts::LOG2_E),
    ("M_LOG10E_H", consts::LOG10_E),
    ("M_LN2_H", consts::LN_2),
    ("M_LN10_H", consts::LN_10),
    ("M_PI_H", consts::PI),
    ("M_PI_2_H", consts::FRAC_PI_2),
    ("M_PI_4_H", consts::FRAC_PI_4),
    ("M_1_PI_H", consts::FRAC_1_PI),
    ("M_2_PI_H", consts::FRAC_2_PI),
    ("M_2_SQRTPI_H", consts::FRAC_2_SQRT_PI),
    ("M_SQRT2_H", consts::SQRT_2),
    ("M_SQRT1_2_H", consts::FRAC_1_SQRT_2),
];

fn find<T: Copy>(table: &[(&str, T)], name: &str) -> Option<T> {
    table.iter().find(|row| row.0 == name).map(|row| row.1)
}

pub fn constant(name: &str, pos: Pos) -> Option<Expr> {
    let integer = find(INTEGERS, name).map(|value| Expr::int(value.into(), pos));
    integer.or_else(|| Some(Expr::float(find(HALVES, name)?, Scalar::Half, pos)))
}

/// Each that is written in capitals is a macro that expands to itself, for `#ifdef` to find.
pub fn constant_macros() -> String {
    let names = INTEGERS.iter().map(|row| row.0);
    (names.chain(HALVES.iter().map(|row| row.0)))
        .filter(|name| name.starts_with(char::is_uppercase))
        .map(|name| format!("#define {name} {name}\n"))
        .collect()
}
