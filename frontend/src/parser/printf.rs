//! `printf`, whose format is checked and rewritten for C, with a conversion per lane.

use super::Parser;
use crate::builtins::Builtin;
use crate::ir::{Expr, ExprKind};
use crate::lexer::Kind;
use crate::source::{Pos, Result};
use crate::types::{INT, Scalar, Ty, split_width};

/// CUDA's `printf` takes no more.
const MOST_VALUES: usize = 32;

/// One `%…` of a format.
struct Conversion<'a> {
    /// Flags, field width and precision.
    style: &'a [u8],
    lanes: u8,
    /// The size in bytes that `hh`, `h`, `hl` or `l` gives.
    size: u64,
    letter: u8,
}

/// C's `printf` takes no value for any other style, and so would give a later `%s` a number.
fn is_in_order(style: &[u8]) -> bool {
    let flags: usize = style
        .iter()
        .take_while(|own| b"-+ #0".contains(own))
        .count();
    let mut numbers = style[flags..].splitn(2, |own| *own == b'.');
    numbers.all(|number| number.iter().all(u8::is_ascii_digit))
}

impl<'a> Conversion<'a> {
    fn read(rest: &mut &'a [u8]) -> Option<Conversion<'a>> {
        let mut take = |set: &[u8]| rest.split_off(..rest.iter().position(|b| !set.contains(b))?);
        let style = take(b"-+ #.0123456789").filter(|own| is_in_order(own))?;
        let lanes = match split_width(str::from_utf8(take(b"v0123456789")?).ok()?)? {
            ("", 1) => 1,
            ("v", lanes @ 2..) => lanes,
            _ => return None,
        };
        let size = match take(b"hl")? {
            b"hh" => 1,
            b"h" => 2,
            b"" | b"hl" => 4,
            b"l" => 8,
            _ => return None,
        };
        Some(Conversion {
            style,
            lanes,
            size,
            letter: *rest.split_off_first()?,
        })
    }

    /// One lane as C's `printf` wants it, and the length modifier for that.
    fn argument(&self, lane: Expr) -> Option<(Expr, &'static [u8])> {
        let signed = b"dic".contains(&self.letter);
        match (self.letter, &lane.ty) {
            (b'd' | b'i' | b'c' | b'o' | b'u' | b'x' | b'X', ty) if ty.is_integer() => {
                let value = lane
                    .cast(&Ty::Scalar(Scalar::integer(self.size, signed)))
                    .promoted();
                Some((value, if self.size == 8 { b"ll" } else { b"" }))
            }
            (letter, Ty::Scalar(ty)) if ty.is_float() && b"aAeEfFgG".contains(&letter) => {
                Some((lane.cast(&Ty::Scalar(Scalar::Double)), b""))
            }
            (b's' | b'p', Ty::Pointer(..)) => Some((lane, b"")),
            _ => None,
        }
    }
}

impl Parser<'_> {
    pub(super) fn printf(&mut self, pos: Pos) -> Result<Expr> {
        self.open_function(pos)?;
        self.expect("(")?;
        if self.peek().kind != Kind::String {
            return pos.unsupported("a `printf` whose format is not a literal");
        }
        let written = self.string_bytes()?;
        let (mut before, mut given) = (Vec::new(), Vec::new());
        while self.eat(",") {
            let value = self.assignment_value()?;
            // Drivers must see the literal that a `%s` prints.
            given.push(match &value.kind {
                ExprKind::Cast(of)
                    if matches!((&of.kind, &of.ty), (ExprKind::Variable(_), Ty::Array(..))) =>
                {
                    value
                }
                _ => self.spill(value, &mut before)?,
            });
        }
        self.expect(")")?;

        let mismatch = || pos.fault("the format of this `printf` does not fit its arguments");
        let (mut rest, mut given) = (&written[..], given.into_iter());
        let (mut format, mut arguments) = (Vec::new(), Vec::new());
        while let Some(&byte) = rest.split_off_first() {
            if byte != b'%' {
                format.push(byte);
                continue;
            }
            let conversion = Conversion::read(&mut rest).ok_or_else(mismatch)?;
            if conversion.letter == b'%' {
                format.extend(b"%%");
                continue;
            }
            let fits = |value: &Expr| value.ty.width() == conversion.lanes;
            let value = given.next().filter(fits).ok_or_else(mismatch)?;
            for index in 0..conversion.lanes {
                let lane = match value.ty {
                    Ty::Vector(..) => {
                        self.subscript(value.clone(), Expr::int(index.into(), pos), pos)?
                    }
                    _ => value.clone(),
                };
                let (argument, length) = conversion.argument(lane).ok_or_else(mismatch)?;
                let start: &[u8] = if index == 0 { b"%" } else { b",%" };
                format.extend([start, conversion.style, length, &[conversion.letter]].concat());
                arguments.push(argument);
            }
            if arguments.len() > MOST_VALUES {
                return pos.over_limit("values in a `printf`", MOST_VALUES);
            }
        }
        let format = self.string(&format, pos);
        arguments.insert(0, self.value(format)?);
        Ok(Expr::builtin(Builtin::printf(), arguments, INT, pos).after(before))
    }
}
