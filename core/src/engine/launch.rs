//! A checked launch, in two forms: borrowed from the caller, and owning all that it names.

use polyqueue_backends::{Arg, Geometry, Op};
use smallvec::SmallVec;

use crate::Kernel;
use crate::memory::access::{Access, Mode};
use crate::memory::allocation::Region;
use crate::signal::SignalWords;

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

#[derive(Clone)]
pub enum Argument {
    Value(SmallVec<[u8; 16]>),
    Buffer(Region, Mode),
    Null,
    Local(usize),
    /// Boxed, because it is rare and would make every argument larger.
    Signals(Box<SignalWords>),
}

impl<'a> LaunchRef<'a> {
    /// The owning form, whose arguments go in the empty `list`.
    pub fn to_launch(&self, mut list: Vec<Argument>) -> Launch {
        list.extend(self.arguments.iter().map(|argument| match *argument {
            ArgumentRef::Value(bytes) => Argument::Value(bytes.into()),
            ArgumentRef::Buffer(region, mode) => Argument::Buffer(region.clone(), mode),
            ArgumentRef::Null => Argument::Null,
            ArgumentRef::Local(bytes) => Argument::Local(bytes),
            ArgumentRef::Signals(words) => Argument::Signals(Box::new(words.clone())),
        }));
        Launch {
            kernel: self.kernel.clone(),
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
    #[inline]
    pub fn lower(&self) -> Arg<'_> {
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

/// The emptied argument lists of launches that have ended, so that later ones allocate nothing.
#[derive(Default)]
pub struct SpareLists(Vec<Vec<Argument>>);

impl SpareLists {
    pub fn take(&mut self) -> Vec<Argument> {
        self.0.pop().unwrap_or_default()
    }

    #[inline]
    pub fn reclaim(&mut self, ended: &mut Launch) {
        if ended.arguments.capacity() > 0 {
            ended.arguments.clear();
            self.0.push(std::mem::take(&mut ended.arguments));
        }
    }
}
