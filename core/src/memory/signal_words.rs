//! The memory of signals.

use std::fmt;
use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};

use bytemuck::Pod;
use polyqueue_backends::{self as backends, HostMemory, Op, Place};

use super::allocator::Allocator;
use super::block::bytes_of;
use super::host_pool::Lease;
use crate::driver::Context;
use crate::error::{Error, Result};
use crate::sys::process;

/// The type of a signal's value: `u32` or `u64`.
pub trait Word: Pod + Ord + Send + Sync + Into<u64> + sealed::Word {}

impl Word for u32 {}
impl Word for u64 {}

pub(crate) mod sealed {
    pub trait Word {
        fn truncate(value: u64) -> Self;
    }

    impl Word for u32 {
        fn truncate(value: u64) -> Self {
            value as u32
        }
    }

    impl Word for u64 {
        fn truncate(value: u64) -> Self {
            value
        }
    }
}

/// One or more signals of either width.
#[derive(Clone)]
pub struct SignalWords {
    pub allocator: Arc<Allocator>,
    backing: Arc<Backing>,
    first: usize,
    pub len: usize,
    pub width: usize,
}

enum Backing {
    Coherent(Lease),
    /// Where kernels cannot see signals.
    Heap(Box<[AtomicU64]>),
}

/// Reads a signal of `width` bytes.
///
/// # Safety
/// `word` is valid and aligned, and is only ever accessed atomically at that width.
pub(crate) unsafe fn load_word(word: *mut u8, width: usize) -> u64 {
    // SAFETY: the caller's promise.
    unsafe {
        match width {
            4 => u64::from(AtomicU32::from_ptr(word.cast()).load(Ordering::Acquire)),
            _ => AtomicU64::from_ptr(word.cast()).load(Ordering::Acquire),
        }
    }
}

/// Writes a signal of `width` bytes.
///
/// # Safety
/// As for `load_word`.
pub(crate) unsafe fn store_word(word: *mut u8, width: usize, value: u64) {
    // SAFETY: the caller's promise.
    unsafe {
        match width {
            4 => AtomicU32::from_ptr(word.cast()).store(value as u32, Ordering::Release),
            _ => AtomicU64::from_ptr(word.cast()).store(value, Ordering::Release),
        }
    }
}

impl SignalWords {
    pub fn zeroed<W: Word>(allocator: &Arc<Allocator>, len: usize) -> Result<Self> {
        allocator.context.check()?;
        let bytes = bytes_of::<W>(len)?;
        let backing = if allocator.context.properties().kernel_signals {
            let memory = allocator.coherent.lease(bytes.max(1))?;
            // SAFETY: the memory is ours alone, and that long.
            unsafe { memory.pointer.write_bytes(0, memory.size) };
            Backing::Coherent(memory)
        } else {
            let (mut words, len) = (Vec::new(), bytes.div_ceil(8));
            (words.try_reserve_exact(len)).map_err(|_| Error::out_of_host_memory(bytes))?;
            words.resize_with(len, AtomicU64::default);
            Backing::Heap(words.into())
        };
        Ok(Self {
            allocator: allocator.clone(),
            backing: Arc::new(backing),
            first: 0,
            len,
            width: size_of::<W>(),
        })
    }

    pub fn at(&self, index: usize) -> Self {
        Self {
            first: self.first + index,
            len: 1,
            ..self.clone()
        }
    }

    /// The first word; none in a forked child, which may not have a driver's memory mapped.
    fn word(&self) -> Option<*mut u8> {
        let start: NonNull<u8> = match &*self.backing {
            Backing::Coherent(_) if process::is_forked() => return None,
            Backing::Coherent(memory) => memory.pointer,
            Backing::Heap(words) => NonNull::from(&**words).cast(),
        };
        (self.len > 0).then(|| start.as_ptr().wrapping_add(self.first * self.width))
    }

    pub fn load(&self) -> u64 {
        self.load_at(0)
    }

    /// 0 beyond the last.
    pub fn load_at(&self, index: usize) -> u64 {
        let first: Option<*mut u8> = self.word().filter(|_| index < self.len);
        // SAFETY: the backing holds this word, and all handles to it have one width.
        first.map_or(0, |first| unsafe {
            load_word(first.add(index * self.width), self.width)
        })
    }

    pub fn store(&self, value: u64) {
        if let Some(word) = self.word() {
            // SAFETY: as for `load`.
            unsafe { store_word(word, self.width, value) }
        }
    }

    pub fn context(&self) -> &Arc<Context> {
        &self.allocator.context
    }

    pub fn bytes(&self) -> usize {
        self.len * self.width
    }

    /// Where the device finds them, on a device whose kernels can see signals.
    pub fn place(&self) -> Place<'_, HostMemory> {
        let Backing::Coherent(memory) = &*self.backing else {
            unreachable!("checked before the command was enqueued");
        };
        memory.at(self.first * self.width)
    }

    /// Whether a queue of `context` can leave a write to its device. If not, the host stores it.
    pub fn takes_device_write(&self, context: &Arc<Context>) -> bool {
        Arc::ptr_eq(context, self.context())
            && matches!(*self.backing, Backing::Coherent(_))
            && context.properties().signal_writes
            && !context.hardware.may_queue_behind_spinner()
    }

    pub fn write(&self, value: u64) -> Op<'_> {
        let value = match self.width {
            4 => backends::Word::U32(value as u32),
            _ => backends::Word::U64(value),
        };
        let to = self.place();
        Op::WriteSignal { to, value }
    }
}

impl fmt::Display for SignalWords {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const MOST_SHOWN: usize = 8;
        if self.len == 1 {
            return write!(f, "{}", self.load());
        }
        let shown = (0..self.len.min(MOST_SHOWN)).map(|index| self.load_at(index));
        let values: Vec<u64> = shown.collect();
        match self.len - values.len() {
            0 => write!(f, "{values:?}"),
            more => write!(f, "{values:?} and {more} more"),
        }
    }
}
