//! What a launch must know of each kernel.

use super::{Analysis, kernels};
use crate::ir::{Body, Kernel, Parameter, Program};
use crate::types::{Space, Ty};
use crate::{Number, Param, ParamKind, Signature, Type};

/// The value of [`Program::kernels`].
pub fn describe_kernels(program: &Program, analysis: &Analysis) -> Vec<Kernel> {
    let describe = |id: usize| {
        let (function, facts) = (&program.functions[id], analysis.facts[id]);
        let params = || function.params.iter();
        let signature = Signature {
            name: function.name.to_string(),
            params: params().map(|own| param(program, own)).collect(),
            required_group: function.required_group,
            max_group_size: function.groups.max_size,
            sub_group_size: program.sub_group_size(id) as usize,
            observes_groups: facts.observes_groups,
            local_memory: local_offsets(program, function.defined()).1 as usize,
            awaits_predecessor: !params()
                .any(|own| program.variables[own.variable].qualifiers.is_restrict),
        };
        Kernel {
            function: id,
            signature,
            tells_rows_apart: facts.tells_rows_apart,
            is_brief: !facts.has_loop,
            steps: None,
            stop_words: None,
        }
    };
    kernels(program).into_iter().map(describe).collect()
}

/// Each `local` variable with its offset among them, and their size in all.
pub fn local_offsets(program: &Program, body: &Body) -> (Vec<(usize, u64)>, u64) {
    let (mut offsets, mut end) = (Vec::new(), 0u64);
    for &id in &body.locals {
        let variable = &program.variables[id];
        let offset = end.next_multiple_of(program.records.align(&variable.ty).max(variable.align));
        offsets.push((id, offset));
        end = offset + program.records.size(&variable.ty);
    }
    (offsets, end)
}

fn param(program: &Program, parameter: &Parameter) -> Param {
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
        size: program.records.size(ty) as usize,
        unpadded_size: layout.map_or(0, |layout| layout.unpadded_size as usize),
        align: program.records.align(ty) as usize,
        lane: lane.map(|lane| match lane.size() as usize {
            size if lane.is_float() => Number::Float(size),
            size => Number::Integer(size),
        }),
    };
    Param {
        name: variable.name.to_string(),
        kind,
        ty,
        image: parameter.image.map(|(kind, _)| kind),
    }
}
