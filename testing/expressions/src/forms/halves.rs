//! Arithmetic on `half`. Not every driver has it, so they get the same on `double`, with each result
//! rounded by `vstore_half`.

use crate::builder::Builder;
use crate::types::Lane::*;
use crate::types::Ty;

pub fn arithmetic(b: &mut Builder<'_>, ty: Ty) -> Option<String> {
    if ty.lane != Float {
        return None;
    }
    let way: &str = b.operation("half_operators half_operators half_fma half_sqrt");
    let operands: [String; 3] = [(); 3].map(|()| b.variable(ty));
    let [first, second] = [(); 2].map(|()| b.pick(&["+", "-", "*", "/"]));
    let expression = |[x, y, z]: [String; 3], round: &dyn Fn(String) -> String| match way {
        "half_fma" => round(format!("fma({x}, {y}, {z})")),
        "half_sqrt" => round(format!("sqrt({})", round(format!("({x} {first} {y})")))),
        _ => round(format!(
            "({} {second} {z})",
            round(format!("({x} {first} {y})"))
        )),
    };
    let n: String = ty.suffix();
    let round = |value: String| format!("rounded{n}(convert_double{n}({value}))");
    let ours = expression(
        operands
            .clone()
            .map(|own| format!("convert_half{n}({own})")),
        &|own| own,
    );
    let theirs = expression(operands.map(round), &round);
    Some(format!("convert_{ty}(OURS_OR({ours}, {theirs}))"))
}

pub const DECLARATIONS: &str = "#ifdef __POLYQUEUE__
#define OURS_OR(ours, theirs) ours
#else
#define OURS_OR(ours, theirs) theirs
#define ROUNDED(n) double##n rounded##n(double##n x) { \\
    ushort##n bits; vstore_half##n(x, 0, (half *)&bits); return convert_double##n(vload_half##n(0, (half *)&bits)); }
ROUNDED() ROUNDED(2) ROUNDED(3) ROUNDED(4) ROUNDED(8) ROUNDED(16)
#endif
";
