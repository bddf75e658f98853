//! Launching a kernel.

use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::Arc;

use polyqueue_frontend::{GpuAxis, GpuGeometry, Signature};

use super::driver::Vendor;
use super::module::Loaded;
use super::stream::Stream;
use super::sys::{Address, Handle};
use crate::{Arg, Error, ErrorKind, Geometry, Result, Scratch};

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
    #[inline(always)]
    pub unsafe fn launch(&self, stream: &Stream, geometry: &Geometry, args: &[Arg]) -> Result<()> {
        let (mut words, mut params) = (Scratch::new(), Scratch::new());
        let params = params.list(args.len() + 1, null_mut());
        let shared_bytes = self.point_to(args, words.list(args.len(), 0), params);
        // SAFETY: the caller's promise is the same, and `words` outlives the call.
        unsafe { self.launch_in_boxes(stream, geometry, shared_bytes, params) }
    }

    /// Puts each parameter's address in `params`, with `words` to hold pointers and offsets.
    /// Returns the bytes of work-group memory.
    #[inline(always)]
    fn point_to(&self, args: &[Arg], words: &mut [u64], params: &mut [*mut c_void]) -> u32 {
        let (mut count, mut shared_bytes): (usize, usize) = (0, 0);
        for (index, (arg, word)) in args.iter().zip(words).enumerate() {
            let mut holding = |value: u64| {
                *word = value;
                (&raw mut *word).cast()
            };
            params[count] = match (*arg, &self.alignments) {
                (Arg::Value(bytes), _) => bytes.as_ptr().cast_mut().cast(),
                (Arg::Buffer(place, _), _) => {
                    holding(place.memory.handle + place.offset as Address)
                }
                (Arg::Signal(place, _), _) => {
                    holding(place.memory.device_address + place.offset as Address)
                }
                (Arg::Null, _) => holding(0),
                (Arg::Local(bytes), Some(alignments)) => {
                    let offset = shared_bytes.next_multiple_of(alignments[index]);
                    shared_bytes = offset + bytes;
                    holding(offset as u64)
                }
                // A native kernel declares it as `extern __shared__`, not as a parameter.
                (Arg::Local(bytes), None) => {
                    shared_bytes = shared_bytes.saturating_add(bytes);
                    continue;
                }
            };
            count += 1;
        }
        u32::try_from(shared_bytes).unwrap_or(u32::MAX)
    }

    /// Launches once, or several times if the grid is too large for that.
    ///
    /// # Safety
    /// As for `launch`. `params` points to the arguments, and has one more place at its end.
    #[inline(always)]
    unsafe fn launch_in_boxes(
        &self,
        stream: &Stream,
        geometry: &Geometry,
        shared_bytes: u32,
        params: &mut [*mut c_void],
    ) -> Result<()> {
        let (driver, device) = (stream.context().driver, stream.context().device);
        let (groups, size) = (geometry.groups(), geometry.group);
        let mut most = device.max_grid;
        if driver.vendor == Vendor::Amd {
            // HIP counts an axis's work-items in 32 bits.
            most = std::array::from_fn(|axis| most[axis].min(u32::MAX as usize / size[axis]));
        }
        let mut hidden = GpuGeometry {
            axes: std::array::from_fn(|axis| GpuAxis {
                first_group: 0,
                global: geometry.global[axis] as u64,
                groups: groups[axis] as u64,
            }),
            dimensions: geometry.dimensions.into(),
        };
        let hidden = &raw mut hidden;
        // A native kernel does not look at it.
        params[params.len() - 1] = hidden.cast();
        let params = params.as_mut_ptr();
        let launch = |[x, y, z]: [usize; 3]| {
            // SAFETY: the caller vouches for the arguments, which the driver copies before it returns.
            driver.check(unsafe {
                driver.api.launch(
                    self.function,
                    x as u32,
                    y as u32,
                    z as u32,
                    size[0] as u32,
                    size[1] as u32,
                    size[2] as u32,
                    shared_bytes,
                    stream.raw(),
                    params,
                    null_mut(),
                )
            })
        };
        if (0..3).all(|axis| groups[axis] <= most[axis]) {
            return launch(groups);
        }
        if self.alignments.is_none() {
            let message = format!("a native kernel takes at most {most:?} groups, not {groups:?}");
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
        boxes(groups, most).try_for_each(|first| {
            // SAFETY: it points to a local, which the driver is not reading now.
            for (axis, first) in unsafe { &mut (*hidden).axes }.iter_mut().zip(first) {
                axis.first_group = first as u64;
            }
            launch(std::array::from_fn(|axis| {
                most[axis].min(groups[axis] - first[axis])
            }))
        })
    }
}

/// The first group of each box, when `groups` are cut into boxes of `most`.
fn boxes(groups: [usize; 3], most: [usize; 3]) -> impl Iterator<Item = [usize; 3]> {
    let along = move |axis: usize| (0..groups[axis]).step_by(most[axis]);
    along(2).flat_map(move |z| along(1).flat_map(move |y| along(0).map(move |x| [x, y, z])))
}
