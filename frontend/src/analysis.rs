//! What follows from the call graph, and each kernel's signature.

use std::collections::HashSet;

use crate::source::Result;
use crate::tree::{Body, Function, Parameter, Program};
use crate::types::{Space, Ty};
use crate::{Number, Param, ParamKind, Signature, Type, limits};

#[derive(Default)]
pub struct Analysis {
    /// By function. Only those in `order` are filled in.
    pub facts: Vec<Facts>,
    /// The functions that a kernel can reach, each after those that it calls.
    pub order: Vec<usize>,
    pub kernels: Vec<Kernel>,
    /// Of `kernels`, in the same order.
    pub signatures: Vec<Signature>,
}

/// What holds of a function or of one that it calls.
#[derive(Clone, Copy, Default)]
pub struct Facts {
    pub has_barrier: bool,
    pub reads_ids: bool,
    pub observes_groups: bool,
    /// False if extra rows of work-items could only repeat what the first row does, which is a data
    /// race unless it changes nothing. Padding then needs no test on the later axes, and that test
    /// costs a triad 2% on an H200.
    pub tells_rows_apart: bool,
    private_bytes: u64,
}

pub struct Kernel {
    pub function: usize,
    /// Each `local` variable, and its offset among them.
    pub locals: Vec<(usize, u64)>,
    /// The functions with barriers that it reaches, itself first.
    pub with_barriers: Vec<usize>,
}

impl Function {
    /// Only for a function in [`Analysis::order`].
    pub fn defined(&self) -> &Body {
        self.body
            .as_ref()
            .expect("the analysis refuses calls of undefined functions")
    }
}

pub fn analyse(program: &Program) -> Result<Analysis> {
    let functions = &program.functions;
    let mut analysis = Analysis {
        facts: vec![Facts::default(); functions.len()],
        ..Analysis::default()
    };
    let mut kernels: Vec<usize> = (0..functions.len())
        .filter(|&id| functions[id].is_kernel && functions[id].body.is_some())
        .collect();
    kernels.sort_by_key(|&id| functions[id].defined().tokens.start);
    if let Some(&extra) = kernels.get(limits::KERNELS) {
        return functions[extra].pos.over_limit("kernels", limits::KERNELS);
    }
    analysis.order = callees_first(program, &kernels)?;
    let has_locals: HashSet<usize> = kernels
        .iter()
        .copied()
        .filter(|&id| !locals(program, id).0.is_empty())
        .collect();
    for &id in &analysis.order {
        let calls = &functions[id].defined().calls;
        if let Some((_, pos)) = calls.iter().find(|(callee, _)| has_locals.contains(callee)) {
            return pos.unsupported("calling a kernel that declares `local` variables");
        }
        analysis.facts[id] = facts(program, &functions[id], &analysis.facts)?;
    }
    let mut copied_tokens = 0;
    for id in kernels {
        let function = &functions[id];
        let with_barriers = with_barriers(program, id, &analysis.facts)?;
        // The host's translation has a copy of these for each kernel.
        let copied = with_barriers
            .iter()
            .map(|&id| functions[id].defined().tokens.len());
        copied_tokens += copied.sum::<usize>();
        if copied_tokens > limits::EXPANSION_TOKENS {
            let what = "tokens in functions with barriers, counted for each kernel,";
            return function.pos.over_limit(what, limits::EXPANSION_TOKENS);
        }
        let (locals, local_bytes) = locals(program, id);
        analysis.kernels.push(Kernel {
            function: id,
            locals,
            with_barriers,
        });
        analysis.signatures.push(Signature {
            name: function.name.to_string(),
            params: function
                .params
                .iter()
                .map(|own| param(program, own))
                .collect(),
            required_group: function.required_group,
            observes_groups: analysis.facts[id].observes_groups,
            local_memory: local_bytes as usize,
            awaits_predecessor: !(function.params.iter())
                .any(|own| program.variables[own.variable].qualifiers.is_restrict),
        });
    }
    Ok(analysis)
}

/// A depth-first search with a stack of its own, as a chain of calls may have any length.
fn callees_first(program: &Program, kernels: &[usize]) -> Result<Vec<usize>> {
    let calls = |id: usize| program.functions[id].defined().calls.iter();
    let (mut order, mut started, mut finished) = (Vec::new(), HashSet::new(), HashSet::new());
    for &kernel in kernels {
        let mut stack = Vec::from_iter(started.insert(kernel).then(|| (kernel, calls(kernel))));
        while let Some((id, rest)) = stack.last_mut() {
            let Some(&(callee, pos)) = rest.next() else {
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

fn facts(program: &Program, function: &Function, known: &[Facts]) -> Result<Facts> {
    let body = function.defined();
    let takes_local = function
        .params
        .iter()
        .any(|own| param(program, own).kind == ParamKind::Local);
    let mut facts = Facts {
        has_barrier: body.barriers > 0,
        reads_ids: body.reads_ids || function.is_kernel,
        observes_groups: body.observes_groups || takes_local,
        tells_rows_apart: body.tells_rows_apart,
        private_bytes: 0,
    };
    for &(callee, _) in &body.calls {
        facts.has_barrier |= known[callee].has_barrier;
        facts.reads_ids |= known[callee].reads_ids;
        facts.tells_rows_apart |= known[callee].tells_rows_apart;
        facts.observes_groups |= known[callee].observes_groups;
        facts.private_bytes = facts.private_bytes.max(known[callee].private_bytes);
    }
    let variables = program.variables[body.variables.clone()].iter();
    // Small variables live in registers, or share their slots.
    let large =
        variables.filter(|own| own.qualifiers.space == Space::Private && own.ty.is_aggregate());
    facts.private_bytes += large.map(|own| program.records.size(&own.ty)).sum::<u64>();
    if facts.private_bytes > limits::PRIVATE_BYTES {
        return function
            .pos
            .over_limit("bytes of private variables", limits::PRIVATE_BYTES);
    }
    Ok(facts)
}

fn with_barriers(program: &Program, kernel: usize, facts: &[Facts]) -> Result<Vec<usize>> {
    let mut found = Vec::from_iter(facts[kernel].has_barrier.then_some(kernel));
    let (mut next, mut sites) = (0, 0);
    while let Some(&id) = found.get(next) {
        let body = program.functions[id].defined();
        let callees = body
            .calls
            .iter()
            .map(|call| call.0)
            .filter(|&id| facts[id].has_barrier);
        sites += body.barriers + callees.clone().count();
        if sites > limits::BARRIERS {
            return program.functions[kernel]
                .pos
                .over_limit("barriers", limits::BARRIERS);
        }
        for callee in callees {
            if !found.contains(&callee) {
                found.push(callee);
            }
        }
        next += 1;
    }
    Ok(found)
}

fn locals(program: &Program, kernel: usize) -> (Vec<(usize, u64)>, u64) {
    let (mut locals, mut end) = (Vec::new(), 0u64);
    for id in program.functions[kernel].defined().variables.clone() {
        let variable = &program.variables[id];
        if variable.qualifiers.space == Space::Local
            && let Some(layout) = program.records.layout(&variable.ty)
        {
            let offset = end.next_multiple_of(layout.align.max(variable.align));
            locals.push((id, offset));
            end = offset + layout.size;
        }
    }
    (locals, end)
}

pub fn param(program: &Program, parameter: &Parameter) -> Param {
    let variable = &program.variables[parameter.variable];
    let (kind, ty) = match &variable.ty {
        Ty::Pointer(to, _) if matches!(**to, Ty::Signal(_)) => (ParamKind::Signal, &**to),
        Ty::Pointer(to, at) if at.space == Space::Local => (ParamKind::Local, &**to),
        Ty::Pointer(to, at) => (
            ParamKind::Buffer {
                writes: at.is_writable(),
            },
            &**to,
        ),
        ty => (ParamKind::Value, ty),
    };
    let layout = program.records.layout(ty);
    let lane = match ty {
        Ty::Scalar(lane) | Ty::Vector(lane, _) | Ty::Signal(lane) => Some(*lane),
        _ => None,
    };
    let ty = Type {
        name: parameter.spelling.clone(),
        size: layout.map_or(0, |layout| layout.size as usize),
        unpadded_size: layout.map_or(0, |layout| layout.unpadded_size as usize),
        align: layout.map_or(1, |layout| layout.align as usize),
        lane: lane.map(|lane| match lane.size() as usize {
            size if lane.is_float() => Number::Float(size),
            size => Number::Integer(size),
        }),
    };
    Param {
        name: variable.name.to_string(),
        kind,
        ty,
    }
}
