//! Turns sums into the steps that give their spans, under the guards around them.

use std::collections::HashMap;

use super::launch::Step;
use super::span::{Operator, Span};
use super::terms::{Atom, Counter, Course, Fact, Scope, Sum, Terms, at_least};

/// Once there are this many steps, guards are disregarded, so that the work stays in proportion.
const MOST_STEPS: usize = 1 << 18;

/// A step, and the bases of the guards that it relies on.
#[derive(Clone, Copy)]
pub struct Range {
    pub step: usize,
    /// An index into [`Ranges::reliances`].
    pub relies: Option<usize>,
}

pub enum Reliance {
    Basis(usize),
    Both(usize, usize),
}

pub struct Ranges<'a> {
    terms: &'a Terms,
    pub steps: Vec<Step>,
    pub reliances: Vec<Reliance>,
    known_steps: HashMap<Step, usize>,
    atoms: HashMap<(usize, Scope), Range>,
    sums: HashMap<(Sum, Scope, Scope), Range>,
}

impl<'a> Ranges<'a> {
    pub fn new(terms: &'a Terms) -> Self {
        Self {
            terms,
            steps: Vec::new(),
            reliances: Vec::new(),
            known_steps: HashMap::new(),
            atoms: HashMap::new(),
            sums: HashMap::new(),
        }
    }

    pub fn of(&mut self, sum: &Sum, scope: Scope) -> Range {
        self.sum(sum, scope, scope)
    }

    pub fn as_constant(&self, range: Range) -> Option<Span> {
        match self.steps[range.step] {
            Step::Constant(span) => Some(span),
            _ => None,
        }
    }

    fn step(&mut self, step: Step) -> Range {
        let step: usize = *self.known_steps.entry(step).or_insert_with(|| {
            self.steps.push(step);
            self.steps.len() - 1
        });
        Range { step, relies: None }
    }

    fn constant(&mut self, value: i64) -> Range {
        self.step(Step::Constant(Span::new(value, value)))
    }

    fn rely(&mut self, reliance: Reliance) -> Option<usize> {
        self.reliances.push(reliance);
        Some(self.reliances.len() - 1)
    }

    fn both(&mut self, a: Option<usize>, b: Option<usize>) -> Option<usize> {
        match (a, b) {
            (Some(a), Some(b)) if a != b => self.rely(Reliance::Both(a, b)),
            _ => a.or(b),
        }
    }

    fn apply(&mut self, a: Range, operator: Operator, b: Range) -> Range {
        let step: Step = match (self.as_constant(a), self.as_constant(b)) {
            (Some(a), Some(b)) => Step::Constant(a.apply(operator, b)),
            _ => Step::Apply(operator, a.step, b.step),
        };
        self.step_from(step, a, b)
    }

    /// `a + times * b`.
    fn plus(&mut self, a: Range, times: i64, b: Range) -> Range {
        let zero = Span::new(0, 0);
        let step: Step = match (self.as_constant(a), self.as_constant(b)) {
            (Some(a), Some(b)) => Step::Constant(a.plus(times, b)),
            (Some(a), _) if a == zero && times == 1 => self.steps[b.step],
            (_, Some(b)) if b == zero => self.steps[a.step],
            _ => Step::Plus(a.step, times, b.step),
        };
        self.step_from(step, a, b)
    }

    fn step_from(&mut self, step: Step, a: Range, b: Range) -> Range {
        let relies: Option<usize> = self.both(a.relies, b.relies);
        Range {
            relies,
            ..self.step(step)
        }
    }

    /// The guards from `scope` outwards, each with the scope around it.
    fn guards(&self, scope: Scope) -> impl Iterator<Item = (&'a Fact, Scope)> + use<'a> {
        let guards = &self.terms.guards;
        let work: usize = self.steps.len().max(self.atoms.len()).max(self.sums.len());
        let first = scope.filter(|_| work < MOST_STEPS);
        std::iter::successors(first, |&id| guards[id].outer)
            .map(|id| (&guards[id].fact, guards[id].outer))
    }

    /// `range` is of a sum that is `times` the fact's number, plus `rest`.
    fn narrowed(&mut self, range: Range, fact: &Fact, times: i64, rest: Range) -> Range {
        let operator: Operator = match fact.is_bound {
            true if times > 0 => Operator::AtMost,
            true => Operator::AtLeast,
            false => Operator::Except,
        };
        let range: Range = self.apply(range, operator, rest);
        self.relying(range, fact.number.basis)
    }

    pub fn relying(&mut self, range: Range, basis: Option<usize>) -> Range {
        let own: Option<usize> = basis.and_then(|basis| self.rely(Reliance::Basis(basis)));
        let relies: Option<usize> = self.both(range.relies, own);
        Range { relies, ..range }
    }

    /// Each atom on its own.
    fn by_parts(&mut self, sum: &Sum, scope: Scope) -> Range {
        let mut total: Range = self.constant(0);
        // The newest first, as many sums differ only in a parameter's length.
        for &(atom, factor) in sum.parts.iter().rev() {
            let atom: Range = self.atom(atom, scope);
            total = self.plus(total, factor, atom);
        }
        let constant: Range = self.constant(sum.constant);
        self.plus(total, 1, constant)
    }

    /// Also under those guards from `from` outwards that speak of several of its atoms together.
    fn sum(&mut self, sum: &Sum, scope: Scope, from: Scope) -> Range {
        let (constant, parts) = (0, sum.parts.clone());
        let key = (Sum { constant, parts }, scope, from);
        let range: Range = self.sums.get(&key).copied().unwrap_or_else(|| {
            let sum: Sum = key.0.clone();
            let mut range: Range = self.by_parts(&sum, scope);
            for (fact, outer) in self.guards(from) {
                for (times, rest) in splits(&sum, &fact.number.sum) {
                    let rest: Range = self.sum(&rest, scope, outer);
                    range = self.narrowed(range, fact, times, rest);
                }
            }
            self.sums.insert(key, range);
            range
        });
        let constant: Range = self.constant(sum.constant);
        self.plus(range, 1, constant)
    }

    fn atom(&mut self, id: usize, scope: Scope) -> Range {
        if let Some(&known) = self.atoms.get(&(id, scope)) {
            return known;
        }
        let atom: &Atom = &self.terms.atoms[id].0;
        let mut range: Range = self.unguarded(atom, scope);
        let mut guards: Vec<(&Fact, Scope)> = self.guards(scope).collect();
        // A value can only be cut off an end that is in its place.
        guards.reverse();
        guards.sort_by_key(|(fact, _)| !fact.is_bound);
        for (fact, outer) in guards {
            let times: i64 = fact.number.sum.factor(id);
            if times.abs() == 1
                && let Some(rest) = Sum::atom(id).plus(-times, &fact.number.sum)
            {
                let rest: Range = self.by_parts(&rest, outer);
                range = self.narrowed(range, fact, times, rest);
            }
        }
        if let Atom::Counter(counter) = atom {
            range = self.in_strides(range, counter);
        }
        self.atoms.insert((id, scope), range);
        range
    }

    fn unguarded(&mut self, atom: &Atom, scope: Scope) -> Range {
        match atom {
            Atom::Input(input) => self.step(Step::Input(*input)),
            Atom::LocalId(_, size) => self.step(Step::Constant(Span::new(0, size - 1))),
            Atom::Apply(operator, a, b) => {
                let (a, b) = (self.of(a, scope), self.of(b, scope));
                self.apply(a, *operator, b)
            }
            Atom::Either(arms) => {
                let arms: Vec<Range> = arms.iter().map(|arm| self.of(&arm.0, arm.1)).collect();
                let hull = (arms.into_iter()).reduce(|a, b| self.apply(a, Operator::Hull, b));
                hull.expect("it has arms")
            }
            Atom::Counter(counter) => {
                let start: Range = self.of(&counter.start, counter.scope);
                let (all, bound) = match counter.course {
                    Course::Rises(_) => (Span::ANY, Operator::AtLeast),
                    Course::Falls(_) => (Span::ANY, Operator::AtMost),
                    Course::Shrinks => (at_least(0), Operator::AtMost),
                };
                let all: Range = self.step(Step::Constant(all));
                self.apply(all, bound, start)
            }
        }
    }

    /// A counter that goes from 0 in strides of 16 while it is below 64 ends at 48.
    fn in_strides(&mut self, range: Range, counter: &Counter) -> Range {
        let (stride, bound) = match &counter.course {
            Course::Rises(Some(stride)) => (stride, Operator::AtMost),
            Course::Falls(stride) => (stride, Operator::AtLeast),
            _ => return range,
        };
        if stride.as_constant() == Some(1) {
            return range;
        }
        let [start, stride] = [&counter.start, stride].map(|sum| self.of(sum, counter.scope));
        let gone: Range = self.plus(range, -1, start);
        let gone: Range = self.apply(gone, Operator::MultipleOf, stride);
        let reached: Range = self.plus(gone, 1, start);
        self.apply(range, bound, reached)
    }
}

/// The sum as a multiple of a guard's number and a rest, where its atoms' own spans would lose that.
/// A positive multiple gives an upper bound, and a negative one a lower bound.
fn splits(sum: &Sum, guarded: &Sum) -> impl Iterator<Item = (i64, Sum)> {
    let common = || guarded.parts.iter().filter(|part| sum.factor(part.0) != 0);
    let is_new: bool = common().count() > 1 || common().any(|part| part.1.abs() != 1);
    let with_sign = |sign: i64| {
        let mut multiples = common().map(|&(atom, factor)| sum.factor(atom) / factor);
        let times: i64 = multiples.find(|own| own.signum() == sign && is_new)?;
        Some((times, sum.plus(-times, guarded)?))
    };
    [1, -1].map(with_sign).into_iter().flatten()
}
