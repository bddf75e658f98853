//! Launching a kernel.

use std::ffi::c_void;
use std::sync::Arc;

use polyqueue_frontend::{Dialect, GpuAxis, GpuGeometry, Signature};

use super::code::Loaded;
use super::function::{Dimensions, Function};
use super::properties::Found;
use super::sys::{Address, Handle};
use crate::{Arg, Error, ErrorKind, Geometry, Result, scratch};

pub(super) struct HipKernel {
    pub function: Function,
    /// Its module's kernel for small writes.
    pub writer: Option<Function>,
    /// The alignment of each parameter's type. `None` for a native kernel.
    alignments: Option<Box<[usize]>>,
    /// The dynamic shared memory that its own variables take, before any argument's.
    pub own_shared_bytes: usize,
    /// A number of groups that one launch takes along any axis, whatever their size.
    always_fits: usize,
    device: &'static Found,
    _module: Arc<Loaded>,
}

impl HipKernel {
    pub fn new(
        module: Arc<Loaded>,
        function: Handle,
        signature: Option<&Signature>,
        writer: Option<Function>,
    ) -> Self {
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
            function: Function {
                ignores_padding: signature.is_some_and(|own| !own.observes_groups),
                ..Function::new(device, function, awaits)
            },
            writer,
            alignments,
            own_shared_bytes: signature
                .map_or(0, |own| dialect.dynamic_local_memory(own.local_memory)),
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
        let mut hidden: GpuGeometry = hidden_param(geometry, groups);
        let hidden = &raw mut hidden;
        // A native kernel does not look at it.
        params.push(hidden.cast());
        let call = Call {
            kernel: self,
            stream,
            shared_bytes,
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

    /// Gives `param` the bytes of each parameter, unless the grid takes more than one launch.
    #[inline]
    pub fn pack(
        &self,
        geometry: &Geometry,
        args: &[Arg],
        mut param: impl FnMut(&[u8]),
    ) -> Option<Dimensions> {
        let (groups, mut shared_bytes) = (geometry.groups(), self.own_shared_bytes);
        if groups[0] | groups[1] | groups[2] > self.always_fits {
            let most = most_groups(self.device, geometry.group);
            (0..3)
                .all(|axis| groups[axis] <= most[axis])
                .then_some(())?;
        }
        for (index, arg) in args.iter().enumerate() {
            let word: Option<u64> = match *arg {
                Arg::Buffer(place, _) => Some(place.memory.handle + place.offset as Address),
                Arg::Value(bytes) => {
                    param(bytes);
                    None
                }
                _ => self.word_for(arg, index, &mut shared_bytes),
            };
            word.inspect(|word| param(&word.to_ne_bytes()));
        }
        // SAFETY: it is made of integers, with no padding.
        let hidden: [u8; size_of::<GpuGeometry>()] =
            unsafe { std::mem::transmute(hidden_param(geometry, groups)) };
        param(&hidden);
        Some(Dimensions::new(groups, geometry.group, shared_bytes))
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
    shared_bytes: usize,
    params: *mut *mut c_void,
}

impl Call<'_> {
    /// # Safety
    /// As for `HipKernel::launch`, and `params` points to the arguments.
    #[inline(always)]
    unsafe fn make(self, groups: [usize; 3], size: [usize; 3]) -> Result<()> {
        let (kernel, dimensions) = (
            self.kernel,
            Dimensions::new(groups, size, self.shared_bytes),
        );
        // SAFETY: the caller's promise is the same.
        unsafe { (kernel.function).launch(kernel.device, self.stream, dimensions, self.params) }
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

#[inline(always)]
fn hidden_param(geometry: &Geometry, groups: [usize; 3]) -> GpuGeometry {
    let count: usize = groups.into_iter().fold(1, usize::saturating_mul);
    GpuGeometry {
        dimensions: geometry.dimensions,
        is_small: (count <= GpuGeometry::SMALL).into(),
        axes: [0, 1, 2].map(|axis| GpuAxis {
            first_group: 0,
            global: geometry.global[axis] as u64,
            groups: groups[axis] as u64,
        }),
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
