//! Replaces the functions of sub-groups and work-groups with the library's.
//!
//! Kernels may differ in their sub-groups, so each function that leads to such a call is copied for
//! each shape. The copy also takes the kernel's scratch memory.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use crate::analysis::{self, Analysis, Pauses, Uniformity};
use crate::builtins::{Builtin, Form};
use crate::ir::{Body, Expr, ExprKind, Function, Parameter, Program, Stmt};
use crate::library::{self, Exchange, Shape};
use crate::limits;
use crate::source::{Pos, Result};
use crate::types::{Qualifiers, Space, Ty, UINT};

pub fn run(program: &mut Program) -> Result<()> {
    // A plain barrier keeps its flags where the driver can see them.
    program.rewrite(|_, expr| {
        if let ExprKind::Builtin(builtin, arguments) = &mut expr.kind
            && (builtin.name, arguments.len()) == ("work_group_barrier", 1)
        {
            (builtin.name, builtin.form) = ("barrier", Form::Barrier);
        }
    });
    let analysis = Analysis::of(program);
    let mut families: BTreeMap<(Shape, bool), Vec<usize>> = BTreeMap::new();
    for kernel in analysis::kernels(program) {
        if analysis.facts[kernel].has_collective {
            let function: &Function = &program.functions[kernel];
            let width: u32 = program.sub_group_size(kernel);
            let is_whole_group = group_items(function).is_some_and(|items| items <= width.into());
            let shape = Shape::new(program.features.sub_groups, width);
            families
                .entry((shape, is_whole_group))
                .or_default()
                .push(kernel);
        }
    }
    for ((shape, is_whole_group), kernels) in families {
        lower(program, &analysis, &kernels, shape, is_whole_group)?;
    }
    super::reachable::run(program)
}

fn group_items(kernel: &Function) -> Option<u64> {
    Some(
        kernel
            .required_group?
            .iter()
            .map(|&axis| axis as u64)
            .product(),
    )
}

/// Lowers kernels whose sub-groups have one shape, and are all, or are not, their whole group.
fn lower(
    program: &mut Program,
    analysis: &Analysis,
    kernels: &[usize],
    shape: Shape,
    is_whole_group: bool,
) -> Result<()> {
    let mut reached: HashSet<usize> = kernels.iter().copied().collect();
    let mut functions: Vec<usize> = Vec::new();
    for &id in analysis.order.iter().rev() {
        if reached.contains(&id) && analysis.facts[id].has_collective {
            let calls = analysis::calls(program.functions[id].defined());
            reached.extend(calls.into_iter().map(|(callee, _)| callee));
            functions.push(id);
        }
    }
    let uniformity = Uniformity::of(program, analysis, &functions, Pauses::Collectives);
    let mut lowering = Lowering {
        shape,
        is_whole_group,
        doubtful: uniformity.doubtful_pauses().collect(),
        copies: HashMap::new(),
        refusal: Ok(()),
    };
    for &id in functions.iter().rev() {
        lowering.function(program, id);
    }
    lowering.refusal
}

/// The scratch memory that a function needs.
#[derive(Clone, Copy, Default)]
struct Need {
    /// Of one value, or 0 if it needs none.
    bytes: u64,
    /// Whether each work-item needs a slot, and not just each of the hardware's sub-groups.
    for_each_item: bool,
}

impl Need {
    fn add(&mut self, other: Need) {
        self.bytes = self.bytes.max(other.bytes);
        self.for_each_item |= other.for_each_item;
    }
}

struct Lowering {
    shape: Shape,
    is_whole_group: bool,
    /// The calls that perhaps only part of a group makes.
    doubtful: HashSet<Pos>,
    /// By the original.
    copies: HashMap<usize, (usize, Need)>,
    refusal: Result<()>,
}

impl Lowering {
    fn function(&mut self, program: &mut Program, original: usize) {
        let Function { is_kernel, pos, .. } = program.functions[original];
        let id: usize = if is_kernel {
            original
        } else {
            program.add_copy(&program.functions[original].clone())
        };
        let pointer: Ty = UINT.pointer(Qualifiers::of(Space::Local));
        let scratch: usize = program.add_variable("scratch".into(), pointer, Qualifiers::default());
        let mut need = Need::default();
        program.with_body(id, |program, body| {
            let scratch: Expr = program.variable(scratch, pos);
            body.rewrite(|expr| need.add(self.call(program, expr, &scratch)));
        });
        if is_kernel {
            program.with_body(id, |program, body| {
                allocate(program, id, body, scratch, need)
            });
            let is_drivers: bool = self.shape.exchange == Exchange::Driver;
            program.functions[id].groups.has_drivers_sub_groups = is_drivers;
        } else {
            program.functions[id]
                .params
                .insert(0, Parameter::hidden(scratch));
            self.copies.insert(original, (id, need));
        }
    }

    fn call(&mut self, program: &mut Program, expr: &mut Expr, scratch: &Expr) -> Need {
        let (id, need) = match &expr.kind {
            ExprKind::Call(id, _) if self.copies.contains_key(id) => self.copies[id],
            ExprKind::Builtin(builtin, _) if builtin.is_collective() => {
                self.link(program, builtin, expr)
            }
            _ => return Need::default(),
        };
        let mut arguments: Vec<Expr> = vec![scratch.clone()];
        arguments.extend(expr.kind.operands_mut().into_iter().map(Expr::take));
        *expr = program.call(id, arguments, expr.pos);
        need
    }

    fn link(&mut self, program: &mut Program, builtin: &Builtin, call: &Expr) -> (usize, Need) {
        let pos: Pos = call.pos;
        let (name, is_of_group) = (builtin.name, builtin.name.starts_with("work_group_"));
        let shape: Shape = match is_of_group {
            true => Shape::of_work_group(program.features.sub_groups),
            false => self.shape,
        };
        let exchanges: bool = builtin.form == Form::Collective;
        let in_memory: bool = exchanges && shape.exchange == Exchange::Memory;
        let is_sure: bool = !exchanges || is_of_group || !self.doubtful.contains(&pos);
        let converges: bool = is_sure || builtin.needs_every_lane();
        if in_memory && !(is_sure || converges && self.is_whole_group) && self.refusal.is_ok() {
            self.refusal = pos.fail(format!(
                "this device has no sub-groups of {}, and local memory cannot stand in for them, \
                 since only part of the work-group may reach this `{name}`",
                shape.width
            ));
        }
        let keeps_values: bool = (in_memory || is_of_group) && !name.ends_with("barrier");
        let bytes: u64 = program.records.size(library::value_type(call));
        let need = Need {
            bytes: if keeps_values { bytes.clamp(4, 8) } else { 0 },
            for_each_item: keeps_values && in_memory,
        };
        (
            library::collective(program, name, call, shape, converges),
            need,
        )
    }
}

/// Starts a kernel by pointing `scratch` at as much `local` memory as it needs.
fn allocate(program: &mut Program, id: usize, body: &mut Body, scratch: usize, need: Need) {
    let (pos, pointer) = (
        program.functions[id].pos,
        program.variables[scratch].ty.clone(),
    );
    let mut address: Expr = Expr::constant(0, &pointer, pos);
    if need.bytes > 0 {
        let items: u64 = group_items(&program.functions[id]).unwrap_or(limits::SCRATCH_ITEMS);
        let part: u32 = Shape::of_work_group(program.features.sub_groups).width;
        let slots: u64 = if need.for_each_item {
            items
        } else {
            items.div_ceil(part.into())
        };
        let ty = Ty::Array(Arc::new(UINT), Some(slots * need.bytes / 4));
        let memory: usize = program.add_variable("slots".into(), ty, Qualifiers::of(Space::Local));
        program.variables[memory].align = 8;
        body.locals.push(memory);
        program.functions[id].groups.max_size = Some(items as usize);
        address = program.variable(memory, pos).cast(&pointer);
    }
    body.statements
        .insert(0, Stmt::Declare(scratch, Some(address)));
}
