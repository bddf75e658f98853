//! Programs in a backend's own language. Each has `append(data, digit)`, which appends the digit to
//! each element.

use polyqueue::NativeFormat;

use crate::harness::prelude::*;

cases![
    hip_or_cuda_source_runs,
    ptx_runs,
    spir_v_runs,
    opencl_source_runs_without_our_front_end,
    a_variant_replaces_the_portable_source_only_where_it_fits,
    a_format_of_another_backend_is_unsupported,
    an_error_in_native_source_has_its_line,
    a_variant_is_checked_against_the_portable_signature,
];

const CPP: &str = r#"extern "C" __global__ void append(unsigned *data, unsigned digit) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    data[i] = data[i] * 10 + digit;
}"#;

const PTX: &str = "
.version 7.0
.target sm_50
.address_size 64
.visible .entry append(.param .u64 data, .param .u32 digit) {
    .reg .u32 %group, %size, %item, %value, %digit;
    .reg .u64 %address;
    ld.param.u64 %address, [data];
    ld.param.u32 %digit, [digit];
    mov.u32 %group, %ctaid.x;
    mov.u32 %size, %ntid.x;
    mov.u32 %item, %tid.x;
    mad.lo.u32 %item, %group, %size, %item;
    mad.wide.u32 %address, %item, 4, %address;
    ld.u32 %value, [%address];
    mad.lo.u32 %value, %value, 10, %digit;
    st.u32 [%address], %value;
    ret;
}";

/// The kernel as a SPIR-V 1.0 module: an opcode and its operands a line.
fn spir_v() -> Vec<u8> {
    const NAME: [u32; 2] = [u32::from_le_bytes(*b"appe"), u32::from_le_bytes(*b"nd\0\0")];
    const IDS: usize = 20;
    let ids: [u32; IDS - 1] = std::array::from_fn(|index| index as u32 + 1);
    let [
        void,
        uint,
        ulong,
        ulong3,
        ids_pointer,
        pointer,
        signature,
        ten,
        rest @ ..,
    ] = ids;
    let [
        global_id,
        append,
        data,
        digit,
        entry,
        id,
        i,
        element,
        old,
        scaled,
        new,
    ] = rest;
    let instructions: [(u32, &[u32]); 28] = [
        (17, &[4]),                                      // Capability Addresses
        (17, &[6]),                                      // Capability Kernel
        (17, &[11]),                                     // Capability Int64
        (14, &[2, 2]),                                   // MemoryModel Physical64 OpenCL
        (15, &[6, append, NAME[0], NAME[1], global_id]), // EntryPoint Kernel
        (71, &[global_id, 11, 28]),                      // Decorate BuiltIn GlobalInvocationId
        (19, &[void]),                                   // TypeVoid
        (21, &[uint, 32, 0]),                            // TypeInt
        (21, &[ulong, 64, 0]),                           // TypeInt
        (23, &[ulong3, ulong, 3]),                       // TypeVector
        (32, &[ids_pointer, 1, ulong3]),                 // TypePointer Input
        (32, &[pointer, 5, uint]),                       // TypePointer CrossWorkgroup
        (33, &[signature, void, pointer, uint]),         // TypeFunction
        (43, &[uint, ten, 10]),                          // Constant
        (59, &[ids_pointer, global_id, 1]),              // Variable Input
        (54, &[void, append, 0, signature]),             // Function
        (55, &[pointer, data]),                          // FunctionParameter
        (55, &[uint, digit]),                            // FunctionParameter
        (248, &[entry]),                                 // Label
        (61, &[ulong3, id, global_id]),                  // Load
        (81, &[ulong, i, id, 0]),                        // CompositeExtract
        (70, &[pointer, element, data, i]),              // InBoundsPtrAccessChain
        (61, &[uint, old, element]),                     // Load
        (132, &[uint, scaled, old, ten]),                // IMul
        (128, &[uint, new, scaled, digit]),              // IAdd
        (62, &[element, new]),                           // Store
        (253, &[]),                                      // Return
        (56, &[]),                                       // FunctionEnd
    ];
    let mut words = vec![0x0723_0203, 0x0001_0000, 0, IDS as u32, 0];
    for (opcode, operands) in instructions {
        words.push((operands.len() as u32 + 1) << 16 | opcode);
        words.extend(operands);
    }
    bytemuck::cast_slice(&words).to_vec()
}

fn native(format: NativeFormat, code: impl AsRef<[u8]>) -> Program {
    // SAFETY: each caller's code is valid in its format, or is text that does not compile.
    unsafe { Program::native(format, code) }
}

/// The C++ that the device under test compiles.
fn cpp_format(cx: &Context) -> Outcome<NativeFormat> {
    match cx.device()?.info().backend() {
        Backend::Hip => Ok(NativeFormat::HipSource),
        Backend::Cuda => Ok(NativeFormat::CudaSource),
        _ => skip("needs HIP or CUDA"),
    }
}

/// Appends 2 directly and 3 in a graph, each between portable kernels on the same memory.
fn run(cx: &Context, program: &Program) -> Outcome<Vec<u32>> {
    let (append, queue) = (cx.build(program)?.kernel("append")?, cx.queue()?);
    let (data, kernels) = (filled(&queue, 0)?, cx.kernels()?);
    let launch = |queue: &Queue, digit: u32| {
        kernels.step(queue, &data, 10, 1)?;
        // SAFETY: each work-item touches its own element.
        unsafe { queue.launch(&append, Grid::linear(LEN), (&data, digit)) }
    };
    launch(&queue, 2)?;
    queue.run(&cx.device()?.graph(|queue| launch(queue, 3))?)?;
    Ok(fetch(&queue, &data)?)
}

fn expect_to_run(cx: &Context, format: NativeFormat, code: impl AsRef<[u8]>) -> Outcome {
    assert_same(&run(cx, &native(format, code))?, &[1213; LEN]);
    Ok(())
}

fn hip_or_cuda_source_runs(cx: &Context) -> Outcome {
    expect_to_run(cx, cpp_format(cx)?, CPP)
}

fn ptx_runs(cx: &Context) -> Outcome {
    expect_to_run(cx, NativeFormat::Ptx, PTX)
}

fn spir_v_runs(cx: &Context) -> Outcome {
    if cx.is_simulated()? {
        return skip("a simulated driver runs no real SPIR-V");
    }
    expect_to_run(cx, NativeFormat::SpirV, spir_v())
}

fn opencl_source_runs_without_our_front_end(cx: &Context) -> Outcome {
    let source = "#ifndef __POLYQUEUE__
        kernel void append(global uint *data, uint digit) {
            data[get_global_id(0)] = data[get_global_id(0)] * 10 + digit;
        }
        #endif";
    if let Backend::OpenCl | Backend::LevelZero = cx.device()?.info().backend() {
        // Here a refusal is a failure, and no reason to skip.
        cx.device()?
            .build(&native(NativeFormat::OpenClSource, source))?;
    }
    expect_to_run(cx, NativeFormat::OpenClSource, source)
}

/// A portable `append` that appends 9 whatever it is given, with the true one as its variant.
fn with_variant(format: NativeFormat) -> Program {
    let source = "kernel void append(global uint *data, uint digit) {
        data[get_global_id(0)] = data[get_global_id(0)] * 10 + 9;
    }";
    let program = Program::portable(source).host_kernel("append", |batch| {
        let data = batch.buffer::<u32>(0);
        (batch.spans().flatten()).for_each(|i| data.set(i, data.get(i) * 10 + 9));
    });
    // SAFETY: the variant has the portable kernel's parameters, and touches what that does.
    unsafe { program.with_native(format, CPP) }
}

fn a_variant_replaces_the_portable_source_only_where_it_fits(cx: &Context) -> Outcome {
    let fitting = cpp_format(cx).ok();
    for format in [NativeFormat::HipSource, NativeFormat::CudaSource] {
        let expected = if fitting == Some(format) { 1213 } else { 1919 };
        assert_same(&run(cx, &with_variant(format))?, &[expected; LEN]);
    }
    Ok(())
}

fn a_format_of_another_backend_is_unsupported(cx: &Context) -> Outcome {
    let device = cx.device()?;
    let program = match device.info().backend() {
        Backend::Cuda => native(NativeFormat::SpirV, spir_v()),
        _ => native(NativeFormat::Ptx, PTX),
    };
    assert_fails(device.build(&program), ErrorKind::Unsupported);
    Ok(())
}

fn an_error_in_native_source_has_its_line(cx: &Context) -> Outcome {
    let source = format!("{}{}", "\n".repeat(70), CPP.replace("+ digit", "+ dgiit"));
    let built = cx.device()?.build(&native(cpp_format(cx)?, source));
    assert_fails_with(built, ErrorKind::Build, &["dgiit", "73"]);
    Ok(())
}

fn a_variant_is_checked_against_the_portable_signature(cx: &Context) -> Outcome {
    let append = cx.build(&with_variant(cpp_format(cx)?))?.kernel("append")?;
    let queue = cx.queue()?;
    let data = filled(&queue, 1)?;
    // SAFETY: it is refused.
    let refused = unsafe { queue.launch(&append, Grid::linear(LEN), (&data, 1.0f32)) };
    assert_fails(refused, ErrorKind::InvalidArgument);
    Ok(())
}
