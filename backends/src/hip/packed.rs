//! Launches with copies of their parameters.

use std::ffi::c_void;
use std::ops::Range;

use super::function::{Dimensions, Function};
use crate::scratch;

/// Parameters take room in the driver's ring, and a full ring blocks.
const MOST_BYTES: usize = 1024;

/// So many idle groups cost a device less than another grid costs the host.
const MOST_PADDING: u32 = 32;

#[derive(Clone, Default)]
pub(super) struct Packed {
    launches: Vec<Launch>,
    /// The size of each parameter of each launch, and the bytes of them all.
    sizes: Vec<u16>,
    bytes: Vec<u8>,
}

#[derive(Clone)]
struct Launch {
    function: Function,
    dimensions: Dimensions,
    sizes: Range<usize>,
    bytes: Range<usize>,
}

impl Packed {
    pub fn len(&self) -> usize {
        self.launches.len()
    }

    pub fn all_start_early(&self) -> bool {
        self.launches.iter().all(|own| own.function.starts_early)
    }

    /// Adds a parameter of the launch that `finish` will add.
    #[inline]
    pub fn param(&mut self, bytes: &[u8]) {
        self.sizes.push(bytes.len() as u16);
        self.bytes.extend_from_slice(bytes);
    }

    /// Returns false, and forgets its parameters, if they are too large.
    #[inline]
    pub fn finish(&mut self, function: Function, dimensions: Dimensions) -> bool {
        let last = self.launches.last();
        let (size, byte) = last.map_or((0, 0), |last| (last.sizes.end, last.bytes.end));
        let (sizes, bytes) = (size..self.sizes.len(), byte..self.bytes.len());
        if bytes.len() > MOST_BYTES {
            self.sizes.truncate(size);
            self.bytes.truncate(byte);
            return false;
        }
        self.launches.push(Launch {
            function,
            dimensions,
            sizes,
            bytes,
        });
        true
    }

    pub fn clear(&mut self) {
        self.launches.clear();
        self.sizes.clear();
        self.bytes.clear();
    }

    /// The same launches, with zeros for all their parameters.
    pub fn blank(&self) -> Self {
        let mut blank: Self = self.clone();
        blank.bytes.fill(0);
        blank
    }

    /// As `clone_from`, which a derived `Clone` would allocate for.
    pub fn copy_from(&mut self, other: &Self) {
        self.launches.clone_from(&other.launches);
        self.sizes.clone_from(&other.sizes);
        self.bytes.clone_from(&other.bytes);
    }

    /// Pads grids to those of `other` where that does no harm, since a node takes new arguments five
    /// times as fast as a new grid.
    pub fn pad_to(&mut self, other: &Self) {
        for (ours, theirs) in self.launches.iter_mut().zip(&other.launches) {
            let mut padded: Dimensions = ours.dimensions;
            let groups: &mut u32 = &mut padded.groups[0];
            *groups =
                theirs.dimensions.groups[0].clamp(*groups, groups.saturating_add(MOST_PADDING));
            if ours.function.ignores_padding
                && (ours.function, padded) == (theirs.function, theirs.dimensions)
            {
                ours.dimensions = padded;
            }
        }
    }

    pub fn is_same_at(&self, index: usize, other: &Self) -> bool {
        let (ours, theirs) = (&self.launches[index], &other.launches[index]);
        (ours.function, ours.dimensions) == (theirs.function, theirs.dimensions)
            && self.bytes[ours.bytes.clone()] == other.bytes[theirs.bytes.clone()]
    }

    /// Gives `call` a launch, with a pointer to each of its parameters.
    pub fn with<T>(
        &self,
        index: usize,
        call: impl FnOnce(Function, Dimensions, *mut *mut c_void) -> T,
    ) -> T {
        let launch: &Launch = &self.launches[index];
        scratch!(params, launch.sizes.len());
        let mut start: usize = launch.bytes.start;
        for &size in &self.sizes[launch.sizes.clone()] {
            params.push(self.bytes[start..].as_ptr().cast_mut().cast());
            start += usize::from(size);
        }
        let params = params.finish().as_mut_ptr();
        call(launch.function, launch.dimensions, params)
    }
}
