//! Kernels and their launches.

use std::ffi::{CString, c_void};
use std::ptr::null;
use std::sync::Arc;

use opencl_sys::{self as cl, cl_int, cl_mem, cl_uint};
use parking_lot::{Mutex, MutexGuard};
use polyqueue_frontend::{KernelLayout, Signature, Type};

use super::buffer::Buffer;
use super::context::{Context, Handle};
use super::enqueue::Enqueue;
use super::program::Program;
use super::properties::Driver;
use super::status::{create, query};
use super::sys::Core;
use crate::table::Called;
use crate::{Arg, Error, ErrorKind, Geometry, Kernel, Owned, Place, Result, Workaround};

/// How many threads can launch one kernel at once before one waits for another.
const INSTANCES: usize = 16;

/// A `cl_kernel` holds its arguments, so each thread that is launching needs its own.
pub(super) struct OpenClKernel {
    /// Made when all earlier ones are in use. One is locked from setting arguments to enqueueing.
    instances: [Mutex<Option<Instance>>; INSTANCES],
    name: CString,
    /// `None` for a native kernel.
    portable: Option<(Signature, KernelLayout)>,
    program: Arc<Program>,
}

struct Instance {
    handle: Handle,
    /// What each parameter was last set to.
    bound: Vec<Bound>,
    hidden: Hidden,
}

/// The last parameter of a portable kernel.
struct Hidden {
    words: Box<[u64]>,
    /// Whether the driver has these values.
    is_set: bool,
}

impl Hidden {
    #[inline(always)]
    fn put(&mut self, word: usize, value: usize) {
        if self.words[word] != value as u64 {
            (self.words[word], self.is_set) = (value as u64, false);
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Bound {
    Unknown,
    /// A `Memory::id`. A freed buffer's handle may come back as another buffer.
    Memory(u64),
    /// A value of this length, padded with zeros.
    Bytes(usize, [u8; 32]),
    Local(usize),
}

impl OpenClKernel {
    pub fn load(
        program: Arc<Program>,
        name: CString,
        signature: Option<Signature>,
    ) -> Result<Option<Kernel>> {
        let layout = |own: &Signature| KernelLayout::new(own, program.context.device.dialect);
        let kernel = Self {
            instances: Default::default(),
            name,
            portable: signature.as_ref().map(|own| (own.clone(), layout(own))),
            program,
        };
        let first = match kernel.instantiate() {
            Err(refusal) if refusal.value == cl::CL_INVALID_KERNEL_NAME => return Ok(None),
            made => made?,
        };
        let (Handle { cl, raw, .. }, device) = (&first.handle, kernel.program.context.device.id);
        let about = |name| {
            // SAFETY: the kernel is alive, and a query passes a buffer of the stated size.
            move |room, value, size| unsafe {
                cl.get_kernel_group_info(*raw, device, name, room, value, size)
            }
        };
        let context = &kernel.program.context;
        let mut max_group_size: usize = query(about(cl::CL_KERNEL_WORK_GROUP_SIZE))?;
        if let Some(required) = signature.as_ref().and_then(|s| s.required_group)
            && context.device.understates_groups
            && context.workarounds.has(Workaround::RequiredGroupFits)
        {
            let required: usize = required.into_iter().fold(1, usize::saturating_mul);
            let device_limit = context.device.properties.max_group_size;
            max_group_size = max_group_size.max(required.min(device_limit));
        }
        let mut local_memory = query::<u64>(about(cl::CL_KERNEL_LOCAL_MEM_SIZE))? as usize;
        if let Some(declared) = signature.as_ref().map(|s| s.local_memory)
            && (local_memory == 2 * declared || context.device.driver == Driver::Nvidia)
            && context.workarounds.has(Workaround::DeclaredLocalMemory)
        {
            local_memory = local_memory.min(declared);
        }
        *kernel.instances[0].lock() = Some(first);
        Ok(Some(Kernel {
            max_group_size,
            local_memory,
            object: Owned::new(kernel),
        }))
    }

    #[cold]
    fn instantiate(&self) -> Result<Instance, Called<cl_int>> {
        let Handle { cl, raw, .. } = self.program.handle;
        // SAFETY: the program is built, and the new kernel is ours.
        let handle = unsafe {
            let kernel = create(|status| cl.create_kernel(raw, self.name.as_ptr(), status))?;
            Handle::new(cl, kernel, Core::release_kernel)
        };
        let words: usize = self.portable.as_ref().map_or(0, |(_, layout)| layout.words);
        Ok(Instance {
            handle,
            bound: Vec::new(),
            hidden: Hidden {
                words: vec![0; words].into(),
                is_set: words == 0,
            },
        })
    }

    #[cold]
    fn lock_another(&self) -> MutexGuard<'_, Option<Instance>> {
        let free = self.instances[1..].iter().find_map(Mutex::try_lock);
        free.unwrap_or_else(|| self.instances[0].lock())
    }

    /// # Safety
    /// As for `Queue::submit`, and `next` holds live handles.
    #[inline(always)]
    pub unsafe fn launch(&self, next: Enqueue, geometry: &Geometry, args: &[Arg]) -> Result<()> {
        let mut slot = (self.instances[0].try_lock()).unwrap_or_else(|| self.lock_another());
        let instance = match &mut *slot {
            Some(instance) => instance,
            unmade => unmade.insert(self.instantiate()?),
        };

        let context = &*self.program.context;
        // A kernel does not keep its arguments alive, but an enqueued launch does.
        let _sub_buffers: Vec<Handle>;
        // SAFETY: the caller vouches that the arguments match, and are alive.
        unsafe {
            match &self.portable {
                Some(portable) => instance.set_portable(context, portable, geometry, args)?,
                None => _sub_buffers = instance.set_native(context, args)?,
            }
        }
        let mut global = geometry.groups();
        for (axis, items) in global.iter_mut().enumerate() {
            let padded = items.checked_mul(geometry.group[axis]);
            *items = (padded.filter(|items| *items <= context.device.max_items))
                .ok_or_else(|| geometry.too_long(axis, context.device.max_items))?;
        }
        // SAFETY: every argument is set, and both sizes have three axes.
        unsafe {
            context.cl.enqueue_kernel(
                next.queue,
                instance.handle.raw,
                geometry.dimensions,
                null(),
                global.as_ptr(),
                geometry.group.as_ptr(),
                next.count,
                next.waits,
                next.event,
            )
        }
        .check()
    }
}

impl Instance {
    /// Sets the declared parameters, and the hidden one that `Unit::opencl` adds.
    #[inline(always)]
    unsafe fn set_portable(
        &mut self,
        context: &Context,
        (signature, layout): &(Signature, KernelLayout),
        geometry: &Geometry,
        args: &[Arg],
    ) -> Result<()> {
        if let Some(first) = layout.size_word {
            for (axis, items) in geometry.global.into_iter().enumerate() {
                self.hidden.put(first + axis, items);
            }
        }
        for (index, (arg, &word)) in args.iter().zip(&layout.offset_words).enumerate() {
            // No `match`, since a jump through a table is slow in code that the driver keeps cold.
            if let (Arg::Buffer(place, _), Some(word)) = (*arg, word) {
                self.hidden.put(word, place.offset);
                let bound: Option<&Bound> = self.bound.get(index);
                if matches!(bound, Some(Bound::Memory(id)) if *id == place.memory.id) {
                    continue;
                }
            } else if let Some(word) = word {
                self.hidden.put(word, 0);
            }
            // SAFETY: the caller vouches for the argument.
            unsafe { self.set_declared(context, index, arg, &signature.params[index].ty) }?;
        }
        if !self.hidden.is_set {
            let (Handle { cl, raw, .. }, words) = (&self.handle, &*self.hidden.words);
            let (index, bytes) = (args.len() as cl_uint, size_of_val(words));
            // SAFETY: the driver copies exactly these bytes.
            unsafe { cl.set_kernel_arg(*raw, index, bytes, words.as_ptr().cast()) }.check()?;
            self.hidden.is_set = true;
        }
        Ok(())
    }

    #[inline(never)]
    unsafe fn set_declared(
        &mut self,
        context: &Context,
        index: usize,
        arg: &Arg,
        ty: &Type,
    ) -> Result<()> {
        // SAFETY: the caller vouches for the argument.
        match (*arg, unsafe { self.set(context, index, arg) }) {
            (Arg::Value(bytes), Err(_))
                if ty.unpadded_size < bytes.len()
                    && context.workarounds.has(Workaround::UnpaddedStructSize) =>
            {
                self.set_bytes(index, &bytes[..ty.unpadded_size])
            }
            (_, set) => set,
        }
    }

    /// Sets the parameters of a kernel that knows no offsets, so that a slice needs a sub-buffer.
    #[inline(never)]
    unsafe fn set_native(&mut self, context: &Context, args: &[Arg]) -> Result<Vec<Handle>> {
        let mut sub_buffers: Vec<Handle> = Vec::new();
        for (index, arg) in args.iter().enumerate() {
            // SAFETY: the caller vouches for the argument.
            unsafe {
                match *arg {
                    Arg::Buffer(place, len) if place.offset != 0 => {
                        let slice = sub_buffer(context, place, len)?;
                        self.set_buffer(index, Bound::Unknown, slice.raw)?;
                        sub_buffers.push(slice);
                    }
                    _ => self.set(context, index, arg)?,
                }
            }
        }
        Ok(sub_buffers)
    }

    /// Sets one parameter. A buffer's offset is left to the caller.
    #[inline]
    unsafe fn set(&mut self, context: &Context, index: usize, arg: &Arg) -> Result<()> {
        // SAFETY: the caller vouches that the argument is alive and suits the parameter.
        unsafe {
            match *arg {
                Arg::Value(bytes) => self.set_bytes(index, bytes),
                Arg::Buffer(Place { memory, .. }, _) => {
                    let whole: &Option<Handle> = &memory.owner.get::<Buffer>().for_kernels;
                    let raw = whole.as_ref().map_or(memory.handle as cl_mem, |w| w.raw);
                    self.set_buffer(index, Bound::Memory(memory.id), raw)
                }
                Arg::Null => self.set_buffer(index, Bound::Unknown, std::ptr::null_mut()),
                Arg::Local(bytes) => self.set_raw(index, Bound::Local(bytes), bytes, null()),
                Arg::Signal(place, _) => {
                    let svm = context.device.svm.ok_or_else(|| {
                        Error::new(ErrorKind::Unsupported, "the device has no kernel signals")
                    })?;
                    let pointer = place.memory.pointer.as_ptr().add(place.offset).cast();
                    *self.slot(index) = Bound::Unknown;
                    (svm.set_kernel_arg(self.handle.raw, index as cl_uint, pointer)).check()
                }
            }
        }
    }

    #[inline(always)]
    fn set_bytes(&mut self, index: usize, bytes: &[u8]) -> Result<()> {
        let mut padded: [u8; 32] = [0; _];
        let bound = match padded.get_mut(..bytes.len()) {
            Some(start) => {
                start.copy_from_slice(bytes);
                Bound::Bytes(bytes.len(), padded)
            }
            None => Bound::Unknown,
        };
        // SAFETY: the driver copies exactly these bytes.
        unsafe { self.set_raw(index, bound, bytes.len(), bytes.as_ptr().cast()) }
    }

    #[inline]
    unsafe fn set_buffer(&mut self, index: usize, bound: Bound, buffer: cl_mem) -> Result<()> {
        // SAFETY: the caller vouches that the buffer is alive, or null.
        unsafe {
            self.set_raw(
                index,
                bound,
                size_of::<cl_mem>(),
                (&raw const buffer).cast(),
            )
        }
    }

    #[inline(always)]
    unsafe fn set_raw(
        &mut self,
        index: usize,
        bound: Bound,
        size: usize,
        value: *const c_void,
    ) -> Result<()> {
        let Handle { cl, raw, .. } = self.handle;
        let slot = self.slot(index);
        if bound == Bound::Unknown || *slot != bound {
            *slot = Bound::Unknown;
            // SAFETY: the caller vouches for the value, and `&mut self` keeps other threads out.
            unsafe { cl.set_kernel_arg(raw, index as cl_uint, size, value) }.check()?;
            *slot = bound;
        }
        Ok(())
    }

    #[inline]
    fn slot(&mut self, index: usize) -> &mut Bound {
        if index >= self.bound.len() {
            self.bound.resize(index + 1, Bound::Unknown);
        }
        &mut self.bound[index]
    }
}

/// # Safety
/// The range is alive and within bounds.
unsafe fn sub_buffer(context: &Context, place: Place<'_>, size: usize) -> Result<Handle> {
    let (origin, align) = (place.offset, context.device.sub_buffer_align);
    if !origin.is_multiple_of(align) {
        let message = format!(
            "a slice for a SPIR-V kernel must start at a multiple of {align} bytes, not at {origin}"
        );
        return Err(Error::new(ErrorKind::Unsupported, message));
    }
    // SAFETY: the caller's promise is the same.
    unsafe { context.sub_buffer(place.memory.handle as cl_mem, origin, size) }
}
