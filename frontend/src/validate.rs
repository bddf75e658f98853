//! Holds a lowered program to the limits that depend on what its kernels reach.

use crate::analysis::{self, Analysis};
use crate::ir::Program;
use crate::limits;
use crate::source::Result;
use crate::types::Space;

pub fn validate(program: &Program, analysis: &Analysis) -> Result<()> {
    private_memory(program, analysis)?;
    barriers(program, analysis)
}

fn private_memory(program: &Program, analysis: &Analysis) -> Result<()> {
    // By function: the most along a chain of calls from it.
    let mut bytes: Vec<u64> = vec![0; program.functions.len()];
    for &id in &analysis.order {
        let function = &program.functions[id];
        let callees = analysis::calls(function.defined()).into_iter();
        let variables = function.variables().into_iter();
        // Small variables live in registers, or share their slots.
        let large = (variables.map(|own| &program.variables[own]))
            .filter(|own| own.qualifiers.space == Space::Private && own.ty.is_aggregate());
        bytes[id] = callees.map(|call| bytes[call.0]).max().unwrap_or(0)
            + large.map(|own| program.records.size(&own.ty)).sum::<u64>();
        if bytes[id] > limits::PRIVATE_BYTES {
            return (function.pos).over_limit("bytes of private variables", limits::PRIVATE_BYTES);
        }
    }
    Ok(())
}

fn barriers(program: &Program, analysis: &Analysis) -> Result<()> {
    let mut copied_tokens: usize = 0;
    for kernel in analysis::kernels(program) {
        let (pos, mut sites) = (program.functions[kernel].pos, 0);
        for id in analysis.with_barriers(kernel) {
            sites += analysis.facts[id].own_barriers + analysis.pausing_calls[id].len();
            // The host's translation has a copy of these for each kernel.
            copied_tokens += program.functions[id].defined().tokens.len();
        }
        if sites > limits::BARRIERS {
            return pos.over_limit("barriers", limits::BARRIERS);
        } else if copied_tokens > limits::EXPANSION_TOKENS {
            let what = "tokens in functions with barriers, counted for each kernel,";
            return pos.over_limit(what, limits::EXPANSION_TOKENS);
        }
    }
    Ok(())
}
