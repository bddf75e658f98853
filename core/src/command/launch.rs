//! A checked launch, in two forms: borrowed from the caller, and stored.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use polyqueue_backends::{Arg, Geometry, Op};

use crate::config::limits;
use crate::memory::access::Access;
use crate::memory::block::Region;
use crate::memory::signal_words::SignalWords;
use crate::memory::tracker::Mode;
use crate::program::check::Argument;
use crate::program::module::Kernel;

/// A launch during the call that makes it.
pub struct Launch<'a> {
    pub kernel: &'a Kernel,
    pub geometry: &'a Geometry,
    pub arguments: &'a [Argument<'a>],
    /// The same in the backend's form.
    pub lowered: &'a [Arg<'a>],
    /// Those of them that are buffers.
    pub accesses: &'a [Access<'a>],
    pub takes_signal: bool,
}

/// A launch that outlasts its call.
#[derive(Clone)]
pub struct StoredLaunch {
    pub kernel: Kernel,
    pub geometry: Geometry,
    pub takes_signal: bool,
    lists: Lists,
}

#[derive(Clone, Default)]
struct Lists {
    arguments: Vec<Stored>,
    values: Vec<u8>,
}

#[derive(Clone)]
enum Stored {
    Value(Range<usize>),
    Buffer(Region, Mode),
    Null,
    Local(usize),
    /// Boxed, because it is rare and would make every argument larger.
    Signals(Box<SignalWords>),
}

impl<'a> Launch<'a> {
    pub fn store(&self, spare: &mut SpareLists) -> StoredLaunch {
        let Lists {
            mut arguments,
            mut values,
        } = spare.lists.pop().unwrap_or_default();
        arguments.extend(self.arguments.iter().map(|argument| match *argument {
            Argument::Value(bytes) => {
                values.extend_from_slice(bytes);
                Stored::Value(values.len() - bytes.len()..values.len())
            }
            Argument::Buffer(region, mode) => Stored::Buffer(region.clone(), mode),
            Argument::Null => Stored::Null,
            Argument::Local(bytes) => Stored::Local(bytes),
            Argument::Signals(words) => Stored::Signals(Box::new(words.clone())),
        }));
        StoredLaunch {
            kernel: self.kernel.for_queue(spare.queue_number),
            geometry: *self.geometry,
            takes_signal: self.takes_signal,
            lists: Lists { arguments, values },
        }
    }

    #[inline]
    pub fn op(&self) -> Op<'a> {
        Op::Launch {
            kernel: self.kernel.driver(),
            geometry: self.geometry,
            args: self.lowered,
        }
    }
}

impl StoredLaunch {
    #[inline(always)]
    pub fn arguments(&self) -> impl ExactSizeIterator<Item = Argument<'_>> {
        self.lists.arguments.iter().map(|stored| match stored {
            Stored::Value(range) => Argument::Value(&self.lists.values[range.clone()]),
            Stored::Buffer(region, mode) => Argument::Buffer(region, *mode),
            Stored::Null => Argument::Null,
            Stored::Local(bytes) => Argument::Local(*bytes),
            Stored::Signals(words) => Argument::Signals(words),
        })
    }
}

/// The emptied lists of one queue's launches, so that later ones allocate nothing when they are held.
#[derive(Default)]
pub struct SpareLists {
    /// Unlike ids, these have no gaps.
    pub queue_number: usize,
    lists: Vec<Lists>,
}

impl SpareLists {
    pub fn for_new_queue() -> Self {
        static QUEUES: AtomicUsize = AtomicUsize::new(0);
        let (queue_number, lists) = (QUEUES.fetch_add(1, Ordering::Relaxed), Vec::new());
        Self {
            queue_number,
            lists,
        }
    }

    /// Takes back the lists of a launch that the driver has copied, and leaves its kernel.
    pub fn reclaim(&mut self, launch: StoredLaunch) -> Kernel {
        let StoredLaunch {
            kernel, mut lists, ..
        } = launch;
        // A range stores launches with lists of its own, which must not pile up here.
        if self.lists.len() < limits::HELD_COMMANDS {
            lists.arguments.clear();
            lists.values.clear();
            self.lists.push(lists);
        }
        kernel
    }
}
