//! Parts of things: what a pointer points to, members, elements and lanes.

use super::Parser;
use crate::ir::{Expr, ExprKind};
use crate::lexer::Token;
use crate::operator::Op;
use crate::source::{Pos, Result};
use crate::types::{Field, Qualifiers, Records, Ty};

impl Parser<'_> {
    pub(super) fn deref(&mut self, pointer: Expr) -> Result<Expr> {
        if self.misaligned_array(&pointer).is_some() {
            let pos: Pos = pointer.pos;
            return self.subscript(pointer, Expr::int(0, pos), pos);
        }
        match &pointer.ty {
            Ty::Pointer(to, _) if **to != Ty::Void => Ok(pointer.pointee()),
            other => pointer
                .pos
                .fail(format!("a `{}` cannot be dereferenced", self.spell(other))),
        }
    }

    pub(super) fn address_of(&mut self, place: Expr, pos: Pos) -> Result<Expr> {
        let is_literal = matches!(place.kind, ExprKind::Aggregate(_));
        match place.kind {
            ExprKind::Deref(pointer) => Ok(pointer.into_value()),
            ExprKind::Lane(..) | ExprKind::Swizzle(..) => {
                pos.fail("a vector's lanes have no address")
            }
            _ if place.place.is_none() && !is_literal => pos.fail("this has no address"),
            _ if matches!(place.ty, Ty::Array(_, None)) => {
                pos.unsupported("a pointer to an array of unknown length")
            }
            _ => Ok(self.addressable(place)?.address()),
        }
    }

    pub(super) fn subscript(&mut self, of: Expr, index: Expr, pos: Pos) -> Result<Expr> {
        if let Ty::Vector(lane, _) = of.ty
            && index.ty.is_integer()
        {
            // Several lanes are not one place in memory.
            let of = if let ExprKind::Swizzle(..) = of.kind {
                of.into_value()
            } else {
                of
            };
            let place = of.place;
            return Ok(Expr::new(
                ExprKind::Lane(of.into(), index.into()),
                Ty::Scalar(lane),
                pos,
            )
            .at(place));
        }
        let of = self.value(of)?;
        if !of.ty.is_pointer() && !index.ty.is_pointer() {
            let (of, index) = (self.spell(&of.ty), self.spell(&index.ty));
            return pos.fail(format!("a `{of}` cannot be indexed by a `{index}`"));
        }
        let Some(field) = self.misaligned_array(&of).filter(|_| index.ty.is_integer()) else {
            let address = self.binary(Op::Add, of, index, pos)?;
            return self.deref(address);
        };
        // A pointer is taken for aligned, so each element becomes the one member of a packed struct.
        let (element, place) = (field.ty.clone(), of.ty.pointee().1);
        let key = (element.clone(), field.align);
        let wrapper: usize = *self.packed_elements.entry(key).or_insert_with(|| {
            let id: usize = self.program.add_struct("");
            self.program.complete_struct(id, vec![field], 1);
            id
        });
        let first: Expr = of.cast(&Ty::Record(wrapper).pointer(place));
        let address = self.binary(Op::Add, first, index, pos)?;
        Ok(address.pointee().member(0, element))
    }

    /// One element as a member, if `pointer` is an array that `packed` leaves less aligned than its type.
    fn misaligned_array(&self, pointer: &Expr) -> Option<Field> {
        let records: &Records = &self.program.records;
        let ExprKind::Cast(array) = &pointer.kind else {
            return None;
        };
        let (ExprKind::Member(..), Ty::Array(element, _)) = (&array.kind, &array.ty) else {
            return None;
        };
        let align: u64 = array.member_alignment(records);
        // A checked kernel may not cast memory that holds pointers.
        (align < records.align(element) && !records.holds_pointer(element)).then(|| Field {
            align,
            ..self.program.field("", Ty::clone(element), 0)
        })
    }

    pub(super) fn member(&mut self, mut of: Expr, name: &Token) -> Result<Expr> {
        if of.ty.is_vector() {
            return self.swizzle(of, name);
        }
        for index in self.member_path(&of.ty, name)? {
            let field = self.program.records.field(&of.ty, index);
            let place = of.place.map(|outer| Qualifiers {
                is_const: outer.is_const || field.qualifiers.is_const,
                is_volatile: outer.is_volatile || field.qualifiers.is_volatile,
                is_atomic: field.qualifiers.is_atomic,
                ..Qualifiers::of(outer.space)
            });
            of = Expr::new(
                ExprKind::Member(of.into(), index),
                field.ty.clone(),
                name.pos,
            )
            .at(place);
        }
        Ok(of)
    }

    fn swizzle(&self, of: Expr, name: &Token) -> Result<Expr> {
        let (lane, width) = of.ty.lanes().expect("a vector");
        let Some(mut lanes) = lanes(&name.text, width) else {
            return name.pos.fail(format!(
                "a `{}` has no `.{}`",
                self.spell(&of.ty),
                name.text
            ));
        };
        let repeats = (1..lanes.len()).any(|index| lanes[..index].contains(&lanes[index]));
        let place = of.place.filter(|_| !repeats);
        let of = match of.kind {
            ExprKind::Swizzle(inner, first) => {
                let picked = lanes
                    .iter()
                    .map(|&lane| first.get(usize::from(lane)).copied());
                // The fourth lane of three that were picked is nowhere, and clang crashes on it.
                let Some(picked) = picked.collect() else {
                    return name
                        .pos
                        .unsupported(format!("`.{}` of a three-lane swizzle", name.text));
                };
                lanes = picked;
                inner
            }
            _ => of.into(),
        };
        let ty = Ty::numeric(lane, lanes.len() as u8);
        let kind = match lanes[..] {
            [only] => ExprKind::Lane(of, Expr::int(only.into(), name.pos).into()),
            _ => ExprKind::Swizzle(of, lanes),
        };
        Ok(Expr::new(kind, ty, name.pos).at(place))
    }
}

/// The lanes that a selector picks. Halves treat three lanes as four.
fn lanes(selector: &str, width: u8) -> Option<Vec<u8>> {
    let slots = width.next_power_of_two();
    let lanes: Vec<u8> = match selector {
        "lo" => return Some((0..slots / 2).collect()),
        "hi" => return Some((slots / 2..slots).collect()),
        "even" => return Some((0..slots).step_by(2).collect()),
        "odd" => return Some((1..slots).step_by(2).collect()),
        _ => match selector.strip_prefix(['s', 'S']) {
            Some(digits) => digits
                .chars()
                .map(|c| Some(c.to_digit(16)? as u8))
                .collect::<Option<_>>()?,
            None => ["xyzw", "rgba"].iter().find_map(|letters| {
                let lane = |letter| Some(letters.find(letter)? as u8);
                selector.chars().map(lane).collect()
            })?,
        },
    };
    let is_valid = matches!(lanes.len(), 1..=4 | 8 | 16) && lanes.iter().all(|&lane| lane < width);
    is_valid.then_some(lanes)
}
