//! The side that goes through opencl3.

use std::cell::RefCell;

use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::device::{CL_DEVICE_TYPE_ALL, Device, get_all_devices};
use opencl3::event::Event;
use opencl3::kernel::{ExecuteKernel, Kernel};
use opencl3::memory::{Buffer, CL_MEM_READ_WRITE};
use opencl3::program::Program;
use opencl3::types::{CL_BLOCKING, CL_NON_BLOCKING, cl_event};

use crate::bench::side::{EVENTS, GROUP, KERNEL_NAMES, Launch, On, QUEUES, Result, Side};

pub struct OpenCl3 {
    queues: Vec<CommandQueue>,
    events: [RefCell<Option<Event>>; EVENTS],
    kernels: [Kernel; 2],
    context: Context,
}

impl OpenCl3 {
    pub fn new(name: &str) -> Result<Self> {
        let mut devices = get_all_devices(CL_DEVICE_TYPE_ALL)?
            .into_iter()
            .map(Device::new);
        let device = devices.find(|device| device.name().is_ok_and(|found| found.trim() == name));
        let context = Context::from_device(&device.ok_or("opencl3 finds no such device")?)?;
        let source = include_str!("../../../conformance/src/bench/kernels.cl");
        let program = Program::create_and_build_from_source(&context, source, "")?;
        let [tick, triad] = KERNEL_NAMES.map(|name| Kernel::create(&program, name));
        let queues = (0..QUEUES).map(|_| Ok(CommandQueue::create_default(&context, 0)?));
        Ok(Self {
            queues: queues.collect::<Result<_>>()?,
            events: Default::default(),
            kernels: [tick?, triad?],
            context,
        })
    }

    fn enqueue(
        &self,
        on: On,
        command: impl FnOnce(&CommandQueue, &[cl_event]) -> opencl3::Result<Event>,
    ) -> Result<()> {
        let queue = &self.queues[on.queue];
        let wait = (on.wait).and_then(|slot| self.events[slot].borrow().as_ref().map(Event::get));
        let event = command(queue, wait.as_slice())?;
        if let Some(slot) = on.signal {
            self.events[slot].replace(Some(event));
            queue.flush()?;
        }
        Ok(())
    }
}

impl Side for OpenCl3 {
    type Buffer = RefCell<Buffer<f32>>;

    fn alloc(&self, len: usize) -> Result<Self::Buffer> {
        let no_memory = std::ptr::null_mut();
        // SAFETY: there is no host pointer.
        let buffer = unsafe { Buffer::create(&self.context, CL_MEM_READ_WRITE, len, no_memory) };
        Ok(RefCell::new(buffer?))
    }

    fn write(&self, on: On, to: &Self::Buffer, data: &[f32]) -> Result<()> {
        // SAFETY: the buffer is as long as `data`, which outlives the copy.
        self.enqueue(on, |queue, waits| unsafe {
            queue.enqueue_write_buffer(&mut to.borrow_mut(), CL_NON_BLOCKING, 0, data, waits)
        })
    }

    fn read(&self, on: On, from: &Self::Buffer, data: &mut [f32]) -> Result<()> {
        // SAFETY: the buffer is as long as `data`, and the copy blocks.
        self.enqueue(on, |queue, waits| unsafe {
            queue.enqueue_read_buffer(&from.borrow(), CL_BLOCKING, 0, data, waits)
        })
    }

    fn launch(&self, on: On, launch: &Launch<'_, Self::Buffer>) -> Result<()> {
        // SAFETY: both kernels take three buffers, which the workloads size for the grid.
        self.enqueue(on, |queue, waits| unsafe {
            let mut call = ExecuteKernel::new(&self.kernels[launch.kernel as usize]);
            for buffer in launch.buffers {
                call.set_arg(&*buffer.borrow());
            }
            call.set_global_work_size(launch.items)
                .set_local_work_size(GROUP)
                .set_event_wait_list(waits)
                .enqueue_nd_range(queue)
        })
    }

    fn finish(&self, queue: usize) -> Result<()> {
        Ok(self.queues[queue].finish()?)
    }
}
