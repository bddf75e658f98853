//! What a workload needs of polyqueue, or of the driver that it is compared with.

use std::sync::atomic::AtomicUsize;

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// As many as the rows of the benchmark use.
pub const QUEUES: usize = 3;
pub const EVENTS: usize = 8;
/// The work-group size of every launch.
pub const GROUP: usize = 256;

/// The kernels of `kernels.cl`, and that of `matvec.cl`, which plain OpenCL may lack the means for.
#[derive(Clone, Copy)]
pub enum Kernel {
    Tick,
    Triad,
    Matvec,
}

pub const KERNEL_NAMES: [&str; 2] = ["tick", "triad"];
pub const MATVEC_NAME: &str = "matvec";

/// The kernels of `steps.cl`, which are `step0` and so on.
pub const STEP_KERNELS: usize = 10;

pub struct StepLaunch<'a, B> {
    pub kernel: usize,
    pub items: usize,
    pub buffers: [&'a B; 2],
    pub addend: u32,
}

pub struct Launch<'a, B> {
    pub kernel: Kernel,
    pub items: usize,
    pub buffers: [&'a B; 3],
}

/// Where a command goes. A side whose buffers order themselves ignores the numbered events.
#[derive(Clone, Copy, Default)]
pub struct On {
    pub queue: usize,
    pub wait: Option<usize>,
    pub signal: Option<usize>,
}

/// One way to drive a device. What names no queue uses the first.
pub trait Side {
    type Buffer;

    fn alloc(&self, len: usize) -> Result<Self::Buffer>;
    /// Memory that is about to be freed again, from a pool if there is one.
    fn alloc_briefly(&self, len: usize) -> Result<Self::Buffer> {
        self.alloc(len)
    }
    /// `data` outlives the next wait for this copy.
    fn write(&self, on: On, to: &Self::Buffer, data: &[f32]) -> Result<()>;
    /// Waits for the copy.
    fn read(&self, on: On, from: &Self::Buffer, data: &mut [f32]) -> Result<()>;
    fn launch(&self, on: On, launch: &Launch<'_, Self::Buffer>) -> Result<()>;
    fn finish(&self, queue: usize) -> Result<()>;
}

/// A side that also has scalars, libraries, host functions, graphs and pinned memory.
pub trait FullSide: Side {
    type Pinned;
    type Graph;
    type Blas;

    fn step(&self, launch: &StepLaunch<'_, Self::Buffer>) -> Result<()>;

    fn blas(&self) -> Result<Self::Blas>;
    /// `y += x` on `GROUP` elements, by the library.
    fn add(&self, blas: &Self::Blas, x: &Self::Buffer, y: &Self::Buffer) -> Result<()>;

    /// Launches, and adds 1 to `calls` on the host after the kernel and before later commands.
    fn host_fn(&self, after: &Launch<'_, Self::Buffer>, calls: &'static AtomicUsize) -> Result<()>;

    /// `None` if the side has no graphs, and so launches one by one.
    fn record(&self, launches: &[Launch<'_, Self::Buffer>]) -> Result<Option<Self::Graph>>;
    fn replay(&self, graph: &Self::Graph) -> Result<()>;

    fn pinned(&self, len: usize) -> Result<Self::Pinned>;
    fn contents<'a>(&self, pinned: &'a mut Self::Pinned) -> &'a mut [f32];
    /// Copies `pinned` to one buffer and then another buffer to `pinned`, and waits.
    fn exchange(
        &self,
        mut pinned: Self::Pinned,
        to: &Self::Buffer,
        from: &Self::Buffer,
    ) -> Result<Self::Pinned> {
        self.write(On::default(), to, self.contents(&mut pinned))?;
        self.read(On::default(), from, self.contents(&mut pinned))?;
        Ok(pinned)
    }
}
