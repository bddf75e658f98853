//! Picks the checked form that a launch runs.

use polyqueue_backends::Geometry;
use polyqueue_frontend::checked::Inputs;

use super::check::{Argument, check_local_memory};
use super::kernel::{Forms, Kernel};
use crate::error::Result;
use crate::memory::Region;

struct Launch<'a>(&'a Geometry, &'a [Argument<'a>]);

impl Inputs for Launch<'_> {
    fn global_size(&self, axis: usize) -> usize {
        self.0.global[axis]
    }

    fn group_size(&self, axis: usize) -> usize {
        self.0.group[axis]
    }

    fn value(&self, param: usize) -> &[u8] {
        match self.1[param] {
            Argument::Value(bytes) => bytes,
            _ => unreachable!("the arguments fit the signature"),
        }
    }

    fn length(&self, param: usize) -> usize {
        self.1[param].length().unwrap_or(0)
    }

    fn alignment(&self, param: usize) -> usize {
        match self.1[param] {
            Argument::Buffer(region, _) => region.alignment(),
            Argument::Null => Region::OWN_ALIGNMENT,
            _ => 1,
        }
    }
}

impl Forms {
    /// The arguments fit the kernel's signature, and the geometry the full form's limits.
    #[inline]
    pub fn choose(&self, geometry: &Geometry, arguments: &[Argument<'_>]) -> Result<&Kernel> {
        let items: usize = geometry.group.iter().product();
        let proved = self.proved.as_ref().filter(|(proof, kernel)| {
            items <= kernel.max_group_size() && proof.holds(&Launch(geometry, arguments))
        });
        let kernel: &Kernel = proved.map_or(&self.full, |(_, kernel)| kernel);
        let local = arguments
            .iter()
            .fold(0, |sum: usize, argument| match argument {
                Argument::Local(bytes) => sum.saturating_add(*bytes),
                _ => sum,
            });
        check_local_memory(kernel, local).map(|()| kernel)
    }
}
