//! A launch whose arguments fit, in two forms: borrowed from the caller, and stored.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use polyqueue_backends::{Arg, Geometry, Op};

use crate::config::limits;
use crate::memory::{Access, Mode, Region, SignalWords};
use crate::program::{Argument, Kernel};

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
        let mut lists: Lists = spare.lists.pop().unwrap_or_default();
        let Lists { arguments, values } = &mut lists;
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
            lists,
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
        Self {
            queue_number: QUEUES.fetch_add(1, Ordering::Relaxed),
            lists: Vec::new(),
        }
    }

    /// Takes back the lists of a launch that the driver has copied, and leaves its kernel.
    pub fn reclaim(&mut self, mut launch: StoredLaunch) -> Kernel {
        // A range stores launches with lists of its own, which must not pile up here.
        if self.lists.len() < limits::HELD_COMMANDS {
            launch.lists.arguments.clear();
            launch.lists.values.clear();
            self.lists.push(launch.lists);
        }
        launch.kernel
    }
}
