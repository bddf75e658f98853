//! Chooses among a function's signatures as clang does, on which the drivers are based.

use super::table::Row;
use crate::ir::Expr;
use crate::lexer::Token;
use crate::source::Fault;
use crate::types::{BOOL, INT, Qualifiers, Records, Scalar, Space, Ty, UINT};

/// How well an argument fits a parameter, best first.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Fit {
    Exact,
    Promotion,
    Conversion,
    Splat,
    /// C allows it, with a warning.
    Dubious,
}

/// A function that can take a call's arguments.
pub struct Candidate<T> {
    pub item: T,
    pub params: Vec<Ty>,
    fits: Vec<Fit>,
}

impl<T> Candidate<T> {
    pub fn new(item: T, params: Vec<Ty>, arguments: &[Expr]) -> Option<Self> {
        let fits = arguments.iter().zip(&params);
        let fits = fits.map(|(argument, param)| fit(argument, param));
        let fits = fits.collect::<Option<_>>()?;
        (params.len() == arguments.len()).then_some(Candidate { item, params, fits })
    }

    pub fn is_dubious(&self) -> bool {
        self.fits.contains(&Fit::Dubious)
    }
}

/// Why a call has no function.
pub enum Miss {
    Unknown,
    NoFit,
    Ambiguous,
}

impl Miss {
    pub fn explain(self, name: &Token, arguments: &[Expr], records: &Records) -> Fault {
        let types = arguments.iter().map(|value| records.spell(&value.ty));
        let (text, types) = (&name.text, types.collect::<Vec<_>>().join(", "));
        name.pos.fault(match self {
            Miss::Unknown => format!("`{text}` is neither declared nor a supported built-in"),
            Miss::NoFit => format!("`{text}` cannot take ({types})"),
            Miss::Ambiguous => format!("`{text}` of ({types}) is ambiguous; cast the arguments"),
        })
    }
}

/// Every signature of `row` that can take the arguments, for the generic types that `allowed` passes.
/// Each comes with its result.
pub fn candidates(
    row: &Row,
    arguments: &[Expr],
    size_type: &Ty,
    allowed: impl Fn(Scalar, u8) -> bool,
) -> Vec<Candidate<Ty>> {
    let mut found: Vec<Candidate<Ty>> = Vec::new();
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
pub fn best<T>(mut candidates: Vec<Candidate<T>>) -> Result<Candidate<T>, Miss> {
    let beats = |a: &Candidate<T>, b: &Candidate<T>| {
        std::ptr::eq(a, b) || a.fits != b.fits && a.fits.iter().zip(&b.fits).all(|(a, b)| a <= b)
    };
    let index = candidates
        .iter()
        .position(|a| candidates.iter().all(|b| beats(a, b)));
    match index {
        Some(index) => Ok(candidates.swap_remove(index)),
        None if candidates.is_empty() => Err(Miss::NoFit),
        None => Err(Miss::Ambiguous),
    }
}

fn candidate(
    pattern: &str,
    decode: impl Fn(u8) -> Ty,
    arguments: &[Expr],
) -> Option<Candidate<Ty>> {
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
        item: result,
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
        b'c' => Ty::Vector(Scalar::Char, 4),
        b'b' => Ty::Vector(Scalar::UChar, 4),
        b'm' => Ty::Vector(Scalar::UInt, 4),
        _ => Ty::Void,
    }
}

fn pointer(access: u8, wanted: Ty, argument: &Expr) -> Option<Ty> {
    let Ty::Pointer(to, place) = &argument.ty else {
        return None;
    };
    let allowed = match access {
        b'&' => true,
        b'%' => place.space != Space::Constant,
        _ => place.is_writable(),
    };
    let fits = **to == wanted || **to == Ty::Void;
    let qualifiers = Qualifiers {
        is_const: place.is_const && access == b'&',
        ..Qualifiers::of(place.space)
    };
    (allowed && fits).then(|| wanted.pointer(qualifiers))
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
        (Ty::Pointer(from, own), Ty::Pointer(to, wanted)) => {
            let keeps_const = !own.is_const || wanted.is_const;
            wanted.space.holds(own.space).then_some(match from == to {
                true if keeps_const && own.space == wanted.space => Fit::Promotion,
                true if keeps_const => Fit::Conversion,
                false if keeps_const && [from, to].iter().any(|ty| ***ty == Ty::Void) => Fit::Splat,
                _ => Fit::Dubious,
            })
        }
        (_, Ty::Pointer(..)) => argument.is_null().then_some(Fit::Conversion),
        (Ty::Pointer(..), &BOOL) => Some(Fit::Dubious),
        _ => None,
    }
}
