//! Compiles and runs OpenCL C through PoCL, for the Level Zero and OpenCL drivers.
//!
//! PoCL's CPU device shares this process's addresses, so the engine's memory goes to it as it is.

mod api;
mod binary;

use std::ffi::CString;
use std::ptr::{null, null_mut};
use std::sync::Arc;

use parking_lot::Mutex;

use self::api::{Object, api, check, query};
pub use self::binary::{pack, unpack};
use crate::{Arg, ArgSetters, Launch, violation};

const PROGRAM_BUILD_LOG: u32 = 0x1183;
const PROGRAM_KERNEL_NAMES: u32 = 0x1168;
const KERNEL_NUM_ARGS: u32 = 0x1191;
const ARG_ADDRESS_QUALIFIER: u32 = 0x1196;
const ADDRESS_LOCAL: u32 = 0x119c;
const ADDRESS_PRIVATE: u32 = 0x119e;
const COMPILE_WORK_GROUP_SIZE: u32 = 0x11b1;
const KERNEL_LOCAL_MEM_SIZE: u32 = 0x11b2;

/// The most work-items in a group.
pub const MAX_GROUP_SIZE: usize = 1024;
/// Work-group memory in bytes.
pub const LOCAL_MEMORY: usize = 64 << 10;

/// PoCL's answer to `clGetDeviceInfo`, or its error code.
pub fn device_info(name: u32) -> Result<Vec<u8>, i32> {
    let cl = api();
    // SAFETY: the device is alive, and `query` sizes the buffer.
    query(|len, to, size| unsafe { (cl.clGetDeviceInfo)(cl.device, name, len, to, size) })
}

/// A program that has been built.
pub struct Program(Object);

impl Program {
    /// Builds `source`. The second value is the log, and the first is `None` if the build failed.
    pub fn build(source: &[u8], options: &str) -> (Option<Self>, String) {
        // PoCL can fail while another process puts the same program in its cache.
        match Self::try_build(source, options) {
            (None, _) => Self::try_build(source, options),
            built => built,
        }
    }

    fn try_build(source: &[u8], options: &str) -> (Option<Self>, String) {
        let cl = api();
        let options = CString::new(format!("{options} -cl-kernel-arg-info")).unwrap_or_default();
        let mut code = 0;
        // SAFETY: each pointer is to a live local or slice, with its length.
        let (program, log) = unsafe {
            let (text, len) = (source.as_ptr(), source.len());
            let program = (cl.clCreateProgramWithSource)(cl.context, 1, &text, &len, &mut code);
            if code != 0 {
                return (None, format!("the source is refused ({code})"));
            }
            code = (cl.clBuildProgram)(program, 1, &cl.device, options.as_ptr(), 0, 0);
            let log = query(|len, to, size| {
                (cl.clGetProgramBuildInfo)(program, cl.device, PROGRAM_BUILD_LOG, len, to, size)
            });
            (Self(program), log)
        };
        ((code == 0).then_some(program), text(log))
    }

    /// The names of its kernels.
    pub fn kernel_names(&self) -> Vec<String> {
        // SAFETY: the program is alive, and `query` sizes the buffer.
        let names = text(query(|len, to, size| unsafe {
            (api().clGetProgramInfo)(self.0, PROGRAM_KERNEL_NAMES, len, to, size)
        }));
        names.split_terminator(';').map(str::to_owned).collect()
    }

    /// The kernel of this name, with no argument set.
    pub fn kernel(&self, name: &str) -> Option<Kernel> {
        let (c_name, mut code) = (CString::new(name).ok()?, 0);
        // SAFETY: the program is alive, and the name ends in a NUL.
        let object = unsafe { (api().clCreateKernel)(self.0, c_name.as_ptr(), &mut code) };
        if code != 0 {
            return None;
        }
        let mut kernel = Kernel {
            name: name.to_owned(),
            params: Vec::new(),
            local_memory: 0,
            required_group: [0; 3],
            code: Arc::new(Code {
                object,
                launching: Mutex::new(()),
            }),
            args: Mutex::default(),
        };
        let count = number(kernel.info(KERNEL_NUM_ARGS));
        kernel.params = (0..count as u32)
            .map(
                |index| match number(kernel.arg_info(index, ARG_ADDRESS_QUALIFIER)) as u32 {
                    ADDRESS_LOCAL => Param::Local,
                    ADDRESS_PRIVATE => Param::Value,
                    _ => Param::Pointer,
                },
            )
            .collect();
        kernel.local_memory = number(kernel.group_info(KERNEL_LOCAL_MEM_SIZE));
        let required = kernel
            .group_info(COMPILE_WORK_GROUP_SIZE)
            .unwrap_or_default();
        for (extent, bytes) in kernel.required_group.iter_mut().zip(required.as_chunks().0) {
            *extent = usize::from_ne_bytes(*bytes);
        }
        kernel.args.get_mut().0 = vec![None; count];
        Some(kernel)
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        // SAFETY: this is our one reference; its kernels hold their own.
        unsafe { (api().clReleaseProgram)(self.0) };
    }
}

/// What a kernel's parameter takes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Param {
    /// A value.
    Value,
    /// A `global` or `constant` pointer.
    Pointer,
    /// A `local` pointer.
    Local,
}

/// The work-items of a launch.
#[derive(Clone, Copy)]
pub struct NdRange {
    /// How many axes count.
    pub dimensions: u32,
    /// The first global id.
    pub offset: [usize; 3],
    /// The number of work-items.
    pub global: [usize; 3],
    /// The size of a group, or `None` to leave it to PoCL.
    pub group: Option<[usize; 3]>,
}

/// A kernel, and the arguments that have been set on it.
pub struct Kernel {
    name: String,
    /// Its parameters.
    pub params: Vec<Param>,
    /// The work-group memory that it declares.
    pub local_memory: usize,
    /// Its `reqd_work_group_size`, or zeros.
    pub required_group: [usize; 3],
    code: Arc<Code>,
    args: Mutex<(Vec<Option<Arg>>, ArgSetters)>,
}

struct Code {
    object: Object,
    launching: Mutex<()>,
}

impl Kernel {
    fn info(&self, name: u32) -> Result<Vec<u8>, i32> {
        // SAFETY: the kernel is alive, and `query` sizes the buffer.
        query(|len, to, size| unsafe {
            (api().clGetKernelInfo)(self.code.object, name, len, to, size)
        })
    }

    fn arg_info(&self, index: u32, name: u32) -> Result<Vec<u8>, i32> {
        // SAFETY: the kernel is alive, and `query` sizes the buffer.
        query(|len, to, size| unsafe {
            (api().clGetKernelArgInfo)(self.code.object, index, name, len, to, size)
        })
    }

    /// PoCL's answer to `clGetKernelWorkGroupInfo`.
    pub fn group_info(&self, name: u32) -> Result<Vec<u8>, i32> {
        let cl = api();
        // SAFETY: the kernel and the device are alive, and `query` sizes the buffer.
        query(|len, to, size| unsafe {
            (cl.clGetKernelWorkGroupInfo)(self.code.object, cl.device, name, len, to, size)
        })
    }

    /// Whether it can run in groups of this size.
    pub fn takes_group(&self, group: [usize; 3]) -> bool {
        let items = group
            .iter()
            .fold(1_usize, |items, &extent| items.saturating_mul(extent));
        (1..=MAX_GROUP_SIZE).contains(&items) && [[0; 3], group].contains(&self.required_group)
    }

    /// Sets an argument, which matches its parameter's kind. `false` if a value's size is wrong.
    #[must_use]
    pub fn set_arg(&self, index: usize, arg: Arg) -> bool {
        if matches!(arg, Arg::Bytes(_)) {
            let _launching = self.code.launching.lock();
            if self.code.set(index, &arg) != 0 {
                return false;
            }
        }
        let (args, setters) = &mut *self.args.lock();
        args[index] = Some(arg);
        setters.set();
        true
    }

    /// A launch with the arguments as they are now, or `None` if one is not set.
    pub fn launch(&self, range: NdRange) -> Option<Launch> {
        let (args, setters) = &mut *self.args.lock();
        setters.launch();
        let code = self.code.clone();
        Some(Launch {
            name: self.name.clone(),
            args: args.iter().cloned().collect::<Option<_>>()?,
            body: Box::new(move |args| code.run(args, &range)),
        })
    }
}

impl Code {
    fn set(&self, index: usize, arg: &Arg) -> i32 {
        let (cl, kernel, index) = (api(), self.object, index as u32);
        // SAFETY: the kernel is alive and locked, and a value's bytes come with their length.
        unsafe {
            match arg {
                Arg::Bytes(bytes) => {
                    (cl.clSetKernelArg)(kernel, index, bytes.len(), bytes.as_ptr())
                }
                Arg::Local(len) => (cl.clSetKernelArg)(kernel, index, *len, null()),
                Arg::Pointer(0) => (cl.clSetKernelArg)(kernel, index, size_of::<usize>(), null()),
                Arg::Pointer(address) => (cl.clSetKernelArgSVMPointer)(kernel, index, *address),
            }
        }
    }

    fn run(&self, args: &[Arg], range: &NdRange) {
        let (cl, queue) = (api(), api::take_queue());
        let launching = self.launching.lock();
        for (index, arg) in args.iter().enumerate() {
            check("clSetKernelArg", self.set(index, arg));
        }
        let group = range.group.as_ref().map_or(null(), |group| group.as_ptr());
        let (offset, global) = (range.offset.as_ptr(), range.global.as_ptr());
        // SAFETY: the queue and the kernel are alive, and each array has three elements.
        unsafe {
            let (kernel, axes) = (self.object, range.dimensions);
            let enqueue = cl.clEnqueueNDRangeKernel;
            let code = enqueue(
                queue,
                kernel,
                axes,
                offset,
                global,
                group,
                0,
                null(),
                null_mut(),
            );
            if code != 0 {
                violation!("the driver accepted a launch that PoCL refuses with {code}");
            }
            drop(launching);
            check("clFinish", (cl.clFinish)(queue));
        }
        api::return_queue(queue);
    }
}

impl Drop for Code {
    fn drop(&mut self) {
        // SAFETY: this is our one reference, and no launch of it is running.
        unsafe { (api().clReleaseKernel)(self.object) };
    }
}

fn text(answer: Result<Vec<u8>, i32>) -> String {
    let bytes = answer.unwrap_or_default();
    String::from_utf8_lossy(&bytes)
        .trim_end_matches('\0')
        .to_owned()
}

fn number(answer: Result<Vec<u8>, i32>) -> usize {
    let bytes = answer.unwrap_or_default();
    bytes
        .iter()
        .rev()
        .fold(0, |value, &byte| value << 8 | usize::from(byte))
}
