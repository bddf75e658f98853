//! Building programs and finding their kernels.

use super::kernel;
use crate::harness::prelude::*;

cases![
    a_missing_kernel_is_refused_with_the_names_that_exist,
    a_broken_program_is_a_build_error_and_harms_nothing,
    two_programs_keep_their_own_kernel_of_one_name,
    a_function_can_have_the_name_of_a_built_in_or_a_library_function,
    a_program_builds_and_runs_while_another_queue_is_busy,
    the_host_needs_a_compiler_only_for_kernels_without_a_rust_function,
];

fn a_missing_kernel_is_refused_with_the_names_that_exist(cx: &Context) -> Outcome {
    assert_eq!(kernel(cx, "visit")?.name(), "visit");
    let module = cx.module("launch.cl", super::program)?;
    for name in ["vist", "", "visit\0"] {
        let error = assert_fails(module.kernel(name), ErrorKind::InvalidArgument);
        assert_mentions(&error, &["group_sums"]);
    }
    Ok(())
}

fn a_broken_program_is_a_build_error_and_harms_nothing(cx: &Context) -> Outcome {
    let queue = cx.queue()?;
    let data = filled(&queue, 1)?;
    let broken = Program::portable("kernel void broken(global int *p) {\n p[0] = undeclared;\n}");
    let built = cx.device()?.build(&broken);
    assert_fails_with(built, ErrorKind::Build, &["undeclared"]);
    cx.kernels()?.step(&queue, &data, 10, 2)?;
    expect_all(&queue, &data, 12)
}

fn a_function_can_have_the_name_of_a_built_in_or_a_library_function(cx: &Context) -> Outcome {
    const SOURCE: &str = "
        uint clamp(uint clamp);
        uint memcpy(uint x) { return clamp(x) + 1; }
        uint clamp(uint clamp) { return clamp * 10; }
        kernel void step(global uint *x) { *x = memcpy(*x); }
        kernel void main(global uint *x) { step(x); }";
    let (queue, module) = (cx.queue()?, cx.build(&Program::portable(SOURCE))?);
    let x = queue.upload(&[2u32])?;
    for name in ["step", "main"] {
        let kernel = cx.supported(module.kernel(name))?;
        // SAFETY: one work-item touches one element.
        unsafe { queue.launch(&kernel, Grid::linear(1), (&x,)) }?;
    }
    expect(&queue, &x, &[211])
}

fn two_programs_keep_their_own_kernel_of_one_name(cx: &Context) -> Outcome {
    let queue = cx.queue()?;
    let (data, mut kernels) = (queue.zeros::<u32>(1)?, Vec::new());
    for digit in [1, 2] {
        let source = "kernel void append(global uint *p) { p[0] = p[0] * 10 + DIGIT; }";
        let program = Program::portable(source).define("DIGIT", digit);
        kernels.push(cx.kernel(&program, "append")?);
    }
    for which in [0, 1, 1, 0] {
        // SAFETY: one work-item touches the one element.
        unsafe { queue.launch(&kernels[which], Grid::linear(1), (&data,))? };
    }
    expect_all(&queue, &data, 1221)
}

/// Some drivers load a module only when the device is idle.
fn a_program_builds_and_runs_while_another_queue_is_busy(cx: &Context) -> Outcome {
    let [busy, other] = cx.queues(["busy", "other"])?;
    let (x, y) = (filled(&busy, 1)?, filled(&other, 3)?);
    cx.kernels()?.slow_step(&busy, &x, 10, 2)?;
    let gate = cx.gate(&busy)?;
    Kernels::build(&cx.device()?)?.step(&other, &y, 10, 4)?;
    expect_all(&other, &y, 34)?;
    gate.open();
    expect_all(&busy, &x, 12)
}

fn the_host_needs_a_compiler_only_for_kernels_without_a_rust_function(cx: &Context) -> Outcome {
    let variables = [("CXX", "polyqueue-no-compiler"), ("POLYQUEUE_CACHE", "off")];
    cx.subprocess(&variables, || {
        let host = cx.host()?;
        let queue = host.queue()?;
        let data = filled(&queue, 1)?;
        host.kernels()?.step(&queue, &data, 10, 2)?;
        let built = host
            .device()?
            .build(&Program::portable("kernel void k() {}"));
        let error = assert_fails(built.and_then(|m| m.kernel("k")), ErrorKind::Unsupported);
        assert_mentions(&error, &["CXX"]);
        expect_all(&queue, &data, 12)
    })
}
