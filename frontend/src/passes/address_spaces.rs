//! Finds the memory that each generic pointer points into, and copies a function for each way in
//! which it is called.
//!
//! The parser types a generic pointer as `private`, and casts others to that. Here a variable, member
//! or result takes the space of the first other pointer that flows into it, round after round until
//! nothing changes. Types that still disagree then are a pointer into two spaces, which is refused.

use std::collections::HashMap;
use std::sync::Arc;

use crate::ir::{Expr, ExprKind, Function, Program, Stmt, Variable};
use crate::source::{Fault, Pos, Result};
use crate::types::{BOOL, Qualifiers, Space, Ty};
use crate::{analysis, limits};

const TWO_SPACES: &str = "a generic pointer that can point into two address spaces";
const UNTRACKED: &str = "keeping a generic pointer where its address space is lost";

pub fn run(program: &mut Program) -> Result<()> {
    if let Some(pos) = first_change_of_space(program) {
        Inference::new(program).settle(pos)?;
        super::reachable::run(program)?;
    }
    let mut refusal: Result<()> = Ok(());
    program.rewrite(|_, expr| {
        if refusal.is_ok() {
            refusal = fit_builtin(expr);
        }
    });
    refusal
}

fn space(ty: &Ty) -> Option<Space> {
    match ty {
        Ty::Pointer(_, at) => Some(at.space),
        Ty::Array(element, _) => space(element),
        _ => None,
    }
}

/// A pointer, or an array of them, into another space.
fn moved(ty: &Ty, space: Space) -> Ty {
    match ty {
        Ty::Pointer(to, at) => Ty::Pointer(to.clone(), Qualifiers { space, ..*at }),
        Ty::Array(element, length) => Ty::Array(Arc::new(moved(element, space)), *length),
        _ => ty.clone(),
    }
}

fn first_change_of_space(program: &Program) -> Option<Pos> {
    let mut found: Option<Pos> = None;
    for id in program.defined() {
        program.functions[id].defined().each_expression(|expr| {
            if let (ExprKind::Cast(of), Ty::Pointer(_, to)) = (&expr.kind, &expr.ty)
                && matches!(of.ty, Ty::Pointer(_, from) if from.space != to.space)
            {
                found.get_or_insert(expr.pos);
            }
        });
    }
    found
}

/// Holds a built-in function to the spaces that it can take, and tells it which it has if it must know.
fn fit_builtin(expr: &mut Expr) -> Result<()> {
    let ExprKind::Builtin(builtin, arguments) = &mut expr.kind else {
        return Ok(());
    };
    if builtin.needs_shared_memory {
        let space: Option<Space> = space(&arguments[0].ty);
        if space == Some(Space::Private) {
            let name: &str = builtin.name;
            return (expr.pos).fail(format!("`{name}` cannot take a pointer to private memory"));
        }
        if let Some(is_local) = builtin.options.first_mut() {
            *is_local = (space == Some(Space::Local)).into();
        }
    }
    let spaces: Vec<Space> = arguments.iter().filter_map(|own| space(&own.ty)).collect();
    let broken_rule: &str = match (builtin.name, &spaces[..]) {
        (_, [Space::Global] | [Space::Global, Space::Local] | [Space::Local, Space::Global]) => {
            return Ok(());
        }
        ("load" | "store", _) => "a signal must be `global`",
        ("prefetch", _) => "`prefetch` needs `global` memory",
        ("async_work_group_copy" | "async_work_group_strided_copy", _) => {
            "an asynchronous copy must be between `global` and `local` memory"
        }
        _ => return Ok(()),
    };
    expr.pos.fail(broken_rule)
}

/// What holds a pointer, or an array of them.
#[derive(Clone, Copy)]
enum Slot {
    Variable(usize),
    Member(usize, usize),
    Result(usize),
}

impl Slot {
    /// The one that an lvalue is, or is an element of.
    fn of(place: &Expr) -> Option<Slot> {
        match &place.kind {
            ExprKind::Variable(id) => Some(Slot::Variable(*id)),
            ExprKind::Member(of, index) => match of.ty {
                Ty::Record(record) => Some(Slot::Member(record, *index)),
                _ => None,
            },
            ExprKind::Deref(pointer) => Slot::behind(pointer),
            _ => None,
        }
    }

    fn behind(pointer: &Expr) -> Option<Slot> {
        match &pointer.kind {
            ExprKind::Cast(array) if matches!(array.ty, Ty::Array(..)) => Slot::of(array),
            ExprKind::AddressOf(place) => Slot::of(place),
            ExprKind::Binary(_, base, _) => Slot::behind(base),
            ExprKind::Sequence(all) => Slot::behind(all.last()?),
            _ => None,
        }
    }
}

/// What is doubtful in a function. It counts only if a kernel still reaches the function in the end.
#[derive(Default)]
struct Doubts {
    /// Of the latest round.
    mismatch: Option<Fault>,
    /// Where a pointer to generic pointers is cast to another type.
    reinterpreted: Option<Pos>,
    /// Whether a generic pointer that is not into private memory becomes an integer.
    becomes_integer: bool,
    /// Where an integer becomes a generic pointer.
    from_integer: Option<Pos>,
}

struct Inference<'a> {
    program: &'a mut Program,
    /// As the parser made them.
    functions: Vec<Function>,
    variables: Vec<Variable>,
    /// By the original, and the types of the arguments.
    copies: HashMap<(usize, Vec<Ty>), usize>,
    originals: HashMap<usize, usize>,
    copied_tokens: usize,
    doubts: HashMap<usize, Doubts>,
    current: usize,
    has_changed: bool,
}

impl<'a> Inference<'a> {
    fn new(program: &'a mut Program) -> Self {
        Inference {
            functions: program.functions.clone(),
            variables: program.variables.clone(),
            program,
            copies: HashMap::new(),
            originals: HashMap::new(),
            copied_tokens: 0,
            doubts: HashMap::new(),
            current: 0,
            has_changed: false,
        }
    }

    fn settle(mut self, pos: Pos) -> Result<()> {
        for _ in 0..limits::INFERENCE_ROUNDS {
            self.current = 0;
            // Copies are added meanwhile.
            while self.current < self.program.functions.len() {
                self.function();
                if self.copied_tokens > limits::EXPANSION_TOKENS {
                    let what = "tokens in copies of functions with generic pointers";
                    return pos.over_limit(what, limits::EXPANSION_TOKENS);
                }
                self.current += 1;
            }
            if !std::mem::take(&mut self.has_changed) {
                return self.verdict();
            }
        }
        let what = "results, members and earlier statements that a generic pointer passes";
        pos.over_limit(what, limits::INFERENCE_ROUNDS)
    }

    fn verdict(mut self) -> Result<()> {
        let reached = analysis::order(self.program).into_iter();
        let doubts: Vec<Doubts> = reached.filter_map(|id| self.doubts.remove(&id)).collect();
        let becomes_integer: bool = doubts.iter().any(|own| own.becomes_integer);
        for own in doubts {
            own.mismatch.map_or(Ok(()), Err)?;
            if let Some(pos) = (own.reinterpreted).or(own.from_integer.filter(|_| becomes_integer))
            {
                return pos.unsupported(UNTRACKED);
            }
        }
        Ok(())
    }

    fn doubts(&mut self) -> &mut Doubts {
        self.doubts.entry(self.current).or_default()
    }

    fn function(&mut self) {
        let id: usize = self.current;
        let Some(mut body) = self.program.functions[id].body.take() else {
            return;
        };
        self.doubts().mismatch = None;
        body.each_statement_mut(|statement| {
            (statement.expressions_mut().into_iter()).for_each(|expr| self.expression(expr));
            match statement {
                Stmt::Declare(variable, Some(value)) => self.flow(value, Slot::Variable(*variable)),
                Stmt::Return(Some(value)) => self.flow(value, Slot::Result(id)),
                _ => {}
            }
        });
        self.program.functions[id].body = Some(body);
    }

    fn slot_type(&mut self, slot: Slot) -> &mut Ty {
        match slot {
            Slot::Variable(id) => &mut self.program.variables[id].ty,
            Slot::Member(record, index) => &mut self.program.records.all[record].fields[index].ty,
            Slot::Result(id) => &mut self.program.functions[id].result,
        }
    }

    /// Lets the slot take the value's space, if it has none yet.
    fn widen(&mut self, slot: Slot, value: &Ty) {
        let own: &mut Ty = self.slot_type(slot);
        let wider: Ty = match (&*own, value) {
            // What it points to is itself a generic pointer, or an array of them.
            (Ty::Pointer(to, at), Ty::Pointer(given, _)) if space(to) == Some(Space::Private) => {
                Ty::Pointer(given.clone(), *at)
            }
            _ => own.clone(),
        };
        let wider: Ty = match (space(&wider), space(value)) {
            (Some(Space::Private), Some(space)) => moved(&wider, space),
            _ => wider,
        };
        self.has_changed |= std::mem::replace(own, wider.clone()) != wider;
    }

    fn flow(&mut self, value: &mut Expr, slot: Slot) {
        self.widen(slot, &value.ty);
        let ty: Ty = self.slot_type(slot).clone();
        self.demand(value, &ty);
    }

    fn demand(&mut self, value: &mut Expr, ty: &Ty) {
        if value.ty == *ty || space(ty).is_none() {
            return;
        }
        if value.is_null_pointer() {
            *value = Expr::constant(0, ty, value.pos);
        } else if let (ExprKind::Aggregate(elements), Ty::Array(element, _)) = (&mut value.kind, ty)
        {
            (elements.values_mut()).for_each(|own| self.demand(own, element));
            value.ty = ty.clone();
        } else {
            self.mismatch(value.pos);
        }
    }

    fn mismatch(&mut self, pos: Pos) {
        if self.doubts().mismatch.is_none() {
            self.doubts().mismatch = pos.unsupported::<()>(TWO_SPACES).err();
        }
    }

    /// Gives two pointers that meet one type.
    fn unify(&mut self, a: &mut Expr, b: &mut Expr) {
        match a.is_null_pointer() {
            true => self.demand(a, &b.ty),
            false => self.demand(b, &a.ty),
        }
    }

    /// Works out its type again, from those of its operands.
    fn expression(&mut self, expr: &mut Expr) {
        let was: Option<Ty> = match &expr.kind {
            ExprKind::Cast(of) => Some(of.ty.clone()),
            _ => None,
        };
        (expr.kind.operands_mut().into_iter()).for_each(|own| self.expression(own));
        let (ty, pos) = (expr.ty.clone(), expr.pos);
        expr.ty = match &mut expr.kind {
            ExprKind::Variable(id) if space(&ty).is_some() => {
                self.program.variables[*id].ty.clone()
            }
            ExprKind::Cast(of) => self.cast(of, &was.expect("it is a cast"), ty, pos),
            ExprKind::AddressOf(of) => of.ty.clone().pointer(of.place.unwrap_or_default()),
            ExprKind::Deref(pointer) => return *expr = pointer.take().pointee(),
            ExprKind::Member(of, _) | ExprKind::Lane(of, _) | ExprKind::Swizzle(of, _) => {
                if let (Some(place), Some(whole)) = (&mut expr.place, of.place) {
                    place.space = whole.space;
                }
                Slot::of(expr).map_or(ty, |slot| self.slot_type(slot).clone())
            }
            ExprKind::Binary(op, a, b) => match (&a.ty, &b.ty) {
                (Ty::Pointer(..), Ty::Pointer(..)) if op.compares() => return self.unify(a, b),
                (Ty::Pointer(..), Ty::Pointer(..)) if space(&a.ty) != space(&b.ty) => {
                    return self.mismatch(pos);
                }
                (Ty::Pointer(..), Ty::Pointer(..)) => ty,
                (pointer @ Ty::Pointer(..), _) | (_, pointer @ Ty::Pointer(..)) => pointer.clone(),
                _ => ty,
            },
            ExprKind::Assign(target, value) => {
                if let Some(slot) = Slot::of(target).filter(|_| space(&ty).is_some()) {
                    self.widen(slot, &value.ty);
                    // Later statements then see it in this round.
                    if let ExprKind::Variable(id) = target.kind {
                        target.ty = self.program.variables[id].ty.clone();
                    }
                }
                self.demand(value, &target.ty);
                target.ty.clone()
            }
            ExprKind::Conditional(all) => {
                let [_, yes, no] = &mut **all;
                self.unify(yes, no);
                let known = [&yes.ty, &no.ty].into_iter();
                let known = known.max_by_key(|own| space(own) != Some(Space::Private));
                known.cloned().unwrap_or(ty)
            }
            ExprKind::Sequence(all) => all.last().map_or(ty, |last| last.ty.clone()),
            ExprKind::Aggregate(elements) => match ty {
                Ty::Record(record) => {
                    for (&index, value) in elements {
                        self.flow(value, Slot::Member(record, index as usize));
                    }
                    ty
                }
                _ => self.array(elements.values_mut().collect(), ty),
            },
            ExprKind::Call(id, arguments) => {
                *id = self.copy_for(*id, arguments);
                for (index, value) in arguments.iter_mut().enumerate() {
                    let param: usize = self.program.functions[*id].params[index].variable;
                    self.demand(value, &self.program.variables[param].ty.clone());
                }
                self.program.functions[*id].result.clone()
            }
            _ => ty,
        };
    }

    fn array(&mut self, elements: Vec<&mut Expr>, mut ty: Ty) -> Ty {
        let mut spaces = elements.iter().filter_map(|own| space(&own.ty));
        if let Some(known) = spaces.find(|own| *own != Space::Private) {
            ty = moved(&ty, known);
        }
        if let Ty::Array(element, _) = &ty {
            (elements.into_iter()).for_each(|own| self.demand(own, element));
        }
        ty
    }

    /// The type of a cast to `ty`, whose operand had the type `was` until this round.
    fn cast(&mut self, of: &Expr, was: &Ty, ty: Ty, pos: Pos) -> Ty {
        match (&of.ty, was, &ty) {
            (Ty::Array(element, _), ..) => {
                Ty::Pointer(element.clone(), of.place.unwrap_or_default())
            }
            _ if of.is_null_pointer() => ty,
            (Ty::Pointer(from, own), Ty::Pointer(old, _), Ty::Pointer(to, at)) => {
                if from != old && to != old {
                    self.doubts().reinterpreted = Some(pos);
                }
                if ![Space::Private, own.space].contains(&at.space) {
                    let (from, to) = (own.space.name(), at.space.name());
                    let fault = pos.fault(format!("a pointer to {from} memory is cast to {to}"));
                    self.doubts().mismatch.get_or_insert(fault);
                    return ty;
                }
                let pointee: &Arc<Ty> = if to == old { from } else { to };
                moved(&Ty::Pointer(pointee.clone(), *at), own.space)
            }
            (Ty::Pointer(..), _, Ty::Scalar(_)) if ty != BOOL => {
                self.doubts().becomes_integer |= of.ty != *was;
                ty
            }
            (Ty::Scalar(_), _, Ty::Pointer(_, at)) if at.space == Space::Private => {
                self.doubts().from_integer = Some(pos);
                ty
            }
            _ => ty,
        }
    }

    /// The function, or the copy of it, whose parameters have the types of these arguments.
    fn copy_for(&mut self, called: usize, arguments: &[Expr]) -> usize {
        let original: usize = self.originals.get(&called).copied().unwrap_or(called);
        let function: &Function = &self.functions[original];
        let declared = (function.params.iter()).map(|own| &self.variables[own.variable].ty);
        let mut types: Vec<Ty> = arguments.iter().map(|own| own.ty.clone()).collect();
        // A null pointer is most likely to meet those beside it.
        let mut generic = (arguments.iter().zip(declared.clone()))
            .filter(|(own, ty)| space(ty) == Some(Space::Private) && !own.is_null_pointer());
        let beside: Option<Space> = generic.next().and_then(|(own, _)| space(&own.ty));
        for ((ty, own), declared) in types.iter_mut().zip(arguments).zip(declared.clone()) {
            if own.is_null_pointer() && space(declared) == Some(Space::Private) {
                *ty = moved(declared, beside.unwrap_or_default());
            }
        }
        if declared.eq(&types) || self.copied_tokens > limits::EXPANSION_TOKENS {
            return original;
        }
        *self
            .copies
            .entry((original, types))
            .or_insert_with_key(|(_, types)| {
                let copy: usize = self.program.add_copy(function);
                for (own, old) in self.program.functions[copy]
                    .variables()
                    .into_iter()
                    .zip(function.variables())
                {
                    self.program.variables[own] = self.variables[old].clone();
                }
                for (param, ty) in self.program.functions[copy].params.iter().zip(types) {
                    self.program.variables[param.variable].ty = ty.clone();
                }
                self.originals.insert(copy, original);
                self.copied_tokens += function.defined().tokens.len() + types.len();
                copy
            })
    }
}
