//! The side that goes through ocl.

use std::cell::RefCell;

use ocl::{Buffer, Context, Device, Event, Kernel, Platform, Program, Queue};

use crate::bench::side::{EVENTS, GROUP, KERNEL_NAMES, Launch, On, QUEUES, Result, Side};

pub struct Ocl {
    queues: Vec<Queue>,
    events: [RefCell<Event>; EVENTS],
    kernels: [Kernel; 2],
}

fn find(name: &str) -> Option<(Platform, Device)> {
    Platform::list().into_iter().find_map(|platform| {
        let mut devices = Device::list_all(platform).ok()?.into_iter();
        let device = devices.find(|device| device.name().is_ok_and(|found| found.trim() == name));
        Some((platform, device?))
    })
}

impl Ocl {
    pub fn new(name: &str) -> Result<Self> {
        let (platform, device) = find(name).ok_or("ocl finds no such device")?;
        let context = Context::builder()
            .platform(platform)
            .devices(device)
            .build()?;
        let source = include_str!("../../../conformance/src/bench/kernels.cl");
        let program = Program::builder()
            .src(source)
            .devices(device)
            .build(&context)?;
        let [tick, triad] = KERNEL_NAMES.map(|name| {
            let mut builder = Kernel::builder();
            builder.program(&program).name(name);
            // SAFETY: the triad sees its buffers of floats as vectors of them.
            unsafe { builder.disable_arg_type_check() };
            for _ in 0..3 {
                builder.arg(None::<&Buffer<f32>>);
            }
            builder.build()
        });
        let queues = (0..QUEUES).map(|_| Ok(Queue::new(&context, device, None)?));
        Ok(Self {
            queues: queues.collect::<Result<_>>()?,
            events: std::array::from_fn(|_| RefCell::new(Event::empty())),
            kernels: [tick?, triad?],
        })
    }

    fn enqueue(
        &self,
        on: On,
        command: impl FnOnce(&Queue, Option<&Event>, Option<&mut Event>) -> ocl::Result<()>,
    ) -> Result<()> {
        let (queue, mut event) = (&self.queues[on.queue], Event::empty());
        let wait = on.wait.map(|slot| self.events[slot].borrow());
        command(queue, wait.as_deref(), on.signal.and(Some(&mut event)))?;
        drop(wait);
        if let Some(slot) = on.signal {
            *self.events[slot].borrow_mut() = event;
            queue.flush()?;
        }
        Ok(())
    }
}

/// ocl's builders share no trait, and panic if they are given `None` for an event.
macro_rules! signalling {
    ($command:expr, $event:expr) => {
        match $event {
            Some(event) => $command.enew(event),
            None => $command,
        }
    };
}

impl Side for Ocl {
    type Buffer = Buffer<f32>;

    fn alloc(&self, len: usize) -> Result<Buffer<f32>> {
        let queue = self.queues[0].clone();
        Ok(Buffer::builder().queue(queue).len(len).build()?)
    }

    fn write(&self, on: On, to: &Buffer<f32>, data: &[f32]) -> Result<()> {
        self.enqueue(on, |queue, wait, event| {
            let command = signalling!(to.write(data).queue(queue).ewait(wait), event);
            // SAFETY: `data` outlives the copy.
            unsafe { command.block(false) }.enq()
        })
    }

    fn read(&self, on: On, from: &Buffer<f32>, data: &mut [f32]) -> Result<()> {
        self.enqueue(on, |queue, wait, event| {
            signalling!(from.read(data).queue(queue).ewait(wait), event).enq()
        })
    }

    fn launch(&self, on: On, launch: &Launch<'_, Buffer<f32>>) -> Result<()> {
        let kernel = &self.kernels[launch.kernel as usize];
        self.enqueue(on, |queue, wait, event| {
            for (index, buffer) in (0u32..).zip(launch.buffers) {
                kernel.set_arg(index, buffer)?;
            }
            let command = signalling!(kernel.cmd().queue(queue).ewait(wait), event);
            let command = command
                .global_work_size(launch.items)
                .local_work_size(GROUP);
            // SAFETY: both kernels take three buffers, which the workloads size for the grid.
            unsafe { command.enq() }
        })
    }

    fn finish(&self, queue: usize) -> Result<()> {
        Ok(self.queues[queue].finish()?)
    }
}
