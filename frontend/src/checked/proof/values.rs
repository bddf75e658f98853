//! What is known of the value of an expression, and arithmetic on that.

use super::launch::Input;
use super::span::{FAR, Operator, Span};
use super::terms::{Atom, Claim, Fact, Number, Scope, Sum, Terms, at_least, span_of};
use crate::operator::Op;
use crate::types::Scalar;

/// More facts than this, in one test, are disregarded.
const MOST_FACTS: usize = 32;

#[derive(Clone, PartialEq)]
pub enum Value {
    /// As is all that comes from memory.
    Unknown,
    Number(Number),
    /// 0 or 1, with what follows from each.
    Test([Vec<Fact>; 2]),
    Pointer(Box<Pointer>),
    /// A struct or vector at this offset in a kernel's parameter.
    Argument(usize, usize),
}

/// In bytes from the start of a parameter's memory or of a variable.
#[derive(Clone, PartialEq)]
pub struct Pointer {
    pub offset: Number,
    /// What it may reach.
    pub start: Sum,
    pub size: Sum,
    /// Of the memory.
    pub alignment: Sum,
}

impl Value {
    pub fn number(self) -> Option<Number> {
        match self {
            Self::Number(number) => Some(number),
            _ => None,
        }
    }

    pub fn pointer(self) -> Option<Pointer> {
        match self {
            Self::Pointer(pointer) => Some(*pointer),
            _ => None,
        }
    }

    /// What follows if it is false, and if it is true.
    pub fn facts(self) -> [Vec<Fact>; 2] {
        match self {
            Self::Test(facts) => facts,
            Self::Number(own) => compare(Op::Ne, &own.sum, own.basis).unwrap_or_default(),
            _ => Default::default(),
        }
    }
}

impl From<Option<Number>> for Value {
    fn from(number: Option<Number>) -> Self {
        number.map_or(Self::Unknown, Self::Number)
    }
}

impl From<Option<Pointer>> for Value {
    fn from(pointer: Option<Pointer>) -> Self {
        pointer.map_or(Self::Unknown, |own| Self::Pointer(own.into()))
    }
}

/// What follows from `a && b`, or else from `a || b`.
pub fn joined(mut a: [Vec<Fact>; 2], b: [Vec<Fact>; 2], is_and: bool) -> Value {
    let sure = usize::from(is_and);
    a[sure].extend_from_slice(&b[sure]);
    a[sure].truncate(MOST_FACTS);
    a[1 - sure].clear();
    Value::Test(a)
}

/// What follows from `difference op 0`.
fn compare(op: Op, difference: &Sum, basis: Option<usize>) -> Option<[Vec<Fact>; 2]> {
    let fact = |sign: i64, gap: i64, is_bound: bool| {
        let sum: Sum = Sum::of(gap).plus(sign, difference)?;
        let number = Number { sum, basis };
        Some(Fact { number, is_bound })
    };
    let bound = |sign: i64, gap: i64| Some(vec![fact(sign, gap, true)?]);
    let equal = || Some([bound(1, 0)?, bound(-1, 0)?].concat());
    let unequal = || Some(vec![fact(1, 0, false)?]);
    Some(match op {
        Op::Lt => [bound(-1, 0)?, bound(1, 1)?],
        Op::Le => [bound(-1, 1)?, bound(1, 0)?],
        Op::Gt => [bound(1, 0)?, bound(-1, 1)?],
        Op::Ge => [bound(1, 1)?, bound(-1, 0)?],
        Op::Eq => [unequal()?, equal()?],
        _ => [equal()?, unequal()?],
    })
}

/// Computes at one place in the code.
pub struct At<'a> {
    pub terms: &'a mut Terms,
    pub scope: Scope,
}

impl At<'_> {
    fn claim(&self, sum: &Sum, span: Span) -> Claim {
        (sum.clone(), span, self.scope)
    }

    fn derived(&mut self, sum: Sum, claims: Vec<Claim>, from: &[&Number]) -> Number {
        let basis = Some(self.terms.basis(claims, from));
        Number { sum, basis }
    }

    /// A result that is right if it fits its type.
    pub fn fitted(&mut self, sum: Sum, ty: Scalar, from: &[&Number]) -> Number {
        let claim: Claim = self.claim(&sum, span_of(ty));
        self.derived(sum, vec![claim], from)
    }

    pub fn input(&mut self, input: Input, ty: Scalar) -> Number {
        let sum: Sum = self.terms.input(input);
        self.fitted(sum, ty, &[])
    }

    pub fn compare(&mut self, op: Op, a: &Number, b: &Number) -> Option<Value> {
        let basis = Some(self.terms.basis(Vec::new(), &[a, b]));
        compare(op, &a.sum.plus(-1, &b.sum)?, basis).map(Value::Test)
    }

    pub fn binary(&mut self, op: Op, a: &Number, b: &Number, ty: Scalar) -> Option<Number> {
        let (x, y) = (&a.sum, &b.sum);
        let count = y.as_constant().map(|own| own & i64::from(ty.bits() - 1));
        let count: Option<i64> = count.filter(|own| *own < 63);
        let (operator, y, least) = match (op, x.as_constant(), y.as_constant()) {
            (Op::Add, ..) => return Some(self.fitted(x.plus(1, y)?, ty, &[a, b])),
            (Op::Sub, ..) => return Some(self.fitted(x.plus(-1, y)?, ty, &[a, b])),
            (Op::Mul, Some(by), _) => return Some(self.fitted(y.times(by)?, ty, &[a, b])),
            (Op::Mul, _, Some(by)) => return Some(self.fitted(x.times(by)?, ty, &[a, b])),
            (Op::Shl, ..) => return Some(self.fitted(x.times(1 << count?)?, ty, &[a, b])),
            (Op::Mul, ..) => (Operator::Multiply, y.clone(), -FAR),
            (Op::Shr, ..) => (Operator::ShiftRight, Sum::of(count?), 0),
            (Op::Div, ..) => (Operator::Divide, y.clone(), 1),
            (Op::Rem, ..) => (Operator::Remainder, y.clone(), 1),
            (Op::BitAnd, Some(0..), None) => return self.binary(op, b, a, ty),
            (Op::BitAnd, _, None | Some(0..)) => (Operator::And, y.clone(), 0),
            _ => return None,
        };
        let mut claims: Vec<Claim> = vec![self.claim(&y, at_least(least))];
        let sum: Sum = self.terms.shared(Atom::Apply(operator, x.clone(), y))?;
        claims.push(self.claim(&sum, span_of(ty)));
        Some(self.derived(sum, claims, &[a, b]))
    }

    /// `Min` or `Max`.
    pub fn extreme(&mut self, operator: Operator, a: &Number, b: &Number) -> Option<Number> {
        let atom = Atom::Apply(operator, a.sum.clone(), b.sum.clone());
        let sum: Sum = self.terms.shared(atom)?;
        Some(self.derived(sum, Vec::new(), &[a, b]))
    }

    pub fn clamp(&mut self, x: &Number, low: &Number, high: &Number) -> Option<Number> {
        let raised: Number = self.extreme(Operator::Max, x, low)?;
        let clamped: Number = self.extreme(Operator::Min, &raised, high)?;
        // The other way round, drivers differ.
        let is_ordered: Claim = self.claim(&high.sum.plus(-1, &low.sum)?, at_least(0));
        Some(self.derived(clamped.sum.clone(), vec![is_ordered], &[&clamped]))
    }

    /// An offset wraps, and so is exact if it ends up inside, whatever it was on the way.
    pub fn moved(&mut self, pointer: Pointer, times: i64, index: &Number) -> Option<Pointer> {
        let sum: Sum = pointer.offset.sum.plus(times, &index.sum)?;
        let offset: Number = self.derived(sum, Vec::new(), &[&pointer.offset, index]);
        Some(Pointer { offset, ..pointer })
    }

    /// The basis of an access. `align` is set unless the pointer's type makes sure of that.
    pub fn access(&mut self, pointer: &Pointer, bytes: u64, align: Option<u64>) -> Option<usize> {
        let offset: &Sum = &pointer.offset.sum;
        let within: Sum = offset.plus(-1, &pointer.start)?;
        let beyond: Sum = within.plus(-1, &pointer.size)?;
        let mut claims: Vec<Claim> = vec![
            self.claim(&within, at_least(0)),
            self.claim(&beyond, Span::new(-FAR, -(bytes as i64))),
        ];
        if let Some(align) = align {
            let mut all = (offset.parts.iter().map(|part| part.1)).chain([offset.constant]);
            all.all(|own| own % align as i64 == 0).then_some(())?;
            claims.push(self.claim(&pointer.alignment, at_least(align as i64)));
        }
        Some(self.terms.basis(claims, &[&pointer.offset]))
    }

    /// The basis of an index into so many lanes.
    pub fn lane(&mut self, index: &Number, lanes: u8) -> usize {
        let claim: Claim = self.claim(&index.sum, Span::new(0, i64::from(lanes) - 1));
        self.terms.basis(vec![claim], &[index])
    }

    /// The value of whichever of several branches ran.
    pub fn either(&mut self, mut arms: Vec<(Value, Scope)>) -> Value {
        if arms.iter().all(|arm| arm.0 == arms[0].0) {
            return arms.pop().map_or(Value::Unknown, |arm| arm.0);
        }
        let number = |(value, scope): (Value, Scope)| Some((value.number()?, scope));
        let Some(arms) = arms.into_iter().map(number).collect::<Option<Vec<_>>>() else {
            return Value::Unknown;
        };
        let sums = arms.iter().map(|(own, scope)| (own.sum.clone(), *scope));
        let from: Vec<&Number> = arms.iter().map(|arm| &arm.0).collect();
        let atom: Option<usize> = self.terms.fresh(Atom::Either(sums.collect()));
        (atom.map(|atom| self.derived(Sum::atom(atom), Vec::new(), &from))).into()
    }
}
