//! What is known in a loop: nothing of what it changes, but for counters that its test holds in.

use super::span::Operator;
use super::terms::{Atom, Claim, Counter, Course, Number, Sum, at_least};
use super::values::Value;
use super::walk::{Concern, Pace, State, Walk, key};
use crate::ir::{Expr, ExprKind, Loop, Stmt};

impl Walk<'_> {
    pub(super) fn repetition(&mut self, statement: &Stmt, own: &Loop) {
        let (before, outer) = (self.forget_changed(statement), self.counters.len());
        // A loop that is stopped ends whatever its test says.
        let after: State = self.assuming(&[]);
        let test: Option<&Expr> = own.test.as_ref().filter(|_| !own.tests_last);
        let mut counters: Vec<(usize, Number)> = Vec::new();
        for (id, start) in before {
            if let (Some(test), Some(start)) = (test, start.number())
                && self.spend(test.height)
                && test.any(&mut |part| matches!(part.kind, ExprKind::Variable(own) if own == id))
            {
                counters.extend(self.counter(id, &start, own, test).map(|own| (id, own)));
            }
        }
        for (id, counter) in &counters {
            (self.state.variables).insert(*id, Value::Number(counter.clone()));
        }
        if let Some(test) = test {
            let [_, facts] = self.value(test).facts();
            self.state = self.assuming(&facts);
        }
        let inside: State = self.assuming(&[]);
        self.block(&own.body);
        // `continue` leads here from anywhere in the body.
        self.state = inside;
        for statement in &own.body {
            self.forget_changed(statement);
        }
        self.note_turns(own, counters.first());
        let last = own.test.iter().filter(|_| own.tests_last);
        (own.step.iter().chain(last)).for_each(|expr| _ = self.value(expr));
        self.counters.truncate(outer);
        self.state = after;
    }

    /// A counter that the step alone moves, by a constant amount or factor, bounds the number of turns.
    fn note_turns(&mut self, own: &Loop, counter: Option<&(usize, Number)>) {
        let counted = counter.and_then(|(id, counter)| {
            self.state.variables.get(id)?;
            let next: Sum = self.after_trial(own.step.as_ref()?, *id)?;
            let pace: Pace = self.pace(&counter.sum, &next)?;
            Some((counter.basis, (counter.sum.clone(), self.state.scope, pace)))
        });
        let (basis, count) = counted.unzip();
        self.visit_loop(Concern::Turns, key(own), basis.flatten(), count);
    }

    fn pace(&self, now: &Sum, next: &Sum) -> Option<Pace> {
        if let Some(stride) = next.plus(-1, now)?.as_constant() {
            return (stride != 0).then_some(Pace::Stride(stride.unsigned_abs()));
        }
        let (&[(atom, times)], 0) = (&next.parts[..], next.constant) else {
            return None;
        };
        let is_geometric: bool = match (&self.terms.atoms[atom].0, times) {
            (Atom::Apply(Operator::Divide, of, by), 1) => of == now && by.as_constant()? >= 2,
            (Atom::Apply(Operator::ShiftRight, of, by), 1) => of == now && by.as_constant()? >= 1,
            _ => times >= 2 && Sum::atom(atom) == *now,
        };
        is_geometric.then_some(Pace::Geometric)
    }

    /// Evaluates an expression, and leaves no trace of that. Gives its value, and the state after it.
    fn trial(&mut self, expr: &Expr) -> (Value, State) {
        let before: State = self.assuming(&[]);
        let was_trial: bool = std::mem::replace(&mut self.is_trial, true);
        let value: Value = self.value(expr);
        self.is_trial = was_trial;
        (value, std::mem::replace(&mut self.state, before))
    }

    fn after_trial(&mut self, expr: &Expr, id: usize) -> Option<Sum> {
        Some(self.trial(expr).1.variables.remove(&id)?.number()?.sum)
    }

    /// Guesses the variable's course from one assignment. [`Walk::set`] holds all others to the guess.
    fn counter(&mut self, id: usize, start: &Number, own: &Loop, test: &Expr) -> Option<Number> {
        let mut counter = Counter {
            start: start.sum.clone(),
            scope: self.state.scope,
            course: Course::Shrinks,
        };
        let atom: usize = self.terms.fresh(Atom::Counter(counter.clone()))?;
        let now: Sum = Sum::atom(atom);
        (self.state.variables).insert(id, Value::Number(now.clone().into()));
        let statements = own.body.iter().filter_map(|statement| match statement {
            Stmt::Expr(expr) => Some(expr),
            _ => None,
        });
        let assigns =
            |part: &Expr| matches!(&part.kind, ExprKind::Assign(to, _) if to.root() == Some(id));
        let mut changes = own.step.iter().chain(statements);
        let change: Option<&Expr> = changes.find(|expr| expr.any(&mut { assigns }));
        let next: Option<Sum> = change.and_then(|expr| self.after_trial(expr, id));
        let [_, facts] = self.trial(test).0.facts();
        self.state.variables.remove(&id);

        let next: Sum = next?;
        let positive: Sum;
        (counter.course, positive) = self.course(atom, &next, &start.sum)?;
        let sign: i64 = match counter.course {
            Course::Rises(_) => 1,
            Course::Falls(_) => -1,
            Course::Shrinks => 0,
        };
        let mut bounds = facts.iter().filter(|fact| fact.is_bound);
        if sign != 0 && !bounds.any(|fact| fact.number.sum.factor(atom).signum() == sign) {
            return None;
        }
        self.terms.revise(atom, Atom::Counter(counter))?;
        let claim: Claim = (positive, at_least(0), self.state.scope);
        let basis: usize = self.terms.basis(vec![claim], &[start]);
        self.counters.push((id, next, basis));
        let (sum, basis) = (now, Some(basis));
        Some(Number { sum, basis })
    }

    /// The course of a counter that becomes `next`, as long as the sum beside it is not negative.
    fn course(&self, atom: usize, next: &Sum, start: &Sum) -> Option<(Course, Sum)> {
        let (now, times) = (Sum::atom(atom), next.factor(atom));
        let rest: Sum = next.plus(-times, &now)?;
        // What is made later may depend on the counter, unless it is made of the launch alone.
        let is_steady = |&(own, _): &(usize, i64)| own < atom || self.terms.is_of_launch(own);
        match (times, &rest.parts[..]) {
            (1, parts) if parts.iter().all(is_steady) => {
                let leading: i64 = parts.first().map_or(rest.constant, |part| part.1);
                let by: Sum = rest.times(leading.signum())?;
                Some(match leading > 0 {
                    true => (Course::Rises(Some(by.clone())), by),
                    false => (Course::Falls(by.clone()), by),
                })
            }
            (2.., []) if rest.constant == 0 => Some((Course::Rises(None), start.clone())),
            (0, &[(only, 1)]) if rest.constant == 0 => match &self.terms.atoms[only].0 {
                Atom::Apply(Operator::Divide | Operator::ShiftRight, of, _) if *of == now => {
                    Some((Course::Shrinks, start.clone()))
                }
                _ => None,
            },
            _ => None,
        }
    }
}
