//! Launching a kernel.

use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::Arc;

use polyqueue_frontend::{GpuGeometry, Signature};
use smallvec::SmallVec;

use super::driver::Vendor;
use super::module::Loaded;
use super::stream::Stream;
use super::sys::{Address, Handle};
use crate::{Arg, Error, ErrorKind, Geometry, Result};

/// A launch with at most this many parameters allocates nothing.
const INLINE: usize = 32;

/// A `hipFunction_t` or `CUfunction`.
pub(super) struct HipKernel {
    function: Handle,
    /// The alignment of each parameter's type. `None` for a native kernel.
    alignments: Option<Box<[usize]>>,
    _module: Arc<Loaded>,
}

// SAFETY: a function holds no arguments, so any thread may launch it at any time.
unsafe impl Send for HipKernel {}
// SAFETY: as above.
unsafe impl Sync for HipKernel {}

impl HipKernel {
    pub fn new(module: Arc<Loaded>, function: Handle, signature: Option<&Signature>) -> Self {
        // The kernel may cast a `void *` to anything.
        let alignments = signature.map(|signature| {
            let types = signature.params.iter().map(|param| &param.ty);
            types
                .map(|ty| if ty.size == 0 { 128 } else { ty.align })
                .collect()
        });
        Self {
            function,
            alignments,
            _module: module,
        }
    }

    /// # Safety
    /// As for `Queue::submit`, and the stream's context is bound.
    #[inline]
    pub unsafe fn launch(&self, stream: &Stream, geometry: &Geometry, args: &[Arg]) -> Result<()> {
        // The driver takes the address of each parameter. Pointers and offsets live in `words`.
        let mut words = SmallVec::<[u64; INLINE]>::new();
        words.extend(args.iter().map(|_| 0));
        let mut params = SmallVec::<[*mut c_void; INLINE + 1]>::new();
        let mut shared_bytes: usize = 0;
        for (index, (arg, word)) in args.iter().zip(&mut words).enumerate() {
            *word = match (*arg, &self.alignments) {
                (Arg::Value(bytes), _) => {
                    params.push(bytes.as_ptr().cast_mut().cast());
                    continue;
                }
                (Arg::Buffer(place, _), _) => place.memory.handle + place.offset as Address,
                (Arg::Signal(place, _), _) => place.memory.device_address + place.offset as Address,
                (Arg::Null, _) => 0,
                (Arg::Local(bytes), Some(alignments)) => {
                    let offset = shared_bytes.next_multiple_of(alignments[index]);
                    shared_bytes = offset + bytes;
                    offset as u64
                }
                // A native kernel declares it as `extern __shared__`, not as a parameter.
                (Arg::Local(bytes), None) => {
                    shared_bytes = shared_bytes.saturating_add(bytes);
                    continue;
                }
            };
            params.push((&raw mut *word).cast());
        }
        let shared_bytes = u32::try_from(shared_bytes).unwrap_or(u32::MAX);

        let (driver, device) = (stream.context().driver, stream.context().device);
        let (groups, size) = (geometry.groups(), geometry.group);
        let mut most = device.max_grid;
        if driver.vendor == Vendor::Amd {
            // HIP counts an axis's work-items in 32 bits.
            most = std::array::from_fn(|axis| most[axis].min(u32::MAX as usize / size[axis]));
        }
        let mut hidden = GpuGeometry {
            global: geometry.global.map(|items| items as u64),
            groups: groups.map(|groups| groups as u64),
            first_group: [0; 3],
            dimensions: geometry.dimensions.into(),
        };
        let hidden = &raw mut hidden;
        if self.alignments.is_some() {
            params.push(hidden.cast());
        } else if (0..3).any(|axis| groups[axis] > most[axis]) {
            let message = format!("a native kernel takes at most {most:?} groups, not {groups:?}");
            return Err(Error::new(ErrorKind::Unsupported, message));
        }

        let mut first = [0; 3];
        loop {
            let count = |axis: usize| (groups[axis] - first[axis]).min(most[axis]) as u32;
            // SAFETY: the caller vouches for the arguments, which the driver copies before it returns.
            driver.check(unsafe {
                (*hidden).first_group = first.map(|group| group as u64);
                driver.api.launch(
                    self.function,
                    count(0),
                    count(1),
                    count(2),
                    size[0] as u32,
                    size[1] as u32,
                    size[2] as u32,
                    shared_bytes,
                    stream.raw(),
                    params.as_mut_ptr(),
                    null_mut(),
                )
            })?;
            // On to the next box of a grid that is too large for one launch.
            let Some(axis) = (0..3).find(|&axis| groups[axis] - first[axis] > most[axis]) else {
                return Ok(());
            };
            first[axis] += most[axis];
            first[..axis].fill(0);
        }
    }
}
