//! Cuts kernels at their barriers, so that the stretches between them can run in loops over a group.
//!
//! A kernel with barriers becomes a function that runs one work-item from a numbered state to its
//! next barrier, and returns that barrier's number. What must outlast a barrier is kept in a
//! frame. The prelude's `pq_run_in_steps` calls it in a loop over the group for each
//! state, with the state as a constant, so that the compiler keeps only the code which it reaches.
//!
//! Each function with barriers that the kernel calls is a block of the same function. As there is no
//! recursion, a call is a `goto`, with the way back noted in a frame.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use super::frames::Frames;
use crate::abi::Target;
use crate::analysis::{Analysis, Uniformity};
use crate::ir::{Body, Expr, ExprKind, Function, Parameter, Program, Steps, Stmt};
use crate::types::{INT, Ty};

/// Up to this many barriers, each state gets a loop of its own. More would take too long to compile.
const MOST_WITH_OWN_LOOPS: usize = 15;

pub fn run(program: &mut Program, _: Target) {
    let analysis = Analysis::of(program);
    for index in 0..program.kernels.len() {
        let id: usize = program.kernels[index].function;
        if analysis.facts[id].has_barrier {
            // Each step gets the kernel's arguments anew.
            program.with_body(id, |program, body| {
                program.copy_changing_parameters(id, body, |_| true)
            });
            program.kernels[index].steps = Some(cut(program, &analysis, id));
        }
    }
    for (function, facts) in program.functions.iter_mut().zip(&analysis.facts) {
        (function.body).take_if(|_| facts.has_barrier && !function.is_kernel);
    }
}

/// The uniform variables that are worth keeping once. `None` unless it is certain that all
/// work-items of a group reach the same barriers.
fn uniform_variables(
    program: &Program,
    analysis: &Analysis,
    functions: &[usize],
) -> Option<HashSet<usize>> {
    let uniformity = Uniformity::of(program, analysis, functions);
    let barriers: usize = functions
        .iter()
        .map(|&id| analysis.facts[id].own_barriers)
        .sum();
    // A loop that serves every state would really copy the group's frame for each work-item.
    let is_worth_it =
        |id: usize| program.variables[id].is_unaliased() && barriers <= MOST_WITH_OWN_LOOPS;
    let declared = functions
        .iter()
        .flat_map(|&id| program.functions[id].variables());
    let kept = declared.filter(|&id| is_worth_it(id) && uniformity.is_uniform(id));
    uniformity
        .doubtful_pauses()
        .next()
        .is_none()
        .then(|| kept.collect())
}

fn cut(program: &mut Program, analysis: &Analysis, kernel: usize) -> Steps {
    let functions: Vec<usize> = analysis.with_barriers(kernel);
    let uniform = uniform_variables(program, analysis, &functions);
    let (in_step, pos) = (uniform.is_some(), program.functions[kernel].pos);
    let state: usize = program.add_private("state", INT);
    let mut body = Body {
        statements: Vec::new(),
        temporaries: Vec::new(),
        ..program.functions[kernel].defined().clone()
    };
    let mut machine = Machine {
        frames: Frames::new(program, uniform, pos),
        analysis,
        function: kernel,
        resumes: Vec::new(),
        callees: BTreeMap::new(),
    };
    for id in functions {
        machine.function(id, &mut body);
    }
    let Machine {
        frames,
        resumes,
        callees,
        ..
    } = machine;
    let start: Stmt = jump_table(frames.program.variable(state, pos), &resumes);
    body.statements.insert(0, start);
    for (id, Callee { caller, backs, .. }) in callees {
        (body.statements).extend([Stmt::Label(label("end", id)), jump_table(caller, &backs)]);
    }
    let done = Stmt::Return(Some(Expr::int(-1, pos)));
    (body.statements).extend([Stmt::Label(label("end", kernel)), done]);

    let (frames, [item, group]) = frames.finish(&mut body);
    let function: &mut Function = &mut program.functions[kernel];
    let added = [item, group, state].map(Parameter::hidden);
    function.params.splice(..0, added);
    (function.result, function.body) = (INT, Some(body));
    Steps {
        frames,
        in_step,
        last_state: Some(resumes.len()).filter(|&last| last <= MOST_WITH_OWN_LOOPS),
    }
}

fn label(kind: &str, number: usize) -> Arc<str> {
    format!("{kind}{number}").into()
}

/// Goes to the first label for 1, to the second for 2, and so on.
fn jump_table(value: Expr, labels: &[Arc<str>]) -> Stmt {
    let case = |(number, label): (i128, &Arc<str>)| {
        [
            Stmt::Case(Some(Expr::int(number, value.pos))),
            Stmt::Goto(label.clone()),
        ]
    };
    let cases: Vec<Stmt> = (1..).zip(labels).flat_map(case).collect();
    Stmt::Switch(value, cases)
}

/// A function with barriers that the kernel calls.
struct Callee {
    /// The frames' members for the number of the call at hand, and for the result.
    caller: Expr,
    result: Option<Expr>,
    /// Where each call goes on.
    backs: Vec<Arc<str>>,
}

struct Machine<'a> {
    frames: Frames<'a>,
    analysis: &'a Analysis,
    /// The one whose statements are being added.
    function: usize,
    /// Where each state but 0 starts.
    resumes: Vec<Arc<str>>,
    callees: BTreeMap<usize, Callee>,
}

impl Machine<'_> {
    fn function(&mut self, id: usize, whole: &mut Body) {
        let function: Function = self.frames.program.functions[id].clone();
        let body: Body = function.body.expect("it has barriers");
        (self.function, self.frames.has_labels) = (id, !body.labels.is_empty());
        for &temporary in &body.temporaries {
            if self.frames.program.variables[temporary].is_addressed {
                self.frames.make_resident(temporary);
            }
        }
        let mut block: Vec<Stmt> = Vec::new();
        for param in function.params.iter().filter(|_| !function.is_kernel) {
            let home: Option<Expr> = self.frames.keep(param.variable);
            block.extend(home.map(|home| Stmt::Declare(param.variable, Some(home))));
        }
        block.extend(self.block(body.statements));
        block.push(Stmt::Goto(label("end", id)));
        self.frames.copied.clear();
        whole.temporaries.extend(body.temporaries);
        (whole.statements).extend([Stmt::Label(label("start", id)), Stmt::Block(block)]);
    }

    fn block(&mut self, statements: Vec<Stmt>) -> Vec<Stmt> {
        let pauses: bool = self.analysis.any_pauses(&statements);
        let (outer, mut out) = (self.frames.copied.len(), Vec::new());
        let function: usize = self.function;
        let own = |name: &str| Arc::from(format!("in{function}_{name}"));
        for statement in statements {
            match statement {
                Stmt::Declare(id, value) if pauses => self.frames.declare(id, value, &mut out),
                Stmt::Expr(expr) if self.analysis.pauses(&expr) => self.pause(expr, None, &mut out),
                Stmt::Label(name) => out.push(Stmt::Label(own(&name))),
                Stmt::Goto(name) => out.push(Stmt::Goto(own(&name))),
                Stmt::Return(value) => {
                    let result = (self.callees.get(&function)).and_then(|own| own.result.clone());
                    out.extend(value.map(|value| match result {
                        Some(result) => Stmt::Expr(result.assigned(value)),
                        None => Stmt::Expr(value),
                    }));
                    out.push(Stmt::Goto(label("end", function)));
                }
                mut other => {
                    for inner in other.blocks_mut() {
                        *inner = self.block(std::mem::take(inner));
                    }
                    out.push(other);
                }
            }
        }
        self.frames.copied.truncate(outer);
        out
    }

    /// `target` gets the result.
    fn pause(&mut self, expr: Expr, target: Option<Expr>, out: &mut Vec<Stmt>) {
        match expr.kind {
            ExprKind::Assign(target, call) => self.pause(*call, Some(*target), out),
            ExprKind::Builtin(_, arguments) => {
                out.extend(arguments.into_iter().map(Stmt::Expr));
                let state: usize = self.resumes.len() + 1;
                self.resumes.push(label("resume", state));
                let leave = Stmt::Return(Some(Expr::int(state as i128, expr.pos)));
                (self.frames).pause([leave, Stmt::Label(label("resume", state))], out);
            }
            ExprKind::Call(id, arguments) => {
                for (index, value) in arguments.into_iter().enumerate() {
                    let param: usize = self.frames.program.functions[id].params[index].variable;
                    out.push(Stmt::Expr(self.frames.home(param).assigned(value)));
                }
                let frames = &mut self.frames;
                let callee: &mut Callee = self.callees.entry(id).or_insert_with(|| Callee {
                    caller: frames.member("caller", INT, 0, true),
                    result: (expr.ty != Ty::Void)
                        .then(|| frames.member("result", expr.ty, 0, false)),
                    backs: Vec::new(),
                });
                let number: usize = callee.backs.len() + 1;
                let back: Arc<str> = label(&format!("back{id}_"), number);
                callee.backs.push(back.clone());
                let note = (callee.caller.clone()).assigned(Expr::int(number as i128, expr.pos));
                let call = [
                    Stmt::Expr(note),
                    Stmt::Goto(label("start", id)),
                    Stmt::Label(back),
                ];
                frames.pause(call, out);
                let copy = target.zip(callee.result.clone());
                out.extend(copy.map(|(target, result)| Stmt::Expr(target.assigned(result))));
            }
            _ => unreachable!("each pause is a statement of its own"),
        }
    }
}
