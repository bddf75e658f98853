//! Every way from one type to another.

use crate::builder::Builder;
use crate::types::Lane::*;
use crate::types::Ty;

const ROUNDINGS: [&str; 5] = ["", "_rte", "_rtz", "_rtp", "_rtn"];

/// Of a scalar, by a cast or by assignment.
pub fn cast(b: &mut Builder<'_>, ty: Ty) -> Option<String> {
    let from = b.type_where(|own| !own.is_vector())?;
    let way = b.operation("cast =");
    let value = b.convertible(from, ty.lane);
    Some(match way {
        "=" => b.bind(ty, &value),
        _ => format!("(({ty}){value})"),
    })
}

/// To another type and back, which a compiler may take for doing nothing.
pub fn round_trip(b: &mut Builder<'_>, ty: Ty) -> Option<String> {
    let by = b.type_where(|own| own.width == ty.width && own.lane.min(ty.lane) != Bool)?;
    b.operation("round_trip");
    let value = match by.is_float() && !ty.is_float() {
        // Rounding could take a greater one out of range.
        true => format!("(({ty})({} / ({ty})2))", b.value(ty)),
        false => b.convertible(ty, by.lane),
    };
    Some(format!("convert_{ty}(convert_{by}({value}))"))
}

pub fn convert(b: &mut Builder<'_>, ty: Ty) -> Option<String> {
    let from = b.type_where(|own| own.width == ty.width && own.lane.min(ty.lane) != Bool)?;
    let way = b.operation(if ty.is_float() {
        "convert"
    } else {
        "convert convert_sat"
    });
    let (saturation, value) = match way {
        "convert" => ("", b.convertible(from, ty.lane)),
        _ => ("_sat", b.value(from)),
    };
    Some(format!(
        "convert_{ty}{saturation}{}({value})",
        b.pick(&ROUNDINGS)
    ))
}

pub fn reinterpret(b: &mut Builder<'_>, ty: Ty) -> Option<String> {
    let is_whole = |own: Ty| (own.width == 3) == (ty.width == 3) && own.lane.min(ty.lane) != Bool;
    let from = b.type_where(|own| own.size() == ty.size() && is_whole(own))?;
    b.operation("as");
    let text = format!("as_{ty}({})", b.number(from));
    Some(b.without_nan(ty, &text))
}

/// What a load or store of `half`s needs.
struct Halves {
    function: String,
    /// The function's last two arguments.
    place: String,
    /// A pointer to the bits of the first `half` there.
    bits: String,
}

fn halves(b: &mut Builder<'_>, ty: Ty, [plain, aligned]: [&'static str; 2]) -> Halves {
    let (name, step) = match ty.is_vector() && b.rng.bool() {
        true => (aligned, ty.width.next_power_of_two()),
        false => (plain, ty.width),
    };
    let room = b.bind(
        "union { ushort16 aligned; ushort bits[32]; }",
        "{(ushort16)0}",
    );
    let offset = b.rng.usize(..2);
    Halves {
        function: format!("{}{}", b.operation(name), ty.suffix()),
        place: format!("{offset}, (half *){room}.bits"),
        bits: format!("({room}.bits + {})", offset * step),
    }
}

pub fn load_half(b: &mut Builder<'_>, ty: Ty) -> Option<String> {
    (ty.lane == Float).then(|| {
        let Halves {
            function,
            place,
            bits,
        } = halves(b, ty, ["vload_half", "vloada_half"]);
        let value = b.value(UShort.times(ty.width));
        b.statements.push(match ty.is_vector() {
            true => format!("vstore{}({value}, 0, {bits});", ty.width),
            false => format!("*{bits} = {value};"),
        });
        b.without_nan(ty, &format!("{function}({place})"))
    })
}

pub fn store_half(b: &mut Builder<'_>, ty: Ty) -> Option<String> {
    let from = b.type_where(|own| own.is_float() && UShort.times(own.width) == ty)?;
    let Halves {
        function,
        place,
        bits,
    } = halves(b, ty, ["vstore_half", "vstorea_half"]);
    let (value, rounding) = (b.number(from), b.pick(&ROUNDINGS));
    b.statements
        .push(format!("{function}{rounding}({value}, {place});"));
    Some(match ty.is_vector() {
        true => format!("vload{}(0, {bits})", ty.width),
        false => format!("(*{bits})"),
    })
}
