//! What a checked kernel is passed, and what it does first and last.

use std::sync::Arc;

use super::context::{self, agreed};
use super::pointers::{Bounded, word};
use super::rewrite::Rewriter;
use super::{Device, Processor, Takes};
use crate::ir::{Body, Expr, ExprKind, Parameter, Program, Stmt};
use crate::source::Pos;
use crate::types::{BOOL, Qualifiers, Scalar, Space, Ty, UINT, ULONG};

/// The words of `state` in the library, of which the last two are the tag and the kind of device.
const STATE_WORDS: u64 = 6;
/// More than the word that is used: rusticl 22 does not align the variables that follow.
const VOTES: Ty = Ty::Vector(Scalar::UInt, 4);

impl Rewriter<'_> {
    /// Gives the kernel's pointer parameters their bounds. Returns the variable that has the launch's
    /// tag and their lengths, and the statements with which the kernel starts.
    pub fn bind_arguments(&mut self, kernel: usize) -> (usize, Vec<Stmt>) {
        let (source, function) = (self.source, &self.source.functions[kernel]);
        let pos: Pos = function.pos;
        let variables = (function.params.iter()).map(|own| &source.variables[own.variable]);
        let pointers = variables.filter(|own| own.ty.is_pointer());
        let names = ["tag"].into_iter().chain(pointers.map(|own| &*own.name));
        let fields = names
            .map(|name| self.program.field(name, ULONG, 0))
            .collect();
        let record: usize = self.program.add_struct("lengths");
        self.program.complete_struct(record, fields, 1);
        let lengths = self.program.add_private("lengths", Ty::Record(record));

        let (mut first, mut next) = (Vec::new(), 1..);
        for (index, param) in function.params.iter().enumerate() {
            let own = &source.variables[param.variable];
            if !own.ty.is_pointer() {
                continue;
            }
            let passed = self.program.add_private(&own.name, own.ty.clone());
            self.program.functions[kernel].params[index].variable = passed;
            let length: Expr =
                (self.program.variable(lengths, pos)).member(next.next().expect("endless"), ULONG);
            let object: u32 = self.object(&own.name, own.ty.pointee().0);
            let pointer = Bounded::whole(self.program.variable(passed, pos), length, object);
            if own.is_assigned || own.is_addressed {
                let value: Expr = pointer.packed(self.types.lower(&own.ty), pos);
                first.push(Stmt::Declare(param.variable, Some(value)));
            } else {
                self.arguments.insert(param.variable, pointer);
            }
        }
        (lengths, first)
    }
}

/// What a kernel's start depends on.
pub struct Entry<'a> {
    pub device: &'a Device<'a>,
    pub has_barrier: bool,
    pub can_fault: bool,
    /// Whether each group begins with a look for a stop. It is set for any kernel with a loop, a barrier
    /// or `local` variables.
    pub looks_first: bool,
    /// On a GPU, so many of the first groups do without that look.
    pub unasked_groups: u64,
}

impl Entry<'_> {
    pub fn takes(&self) -> Takes {
        match (self.can_fault, self.looks_first) {
            (true, _) => Takes::Lengths,
            (false, true) => Takes::Record,
            (false, false) => Takes::Nothing,
        }
    }

    /// Adds the calls with which it starts and ends.
    pub fn surround(&self, program: &mut Program, body: &mut Body, pos: Pos) {
        if self.can_fault {
            let report = Stmt::Expr(context::call(program, "report", Vec::new(), pos));
            before_returns(&mut body.statements, &report);
        }
        let mut first: Vec<Stmt> = (body.locals.iter())
            .map(|&id| clear(program, id, pos))
            .collect();
        let is_shared: bool = self.has_barrier || !first.is_empty();
        let cleared = (!first.is_empty()).then(|| Stmt::Expr(context::barrier(pos)));
        // The host looks between its groups, which leaves the loop over a group free of that.
        if self.device.processor == Processor::Host {
            first.extend(cleared);
        } else if self.looks_first {
            let mut ask = |name: &str| context::call(program, name, Vec::new(), pos);
            let is_stopped: Expr = match is_shared {
                true => agreed(ask("group_starts_stopped")),
                false => ask("starts_stopped"),
            };
            let look = Stmt::when(is_stopped, Stmt::Return(None));
            first.push(match self.device.processor {
                Processor::Gpu => {
                    let is_early: Expr = context::is_early(self.unasked_groups, pos);
                    Stmt::If(is_early.cast(&BOOL), Vec::from_iter(cleared), vec![look])
                }
                _ => look,
            });
        }
        body.statements.splice(..0, first);
    }

    /// Adds the kernel's parameters, and declares the rest of its context.
    pub fn declare(
        &self,
        program: &mut Program,
        kernel: usize,
        context: [usize; 5],
        lengths: usize,
    ) {
        let [state, record, request, flag, caller] = context;
        let pos: Pos = program.functions[kernel].pos;
        let of = |program: &Program, id: usize| program.variables[id].ty.clone();
        let mut passed: Vec<usize> = Vec::new();
        let mut first: Vec<Stmt> = Vec::new();
        let mut declare = |id: usize, value: Expr| first.push(Stmt::Declare(id, Some(value)));
        match self.takes() {
            Takes::Nothing => declare(record, Expr::zero(&of(program, record), pos)),
            _ => passed.push(record),
        }
        match self.device.has_signals && self.takes() != Takes::Nothing {
            true => passed.push(request),
            false => declare(
                request,
                program.variable(record, pos).cast(&of(program, request)),
            ),
        }
        match self.can_fault {
            true => passed.push(lengths),
            false => declare(lengths, Expr::zero(&of(program, lengths), pos)),
        }
        let words = program.add_mutable("words", Ty::Array(Arc::new(ULONG), Some(STATE_WORDS)));
        program.variables[words].is_addressed = true;
        let tag: Expr = program.variable(lengths, pos).member(0, ULONG);
        let is_gpu: Expr = word((self.device.processor == Processor::Gpu).into(), pos);
        let all = ExprKind::Aggregate([(STATE_WORDS - 2, tag), (STATE_WORDS - 1, is_gpu)].into());
        declare(words, Expr::new(all, of(program, words), pos));
        declare(
            state,
            program.variable(words, pos).cast(&of(program, state)),
        );
        declare(caller, Expr::zero(&UINT, pos));
        program.with_body(kernel, |program, body| {
            let mut address: Expr = Expr::zero(&of(program, flag), pos);
            if self.has_barrier || !body.locals.is_empty() {
                let own = program.add_variable("votes".into(), VOTES, Qualifiers::of(Space::Local));
                body.locals.push(own);
                address = program.variable(own, pos).address().cast(&address.ty);
            }
            first.push(Stmt::Declare(flag, Some(address)));
            body.statements.splice(..0, first);
        });
        (program.functions[kernel].params).extend(passed.into_iter().map(Parameter::hidden));
    }
}

fn before_returns(block: &mut Vec<Stmt>, last: &Stmt) {
    for mut statement in std::mem::take(block) {
        (statement.blocks_mut().into_iter()).for_each(|inner| before_returns(inner, last));
        if let Stmt::Return(value) = &mut statement {
            block.extend(value.take().map(Stmt::Expr));
            block.push(last.clone());
        }
        block.push(statement);
    }
}

/// Has the group set a `local` variable to zero, in pieces that its alignment allows.
fn clear(program: &mut Program, id: usize, pos: Pos) -> Stmt {
    let variable: Expr = program.variable(id, pos);
    let piece = Scalar::integer(program.records.align(&variable.ty).min(4), false);
    let count: u64 = program.records.size(&variable.ty) / piece.size();
    let arguments: Vec<Expr> = vec![variable.address(), word(count, pos)];
    Stmt::Expr(context::call_with(
        program,
        "clear",
        piece.name(),
        arguments,
        pos,
    ))
}
