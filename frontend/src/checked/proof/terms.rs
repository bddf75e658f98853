//! Numbers as sums of what a launch knows, and the claims that make a sum the value that is computed.
//!
//! A sum is exact, with no overflow. It equals the kernel's value only if each operation on the way
//! kept to its type, and those claims are its *basis*.

use std::collections::{HashMap, HashSet};

use super::launch::Input;
use super::span::{FAR, Operator, Span};
use crate::types::Scalar;

/// Beyond these, a number is taken to be unknown, and a guard is disregarded.
const MOST_PARTS: usize = 16;
const DEEPEST_ATOM: usize = 32;
const MOST_GUARDS: usize = 64;

/// A constant, and multiples of atoms in the order of their indices.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Sum {
    pub constant: i64,
    pub parts: Vec<(usize, i64)>,
}

impl Sum {
    pub fn of(constant: i64) -> Self {
        let parts = Vec::new();
        Self { constant, parts }
    }

    pub fn atom(atom: usize) -> Self {
        let parts = vec![(atom, 1)];
        Self { constant: 0, parts }
    }

    pub fn as_constant(&self) -> Option<i64> {
        self.parts.is_empty().then_some(self.constant)
    }

    pub fn factor(&self, atom: usize) -> i64 {
        let part = self.parts.iter().find(|part| part.0 == atom);
        part.map_or(0, |part| part.1)
    }

    pub fn times(&self, factor: i64) -> Option<Sum> {
        Sum::default().plus(factor, self)
    }

    /// `self + times * other`.
    pub fn plus(&self, times: i64, other: &Sum) -> Option<Sum> {
        let add = |to: i64, more: i64| {
            let sum: i64 = to.checked_add(more.checked_mul(times)?)?;
            (-FAR < sum && sum < FAR).then_some(sum)
        };
        let mut parts: Vec<(usize, i64)> = self.parts.clone();
        for &(atom, factor) in &other.parts {
            match parts.binary_search_by_key(&atom, |part| part.0) {
                Ok(at) => parts[at].1 = add(parts[at].1, factor)?,
                Err(at) => parts.insert(at, (atom, add(0, factor)?)),
            }
        }
        parts.retain(|part| part.1 != 0);
        let constant: i64 = add(self.constant, other.constant)?;
        (parts.len() <= MOST_PARTS).then_some(Sum { constant, parts })
    }
}

/// The innermost guard around some code.
pub type Scope = Option<usize>;

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Atom {
    Input(Input),
    /// Along an axis, in a group of a required size.
    LocalId(usize, i64),
    Apply(Operator, Sum, Sum),
    /// The value of whichever branch ran.
    Either(Vec<(Sum, Scope)>),
    Counter(Counter),
}

/// A variable at the start of a loop's turn, which only moves one way.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Counter {
    pub start: Sum,
    /// Of the loop.
    pub scope: Scope,
    pub course: Course,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Course {
    /// By this much at a time, or by more each time.
    Rises(Option<Sum>),
    Falls(Sum),
    /// Towards zero.
    Shrinks,
}

#[derive(Clone, PartialEq)]
pub struct Number {
    pub sum: Sum,
    pub basis: Option<usize>,
}

impl From<Sum> for Number {
    fn from(sum: Sum) -> Self {
        Self { sum, basis: None }
    }
}

/// That a number is at most zero, or else that it is not zero.
#[derive(Clone, PartialEq)]
pub struct Fact {
    pub number: Number,
    pub is_bound: bool,
}

pub struct Guard {
    pub fact: Fact,
    pub outer: Scope,
    count: usize,
    /// Of the atoms that it and the outer ones speak of.
    deepest: usize,
}

/// That a sum lies in a span wherever its scope's guards hold.
pub type Claim = (Sum, Span, Scope);

#[derive(Default)]
pub struct Basis {
    pub claims: Vec<Claim>,
    pub others: Vec<usize>,
    pub is_false: bool,
}

#[derive(Default)]
pub struct Terms {
    /// Each with the number of atoms within one another that it has.
    pub atoms: Vec<(Atom, usize)>,
    pub guards: Vec<Guard>,
    pub bases: Vec<Basis>,
    shared: HashMap<Atom, usize>,
    of_launch: HashSet<usize>,
}

/// What a type holds, short of what a span cannot tell apart.
pub fn span_of(ty: Scalar) -> Span {
    let high: i64 = ty.most().min(FAR as u64 - 1) as i64;
    let low: i64 = if ty.is_signed() { -high - 1 } else { 0 };
    Span::new(low.max(1 - FAR), high)
}

pub fn at_least(low: i64) -> Span {
    Span::new(low, FAR)
}

impl Terms {
    fn depth(&self, sum: &Sum, scope: Scope) -> usize {
        let guarded: usize = scope.map_or(0, |id| self.guards[id].deepest);
        (sum.parts.iter()).fold(guarded, |most, part| most.max(self.atoms[part.0].1))
    }

    /// `None` if it is too deep.
    fn depth_of(&self, atom: &Atom) -> Option<usize> {
        let depth: usize = 1 + match atom {
            Atom::Input(_) | Atom::LocalId(..) => 0,
            Atom::Apply(_, a, b) => self.depth(a, None).max(self.depth(b, None)),
            Atom::Either(arms) => {
                (arms.iter()).fold(0, |most, (sum, scope)| most.max(self.depth(sum, *scope)))
            }
            Atom::Counter(Counter {
                start,
                scope,
                course,
            }) => match course {
                Course::Rises(Some(by)) | Course::Falls(by) => {
                    self.depth(start, *scope).max(self.depth(by, None))
                }
                _ => self.depth(start, *scope),
            },
        };
        (depth <= DEEPEST_ATOM).then_some(depth)
    }

    /// An atom that equals no other.
    pub fn fresh(&mut self, atom: Atom) -> Option<usize> {
        let depth: usize = self.depth_of(&atom)?;
        self.atoms.push((atom, depth));
        Some(self.atoms.len() - 1)
    }

    pub fn revise(&mut self, id: usize, atom: Atom) -> Option<()> {
        self.depth_of(&atom)
            .map(|depth| self.atoms[id] = (atom, depth))
    }

    /// Whether it is made of inputs alone, and so stays the same within a work-item.
    pub fn is_of_launch(&self, id: usize) -> bool {
        self.of_launch.contains(&id)
    }

    /// An atom that has the same value as any that is made alike.
    pub fn shared(&mut self, atom: Atom) -> Option<Sum> {
        if let Some(&known) = self.shared.get(&atom) {
            return Some(Sum::atom(known));
        }
        let id: usize = self.fresh(atom.clone())?;
        let is_of_launch: bool = match &atom {
            Atom::Apply(_, a, b) => {
                (a.parts.iter().chain(&b.parts)).all(|part| self.is_of_launch(part.0))
            }
            other => matches!(other, Atom::Input(_) | Atom::LocalId(..)),
        };
        self.of_launch.extend(is_of_launch.then_some(id));
        self.shared.insert(atom, id);
        Some(Sum::atom(id))
    }

    pub fn input(&mut self, input: Input) -> Sum {
        (self.shared(Atom::Input(input))).expect("it has no operands")
    }

    pub fn basis(&mut self, claims: Vec<Claim>, from: &[&Number]) -> usize {
        self.bases.push(Basis {
            claims,
            others: from.iter().filter_map(|number| number.basis).collect(),
            is_false: false,
        });
        self.bases.len() - 1
    }

    pub fn guard(&mut self, mut scope: Scope, facts: &[Fact]) -> Scope {
        for fact in facts.iter().filter(|own| !own.number.sum.parts.is_empty()) {
            let count: usize = 1 + scope.map_or(0, |outer| self.guards[outer].count);
            if count <= MOST_GUARDS {
                self.guards.push(Guard {
                    fact: fact.clone(),
                    outer: scope,
                    count,
                    deepest: self.depth(&fact.number.sum, scope),
                });
                scope = Some(self.guards.len() - 1);
            }
        }
        scope
    }
}
