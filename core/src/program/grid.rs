//! The work-items of a launch, and how they are cut into groups.

use polyqueue_backends::Geometry;
use polyqueue_frontend::Signature;

use crate::error::{Error, Result};

/// Fills a GPU's multiprocessors well, and leaves registers for most kernels.
const USUAL_GROUP: usize = 256;

/// The work-items of a launch. Exactly these run, on every backend. An empty grid does nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Grid {
    dimensions: u32,
    global: [usize; 3],
    group: Option<[usize; 3]>,
}

impl Grid {
    /// `x` work-items in one dimension.
    #[inline]
    pub fn linear(x: usize) -> Grid {
        Self::new(1, [x, 1, 1])
    }

    /// `x` by `y` work-items.
    #[inline]
    pub fn plane(x: usize, y: usize) -> Grid {
        Self::new(2, [x, y, 1])
    }

    /// `x` by `y` by `z` work-items.
    #[inline]
    pub fn volume(x: usize, y: usize, z: usize) -> Grid {
        Self::new(3, [x, y, z])
    }

    #[inline]
    fn new(dimensions: u32, global: [usize; 3]) -> Grid {
        let group = None;
        Self {
            dimensions,
            global,
            group,
        }
    }

    /// The work-group size, which must divide the grid; axes left out are 1. Without it, the
    /// library picks one. `N` is 1, 2 or 3, or the call does not compile.
    pub fn group<const N: usize>(mut self, size: [usize; N]) -> Grid {
        const { assert!(N >= 1 && N <= 3, "a group has one to three dimensions") };
        self.group = Some(std::array::from_fn(|axis| {
            size.get(axis).copied().unwrap_or(1)
        }));
        self
    }

    /// The geometry within a kernel's limits, or `None` if there are no work-items.
    #[inline(always)]
    pub(crate) fn fit(self, limits: &Limits) -> Result<Option<Geometry>> {
        match self.fit_line(limits) {
            Some(geometry) => Ok(Some(geometry)),
            None => self.fit_any(limits),
        }
    }

    /// What `fit_any` gives for the usual grids of one dimension, in a tenth of the time.
    #[inline(always)]
    fn fit_line(self, limits: &Limits) -> Option<Geometry> {
        let [len, _, _] = self.global;
        if self.dimensions != 1 || !(1..=isize::MAX as usize).contains(&len) {
            return None;
        }
        let size: usize = match self.group {
            Some([size, 1, 1]) if len.is_multiple_of(size) => size,
            None if !limits.must_divide => len.next_power_of_two().min(limits.usual_line),
            _ => return None,
        };
        (size <= limits.longest_line).then_some(Geometry {
            dimensions: 1,
            global: [len, 1, 1],
            group: [size, 1, 1],
        })
    }

    #[inline(never)]
    fn fit_any(self, limits: &Limits) -> Result<Option<Geometry>> {
        let Grid {
            dimensions, global, ..
        } = self;
        if global.contains(&0) {
            return Ok(None);
        }
        if volume(global).is_none() {
            return Err(Error::invalid(format!(
                "the grid {global:?} has too many work-items"
            )));
        }
        let group = match (self.group, limits.required) {
            (Some(given), Some(required)) if given != required => {
                let message =
                    format!("the group is {given:?}, but the kernel requires {required:?}");
                return Err(Error::invalid(message));
            }
            (Some(group), _) | (_, Some(group)) => limits.check(global, group)?,
            (None, None) => limits.pick(global, limits.must_divide),
        };
        Ok(Some(Geometry {
            dimensions,
            global,
            group,
        }))
    }
}

#[inline]
fn volume(size: [usize; 3]) -> Option<usize> {
    let volume = size[0].checked_mul(size[1])?.checked_mul(size[2]);
    volume.filter(|volume| isize::try_from(*volume).is_ok())
}

/// The groups that a kernel can run in.
pub(crate) struct Limits {
    pub size: usize,
    extent: [usize; 3],
    required: Option<[usize; 3]>,
    must_divide: bool,
    /// The longest group of one dimension, or 0 if the kernel requires a group.
    longest_line: usize,
    /// The group of a long, padded grid of one dimension.
    usual_line: usize,
}

impl Limits {
    pub fn new(size: usize, extent: [usize; 3], signature: Option<&Signature>) -> Self {
        let required = signature.and_then(|signature| signature.required_group);
        let mut limits = Self {
            size,
            extent,
            required,
            must_divide: signature.is_none_or(|signature| signature.observes_groups),
            longest_line: required.map_or(size.min(extent[0]), |_| 0),
            usual_line: 1,
        };
        limits.usual_line = limits.pick([USUAL_GROUP, 1, 1], false)[0];
        limits
    }

    #[inline(always)]
    fn check(&self, global: [usize; 3], group: [usize; 3]) -> Result<[usize; 3]> {
        let Limits { size, extent, .. } = *self;
        // A division is slow, and on most axes the two are equal.
        let divides =
            |axis: usize| global[axis] == group[axis] || global[axis].is_multiple_of(group[axis]);
        if !(0..3).all(divides) {
            let message = format!("the group {group:?} does not divide the grid {global:?}");
            return Err(Error::invalid(message));
        }
        if group.iter().product::<usize>() > size || (0..3).any(|axis| group[axis] > extent[axis]) {
            return Err(Error::invalid(format!(
                "the group {group:?} exceeds the limit of {size} work-items, or of {extent:?} by axis"
            )));
        }
        Ok(group)
    }

    /// Fills the first axis first, since neighbours along it usually touch adjacent memory.
    fn pick(&self, global: [usize; 3], must_divide: bool) -> [usize; 3] {
        let mut left: usize = self.size.clamp(1, USUAL_GROUP);
        std::array::from_fn(|axis| {
            let (len, most) = (global[axis], left.min(self.extent[axis]).max(1));
            let size = match must_divide {
                true => (1..=most.min(len))
                    .rfind(|size| len % size == 0)
                    .unwrap_or(1),
                // Powers of two, because some drivers compile a kernel anew for each group size.
                false => len.next_power_of_two().min(1 << most.ilog2()),
            };
            left /= size;
            size
        })
    }
}

#[cfg(test)]
mod tests {
    use super::{Grid, Limits};

    const GPU: Limits = Limits {
        size: 1024,
        extent: [1024, 1024, 64],
        required: None,
        must_divide: true,
        longest_line: 1024,
        usual_line: 256,
    };

    #[test]
    fn the_short_cut_for_lines_gives_what_the_long_way_gives() {
        let lens = [
            0,
            1,
            3,
            64,
            100,
            256,
            1000,
            4096,
            usize::MAX >> 1,
            usize::MAX,
        ];
        let mut short_cuts = 0;
        for (size, extent) in [(1024, 1024), (100, 1024), (1024, 48), (1, 1)] {
            for must_divide in [false, true] {
                let limits = Limits {
                    must_divide,
                    ..Limits::new(size, [extent, 8, 8], None)
                };
                for line in lens.map(Grid::linear) {
                    let groups = lens.map(|size| line.group([size]));
                    for grid in groups.into_iter().chain([line, line.group([1, 2])]) {
                        if let Some(geometry) = grid.fit_line(&limits) {
                            assert_eq!(grid.fit_any(&limits).unwrap(), Some(geometry));
                            short_cuts += 1;
                        }
                    }
                }
            }
        }
        assert!(short_cuts > 100, "{short_cuts}");
    }

    #[test]
    fn a_kernel_that_sees_its_groups_gets_a_divisor() {
        assert_eq!(GPU.pick([1 << 20, 1, 1], true), [256, 1, 1]);
        assert_eq!(GPU.pick([1000, 1, 1], true), [250, 1, 1]);
        assert_eq!(GPU.pick([1031, 1, 1], true), [1, 1, 1]);
        assert_eq!(GPU.pick([31, 7, 1], true), [31, 7, 1]);
        assert_eq!(GPU.pick([1, 1, 4096], true), [1, 1, 64]);
    }

    #[test]
    fn any_other_kernel_gets_full_groups_on_a_padded_grid() {
        assert_eq!(GPU.pick([1031, 1, 1], false), [256, 1, 1]);
        assert_eq!(GPU.pick([31, 999, 1], false), [32, 8, 1]);
        assert_eq!(GPU.pick([1, 1, 1], false), [1, 1, 1]);
    }
}
