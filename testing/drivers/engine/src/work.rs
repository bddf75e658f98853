//! What a command does, checked when it is made and done on a lane.

use std::any::Any;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::SeqCst};
use std::time::Duration;

use crate::handles::AnyRef;
use crate::memory::{self, Location};
use crate::{Arg, Context, Launch, Ref, Switch, hang, launch, violation};

type Step = Arc<dyn Fn(&Context) + Send + Sync>;

/// Steps to run in order, and the objects that they need. A clone can run again, as in a graph.
#[derive(Clone, Default)]
pub struct Work {
    steps: Vec<Step>,
    pub(crate) objects: Vec<AnyRef>,
    /// Whether it copies memory that the driver did not allocate.
    pub pageable: bool,
}

/// One side of a strided copy.
#[derive(Clone, Copy)]
pub struct Rows {
    /// The first row.
    pub address: usize,
    /// The distance between rows.
    pub pitch: usize,
}

impl Work {
    /// Runs `step` on the lane.
    pub fn call(step: impl Fn() + Send + Sync + 'static) -> Self {
        Self::default().step(move |_| step())
    }

    /// Copies `len` bytes.
    ///
    /// # Safety
    /// As for [`Work::copy_rows`].
    pub unsafe fn copy(to: usize, from: usize, len: usize) -> Self {
        let [to, from] = [to, from].map(|address| Rows {
            address,
            pitch: len,
        });
        // SAFETY: the caller's promise.
        unsafe { Self::copy_rows(to, from, len, 1) }
    }

    /// Copies `rows` runs of `width` bytes.
    ///
    /// # Safety
    /// A side that the driver did not allocate stays valid for as long as the work may run.
    pub unsafe fn copy_rows(to: Rows, from: Rows, width: usize, rows: usize) -> Self {
        let mut work = Self::default();
        if width == 0 || rows == 0 {
            return work;
        }
        let span = |side: Rows| (rows - 1) * side.pitch + width;
        let overlap =
            to.address < from.address + span(from) && from.address < to.address + span(to);
        if overlap && rows == 1 {
            violation!("the two sides of a copy overlap");
        }
        work.touch(to.address, span(to));
        work.touch(from.address, span(from));
        work.step(move |_| {
            for row in 0..rows {
                let (to, from) = (to.address + row * to.pitch, from.address + row * from.pitch);
                // SAFETY: `touch` checked and holds the driver's memory; the rest is the caller's.
                unsafe {
                    if !launch::hide_copy(to, from, width) {
                        std::ptr::copy(from as *const u8, to as *mut u8, width);
                    }
                }
            }
        })
    }

    /// Repeats `pattern` over `len` bytes of the driver's memory.
    pub fn fill(to: usize, pattern: &[u8], len: usize) -> Self {
        let (mut work, pattern) = (Self::default(), pattern.to_vec());
        if !to.is_multiple_of(pattern.len()) || !len.is_multiple_of(pattern.len()) {
            violation!(
                "a pattern of {} bytes divides not both {to:#x} and {len}",
                pattern.len()
            );
        }
        let len = match Switch::WrapFills.on() {
            true => len % (4 << 32),
            false => len,
        };
        if len == 0 {
            return work;
        }
        let shared = memory::known(to, len).location == Location::Coherent;
        work.touch(to, len);
        if shared && len == pattern.len() && matches!(len, 4 | 8) {
            return Self::store(to, &pattern);
        }
        if Switch::WrapFills.on() && pattern.iter().all(|byte| *byte == 0) {
            // SAFETY: `touch` checked the range and holds its allocation.
            return work.step(move |_| unsafe { memory::zero(to, len) });
        }
        work.step(move |_| {
            // SAFETY: `touch` checked the range and holds its allocation.
            let bytes = unsafe { std::slice::from_raw_parts_mut(to as *mut u8, len) };
            bytes[..pattern.len()].copy_from_slice(&pattern);
            let mut done = pattern.len();
            while done < len {
                bytes.copy_within(..done.min(len - done), done);
                done *= 2;
            }
        })
    }

    /// Stores 4 or 8 bytes at once in the driver's memory, where a running kernel sees them.
    pub fn store(to: usize, word: &[u8]) -> Self {
        let (mut value, len) = ([0; 8], word.len());
        value[..len].copy_from_slice(word);
        Self::store_with(to, len, move || Some(u64::from_le_bytes(value)))
    }

    /// Like [`Work::store`], with the value that `value` gives when the work runs, if any.
    pub fn store_with(
        to: usize,
        len: usize,
        value: impl Fn() -> Option<u64> + Send + Sync + 'static,
    ) -> Self {
        check_aligned(to, len);
        let work = Self::default().using(&memory::known(to, len));
        // SAFETY: the word is aligned, and lies in an allocation that the work holds.
        work.step(move |_| unsafe {
            match (value(), len) {
                (None, _) => {}
                (Some(value), 4) => AtomicU32::from_ptr(to as *mut u32).store(value as u32, SeqCst),
                (Some(value), _) => AtomicU64::from_ptr(to as *mut u64).store(value, SeqCst),
            }
        })
    }

    /// Holds the lane until `met` accepts the word at `address`.
    ///
    /// # Safety
    /// A word that the driver did not allocate stays valid for as long as the work may run.
    pub unsafe fn wait_for_word(
        address: usize,
        met: impl Fn(u32) -> bool + Send + Sync + 'static,
    ) -> Self {
        check_aligned(address, 4);
        let mut work = Self::default();
        work.touch(address, 4);
        // SAFETY: the word is aligned, and is held by the work or vouched for by the caller.
        let load = move || unsafe { AtomicU32::from_ptr(address as *mut u32) }.load(SeqCst);
        if std::mem::take(&mut work.pageable) && Switch::WatchCopy.on() && !met(load()) {
            return work.step(|_| hang());
        }
        work.step(move |context| {
            while !met(load()) && !context.is_lost() {
                std::thread::sleep(Duration::from_micros(200));
            }
        })
    }

    /// Runs a kernel. Each pointer that it takes is null or in the driver's memory.
    pub fn launch(launch: Launch) -> Self {
        let mut work = Self::default();
        for arg in &launch.args {
            if let &Arg::Pointer(address @ 1..) = arg {
                work = work.using(&memory::known(address, 0));
            }
        }
        work.step(move |context| launch.run(context))
    }

    /// Marks `object` as in use for as long as the work is unfinished.
    #[must_use]
    pub fn using<T: Any + Send + Sync>(mut self, object: &Ref<T>) -> Self {
        self.objects.push(object.erased());
        self
    }

    /// Adds `next` at the end.
    pub fn append(&mut self, next: Work) {
        self.steps.extend(next.steps);
        self.objects.extend(next.objects);
        self.pageable |= next.pageable;
    }

    fn step(mut self, step: impl Fn(&Context) + Send + Sync + 'static) -> Self {
        self.steps.push(Arc::new(step));
        self
    }

    /// Checks a range, and holds its allocation.
    fn touch(&mut self, address: usize, len: usize) {
        match memory::find(address, len) {
            Some(allocation) => self.objects.push(allocation.erased()),
            None => self.pageable = true,
        }
    }

    pub(crate) fn check_usable_in(&self, context: &Arc<Context>) {
        self.objects
            .iter()
            .for_each(|object| object.check_usable_in(context));
    }

    pub(crate) fn run(&self, context: &Context) {
        for step in self.steps.iter().take_while(|_| !context.is_lost()) {
            step(context);
        }
    }
}

fn check_aligned(address: usize, len: usize) {
    if !address.is_multiple_of(len) {
        violation!("the word at {address:#x} is not aligned to {len} bytes");
    }
}
