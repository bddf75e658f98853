//! The side that goes through polyqueue's public API.

use std::sync::atomic::{AtomicUsize, Ordering};

use polyqueue::{Buffer, Device, Graph, Grid, Kernel, Pinned, Program, Queue};

use super::side::{
    FullSide, GROUP, KERNEL_NAMES, Launch, MATVEC_NAME, On, Result, STEP_KERNELS, Side, StepLaunch,
};
use crate::blas::Blas;

pub struct Ours {
    queues: Vec<Queue>,
    kernels: [Kernel; 3],
    steps: Vec<Kernel>,
}

impl Ours {
    pub fn new(device: &Device, queues: usize) -> Result<Self> {
        let module = device.build(&Program::portable(include_str!("kernels.cl")))?;
        let [tick, triad] = KERNEL_NAMES.map(|name| module.kernel(name));
        let matvec = device.build(&Program::portable(include_str!("matvec.cl")))?;
        let steps = device.build(&Program::portable(include_str!("steps.cl")))?;
        let steps = (0..STEP_KERNELS).map(|n| steps.kernel(&format!("step{n}")));
        let queues = (0..queues).map(|_| device.queue());
        Ok(Self {
            queues: queues.collect::<polyqueue::Result<_>>()?,
            steps: steps.collect::<polyqueue::Result<_>>()?,
            kernels: [tick?, triad?, matvec.kernel(MATVEC_NAME)?],
        })
    }

    fn launch_on(&self, queue: &Queue, launch: &Launch<'_, Buffer<f32>>) -> polyqueue::Result<()> {
        let (kernel, [a, b, c]) = (&self.kernels[launch.kernel as usize], launch.buffers);
        // SAFETY: each work-item writes its own element, and the workloads size their buffers so.
        unsafe { queue.launch(kernel, Grid::linear(launch.items).group([GROUP]), (a, b, c)) }
    }
}

impl Side for Ours {
    type Buffer = Buffer<f32>;

    fn alloc(&self, len: usize) -> Result<Buffer<f32>> {
        Ok(self.queues[0].alloc(len)?)
    }

    fn write(&self, on: On, to: &Buffer<f32>, data: &[f32]) -> Result<()> {
        Ok(self.queues[on.queue].write(to, data)?)
    }

    fn read(&self, on: On, from: &Buffer<f32>, data: &mut [f32]) -> Result<()> {
        Ok(self.queues[on.queue].read(from, data)?)
    }

    fn launch(&self, on: On, launch: &Launch<'_, Buffer<f32>>) -> Result<()> {
        Ok(self.launch_on(&self.queues[on.queue], launch)?)
    }

    fn finish(&self, queue: usize) -> Result<()> {
        Ok(self.queues[queue].finish()?)
    }
}

impl FullSide for Ours {
    type Pinned = Pinned<f32>;
    type Graph = Graph;
    type Blas = &'static Blas;

    fn step(&self, launch: &StepLaunch<'_, Buffer<f32>>) -> Result<()> {
        let (grid, [x, word]) = (Grid::linear(launch.items).group([GROUP]), launch.buffers);
        // SAFETY: each work-item writes its own element, and the workloads size their buffers so.
        Ok(unsafe {
            self.queues[0].launch(&self.steps[launch.kernel], grid, (x, word, launch.addend))
        }?)
    }

    fn blas(&self) -> Result<Self::Blas> {
        let queue: &Queue = &self.queues[0];
        Blas::beside(queue, Blas::find(queue.device().info().backend())?)
    }

    fn add(&self, blas: &Self::Blas, x: &Buffer<f32>, y: &Buffer<f32>) -> Result<()> {
        Ok(blas.add(&self.queues[0], x, y)?)
    }

    fn host_fn(&self, after: &Launch<'_, Buffer<f32>>, calls: &'static AtomicUsize) -> Result<()> {
        self.launch(On::default(), after)?;
        Ok(self.queues[0].host_fn(|| {
            calls.fetch_add(1, Ordering::SeqCst);
            Ok(())
        })?)
    }

    fn record(&self, launches: &[Launch<'_, Buffer<f32>>]) -> Result<Option<Graph>> {
        let record = |queue: &Queue| launches.iter().try_for_each(|l| self.launch_on(queue, l));
        Ok(Some(self.queues[0].device().graph(record)?))
    }

    fn replay(&self, graph: &Graph) -> Result<()> {
        Ok(self.queues[0].run(graph)?)
    }

    fn pinned(&self, len: usize) -> Result<Pinned<f32>> {
        Ok(self.queues[0].device().pinned(len)?)
    }

    fn contents<'a>(&self, pinned: &'a mut Pinned<f32>) -> &'a mut [f32] {
        pinned
    }

    fn exchange(
        &self,
        pinned: Pinned<f32>,
        to: &Buffer<f32>,
        from: &Buffer<f32>,
    ) -> Result<Pinned<f32>> {
        let pinned = self.queues[0].write_pinned(to, pinned)?.wait()?;
        Ok(self.queues[0].read_pinned(from, pinned)?.wait()?)
    }
}
