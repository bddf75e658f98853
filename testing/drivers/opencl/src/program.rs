//! Programs, kernels and launches. A program's "binary" is its source.

use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use simulated_engine::ffi::{In, Out, c_bytes};
use simulated_engine::pocl::{self, NdRange, Param};
use simulated_engine::{self as engine, Arg, Handle, Switch, Work, handles};

use crate::memory::Buffer;
use crate::platform::{Context, Printer};
use crate::queue::{Events, enqueue};
use crate::*;

struct Program {
    context: Arc<engine::Context>,
    printer: Option<Printer>,
    source: Vec<u8>,
    built: OnceLock<pocl::Program>,
    log: Mutex<String>,
}

struct Kernel {
    code: pocl::Kernel,
    printer: Option<Printer>,
}

fn new_program(context: Handle, source: Vec<u8>) -> Handle {
    let context = handles::get::<Context>(context);
    let program = Program {
        context: context.engine.clone(),
        printer: context.printer,
        source,
        built: OnceLock::new(),
        log: Mutex::default(),
    };
    handles::create(program, None, None).handle()
}

#[unsafe(no_mangle)]
extern "C" fn clCreateProgramWithSource(
    context: Handle,
    count: u32,
    texts: In<In<u8>>,
    lengths: In<usize>,
    status: Out<Code>,
) -> Handle {
    create("clCreateProgramWithSource", status, || {
        let mut source = Vec::new();
        for (index, text) in texts.slice(count as usize).iter().enumerate() {
            source.extend(
                match lengths.is_null() || lengths.slice(count as usize)[index] == 0 {
                    true => text.until_zero(),
                    false => text.slice(lengths.slice(count as usize)[index]),
                },
            );
        }
        Ok(new_program(context, source))
    })
}

#[unsafe(no_mangle)]
extern "C" fn clCreateProgramWithBinary(
    context: Handle,
    _count: u32,
    _devices: usize,
    &len: &usize,
    binary: &In<u8>,
    binary_status: Out<Code>,
    status: Out<Code>,
) -> Handle {
    create("clCreateProgramWithBinary", status, || {
        let unpacked = pocl::unpack(binary.slice(len));
        binary_status.offer(if unpacked.is_some() {
            0
        } else {
            INVALID_BINARY
        });
        Ok(new_program(
            context,
            unpacked.ok_or(INVALID_BINARY)?.1.to_vec(),
        ))
    })
}

#[unsafe(no_mangle)]
extern "C" fn clBuildProgram(
    program: Handle,
    _count: u32,
    _devices: usize,
    options: In<u8>,
    _notify: usize,
    _data: usize,
) -> Code {
    call("clBuildProgram", || {
        let program = handles::get::<Program>(program);
        static FIRST: OnceLock<()> = OnceLock::new();
        if Switch::RacingBuild.on() && FIRST.set(()).is_ok() {
            return Err(BUILD_PROGRAM_FAILURE);
        }
        let (built, log) = pocl::Program::build(&program.source, &options.text());
        *program.log.lock() = log;
        program
            .built
            .set(built.ok_or(BUILD_PROGRAM_FAILURE)?)
            .map_err(|_| INVALID_OPERATION)
    })
}

#[unsafe(no_mangle)]
extern "C" fn clGetProgramInfo(
    program: Handle,
    name: u32,
    capacity: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> Code {
    const BINARY_SIZES: u32 = 0x1165;
    const BINARIES: u32 = 0x1166;
    const KERNEL_NAMES: u32 = 0x1168;
    call("clGetProgramInfo", || {
        let program = handles::get::<Program>(program);
        let built = program.built.get().ok_or(INVALID_PROGRAM_EXECUTABLE)?;
        let binary = pocl::pack("", &program.source);
        match name {
            BINARY_SIZES => answer(&ulong(binary.len()), capacity, value, size),
            KERNEL_NAMES => answer(
                &c_bytes(&built.kernel_names().join(";")),
                capacity,
                value,
                size,
            ),
            BINARIES => {
                size.offer(size_of::<usize>());
                // SAFETY: for this query the value is null, or an array with a pointer per device.
                let target: Option<&Out<u8>> = unsafe { std::mem::transmute(value) };
                target.inspect(|target| target.offer_all(binary.len(), &binary));
                Ok(())
            }
            _ => Err(INVALID_VALUE),
        }
    })
}

#[unsafe(no_mangle)]
extern "C" fn clGetProgramBuildInfo(
    program: Handle,
    _device: Handle,
    name: u32,
    capacity: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> Code {
    const BUILD_LOG: u32 = 0x1183;
    call("clGetProgramBuildInfo", || match name {
        BUILD_LOG => answer(
            &c_bytes(&handles::get::<Program>(program).log.lock()),
            capacity,
            value,
            size,
        ),
        _ => Err(INVALID_VALUE),
    })
}

#[unsafe(no_mangle)]
extern "C" fn clReleaseProgram(program: Handle) -> Code {
    release("clReleaseProgram", || {
        handles::get::<Program>(program).release();
    })
}

#[unsafe(no_mangle)]
extern "C" fn clCreateKernel(program: Handle, name: In<u8>, status: Out<Code>) -> Handle {
    create("clCreateKernel", status, || {
        let program = handles::get::<Program>(program);
        let built = program.built.get().ok_or(INVALID_PROGRAM_EXECUTABLE)?;
        let kernel = Kernel {
            code: built.kernel(&name.text()).ok_or(INVALID_KERNEL_NAME)?,
            printer: program.printer,
        };
        program.context.load_code();
        Ok(handles::create(kernel, Some(&program.context), None).handle())
    })
}

#[unsafe(no_mangle)]
extern "C" fn clGetKernelWorkGroupInfo(
    kernel: Handle,
    _device: Handle,
    name: u32,
    capacity: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> Code {
    const WORK_GROUP_SIZE: u32 = 0x11b0;
    const LOCAL_MEM_SIZE: u32 = 0x11b2;
    call("clGetKernelWorkGroupInfo", || {
        let kernel = handles::get::<Kernel>(kernel);
        let bytes = match name {
            WORK_GROUP_SIZE => ulong(
                Switch::KernelGroups
                    .number()
                    .unwrap_or(pocl::MAX_GROUP_SIZE),
            ),
            LOCAL_MEM_SIZE if Switch::ReservedLocal.on() => ulong(kernel.code.local_memory + 1),
            _ => kernel.code.group_info(name)?,
        };
        answer(&bytes, capacity, value, size)
    })
}

fn set_arg(kernel: Handle, index: u32, arg: impl FnOnce(Param) -> Result<Arg>) -> Result {
    let (code, index) = (&handles::get::<Kernel>(kernel).code, index as usize);
    let arg = arg(*code.params.get(index).ok_or(INVALID_ARG_INDEX)?)?;
    code.set_arg(index, arg)
        .then_some(())
        .ok_or(INVALID_ARG_SIZE)
}

#[unsafe(no_mangle)]
extern "C" fn clSetKernelArg(kernel: Handle, index: u32, len: usize, value: In<u8>) -> Code {
    call("clSetKernelArg", || {
        set_arg(kernel, index, |param| match (param, value.is_null()) {
            _ if len == 0 => Err(INVALID_ARG_SIZE),
            (Param::Value, false) => Ok(Arg::Bytes(value.slice(len).to_vec())),
            (Param::Local, true) => Ok(Arg::Local(len)),
            (Param::Value | Param::Local, _) => Err(INVALID_ARG_VALUE),
            (Param::Pointer, true) => Ok(Arg::Pointer(0)),
            (Param::Pointer, false) => {
                let bytes = value.slice(len).try_into().map_err(|_| INVALID_ARG_SIZE)?;
                Ok(Arg::Pointer(match Handle::from_ne_bytes(bytes) {
                    0 => 0,
                    buffer => handles::get::<Buffer>(buffer).address,
                }))
            }
        })
    })
}

#[unsafe(no_mangle)]
extern "C" fn clSetKernelArgSVMPointer(kernel: Handle, index: u32, address: usize) -> Code {
    call("clSetKernelArgSVMPointer", || {
        set_arg(kernel, index, |param| match param {
            Param::Pointer => Ok(Arg::Pointer(address)),
            _ => Err(INVALID_ARG_VALUE),
        })
    })
}

#[unsafe(no_mangle)]
extern "C" fn clReleaseKernel(kernel: Handle) -> Code {
    release("clReleaseKernel", || {
        handles::get::<Kernel>(kernel).release();
    })
}

#[unsafe(no_mangle)]
extern "C" fn clEnqueueNDRangeKernel(
    queue: Handle,
    kernel: Handle,
    dimensions: u32,
    offset: In<usize>,
    global: In<usize>,
    group: In<usize>,
    count: u32,
    waits: In<Handle>,
    event: Out<Handle>,
) -> Code {
    call("clEnqueueNDRangeKernel", || {
        let kernel = handles::get::<Kernel>(kernel);
        if !(1..=3).contains(&dimensions) {
            return Err(INVALID_WORK_DIMENSION);
        }
        let axes = |given: &In<usize>, unused: usize| {
            let given = (!given.is_null()).then(|| given.slice(dimensions as usize))?;
            Some(std::array::from_fn(|axis| {
                given.get(axis).copied().unwrap_or(unused)
            }))
        };
        let global = axes(&global, 1).filter(|global: &[usize; 3]| !global.contains(&0));
        let range = NdRange {
            dimensions,
            offset: axes(&offset, 0).unwrap_or_default(),
            global: global.ok_or(INVALID_GLOBAL_WORK_SIZE)?,
            group: axes(&group, 1),
        };
        if let Some(group) = range.group {
            let divides = (0..3).all(|axis| range.global[axis].is_multiple_of(group[axis]));
            if !divides || !kernel.code.takes_group(group) {
                return Err(INVALID_WORK_GROUP_SIZE);
            }
        }
        let launch = kernel.code.launch(range).ok_or(INVALID_KERNEL_ARGS)?;
        for arg in &launch.args {
            if let Arg::Pointer(address) = arg {
                crate::memory::check_not_mapped_for_writing(*address);
            }
        }
        let own = match Switch::ReservedLocal.on() && launch.local_memory() > 0 {
            true => (kernel.code.local_memory + 1).next_multiple_of(128),
            false => kernel.code.local_memory,
        };
        if own + launch.local_memory() > pocl::LOCAL_MEMORY {
            return Err(OUT_OF_RESOURCES);
        }
        let printer = kernel.printer;
        let launch = launch.printing_to(move |text| {
            printer.inspect(|(print, data)| print(text.as_ptr(), text.len(), 1, *data));
        });
        enqueue(
            queue,
            Work::launch(launch).using(&kernel),
            false,
            Events(count, waits, event),
        )
    })
}
