//! The passes from IR to IR, and the order in which they run.
//!
//! A lowering runs once, whatever the target. It may refuse the program, and may change what a kernel
//! needs of its launch. The other passes fit a copy of the lowered program to one target.

mod address_spaces;
mod array_values;
mod barrier_statements;
mod bool_members;
mod called_kernels;
mod collectives;
mod constant_vectors;
mod contraction;
mod flatten;
mod float_atomics;
mod half_arithmetic;
mod half_conversions;
mod half_functions;
mod half_storage;
mod hidden_parameter;
mod host;
mod ilogb;
mod library_calls;
mod local_variables;
mod padded_grid;
mod printf_lengths;
pub mod reachable;
mod slice_offsets;
mod struct_parameters;
#[cfg(test)]
mod tests;

pub use collectives::lockstep;

use crate::abi::Target;
use crate::ir::Program;
use crate::source::Result;

pub type Lowering = (&'static str, fn(&mut Program) -> Result<()>);
pub type Pass = (&'static str, fn(&mut Program, Target));

pub const LOWERINGS: &[Lowering] = &[
    ("reachable", reachable::run),
    ("address_spaces", address_spaces::run),
    ("called_kernels", called_kernels::run),
    ("collectives", collectives::run),
    ("constant_vectors", constant_vectors::run),
    ("library_calls", library_calls::run),
];

const OPENCL: &[Pass] = &[
    ("half_functions", half_functions::run),
    ("half_arithmetic", half_arithmetic::run),
    ("half_conversions", half_conversions::run),
    ("half_storage", half_storage::run),
    ("float_atomics", float_atomics::run),
    ("ilogb", ilogb::run),
    ("printf_lengths", printf_lengths::run),
    ("array_values", array_values::run),
    ("bool_members", bool_members::run),
    ("struct_parameters", struct_parameters::run),
    ("hidden_parameter", hidden_parameter::run),
    ("slice_offsets", slice_offsets::run),
    ("padded_grid", padded_grid::run),
    ("contraction", contraction::run),
    ("flatten", flatten::run),
];

const GPU: &[Pass] = &[
    ("half_functions", half_functions::run),
    ("half_arithmetic", half_arithmetic::run),
    ("half_storage", half_storage::run),
    ("float_atomics", float_atomics::run),
    ("local_variables", local_variables::run),
    ("padded_grid", padded_grid::run),
    ("contraction", contraction::run),
    ("flatten", flatten::run),
];

const HOST: &[Pass] = &[
    ("half_functions", half_functions::run),
    ("half_arithmetic", half_arithmetic::run),
    ("half_storage", half_storage::run),
    ("float_atomics", float_atomics::run),
    ("contraction", contraction::run),
    ("barrier_statements", barrier_statements::run),
    ("barrier_loops", host::barrier_loops::run),
    ("local_variables", local_variables::run),
    ("flatten", flatten::run),
];

pub fn for_target(target: Target) -> &'static [Pass] {
    match target {
        Target::OpenCl(_) => OPENCL,
        Target::Gpu(_) => GPU,
        Target::Host => HOST,
    }
}
