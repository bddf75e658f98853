//! Builds each program once per element type and device, and cuts work into tiles.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use polyqueue::{Error, ErrorKind, Grid, HostBatch, Kernel, Program, Queue, Result};

use crate::Element;
use crate::element::Number;

/// Kernels size their local memory for groups up to this.
const MAX_GROUP: usize = 256;

/// One `.cl` file, for one element type.
pub(crate) struct Source {
    pub(crate) name: &'static str,
    pub(crate) text: &'static str,
    /// Adds the file's own definitions and its Rust functions.
    pub(crate) complete: fn(Program) -> Program,
}

impl Source {
    pub(crate) fn kernel<T: Element>(&self, queue: &Queue, name: &str) -> Result<Kernel> {
        let device = queue.device();
        if T::C_TYPE == "double" && !device.info().double() {
            let message = format!("{} has no f64 arithmetic; use f32", device.info());
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
        device.build_shared(&self.program::<T>())?.kernel(name)
    }

    /// Always a clone of one program, by which `build_shared` finds its module.
    fn program<T: Element>(&self) -> Program {
        static PROGRAMS: Mutex<BTreeMap<(&str, &str), Program>> = Mutex::new(BTreeMap::new());
        let make = || {
            let program = Program::portable(self.text)
                .define("T", T::C_TYPE)
                .define("WIDE", T::Wide::C_TYPE)
                .define("WRAPPING", T::C_WRAPPING)
                .define("MAX_GROUP", MAX_GROUP);
            (self.complete)(program)
        };
        let mut programs = PROGRAMS.lock().unwrap_or_else(PoisonError::into_inner);
        let key = (self.name, T::C_TYPE);
        programs.entry(key).or_insert_with(make).clone()
    }
}

/// A power of two, at most `MAX_GROUP`.
pub(crate) fn group_size(kernel: &Kernel) -> usize {
    1 << kernel.max_group_size().clamp(1, MAX_GROUP).ilog2()
}

/// `count` groups of `group_size`.
pub(crate) fn groups(kernel: &Kernel, count: usize) -> Grid {
    let size = group_size(kernel);
    Grid::linear(count.saturating_mul(size)).group([size])
}

/// The elements that a work-item loads before it uses any. A GPU needs about 64 bytes in flight
/// per work-item to keep its memory busy. Registers and local memory hold them widened.
pub(crate) const fn loads<T: Element>() -> usize {
    64 / size_of::<T::Wide>()
}

/// The elements that a group takes when each work-item has `loads` of them.
/// A smaller group goes over the same tile in several rounds.
pub(crate) const fn tile(loads: usize) -> usize {
    loads * MAX_GROUP
}

/// The number and the elements of each tile that is in a batch's share.
pub(crate) fn host_tiles(
    batch: &HostBatch,
    tile: usize,
    len: usize,
) -> impl Iterator<Item = (usize, Range<usize>)> {
    batch.groups().map(move |group| {
        let number = group.id()[0];
        (number, number * tile..len.min((number + 1) * tile))
    })
}
