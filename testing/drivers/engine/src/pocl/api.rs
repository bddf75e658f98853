//! PoCL's entry points, and one context on its CPU device.

use std::ffi::c_char;
use std::ptr::{null, null_mut};
use std::sync::LazyLock;

use parking_lot::Mutex;

use crate::{process, violation};

/// Any OpenCL handle.
pub(super) type Object = usize;

const PLATFORM_NAME: u32 = 0x0902;
const DEVICE_TYPE_CPU: u64 = 1 << 1;

macro_rules! table {
    ($($name:ident($($param:ty),*) -> $result:ty;)*) => {
        #[allow(non_snake_case)]
        pub(super) struct Api {
            pub device: Object,
            pub context: Object,
            $(pub $name: unsafe extern "C" fn($($param),*) -> $result,)*
        }

        fn load() -> Result<Api, libloading::Error> {
            // SAFETY: the types are those of OpenCL's headers, and the library is never unloaded.
            unsafe {
                let library = Box::leak(Box::new(libloading::Library::new("libOpenCL.so.1")?));
                Ok(Api { device: 0, context: 0, $($name: *library.get(stringify!($name))?,)* })
            }
        }
    };
}

table! {
    clGetPlatformIDs(u32, *mut Object, *mut u32) -> i32;
    clGetPlatformInfo(Object, u32, usize, *mut u8, *mut usize) -> i32;
    clGetDeviceIDs(Object, u64, u32, *mut Object, *mut u32) -> i32;
    clGetDeviceInfo(Object, u32, usize, *mut u8, *mut usize) -> i32;
    clCreateContext(*const isize, u32, *const Object, usize, usize, *mut i32) -> Object;
    clCreateCommandQueue(Object, Object, u64, *mut i32) -> Object;
    clCreateProgramWithSource(Object, u32, *const *const u8, *const usize, *mut i32) -> Object;
    clBuildProgram(Object, u32, *const Object, *const c_char, usize, usize) -> i32;
    clGetProgramInfo(Object, u32, usize, *mut u8, *mut usize) -> i32;
    clGetProgramBuildInfo(Object, Object, u32, usize, *mut u8, *mut usize) -> i32;
    clReleaseProgram(Object) -> i32;
    clCreateKernel(Object, *const c_char, *mut i32) -> Object;
    clGetKernelInfo(Object, u32, usize, *mut u8, *mut usize) -> i32;
    clGetKernelArgInfo(Object, u32, u32, usize, *mut u8, *mut usize) -> i32;
    clGetKernelWorkGroupInfo(Object, Object, u32, usize, *mut u8, *mut usize) -> i32;
    clSetKernelArg(Object, u32, usize, *const u8) -> i32;
    clSetKernelArgSVMPointer(Object, u32, usize) -> i32;
    clReleaseKernel(Object) -> i32;
    clEnqueueNDRangeKernel(
        Object, Object, u32, *const usize, *const usize, *const usize, u32, *const Object, *mut Object
    ) -> i32;
    clFinish(Object) -> i32;
}

pub(super) fn api() -> &'static Api {
    static API: LazyLock<Api> = LazyLock::new(|| {
        let mut cl =
            load().unwrap_or_else(|error| violation!("the simulation needs PoCL: {error}"));
        let (mut platforms, mut count, mut code) = ([0; 16], 0, 0);
        // SAFETY: each pointer is to a local of the stated size.
        unsafe {
            (cl.clGetPlatformIDs)(platforms.len() as u32, platforms.as_mut_ptr(), &mut count);
            let is_pocl = |&&platform: &&Object| {
                query(|len, to, size| {
                    (cl.clGetPlatformInfo)(platform, PLATFORM_NAME, len, to, size)
                })
                .is_ok_and(|name| name.starts_with(b"Portable Computing Language"))
            };
            let Some(&platform) = platforms.iter().take(count as usize).find(is_pocl) else {
                violation!("the simulation needs PoCL, which the OpenCL loader does not list");
            };
            let found =
                (cl.clGetDeviceIDs)(platform, DEVICE_TYPE_CPU, 1, &mut cl.device, null_mut());
            check("clGetDeviceIDs", found);
            cl.context = (cl.clCreateContext)(null(), 1, &cl.device, 0, 0, &mut code);
        }
        check("clCreateContext", code);
        process::guard_exit_handlers();
        cl
    });
    &API
}

static IDLE_QUEUES: Mutex<Vec<Object>> = Mutex::new(Vec::new());

/// A queue that no other lane is using, so that a spinning kernel holds nothing else back.
pub(super) fn take_queue() -> Object {
    IDLE_QUEUES.lock().pop().unwrap_or_else(|| {
        let (cl, mut code) = (api(), 0);
        // SAFETY: the context and the device are never released.
        let queue = unsafe { (cl.clCreateCommandQueue)(cl.context, cl.device, 0, &mut code) };
        check("clCreateCommandQueue", code);
        queue
    })
}

pub(super) fn return_queue(queue: Object) {
    IDLE_QUEUES.lock().push(queue);
}

/// Runs one of OpenCL's queries twice: for the size, and for the bytes.
pub(super) fn query(ask: impl Fn(usize, *mut u8, *mut usize) -> i32) -> Result<Vec<u8>, i32> {
    let mut len = 0;
    let mut code = ask(0, null_mut(), &mut len);
    let mut bytes = vec![0; len];
    if code == 0 && len > 0 {
        code = ask(len, bytes.as_mut_ptr(), null_mut());
    }
    if code == 0 { Ok(bytes) } else { Err(code) }
}

pub(super) fn check(call: &str, code: i32) {
    if code != 0 {
        violation!("the simulation itself failed: PoCL's {call} returned {code}");
    }
}
