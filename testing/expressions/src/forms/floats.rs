//! The built-in functions on floating-point numbers, as far as their results are exact.

use crate::builder::Builder;
use crate::types::Lane::*;
use crate::types::Ty;

/// The arguments at which the specification names a function's value, as bits of a `float`: 0, 1/2,
/// 1, 3/2, 2, 3, infinity and NaN.
pub const DECLARATIONS: &str = "constant uint special[] = {
    0, 0x3f000000, 0x3f800000, 0x3fc00000, 0x40000000, 0x40400000, 0x7f800000, 0x7fc00000};
float special_value(uchar index) { return as_float(special[index % 8] | (uint)(index & 8) << 28); }
";

pub fn exact_function(b: &mut Builder<'_>, ty: Ty) -> Option<String> {
    ty.is_float().then(|| {
        let name = b.operation(
            "ceil floor rint round trunc fabs logb sign sqrt copysign fdim fmod remainder nextafter \
             step fma ldexp",
        );
        let shared = b.pick(&[1, ty.width]);
        let arguments = match name {
            "copysign" => format!("{}, {}", b.value(ty), b.number(ty)),
            "fdim" | "fmod" | "remainder" | "nextafter" => b.values(&[ty; 2]),
            "step" => b.values(&[ty.lane.times(shared), ty]),
            "fma" => b.values(&[ty; 3]),
            "ldexp" => b.values(&[ty, Int.times(shared)]),
            _ => b.value(ty),
        };
        format!("{name}({arguments})")
    })
}

fn finite(b: &mut Builder<'_>, ty: Ty) -> String {
    let x = b.variable(ty);
    b.bind(ty, &format!("isfinite({x}) ? {x} : ({ty})(-2)"))
}

pub fn bounds(b: &mut Builder<'_>, ty: Ty) -> Option<String> {
    ty.is_float().then(|| {
        let bound = b.pick(&[ty, ty.lane.scalar()]);
        let name = b.operation("fmin fmax minmag maxmag min max clamp");
        let arguments = match name {
            "fmin" | "fmax" => b.values(&[ty, bound]),
            "minmag" | "maxmag" => b.values(&[ty; 2]),
            "min" | "max" => format!("{}, {}", finite(b, ty), finite(b, bound)),
            _ => {
                let (x, y, z) = (b.value(ty), finite(b, bound), finite(b, bound));
                format!("{x}, fmin({y}, {z}), fmax({y}, {z})")
            }
        };
        // Either of two zeros may be the result.
        format!("({name}({arguments}) + 0)")
    })
}

/// Calls a function that also stores a `second`, and returns both results.
fn both_results(b: &mut Builder<'_>, name: &str, arguments: &[Ty], second: Ty) -> [String; 2] {
    let (values, stored) = (b.values(arguments), b.bind(second, "7"));
    [
        b.bind(arguments[0], &format!("{name}({values}, &{stored})")),
        stored,
    ]
}

pub fn second_result(b: &mut Builder<'_>, ty: Ty) -> Option<String> {
    ty.is_float()
        .then(|| match b.operation("fract modf frexp remquo") {
            "frexp" => both_results(b, "frexp", &[ty], Int.times(ty.width))[0].clone(),
            "remquo" => both_results(b, "remquo", &[ty; 2], Int.times(ty.width))[0].clone(),
            name => both_results(b, name, &[ty], ty)[b.rng.usize(..2)].clone(),
        })
}

pub fn exponent(b: &mut Builder<'_>, ty: Ty) -> Option<String> {
    let of = b.type_where(|own| own.is_float() && Int.times(own.width) == ty)?;
    Some(match b.operation("ilogb frexp remquo") {
        "frexp" => both_results(b, "frexp", &[of], ty)[1].clone(),
        // Only seven bits of the quotient are promised.
        "remquo" => format!("({} % 128)", both_results(b, "remquo", &[of; 2], ty)[1]),
        _ => {
            let x = finite(b, of);
            format!("ilogb({x} == 0 ? ({of})1 : {x})")
        }
    })
}

pub fn test(b: &mut Builder<'_>, ty: Ty) -> Option<String> {
    let of = b.type_where(|own| own.is_float() && own.truth() == ty)?;
    let name = b.operation(
        "signbit isfinite isinf isnan isnormal isequal isnotequal isgreater isgreaterequal isless \
         islessequal islessgreater isordered isunordered",
    );
    let arguments = match name {
        "signbit" => b.number(of),
        "isfinite" | "isinf" | "isnan" | "isnormal" => b.value(of),
        _ => b.values(&[of; 2]),
    };
    Some(format!("{name}({arguments})"))
}

fn special_value(b: &mut Builder<'_>, ty: Ty) -> String {
    let lane = |_| format!("special_value({})", b.input(UChar.scalar()));
    format!(
        "({ty})({})",
        (0..ty.width).map(lane).collect::<Vec<_>>().join(", ")
    )
}

/// An inexact function at a special argument. Of a result that is not special, only the sign is kept.
pub fn special_case(b: &mut Builder<'_>, ty: Ty) -> Option<String> {
    (ty.is_float() && ty.width <= 4).then(|| {
        let name = b.operation(
            "acos acosh acospi asin asinh asinpi atan atanh atanpi cbrt cos cosh cospi erf erfc exp \
             exp2 exp10 expm1 lgamma log log2 log10 log1p rsqrt sin sinh sinpi tan tanh tanpi tgamma \
             atan2 atan2pi hypot pow powr pown rootn",
        );
        let mut arguments = special_value(b, ty);
        match name {
            "atan2" | "atan2pi" | "hypot" | "pow" | "powr" => {
                arguments += &format!(", {}", special_value(b, ty));
            }
            "pown" | "rootn" => arguments += &format!(", {} % 4", b.input(Int.times(ty.width))),
            _ => {}
        }
        let y = b.bind(ty, &format!("{name}({arguments})"));
        format!("({y} != 0 && isfinite({y}) ? copysign(({ty})1, {y}) : {y})")
    })
}
