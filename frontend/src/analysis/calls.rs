//! The call graph.

use std::collections::HashSet;

use crate::ir::{Body, ExprKind, Function, Program};
use crate::source::{Pos, Result};

/// Each call that a body makes.
pub fn calls(body: &Body) -> Vec<(usize, Pos)> {
    let mut found = Vec::new();
    body.each_expression(|expr| {
        if let ExprKind::Call(id, _) = expr.kind {
            found.push((id, expr.pos));
        }
    });
    found
}

/// The kernels that are defined, in source order.
pub fn kernels(program: &Program) -> Vec<usize> {
    let mut all: Vec<usize> = program.defined();
    all.retain(|&id| program.functions[id].is_kernel);
    all.sort_by_key(|&id| program.functions[id].defined().tokens.start);
    all
}

/// The functions that a kernel can reach, each after those that it calls.
///
/// It is a depth-first search with a stack of its own, as a chain of calls may have any length.
pub fn callees_first(program: &Program) -> Result<Vec<usize>> {
    let calls = |id: usize| calls(program.functions[id].defined()).into_iter();
    let (mut order, mut started, mut finished) = (Vec::new(), HashSet::new(), HashSet::new());
    for kernel in kernels(program) {
        let mut stack = Vec::from_iter(started.insert(kernel).then(|| (kernel, calls(kernel))));
        while let Some((id, rest)) = stack.last_mut() {
            let Some((callee, pos)) = rest.next() else {
                finished.insert(*id);
                order.push(*id);
                stack.pop();
                continue;
            };
            let Function { name, body, .. } = &program.functions[callee];
            if body.is_none() {
                return pos.fail(format!("`{name}` is declared but never defined"));
            } else if started.insert(callee) {
                stack.push((callee, calls(callee)));
            } else if !finished.contains(&callee) {
                return pos.unsupported(format!("recursion (of `{name}`)"));
            }
        }
    }
    Ok(order)
}

/// [`callees_first`], of a program whose calls are known to be sound.
pub fn order(program: &Program) -> Vec<usize> {
    callees_first(program).expect("the first pass refuses recursion and undefined functions")
}

/// The function, and all that it can call.
pub fn reached(program: &Program, first: usize) -> Vec<usize> {
    let calls = |id: usize| calls(program.functions[id].defined()).into_iter();
    breadth_first(first, |id| calls(id).map(|call| call.0))
}

/// `first`, and each function that `callees` leads to from there.
pub fn breadth_first<I: Iterator<Item = usize>>(
    first: usize,
    callees: impl Fn(usize) -> I,
) -> Vec<usize> {
    let (mut found, mut seen, mut next) = (vec![first], HashSet::new(), 0);
    while let Some(&id) = found.get(next) {
        found.extend(callees(id).filter(|&callee| seen.insert(callee)));
        next += 1;
    }
    found
}
