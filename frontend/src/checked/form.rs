//! The passes that make one checked form of a program, in their order.

use std::collections::{BTreeSet, HashMap};

use super::entry::Entry;
use super::loops::{self, Left, Length};
use super::proof::{Findings, Known};
use super::report::Legend;
use super::rewrite::Rewriter;
use super::stack::{self, Stack};
use super::types::Types;
use super::{Device, Processor, Takes, barriers, context, variables};
use crate::analysis::{self, Analysis};
use crate::ir::{Body, ExprKind, Kernel, Program, Stmt};
use crate::passes::reachable;
use crate::source::Pos;
use crate::types::Space;
use crate::{ParamKind, limits};

/// Functions, and what it is about them that cannot be checked.
pub type Refused = (Vec<usize>, &'static str);

const UNLED: &str = "a barrier that part of a group might miss, in a `switch` or beside a label,";
const TOO_LARGE: &str = "a function whose variables and copies of structs take over 2 MiB";
const TOO_LARGE_IN_ALL: &str =
    "on this device, a function whose variables and calls do not fit a thread's stack";
const TOO_HEAVY: &str =
    "a function that could run over 16 million turns of its loops after a cancel";
/// A stop ends no loop before its strip does, and no chain of calls.
const HEAVIEST: u64 = 1 << 24;

fn refuse(own: &[usize], test: impl Fn(usize) -> bool, what: &'static str) -> Result<(), Refused> {
    let found: Vec<usize> = own.iter().copied().filter(|&id| test(id)).collect();
    match found.is_empty() {
        true => Ok(()),
        false => Err((found, what)),
    }
}

/// What the forms of a program are made from.
pub struct Plan<'a> {
    pub source: &'a Program,
    pub types: &'a Types,
    pub findings: &'a Findings,
    pub device: &'a Device<'a>,
}

pub struct Form {
    pub program: Program,
    /// By kernel.
    pub takes: Vec<Takes>,
    /// By function: each access through a pointer, and whether it is tested.
    pub accesses: HashMap<usize, Vec<(Pos, bool)>>,
}

impl Plan<'_> {
    /// The form that takes for granted what is known by `trusts`.
    pub fn form(&self, trusts: Known, legend: &mut Legend) -> Result<Form, Refused> {
        let own: Vec<usize> = analysis::order(self.source);
        let mut program: Program = self.retyped();
        let (mut lengths, mut accesses) = (HashMap::new(), HashMap::new());
        for &id in &own {
            let mut rewriter = Rewriter {
                source: self.source,
                program: &mut program,
                types: self.types,
                findings: self.findings,
                processor: self.device.processor,
                trusts,
                legend,
                arguments: HashMap::new(),
                temporaries: Vec::new(),
                accesses: Vec::new(),
            };
            let function = &self.source.functions[id];
            let bound = function.is_kernel.then(|| rewriter.bind_arguments(id));
            let mut body: Body = rewriter.body(function.defined());
            if let Some((variable, first)) = bound {
                lengths.insert(id, variable);
                body.statements.splice(..0, first);
            }
            accesses.insert(id, rewriter.accesses);
            program.functions[id].body = Some(body);
        }
        let runs: Vec<Length> = loops::run(&mut program, &own, Left::Alone);
        refuse(&own, |id| runs[id].weight > HEAVIEST, TOO_HEAVY)?;
        let mut faulting: BTreeSet<usize> =
            barriers::run(&mut program, &own, legend).map_err(|all| (all, UNLED))?;
        loops::run(&mut program, &own, Left::Together);
        for &id in &own {
            program.with_body(id, |program, body| variables::run(program, id, body));
            let calls = analysis::calls(self.source.functions[id].defined());
            if accesses[&id].iter().any(|own| own.1)
                || calls.iter().any(|call| faulting.contains(&call.0))
            {
                faulting.insert(id);
            }
        }
        let analysis = Analysis::of(&program);
        let stacks: Vec<Stack> = stack::needs(&program, self.types, &analysis, &own);
        refuse(
            &own,
            |id| stacks[id].deepest > 2 * limits::PRIVATE_BYTES,
            TOO_LARGE,
        )?;
        if let Some(room) = stack::group_bytes(self.device.processor) {
            refuse(&own, |id| stacks[id].inlined > room, TOO_LARGE_IN_ALL)?;
        }

        let kernels = || self.source.kernels.iter().map(|own| own.function);
        let entry = |id: usize| Entry {
            device: self.device,
            has_barrier: analysis.facts[id].has_barrier,
            can_fault: faulting.contains(&id),
            looks_first: self.device.processor != Processor::Gpu || self.is_long(id),
            unasked_groups: loops::unasked_groups(runs[id].weight),
        };
        let entries: HashMap<usize, Entry<'_>> = kernels().map(|id| (id, entry(id))).collect();
        for id in kernels() {
            let pos: Pos = program.functions[id].pos;
            program.with_body(id, |program, body| {
                entries[&id].surround(program, body, pos)
            });
        }
        let contexts = context::thread(&mut program, &own, legend);
        kernels()
            .for_each(|id| entries[&id].declare(&mut program, id, contexts[&id], lengths[&id]));
        reachable::run(&mut program).expect("no call was added but of the library");
        let takes: Vec<Takes> = kernels().map(|id| entries[&id].takes()).collect();
        self.describe(&mut program, &takes, &stacks);
        for kernel in &mut program.kernels {
            kernel.is_brief = !runs[kernel.function].is_open_ended;
        }
        Ok(Form {
            takes,
            program,
            accesses,
        })
    }

    /// The source with the new types, whose bodies are still to be replaced.
    fn retyped(&self) -> Program {
        let mut program: Program = self.source.clone();
        program.records = self.types.records.clone();
        // What was linked is about to change its parameters.
        program.linked.clear();
        let (variables, records) = (&mut program.variables, &self.source.records);
        program
            .constants
            .retain(|(id, _)| !records.holds_pointer(&variables[*id].ty));
        for variable in variables
            .iter_mut()
            .filter(|own| own.qualifiers.space == Space::Private)
        {
            variable.ty = self.types.lower(&variable.ty);
            variable.qualifiers.is_restrict = false;
        }
        // Compilers align arrays beyond their type, and programs that cast them rely on that.
        for own in variables.iter_mut().filter(|own| own.ty.is_aggregate()) {
            if self.types.has_doubtful_alignment(own.qualifiers.space) && own.is_addressed {
                own.align = own.align.max(16);
            }
        }
        for function in &mut program.functions {
            (function.params.iter()).for_each(|param| variables[param.variable].align = 0);
            function.result = self.types.lower(&function.result);
        }
        program
    }

    /// Whether a group may take much longer than a GPU needs just to start and end it.
    fn is_long(&self, kernel: usize) -> bool {
        const MOST_WORK: usize = 400;
        const CALL: usize = 20;
        let mut work: usize = 0;
        for id in analysis::reached(self.source, kernel) {
            let body: &Body = self.source.functions[id].defined();
            body.each_statement(|own| {
                work += MOST_WORK * usize::from(matches!(own, Stmt::Loop(_) | Stmt::Label(_)))
            });
            body.each_expression(|expr| {
                work += match &expr.kind {
                    ExprKind::Call(..) => CALL,
                    // Such as a barrier, an atomic function or `printf`.
                    ExprKind::Builtin(builtin, _)
                        if builtin.has_effects && !builtin.name.starts_with("vstore") =>
                    {
                        MOST_WORK
                    }
                    _ => 1,
                }
            });
        }
        work >= MOST_WORK || !self.source.functions[kernel].defined().locals.is_empty()
    }

    fn describe(&self, program: &mut Program, takes: &[Takes], stacks: &[Stack]) {
        program.kernels = analysis::describe_kernels(program, &Analysis::of(program));
        for ((kernel, old), takes) in program
            .kernels
            .iter_mut()
            .zip(&self.source.kernels)
            .zip(takes)
        {
            let Kernel {
                signature,
                tells_rows_apart,
                stop_words,
                ..
            } = kernel;
            // The library's own use of ids changes no result.
            signature.observes_groups = old.signature.observes_groups;
            *tells_rows_apart = old.tells_rows_apart;
            if *takes == Takes::Nothing {
                continue;
            }
            let limit: Option<usize> = (self.device.group_limit)(&signature.name);
            signature.max_group_size = limit.or(signature.max_group_size);
            if let Some(room) = stack::group_bytes(self.device.processor) {
                let fitting = (room / stacks[old.function].inlined.max(1)) as usize;
                signature.max_group_size =
                    Some(fitting.min(signature.max_group_size.unwrap_or(fitting)));
            }
            let record: usize = old.signature.params.len();
            let request: usize = record + usize::from(self.device.has_signals);
            *stop_words = Some([record, request]);
            if self.device.has_signals {
                signature.params[request].kind = ParamKind::Signal;
            }
        }
    }
}
