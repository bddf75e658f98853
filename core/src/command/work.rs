//! Work for the device: single driver operations, and fixed sequences of them.

use std::fmt;
use std::sync::Arc;

use polyqueue_backends::{Arg, Op, Owned, scratch};
use smallvec::SmallVec;

use super::launch::StoredLaunch;
use crate::driver::Deferred;
use crate::memory::{Access, Allocation, Footprint, Lease, Mode, Region};
use crate::program::{Argument, Kernel};

/// One valid driver operation, with everything that it uses kept alive. No region is empty.
#[derive(Clone)]
pub enum Work {
    Launch(StoredLaunch),
    Copy {
        from: Region,
        to: Region,
    },
    Copy2d {
        from: Region,
        to: Region,
        rows: Rows,
    },
    Fill {
        to: Region,
        pattern: SmallVec<[u8; 16]>,
    },
    WritePinned {
        from: Arc<Lease>,
        to: Region,
    },
    ReadPinned {
        from: Region,
        to: Arc<Lease>,
    },
}

/// The shape of a strided copy, in bytes.
#[derive(Clone, Copy)]
pub struct Rows {
    pub from_pitch: usize,
    pub to_pitch: usize,
    pub width: usize,
    pub count: usize,
}

impl Work {
    pub fn copy((from, to): (&Region, &Region)) -> Self {
        let (from, to) = (from.clone(), to.clone());
        Self::Copy { from, to }
    }

    pub fn each_access<'a>(&'a self, mut visit: impl FnMut(Access<'a>)) {
        let (from, to): (Option<&Region>, Option<Access<'a>>) = match self {
            Work::Launch(launch) => {
                return (launch.arguments().filter_map(Argument::access)).for_each(visit);
            }
            Work::Copy { from, to } => (Some(from), Some((to, Mode::Overwrite))),
            // What lies between the rows survives.
            Work::Copy2d { from, to, .. } => (Some(from), Some((to, Mode::Update))),
            Work::Fill { to, .. } | Work::WritePinned { to, .. } => {
                (None, Some((to, Mode::Overwrite)))
            }
            Work::ReadPinned { from, .. } => (Some(from), None),
        };
        from.into_iter().for_each(|from| visit((from, Mode::Read)));
        to.into_iter().for_each(visit);
    }

    #[inline]
    pub fn kernel(&self) -> Option<&Kernel> {
        match self {
            Work::Launch(launch) => Some(&launch.kernel),
            _ => None,
        }
    }

    /// Gives `submit` the backend's form of this work.
    #[inline(always)]
    pub fn lower<T>(&self, submit: impl FnOnce(&Op<'_>) -> T) -> T {
        let Work::Launch(launch) = self else {
            return submit(&self.op(&[]));
        };
        scratch!(args, launch.arguments().len());
        for argument in launch.arguments() {
            args.push(argument.lower());
        }
        submit(&self.op(args.finish()))
    }

    /// Gives `record` the backend's form of all of `works`.
    pub fn lower_all<T>(works: &[Work], record: impl FnOnce(&[Op<'_>]) -> T) -> T {
        let args: Vec<Vec<Arg<'_>>> = (works.iter())
            .map(|work| match work {
                Work::Launch(launch) => launch.arguments().map(Argument::lower).collect(),
                _ => Vec::new(),
            })
            .collect();
        let ops: Vec<Op<'_>> = works.iter().zip(&args).map(|(w, a)| w.op(a)).collect();
        record(&ops)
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
            Work::Copy2d { from, to, rows } => Op::Copy2d {
                from: from.place(),
                from_pitch: rows.from_pitch,
                to: to.place(),
                to_pitch: rows.to_pitch,
                width: rows.width,
                rows: rows.count,
            },
            Work::Fill { to, pattern } => Op::Fill {
                to: to.place(),
                len: to.len,
                pattern,
            },
            Work::WritePinned { from, to } => Op::Write {
                from: from.at(0),
                to: to.place(),
                len: to.len,
            },
            Work::ReadPinned { from, to } => Op::Read {
                from: from.place(),
                to: to.at(0),
                len: from.len,
            },
        }
    }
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
    /// On memory that it uses and leaves out of `accesses`, so that nothing else keeps it.
    pub claims: Vec<Allocation>,
}

impl Sequence {
    pub const FILL: &str = "fill";

    pub fn new(name: &'static str, works: Vec<Work>) -> Self {
        let mut footprint = Footprint::default();
        for work in &works {
            work.each_access(|access| _ = footprint.add(access));
        }
        Self {
            name,
            native: Vec::new(),
            copies: name != Self::FILL,
            needs_results: true,
            claims: Vec::new(),
            works,
            accesses: footprint.into_accesses(),
        }
    }
}
