//! Pointers with their bounds: where they come from, and the test of an access through one.

use super::context::{self, frozen};
use super::report::Action;
use super::rewrite::Rewriter;
use super::types::bytes_in;
use crate::ir::{Expr, ExprKind};
use crate::operator::Op;
use crate::source::Pos;
use crate::types::{BOOL, Space, Ty, UINT, ULONG};

/// It points `offset` bytes from `base`, and may reach `size` bytes from `start`. No part has an effect.
#[derive(Clone)]
pub struct Bounded {
    pub base: Expr,
    pub offset: Expr,
    pub start: Expr,
    pub size: Expr,
    /// Its number in the legend.
    pub object: Expr,
}

pub fn word(value: u64, pos: Pos) -> Expr {
    Expr::constant(value.into(), &ULONG, pos)
}

fn plus(a: Expr, b: Expr) -> Expr {
    match (a.integer(), b.integer()) {
        (Some(0), _) => b,
        (_, Some(0)) => a,
        _ => Expr::fold(Op::Add, &a, &b, &ULONG).unwrap_or_else(|| a.binary(Op::Add, b)),
    }
}

fn and(a: Expr, b: Expr) -> Expr {
    a.binary(Op::BitAnd, b)
}

fn is_zero(value: Expr) -> Expr {
    let pos: Pos = value.pos;
    value.binary(Op::Eq, word(0, pos))
}

impl Bounded {
    /// All of some memory.
    pub fn whole(base: Expr, size: Expr, object: u32) -> Self {
        let (pos, space) = (base.pos, base.ty.pointee().1.space);
        Self {
            base: base.cast(&bytes_in(space)),
            offset: word(0, pos),
            start: word(0, pos),
            size,
            object: Expr::constant(object.into(), &UINT, pos),
        }
    }

    /// From a struct that can be read more than once.
    fn unpacked(record: &Expr, space: Space) -> Self {
        let member = |index: usize, ty: Ty| record.clone().member(index, ty);
        Self {
            base: member(0, bytes_in(space)),
            offset: member(1, ULONG),
            start: member(2, ULONG),
            size: member(3, ULONG),
            object: member(4, UINT),
        }
    }

    pub fn packed(self, record: Ty, pos: Pos) -> Expr {
        let members = [self.base, self.offset, self.start, self.size, self.object];
        Expr::new(
            ExprKind::Aggregate((0..).zip(members).collect()),
            record,
            pos,
        )
    }

    /// Only for an offset that is known to be inside.
    pub fn address(&self) -> Expr {
        match self.offset.integer() {
            Some(0) => self.base.clone(),
            _ => self.base.clone().binary(Op::Add, self.offset.clone()),
        }
    }

    /// Whether it is not null. On some devices a variable lies at address 0.
    pub fn truth(self) -> Expr {
        match self.base.ty.pointee().1.space {
            Space::Global | Space::Constant => self.base.cast(&BOOL),
            Space::Private | Space::Local => self.object.cast(&BOOL),
        }
    }

    /// Where it points, as a `size_t`.
    pub fn number(self, size_type: &Ty) -> Expr {
        plus(self.base.cast(size_type).cast(&ULONG), self.offset).cast(size_type)
    }

    fn within(&self) -> Expr {
        match self.start.integer() {
            Some(0) => self.offset.clone(),
            _ => self.offset.clone().binary(Op::Sub, self.start.clone()),
        }
    }
}

impl Rewriter<'_> {
    /// `before` gets what must be evaluated first.
    pub(super) fn pointer(&mut self, expr: &Expr, before: &mut Vec<Expr>) -> Bounded {
        let (pos, space) = (expr.pos, expr.ty.pointee().1.space);
        match &expr.kind {
            _ if expr.is_null_pointer() => {
                Bounded::whole(Expr::zero(&bytes_in(space), pos), word(0, pos), 0)
            }
            ExprKind::Variable(id) if self.arguments.contains_key(id) => self.arguments[id].clone(),
            ExprKind::Variable(_) if !expr.is_volatile() => {
                Bounded::unpacked(&self.plain(expr), space)
            }
            ExprKind::Cast(of) if of.ty.is_pointer() => self.pointer(of, before),
            ExprKind::Cast(place) | ExprKind::AddressOf(place) => {
                self.address(place, self.types.confines(expr), before)
            }
            ExprKind::Binary(op, a, b) => {
                let (pointer, index) = if a.ty.is_pointer() { (a, b) } else { (b, a) };
                let pointer: Bounded = self.pointer(pointer, before);
                let size: u64 = self.types.size(expr.ty.pointee().0);
                let size: u64 = if *op == Op::Sub {
                    size.wrapping_neg()
                } else {
                    size
                };
                let index: Expr = self.value(index);
                self.moved(pointer, index, size, before)
            }
            ExprKind::Sequence(all) => {
                let (last, first) = all.split_last().expect("a sequence has a value");
                before.extend(first.iter().map(|own| self.value(own)));
                self.pointer(last, before)
            }
            _ => {
                let value: Expr = self.value(expr);
                Bounded::unpacked(&self.spill(value, before), space)
            }
        }
    }

    pub(super) fn moved(
        &mut self,
        pointer: Bounded,
        mut index: Expr,
        size: u64,
        before: &mut Vec<Expr>,
    ) -> Bounded {
        if index.has_effects || index.any(&mut Expr::is_volatile) {
            index = self.spill(index, before);
        }
        let (index, size) = (index.cast(&ULONG), word(size, pointer.base.pos));
        let bytes: Expr = Expr::fold(Op::Mul, &index, &size, &ULONG)
            .unwrap_or_else(|| index.binary(Op::Mul, size));
        let offset: Expr = plus(pointer.offset, bytes);
        Bounded { offset, ..pointer }
    }

    /// The number of a variable or member of this type in the legend.
    pub(super) fn object(&mut self, name: &str, mut ty: &Ty) -> u32 {
        while let Ty::Array(element, _) = ty {
            ty = element;
        }
        self.legend.object(name, self.types.size(ty))
    }

    fn address(&mut self, place: &Expr, is_confined: bool, before: &mut Vec<Expr>) -> Bounded {
        let ((whole, within), pos) = (self.types.whole(place), place.pos);
        let mut pointer: Bounded = match &whole.kind {
            ExprKind::Deref(through) => self.pointer(through, before),
            _ => self.variable_address(whole),
        };
        let (mut start, mut is_inside) = (word(0, pos), None);
        if let (ExprKind::Deref(through), true) = (&whole.kind, is_confined) {
            pointer.offset = self.spill(pointer.offset.take(), before);
            start = self.spill(frozen(pointer.offset.clone()), before);
            let tested = Bounded {
                offset: start.clone(),
                ..pointer.clone()
            };
            let test: Expr = self.is_inside(&tested, &through.ty, self.types.size(&whole.ty), 1);
            is_inside = Some(self.spill(test, before));
        }
        pointer.offset = plus(pointer.offset, word(within, pos));
        let ExprKind::Member(of, index) = &place.kind else {
            return pointer;
        };
        if !is_confined {
            return pointer;
        }
        let object: u32 = self.object(&self.types.records.field(&of.ty, *index).name, &place.ty);
        let types = self.types;
        let mut narrow = |own: Expr, outer: Expr| match &is_inside {
            Some(test) => self.spill(test.clone().choose(own, outer), before),
            None => own,
        };
        // From outside, an index could lead back in. That is harmless unless there are pointers.
        let size: Expr = match types.records.holds_pointer(&whole.ty) {
            true => word(0, pos),
            false => pointer.size,
        };
        Bounded {
            start: narrow(plus(start, word(within, pos)), pointer.start),
            size: narrow(word(types.size(&place.ty), pos), size),
            object: narrow(Expr::constant(object.into(), &UINT, pos), pointer.object),
            ..pointer
        }
    }

    fn variable_address(&mut self, variable: &Expr) -> Bounded {
        let (id, pos) = (
            variable.root().expect("no other place has an address"),
            variable.pos,
        );
        let own = &self.source.variables[id];
        let (object, size) = (self.object(&own.name, &own.ty), self.types.size(&own.ty));
        self.program.variables[id].is_addressed = true;
        let variable: Expr = self.program.variable(id, pos);
        let base: Expr = match variable.ty.clone() {
            Ty::Array(element, _) => variable.cast(&Ty::Pointer(element, own.qualifiers)),
            _ => variable.address(),
        };
        Bounded::whole(base, word(size, pos), object)
    }

    /// The offset is evaluated more than once. `ty` is the pointer's in the source.
    fn is_inside(&self, pointer: &Bounded, ty: &Ty, bytes: u64, align: u64) -> Expr {
        let (pos, size) = (pointer.offset.pos, &pointer.size);
        let has_room: Expr = size.clone().binary(Op::Ge, word(bytes, pos));
        let last: Expr = size.clone().binary(Op::Sub, word(bytes, pos));
        let mut test: Expr = and(has_room, pointer.within().binary(Op::Le, last));
        if align > self.types.sure_alignment(ty) {
            let address: Expr = pointer.clone().number(&self.types.records.size_type());
            test = and(
                test,
                is_zero(and(address.cast(&ULONG), word(align - 1, pos))),
            );
        }
        // An offset that has wrapped could point into the middle of a pointer.
        if self.types.records.holds_pointer(ty.pointee().0) {
            test = and(
                test,
                is_zero(pointer.within().binary(Op::Rem, word(bytes, pos))),
            );
        }
        test.cast(&BOOL)
    }

    /// Whether an access may go ahead. If not, that is the work-item's fault.
    pub(super) fn allows(
        &mut self,
        pointer: &mut Bounded,
        ty: &Ty,
        site: Site,
        before: &mut Vec<Expr>,
    ) -> Expr {
        let action: Action = match site.writes {
            true => Action::Write(site.bytes),
            false => Action::Read(site.bytes),
        };
        pointer.offset = self.spill(frozen(pointer.offset.take()), before);
        let arguments: Vec<Expr> = vec![
            self.is_inside(pointer, ty, site.bytes, site.align),
            word(self.legend.site(site.pos, action).into(), site.pos),
            pointer.object.clone(),
            pointer.within(),
            pointer.size.clone(),
        ];
        context::call(self.program, "allows", arguments, site.pos)
    }
}

/// An access through a pointer.
#[derive(Clone, Copy)]
pub struct Site {
    pub pos: Pos,
    pub writes: bool,
    pub bytes: u64,
    pub align: u64,
    pub copies_struct: bool,
}
