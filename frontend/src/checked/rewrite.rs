//! Writes a function anew, with bounds on its pointers and a test at each access that is not proved.

use std::collections::{BTreeMap, HashMap};

use super::Processor;
use super::arithmetic::{can_overflow, can_trap, safe_divisor, saturate, wrapped};
use super::context::{self, frozen};
use super::gaps::reads_fourth_lane;
use super::pointers::{Bounded, Site, word};
use super::proof::{Findings, Known};
use super::reach::Reach;
use super::report::{Action, Legend, RECORD_BYTES, ZEROS};
use super::types::Types;
use crate::builtins::Builtin;
use crate::ir::{Body, Expr, ExprKind, Loop, Program, Stmt};
use crate::operator::Op;
use crate::source::Pos;
use crate::types::{BOOL, Space, Ty, ULONG};

/// A larger struct is read into a temporary, so that it counts towards the limit on private memory.
const LARGE: u64 = 256;

pub struct Rewriter<'a> {
    pub source: &'a Program,
    pub program: &'a mut Program,
    pub types: &'a Types,
    pub findings: &'a Findings,
    pub processor: Processor,
    /// What is known no later than this is taken for granted.
    pub trusts: Known,
    pub legend: &'a mut Legend,
    /// A kernel's pointer parameters that never change.
    pub arguments: HashMap<usize, Bounded>,
    pub temporaries: Vec<usize>,
    /// Each access through a pointer, and whether it is tested.
    pub accesses: Vec<(Pos, bool)>,
}

/// Where `a[i]` or `*(a + i)` has its `a`.
fn start(expr: &Expr) -> Pos {
    match &expr.kind {
        ExprKind::Deref(of)
        | ExprKind::Cast(of)
        | ExprKind::Member(of, _)
        | ExprKind::Lane(of, _) => start(of),
        ExprKind::Binary(_, a, b) => start(if b.ty.is_pointer() { b } else { a }),
        _ => expr.pos,
    }
}

/// The variable, dereference or value that this is a part of.
fn whole(expr: &Expr) -> &Expr {
    match &expr.kind {
        ExprKind::Member(of, _) | ExprKind::Lane(of, _) | ExprKind::Swizzle(of, _) => whole(of),
        _ => expr,
    }
}

fn index_has_effects(part: &Expr) -> bool {
    match &part.kind {
        ExprKind::Lane(of, index) => index.has_effects || index_has_effects(of),
        ExprKind::Member(of, _) | ExprKind::Swizzle(of, _) => index_has_effects(of),
        _ => false,
    }
}

impl Rewriter<'_> {
    pub fn body(&mut self, body: &Body) -> Body {
        let statements: Vec<Stmt> = self.block(&body.statements);
        Body {
            statements,
            tokens: body.tokens.clone(),
            temporaries: [&body.temporaries[..], &self.temporaries].concat(),
            locals: body.locals.clone(),
            labels: body.labels.clone(),
        }
    }

    fn block(&mut self, statements: &[Stmt]) -> Vec<Stmt> {
        statements.iter().map(|own| self.statement(own)).collect()
    }

    fn optional(&mut self, expr: &Option<Expr>) -> Option<Expr> {
        expr.as_ref().map(|own| self.value(own))
    }

    fn statement(&mut self, statement: &Stmt) -> Stmt {
        match statement {
            Stmt::Expr(expr) => Stmt::Expr(self.value(expr)),
            Stmt::Declare(id, value) => Stmt::Declare(*id, self.optional(value)),
            Stmt::Block(inner) => Stmt::Block(self.block(inner)),
            Stmt::If(test, then, otherwise) => {
                Stmt::If(self.value(test), self.block(then), self.block(otherwise))
            }
            Stmt::Loop(own) => Stmt::Loop(Box::new(Loop {
                test: self.optional(&own.test),
                body: self.block(&own.body),
                step: self.optional(&own.step),
                most_turns: self.findings.most_turns(own),
                ..**own
            })),
            // It may become an index into a table of jumps.
            Stmt::Switch(value, body) => {
                Stmt::Switch(frozen(self.value(value)).cast(&value.ty), self.block(body))
            }
            Stmt::Return(value) => Stmt::Return(self.optional(value)),
            other => other.clone(),
        }
    }

    pub(super) fn spill(&mut self, value: Expr, before: &mut Vec<Expr>) -> Expr {
        if value.is_literal() {
            return value;
        }
        let id: usize = self.program.add_mutable("", value.ty.clone());
        self.temporaries.push(id);
        let temporary: Expr = self.program.variable(id, value.pos);
        before.push(temporary.clone().assigned(value));
        temporary
    }

    pub(super) fn value(&mut self, expr: &Expr) -> Expr {
        let (mut before, size_type) = (Vec::new(), self.types.records.size_type());
        let makes_pointer: bool = match &expr.kind {
            ExprKind::Variable(id) => self.arguments.contains_key(id),
            ExprKind::Cast(_) | ExprKind::AddressOf(_) | ExprKind::Binary(..) => {
                expr.ty.is_pointer()
            }
            _ => false,
        };
        let value: Expr = match &expr.kind {
            _ if makes_pointer => self
                .pointer(expr, &mut before)
                .packed(self.types.lower(&expr.ty), expr.pos),
            ExprKind::Cast(of) if of.ty.is_pointer() && expr.ty == BOOL => {
                self.pointer(of, &mut before).truth()
            }
            ExprKind::Cast(of) if of.ty.is_pointer() => self
                .pointer(of, &mut before)
                .number(&size_type)
                .cast(&expr.ty),
            ExprKind::Binary(op, a, b) if a.ty.is_pointer() => {
                self.relation(*op, [a, b], &expr.ty, &mut before)
            }
            ExprKind::Assign(target, value) => {
                let mut value: Expr = self.value(value);
                // C has no comma expression that gives an array, and nothing uses this one's value.
                if let (ExprKind::Sequence(all), Ty::Array(..)) = (&mut value.kind, &expr.ty) {
                    let last: Expr = all.pop().expect("a sequence has a value");
                    all.push(self.plain(target).assigned(last));
                    return Expr::int(0, expr.pos).after(std::mem::take(all));
                }
                self.part(target, Some(value), &mut before)
            }
            _ if reads_fourth_lane(expr) => self.with_fourth_lane(expr),
            ExprKind::Deref(_)
            | ExprKind::Member(..)
            | ExprKind::Lane(..)
            | ExprKind::Swizzle(..) => self.part(expr, None, &mut before),
            ExprKind::Builtin(builtin, arguments)
                if arguments.iter().any(|own| own.ty.is_pointer()) =>
            {
                self.builtin(expr, builtin, arguments, &mut before)
            }
            ExprKind::Binary(op, a, b) if can_trap(expr) => {
                let [a, b] = [a, b].map(|own| {
                    let own: Expr = self.value(own);
                    self.spill(own, &mut before)
                });
                let divisor: Expr = safe_divisor(&a, b);
                a.binary(*op, divisor)
            }
            _ if can_overflow(expr) && self.findings.is_exact(expr) > self.trusts => {
                wrapped(self.plain(expr))
            }
            _ => self.plain(expr),
        };
        let is_in_memory: bool = match expr.kind {
            ExprKind::Variable(id) => !self.source.variables[id].is_unaliased(),
            _ => matches!(expr.kind, ExprKind::Deref(_) | ExprKind::Member(..)),
        };
        // Its byte may hold anything, and a compiler would multiply by that in place of a choice.
        match expr.ty == BOOL && is_in_memory {
            true => frozen(value).cast(&BOOL).after(before),
            false => value.after(before),
        }
    }

    /// The same kind of expression, on the new operands.
    pub(super) fn plain(&mut self, expr: &Expr) -> Expr {
        use ExprKind::*;
        let mut operands = (expr.kind.operands().into_iter()).map(|own| self.value(own));
        let mut next = || operands.next().expect("as many as it had");
        let kind: ExprKind = match &expr.kind {
            Negate(_) => Negate(next().into()),
            Cast(_) => Cast(next().into()),
            Binary(op, ..) => Binary(*op, next().into(), next().into()),
            Conditional(_) => Conditional([next(), next(), next()].into()),
            Sequence(_) => Sequence(operands.collect()),
            Vector(_) => Vector(operands.collect()),
            Aggregate(all) => Aggregate(BTreeMap::from_iter(all.keys().copied().zip(operands))),
            Call(id, _) => Call(*id, operands.collect()),
            Builtin(builtin, _) => Builtin(builtin.clone(), operands.collect()),
            Variable(id) => return self.program.variable(*id, expr.pos),
            Integer(_) | Float(_) | String(_) => expr.kind.clone(),
            _ => unreachable!("`value` deals with the others"),
        };
        let mut new: Expr = Expr::new(kind, self.types.lower(&expr.ty), expr.pos);
        saturate(&mut new);
        new
    }

    /// A comparison or difference of pointers, which may point anywhere.
    fn relation(&mut self, op: Op, both: [&Expr; 2], ty: &Ty, before: &mut Vec<Expr>) -> Expr {
        let size: u64 = self.types.size(both[0].ty.pointee().0);
        let has_null: bool = both.iter().any(|own| own.is_null_pointer());
        let [a, b] = both.map(|own| self.pointer(own, before));
        if has_null && matches!(op, Op::Eq | Op::Ne) {
            return a.truth().cast(ty).binary(op, b.truth().cast(ty));
        }
        let [a, b] = [a, b].map(|own| own.number(&self.types.records.size_type()));
        match op {
            Op::Sub => {
                let size: Expr = Expr::constant(size.max(1).into(), ty, a.pos);
                a.binary(op, b).cast(ty).binary(Op::Div, size)
            }
            _ => a.binary(op, b),
        }
    }

    /// Reads a place or a part of a value, or else assigns to a place.
    fn part(&mut self, part: &Expr, mut value: Option<Expr>, before: &mut Vec<Expr>) -> Expr {
        let whole: &Expr = whole(part);
        // A lane's index comes last, and could change what the rest was computed from.
        let is_disturbed: bool = index_has_effects(part);
        let (mut base, test) = match &whole.kind {
            ExprKind::Deref(pointer) => {
                value = value.map(|own| self.spill(own, before));
                let (address, test) = self.memory(part, pointer, value.is_some(), before);
                let mut keep = |own: Expr| match is_disturbed {
                    true => self.spill(own, before),
                    false => own,
                };
                (keep(address).pointee(), test.map(keep))
            }
            ExprKind::Variable(_) => (self.plain(whole), None),
            _ if whole.has_effects || is_disturbed => {
                let value: Expr = self.value(whole);
                (self.spill(value, before), None)
            }
            _ => (self.value(whole), None),
        };
        if value.is_none() && self.types.overlaps_gap(part) {
            base = self.hidden(base, before);
        }
        let place: Expr = self.within(part, base, before);
        let zero = |of: &Expr| Expr::zero(&of.ty, of.pos);
        let is_large = value.is_none()
            && matches!(part.ty, Ty::Record(_))
            && self.types.size(&part.ty) > LARGE;
        let result: Expr = match (value, test) {
            (Some(value), Some(test)) => test.choose(place.assigned(value.clone()), value),
            (Some(value), None) => place.assigned(value),
            (None, Some(test)) => test.choose(place.clone(), zero(&place)),
            (None, None) => place,
        };
        match is_large {
            true => self.spill(result, before),
            false => result,
        }
    }

    /// The same part of another whole.
    fn within(&mut self, part: &Expr, whole: Expr, before: &mut Vec<Expr>) -> Expr {
        let kind: ExprKind = match &part.kind {
            ExprKind::Member(of, index) => {
                ExprKind::Member(self.within(of, whole, before).into(), *index)
            }
            ExprKind::Swizzle(of, lanes) => {
                ExprKind::Swizzle(self.within(of, whole, before).into(), lanes.clone())
            }
            ExprKind::Lane(of, index) => {
                let vector: Expr = self.within(of, whole, before);
                ExprKind::Lane(vector.into(), self.lane(part, &of.ty, index, before).into())
            }
            _ => return whole,
        };
        Expr::new(kind, self.types.lower(&part.ty), part.pos).at(part.place)
    }

    fn lane(&mut self, lane: &Expr, vector: &Ty, index: &Expr, before: &mut Vec<Expr>) -> Expr {
        let (width, pos) = (vector.width(), start(lane));
        let is_named: bool = index.literal_lane(vector).is_some();
        let index: Expr = self.value(index);
        if is_named || self.findings.is_inside(lane) <= self.trusts {
            return index;
        }
        self.accesses.push((pos, true));
        let index: Expr = self.spill(frozen(index), before);
        let arguments: Vec<Expr> = vec![
            index.clone().binary(Op::Lt, word(width.into(), pos)),
            word(self.legend.site(pos, Action::Lane).into(), pos),
            word(0, pos),
            index.clone(),
            word(width.into(), pos),
        ];
        let test: Expr = context::call(self.program, "allows", arguments, pos);
        self.spill(test.choose(index, word(0, pos)), before)
    }

    /// The same as [`Self::access`], for a part of what a pointer points to.
    fn memory(
        &mut self,
        part: &Expr,
        through: &Expr,
        writes: bool,
        before: &mut Vec<Expr>,
    ) -> (Expr, Option<Expr>) {
        let (place, pointer) = (whole(part), self.pointer(through, before));
        let site = Site {
            pos: start(place),
            writes,
            bytes: self.types.size(&place.ty),
            align: self.types.align(&place.ty),
            copies_struct: self.types.lower(&part.ty).is_aggregate(),
        };
        self.access(place, pointer, &through.ty, site, before)
    }

    /// The address as a plain pointer, and the test that must pass before it is used.
    fn access(
        &mut self,
        access: &Expr,
        mut pointer: Bounded,
        ty: &Ty,
        site: Site,
        before: &mut Vec<Expr>,
    ) -> (Expr, Option<Expr>) {
        let (to, at) = ty.pointee();
        let plain: Ty = self.types.lower(to).pointer(at);
        let is_tested: bool = self.findings.is_inside(access) > self.trusts;
        self.accesses.push((site.pos, is_tested));
        let test: Option<Expr> = is_tested.then(|| self.allows(&mut pointer, ty, site, before));
        let fits_zeros: bool = site.bytes <= RECORD_BYTES as u64 - ZEROS;
        match (at.space, test) {
            // Loads that no branch divides are in flight together.
            (Space::Global, Some(test)) if !site.writes && fits_zeros => {
                let zeros: Expr = context::call(self.program, "zeros", Vec::new(), site.pos);
                let address: Expr = self.spill(test.choose(pointer.address(), zeros), before);
                (address.cast(&plain), None)
            }
            (_, test) if site.copies_struct => (self.for_copy(pointer).cast(&plain), test),
            (_, test) => (pointer.address().cast(&plain), test),
        }
    }

    /// The address at which a struct is copied. rusticl 22 crashes if it can follow that back to a pointer
    /// to bytes. A number hides it, but also the address space, which a GPU's fast accesses need.
    pub(super) fn for_copy(&self, pointer: Bounded) -> Expr {
        let is_private: bool = pointer.base.ty.pointee().1.space == Space::Private;
        match is_private || matches!(self.processor, Processor::Cpu(_)) {
            true => pointer.number(&self.types.records.size_type()),
            false => pointer.address(),
        }
    }

    fn builtin(
        &mut self,
        call: &Expr,
        builtin: &Builtin,
        arguments: &[Expr],
        before: &mut Vec<Expr>,
    ) -> Expr {
        let made = |arguments: Vec<Expr>| {
            Expr::builtin(builtin.clone(), arguments, call.ty.clone(), call.pos)
        };
        let Some(reach) = Reach::of(builtin, arguments, &call.ty, &self.source.records) else {
            // The pointers of a `printf` are string literals.
            let kept = |own: &Expr| match own.ty.is_pointer() {
                true => own.clone(),
                false => self.value(own),
            };
            return made(arguments.iter().map(kept).collect());
        };
        let (mut passed, mut pointer) = (Vec::new(), None);
        for argument in arguments {
            let value: Expr = match argument.ty.is_pointer() {
                true => pointer.insert(self.pointer(argument, before)).base.clone(),
                false => {
                    let value: Expr = self.value(argument);
                    self.spill(value, before)
                }
            };
            passed.push(value);
        }
        let mut pointer: Bounded = pointer.expect("it has a reach");
        if let Some(index) = reach.index {
            let zero: Expr = Expr::zero(&passed[index].ty, call.pos);
            let index: Expr = std::mem::replace(&mut passed[index], zero);
            pointer = self.moved(pointer, index.cast(&ULONG), reach.bytes, before);
        }
        let site = Site {
            pos: call.pos,
            writes: reach.writes,
            bytes: reach.bytes,
            align: reach.align,
            copies_struct: false,
        };
        let test: Option<Expr>;
        (passed[reach.pointer], test) =
            self.access(call, pointer, &arguments[reach.pointer].ty, site, before);
        match test {
            Some(test) => test.choose(made(passed), Expr::zero(&call.ty, call.pos)),
            None => made(passed),
        }
    }
}
