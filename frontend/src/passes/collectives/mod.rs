//! Replaces the functions of sub-groups and work-groups with the library's.
//!
//! Kernels may differ in their sub-groups, so each function that leads to such a call is copied for
//! each shape. The copy also takes the kernel's scratch memory, and whether the work-item is active.

pub mod lockstep;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use crate::analysis::{self, Analysis, Pauses, Uniformity};
use crate::builtins::{Builtin, Form};
use crate::ir::{Body, Expr, ExprKind, Function, Parameter, Program, Stmt};
use crate::library::{self, Exchange, Shape};
use crate::limits;
use crate::source::{Pos, Result};
use crate::types::{BOOL, Qualifiers, Space, Ty, UINT};

pub fn run(program: &mut Program) -> Result<()> {
    // A plain barrier keeps its flags where the driver can see them.
    program.rewrite(|_, expr| {
        if let ExprKind::Builtin(builtin, arguments) = &mut expr.kind
            && (builtin.name, arguments.len()) == ("work_group_barrier", 1)
        {
            (builtin.name, builtin.form) = ("barrier", Form::Barrier);
        }
    });
    let analysis = Analysis {
        pauses_at: Pauses::Collectives,
        ..Analysis::of(program)
    };
    let mut families: BTreeMap<(Shape, bool), Family> = BTreeMap::new();
    let mut studied_tokens: usize = 0;
    for kernel in analysis::kernels(program) {
        if !analysis.facts[kernel].has_collective {
            continue;
        }
        let mut functions: Vec<usize> = analysis::reached(program, kernel);
        functions.retain(|&id| analysis.facts[id].has_collective);
        studied_tokens += functions
            .iter()
            .map(|&id| program.functions[id].defined().tokens.len())
            .sum::<usize>();
        if studied_tokens > limits::EXPANSION_TOKENS {
            let what = "tokens in functions with sub-group functions, counted for each kernel,";
            return (program.functions[kernel].pos).over_limit(what, limits::EXPANSION_TOKENS);
        }
        let doubtful: Vec<Pos> = Uniformity::of(program, &analysis, &functions)
            .doubtful_pauses()
            .collect();
        let shape = Shape::new(program.features.sub_groups, program.sub_group_size(kernel));
        let in_lockstep: bool = shape.exchange == Exchange::Memory && !doubtful.is_empty();
        let family: &mut Family = families.entry((shape, in_lockstep)).or_default();
        family.functions.extend(functions);
        family.doubtful.extend(doubtful);
    }
    for ((shape, in_lockstep), family) in families {
        let mut lowering = Lowering {
            analysis: &analysis,
            shape,
            in_lockstep,
            doubtful: family.doubtful,
            copies: HashMap::new(),
        };
        for &id in analysis
            .order
            .iter()
            .filter(|id| family.functions.contains(id))
        {
            lowering.function(program, id)?;
        }
    }
    super::reachable::run(program)
}

/// Kernels that are lowered in one way.
#[derive(Default)]
struct Family {
    functions: HashSet<usize>,
    doubtful: HashSet<Pos>,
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

struct Lowering<'a> {
    analysis: &'a Analysis,
    shape: Shape,
    /// Whether the group must be led through each call together.
    in_lockstep: bool,
    /// The calls that perhaps only part of a group makes.
    doubtful: HashSet<Pos>,
    /// By the original.
    copies: HashMap<usize, (usize, Need)>,
}

impl Lowering<'_> {
    fn function(&mut self, program: &mut Program, original: usize) -> Result<()> {
        let Function { is_kernel, pos, .. } = program.functions[original];
        let id: usize = if is_kernel {
            original
        } else {
            program.add_copy(&program.functions[original].clone())
        };
        let pointer: Ty = UINT.pointer(Qualifiers::of(Space::Local));
        let scratch: usize = program.add_private("scratch", pointer);
        let entered: usize = program.add_private("is_active", BOOL);
        let mut is_active: Expr = Expr::constant(1, &BOOL, pos);
        if self.in_lockstep {
            let at_entry: Expr = if is_kernel {
                is_active
            } else {
                program.variable(entered, pos)
            };
            is_active = lockstep::run(program, self.analysis, id, at_entry).ok_or_else(|| {
pos.fault(format!("this device has no sub-groups of {}, and local memory cannot stand in for them \
 in a function with a label, or with a sub-group function in a `switch`", self.shape.width))
})?;
        }
        let context: [Expr; 2] = [program.variable(scratch, pos), is_active];
        let mut need = Need::default();
        program.with_body(id, |program, body| {
            body.rewrite(|expr| need.add(self.call(program, expr, &context)))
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
                .splice(..0, [scratch, entered].map(Parameter::hidden));
            self.copies.insert(original, (id, need));
        }
        Ok(())
    }

    fn call(&mut self, program: &mut Program, expr: &mut Expr, context: &[Expr]) -> Need {
        let (id, need) = match &expr.kind {
            ExprKind::Call(id, _) if self.copies.contains_key(id) => self.copies[id],
            ExprKind::Builtin(builtin, _) if builtin.is_collective() => {
                self.link(program, builtin, expr)
            }
            _ => return Need::default(),
        };
        let mut arguments: Vec<Expr> = context.to_vec();
        arguments.extend(expr.kind.operands_mut().into_iter().map(Expr::take));
        *expr = program.call(id, arguments, expr.pos);
        need
    }

    fn link(&mut self, program: &mut Program, builtin: &Builtin, call: &Expr) -> (usize, Need) {
        let (name, is_of_group) = (builtin.name, builtin.name.starts_with("work_group_"));
        let shape: Shape = match is_of_group {
            true => Shape::of_work_group(program.features.sub_groups),
            false => self.shape,
        };
        let exchanges: bool = builtin.form == Form::Collective;
        let in_memory: bool = exchanges && shape.exchange == Exchange::Memory;
        // With memory, the answer would only make needless copies.
        let converges: bool = !exchanges
            || in_memory
            || builtin.needs_every_lane()
            || !self.doubtful.contains(&call.pos);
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
        let required: Option<u64> = program.functions[id].required_items();
        let items: u64 = required.unwrap_or(limits::SCRATCH_ITEMS);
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
        program.functions[id].groups.max_size = required.is_none().then_some(items as usize);
        address = program.variable(memory, pos).cast(&pointer);
    }
    body.statements
        .insert(0, Stmt::Declare(scratch, Some(address)));
}
