//! Words that the host, queues and running kernels all see.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use super::event::Event;
use crate::command::Operation;
use crate::error::Result;
use crate::memory::{Allocator, SignalWords, Word};
use crate::program::args::Arg;
use crate::program::args::sealed::{Element, Given, Passed};
use crate::sched::{Scheduler, Ties};
use crate::sync::{Completion, SyncPoint};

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
        let queue = Scheduler::detached(&self.words.allocator, "signal".to_owned());
        let wait = Operation::WaitSignal(self.words.clone(), value.into());
        // Only a lost device or an ending process refuses this, and a wait reports either.
        _ = queue.enqueue_owned(wait, Ties::default());
        let end = Completion::from(SyncPoint::new(&queue.timeline, 1));
        Event::new(Completion {
            _owner: Some(queue),
            ..end
        })
    }
}

impl<W: Word> Signals<W> {
    pub(crate) fn new(allocator: &Arc<Allocator>, len: usize) -> Result<Self> {
        let (words, word) = (SignalWords::zeroed::<W>(allocator, len)?, PhantomData);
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

/// What a typed kernel's signal parameter takes: a [`Signal`] or [`Signals`] of this word.
pub trait SignalArg<W: Word>: Arg {}

impl<W: Word> SignalArg<W> for &Signal<W> {}
impl<W: Word> SignalArg<W> for &Signals<W> {}

crate::program::args::arguments! {
    <W: Word> Signal<W> => |signal| Passed::Signals(&signal.words);
    <W: Word> &Signal<W> => |signal| Passed::Signals(&signal.words);
    <W: Word> Signals<W> => |signals| Passed::Signals(&signals.words);
    <W: Word> &Signals<W> => |signals| Passed::Signals(&signals.words);
}
