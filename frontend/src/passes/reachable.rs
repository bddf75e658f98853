//! Drops the functions that no kernel reaches, and refuses recursion and calls that lead nowhere.

use std::collections::HashSet;

use crate::ir::Program;
use crate::source::Result;
use crate::{analysis, limits};

pub fn run(program: &mut Program) -> Result<()> {
    if let Some(&extra) = analysis::kernels(program).get(limits::KERNELS) {
        return (program.functions[extra].pos).over_limit("kernels", limits::KERNELS);
    }
    let reached: HashSet<usize> = analysis::callees_first(program)?.into_iter().collect();
    for (id, function) in program.functions.iter_mut().enumerate() {
        function.body.take_if(|_| !reached.contains(&id));
    }
    Ok(())
}
