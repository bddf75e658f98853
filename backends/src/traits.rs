//! What each backend implements, and the enums that dispatch to it.

use std::ptr::{self, NonNull};
use std::time::Duration;

use enum_dispatch::enum_dispatch;
use polyqueue_frontend::Unit;

use crate::{
    Batch, HostMemory, Import, Mapping, Memory, Module, NativeHandles, Op, Owned, Place, Result,
    Sharing, Source,
};

/// An open device. Any thread may call it, and several at once.
#[enum_dispatch]
pub trait Device: Send + Sync {
    /// A new in-order queue with profiling off, which never waits for another queue unasked.
    fn create_queue(&self) -> Result<AnyQueue>;

    /// A queue on another library's, which is never destroyed. Between any two calls on it, that
    /// library may have enqueued work, which is in order with ours and covered by the next event.
    ///
    /// # Safety
    /// `handle` is as `NativeHandles::queue` gives it, and valid until the queue is dropped.
    unsafe fn adopt_queue(&self, handle: usize) -> Result<AnyQueue>;

    /// The context, as `NativeHandles::context` gives it.
    fn native_context(&self) -> usize;

    /// `len` bytes of another library's, from `offset` after a `Memory::handle`. `len` is not 0, and
    /// the sum of the three does not overflow.
    ///
    /// # Safety
    /// The handle is valid.
    unsafe fn import(&self, handle: usize, offset: usize, len: usize) -> Result<Import>;

    /// Device memory that is safe to read and aligned for any OpenCL C type.
    /// `bytes` is neither 0 nor above `Properties::max_allocation`.
    fn alloc(&self, bytes: usize) -> Result<Memory>;

    /// The driver's own figure for the device memory that is free, where it has one.
    fn free_memory(&self) -> Result<Option<u64>> {
        Ok(None)
    }

    /// Lets this device's queues copy to and from the memory of another, if the driver can.
    /// That may wait for the kernels of both.
    fn connect(&self, _other: &AnyDevice) -> Result<bool> {
        Ok(false)
    }

    /// Host memory that the device can reach, aligned to 128 bytes. Its contents are unspecified.
    /// `bytes` is not 0. This must not wait behind the work of any queue.
    fn alloc_host(&self, bytes: usize, sharing: Sharing) -> Result<HostMemory>;

    /// Compiles a program and loads its kernels fully, which may wait for running kernels.
    /// `cached` is an earlier `Module::binary` with the same `cache_key`;
    /// if the driver refuses it, the source is compiled.
    fn build(&self, source: &Source<'_>, cached: Option<&[u8]>) -> Result<Box<dyn Module>>;

    /// Everything that the binary of `unit` depends on: compiler, version, options, target and text.
    fn cache_key(&self, unit: &Unit) -> String;

    /// Records launches, copies and fills for `Op::Graph`, without disturbing other threads.
    /// `None` if the driver has no such thing, in which case the caller submits them one by one.
    ///
    /// # Safety
    /// Each op meets the conditions of `Queue::submit`, and what it names outlives the graph.
    unsafe fn record_graph(&self, ops: &[Op<'_>]) -> Result<Option<Owned>>;
}

/// An in-order queue. No call waits for device work.
///
/// It may move between threads. It is dropped only when its work has stopped.
#[enum_dispatch]
pub trait Queue: Send {
    /// Hands one operation to the driver, which need not start it before a flush.
    /// `sync_follows` hints that `sync_event` is likely to be the next call.
    ///
    /// # Safety
    /// Everything that `op` names belongs to this device, lies within bounds, is not empty, and
    /// stays alive until a later event of this queue has completed. Arguments match the kernel.
    unsafe fn submit(&mut self, op: &Op<'_>, sync_follows: bool) -> Result<()>;

    /// The host's address of some bytes, which it may use once a later event has completed.
    ///
    /// # Safety
    /// As for `submit`, and the memory `is_mappable`. Nothing that conflicts with `mapping` uses the
    /// bytes until they are unmapped.
    unsafe fn map(
        &mut self,
        place: Place<'_>,
        _len: usize,
        _mapping: Mapping,
    ) -> Result<NonNull<u8>> {
        let start = ptr::with_exposed_provenance_mut(place.memory.handle as usize + place.offset);
        Ok(NonNull::new(start).expect("no memory lies at 0"))
    }

    /// Gives mapped bytes back to the device, ahead of later work.
    ///
    /// # Safety
    /// `start` is what `map` gave on this queue for that memory, which is kept as for `submit`.
    unsafe fn unmap(&mut self, _memory: &Memory, _start: NonNull<u8>) -> Result<()> {
        Ok(())
    }

    /// An event that completes after everything handed over so far, `wait_event`s included.
    /// It is already flushed, so it completes with no further call on this queue.
    fn sync_event(&mut self) -> Result<AnyEvent>;

    /// Puts a `sync_event` in the place of an earlier event of this queue, which could have been
    /// dropped. After an error, that one is fit only to be dropped.
    fn renew(&mut self, spent: &mut AnyEvent) -> Result<()> {
        // The old one is released last, when that delays no work.
        self.sync_event().map(|event| *spent = event)
    }

    /// A `sync_event` that also reads the device's clock. Profiling is on.
    fn timestamp(&mut self) -> Result<AnyEvent>;

    /// Makes later work wait, on the device, for an event of another queue.
    ///
    /// # Safety
    /// `event` is of this device, and stays alive until a later event of this queue has completed.
    unsafe fn wait_event(&mut self, event: &AnyEvent) -> Result<()>;

    /// The zero-timeout flush: makes the driver start what it was handed.
    fn flush(&mut self) -> Result<()>;

    /// Switches profiling. Order holds across the switch.
    fn set_profiling(&mut self, on: bool) -> Result<()>;

    /// The driver's own handles. What the caller enqueues on them before its next call here is in
    /// order with everything else, and is covered by the next `sync_event`.
    fn native(&mut self) -> Result<NativeHandles>;

    /// Undoes what `native` did to the calling thread.
    fn end_native(&mut self) {}

    /// Refuses while another library records an adopted queue into a graph, as all other calls then do.
    fn check_not_captured(&mut self) -> Result<()> {
        Ok(())
    }

    /// Where launches are gathered, if `Properties::batching` is present.
    fn batch(&mut self) -> Option<&mut dyn Batch> {
        None
    }
}

/// A point in a queue. It may outlive its queue, and several threads may wait for it at once.
///
/// Dropping it never waits. It is dropped only once it has completed and no queue waits for it, so
/// a backend may recycle it then.
#[enum_dispatch]
pub trait Event: Send + Sync {
    /// The bounded host wait: whether the event completed within `limit`. A zero limit polls.
    /// Limits are short, so a backend with no timed wait sleeps for `limit` between two polls.
    /// After `true` the host sees everything that the work wrote.
    ///
    /// `DeviceLost` also promises that nothing before the event still runs.
    fn wait(&self, limit: Duration) -> Result<bool>;

    /// The time between two completed timestamps of one device.
    /// `None` if the driver gave no time, or gave this one before `earlier`.
    fn since(&self, earlier: &AnyEvent) -> Result<Option<Duration>>;
}

/// An open device of any backend.
#[enum_dispatch(Device)]
pub enum AnyDevice {
    /// HIP or CUDA.
    #[cfg(any(feature = "hip", feature = "cuda"))]
    Hip(crate::hip::HipDevice),
    /// Level Zero.
    #[cfg(feature = "level-zero")]
    LevelZero(crate::level_zero::LevelZeroDevice),
    /// OpenCL.
    #[cfg(feature = "opencl")]
    OpenCl(crate::opencl::OpenClDevice),
    /// The host.
    #[cfg(feature = "host")]
    Host(crate::host::HostDevice),
}

/// A queue of any backend.
#[enum_dispatch(Queue)]
// A tag of its own is quicker to read than one hidden in a field.
#[repr(u8)]
pub enum AnyQueue {
    /// HIP or CUDA.
    #[cfg(any(feature = "hip", feature = "cuda"))]
    Hip(crate::hip::HipQueue),
    /// Level Zero.
    #[cfg(feature = "level-zero")]
    LevelZero(crate::level_zero::LevelZeroQueue),
    /// OpenCL.
    #[cfg(feature = "opencl")]
    OpenCl(crate::opencl::OpenClQueue),
    /// The host.
    #[cfg(feature = "host")]
    Host(crate::host::HostQueue),
}

/// An event of any backend.
#[enum_dispatch(Event)]
#[repr(u8)]
pub enum AnyEvent {
    /// HIP or CUDA.
    #[cfg(any(feature = "hip", feature = "cuda"))]
    Hip(crate::hip::HipEvent),
    /// Level Zero.
    #[cfg(feature = "level-zero")]
    LevelZero(crate::level_zero::LevelZeroEvent),
    /// OpenCL.
    #[cfg(feature = "opencl")]
    OpenCl(crate::opencl::OpenClEvent),
    /// The host.
    #[cfg(feature = "host")]
    Host(crate::host::HostEvent),
}
