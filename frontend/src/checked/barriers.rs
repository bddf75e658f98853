//! Keeps barriers whole. Where only part of a group might reach one, the whole group is led there,
//! and it is a fault if some work-items did not mean to come.

use std::collections::{BTreeSet, HashSet};

use super::context::{self, agreed};
use super::pointers::word;
use super::report::{Action, Legend};
use crate::analysis::{self, Analysis, Uniformity};
use crate::builtins::Form;
use crate::ir::{Expr, ExprKind, Parameter, Program};
use crate::passes::lockstep;
use crate::types::{BOOL, INT};

/// Returns the functions that can now have this fault, or else those that cannot be led through.
pub fn run(
    program: &mut Program,
    own: &[usize],
    legend: &mut Legend,
) -> Result<BTreeSet<usize>, Vec<usize>> {
    let analysis = Analysis::of(program);
    let (mut led, mut doubtful) = (BTreeSet::new(), HashSet::new());
    for kernel in analysis::kernels(program) {
        let functions: Vec<usize> = analysis.with_barriers(kernel);
        let uniformity = Uniformity::of(program, &analysis, &functions);
        if uniformity.doubtful_pauses().next().is_some() {
            doubtful.extend(uniformity.doubtful_pauses());
            led.extend(functions);
        }
    }
    let mut refused: Vec<usize> = Vec::new();
    for &id in own.iter().filter(|&&id| analysis.facts[id].has_barrier) {
        let mut is_active: Expr = Expr::constant(1, &BOOL, program.functions[id].pos);
        if led.contains(&id) {
            if !program.functions[id].is_kernel {
                let entered = program.add_private("is_active", BOOL);
                program.functions[id]
                    .params
                    .push(Parameter::hidden(entered));
                is_active = program.variable(entered, is_active.pos);
            }
            match lockstep::run(program, &analysis, id, is_active.clone()) {
                Some(own) => is_active = own,
                None => refused.push(id),
            }
        }
        program.with_body(id, |program, body| {
            body.rewrite(|expr| {
                let pos = expr.pos;
                match &mut expr.kind {
                    ExprKind::Call(callee, arguments) if led.contains(callee) => {
                        arguments.push(is_active.clone())
                    }
                    ExprKind::Builtin(builtin, vote) if builtin.form == Form::Collective => {
                        let any: Expr = context::call(program, "any", std::mem::take(vote), pos);
                        *expr = agreed(any).cast(&INT);
                    }
                    ExprKind::Builtin(builtin, _)
                        if builtin.form == Form::Barrier && led.contains(&id) =>
                    {
                        if doubtful.contains(&pos) {
                            let site: Expr = word(legend.site(pos, Action::Barrier).into(), pos);
                            *expr =
                                context::call(program, "meet", vec![is_active.clone(), site], pos);
                        } else {
                            // Its flags have become a variable, and some drivers need a literal.
                            *expr = context::barrier(pos);
                        }
                    }
                    _ => {}
                }
            })
        });
    }
    match refused.is_empty() {
        true => Ok(led),
        false => Err(refused),
    }
}
