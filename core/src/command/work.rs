//! Work for the device: single driver operations, and fixed sequences of them.

use std::fmt;
use std::sync::Arc;

use polyqueue_backends::{self as backends, Arg, Op, Owned, Place, scratch};
use smallvec::SmallVec;

use super::launch::{self, Argument, Launch};
use crate::driver::hardware::Deferred;
use crate::memory::access::{Access, Footprint, Mode};
use crate::memory::allocation::Region;
use crate::memory::pool::Lease;

/// One driver operation, checked, with everything that it uses kept alive. No region is empty.
#[derive(Clone)]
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

impl Work {
    #[inline]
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

    /// A guess at its length, so that large operations get driver events more often.
    #[inline]
    pub fn weight(&self) -> u64 {
        match self {
            Work::Launch(launch) => launch::weight(&launch.geometry),
            Work::Copy { to: region, .. }
            | Work::Copy2d { to: region, .. }
            | Work::Fill { to: region, .. }
            | Work::WritePinned { to: region, .. }
            | Work::ReadPinned { from: region, .. } => 1 + (region.len >> 20) as u64,
        }
    }

    /// Gives `submit` the backend's form of this work.
    #[inline(always)]
    pub fn lower<T>(&self, submit: impl FnOnce(&Op<'_>) -> T) -> T {
        let Work::Launch(launch) = self else {
            return submit(&self.op(&[]));
        };
        scratch!(args, launch.arguments.len());
        for argument in &launch.arguments {
            args.push(argument.lower());
        }
        submit(&self.op(args.finish()))
    }

    /// Gives `record` the backend's form of all of `works`.
    pub fn lower_all<T>(works: &[Work], record: impl FnOnce(&[Op<'_>]) -> T) -> T {
        let args: Vec<Vec<Arg<'_>>> = works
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

    #[inline(always)]
    fn op<'a>(&'a self, args: &'a [Arg<'a>]) -> Op<'a> {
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
    /// The driver's own recordings of `works`, in pieces. They come first, to be released first.
    pub native: Vec<Deferred<Owned>>,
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
            native: Vec::new(),
            copies: name != Self::FILL,
            needs_results: true,
            works,
            accesses: footprint.into_accesses(),
        }
    }
}
