//! One launch of a function whose parameters are in place.

use std::ffi::c_void;
use std::ptr::null_mut;

use super::properties::Found;
use super::sys::{self, CudaLaunchConfig, Handle};
use crate::Result;

/// The `CUlaunchAttribute` that leaves it to a kernel to wait for the one before it. The driver then
/// has less to submit.
static EARLY_START: [u64; sys::CUDA_ATTRIBUTE_SIZE / 8] = {
    let mut words = [0; _];
    (words[0], words[sys::CUDA_ATTRIBUTE_VALUE / 8]) = (sys::CUDA_EARLY_START as u64, 1);
    words
};

/// A `hipFunction_t` or `CUfunction`.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Function {
    pub handle: Handle,
    /// It waits for its predecessor itself, and the driver can leave that to it.
    pub starts_early: bool,
    /// Groups beyond its grid end at once.
    pub ignores_padding: bool,
}

// SAFETY: a function holds no arguments, so any thread may launch it at any time.
unsafe impl Send for Function {}
// SAFETY: as above.
unsafe impl Sync for Function {}

impl Function {
    pub fn new(device: &Found, handle: Handle, awaits_predecessor: bool) -> Self {
        Self {
            handle,
            ignores_padding: false,
            starts_early: awaits_predecessor && device.early_launch.is_some(),
        }
    }

    /// # Safety
    /// As for `HipKernel::launch`, and `params` points to the arguments.
    #[inline(always)]
    pub unsafe fn launch(
        self,
        device: &Found,
        stream: Handle,
        dimensions: Dimensions,
        params: *mut *mut c_void,
    ) -> Result<()> {
        let ([groups_x, groups_y, groups_z], [size_x, size_y, size_z]) =
            (dimensions.groups, dimensions.size);
        let (driver, shared_bytes) = (device.driver, dimensions.shared_bytes);
        let config = CudaLaunchConfig {
            groups_x,
            groups_y,
            groups_z,
            size_x,
            size_y,
            size_z,
            shared_bytes,
            stream,
            attributes: (&raw const EARLY_START).cast_mut().cast(),
            attribute_count: 1,
        };
        // SAFETY: the caller vouches for the arguments, which the driver copies before it returns.
        driver.check(unsafe {
            match device.early_launch.as_ref().filter(|_| self.starts_early) {
                Some(early) => early.launch(&config, self.handle, params, null_mut()),
                None => driver.api.launch(
                    self.handle,
                    groups_x,
                    groups_y,
                    groups_z,
                    size_x,
                    size_y,
                    size_z,
                    shared_bytes,
                    stream,
                    params,
                    null_mut(),
                ),
            }
        })
    }
}

/// A launch's grid, and its dynamic shared memory.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Dimensions {
    pub groups: [u32; 3],
    pub size: [u32; 3],
    pub shared_bytes: u32,
}

impl Dimensions {
    #[inline(always)]
    pub fn new(groups: [usize; 3], size: [usize; 3], shared_bytes: usize) -> Self {
        Self {
            groups: groups.map(|axis| axis as u32),
            size: size.map(|axis| axis as u32),
            shared_bytes: u32::try_from(shared_bytes).unwrap_or(u32::MAX),
        }
    }
}
