//! What a Rust function sees when it stands in for a kernel on the host.

use std::any::type_name;
use std::fmt;
use std::marker::PhantomData;
use std::ops::Range;
use std::sync::atomic::AtomicU32;

use bytemuck::Pod;
use polyqueue_backends::{self as backends, Geometry, HostArg};

use crate::memory::{Word, load_word, store_word};

/// Some whole work-groups of a launch, and its arguments, for a
/// [`host_kernel`](crate::Program::host_kernel).
///
/// Arguments are numbered from 0, as the kernel declares them. An image counts as two: its buffer,
/// and an `[i32; 8]` that starts with its three sizes and two pitches. Asking for one as the wrong
/// kind or size panics, as does an index out of bounds.
pub struct HostBatch<'a>(&'a backends::HostBatch<'a>);

impl<'a> HostBatch<'a> {
    pub(crate) fn new(batch: &'a backends::HostBatch<'a>) -> Self {
        Self(batch)
    }

    /// The size of the whole grid; unused axes are 1.
    pub fn global_size(&self) -> [usize; 3] {
        self.0.geometry.global
    }

    /// The size of a work-group; unused axes are 1.
    pub fn group_size(&self) -> [usize; 3] {
        self.0.geometry.group
    }

    /// The work-groups to run.
    pub fn groups(&self) -> impl Iterator<Item = HostGroup> + use<> {
        let geometry: Geometry = *self.0.geometry;
        let [across, down, _] = geometry.groups();
        self.0.groups.clone().map(move |n| HostGroup {
            id: [n % across, n / across % down, n / across / down],
            geometry,
        })
    }

    /// The global ids of the work-items to run.
    pub fn items(&self) -> impl Iterator<Item = [usize; 3]> + use<> {
        self.groups().flat_map(|group| group.items())
    }

    /// The same work-items as runs of linear ids, `x + width * (y + height * z)`, each within a row.
    /// A loop over one is as fast as a plain Rust loop.
    pub fn spans(&self) -> impl Iterator<Item = Range<usize>> + use<> {
        let [width, height, _] = self.global_size();
        let rows = self.groups().flat_map(|group| group.rows());
        rows.map(move |(xs, y, z)| {
            let row = width * (y + height * z);
            row + xs.start..row + xs.end
        })
    }

    /// The argument at `index`, which was passed by value.
    pub fn value<T: Pod>(&self, index: usize) -> T {
        match self.0.args[index] {
            HostArg::Value(bytes) if bytes.len() == size_of::<T>() => {
                bytemuck::pod_read_unaligned(bytes)
            }
            _ => panic!("argument {index} is no value of type {}", type_name::<T>()),
        }
    }

    /// The argument at `index`, which is a buffer.
    pub fn buffer<T: Pod>(&self, index: usize) -> HostSlice<'a, T> {
        let HostArg::Memory(start, bytes) = self.0.args[index] else {
            panic!("argument {index} is no buffer");
        };
        HostSlice {
            start: start.cast(),
            len: bytes.checked_div(size_of::<T>()).unwrap_or(0),
            launch: PhantomData,
        }
    }

    /// The argument at `index`, which is a signal or several.
    pub fn signals<W: Word>(&self, index: usize) -> HostSignals<'a, W> {
        HostSignals(self.buffer(index))
    }
}

impl fmt::Debug for HostBatch<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "HostBatch(groups {:?})", self.0.groups)
    }
}

/// One work-group of a [`HostBatch`].
#[derive(Clone, Copy, Debug)]
pub struct HostGroup {
    id: [usize; 3],
    geometry: Geometry,
}

impl HostGroup {
    /// Its index along each axis.
    pub fn id(&self) -> [usize; 3] {
        self.id
    }

    /// The global ids of its work-items, with the first axis fastest.
    pub fn items(&self) -> impl Iterator<Item = [usize; 3]> + use<> {
        self.rows()
            .flat_map(|(xs, y, z)| xs.map(move |x| [x, y, z]))
    }

    fn rows(&self) -> impl Iterator<Item = (Range<usize>, usize, usize)> + use<> {
        let Geometry { global, group, .. } = self.geometry;
        let [xs, ys, zs]: [Range<usize>; 3] = std::array::from_fn(|axis| {
            let start = self.id[axis] * group[axis];
            start..global[axis].min(start + group[axis])
        });
        let rows = zs.flat_map(move |z| ys.clone().map(move |y| (y, z)));
        rows.map(move |(y, z)| (xs.clone(), y, z))
    }
}

/// A buffer that all work-items share, so it is read and written by element and hands out no
/// references. That work-items do not race is the promise made to [`launch`](crate::Queue::launch).
#[derive(Clone, Copy, Debug)]
pub struct HostSlice<'a, T> {
    start: *mut T,
    len: usize,
    launch: PhantomData<&'a ()>,
}

impl<T: Pod> HostSlice<'_, T> {
    /// The number of elements.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The element at `index`.
    #[inline]
    #[track_caller]
    pub fn get(&self, index: usize) -> T {
        // SAFETY: the element is in bounds and initialised, and the launch promised no race.
        unsafe { self.element(index).read_unaligned() }
    }

    /// Sets the element at `index`.
    #[inline]
    #[track_caller]
    pub fn set(&self, index: usize, value: T) {
        // SAFETY: the element is in bounds, and the launch promised no race.
        unsafe { self.element(index).write_unaligned(value) }
    }

    #[inline]
    #[track_caller]
    fn element(&self, index: usize) -> *mut T {
        let len = self.len;
        assert!(
            index < len,
            "index {index} is outside an argument of {len} elements"
        );
        self.start.wrapping_add(index)
    }

    #[track_caller]
    fn aligned(&self, index: usize) -> *mut T {
        let element = self.element(index);
        assert!(
            element.addr().is_multiple_of(size_of::<T>()),
            "the argument is not aligned for atomics"
        );
        element
    }
}

impl<'a> HostSlice<'a, u32> {
    /// The element at `index`, for work-items to update at once.
    #[inline]
    #[track_caller]
    pub fn atomic(&self, index: usize) -> &'a AtomicU32 {
        // SAFETY: the element is in bounds, aligned and valid for the call; the launch promised no
        // race with a plain access.
        unsafe { AtomicU32::from_ptr(self.aligned(index)) }
    }
}

/// The signals that a kernel was given. Stores release and loads acquire.
#[derive(Clone, Copy, Debug)]
pub struct HostSignals<'a, W>(HostSlice<'a, W>);

impl<W: Word> HostSignals<'_, W> {
    /// The signal at `index`, as `pq_load` gives it.
    #[track_caller]
    pub fn load(&self, index: usize) -> W {
        // SAFETY: the word is in bounds and aligned, and signals are only accessed atomically.
        W::truncate(unsafe { load_word(self.0.aligned(index).cast(), size_of::<W>()) })
    }

    /// Sets the signal at `index`, as `pq_store` does.
    #[track_caller]
    pub fn store(&self, index: usize, value: W) {
        // SAFETY: as for `load`.
        unsafe { store_word(self.0.aligned(index).cast(), size_of::<W>(), value.into()) }
    }
}
