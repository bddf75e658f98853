//! Follows a kernel's statements and calls, knowing each private number and pointer as far as it can.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::launch::Input;
use super::terms::{Fact, Number, Scope, Sum, Terms};
use super::values::{At, Pointer, Value};
use crate::checked::types::Types;
use crate::ir::{Body, Expr, ExprKind, Program, Stmt};
use crate::types::{BOOL, Ty};

/// In expressions and copied variables. Beyond these, a kernel or a call keeps all its checks.
const MOST_WORK: usize = 1 << 18;
const DEEPEST_CALL: usize = 32;

/// Tells an expression or a loop from all others of a program that stays where it is.
pub fn key<T>(of: &T) -> usize {
    std::ptr::from_ref(of).addr()
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Concern {
    /// That it stays inside.
    Access,
    /// That signed arithmetic does not overflow.
    Overflow,
    /// That a loop ends.
    Turns,
}

/// One way in which a kernel gets to an expression or a loop.
pub struct Visit {
    pub concern: Concern,
    pub key: usize,
    /// Indices into the program's kernels and functions.
    pub kernel: usize,
    pub function: usize,
    /// `None` if nothing is known.
    pub basis: Option<usize>,
    /// For a loop: its counter within it, and how that moves.
    pub count: Option<(Sum, Scope, Pace)>,
}

/// What a turn does to a loop's counter.
#[derive(Clone, Copy)]
pub enum Pace {
    /// It rises or falls by this much.
    Stride(u64),
    /// It is at least doubled, or at least halved, as long as it is positive.
    Geometric,
}

#[derive(Clone, Default)]
pub struct State {
    pub variables: BTreeMap<usize, Value>,
    pub scope: Scope,
    /// No path leads here.
    pub has_left: bool,
}

pub struct Walk<'a> {
    pub program: &'a Program,
    pub types: &'a Types,
    pub terms: Terms,
    pub visits: Vec<Visit>,
    /// The functions that were not followed on some path, and so neither were those that they call.
    pub skipped: HashSet<usize>,
    pub state: State,
    pub kernel: usize,
    /// The counters of the loops at hand: the variable, its next value, and the basis of its course.
    pub counters: Vec<(usize, Sum, usize)>,
    /// Set while an expression is only tried out.
    pub is_trial: bool,
    /// The functions at hand, each with what it returns.
    calls: Vec<(usize, Vec<(Value, Scope)>)>,
    work: usize,
}

impl<'a> Walk<'a> {
    pub fn of(program: &'a Program, types: &'a Types) -> Self {
        let mut walk = Self {
            program,
            types,
            terms: Terms::default(),
            visits: Vec::new(),
            skipped: HashSet::new(),
            state: State::default(),
            kernel: 0,
            counters: Vec::new(),
            is_trial: false,
            calls: Vec::new(),
            work: 0,
        };
        for (index, kernel) in program.kernels.iter().enumerate() {
            (walk.kernel, walk.work) = (index, 0);
            let params = program.functions[kernel.function].params.iter().enumerate();
            let types = params.map(|(at, own)| (at, &program.variables[own.variable].ty));
            let arguments = types.map(|(at, ty)| walk.argument(at, 0, ty)).collect();
            walk.call(kernel.function, arguments);
            if !walk.spend(0) {
                walk.skipped.insert(kernel.function);
            }
        }
        walk
    }

    /// Whether there is any to spend.
    pub fn spend(&mut self, work: usize) -> bool {
        self.work += work;
        self.work <= MOST_WORK
    }

    pub fn at(&mut self) -> At<'_> {
        let (terms, scope) = (&mut self.terms, self.state.scope);
        At { terms, scope }
    }

    pub fn visit(&mut self, concern: Concern, key: usize, basis: Option<usize>) {
        self.visit_loop(concern, key, basis, None);
    }

    pub fn visit_loop(
        &mut self,
        concern: Concern,
        key: usize,
        basis: Option<usize>,
        count: Option<(Sum, Scope, Pace)>,
    ) {
        let (kernel, function) = (self.kernel, self.calls.last().expect("in one").0);
        if !self.is_trial {
            self.visits.push(Visit {
                concern,
                key,
                kernel,
                function,
                basis,
                count,
            });
        }
    }

    /// What lies at `offset` in a parameter of the kernel.
    pub fn argument(&mut self, param: usize, offset: usize, ty: &Ty) -> Value {
        match *ty {
            Ty::Scalar(lane) if counts(ty) => {
                Value::Number(self.at().input(Input::Value(param, offset, lane), lane))
            }
            Ty::Record(_) | Ty::Vector(..) => Value::Argument(param, offset),
            Ty::Pointer(..) => Value::Pointer(Box::new(Pointer {
                offset: Number::from(Sum::default()),
                start: Sum::default(),
                size: self.terms.input(Input::Length(param)),
                alignment: self.terms.input(Input::Alignment(param)),
            })),
            _ => Value::Unknown,
        }
    }

    pub fn call(&mut self, id: usize, arguments: Vec<Value>) -> Value {
        let function = &self.program.functions[id];
        let body: &Body = function.defined();
        if self.calls.len() == DEEPEST_CALL || !body.labels.is_empty() {
            self.skipped.insert(id);
            return Value::Unknown;
        }
        let inside = State {
            scope: self.state.scope,
            ..State::default()
        };
        let outside: State = std::mem::replace(&mut self.state, inside);
        self.calls.push((id, Vec::new()));
        for (param, value) in function.params.iter().zip(arguments) {
            self.set(param.variable, value);
        }
        self.block(&body.statements);
        let (_, mut results) = self.calls.pop().expect("pushed above");
        results.extend((!self.state.has_left).then_some((Value::Unknown, None)));
        self.state = outside;
        self.at().either(results)
    }

    pub fn set(&mut self, id: usize, value: Value) {
        for (_, next, course) in self.counters.iter().filter(|own| own.0 == id) {
            let course = &mut self.terms.bases[*course];
            match &value {
                _ if self.is_trial => {}
                Value::Number(own) if own.sum == *next => course.others.extend(own.basis),
                _ => course.is_false = true,
            }
        }
        let variable = &self.program.variables[id];
        match value {
            Value::Unknown => self.state.variables.remove(&id),
            _ if variable.is_addressed || variable.qualifiers.is_volatile => None,
            value => self.state.variables.insert(id, value),
        };
    }

    /// A copy of the state, where the facts hold too.
    pub fn assuming(&mut self, facts: &[Fact]) -> State {
        let mut state: State = match self.spend(self.state.variables.len()) {
            true => self.state.clone(),
            false => State::default(),
        };
        state.scope = self.terms.guard(state.scope, facts);
        state
    }

    /// Follows each way from a test, and joins them. They give a value each.
    pub fn branch(
        &mut self,
        facts: &[Vec<Fact>; 2],
        mut follow: impl FnMut(&mut Self, bool) -> Value,
    ) -> [(Value, Scope); 2] {
        let scope: Scope = self.state.scope;
        let [no, yes] = facts.each_ref().map(|facts| self.assuming(facts));
        let [(a, mut no), (b, yes)] = [(no, false), (yes, true)].map(|(state, is_true)| {
            self.state = state;
            let value: Value = follow(self, is_true);
            (value, std::mem::take(&mut self.state))
        });
        let values = [(a, no.scope), (b, yes.scope)];
        match (no.has_left, yes.has_left) {
            (true, _) => self.state = yes,
            (_, true) => self.state = no,
            _ => {
                self.state.scope = scope;
                for (id, value) in yes.variables {
                    if let Some(other) = no.variables.remove(&id) {
                        let arms = vec![(other, no.scope), (value, yes.scope)];
                        let value: Value = self.at().either(arms);
                        self.state.variables.insert(id, value);
                    }
                }
            }
        }
        values
    }

    /// Forgets the variables that the statement may change, and returns them with what they held.
    pub fn forget_changed(&mut self, statement: &Stmt) -> BTreeMap<usize, Value> {
        let (mut changed, mut work) = (BTreeSet::new(), 0);
        statement.visit(&mut |inner| {
            if let Stmt::Declare(id, _) = inner {
                changed.insert(*id);
            }
            for expr in inner.expressions() {
                expr.visit(&mut |part: &Expr| {
                    work += 1;
                    if let ExprKind::Assign(target, _) = &part.kind {
                        changed.extend(target.root());
                    }
                });
            }
        });
        self.spend(work / 4);
        let variables = &mut self.state.variables;
        (changed.iter().filter_map(|id| variables.remove_entry(id))).collect()
    }

    pub fn block(&mut self, statements: &[Stmt]) {
        statements.iter().for_each(|own| self.statement(own));
    }

    fn statement(&mut self, statement: &Stmt) {
        if !self.spend(1) {
            return;
        }
        match statement {
            Stmt::Expr(expr) => _ = self.value(expr),
            Stmt::Declare(id, value) => {
                self.state.variables.remove(id);
                let value = value.as_ref().map_or(Value::Unknown, |own| self.value(own));
                self.set(*id, value);
            }
            Stmt::Block(inner) => self.block(inner),
            Stmt::If(test, then, otherwise) => {
                let facts = self.value(test).facts();
                self.branch(&facts, |walk, is_true| {
                    walk.block(if is_true { then } else { otherwise });
                    Value::Unknown
                });
            }
            Stmt::Loop(own) => self.repetition(statement, own),
            Stmt::Switch(value, body) => {
                self.value(value);
                self.forget_changed(statement);
                let entered: State = self.assuming(&[]);
                for inner in body {
                    match inner {
                        Stmt::Case(_) if self.spend(entered.variables.len()) => {
                            self.state = entered.clone()
                        }
                        _ => self.statement(inner),
                    }
                }
                self.state = entered;
            }
            // These lead into the middle of something.
            Stmt::Case(_) | Stmt::Label(_) | Stmt::Goto(_) => {
                let (function, results) = self.calls.last_mut().expect("in one");
                self.skipped.insert(*function);
                results.push((Value::Unknown, None));
            }
            Stmt::Break | Stmt::Continue => self.state.has_left = true,
            Stmt::Return(value) => {
                let value = value.as_ref().map_or(Value::Unknown, |own| self.value(own));
                let results = &mut self.calls.last_mut().expect("in one").1;
                results.push((value, self.state.scope));
                self.state.has_left = true;
            }
        }
    }
}

/// Whether its values are known as numbers.
pub fn counts(ty: &Ty) -> bool {
    ty.is_integer() && *ty != BOOL
}
