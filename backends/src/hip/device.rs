//! An open HIP or CUDA device.

use std::ptr::NonNull;
use std::sync::Arc;

use super::context::{Context, Object};
use super::module::HipModule;
use super::peers;
use super::properties::Found;
use super::queue::HipQueue;
use super::stream::Stream;
use super::sys::{self, Address, Handle};
use super::{capture, foreign};
use crate::{
    AnyDevice, AnyQueue, Device, Error, ErrorKind, ForeignContext, HostMemory, Import, Memory,
    Module, Op, Owned, Result, Sharing, Source, Workarounds,
};

/// A HIP device, or a context on a CUDA device.
pub struct HipDevice(Arc<Context>);

impl HipDevice {
    pub(super) fn open(
        device: &'static Found,
        workarounds: Workarounds,
        context: Option<ForeignContext>,
    ) -> Result<Self> {
        #[cfg(all(feature = "hip", target_os = "linux", target_pointer_width = "64"))]
        if !workarounds.has(crate::Workaround::RenewExitingThread) {
            super::exit::switch_off();
        }
        let driver = device.driver;
        if !driver.dispatches_directly && workarounds.has(crate::Workaround::KeepHsaOpen) {
            driver.keep_hsa_open();
        }
        let device = Self(Arc::new(Context::new(device, workarounds, context)?));
        // HIP sets a device up on first use, and a failure must come while there is a fall-back.
        device.create_queue()?;
        Ok(device)
    }
}

impl Device for HipDevice {
    fn create_queue(&self) -> Result<AnyQueue> {
        Ok(HipQueue::new(Stream::new(&self.0)?).into())
    }

    unsafe fn adopt_queue(&self, handle: usize) -> Result<AnyQueue> {
        // SAFETY: the caller's promise is the same.
        Ok(HipQueue::new(unsafe { Stream::adopt(&self.0, handle as Handle) }?).into())
    }

    fn native_context(&self) -> usize {
        self.0.handle as usize
    }

    unsafe fn import(&self, handle: usize, offset: usize, len: usize) -> Result<Import> {
        let address: usize = handle + offset;
        foreign::check_address(&self.0, address)?;
        Ok(Import::at_address(address, len))
    }

    fn alloc(&self, bytes: usize) -> Result<Memory> {
        // SAFETY: an address is as wide as a handle, and `free` frees what `alloc` made.
        let memory = unsafe {
            Object::new(
                &self.0,
                |api, out| api.alloc(out.cast(), bytes),
                |driver, address| driver.api.free(address as Address),
            )?
        };
        Ok(Memory::new(memory.raw as Address, Owned::new(memory)))
    }

    fn free_memory(&self) -> Result<Option<u64>> {
        // SAFETY: the driver writes two sizes.
        let free = (self.0).get(|api, free| unsafe { api.memory_info(free, &mut 0) })?;
        Ok(Some(free as u64))
    }

    fn connect(&self, other: &AnyDevice) -> Result<bool> {
        match other {
            AnyDevice::Hip(other) => peers::connect(&self.0, &other.0),
            #[allow(unreachable_patterns, reason = "reached when another backend is on")]
            _ => Ok(false),
        }
    }

    fn alloc_host(&self, bytes: usize, sharing: Sharing) -> Result<HostMemory> {
        let flags = match sharing {
            Sharing::Pinned | Sharing::SmallWrites => sys::HOST_PINNED,
            Sharing::Coherent => self.0.driver.pick(sys::HOST_COHERENT),
        };
        // SAFETY: `host_free` frees what `host_alloc` made.
        let memory = unsafe {
            Object::new(
                &self.0,
                |api, out| api.host_alloc(out, bytes, flags),
                |driver, pointer| driver.api.host_free(pointer),
            )?
        };
        let pointer = NonNull::new(memory.raw.cast()).ok_or_else(|| {
            let message = format!("the driver gave no address for {bytes} pinned bytes");
            Error::new(ErrorKind::OutOfMemory, message)
        })?;
        let device_address = match sharing {
            Sharing::Pinned | Sharing::SmallWrites => 0,
            // SAFETY: the memory was allocated as mapped.
            _ => (self.0).get(|api, out| unsafe { api.host_address(out, memory.raw, 0) })?,
        };
        Ok(HostMemory {
            pointer,
            device_address,
            owner: Owned::new(memory),
        })
    }

    fn build(&self, source: &Source<'_>, cached: Option<&[u8]>) -> Result<Box<dyn Module>> {
        Ok(Box::new(HipModule::build(&self.0, source, cached)?))
    }

    fn cache_key(&self, unit: &polyqueue_frontend::Unit) -> String {
        let Found {
            driver,
            compiler,
            target,
            ..
        } = self.0.device;
        let (identity, text) = (&compiler.identity, compiler.translate(unit));
        format!("{identity}; driver {}; {target}\n{text}", driver.build)
    }

    unsafe fn record_graph(&self, ops: &[Op<'_>]) -> Result<Option<Owned>> {
        // SAFETY: the caller's promise is the same.
        Ok(unsafe { capture::record(&self.0, ops) }?.map(Owned::new))
    }
}
