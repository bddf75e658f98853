//! The arithmetic of `#if`, in which every value is a `long` or a `ulong`.

use crate::lexer::{Kind, Token};
use crate::operator::Op;
use crate::source::{Pos, Result};
use crate::types::Scalar;
use crate::{limits, literal};

pub fn value(tokens: &[Token], pos: Pos) -> Result<i128> {
    let mut reader = Reader {
        tokens,
        pos,
        depth: 0,
    };
    let (value, _) = reader.conditional(true)?;
    match reader.tokens.first() {
        Some(extra) if extra.text.is_empty() => extra.pos.consequence(),
        Some(extra) => extra
            .pos
            .fail(format!("unexpected `{}` in a condition", extra.text)),
        None => Ok(value),
    }
}

type Value = (i128, Scalar);

/// In each method, `live` is false within an operand that is not evaluated.
struct Reader<'a> {
    tokens: &'a [Token],
    pos: Pos,
    depth: usize,
}

impl Reader<'_> {
    fn eat(&mut self, text: &str) -> bool {
        let found = self.tokens.first().is_some_and(|token| token.is(text));
        self.tokens = &self.tokens[usize::from(found)..];
        found
    }

    fn expect(&mut self, text: &str) -> Result<()> {
        if self.eat(text) {
            Ok(())
        } else {
            self.pos.fail(format!("the condition lacks a `{text}`"))
        }
    }

    fn nested(&mut self, read: fn(&mut Self, bool) -> Result<Value>, live: bool) -> Result<Value> {
        if self.depth == limits::NESTING {
            return self.pos.over_limit("levels of nesting", limits::NESTING);
        }
        self.depth += 1;
        let value = read(self, live);
        self.depth -= 1;
        value
    }

    fn conditional(&mut self, live: bool) -> Result<Value> {
        let test = self.binary(0, live)?;
        if !self.eat("?") {
            return Ok(test);
        }
        let yes = self.nested(Self::conditional, live && test.0 != 0)?;
        self.expect(":")?;
        let no = self.nested(Self::conditional, live && test.0 == 0)?;
        let ty = yes.1.max(no.1);
        Ok((ty.wrap(if test.0 != 0 { yes.0 } else { no.0 }), ty))
    }

    fn binary(&mut self, above: u8, live: bool) -> Result<Value> {
        let mut left = self.unary(live)?;
        while let Some(op) = self.tokens.first().and_then(|token| Op::parse(&token.text))
            && op.precedence() > above
        {
            self.tokens = &self.tokens[1..];
            let decided = op.is_logical() && (left.0 != 0) == (op == Op::Or);
            let right = self.binary(op.precedence(), live && !decided)?;
            let ty = if op.shifts() {
                left.1
            } else {
                left.1.max(right.1)
            };
            let value = match op.on_integers(ty.wrap(left.0), ty.wrap(right.0), ty) {
                None if live => return self.pos.fail("the condition divides by zero"),
                value => value.unwrap_or(0),
            };
            left = (value, if op.tests() { Scalar::Long } else { ty });
        }
        Ok(left)
    }

    fn unary(&mut self, live: bool) -> Result<Value> {
        let Some(token) = self.tokens.split_off_first() else {
            return self.pos.fail("the condition ends too early");
        };
        match (token.kind, &*token.text) {
            (Kind::Name, name) => Ok(((name == "true").into(), Scalar::Long)),
            (Kind::Other, "") => token.pos.consequence(),
            (Kind::Character, _) => Ok((literal::character(token)?, Scalar::Long)),
            (Kind::Number, text) => {
                let (value, ty) = literal::integer(token)?;
                let unsigned = ty == Scalar::ULong || text.contains(['u', 'U']);
                Ok((
                    value.into(),
                    if unsigned {
                        Scalar::ULong
                    } else {
                        Scalar::Long
                    },
                ))
            }
            (_, "(") => {
                let value = self.nested(Self::conditional, live)?;
                self.expect(")").map(|()| value)
            }
            (_, sign @ ("+" | "-" | "~" | "!")) => {
                let (value, ty) = self.nested(Self::unary, live)?;
                Ok(match sign {
                    "+" => (value, ty),
                    "-" => (ty.wrap(-value), ty),
                    "~" => (ty.wrap(!value), ty),
                    _ => ((value == 0).into(), Scalar::Long),
                })
            }
            (_, other) => token
                .pos
                .fail(format!("unexpected `{other}` in a condition")),
        }
    }
}
