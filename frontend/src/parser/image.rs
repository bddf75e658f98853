//! Calls of the functions on images.

use super::Parser;
use crate::builtins::Builtin;
use crate::image::{Access, ImageKind};
use crate::ir::{Expr, ExprKind};
use crate::lexer::Token;
use crate::source::{Pos, Result};
use crate::types::{INT, Qualifiers, Scalar, Space, Ty, UINT};

/// The types of the two parameters that one of an image type stands for.
pub fn parts(access: Access) -> [Ty; 2] {
    let pixels = Qualifiers {
        is_const: access == Access::Read,
        ..Qualifiers::of(Space::Global)
    };
    [
        Ty::Scalar(Scalar::UChar).pointer(pixels),
        Ty::Vector(Scalar::Int, 8),
    ]
}

fn pixel_lane(suffix: &str) -> Option<Scalar> {
    match suffix {
        "f" => Some(Scalar::Float),
        "h" => Some(Scalar::Half),
        "i" => Some(Scalar::Int),
        "ui" => Some(Scalar::UInt),
        _ => None,
    }
}

impl Parser<'_> {
    /// An argument as it is passed: an image as its two variables, and any other as itself.
    pub(super) fn passed(&self, argument: Expr) -> Vec<Expr> {
        match (&argument.kind, &argument.ty) {
            (&ExprKind::Variable(id), Ty::Image(..)) => [id, id + 1]
                .map(|id| self.program.variable(id, argument.pos))
                .into(),
            _ => vec![argument],
        }
    }

    /// `None` if there is no such function for these arguments, the first of which is an image.
    pub(super) fn image_call(&mut self, name: &Token, arguments: &[Expr]) -> Result<Option<Expr>> {
        let [
            image @ Expr {
                ty: Ty::Image(kind, access),
                ..
            },
            rest @ ..,
        ] = arguments
        else {
            return Ok(None);
        };
        let (pos, mut passed) = (name.pos, self.passed(image.clone()));
        if let Some(property) = name.text.strip_prefix("get_image_") {
            let found = self.image_property(property, *kind, passed.remove(1), pos);
            return Ok(found.filter(|_| rest.is_empty()));
        }
        let lane = |prefix| pixel_lane(name.text.strip_prefix(prefix)?);
        let (function, result, forbidden) = match (lane("read_image"), lane("write_image"), rest) {
            (Some(lane), _, [at]) => {
                let at = self.coordinates(at, *kind, Scalar::Int)?;
                passed.extend([Expr::constant(0, &UINT, pos), at]);
                ("read_image", Ty::Vector(lane, 4), Access::Write)
            }
            (Some(lane), _, [sampler, at]) if sampler.ty.is_integer() => {
                let unit = if at.ty.is_float() {
                    Scalar::Float
                } else {
                    Scalar::Int
                };
                passed.extend([
                    sampler.clone().cast(&UINT),
                    self.coordinates(at, *kind, unit)?,
                ]);
                ("read_image", Ty::Vector(lane, 4), Access::Write)
            }
            (_, Some(lane), [at, colour]) => {
                passed.push(self.coordinates(at, *kind, Scalar::Int)?);
                passed.push(self.convert(colour.clone(), &Ty::Vector(lane, 4))?);
                ("write_image", Ty::Void, Access::Read)
            }
            _ => return Ok(None),
        };
        if *access == forbidden {
            return pos.fail(format!(
                "`{}` cannot take a `{}` image",
                name.text,
                access.name()
            ));
        }
        let mut builtin = Builtin::library(function, result == Ty::Void);
        builtin.options = vec![kind.axes(), kind.rank()];
        self.open_function(pos)?;
        let before = self.in_order(&mut passed[2..])?;
        let call = Expr::builtin(builtin, passed, result, pos);
        Ok(Some(call.after(before)))
    }

    /// As four lanes, whatever the image's kind.
    fn coordinates(&mut self, given: &Expr, kind: ImageKind, lane: Scalar) -> Result<Expr> {
        let (width, pos) = (kind.rank().next_power_of_two(), given.pos);
        let mut parts = vec![self.convert(given.clone(), &Ty::numeric(lane, width))?];
        parts.extend((width..4).map(|_| Expr::int(0, pos)));
        self.vector(parts, &Ty::Vector(lane, 4), pos)
    }

    fn image_property(&self, name: &str, kind: ImageKind, shape: Expr, pos: Pos) -> Option<Expr> {
        let lane = |index: u8| {
            let kind = ExprKind::Lane(shape.clone().into(), Expr::int(index.into(), pos).into());
            Expr::new(kind, INT, pos)
        };
        let vector = |lanes: Vec<Expr>| {
            let ty = Ty::Vector(Scalar::Int, lanes.len() as u8);
            Expr::new(ExprKind::Vector(lanes), ty, pos)
        };
        Some(match (name, kind.axes()) {
            ("width", _) => lane(0),
            ("height", 2..) => lane(1),
            ("depth", 3) => lane(2),
            ("dim", 2) => vector(vec![lane(0), lane(1)]),
            ("dim", 3) => vector(vec![lane(0), lane(1), lane(2), Expr::int(0, pos)]),
            ("array_size", axes) if axes < kind.rank() => {
                lane(axes).cast(&self.program.records.size_type())
            }
            ("channel_order", _) => lane(5),
            ("channel_data_type", _) => lane(6),
            _ => return None,
        })
    }
}
