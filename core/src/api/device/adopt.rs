//! A device on another library's context, and a queue on its stream.

use std::ffi::c_void;
use std::ptr;
use std::sync::Arc;

use polyqueue_backends::{ForeignContext, Owned};

use super::Device;
use crate::api::{LiveQueue, NativeContext, Queue, QueueOptions};
use crate::config::{Options, Settings};
use crate::driver::{DriverQueue, Hardware, hardware};
use crate::error::{Error, ErrorKind, Result};
use crate::sched::Scheduler;
use crate::sys::{Foreign, Mutex};
use crate::trace::TraceFile;

impl Device {
    /// Opens a device on another library's context, which is never destroyed. `owner` is dropped, on a
    /// thread of the library's, after all that we made in the context.
    ///
    /// Neither the options nor the environment can choose another device. Their other settings apply.
    ///
    /// # Safety
    /// The context is valid until `owner` is dropped. On OpenCL, which counts references, during this
    /// call is enough.
    ///
    /// # Errors
    /// `NoDevice` if the backend has no such device, `InvalidArgument` for the host or a context that
    /// cannot be the device's, `Config`, or whatever made the driver fail.
    pub unsafe fn adopt(
        native: NativeContext,
        owner: impl Send + 'static,
        options: &Options,
    ) -> Result<Device> {
        let foreign = ForeignContext {
            handle: native.context.expose_provenance(),
            owner: Owned::new(Mutex::<_>::new(Foreign(Some(owner)))),
        };
        let found = hardware::find(native.backend)?;
        let is_it = |own: &&Hardware| own.adapter.handle == native.device.addr();
        let Some(hardware) = found.hardware.iter().find(is_it) else {
            let (backend, device) = (native.backend.title(), native.device);
            let problems: String = found
                .problems
                .iter()
                .map(|own| format!("; {own}"))
                .collect();
            let message = format!("{backend} lists no device whose handle is {device:p}{problems}");
            return Err(Error::new(ErrorKind::NoDevice, message));
        };
        let settings = Settings::new(options)?;
        TraceFile::of(&settings)?;
        Self::new(hardware, settings, Some(foreign), &mut Vec::new())
    }

    /// The driver's handles, in which a borrower can make a queue of its own. They are valid for as
    /// long as the device is open.
    pub fn native_context(&self) -> NativeContext {
        let (context, hardware) = (self.context(), self.context().hardware);
        NativeContext {
            backend: hardware.backend,
            context: ptr::with_exposed_provenance_mut(context.native_handle()),
            device: ptr::with_exposed_provenance_mut(hardware.adapter.handle),
        }
    }

    /// A queue on another library's `hipStream_t`, `CUstream`, immediate command list or
    /// `cl_command_queue`, which is never destroyed. A stream may be the null stream. `owner` is dropped,
    /// on a thread of the library's, once the queue has been and its work has ended.
    ///
    /// Its launches are never batched, but a command can be held as on any queue. So call
    /// [`hand_back`](Queue::hand_back) before the other library goes on.
    ///
    /// # Safety
    /// The handle is of this device and its context, and valid until `owner` is dropped. On OpenCL,
    /// during this call is enough. From a call on the queue until the next `hand_back` or `lend`, and
    /// while a [`Loan`](crate::Loan) is being dropped, the other library neither begins a capture of the
    /// stream nor appends to the command list, which takes one thread at a time.
    ///
    /// # Errors
    /// `Unsupported` for a stream under capture. `InvalidArgument` on the host, for a per-thread default
    /// stream, a queue that runs out of order, or one that the driver knows to be of another context.
    pub unsafe fn adopt_queue(
        &self,
        handle: *mut c_void,
        owner: impl Send + 'static,
        options: &QueueOptions,
    ) -> Result<Queue> {
        let (handle, owner) = (
            handle.expose_provenance(),
            Foreign(Some(Box::new(owner) as _)),
        );
        // SAFETY: the caller's promise is the same.
        let driver = unsafe { DriverQueue::adopt(self.context(), handle, owner) }?;
        let (label, turn) = self.label_and_turn(options);
        let queue = Scheduler::around(driver, self.allocator(), label, turn)?;
        Ok(Queue::live(self, Arc::new(LiveQueue(queue))))
    }
}
