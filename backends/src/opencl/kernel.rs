//! Kernels and their launches.

use std::ffi::{CString, c_void};
use std::ptr::null;
use std::sync::Arc;

use opencl_sys::{self as cl, cl_int, cl_mem, cl_uint};
use parking_lot::Mutex;
use polyqueue_frontend::Signature;

use super::context::{Context, Handle};
use super::program::Program;
use super::queue::Enqueue;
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
    signature: Option<Signature>,
    program: Arc<Program>,
}

struct Instance {
    handle: Handle,
    /// What each parameter was last set to.
    bound: Vec<Bound>,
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
        let kernel = Self {
            instances: Default::default(),
            name,
            signature,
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
        // NVIDIA gives 256 for any kernel, but one that requires a size was compiled for it.
        let required = kernel.signature.as_ref().and_then(|s| s.required_group);
        let required = required.map_or(1, |size| size.into_iter().fold(1, usize::saturating_mul));
        let device_limit = kernel.program.context.device.properties.max_group_size;
        let max_group_size =
            query::<usize>(about(cl::CL_KERNEL_WORK_GROUP_SIZE))?.max(required.min(device_limit));
        let mut local_memory = query::<u64>(about(cl::CL_KERNEL_LOCAL_MEM_SIZE))? as usize;
        if let Some(declared) = kernel.signature.as_ref().map(|s| s.local_memory)
            && local_memory == 2 * declared
            && (kernel.program.context.workarounds).has(Workaround::DeclaredLocalMemory)
        {
            local_memory = declared;
        }
        *kernel.instances[0].lock() = Some(first);
        Ok(Some(Kernel {
            max_group_size,
            local_memory,
            object: Owned::new(kernel),
        }))
    }

    fn instantiate(&self) -> Result<Instance, Called<cl_int>> {
        let Handle { cl, raw, .. } = self.program.handle;
        // SAFETY: the program is built, and the new kernel is ours.
        let handle = unsafe {
            let kernel = create(|status| cl.create_kernel(raw, self.name.as_ptr(), status))?;
            Handle::new(cl, kernel, Core::release_kernel)
        };
        let bound = Vec::new();
        Ok(Instance { handle, bound })
    }

    /// # Safety
    /// As for `Queue::submit`, and `next` holds live handles.
    pub unsafe fn launch(&self, next: Enqueue, geometry: &Geometry, args: &[Arg]) -> Result<()> {
        let free = self.instances.iter().find_map(Mutex::try_lock);
        let mut slot = free.unwrap_or_else(|| self.instances[0].lock());
        let instance = match &mut *slot {
            Some(instance) => instance,
            unmade => unmade.insert(self.instantiate()?),
        };

        let context = &*self.program.context;
        // A kernel does not keep its arguments alive, but an enqueued launch does.
        let mut sub_buffers = Vec::new();
        // SAFETY: the caller vouches that the arguments match, and are alive.
        unsafe {
            match &self.signature {
                Some(signature) => instance.set_portable(context, signature, geometry, args)?,
                None => instance.set_native(context, args, &mut sub_buffers)?,
            }
        }
        let mut global = geometry.groups();
        for (items, group) in global.iter_mut().zip(geometry.group) {
            *items = items.checked_mul(group).ok_or_else(|| {
                Error::new(ErrorKind::Unsupported, "the grid is too large for OpenCL")
            })?;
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
    /// Sets the declared parameters, and the hidden ones that `Unit::opencl` adds.
    unsafe fn set_portable(
        &mut self,
        context: &Context,
        signature: &Signature,
        geometry: &Geometry,
        args: &[Arg],
    ) -> Result<()> {
        let mut hidden = args.len();
        for (index, (arg, param)) in args.iter().zip(&signature.params).enumerate() {
            // SAFETY: the caller vouches for the argument.
            let set = unsafe { self.set(context, index, arg) };
            let offset = match (*arg, set) {
                (Arg::Value(bytes), Err(_))
                    if param.ty.unpadded_size < bytes.len()
                        && context.workarounds.has(Workaround::UnpaddedStructSize) =>
                {
                    self.set_bytes(index, &bytes[..param.ty.unpadded_size])?;
                    continue;
                }
                (_, Err(error)) => return Err(error),
                (Arg::Value(_) | Arg::Local(_), _) => continue,
                (Arg::Buffer(place, _), _) => place.offset as u64,
                (Arg::Null | Arg::Signal(..), _) => 0,
            };
            self.set_bytes(hidden, &offset.to_ne_bytes())?;
            hidden += 1;
        }
        if !signature.observes_groups {
            let [x, y, z] = geometry.global.map(|items| items as u64);
            self.set_bytes(hidden, [x, y, z, 0].map(u64::to_ne_bytes).as_flattened())?;
        }
        Ok(())
    }

    /// Sets the parameters of a kernel that knows no offsets, so that a slice needs a sub-buffer.
    unsafe fn set_native(
        &mut self,
        context: &Context,
        args: &[Arg],
        sub_buffers: &mut Vec<Handle>,
    ) -> Result<()> {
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
        Ok(())
    }

    /// Sets one parameter. A buffer's offset is left to the caller.
    #[inline]
    unsafe fn set(&mut self, context: &Context, index: usize, arg: &Arg) -> Result<()> {
        // SAFETY: the caller vouches that the argument is alive and suits the parameter.
        unsafe {
            match *arg {
                Arg::Value(bytes) => self.set_bytes(index, bytes),
                Arg::Buffer(Place { memory, .. }, _) => {
                    self.set_buffer(index, Bound::Memory(memory.id), memory.handle as cl_mem)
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
    let (cl, origin, align) = (context.cl, place.offset, context.device.sub_buffer_align);
    if !origin.is_multiple_of(align) {
        let message = format!(
            "a slice for a SPIR-V kernel must start at a multiple of {align} bytes, not at {origin}"
        );
        return Err(Error::new(ErrorKind::Unsupported, message));
    }
    let region = cl::cl_buffer_region { origin, size };
    let (parent, kind) = (
        place.memory.handle as cl_mem,
        cl::CL_BUFFER_CREATE_TYPE_REGION,
    );
    // SAFETY: the caller vouches for the range, and the new buffer is ours.
    unsafe {
        let region = (&raw const region).cast();
        let raw = create(|status| cl.create_sub_buffer(parent, 0, kind, region, status))?;
        Ok(Handle::new(cl, raw, Core::release_buffer))
    }
}
