//! A checked launch, in two forms: borrowed from the caller, and owning all that it names.

use polyqueue_backends::{Arg, Geometry, Op};
use smallvec::SmallVec;

use crate::api::signal::SignalWords;
use crate::memory::access::{Access, Mode};
use crate::memory::allocation::Region;
use crate::{Kernel, limits};

/// A launch during the call that makes it.
pub struct LaunchRef<'a> {
    pub kernel: &'a Kernel,
    pub geometry: &'a Geometry,
    pub arguments: &'a [ArgumentRef<'a>],
    /// The same in the backend's form.
    pub lowered: &'a [Arg<'a>],
    pub takes_signal: bool,
}

#[derive(Clone, Copy)]
pub enum ArgumentRef<'a> {
    Value(&'a [u8]),
    Buffer(&'a Region, Mode),
    Null,
    Local(usize),
    Signals(&'a SignalWords),
}

/// A launch that outlasts its call.
#[derive(Clone)]
pub struct Launch {
    pub kernel: Kernel,
    pub geometry: Geometry,
    pub arguments: Vec<Argument>,
    pub takes_signal: bool,
}

/// A value of up to 16 bytes lies in its argument, and a wider one on the heap.
type Bytes = SmallVec<[u8; 16]>;

#[derive(Clone)]
pub enum Argument {
    Value(Bytes),
    Buffer(Region, Mode),
    Null,
    Local(usize),
    /// Boxed, because it is rare and would make every argument larger.
    Signals(Box<SignalWords>),
}

impl<'a> LaunchRef<'a> {
    /// The owning form, which takes its memory from `spare` while that has any.
    pub fn to_launch(&self, spare: &mut SpareLists, queue_number: usize) -> Launch {
        let mut list: Vec<Argument> = spare.take();
        list.extend(self.arguments.iter().map(|argument| match *argument {
            ArgumentRef::Value(bytes) => Argument::Value(spare.copy_of(bytes)),
            ArgumentRef::Buffer(region, mode) => Argument::Buffer(region.clone(), mode),
            ArgumentRef::Null => Argument::Null,
            ArgumentRef::Local(bytes) => Argument::Local(bytes),
            ArgumentRef::Signals(words) => Argument::Signals(Box::new(words.clone())),
        }));
        Launch {
            kernel: self.kernel.for_queue(queue_number),
            geometry: *self.geometry,
            arguments: list,
            takes_signal: self.takes_signal,
        }
    }

    #[inline]
    pub fn accesses(&self) -> impl Iterator<Item = Access<'a>> {
        self.arguments
            .iter()
            .filter_map(|argument| match *argument {
                ArgumentRef::Buffer(region, mode) => Some((region, mode)),
                _ => None,
            })
    }

    /// Whether a skipped command should have written one of its buffers.
    #[cold]
    pub fn has_failed_input(&self) -> bool {
        (self.accesses()).any(|(region, _)| region.failure().is_some())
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

impl<'a> ArgumentRef<'a> {
    #[inline(always)]
    pub fn lower(self) -> Arg<'a> {
        match self {
            Self::Value(bytes) => Arg::Value(bytes),
            Self::Buffer(region, _) => Arg::Buffer(region.place(), region.len),
            Self::Null => Arg::Null,
            Self::Local(bytes) => Arg::Local(bytes),
            Self::Signals(words) => Arg::Signal(words.place(), words.bytes()),
        }
    }
}

impl Argument {
    #[inline(always)]
    pub fn lower(&self) -> Arg<'_> {
        // Asked first, since a jump through a table is slow in code that the driver keeps cold.
        if let Self::Buffer(region, mode) = self {
            return ArgumentRef::Buffer(region, *mode).lower();
        }
        self.lower_any()
    }

    #[inline(never)]
    fn lower_any(&self) -> Arg<'_> {
        ArgumentRef::lower(match self {
            Self::Value(bytes) => ArgumentRef::Value(bytes),
            Self::Buffer(region, mode) => ArgumentRef::Buffer(region, *mode),
            Self::Null => ArgumentRef::Null,
            Self::Local(bytes) => ArgumentRef::Local(*bytes),
            Self::Signals(words) => ArgumentRef::Signals(words),
        })
    }
}

/// A guess at a launch's length, in small launches.
#[inline]
pub fn weight(geometry: &Geometry) -> u64 {
    1 + (geometry.global.iter().product::<usize>() >> 18) as u64
}

/// The emptied lists of launches that have ended, so that later ones allocate nothing.
#[derive(Default)]
pub struct SpareLists {
    arguments: Vec<Vec<Argument>>,
    wide_values: Vec<Bytes>,
    /// Lists that were taken. Some launches bring their own, which must not pile up here.
    lent: usize,
}

impl SpareLists {
    /// As many as a queue can have in use.
    const MOST: usize = limits::HELD_COMMANDS + limits::IN_FLIGHT as usize;

    fn take(&mut self) -> Vec<Argument> {
        self.lent = Self::MOST.min(self.lent + 1);
        self.arguments.pop().unwrap_or_default()
    }

    #[inline]
    fn copy_of(&mut self, value: &[u8]) -> Bytes {
        if value.len() > Bytes::new().inline_size()
            && let Some(mut spare) = self.wide_values.pop()
        {
            spare.clear();
            spare.extend_from_slice(value);
            return spare;
        }
        Bytes::from_slice(value)
    }

    #[inline]
    pub fn reclaim(&mut self, ended: &mut Vec<Argument>) {
        if ended.capacity() == 0 || self.lent == 0 {
            return;
        }
        self.lent -= 1;
        for argument in &mut *ended {
            if let Argument::Value(bytes) = argument
                && bytes.spilled()
                && self.wide_values.len() < Self::MOST
            {
                self.wide_values.push(std::mem::take(bytes));
            }
        }
        ended.clear();
        self.arguments.push(std::mem::take(ended));
    }
}

#[cfg(test)]
mod tests {
    use super::{Argument, Bytes, SpareLists};

    #[test]
    fn no_more_lists_are_kept_than_were_taken() {
        let mut spare = SpareLists::default();
        drop([spare.take(), spare.take()]);
        (0..10).for_each(|_| spare.reclaim(&mut vec![Argument::Null]));
        assert_eq!(spare.arguments.len(), 2);
    }

    #[test]
    fn wide_values_that_nobody_takes_stop_growing() {
        let mut spare = SpareLists::default();
        let wide = Argument::Value(Bytes::from_slice(&[0; 32]));
        for _ in 0..SpareLists::MOST {
            drop(spare.take());
            spare.reclaim(&mut vec![wide.clone(); 2]);
        }
        assert_eq!(spare.wide_values.len(), SpareLists::MOST);
    }
}
