//! Launching a kernel.

use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::Arc;

use polyqueue_frontend::{Dialect, GpuAxis, GpuGeometry, Signature};

use super::code::Loaded;
use super::properties::Found;
use super::sys::{self, Address, CudaLaunch, CudaLaunchConfig, Handle};
use crate::{Arg, Error, ErrorKind, Geometry, Result, scratch};

/// The `CUlaunchAttribute` that leaves it to a kernel to wait for the one before it. The driver then
/// has less to submit.
static EARLY_START: [u64; sys::CUDA_ATTRIBUTE_SIZE / 8] = {
    let mut words = [0; _];
    (words[0], words[sys::CUDA_ATTRIBUTE_VALUE / 8]) = (sys::CUDA_EARLY_START as u64, 1);
    words
};

/// A `hipFunction_t` or `CUfunction`.
pub(super) struct HipKernel {
    function: Handle,
    /// The alignment of each parameter's type. `None` for a native kernel.
    alignments: Option<Box<[usize]>>,
    /// The dynamic shared memory that its own variables take, before any argument's.
    pub own_shared_bytes: usize,
    early_launch: Option<&'static CudaLaunch>,
    /// A number of groups that one launch takes along any axis, whatever their size.
    always_fits: usize,
    device: &'static Found,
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
        let device = module.context().device;
        let [x, y, z] = most_groups(device, device.properties.max_group_extent);
        let awaits = signature.is_some_and(|signature| signature.awaits_predecessor);
        let dialect = device.driver.pick([Dialect::Hip, Dialect::Cuda]);
        Self {
            function,
            alignments,
            own_shared_bytes: signature
                .map_or(0, |own| dialect.dynamic_local_memory(own.local_memory)),
            early_launch: device.early_launch.as_ref().filter(|_| awaits),
            always_fits: x.min(y).min(z),
            device,
            _module: module,
        }
    }

    /// # Safety
    /// As for `Queue::submit`, and the stream's context is bound.
    #[inline(always)]
    pub unsafe fn launch(&self, stream: Handle, geometry: &Geometry, args: &[Arg]) -> Result<()> {
        scratch!(words, args.len());
        scratch!(params, args.len() + 1);
        let mut shared_bytes: usize = self.own_shared_bytes;
        for (index, (arg, room)) in args.iter().zip(words.spare_room()).enumerate() {
            let word: u64 = match *arg {
                Arg::Buffer(place, _) => place.memory.handle + place.offset as Address,
                Arg::Value(bytes) => {
                    params.push(bytes.as_ptr().cast_mut().cast());
                    continue;
                }
                _ => match self.word_for(arg, index, &mut shared_bytes) {
                    Some(word) => word,
                    None => continue,
                },
            };
            params.push(std::ptr::from_mut(room.write(word)).cast());
        }
        let (groups, size) = (geometry.groups(), geometry.group);
        let mut hidden = GpuGeometry {
            axes: [0, 1, 2].map(|axis| GpuAxis {
                first_group: 0,
                global: geometry.global[axis] as u64,
                groups: groups[axis] as u64,
            }),
            dimensions: geometry.dimensions.into(),
        };
        let hidden = &raw mut hidden;
        // A native kernel does not look at it.
        params.push(hidden.cast());
        let call = Call {
            kernel: self,
            stream,
            shared_bytes: u32::try_from(shared_bytes).unwrap_or(u32::MAX),
            params: params.finish().as_mut_ptr(),
        };
        // SAFETY: the caller vouches for the arguments, and `words` and `hidden` outlive the call.
        unsafe {
            match groups[0] | groups[1] | groups[2] <= self.always_fits {
                true => call.make(groups, size),
                false => call.make_in_boxes(geometry, hidden),
            }
        }
    }

    /// The pointer or offset that stands for a rarer kind of argument, if it is a parameter.
    #[inline(never)]
    fn word_for(&self, arg: &Arg, index: usize, shared_bytes: &mut usize) -> Option<u64> {
        match *arg {
            Arg::Signal(place, _) => Some(place.memory.device_address + place.offset as Address),
            Arg::Local(bytes) => {
                let align: usize = self.alignments.as_ref().map_or(1, |all| all[index]);
                let offset = shared_bytes.next_multiple_of(align);
                *shared_bytes = offset.saturating_add(bytes);
                // A native kernel declares it as `extern __shared__`.
                self.alignments.is_some().then_some(offset as u64)
            }
            _ => Some(0),
        }
    }
}

/// A launch with its parameters in place.
#[derive(Clone, Copy)]
struct Call<'a> {
    kernel: &'a HipKernel,
    stream: Handle,
    shared_bytes: u32,
    params: *mut *mut c_void,
}

impl Call<'_> {
    /// # Safety
    /// As for `HipKernel::launch`, and `params` points to the arguments.
    #[inline(always)]
    unsafe fn make(self, groups: [usize; 3], size: [usize; 3]) -> Result<()> {
        let (driver, function) = (self.kernel.device.driver, self.kernel.function);
        let config = CudaLaunchConfig {
            groups_x: groups[0] as u32,
            groups_y: groups[1] as u32,
            groups_z: groups[2] as u32,
            size_x: size[0] as u32,
            size_y: size[1] as u32,
            size_z: size[2] as u32,
            shared_bytes: self.shared_bytes,
            stream: self.stream,
            attributes: (&raw const EARLY_START).cast_mut().cast(),
            attribute_count: 1,
        };
        // SAFETY: the caller vouches for the arguments, which the driver copies before it returns.
        driver.check(unsafe {
            match self.kernel.early_launch {
                Some(early) => early.launch(&config, function, self.params, null_mut()),
                None => driver.api.launch(
                    function,
                    config.groups_x,
                    config.groups_y,
                    config.groups_z,
                    config.size_x,
                    config.size_y,
                    config.size_z,
                    config.shared_bytes,
                    config.stream,
                    self.params,
                    null_mut(),
                ),
            }
        })
    }

    /// Launches as often as it takes, for a grid that may be too large for the driver.
    ///
    /// # Safety
    /// As for `make`, and `hidden` is the last parameter.
    #[cold]
    unsafe fn make_in_boxes(self, geometry: &Geometry, hidden: *mut GpuGeometry) -> Result<()> {
        let (groups, size) = (geometry.groups(), geometry.group);
        let most = most_groups(self.kernel.device, size);
        if self.kernel.alignments.is_none() && (0..3).any(|axis| groups[axis] > most[axis]) {
            let message = format!("a native kernel takes at most {most:?} groups, not {groups:?}");
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
        // SAFETY: the caller's promise is the same, and the driver is not reading `hidden` now.
        boxes(groups, most).try_for_each(|first| unsafe {
            for (axis, first) in (*hidden).axes.iter_mut().zip(first) {
                axis.first_group = first as u64;
            }
            self.make(
                [0, 1, 2].map(|axis| most[axis].min(groups[axis] - first[axis])),
                size,
            )
        })
    }
}

/// The most groups of this size along each axis of one launch.
fn most_groups(device: &Found, size: [usize; 3]) -> [usize; 3] {
    // HIP counts an axis's work-items in 32 bits.
    let most_items: usize = device.driver.pick([u32::MAX as usize, usize::MAX]);
    [0, 1, 2].map(|axis| device.max_grid[axis].min(most_items / size[axis].max(1)))
}

/// The first group of each box, when `groups` are cut into boxes of `most`.
fn boxes(groups: [usize; 3], most: [usize; 3]) -> impl Iterator<Item = [usize; 3]> {
    let along = move |axis: usize| (0..groups[axis]).step_by(most[axis]);
    along(2).flat_map(move |z| along(1).flat_map(move |y| along(0).map(move |x| [x, y, z])))
}
