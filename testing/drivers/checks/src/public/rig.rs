//! What most scenarios begin with.

use std::fmt::Debug;
use std::time::Duration;

use polyqueue::{
    Buffer, Device, Error, ErrorKind, Grid, Kernel, Options, Program, Queue, QueueOptions, Result,
};

/// For what must happen, on a machine however busy.
pub const LONG: Duration = Duration::from_secs(120);
pub const LEN: usize = 64;

/// `doomed` is the kernel for the `fault` and `stall` switches to name.
const SOURCE: &str = "
kernel void append_digit(global uint *x, uint digit) {
    x[get_global_id(0)] = x[get_global_id(0)] * 3 + digit;
}
kernel void doomed(global uint *x) {
    x[get_global_id(0)] = 0;
}";

pub struct Rig {
    pub device: Device,
    /// Its label is `main`.
    pub queue: Queue,
    /// Zeroed, and idle.
    pub buffer: Buffer<u32>,
    step: Kernel,
    doomed: Kernel,
}

impl Rig {
    pub fn open() -> Result<Self> {
        Self::with(&Options::new())
    }

    /// For a scenario in which a wait is to time out.
    pub fn impatient() -> Result<Self> {
        Self::with(&Options::new().timeout(Some(Duration::from_secs(1))))
    }

    fn with(options: &Options) -> Result<Self> {
        let device = Device::open(options)?;
        let queue = device.queue_with(&QueueOptions::new().label("main"))?;
        let module = device.build(&Program::portable(SOURCE))?;
        let buffer = queue.zeros(LEN)?;
        queue.record()?.wait_timeout(LONG)?;
        Ok(Self {
            step: module.kernel("append_digit")?,
            doomed: module.kernel("doomed")?,
            device,
            queue,
            buffer,
        })
    }

    /// Appends a digit in base 3 to each element, so that the result spells the order of the steps.
    pub fn step(&self, queue: &Queue, buffer: &Buffer<u32>, digit: u32) -> Result<()> {
        // SAFETY: each work-item touches its own element.
        unsafe { queue.launch(&self.step, Grid::linear(buffer.len()), (buffer, digit)) }
    }

    pub fn launch_doomed(&self) -> Result<()> {
        // SAFETY: each work-item touches its own element.
        unsafe {
            self.queue
                .launch(&self.doomed, Grid::linear(LEN), (&self.buffer,))
        }
    }

    /// Checks that the buffer has been through exactly these steps.
    pub fn expect_steps(&self, digits: impl IntoIterator<Item = u32>) -> Result<()> {
        let found = self.queue.download(&self.buffer)?.wait()?;
        assert_eq!(
            found,
            [after_steps(digits); LEN],
            "the steps are not those, in that order"
        );
        Ok(())
    }
}

pub fn build_kernel(device: &Device, source: &str, name: &str) -> Result<Kernel> {
    device.build(&Program::portable(source))?.kernel(name)
}

/// What an element that was 0 holds after these steps.
pub fn after_steps(digits: impl IntoIterator<Item = u32>) -> u32 {
    let step = |x: u32, digit| x.wrapping_mul(3).wrapping_add(digit);
    digits.into_iter().fold(0, step)
}

/// The sizes of this process in bytes: its address space, and what is resident.
pub fn process_sizes() -> [usize; 2] {
    // SAFETY: the call only reads its argument.
    let page = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
    let text = std::fs::read_to_string("/proc/self/statm").unwrap();
    let mut pages = text.split(' ').map(str::parse::<usize>);
    [(); 2].map(|()| pages.next().unwrap().unwrap() * page)
}

#[track_caller]
pub fn expect_error<T: Debug>(kind: ErrorKind, result: Result<T>) -> Error {
    let error = result.expect_err("an error");
    assert_eq!(error.kind(), kind, "{error}");
    error
}

/// Runs a call that must not block, and fails soon if a test expects that it will.
pub fn must_return<T: Send + 'static>(call: impl FnOnce() -> T + Send + 'static) -> T {
    let (sender, result) = std::sync::mpsc::channel();
    std::thread::spawn(move || sender.send(call()));
    let limit = if crate::expects_fault() {
        Duration::from_secs(4)
    } else {
        LONG
    };
    result.recv_timeout(limit).expect("the call did not return")
}
