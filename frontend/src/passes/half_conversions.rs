//! Widens and narrows a `half` with `vload_half` and `vstore_half`, which every OpenCL driver has.
//! For NVIDIA's, the printer has PTX for the usual cases.

use crate::abi::Target;
use crate::builtins::ROUNDINGS;
use crate::ir::{ExprKind, Program};
use crate::types::Scalar;
use crate::{OpenClDialect, library};

const WIDEN: &str = "TO widen(FROM x) { return FUNCTION(0, (half *)&x); }";
const NARROW: &str = "TO narrow(FROM x) { TO y; FUNCTION(x, 0, (half *)&y); return y; }";

pub fn run(program: &mut Program, target: Target) {
    let has_ptx: bool = target == Target::OpenCl(OpenClDialect::Nvidia);
    program.rewrite(|program, expr| {
        let ExprKind::Builtin(builtin, arguments) = &mut expr.kind else {
            return;
        };
        let is_float = || matches!(arguments[0].ty.lanes(), Some((Scalar::Float, _)));
        let (text, stem, rounding) = match builtin.name {
            "from_half" if has_ptx => return,
            "to_half" if has_ptx && is_float() && builtin.options == [0] => return,
            "from_half" => (WIDEN, "vload_half", ""),
            "to_half" => (
                NARROW,
                "vstore_half",
                ROUNDINGS[usize::from(builtin.options[0])],
            ),
            _ => return,
        };
        let [from, to] = [&arguments[0].ty, &expr.ty].map(|ty| program.records.spell(ty));
        let width: &str = to.trim_start_matches(char::is_alphabetic);
        let function = format!("{stem}{width}{rounding}");
        let macros = [("FROM", &*from), ("TO", &to), ("FUNCTION", &function)];
        let id: usize = library::link(program, text, &macros, expr.pos);
        *expr = program.call(id, std::mem::take(arguments), expr.pos);
    });
}
