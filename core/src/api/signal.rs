//! Words that the host, queues and running kernels all see.

use std::fmt;
use std::marker::PhantomData;
use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};

use polyqueue_backends::{self as backends, Device as _, HostMemory, Op, Place, Sharing};

use crate::api::buffer::bytes_of;
use crate::driver::context::Context;
use crate::memory::pool::{self, Lease};
use crate::sched::command::Operation;
use crate::sched::enqueue::Ties;
use crate::sched::timeline::{Goal, Timeline};
use crate::{Error, Event, Pod, Result};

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

/// A word that the host, queues and running kernels all see. Stores release and loads acquire.
///
/// Signals take no part in buffer ordering, and are the only way to feed a running kernel.
#[derive(Clone)]
pub struct Signal<W> {
    pub(crate) words: SignalWords,
    word: PhantomData<W>,
}

/// Adjacent signals, such as a work ring for a running kernel.
#[derive(Clone)]
pub struct Signals<W> {
    pub(crate) words: SignalWords,
    word: PhantomData<W>,
}

impl<W: Word> Signal<W> {
    /// The value now.
    pub fn load(&self) -> W {
        W::truncate(self.words.load())
    }

    /// Sets the value now, without going through a queue or a driver.
    pub fn store(&self, value: W) {
        self.words.store(value.into());
    }

    /// An event that completes when the word is seen to be at least `value`. The word is polled, so
    /// a value that is taken back at once may be missed.
    pub fn reaches(&self, value: W) -> Event {
        let timeline = Timeline::detached(&self.words.block.context, "signal".to_owned());
        let wait = Operation::WaitSignal(self.words.clone(), value.into());
        // Only a lost device or an ending process refuses this, and a wait reports either.
        _ = timeline.enqueue(wait, Ties::default());
        Event::new(Goal::end_of(&timeline, 1))
    }
}

impl<W: Word> Signals<W> {
    pub(crate) fn new(context: &Arc<Context>, len: usize) -> Result<Self> {
        let words = SignalWords {
            block: Arc::new(Block::zeroed(context, bytes_of::<W>(len)?)?),
            first: 0,
            len,
            width: size_of::<W>(),
        };
        let word = PhantomData;
        Ok(Self { words, word })
    }

    /// The number of signals.
    pub fn len(&self) -> usize {
        self.words.len
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.words.len == 0
    }

    /// The signal at `index`, if there is one.
    pub fn get(&self, index: usize) -> Option<Signal<W>> {
        (index < self.words.len).then(|| self.at(index))
    }

    pub(crate) fn at(&self, index: usize) -> Signal<W> {
        let (words, word) = (self.words.at(index), PhantomData);
        Signal { words, word }
    }
}

impl<W> fmt::Debug for Signal<W> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Signal({})", self.words.load())
    }
}

impl<W> fmt::Debug for Signals<W> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Signals({} words)", self.words.len)
    }
}

/// One or more signals of either width.
#[derive(Clone)]
pub struct SignalWords {
    block: Arc<Block>,
    first: usize,
    pub len: usize,
    pub width: usize,
}

struct Block {
    context: Arc<Context>,
    memory: Backing,
}

enum Backing {
    Coherent(Lease<HostMemory>),
    /// Where kernels cannot see signals.
    Heap(Box<[AtomicU64]>),
}

impl Block {
    fn zeroed(context: &Arc<Context>, bytes: usize) -> Result<Self> {
        context.check()?;
        let memory = if context.properties().kernel_signals {
            let size = pool::size_class(bytes.max(1));
            let allocate = || context.call(|device| device.alloc_host(size, Sharing::Coherent));
            let memory = context.coherent_memory.lease(size, allocate)?;
            // SAFETY: the block is ours alone, and `size` bytes long.
            unsafe { memory.pointer.write_bytes(0, size) };
            Backing::Coherent(memory)
        } else {
            let (mut words, len) = (Vec::new(), bytes.div_ceil(8));
            (words.try_reserve_exact(len)).map_err(|_| Error::out_of_host_memory(bytes))?;
            words.resize_with(len, AtomicU64::default);
            Backing::Heap(words.into())
        };
        let context = context.clone();
        Ok(Self { context, memory })
    }
}

/// Reads a signal of `width` bytes.
///
/// # Safety
/// `word` is valid and aligned, and is only ever accessed atomically at that width.
pub(crate) unsafe fn load_word(word: *mut u8, width: usize) -> u64 {
    // SAFETY: the caller's promise.
    unsafe {
        match width {
            4 => AtomicU32::from_ptr(word.cast())
                .load(Ordering::Acquire)
                .into(),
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
    fn at(&self, index: usize) -> Self {
        Self {
            first: self.first + index,
            len: 1,
            ..self.clone()
        }
    }

    /// The first word; none in a forked child, which may not have a driver's memory mapped.
    fn word(&self) -> Option<*mut u8> {
        let start: NonNull<u8> = match &self.block.memory {
            Backing::Coherent(_) if crate::sys::process::is_forked() => return None,
            Backing::Coherent(memory) => memory.pointer,
            Backing::Heap(words) => NonNull::from(&**words).cast(),
        };
        (self.len > 0).then(|| start.as_ptr().wrapping_add(self.first * self.width))
    }

    pub fn load(&self) -> u64 {
        // SAFETY: the block holds this word, and all handles to it have one width.
        (self.word()).map_or(0, |word| unsafe { load_word(word, self.width) })
    }

    pub fn store(&self, value: u64) {
        if let Some(word) = self.word() {
            // SAFETY: as for `load`.
            unsafe { store_word(word, self.width, value) }
        }
    }

    pub fn context(&self) -> &Arc<Context> {
        &self.block.context
    }

    pub fn bytes(&self) -> usize {
        self.len * self.width
    }

    /// Where the device finds them, on a device whose kernels can see signals.
    pub fn place(&self) -> Place<'_, HostMemory> {
        let Backing::Coherent(memory) = &self.block.memory else {
            unreachable!("checked before the command was enqueued");
        };
        let offset = self.first * self.width;
        Place { memory, offset }
    }

    /// Whether a queue of `context` can leave a write to its device. If not, the host stores it.
    pub fn takes_device_write(&self, context: &Arc<Context>) -> bool {
        Arc::ptr_eq(context, self.context())
            && matches!(self.block.memory, Backing::Coherent(_))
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
        let shown = (0..self.len.min(MOST_SHOWN)).map(|index| self.at(index).load());
        let values: Vec<u64> = shown.collect();
        match self.len - values.len() {
            0 => write!(f, "{values:?}"),
            more => write!(f, "{values:?} and {more} more"),
        }
    }
}
