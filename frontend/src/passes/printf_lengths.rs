//! Turns the formats of `printf` from C's into OpenCL C's, where `l` means 64 bits and a `float` need
//! not become a `double`.

use std::collections::HashSet;

use crate::abi::Target;
use crate::ir::{ExprKind, Program};
use crate::types::{Scalar, Ty};

pub fn run(program: &mut Program, _: Target) {
    let mut formats: HashSet<usize> = HashSet::new();
    program.rewrite(|_, expr| {
        let ExprKind::Builtin(builtin, arguments) = &mut expr.kind else {
            return;
        };
        if builtin.name != "printf" {
            return;
        }
        formats.extend(arguments[0].kind.operands()[0].root());
        for argument in arguments {
            if let (ExprKind::Cast(of), Ty::Scalar(Scalar::Double)) =
                (&mut argument.kind, &argument.ty)
            {
                *argument = of.take().cast(&Ty::Scalar(Scalar::Float));
            }
        }
    });
    for (id, value) in &mut program.constants {
        if let (ExprKind::String(format), true) = (&mut value.kind, formats.contains(id)) {
            shorten(format);
        }
    }
}

/// Drops the second `l` of each conversion.
fn shorten(format: &mut Vec<u8>) {
    let (mut in_conversion, mut last) = (false, 0u8);
    format.retain(|&byte| {
        let is_extra = in_conversion && [last, byte] == *b"ll";
        in_conversion = match byte {
            b'%' => !in_conversion,
            _ => in_conversion && (byte == b'l' || !byte.is_ascii_alphabetic()),
        };
        last = byte;
        !is_extra
    });
}
