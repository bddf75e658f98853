//! Gives each OpenCL C kernel the struct of words that its [`KernelLayout`] describes.

use crate::KernelLayout;
use crate::abi::Target;
use crate::ir::{Expr, Kernel, Parameter, Program};
use crate::types::{Ty, ULONG};

pub fn run(program: &mut Program, target: Target) {
    for kernel in program.kernels.clone() {
        let layout: KernelLayout = layout(&kernel, target);
        let sizes = (layout.size_word.iter()).flat_map(|_| ["width", "height", "depth"]);
        let offsets = layout.offset_words.iter().flatten().map(|_| "offset");
        let fields: Vec<_> = (sizes.chain(offsets))
            .map(|name| program.field(name, ULONG, 0))
            .collect();
        if fields.is_empty() {
            continue;
        }
        let record: usize = program.add_struct("hidden");
        program.complete_struct(record, fields, layout.align as u64);
        let variable = program.add_private("hidden", Ty::Record(record));
        program.functions[kernel.function]
            .params
            .push(Parameter::hidden(variable));
    }
}

pub fn layout(kernel: &Kernel, target: Target) -> KernelLayout {
    let Target::OpenCl(dialect) = target else {
        unreachable!("the other targets take a geometry")
    };
    KernelLayout::new(&kernel.signature, dialect)
}

/// One word of a kernel's hidden parameter.
pub fn word(program: &Program, kernel: &Kernel, index: usize) -> Expr {
    let function = &program.functions[kernel.function];
    let hidden: usize = function.params[kernel.signature.params.len()].variable;
    program.variable(hidden, function.pos).member(index, ULONG)
}
