//! Modules, kernels and launches.

use std::sync::Arc;

use parking_lot::Mutex;
use simulated_engine::ffi::{In, Out, c_bytes};
use simulated_engine::pocl::{self, NdRange, Param};
use simulated_engine::{self as engine, Arg, Handle, Work, handles, memory, violation};

use crate::driver::{Context, check_gpu};
use crate::list::{Events, add_printer, append};
use crate::printing::Output;
use crate::*;

const WIDE_OFFSETS_FLAG: &str = "-ze-opt-greater-than-4GB-buffer-required";

struct Module {
    context: Arc<engine::Context>,
    program: pocl::Program,
    binary: Vec<u8>,
    wide_offsets: bool,
}

struct BuildLog(String);

struct Kernel {
    code: pocl::Kernel,
    group: Mutex<Option<[usize; 3]>>,
    output: Arc<Output>,
    wide_offsets: bool,
}

#[repr(C)]
pub(crate) struct ModuleDescription {
    header: Header,
    format: u32,
    len: usize,
    input: In<u8>,
    flags: In<u8>,
    constants: usize,
}

/// The module, or an error with a log. A native binary carries the flags that it was built with.
fn build(
    context: Arc<engine::Context>,
    description: &ModuleDescription,
) -> std::result::Result<Module, (Code, String)> {
    const SPIRV: u32 = 0;
    const NATIVE: u32 = 1;
    const OPENCL_C: u32 = 3;
    let (input, flags) = (
        description.input.slice(description.len),
        description.flags.text(),
    );
    let (options, source) = match (description.format, pocl::unpack(input)) {
        (SPIRV, Some((options, source))) => (format!("{options} {flags}"), source),
        (SPIRV, None) => {
            let log = "the simulated driver takes only what the simulated ocloc wrote";
            return Err((MODULE_BUILD_FAILURE, log.into()));
        }
        (NATIVE, Some((options, source))) => (options.to_owned(), source),
        (NATIVE, None) => return Err((INVALID_NATIVE_BINARY, String::new())),
        (OPENCL_C, _) => (flags, input.strip_suffix(b"\0").unwrap_or(input)),
        _ => return Err((INVALID_ENUMERATION, String::new())),
    };
    let (program, log) = ocloc::compile(source, &options);
    Ok(Module {
        context,
        program: program.ok_or((MODULE_BUILD_FAILURE, log))?,
        binary: pocl::pack(&options, source),
        wide_offsets: options.contains(WIDE_OFFSETS_FLAG),
    })
}

pub(crate) extern "C" fn zeModuleCreate(
    context: Handle,
    device: Handle,
    description: &ModuleDescription,
    module: Out<Handle>,
    log: Out<Handle>,
) -> Code {
    const MODULE_DESC: u32 = 0x1b;
    call("zeModuleCreate", || {
        description.header.expect(MODULE_DESC);
        check_gpu(device);
        let built = build(handles::get::<Context>(context).0.clone(), description);
        if !log.is_null() {
            let text = built.as_ref().err().map(|(_, text)| text.clone());
            log.set(handles::create(BuildLog(text.unwrap_or_default()), None, None).handle());
        }
        let built = built.map_err(|(code, _)| code)?;
        module.set(handles::create(built, None, Some(context)).handle());
        Ok(())
    })
}

pub(crate) extern "C" fn zeModuleDestroy(module: Handle) -> Code {
    release("zeModuleDestroy", || {
        handles::get::<Module>(module).destroy()
    })
}

fn hand_over(bytes: &[u8], len: &mut usize, to: Out<u8>) -> Result {
    if !to.is_null() && *len < bytes.len() {
        violation!("the buffer has {len} bytes of the {} needed", bytes.len());
    }
    to.offer_all(*len, bytes);
    *len = bytes.len();
    Ok(())
}

pub(crate) extern "C" fn zeModuleGetNativeBinary(
    module: Handle,
    len: &mut usize,
    to: Out<u8>,
) -> Code {
    call("zeModuleGetNativeBinary", || {
        hand_over(&handles::get::<Module>(module).binary, len, to)
    })
}

pub(crate) extern "C" fn zeModuleBuildLogGetString(
    log: Handle,
    len: &mut usize,
    to: Out<u8>,
) -> Code {
    call("zeModuleBuildLogGetString", || {
        hand_over(&c_bytes(&handles::get::<BuildLog>(log).0), len, to)
    })
}

pub(crate) extern "C" fn zeModuleBuildLogDestroy(log: Handle) -> Code {
    release("zeModuleBuildLogDestroy", || {
        handles::get::<BuildLog>(log).destroy()
    })
}

#[repr(C)]
pub(crate) struct KernelDescription {
    header: Header,
    flags: u32,
    name: In<u8>,
}

pub(crate) extern "C" fn zeKernelCreate(
    module: Handle,
    description: &KernelDescription,
    kernel: Out<Handle>,
) -> Code {
    const KERNEL_DESC: u32 = 0x1d;
    call("zeKernelCreate", || {
        description.header.expect(KERNEL_DESC);
        let module = handles::get::<Module>(module);
        let created = Kernel {
            code: module
                .program
                .kernel(&description.name.text())
                .ok_or(INVALID_KERNEL_NAME)?,
            group: Mutex::default(),
            output: Arc::default(),
            wide_offsets: module.wide_offsets,
        };
        module.context.load_code();
        kernel.set(handles::create(created, Some(&module.context), Some(module.handle())).handle());
        Ok(())
    })
}

pub(crate) extern "C" fn zeKernelDestroy(kernel: Handle) -> Code {
    release("zeKernelDestroy", || {
        handles::get::<Kernel>(kernel).destroy()
    })
}

#[repr(C)]
pub(crate) struct KernelProperties {
    header: Header,
    argument_count: u32,
    required_group: [u32; 3],
    required_sub_groups: [u32; 2],
    max_sub_group_size: u32,
    max_sub_groups: u32,
    local_memory: u32,
    private_and_spill_memory: [u32; 2],
    uuid: [u8; 32],
}

pub(crate) extern "C" fn zeKernelGetProperties(
    kernel: Handle,
    properties: &mut KernelProperties,
) -> Code {
    const KERNEL_PROPERTIES: u32 = 0x1e;
    call("zeKernelGetProperties", || {
        properties.header.expect(KERNEL_PROPERTIES);
        let code = &handles::get::<Kernel>(kernel).code;
        *properties = KernelProperties {
            header: Header {
                ..properties.header
            },
            argument_count: code.params.len() as u32,
            required_group: code.required_group.map(|extent| extent as u32),
            required_sub_groups: [0; 2],
            max_sub_group_size: 1,
            max_sub_groups: pocl::MAX_GROUP_SIZE as u32,
            local_memory: code.local_memory as u32,
            private_and_spill_memory: [0; 2],
            uuid: [0; 32],
        };
        Ok(())
    })
}

pub(crate) extern "C" fn zeKernelSetGroupSize(kernel: Handle, x: u32, y: u32, z: u32) -> Code {
    call("zeKernelSetGroupSize", || {
        let (kernel, group) = (
            handles::get::<Kernel>(kernel),
            [x, y, z].map(|extent| extent as usize),
        );
        if !kernel.code.takes_group(group) {
            return Err(INVALID_GROUP_SIZE_DIMENSION);
        }
        *kernel.group.lock() = Some(group);
        Ok(())
    })
}

pub(crate) extern "C" fn zeKernelSetArgumentValue(
    kernel: Handle,
    index: u32,
    len: usize,
    value: In<u8>,
) -> Code {
    call("zeKernelSetArgumentValue", || {
        let (code, index) = (&handles::get::<Kernel>(kernel).code, index as usize);
        let arg = match (code.params.get(index), value.is_null()) {
            (None, _) => return Err(INVALID_KERNEL_ARGUMENT_INDEX),
            (Some(Param::Value), false) => Arg::Bytes(value.slice(len).to_vec()),
            (Some(Param::Local), true) if len > 0 => Arg::Local(len),
            (Some(Param::Pointer), true) => Arg::Pointer(0),
            (Some(Param::Pointer), false) => {
                let bytes = value
                    .slice(len)
                    .try_into()
                    .map_err(|_| INVALID_KERNEL_ARGUMENT_SIZE)?;
                Arg::Pointer(usize::from_ne_bytes(bytes))
            }
            _ => return Err(INVALID_ARGUMENT),
        };
        code.set_arg(index, arg)
            .then_some(())
            .ok_or(INVALID_KERNEL_ARGUMENT_SIZE)
    })
}

pub(crate) extern "C" fn zeCommandListAppendLaunchKernel(
    list: Handle,
    kernel: Handle,
    groups: &[u32; 3],
    signal: Handle,
    count: u32,
    waits: In<Handle>,
) -> Code {
    call("zeCommandListAppendLaunchKernel", || {
        let kernel = handles::get::<Kernel>(kernel);
        let Some(group) = kernel.group.lock().filter(|_| !groups.contains(&0)) else {
            violation!("{kernel} has no group size, or no groups");
        };
        let global: [usize; 3] = std::array::from_fn(|axis| groups[axis] as usize * group[axis]);
        // Level Zero takes no number of dimensions, so a kernel is told the fewest that fit.
        let dimensions = global.iter().rposition(|&items| items > 1).unwrap_or(0) as u32 + 1;
        let range = NdRange {
            dimensions,
            offset: [0; 3],
            global,
            group: Some(group),
        };
        let Some(launch) = kernel.code.launch(range) else {
            violation!("{kernel} has an argument that is not set");
        };
        if kernel.code.local_memory + launch.local_memory() > pocl::LOCAL_MEMORY {
            return Err(OUT_OF_DEVICE_MEMORY);
        }
        let is_huge = |arg: &Arg| matches!(*arg, Arg::Pointer(at @ 1..) if memory::known(at, 0).len > 1 << 32);
        if !kernel.wide_offsets && launch.args.iter().any(is_huge) {
            violation!("{kernel} takes more than 4 GiB, but was built without {WIDE_OFFSETS_FLAG}");
        }
        add_printer(list, signal, &kernel.output);
        let output = kernel.output.clone();
        let launch = launch.printing_to(move |text| output.lock().extend(text));
        append(
            list,
            Work::launch(launch).using(&kernel),
            Events(signal, count, waits),
        )
    })
}
