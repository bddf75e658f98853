//! Makes `ilogb` give our `FP_ILOGB0` and `FP_ILOGBNAN`, since each driver may choose its own.

use crate::abi::Target;
use crate::ir::{ExprKind, Program};
use crate::library;

const ILOGB: &str = "
    INTS exact_ilogb(T x) {
        INTS exponent = select(ilogb(x), (INTS)FP_ILOGB0, TO_INTS(x == (T)0));
        return select(exponent, (INTS)FP_ILOGBNAN, TO_INTS(isnan(x)));
    }";

pub fn run(program: &mut Program, _: Target) {
    program.rewrite(|program, expr| {
        if let ExprKind::Builtin(builtin, arguments) = &mut expr.kind
            && builtin.name == "ilogb"
        {
            let [from, to] = [&arguments[0].ty, &expr.ty].map(|ty| program.records.spell(ty));
            let convert = format!("convert_{to}");
            let macros = [("T", &*from), ("INTS", &to), ("TO_INTS", &convert)];
            let id: usize = library::link(program, ILOGB, &macros, expr.pos);
            *expr = program.call(id, std::mem::take(arguments), expr.pos);
        }
    });
}
