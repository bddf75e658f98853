//! The side that goes through cudarc.

use std::cell::RefCell;
use std::sync::Arc;

use cudarc::driver::{
    CudaContext, CudaEvent, CudaFunction, CudaSlice, CudaStream, LaunchConfig, PushKernelArg,
};

use crate::bench::side::{EVENTS, GROUP, KERNEL_NAMES, Kernel, Launch, On, QUEUES, Result, Side};

#[derive(Clone, Copy, PartialEq)]
pub enum Ordering {
    /// cudarc's default, in which each buffer has events of its own.
    Tracked,
    /// Tracking is off, and the workload's events order the streams.
    ByHand,
}

pub struct Cudarc {
    ordering: Ordering,
    streams: Vec<Arc<CudaStream>>,
    events: Vec<CudaEvent>,
    kernels: [CudaFunction; 2],
}

impl Cudarc {
    pub fn new(ordinal: usize, ordering: Ordering) -> Result<Self> {
        let context = CudaContext::new(ordinal)?;
        if ordering == Ordering::ByHand {
            // SAFETY: the workloads name an event for each use of a buffer on another stream.
            unsafe { context.disable_event_tracking() };
        }
        let code =
            cudarc::nvrtc::compile_ptx(include_str!("../../../conformance/src/bench/kernels.cu"))?;
        let module = context.load_module(code)?;
        let [tick, triad] = KERNEL_NAMES.map(|name| module.load_function(name));
        Ok(Self {
            ordering,
            streams: Result::from_iter((0..QUEUES).map(|_| Ok(context.new_stream()?)))?,
            events: Result::from_iter((0..EVENTS).map(|_| Ok(context.new_event(None)?)))?,
            kernels: [tick?, triad?],
        })
    }

    fn enqueue(&self, on: On, command: impl FnOnce(&Arc<CudaStream>) -> Result<()>) -> Result<()> {
        let stream = &self.streams[on.queue];
        let event = |slot: Option<usize>| slot.filter(|_| self.ordering == Ordering::ByHand);
        if let Some(slot) = event(on.wait) {
            stream.wait(&self.events[slot])?;
        }
        command(stream)?;
        if let Some(slot) = event(on.signal) {
            self.events[slot].record(stream)?;
        }
        Ok(())
    }
}

impl Side for Cudarc {
    type Buffer = RefCell<CudaSlice<f32>>;

    fn alloc(&self, len: usize) -> Result<Self::Buffer> {
        // SAFETY: any bytes are a float.
        Ok(RefCell::new(unsafe { self.streams[0].alloc(len) }?))
    }

    fn write(&self, on: On, to: &Self::Buffer, data: &[f32]) -> Result<()> {
        self.enqueue(on, |s| Ok(s.memcpy_htod(data, &mut *to.borrow_mut())?))
    }

    fn read(&self, on: On, from: &Self::Buffer, data: &mut [f32]) -> Result<()> {
        self.enqueue(on, |s| Ok(s.memcpy_dtoh(&*from.borrow(), data)?))?;
        self.finish(on.queue)
    }

    fn launch(&self, on: On, launch: &Launch<'_, Self::Buffer>) -> Result<()> {
        let config = LaunchConfig {
            grid_dim: ((launch.items / GROUP) as u32, 1, 1),
            block_dim: (GROUP as u32, 1, 1),
            shared_mem_bytes: 0,
        };
        self.enqueue(on, |stream| {
            let [a, b, c] = launch.buffers;
            let (mut a, b) = (a.borrow_mut(), b.borrow());
            let (mut written, read);
            let mut builder = stream.launch_builder(&self.kernels[launch.kernel as usize]);
            builder.arg(&mut *a).arg(&*b);
            match launch.kernel {
                Kernel::Tick => {
                    written = c.borrow_mut();
                    builder.arg(&mut *written)
                }
                Kernel::Triad | Kernel::Matvec => {
                    read = c.borrow();
                    builder.arg(&*read)
                }
            };
            // SAFETY: both kernels take three buffers, which the workloads size for the grid.
            unsafe { builder.launch(config) }?;
            Ok(())
        })
    }

    fn finish(&self, queue: usize) -> Result<()> {
        Ok(self.streams[queue].synchronize()?)
    }
}
