//! Chooses among a built-in function's signatures as clang does, on which the drivers are based.

use super::table::Row;
use crate::ir::Expr;
use crate::types::{INT, Qualifiers, Scalar, Ty, UINT};

/// How well an argument fits a parameter, best first.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Fit {
    Exact,
    Promotion,
    Conversion,
    Splat,
}

pub struct Candidate {
    pub result: Ty,
    pub params: Vec<Ty>,
    fits: Vec<Fit>,
}

/// Every signature of `row` that can take the arguments, for the generic types that `allowed` passes.
pub fn candidates(
    row: &Row,
    arguments: &[Expr],
    size_type: &Ty,
    allowed: impl Fn(Scalar, u8) -> bool,
) -> Vec<Candidate> {
    let mut found: Vec<Candidate> = Vec::new();
    for &lane in row.lanes {
        for &width in row.widths.iter().filter(|&&width| allowed(lane, width)) {
            for pattern in row.patterns {
                if let Some(new) = candidate(
                    pattern,
                    |code| decode(code, lane, width, size_type),
                    arguments,
                ) && found.iter().all(|old| old.params != new.params)
                {
                    found.push(new);
                }
            }
        }
    }
    found
}

/// The one that no other beats on any argument.
pub fn best(mut candidates: Vec<Candidate>) -> Option<Candidate> {
    let beats = |a: &Candidate, b: &Candidate| {
        std::ptr::eq(a, b) || a.fits != b.fits && a.fits.iter().zip(&b.fits).all(|(a, b)| a <= b)
    };
    let index = candidates
        .iter()
        .position(|a| candidates.iter().all(|b| beats(a, b)))?;
    Some(candidates.swap_remove(index))
}

fn candidate(pattern: &str, decode: impl Fn(u8) -> Ty, arguments: &[Expr]) -> Option<Candidate> {
    let mut codes = pattern.as_bytes().split(|&byte| byte == b' ');
    let result = decode(codes.next()?[0]);
    let (mut params, mut fits) = (Vec::new(), Vec::new());
    for argument in arguments {
        let (param, fit) = match *codes.next()? {
            [access, code] => (pointer(access, decode(code), argument)?, Fit::Exact),
            ref code => {
                let param = decode(code[0]);
                let fit = fit(argument, &param)?;
                (param, fit)
            }
        };
        params.push(param);
        fits.push(fit);
    }
    codes.next().is_none().then_some(Candidate {
        result,
        params,
        fits,
    })
}

fn decode(code: u8, lane: Scalar, width: u8, size_type: &Ty) -> Ty {
    let integers = |size, signed| Ty::numeric(Scalar::integer(size, signed), width);
    match code {
        b'T' => Ty::numeric(lane, width),
        b'S' => Ty::Scalar(lane),
        b'N' => integers(lane.size(), true),
        b'U' => integers(lane.size(), false),
        b'W' => integers(2 * lane.size(), lane.is_signed()),
        b'I' => integers(4, true),
        b'R' => Ty::numeric(lane, width).truth(),
        b'G' => Ty::Signal(lane),
        b'i' => INT,
        b'u' => UINT,
        b'z' => size_type.clone(),
        b'h' => Ty::Scalar(Scalar::Half),
        b'e' => Ty::Event,
        _ => Ty::Void,
    }
}

fn pointer(access: u8, wanted: Ty, argument: &Expr) -> Option<Ty> {
    let Ty::Pointer(to, place) = &argument.ty else {
        return None;
    };
    let allowed = match access {
        b'&' => true,
        _ => place.is_writable(),
    };
    let fits = **to == wanted || **to == Ty::Void;
    (allowed && fits).then(|| wanted.pointer(Qualifiers::of(place.space)))
}

fn fit(argument: &Expr, param: &Ty) -> Option<Fit> {
    match (&argument.ty, param) {
        (from, to) if from == to => Some(Fit::Exact),
        (_, Ty::Event) => (argument.integer() == Some(0)).then_some(Fit::Conversion),
        (Ty::Scalar(from), &INT) if *from < Scalar::Int => Some(Fit::Promotion),
        (Ty::Scalar(Scalar::Half), Ty::Scalar(Scalar::Float))
        | (Ty::Scalar(Scalar::Float), Ty::Scalar(Scalar::Double)) => Some(Fit::Promotion),
        (Ty::Scalar(_), Ty::Scalar(_)) => Some(Fit::Conversion),
        (Ty::Scalar(_), Ty::Vector(..)) => Some(Fit::Splat),
        _ => None,
    }
}
