//! OpenCL's three ways of answering (a status, a new object, a query), as `Result`s.

use std::ffi::c_void;
use std::ptr::null_mut;

use opencl_sys::{self as cl, cl_int};

use super::sys::Core;
use crate::table::{Called, text};
use crate::{Error, ErrorKind, Result};

/// What NVIDIA's driver answers to every call after a kernel's illegal access.
const NVIDIA_FAULT: cl_int = -9999;

/// These ask nothing of the device, so a lack of its resources means that a fault killed the context.
const NEED_NO_RESOURCES: [&str; 3] = [
    "clFlush",
    "clEnqueueMarkerWithWaitList",
    "clEnqueueBarrierWithWaitList",
];

/// The status, and its name if it is one that our calls can give.
pub(super) fn describe(status: cl_int) -> String {
    macro_rules! names {
        ($($name:ident)*) => {
            match status {
                $(cl::$name => format!("{} ({status})", stringify!($name)),)*
                _ => format!("status {status}"),
            }
        };
    }
    names! {
        CL_DEVICE_NOT_FOUND CL_DEVICE_NOT_AVAILABLE CL_COMPILER_NOT_AVAILABLE
        CL_MEM_OBJECT_ALLOCATION_FAILURE CL_OUT_OF_RESOURCES CL_OUT_OF_HOST_MEMORY
        CL_PROFILING_INFO_NOT_AVAILABLE CL_MEM_COPY_OVERLAP CL_BUILD_PROGRAM_FAILURE CL_MAP_FAILURE
        CL_MISALIGNED_SUB_BUFFER_OFFSET CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST
        CL_INVALID_VALUE CL_INVALID_PLATFORM CL_INVALID_DEVICE CL_INVALID_CONTEXT
        CL_INVALID_QUEUE_PROPERTIES CL_INVALID_COMMAND_QUEUE CL_INVALID_MEM_OBJECT
        CL_INVALID_BINARY CL_INVALID_BUILD_OPTIONS CL_INVALID_PROGRAM
        CL_INVALID_PROGRAM_EXECUTABLE CL_INVALID_KERNEL_NAME CL_INVALID_KERNEL
        CL_INVALID_ARG_INDEX CL_INVALID_ARG_VALUE CL_INVALID_ARG_SIZE CL_INVALID_KERNEL_ARGS
        CL_INVALID_WORK_GROUP_SIZE CL_INVALID_WORK_ITEM_SIZE CL_INVALID_EVENT_WAIT_LIST
        CL_INVALID_EVENT CL_INVALID_OPERATION CL_INVALID_BUFFER_SIZE CL_INVALID_GLOBAL_WORK_SIZE
        CL_PLATFORM_NOT_FOUND_KHR
    }
}

impl Called<cl_int> {
    #[inline]
    pub(super) fn check(self) -> Result<()> {
        match self.value {
            cl::CL_SUCCESS => Ok(()),
            _ => Err(self.error()),
        }
    }

    /// For a release, whose failure nobody can act on.
    pub(super) fn log(self) {
        if let Err(error) = self.check() {
            log::warn!("{error}");
        }
    }

    #[cold]
    pub(super) fn error(self) -> Error {
        let kind = match self.value {
            cl::CL_MEM_OBJECT_ALLOCATION_FAILURE | cl::CL_OUT_OF_HOST_MEMORY => {
                ErrorKind::OutOfMemory
            }
            cl::CL_COMPILER_NOT_AVAILABLE => ErrorKind::Unsupported,
            NVIDIA_FAULT => ErrorKind::DeviceLost,
            // A wait's word for a command that has failed, which a query gives as its status.
            cl::CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST => ErrorKind::DeviceLost,
            cl::CL_OUT_OF_RESOURCES if NEED_NO_RESOURCES.contains(self.function) => {
                ErrorKind::DeviceLost
            }
            _ => ErrorKind::Driver,
        };
        let message = format!("{} failed with {}", self.function, describe(self.value));
        Error::new(kind, message)
    }
}

/// A dead context refuses a command with the same status as a live one that finds it too large.
/// A flush tells them apart.
///
/// # Safety
/// `queue` is alive.
#[cold]
pub(super) unsafe fn explain(cl: &Core, queue: cl::cl_command_queue, refusal: Error) -> Error {
    // SAFETY: the caller's promise.
    match unsafe { cl.flush(queue) }.check() {
        Err(loss) if loss.kind == ErrorKind::DeviceLost => loss,
        _ => refusal,
    }
}

/// Calls a function that returns an object and reports its status through a pointer.
pub(super) fn create(
    call: impl FnOnce(*mut cl_int) -> Called<*mut c_void>,
) -> Result<*mut c_void, Called<cl_int>> {
    let mut status = cl::CL_SUCCESS;
    let Called { function, value } = call(&raw mut status);
    let value = match status {
        cl::CL_SUCCESS if !value.is_null() => return Ok(value),
        cl::CL_SUCCESS => cl::CL_OUT_OF_RESOURCES,
        failure => failure,
    };
    Err(Called { function, value })
}

impl From<Called<cl_int>> for Error {
    fn from(failure: Called<cl_int>) -> Self {
        failure.error()
    }
}

/// The last three arguments of every `clGet…Info` function.
pub(super) trait Query: Fn(usize, *mut c_void, *mut usize) -> Called<cl_int> {}
impl<F: Fn(usize, *mut c_void, *mut usize) -> Called<cl_int>> Query for F {}

/// Asks for one integer, or an array of them.
#[inline]
pub(super) fn query<T: Default>(ask: impl Query) -> Result<T, Called<cl_int>> {
    let mut value = T::default();
    let called = ask(size_of::<T>(), (&raw mut value).cast(), null_mut());
    match called.value {
        cl::CL_SUCCESS => Ok(value),
        _ => Err(called),
    }
}

/// Asks for any number of integers.
pub(super) fn query_list<T: Clone + Default>(ask: impl Query) -> Result<Vec<T>> {
    let mut bytes = 0;
    ask(0, null_mut(), &raw mut bytes).check()?;
    let mut list = vec![T::default(); bytes.div_ceil(size_of::<T>())];
    if bytes > 0 {
        ask(bytes, list.as_mut_ptr().cast(), null_mut()).check()?;
    }
    Ok(list)
}

/// Asks for a string.
pub(super) fn query_text(ask: impl Query) -> Result<String> {
    query_list(ask).map(|bytes| text(&bytes))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wait_for_a_command_that_failed_shows_a_lost_device() {
        let function = &"clWaitForEvents";
        let kind = |value: cl_int| Called { function, value }.error().kind;
        let failed = cl::CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
        assert_eq!(kind(failed), ErrorKind::DeviceLost);
        assert_eq!(kind(cl::CL_INVALID_EVENT), ErrorKind::Driver);
    }
}
