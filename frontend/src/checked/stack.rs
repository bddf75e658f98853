//! The stack that a work-item of a checked form may need.

use super::Processor;
use super::types::Types;
use crate::analysis::{self, Analysis};
use crate::ir::{Expr, ExprKind, Program, Stmt, Variable};
use crate::types::{Space, Ty};

/// What a group may take of a driver's thread. The rest is for what the estimates miss.
pub fn group_bytes(processor: Processor) -> Option<u64> {
    match processor {
        Processor::Cpu(stack) => Some(stack / 4 * 3),
        Processor::Host | Processor::Gpu => None,
    }
}

#[derive(Clone, Copy, Default)]
pub struct Stack {
    /// The most along a chain of calls.
    pub deepest: u64,
    /// With every call inlined and no slot shared. PoCL takes that for each work-item of a group.
    pub inlined: u64,
}

/// By function. `own` has each after those that it calls.
pub fn needs(program: &Program, types: &Types, analysis: &Analysis, own: &[usize]) -> Vec<Stack> {
    let mut all: Vec<Stack> = vec![Stack::default(); program.functions.len()];
    for &id in own {
        let (mut stack, mut below) = (frame(program, types, analysis, id), 0);
        for (callee, _) in analysis::calls(program.functions[id].defined()) {
            below = all[callee].deepest.max(below);
            stack.inlined = stack.inlined.saturating_add(all[callee].inlined);
        }
        stack.deepest += below;
        all[id] = stack;
    }
    all
}

/// Without its calls.
fn frame(program: &Program, types: &Types, analysis: &Analysis, id: usize) -> Stack {
    let (function, mut stack) = (&program.functions[id], Stack::default());
    function.defined().each_statement(|statement| {
        let is_placed: bool = matches!(statement, Stmt::Declare(..));
        let expressions = statement.expressions().into_iter();
        let bytes: u64 = expressions.map(|own| copies(types, own, is_placed)).sum();
        stack.deepest = stack.deepest.max(bytes);
        stack.inlined += bytes;
    });
    function.defined().each_expression(|expr| {
        stack.inlined += match &expr.kind {
            // In OpenCL C it has a volatile variable.
            ExprKind::Builtin(own, _) if own.name == "freeze" => 8,
            // PoCL's maths functions on vectors have variables of their own.
            ExprKind::Builtin(..) if expr.ty.is_vector() && expr.ty.is_float() => {
                2 * types.size(&expr.ty)
            }
            _ => 0,
        };
    });
    // A driver keeps what lives across a barrier, and adds barriers of its own to a kernel's loops.
    let pauses: bool = function.is_kernel || analysis.facts[id].has_barrier;
    let variables = function
        .variables()
        .into_iter()
        .map(|id| &program.variables[id]);
    for own in variables.filter(|own: &&Variable| own.qualifiers.space == Space::Private) {
        let bytes: u64 = program.records.size(&own.ty);
        if own.ty.is_aggregate() {
            stack.deepest += bytes;
        }
        let is_in_memory: bool =
            own.is_addressed || own.qualifiers.is_volatile || bulk(types, &own.ty) > 0;
        if is_in_memory || pauses && !own.name.is_empty() {
            stack.inlined += bytes;
        }
    }
    stack
}

/// The size of an array or struct, unless that is only a pointer with its bounds.
fn bulk(types: &Types, ty: &Ty) -> u64 {
    match ty.is_aggregate() && !types.is_pointer(ty) {
        true => types.records.size(ty),
        false => 0,
    }
}

/// The arrays and structs that it makes and no variable holds. With `is_placed`, its result is counted
/// elsewhere.
fn copies(types: &Types, expr: &Expr, is_placed: bool) -> u64 {
    let size = |of: &Expr| bulk(types, &of.ty);
    let (is_made, places_operands, arguments) = match &expr.kind {
        ExprKind::Call(_, all) => (true, true, all.iter().map(size).sum()),
        ExprKind::Aggregate(_) | ExprKind::Conditional(_) => (true, true, 0),
        ExprKind::Member(..) | ExprKind::AddressOf(_) | ExprKind::Cast(_) => (
            expr.is_volatile(),
            expr.kind.operands()[0].place.is_some(),
            0,
        ),
        _ => (expr.is_volatile(), false, 0),
    };
    let operands = expr.kind.operands().into_iter();
    let within: u64 = operands
        .map(|own| copies(types, own, places_operands))
        .sum();
    within + arguments + if is_made && !is_placed { size(expr) } else { 0 }
}
