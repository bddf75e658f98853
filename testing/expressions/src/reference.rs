//! The OpenCL drivers, which get a program's own text without polyqueue in between.

use std::ffi::{CStr, CString, c_char, c_void};
use std::ptr::{null, null_mut};

use anyhow::{Context, Result, ensure};
use libloading::Library;
use opencl_sys as cl;

use crate::inputs::ROWS;
use crate::program::{KERNEL, Program};

type Handle = *mut c_void;
const NONE: Handle = null_mut();

/// Without it, a `float` quotient or square root may be some units off.
const OPTIONS: &CStr = c"-w -cl-fp32-correctly-rounded-divide-sqrt";

/// Calls a function of the loader, given each argument's type and value.
macro_rules! call {
    ($loader:expr, $name:ident($($value:expr => $ty:ty),*) -> $result:ty) => {
        $loader.get::<unsafe extern "system" fn($($ty),*) -> $result>(stringify!($name))?($($value),*)
    };
    // One that returns its status.
    ($loader:expr, $name:ident($($value:expr => $ty:ty),*)) => {{
        let status = call!($loader, $name($($value => $ty),*) -> i32);
        ensure!(status == cl::CL_SUCCESS, "{} failed with {status}", stringify!($name));
    }};
    // One that returns an object, and takes a pointer to its status last.
    ($loader:expr, new $name:ident($($value:expr => $ty:ty),*)) => {{
        let mut status = 0;
        let object = call!($loader, $name($($value => $ty,)* &mut status => *mut i32) -> Handle);
        ensure!(status == cl::CL_SUCCESS, "{} failed with {status}", stringify!($name));
        object
    }};
}

/// The first device of a platform. Its context and queue last until the process ends.
pub struct Driver {
    pub name: String,
    loader: &'static Library,
    device: Handle,
    context: Handle,
    queue: Handle,
}

fn text(bytes: &[u8]) -> Result<String> {
    Ok(CStr::from_bytes_until_nul(bytes)?.to_string_lossy().into())
}

impl Driver {
    /// One for each platform that the ICD loader knows.
    pub fn all() -> Result<Vec<Self>> {
        // SAFETY: the ICD loader has no initialiser that could do harm.
        let loader = &*Box::leak(Box::new(unsafe { Library::new("libOpenCL.so.1") }?));
        let (mut platforms, mut count) = ([NONE; 16], 0);
        // SAFETY: the function has this type, and is told how much room it has.
        unsafe {
            call!(loader, clGetPlatformIDs(
                16 => u32, platforms.as_mut_ptr() => *mut Handle, &mut count => *mut u32));
        }
        let platforms = platforms.into_iter().take(count as usize);
        platforms
            .map(|platform| Self::open(loader, platform))
            .collect()
    }

    fn open(loader: &'static Library, platform: Handle) -> Result<Self> {
        let (mut device, mut name) = (NONE, [0; 256]);
        // SAFETY: the functions have these types, and are told how much room they have.
        unsafe {
            call!(loader, clGetPlatformInfo(
                platform => Handle, cl::CL_PLATFORM_NAME => u32, name.len() => usize,
                name.as_mut_ptr() => *mut u8, NONE => Handle));
            call!(loader, clGetDeviceIDs(
                platform => Handle, cl::CL_DEVICE_TYPE_ALL => u64, 1 => u32,
                &mut device => *mut Handle, NONE => Handle));
            let context = call!(loader, new clCreateContext(
                NONE => Handle, 1 => u32, &device => *const Handle, NONE => Handle, NONE => Handle));
            let queue = call!(loader, new clCreateCommandQueue(
                context => Handle, device => Handle, 0 => u64));
            Ok(Self {
                name: text(&name)?,
                loader,
                device,
                context,
                queue,
            })
        }
    }

    fn build(&self, source: &str) -> Result<Handle> {
        let (loader, source) = (self.loader, CString::new(source)?);
        // SAFETY: the functions have these types, the texts end in NUL, and the log has its room.
        unsafe {
            let program = call!(loader, new clCreateProgramWithSource(
                self.context => Handle, 1 => u32, &source.as_ptr() => *const *const c_char,
                null() => *const usize));
            let status = call!(loader, clBuildProgram(
                program => Handle, 0 => u32, NONE => Handle, OPTIONS.as_ptr() => *const c_char,
                NONE => Handle, NONE => Handle) -> i32);
            let mut log = vec![0; 1 << 20];
            call!(loader, clGetProgramBuildInfo(
                program => Handle, self.device => Handle, cl::CL_PROGRAM_BUILD_LOG => u32,
                log.len() => usize, log.as_mut_ptr() => *mut u8, NONE => Handle));
            ensure!(
                status == cl::CL_SUCCESS,
                "the build failed:\n{}",
                text(&log)?
            );
            Ok(program)
        }
    }

    fn launch(&self, program: &Program) -> Result<Vec<u8>> {
        let (loader, built) = (self.loader, self.build(&program.source())?);
        let (name, mut results) = (CString::new(KERNEL)?, vec![0; program.result_bytes()]);
        // SAFETY: the functions have these types, the kernel stays within its two buffers, and the
        // read blocks until `results` is filled.
        unsafe {
            let kernel =
                call!(loader, new clCreateKernel(built => Handle, name.as_ptr() => *const c_char));
            let mut buffers = [NONE; 2];
            for (index, bytes) in [&program.inputs, &results].into_iter().enumerate() {
                buffers[index] = call!(loader, new clCreateBuffer(
                    self.context => Handle, cl::CL_MEM_COPY_HOST_PTR => u64, bytes.len() => usize,
                    bytes.as_ptr() => *const u8));
                call!(loader, clSetKernelArg(
                    kernel => Handle, index as u32 => u32, size_of::<Handle>() => usize,
                    &buffers[index] => *const Handle));
            }
            call!(loader, clEnqueueNDRangeKernel(
                self.queue => Handle, kernel => Handle, 1 => u32, null() => *const usize,
                &ROWS => *const usize, &1 => *const usize, 0 => u32, NONE => Handle, NONE => Handle));
            call!(loader, clEnqueueReadBuffer(
                self.queue => Handle, buffers[1] => Handle, cl::CL_TRUE => u32, 0 => usize,
                results.len() => usize, results.as_mut_ptr() => *mut u8, 0 => u32, NONE => Handle,
                NONE => Handle));
            for buffer in buffers {
                call!(loader, clReleaseMemObject(buffer => Handle));
            }
            call!(loader, clReleaseKernel(kernel => Handle));
            call!(loader, clReleaseProgram(built => Handle));
        }
        Ok(results)
    }

    /// The bytes that the program's kernel writes.
    pub fn run(&self, program: &Program) -> Result<Vec<u8>> {
        self.launch(program).with_context(|| self.name.clone())
    }
}
