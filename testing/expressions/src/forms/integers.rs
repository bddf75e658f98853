//! The built-in functions on integers.

use crate::builder::Builder;
use crate::types::{Lane, Ty};

pub fn function(b: &mut Builder<'_>, ty: Ty) -> Option<String> {
    ty.is_integer().then(|| {
        let name =
            b.operation("clz popcount add_sat sub_sat hadd rhadd mul_hi rotate mad_hi mad_sat");
        let count = match name {
            "clz" | "popcount" => 1,
            "mad_hi" | "mad_sat" => 3,
            _ => 2,
        };
        let mut types = vec![ty; count];
        if ty.is_vector() && count > 1 && b.rng.u8(..4) == 0 {
            types[1] = b.pick(&[ty.lane, Lane::Int, Lane::Bool]).scalar();
        }
        format!("{name}({})", b.values(&types))
    })
}

pub fn magnitude(b: &mut Builder<'_>, ty: Ty) -> Option<String> {
    let of = b.type_where(|own| own.is_integer() && own.integers(false) == ty)?;
    Some(match b.operation("abs abs_diff") {
        "abs" => format!("abs({})", b.value(of)),
        _ => format!("abs_diff({})", b.values(&[of, of])),
    })
}

pub fn bounds(b: &mut Builder<'_>, ty: Ty) -> Option<String> {
    ty.is_integer().then(|| {
        let bound = b.pick(&[ty, ty.lane.scalar()]);
        match b.operation("min max clamp") {
            "clamp" => {
                let (x, y, z) = (b.value(ty), b.variable(bound), b.variable(bound));
                format!("clamp({x}, min({y}, {z}), max({y}, {z}))")
            }
            name => format!("{name}({})", b.values(&[ty, bound])),
        }
    })
}

pub fn product_of_24_bits(b: &mut Builder<'_>, ty: Ty) -> Option<String> {
    matches!(ty.lane, Lane::Int | Lane::UInt).then(|| {
        let name = b.operation("mul24 mad24");
        let factors = format!("{} >> 8, {} >> 8", b.value(ty), b.value(ty));
        match name {
            "mul24" => format!("mul24({factors})"),
            _ => format!("mad24({factors}, {})", b.value(ty)),
        }
    })
}

pub fn upsample(b: &mut Builder<'_>, ty: Ty) -> Option<String> {
    (ty.is_integer() && ty.lane.size() > 1).then(|| {
        let high = Lane::integer(ty.lane.size() / 2, ty.lane.is_signed()).times(ty.width);
        format!(
            "{}({})",
            b.operation("upsample"),
            b.values(&[high, high.integers(false)])
        )
    })
}
