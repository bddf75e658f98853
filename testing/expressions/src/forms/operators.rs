//! C's operators, on operands of mixed types.

use crate::builder::Builder;
use crate::types::Lane::*;
use crate::types::Ty;

/// The types of two operands whose common type is `ty`.
fn mixed(b: &mut Builder<'_>, ty: Ty) -> Option<[Ty; 2]> {
    let first = b.type_where(|own| own.common(ty) == Some(ty))?;
    let second = match ty.is_vector() && b.rng.bool() {
        true => ty,
        false => b.type_where(|own| own.common(first) == Some(ty))?,
    };
    Some(if b.rng.bool() {
        [first, second]
    } else {
        [second, first]
    })
}

/// Operands for which `op` is defined: no signed scalar overflows, and no division fails.
fn operands(b: &mut Builder<'_>, op: &str, types: [Ty; 2], common: Ty) -> [String; 2] {
    let can_overflow = common.lane.is_signed() && !common.is_vector();
    let spares_minus_one = b.rng.bool();
    [0, 1].map(|side| {
        let (ty, value) = (types[side], b.value(types[side]));
        let tamed = match op {
            "+" | "-" if can_overflow && ty == common => format!("{value} / 2"),
            "*" if can_overflow => format!("{value} % {}", common.lane.range().1.isqrt()),
            "/" | "%" if common.is_float() => return value,
            "/" | "%" if spares_minus_one => format!("{value} | ({ty})1"),
            "/" | "%" if side == 1 => format!("{value} & ({ty})-2 | ({ty})2"),
            _ => return value,
        };
        format!("(({ty})({tamed}))")
    })
}

fn arithmetic_operator(b: &mut Builder<'_>, common: Ty) -> &'static str {
    b.operation(match common.is_float() {
        true => "+ - * /",
        false => "+ - * / % & | ^",
    })
}

pub fn unary(b: &mut Builder<'_>, ty: Ty) -> Option<String> {
    let from = b.type_where(|own| own.promoted() == ty)?;
    let op = b.operation(if ty.is_float() { "+ -" } else { "+ - ~" });
    let value = b.value(from);
    Some(match op {
        "-" if from.lane.is_signed() && from == ty && !ty.is_vector() => {
            format!("(-({value} | 1))")
        }
        _ => format!("({op}{value})"),
    })
}

pub fn arithmetic(b: &mut Builder<'_>, ty: Ty) -> Option<String> {
    let types = mixed(b, ty)?;
    let op = arithmetic_operator(b, ty);
    let [x, y] = operands(b, op, types, ty);
    let text = format!("({x} {op} {y})");
    // As the operand of a sum, it might or might not be rounded.
    Some(if op == "*" && ty.is_float() {
        b.bind(ty, &text)
    } else {
        text
    })
}

fn shift_count(b: &mut Builder<'_>, of: Ty) -> Option<String> {
    let ty = b.type_where(|own| !own.is_float() && [1, of.width].contains(&own.width))?;
    Some(b.value(ty))
}

pub fn shift(b: &mut Builder<'_>, ty: Ty) -> Option<String> {
    let from = b.type_where(|own| own.promoted() == ty && !ty.is_float())?;
    let op = b.operation("<< >>");
    Some(format!("({} {op} {})", b.value(from), shift_count(b, ty)?))
}

pub fn comparison(b: &mut Builder<'_>, ty: Ty) -> Option<String> {
    let common = b.type_where(|own| own.promoted() == own && own.truth() == ty)?;
    let [x, y] = mixed(b, common)?;
    Some(match b.operation("< > <= >= == != && || !") {
        "!" => format!("(!{})", b.value(if x.width == ty.width { x } else { y })),
        op => format!("({} {op} {})", b.value(x), b.value(y)),
    })
}

/// A compiler that takes the lanes for integers that never overflow knows the answer beforehand.
pub fn comparison_after_overflow(b: &mut Builder<'_>, ty: Ty) -> Option<String> {
    let of = b.type_where(|own| own.is_vector() && own.is_integer() && own.truth() == ty)?;
    let (op, relation) = (b.operation("+ - * <<"), b.operation("< > <= >="));
    let (x, step) = (b.variable(of), b.rng.u8(1..4));
    let other = if b.rng.bool() {
        x.clone()
    } else {
        format!("({of})0")
    };
    Some(format!("(({x} {op} ({of}){step}) {relation} {other})"))
}

/// A compiler that fuses across statements leaves the product's rounding error.
pub fn product_then_sum(b: &mut Builder<'_>, ty: Ty) -> Option<String> {
    ty.is_float().then(|| {
        let (op, x, y, z) = (b.operation("+ -"), b.value(ty), b.value(ty), b.variable(ty));
        let product = b.bind(ty, &format!("{x} * {y}"));
        let lanes = (0..ty.width)
            .map(|lane| format!("{product}.s{lane:x} {} {z}.s{lane:x}", ["-", "+"][lane % 2]));
        match ty.is_vector() && b.rng.bool() {
            true => format!("(({ty})({}))", lanes.collect::<Vec<_>>().join(", ")),
            false => format!("({product} {op} {z})"),
        }
    })
}

pub fn choice(b: &mut Builder<'_>, ty: Ty) -> Option<String> {
    let [mut yes, mut no] = mixed(b, ty)?;
    let by_lane = |own: Ty| own.is_integer() && own.integers(true) == ty.integers(true);
    let test = b.type_where(|own| !own.is_float() && !own.is_vector() || by_lane(own))?;
    if test.is_vector() && b.rng.u8(..4) == 0 {
        [yes, no] = [ty.lane.scalar(); 2];
    }
    b.operation("?:");
    Some(format!(
        "({} ? {} : {})",
        b.value(test),
        b.value(yes),
        b.value(no)
    ))
}

pub fn compound_assignment(b: &mut Builder<'_>, ty: Ty) -> Option<String> {
    let fits = |own: Ty| {
        ty.common(own)
            .is_some_and(|common| common.width == ty.width)
    };
    // A result out of an integer's range would not be defined.
    let other = b.type_where(|own| fits(own) && !(ty.is_integer() && own.is_float()))?;
    let common = ty.common(other)?;
    b.operation("op=");
    if !common.is_float() && b.rng.u8(..5) == 0 {
        let op = b.operation("<< >>");
        return Some(format!(
            "({} {op}= {})",
            b.variable(ty),
            shift_count(b, ty)?
        ));
    }
    let op = arithmetic_operator(b, common);
    let [x, y] = operands(b, op, [ty, other], common);
    Some(format!("({} {op}= {y})", b.bind(ty, &x)))
}

pub fn increment(b: &mut Builder<'_>, ty: Ty) -> Option<String> {
    (!ty.is_float()).then(|| {
        let op = b.operation("++ --");
        let x = b.variable(ty);
        if matches!((ty.lane, ty.width), (Int | Long, 1)) {
            b.statements.push(format!("{x} /= 2;"));
        }
        match b.rng.u8(..3) {
            0 => format!("({op}{x})"),
            1 => format!("({x}{op})"),
            _ => format!("(({x}{op}, {x}))"),
        }
    })
}

pub fn size(b: &mut Builder<'_>, ty: Ty) -> Option<String> {
    let of = b.type_where(|own| ty == Int.scalar() && own.lane != Bool)?;
    Some(format!(
        "((int){}({}))",
        b.operation("sizeof vec_step"),
        b.value(of)
    ))
}
