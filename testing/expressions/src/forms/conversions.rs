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

/// A variable with room for any vector of `half`s, and the pointer to them.
fn halves(b: &mut Builder<'_>) -> (String, String) {
    let name = b.bind(
        "union { ushort16 aligned; ushort bits[16]; }",
        "{(ushort16)0}",
    );
    (format!("{name}.bits"), format!("(half *){name}.bits"))
}

fn half_function(b: &mut Builder<'_>, ty: Ty, names: [&'static str; 2]) -> String {
    let has_choice = ty.is_vector() && b.rng.bool();
    format!(
        "{}{}",
        b.operation(names[usize::from(has_choice)]),
        ty.suffix()
    )
}

pub fn load_half(b: &mut Builder<'_>, ty: Ty) -> Option<String> {
    (ty.lane == Float).then(|| {
        let function = half_function(b, ty, ["vload_half", "vloada_half"]);
        let ((bits, pointer), value) = (halves(b), b.value(UShort.times(ty.width)));
        b.statements.push(match ty.is_vector() {
            true => format!("vstore{}({value}, 0, {bits});", ty.width),
            false => format!("*{bits} = {value};"),
        });
        b.without_nan(ty, &format!("{function}(0, {pointer})"))
    })
}

pub fn store_half(b: &mut Builder<'_>, ty: Ty) -> Option<String> {
    let from = b.type_where(|own| own.is_float() && UShort.times(own.width) == ty)?;
    let function = half_function(b, ty, ["vstore_half", "vstorea_half"]);
    let ((bits, pointer), value, rounding) = (halves(b), b.number(from), b.pick(&ROUNDINGS));
    b.statements
        .push(format!("{function}{rounding}({value}, 0, {pointer});"));
    Some(match ty.is_vector() {
        true => format!("vload{}(0, {bits})", ty.width),
        false => format!("{bits}[0]"),
    })
}
