//! Running a kernel, and what it does and does not see meanwhile.

use std::ops::Range;
use std::thread::{self, ThreadId};

use parking_lot::Mutex;

use crate::memory::{self, Allocation, Location};
use crate::{Context, Ref, Switch, hang, violation};

/// A kernel's argument.
#[derive(Clone)]
pub enum Arg {
    /// A value.
    Bytes(Vec<u8>),
    /// An address, or 0.
    Pointer(usize),
    /// This many bytes of work-group memory.
    Local(usize),
}

type Body = Box<dyn Fn(&[Arg]) + Send + Sync>;

/// A kernel with its arguments.
pub struct Launch {
    /// The kernel's name, which `fault` and `stall` go by.
    pub name: String,
    /// The arguments as they were at the call.
    pub args: Vec<Arg>,
    /// Runs the whole grid, and returns when it has ended.
    pub body: Body,
}

struct Running {
    lane: ThreadId,
    /// A copy that meets one of these ranges is hidden.
    watched: Vec<Range<usize>>,
    hidden: Vec<HiddenCopy>,
}

struct HiddenCopy {
    to: usize,
    bytes: Vec<u8>,
    _allocation: Ref<Allocation>,
}

struct Kernels {
    running: Vec<Running>,
    stopped: bool,
}

static KERNELS: Mutex<Kernels> = Mutex::new(Kernels {
    running: Vec::new(),
    stopped: false,
});

impl Launch {
    /// The work-group memory that its arguments ask for.
    pub fn local_memory(&self) -> usize {
        let lens = self
            .args
            .iter()
            .map(|arg| if let Arg::Local(len) = arg { *len } else { 0 });
        lens.sum()
    }

    pub(crate) fn run(&self, context: &Context) {
        let named_by = |switch: Switch| switch.text().is_some_and(|end| self.name.ends_with(end));
        if named_by(Switch::Fault) {
            return context.lose();
        }
        if named_by(Switch::Stall) {
            hang();
        }
        let mut args = self.args.clone();
        let (mut watched, mut caches) = (Vec::new(), Vec::new());
        for arg in &mut args {
            let Arg::Pointer(address @ 1..) = arg else {
                continue;
            };
            let Some(allocation) = memory::peek(*address) else {
                continue;
            };
            watched.push(match allocation.location {
                Location::Coherent => allocation.base..allocation.base + allocation.len,
                _ => *address..*address + 1,
            });
            if allocation.location == Location::Pinned && Switch::StaleHostMemory.on() {
                let mut cache = Cache::of(allocation);
                *address = cache.translate(*address);
                caches.push(cache);
            }
        }
        while_running(watched, || (self.body)(&args));
        caches.into_iter().for_each(Cache::write_back);
    }
}

fn while_running(watched: Vec<Range<usize>>, body: impl FnOnce()) {
    let lane = thread::current().id();
    let mut kernels = KERNELS.lock();
    if kernels.stopped {
        drop(kernels);
        hang();
    }
    let hidden = Vec::new();
    kernels.running.push(Running {
        lane,
        watched,
        hidden,
    });
    drop(kernels);
    body();
    let mut kernels = KERNELS.lock();
    let ended = kernels.running.extract_if(.., |kernel| kernel.lane == lane);
    for copy in ended.flat_map(|kernel| kernel.hidden) {
        // SAFETY: the range was checked when the copy was made, and its allocation is held.
        unsafe { std::ptr::copy(copy.bytes.as_ptr(), copy.to as *mut u8, copy.bytes.len()) };
    }
}

/// Under `invisible-copies`, puts off a copy into a running kernel's memory. Says whether it did.
///
/// # Safety
/// `len` bytes at `from` are readable.
pub(crate) unsafe fn hide_copy(to: usize, from: usize, len: usize) -> bool {
    if !Switch::InvisibleCopies.on() {
        return false;
    }
    let meets = |range: &Range<usize>| range.start < to + len && to < range.end;
    let mut kernels = KERNELS.lock();
    let kernel = kernels
        .running
        .iter_mut()
        .find(|kernel| kernel.watched.iter().any(meets));
    let (Some(kernel), Some(_allocation)) = (kernel, memory::peek(to)) else {
        return false;
    };
    // SAFETY: the caller's promise.
    let bytes = unsafe { std::slice::from_raw_parts(from as *const u8, len) }.to_vec();
    kernel.hidden.push(HiddenCopy {
        to,
        bytes,
        _allocation,
    });
    true
}

/// Lets no more kernels start, and says whether any still runs.
pub(crate) fn stop_starting_kernels() -> bool {
    let mut kernels = KERNELS.lock();
    kernels.stopped = true;
    !kernels.running.is_empty()
}

/// A kernel's private copy of host memory. Only the words that it changes are written back.
struct Cache {
    allocation: Ref<Allocation>,
    before: Vec<u128>,
    words: Vec<u128>,
}

impl Cache {
    fn of(allocation: Ref<Allocation>) -> Self {
        let len = allocation.len.div_ceil(size_of::<u128>());
        // SAFETY: an allocation is whole pages.
        let before =
            unsafe { std::slice::from_raw_parts(allocation.base as *const u128, len) }.to_vec();
        let words = before.clone();
        Self {
            allocation,
            before,
            words,
        }
    }

    fn translate(&mut self, address: usize) -> usize {
        self.words.as_mut_ptr() as usize + (address - self.allocation.base)
    }

    fn write_back(self) {
        for (index, (before, now)) in self.before.iter().zip(&self.words).enumerate() {
            if before != now {
                // SAFETY: the index is within the pages that `of` read, which are still held.
                unsafe { (self.allocation.base as *mut u128).add(index).write(*now) };
            }
        }
    }
}

/// Catches two threads that interleave setting one kernel's arguments and launching it.
#[derive(Default)]
pub struct ArgSetters(Vec<ThreadId>);

impl ArgSetters {
    /// This thread has set an argument.
    pub fn set(&mut self) {
        let this = thread::current().id();
        self.0.retain(|&setter| setter != this);
        self.0.push(this);
    }

    /// This thread launches the kernel.
    pub fn launch(&mut self) {
        let this = thread::current().id();
        if self.0.contains(&this) && self.0.last() != Some(&this) {
            violation!("another thread set an argument between this thread's own and its launch");
        }
        self.0.retain(|&setter| setter != this);
    }
}
