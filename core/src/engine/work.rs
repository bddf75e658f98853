//! Work for the device: single driver operations, and fixed sequences of them.

use std::fmt;
use std::sync::Arc;

use polyqueue_backends::{self as backends, Geometry, Op, Owned, Place};
use smallvec::SmallVec;

use super::hardware::Deferred;
use crate::Kernel;
use crate::memory::access::{Access, Footprint, Mode};
use crate::memory::allocation::Region;
use crate::memory::pool::Lease;
use crate::signal::SignalWords;

/// Launches with no more arguments than this allocate nothing.
const INLINE_ARGUMENTS: usize = 8;

pub type Arguments = SmallVec<[Argument; INLINE_ARGUMENTS]>;
type DriverArgs<'a> = SmallVec<[backends::Arg<'a>; INLINE_ARGUMENTS]>;

/// One driver operation, checked, with everything that it uses kept alive. No region is empty.
#[derive(Clone)]
#[allow(clippy::large_enum_variant, reason = "a launch must not allocate")]
pub enum Work {
    Launch(Launch),
    Copy {
        from: Region,
        to: Region,
    },
    Copy2d {
        from: Region,
        from_pitch: usize,
        to: Region,
        to_pitch: usize,
        width: usize,
        rows: usize,
    },
    Fill {
        to: Region,
        pattern: SmallVec<[u8; 16]>,
    },
    WritePinned {
        from: Arc<Lease<backends::HostMemory>>,
        to: Region,
    },
    ReadPinned {
        from: Region,
        to: Arc<Lease<backends::HostMemory>>,
    },
}

#[derive(Clone)]
pub struct Launch {
    pub kernel: Kernel,
    pub geometry: Geometry,
    pub arguments: Arguments,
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

impl Argument {
    #[inline]
    fn lower(&self) -> backends::Arg<'_> {
        match self {
            Argument::Value(bytes) => backends::Arg::Value(bytes),
            Argument::Buffer(region, _) => backends::Arg::Buffer(region.place(), region.len),
            Argument::Null => backends::Arg::Null,
            Argument::Local(bytes) => backends::Arg::Local(*bytes),
            Argument::Signals(words) => backends::Arg::Signal(words.place(), words.bytes()),
        }
    }
}

impl Work {
    pub fn accesses<'a>(&'a self, visit: &mut impl FnMut(Access<'a>)) {
        match self {
            Work::Launch(launch) => {
                for argument in &launch.arguments {
                    if let Argument::Buffer(region, mode) = argument {
                        visit((region, *mode));
                    }
                }
            }
            Work::Copy { from, to } => {
                visit((from, Mode::Read));
                visit((to, Mode::Overwrite));
            }
            Work::Copy2d { from, to, .. } => {
                visit((from, Mode::Read));
                // What lies between the rows survives.
                visit((to, Mode::Update));
            }
            Work::Fill { to, .. } | Work::WritePinned { to, .. } => visit((to, Mode::Overwrite)),
            Work::ReadPinned { from, .. } => visit((from, Mode::Read)),
        }
    }

    /// The signals that a launch takes.
    pub fn signals(&self) -> impl Iterator<Item = &SignalWords> {
        self.arguments()
            .iter()
            .filter_map(|argument| match argument {
                Argument::Signals(words) => Some(&**words),
                _ => None,
            })
    }

    /// A guess at its length, so that large operations get driver events more often.
    pub fn weight(&self) -> u64 {
        let extra: usize = match self {
            Work::Launch(launch) => launch.geometry.global.iter().product::<usize>() >> 18,
            Work::Copy { to: region, .. }
            | Work::Copy2d { to: region, .. }
            | Work::Fill { to: region, .. }
            | Work::WritePinned { to: region, .. }
            | Work::ReadPinned { from: region, .. } => region.len >> 20,
        };
        1 + extra as u64
    }

    /// Gives `submit` the backend's form of this work.
    pub fn lower<T>(&self, submit: impl FnOnce(&Op<'_>) -> T) -> T {
        let mut args = DriverArgs::new();
        self.arguments()
            .iter()
            .for_each(|arg| args.push(arg.lower()));
        submit(&self.op(&args))
    }

    /// Gives `record` the backend's form of all of `works`.
    pub fn lower_all<T>(works: &[Work], record: impl FnOnce(&[Op<'_>]) -> T) -> T {
        let args: Vec<DriverArgs<'_>> = works
            .iter()
            .map(|work| work.arguments().iter().map(Argument::lower).collect())
            .collect();
        let ops: Vec<Op<'_>> = works.iter().zip(&args).map(|(w, a)| w.op(a)).collect();
        record(&ops)
    }

    fn arguments(&self) -> &[Argument] {
        match self {
            Work::Launch(launch) => &launch.arguments,
            _ => &[],
        }
    }

    fn op<'a>(&'a self, args: &'a [backends::Arg<'a>]) -> Op<'a> {
        match self {
            Work::Launch(launch) => Op::Launch {
                kernel: launch.kernel.driver(),
                geometry: &launch.geometry,
                args,
            },
            Work::Copy { from, to } => Op::Copy {
                from: from.place(),
                to: to.place(),
                len: to.len,
            },
            Work::Copy2d {
                from,
                from_pitch,
                to,
                to_pitch,
                width,
                rows,
            } => Op::Copy2d {
                from: from.place(),
                from_pitch: *from_pitch,
                to: to.place(),
                to_pitch: *to_pitch,
                width: *width,
                rows: *rows,
            },
            Work::Fill { to, pattern } => Op::Fill {
                to: to.place(),
                len: to.len,
                pattern,
            },
            Work::WritePinned { from, to } => Op::Write {
                from: start_of(from),
                to: to.place(),
                len: to.len,
            },
            Work::ReadPinned { from, to } => Op::Read {
                from: from.place(),
                to: start_of(to),
                len: from.len,
            },
        }
    }
}

pub fn start_of(memory: &backends::HostMemory) -> Place<'_, backends::HostMemory> {
    Place { memory, offset: 0 }
}

impl fmt::Display for Work {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Work::Launch(launch) => write!(f, "kernel {}", launch.kernel.name()),
            Work::Copy { .. } | Work::Copy2d { .. } => f.write_str("copy"),
            Work::Fill { .. } => f.write_str("fill"),
            Work::WritePinned { .. } => f.write_str("pinned write"),
            Work::ReadPinned { .. } => f.write_str("pinned read"),
        }
    }
}

/// Several operations that are one command: a graph, a batch of copies, or a wide fill.
pub struct Sequence {
    pub name: &'static str,
    /// The driver's own recording of `works`. It comes first, to be released before them.
    pub native: Option<Deferred<Owned>>,
    pub works: Vec<Work>,
    pub accesses: Vec<(Region, Mode)>,
    /// Whether the user asked for a copy in it. A wide fill is made of copies, but is none.
    pub copies: bool,
    /// Whether it is skipped if what it reads is stale.
    pub needs_results: bool,
}

impl Sequence {
    pub const FILL: &str = "fill";

    pub fn new(name: &'static str, works: Vec<Work>) -> Self {
        let mut footprint = Footprint::default();
        for work in &works {
            work.accesses(&mut |access| footprint.add(access));
        }
        Self {
            name,
            native: None,
            copies: name != Self::FILL,
            needs_results: true,
            works,
            accesses: footprint.into_accesses(),
        }
    }
}
