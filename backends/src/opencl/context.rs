//! The context of one device, and owned handles within it.

use std::ffi::c_void;
use std::ptr::{null, null_mut};

use opencl_sys::{self as cl, cl_bitfield, cl_int, cl_mem};

use super::printf;
use super::properties::Found;
use super::status::create;
use super::sys::Core;
use crate::foreign::unfit;
use crate::table::Called;
use crate::{ErrorKind, ForeignContext, Owned, Result, Workarounds};

/// Adds a reference to an object, or drops one.
type Count = unsafe fn(&Core, *mut c_void) -> Called<cl_int>;

/// One reference to an OpenCL object.
pub(super) struct Handle {
    pub cl: &'static Core,
    pub raw: *mut c_void,
    release: Count,
}

// SAFETY: OpenCL objects are tied to no thread.
unsafe impl Send for Handle {}
// SAFETY: every call is thread-safe but setting a kernel's arguments, which is done under a lock.
unsafe impl Sync for Handle {}

impl Handle {
    /// # Safety
    /// The caller hands over a reference to `raw`, and `release` suits its type.
    pub unsafe fn new(cl: &'static Core, raw: *mut c_void, release: Count) -> Self {
        Self { cl, raw, release }
    }

    /// A reference of our own to another library's object.
    ///
    /// # Safety
    /// `raw` is alive, and both functions suit its type.
    pub unsafe fn retain(
        cl: &'static Core,
        raw: *mut c_void,
        retain: Count,
        release: Count,
    ) -> Result<Self> {
        if raw.is_null() {
            return Err(unfit("the handle is null"));
        }
        // SAFETY: the caller's promise.
        unsafe { retain(cl, raw) }.check()?;
        Ok(Self { cl, raw, release })
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        // SAFETY: `new` was promised the reference and the right function.
        unsafe { (self.release)(self.cl, self.raw) }.log();
    }
}

/// What everything on an open device shares.
pub(super) struct Context {
    pub cl: &'static Core,
    pub device: &'static Found,
    pub workarounds: Workarounds,
    handle: Handle,
    _owner: Option<Owned>,
}

impl Context {
    pub fn new(device: &'static Found, workarounds: Workarounds) -> Result<Self> {
        let cl = &device.api.core;
        let mut properties = vec![cl::CL_CONTEXT_PLATFORM, device.platform as _];
        if device.prints_by_callback {
            properties.extend(printf::property());
        }
        properties.push(0);
        // SAFETY: the list ends in 0, the device is of its platform, and the context is ours.
        let handle = unsafe {
            let raw = create(|status| {
                cl.create_context(
                    properties.as_ptr(),
                    1,
                    &device.id,
                    null(),
                    null_mut(),
                    status,
                )
            })?;
            Handle::new(cl, raw, Core::release_context)
        };
        Ok(Self {
            cl,
            device,
            workarounds,
            handle,
            _owner: None,
        })
    }

    /// # Safety
    /// The handle is a live context.
    pub unsafe fn adopt(
        device: &'static Found,
        workarounds: Workarounds,
        foreign: ForeignContext,
    ) -> Result<Self> {
        let (cl, raw) = (&device.api.core, foreign.handle as cl::cl_context);
        let context = Self {
            cl,
            device,
            workarounds,
            // SAFETY: the caller's promise.
            handle: unsafe {
                Handle::retain(cl, raw, Core::retain_context, Core::release_context)
            }?,
            _owner: Some(foreign.owner),
        };
        // The driver refuses this if the device is not in the context.
        context.queue(0)?;
        Ok(context)
    }

    pub fn raw(&self) -> cl::cl_context {
        self.handle.raw
    }

    /// A new in-order queue.
    pub fn queue(&self, properties: cl_bitfield) -> Result<Handle> {
        let cl = self.cl;
        // SAFETY: the device is the context's, and the new queue is ours.
        unsafe {
            let raw =
                create(|status| cl.create_queue(self.raw(), self.device.id, properties, status))?;
            Ok(Handle::new(cl, raw, Core::release_queue))
        }
    }

    /// # Safety
    /// The range lies within `parent`, which is a live buffer of this context.
    pub unsafe fn sub_buffer(&self, parent: cl_mem, origin: usize, size: usize) -> Result<Handle> {
        let (cl, region) = (self.cl, cl::cl_buffer_region { origin, size });
        let (kind, region) = (cl::CL_BUFFER_CREATE_TYPE_REGION, (&raw const region).cast());
        // SAFETY: the caller vouches for the range, and the new buffer is ours.
        unsafe {
            let raw = create(|status| cl.create_sub_buffer(parent, 0, kind, region, status))?;
            Ok(Handle::new(cl, raw, Core::release_buffer))
        }
    }

    /// A new buffer that kernels may read and write.
    pub fn buffer(&self, flags: cl_bitfield, bytes: usize) -> Result<Handle> {
        let (cl, flags) = (self.cl, cl::CL_MEM_READ_WRITE | flags);
        // SAFETY: there is no host pointer.
        let made = create(|status| unsafe {
            cl.create_buffer(self.raw(), flags, bytes, null_mut(), status)
        });
        match made {
            // SAFETY: the new buffer is ours.
            Ok(raw) => Ok(unsafe { Handle::new(cl, raw, Core::release_buffer) }),
            Err(failure) => {
                let mut error = failure.error();
                if let cl::CL_OUT_OF_RESOURCES | cl::CL_INVALID_BUFFER_SIZE = failure.value {
                    error.kind = ErrorKind::OutOfMemory;
                }
                Err(error)
            }
        }
    }
}
