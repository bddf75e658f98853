//! Unified shared memory, of the device and of the host.

use std::ffi::c_void;
use std::ptr::NonNull;
use std::sync::Arc;

use super::context::Context;
use super::status::ask;
use super::types::*;
use crate::foreign::unfit;
use crate::{Error, ErrorKind, Result, Sharing};

/// The alignment of `double16`, the widest type of OpenCL C.
const ALIGNMENT: usize = 128;

pub(super) struct Allocation {
    context: Arc<Context>,
    pub pointer: NonNull<c_void>,
}

// SAFETY: unified shared memory is tied to no thread.
unsafe impl Send for Allocation {}
// SAFETY: a shared reference only hands out the address.
unsafe impl Sync for Allocation {}

impl Allocation {
    pub fn on_device(context: &Arc<Context>, bytes: usize) -> Result<Self> {
        let (ze, device) = (context.ze(), context.gpu.handle);
        let description = ze_device_mem_alloc_desc_t::default();
        // SAFETY: the handles are alive, and both pointers are to live values.
        let pointer = ask(|pointer| unsafe {
            ze.alloc_device(
                context.handle,
                &description,
                bytes,
                ALIGNMENT,
                device,
                pointer,
            )
        })?;
        Self::own(context, pointer)
    }

    /// Memory gets its pages at first use, which would make a shortage fail some later command.
    pub fn resident(self, bytes: usize) -> Result<Self> {
        let (context, pointer) = (&self.context, self.pointer.as_ptr());
        // SAFETY: the range is the allocation.
        unsafe {
            context
                .ze()
                .make_resident(context.handle, context.gpu.handle, pointer, bytes)
        }
        .check_if_present()?;
        Ok(self)
    }

    pub fn on_host(context: &Arc<Context>, bytes: usize, sharing: Sharing) -> Result<Self> {
        let description = ze_host_mem_alloc_desc_t {
            flags: match sharing {
                Sharing::Pinned | Sharing::SmallWrites => 0,
                Sharing::Coherent => ZE_HOST_MEM_ALLOC_FLAG_BIAS_UNCACHED,
            },
            ..Default::default()
        };
        // SAFETY: the context is alive, and both pointers are to live values.
        let pointer = ask(|pointer| unsafe {
            (context.ze()).alloc_host(context.handle, &description, bytes, ALIGNMENT, pointer)
        })?;
        Self::own(context, pointer)
    }

    fn own(context: &Arc<Context>, pointer: *mut c_void) -> Result<Self> {
        let missing = || {
            Error::new(
                ErrorKind::OutOfMemory,
                "the driver allocated a null pointer",
            )
        };
        Ok(Self {
            pointer: NonNull::new(pointer).ok_or_else(missing)?,
            context: context.clone(),
        })
    }

    pub fn address(&self) -> u64 {
        self.pointer.as_ptr().expose_provenance() as u64
    }
}

/// Refuses an address that is not of this context.
pub(super) fn check_address(context: &Context, address: usize) -> Result<()> {
    let (ze, memory) = (context.ze(), address as *const c_void);
    // SAFETY: the call takes any address, and both pointers are to live values.
    let base = ask(|base| unsafe { ze.address_range(context.handle, memory, base, &mut 0) });
    match base {
        Ok(base) if !base.is_null() => Ok(()),
        Err(error) if error.kind == ErrorKind::DeviceLost => Err(error),
        _ => Err(unfit(format!(
            "the context knows no memory at {address:#x}"
        ))),
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        let context = &self.context;
        // SAFETY: the memory is this context's, and is dropped only when no command uses it.
        unsafe { context.ze().free(context.handle, self.pointer.as_ptr()) }.log();
    }
}
