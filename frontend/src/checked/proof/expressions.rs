//! What is known of each kind of expression, and of the accesses in it.

use super::launch::Input;
use super::span::{FAR, Operator};
use super::terms::{Atom, Number, Sum};
use super::values::{Pointer, Value, joined};
use super::walk::{Concern, Walk, counts, key};
use crate::builtins::Builtin;
use crate::checked::arithmetic::can_overflow;
use crate::checked::reach::Reach;
use crate::ir::{Expr, ExprKind};
use crate::operator::Op;
use crate::types::{BOOL, Scalar, Space, Ty};

fn integer_type(ty: &Ty) -> Option<Scalar> {
    ty.lanes().filter(|_| counts(ty)).map(|own| own.0)
}

impl Walk<'_> {
    pub(super) fn value(&mut self, expr: &Expr) -> Value {
        if !self.spend(1) {
            return Value::Unknown;
        }
        let value: Option<Value> = self.known(expr);
        if can_overflow(expr) {
            let number: Option<Number> = value.clone().and_then(Value::number);
            self.visit(
                Concern::Overflow,
                key(expr),
                number.and_then(|own| own.basis),
            );
        }
        value.unwrap_or(Value::Unknown)
    }

    /// It gives up only after it has been through all the operands.
    fn known(&mut self, expr: &Expr) -> Option<Value> {
        Some(match &expr.kind {
            ExprKind::Integer(value) => {
                let is_near = |own: &i64| -FAR < *own && *own < FAR;
                Value::Number(Sum::of(i64::try_from(*value).ok().filter(is_near)?).into())
            }
            ExprKind::Variable(id) => self.state.variables.get(id)?.clone(),
            ExprKind::Negate(of) => {
                let of: Number = self.value(of).number()?;
                let (zero, ty) = (Sum::default().into(), integer_type(&expr.ty)?);
                self.at().binary(Op::Sub, &zero, &of, ty).into()
            }
            ExprKind::Binary(op, a, b) if op.is_logical() && !expr.ty.is_vector() => {
                let (first, is_and) = (self.value(a).facts(), *op == Op::And);
                let arms = self.branch(&first, |walk, is_true| match is_true == is_and {
                    true => walk.value(b),
                    false => Value::Unknown,
                });
                joined(first, arms[usize::from(is_and)].0.clone().facts(), is_and)
            }
            ExprKind::Binary(op, a, b) => {
                let operands = (self.value(a), self.value(b));
                self.binary(*op, operands, &expr.ty)?
            }
            ExprKind::Assign(target, value) => {
                let value: Value = self.value(value);
                self.value(target);
                match (&target.kind, target.root()) {
                    (ExprKind::Variable(id), _) if self.is_private(*id) => {
                        self.set(*id, value.clone())
                    }
                    (_, Some(id)) => self.set(id, Value::Unknown),
                    _ => {}
                }
                value
            }
            ExprKind::Conditional(all) => {
                let facts = self.value(&all[0]).facts();
                let arms = self.branch(&facts, |walk, is_true| {
                    walk.value(&all[2 - usize::from(is_true)])
                });
                self.at().either(arms.into())
            }
            ExprKind::Sequence(all) => all.iter().fold(Value::Unknown, |_, own| self.value(own)),
            ExprKind::Cast(of) if !matches!(of.ty, Ty::Array(..)) => match self.value(of) {
                value if expr.ty == BOOL => Value::Test(value.facts()),
                pointer @ Value::Pointer(_) if expr.ty.is_pointer() => {
                    let (from, to) = (of.ty.pointee().0, expr.ty.pointee().0);
                    let has_gaps: bool = self.types.has_gaps(from) || self.types.has_gaps(to);
                    (from == to || !has_gaps).then_some(pointer)?
                }
                test @ Value::Test(_) if counts(&expr.ty) => test,
                value => {
                    let (of, ty) = (value.number()?, integer_type(&expr.ty)?);
                    Value::Number(self.at().fitted(of.sum.clone(), ty, &[&of]))
                }
            },
            ExprKind::Cast(of) | ExprKind::AddressOf(of) => {
                self.address(of, self.types.confines(expr)).into()
            }
            ExprKind::Deref(pointer) => {
                let value: Option<Pointer> = self.value(pointer).pointer();
                let (bytes, align) = (self.types.size(&expr.ty), self.types.align(&expr.ty));
                self.access(expr, value, &pointer.ty, bytes, align);
                Value::Unknown
            }
            ExprKind::Member(of, index) => {
                let Value::Argument(param, offset) = self.value(of) else {
                    return None;
                };
                let within = self.program.records.field(&of.ty, *index).offset as usize;
                self.argument(param, offset + within, &expr.ty)
            }
            ExprKind::Lane(of, index) => {
                let (vector, lane) = (self.value(of), self.value(index).number());
                let (ty, width) = of.ty.lanes().expect("a vector");
                let basis = lane.map(|lane| self.at().lane(&lane, width));
                self.visit(Concern::Access, key(expr), basis);
                let lane: i128 = index
                    .integer()
                    .filter(|own| (0..width.into()).contains(own))?;
                let Value::Argument(param, offset) = vector else {
                    return None;
                };
                self.argument(param, offset + lane as usize * ty.size() as usize, &expr.ty)
            }
            ExprKind::Call(id, arguments) => {
                let arguments = arguments.iter().map(|own| self.value(own)).collect();
                self.call(*id, arguments)
            }
            ExprKind::Builtin(builtin, arguments) => {
                let values: Vec<Value> = arguments.iter().map(|own| self.value(own)).collect();
                match Reach::of(builtin, arguments, &expr.ty, &self.program.records) {
                    Some(reach) => self.reach(expr, &reach, &arguments[reach.pointer].ty, &values),
                    None => return self.builtin(builtin, values, &expr.ty).map(Value::Number),
                }
                Value::Unknown
            }
            kind => {
                kind.operands()
                    .into_iter()
                    .for_each(|own| _ = self.value(own));
                Value::Unknown
            }
        })
    }

    fn is_private(&self, id: usize) -> bool {
        self.program.variables[id].qualifiers.space == Space::Private
    }

    fn binary(&mut self, op: Op, operands: (Value, Value), ty: &Ty) -> Option<Value> {
        Some(match operands {
            (Value::Pointer(pointer), Value::Number(index))
            | (Value::Number(index), Value::Pointer(pointer)) => {
                let size = self.types.size(ty.pointee().0) as i64;
                let times: i64 = if op == Op::Sub { -size } else { size };
                self.at().moved(*pointer, times, &index).into()
            }
            (Value::Test(a), Value::Test(b)) if matches!(op, Op::BitAnd | Op::BitOr) => {
                joined(a, b, op == Op::BitAnd)
            }
            (Value::Test([no, yes]), Value::Number(zero)) if zero == Sum::default().into() => {
                match op {
                    Op::Eq => Value::Test([yes, no]),
                    Op::Ne => Value::Test([no, yes]),
                    _ => return None,
                }
            }
            (Value::Number(a), Value::Number(b)) if op.compares() => {
                self.at().compare(op, &a, &b)?
            }
            (Value::Number(a), Value::Number(b)) => {
                self.at().binary(op, &a, &b, integer_type(ty)?).into()
            }
            _ => return None,
        })
    }

    fn builtin(&mut self, builtin: &Builtin, arguments: Vec<Value>, ty: &Ty) -> Option<Number> {
        let numbers = arguments.into_iter().map(Value::number);
        let (numbers, ty): (Vec<Number>, Scalar) =
            (numbers.collect::<Option<_>>()?, integer_type(ty)?);
        let input: fn(usize) -> Input = match (builtin.name, &numbers[..]) {
            ("min", [a, b]) => return self.at().extreme(Operator::Min, a, b),
            ("max", [a, b]) => return self.at().extreme(Operator::Max, a, b),
            ("clamp", [x, low, high]) => return self.at().clamp(x, low, high),
            ("get_global_id", _) => Input::GlobalId,
            ("get_local_id", _) => Input::LocalId,
            ("get_group_id", _) => Input::GroupId,
            ("get_global_size", _) => Input::GlobalSize,
            ("get_local_size", _) => Input::LocalSize,
            ("get_num_groups", _) => Input::Groups,
            _ => return None,
        };
        let axis = numbers[0]
            .sum
            .as_constant()
            .filter(|axis| (0..3).contains(axis))? as usize;
        let required = self.program.kernels[self.kernel].signature.required_group;
        let sum: Sum = match (input(axis), required.map(|size| size[axis] as i64)) {
            (Input::LocalSize(_), Some(size)) => Sum::of(size),
            (Input::LocalId(_), Some(size)) => self.terms.shared(Atom::LocalId(axis, size))?,
            (input, _) => self.terms.input(input),
        };
        Some(self.at().fitted(sum, ty, &[&numbers[0]]))
    }

    fn reach(&mut self, call: &Expr, reach: &Reach, ty: &Ty, arguments: &[Value]) {
        let mut pointer: Option<Pointer> = arguments[reach.pointer].clone().pointer();
        if let Some(index) = reach.index {
            let both = pointer.zip(arguments[index].clone().number());
            pointer = both.and_then(|(own, by)| self.at().moved(own, reach.bytes as i64, &by));
        }
        self.access(call, pointer, ty, reach.bytes, reach.align);
    }

    fn access(&mut self, site: &Expr, pointer: Option<Pointer>, ty: &Ty, bytes: u64, align: u64) {
        let align: Option<u64> = (align > self.types.sure_alignment(ty)).then_some(align);
        let basis = pointer.and_then(|own| self.at().access(&own, bytes, align));
        self.visit(Concern::Access, key(site), basis);
    }

    fn address(&mut self, place: &Expr, is_confined: bool) -> Option<Pointer> {
        let (whole, within) = self.types.whole(place);
        let bytes: u64 = self.types.size(&whole.ty);
        let declared: u64 = match whole.kind {
            ExprKind::Variable(id)
                if self.program.variables[id].qualifiers.space == Space::Local =>
            {
                self.program.variables[id].align
            }
            _ => 0,
        };
        let mut pointer: Pointer = match &whole.kind {
            ExprKind::Deref(pointer) => self.value(pointer).pointer()?,
            _ => Pointer {
                offset: Sum::default().into(),
                start: Sum::default(),
                size: Sum::of(bytes as i64),
                alignment: Sum::of(self.types.align(&whole.ty).max(declared) as i64),
            },
        };
        let offset: Sum = pointer.offset.sum.plus(1, &Sum::of(within as i64))?;
        if self.types.overlaps_gap(place) {
            return None;
        }
        let is_member: bool = matches!(place.kind, ExprKind::Member(..));
        if is_confined || is_member && self.types.has_gaps(&whole.ty) {
            pointer.offset.basis = Some(self.at().access(&pointer, bytes, None)?);
            pointer.start = offset.clone();
            pointer.size = Sum::of(self.types.size(&place.ty) as i64);
        }
        pointer.offset.sum = offset;
        Some(pointer)
    }
}
