//! Making vectors, taking them apart, and choosing among their lanes.

use crate::builder::Builder;
use crate::types::Lane::*;
use crate::types::Ty;

pub fn literal(b: &mut Builder<'_>, ty: Ty) -> Option<String> {
    if !ty.is_vector() {
        return None;
    }
    b.operation("(vector)");
    let (mut parts, mut left) = (Vec::new(), ty.width);
    while left > 0 {
        let fits = |own: Ty| own.width <= left.min(ty.width - 1) && own.width >= left / 4;
        let part = b.type_where(|own| fits(own) && (own.lane == ty.lane || !own.is_vector()))?;
        parts.push(b.convertible(part, ty.lane));
        left -= part.width;
    }
    Some(format!("(({ty})({}))", parts.join(", ")))
}

/// The name of `count` lanes of `of`, which differ if they are to be assigned.
fn selector(b: &mut Builder<'_>, of: Ty, count: usize, must_differ: bool) -> String {
    if of.width == 2 * count && b.rng.bool() {
        return b.pick(&["lo", "hi", "even", "odd"]).into();
    }
    let mut lanes: Vec<usize> = (0..of.width).collect();
    b.rng.shuffle(&mut lanes);
    let lanes: Vec<usize> = match must_differ {
        true => lanes[..count].into(),
        false => (0..count).map(|_| b.pick(&lanes)).collect(),
    };
    let (prefix, names) = match of.width.max(count) <= 4 && b.rng.bool() {
        true => ("", "xyzw"),
        false => b.pick(&[("s", "0123456789abcdef"), ("S", "0123456789ABCDEF")]),
    };
    (lanes.iter()).fold(prefix.into(), |text, &lane| text + &names[lane..=lane])
}

pub fn swizzle(b: &mut Builder<'_>, ty: Ty) -> Option<String> {
    let of = b.type_where(|own| own.is_vector() && own.lane == ty.lane)?;
    b.operation("swizzle");
    Some(format!(
        "({}.{})",
        b.value(of),
        selector(b, of, ty.width, false)
    ))
}

pub fn assigned_lanes(b: &mut Builder<'_>, ty: Ty) -> Option<String> {
    let part =
        b.type_where(|own| ty.is_vector() && own.lane == ty.lane && own.width <= ty.width)?;
    b.operation("swizzle=");
    let (whole, lanes) = (b.variable(ty), selector(b, ty, part.width, true));
    let value = match b.rng.bool() {
        true => b.value(part),
        false => format!("{whole}.{}", selector(b, ty, part.width, false)),
    };
    Some(format!("(({whole}.{lanes} = {value}, {whole}))"))
}

pub fn shuffle(b: &mut Builder<'_>, ty: Ty) -> Option<String> {
    let fits = |own: Ty| own.is_vector() && own.width != 3;
    let from = b.type_where(|own| fits(ty) && fits(own) && own.lane == ty.lane)?;
    let mask = ty.integers(false);
    Some(match b.operation("shuffle shuffle2") {
        "shuffle" => format!("shuffle({})", b.values(&[from, mask])),
        _ => format!("shuffle2({})", b.values(&[from, from, mask])),
    })
}

pub fn select(b: &mut Builder<'_>, ty: Ty) -> Option<String> {
    let mask = b.type_where(|own| ty.lane != Bool && own == ty.integers(own.lane.is_signed()))?;
    if b.operation("select bitselect") == "select" {
        return Some(format!("select({})", b.values(&[ty, ty, mask])));
    }
    let text = format!("bitselect({})", [(); 3].map(|()| b.number(ty)).join(", "));
    Some(b.without_nan(ty, &text))
}

pub fn any_or_all(b: &mut Builder<'_>, ty: Ty) -> Option<String> {
    let of = b.type_where(|own| ty == Int.scalar() && own.lane.is_signed())?;
    Some(format!("{}({})", b.operation("any all"), b.value(of)))
}
