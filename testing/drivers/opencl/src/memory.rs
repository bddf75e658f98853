//! Buffers, their mappings, and shared virtual memory.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use parking_lot::Mutex;
use simulated_engine::ffi::{In, Out};
use simulated_engine::memory::{self, Location};
use simulated_engine::{self as engine, Handle, Ref, Switch, Work, handles, violation};

use crate::platform::{BASE_ALIGN, Context};
use crate::queue::{Events, enqueue};
use crate::*;

const MAP_READ: usize = 1;
const MEM_USE_HOST_PTR: usize = 1 << 3;
const MEM_ALLOC_HOST_PTR: usize = 1 << 4;
const MEM_COPY_HOST_PTR: usize = 1 << 5;
const MEM_SVM_FINE_GRAIN_BUFFER: usize = 1 << 10;
const MEM_SVM_ATOMICS: usize = 1 << 11;
const MEM_ALLOW_UNRESTRICTED_SIZE_INTEL: usize = 1 << 23;

pub(crate) struct Buffer {
    /// 0 if `lazy-buffers` let it be made without memory.
    pub address: usize,
    len: usize,
    pub context: Arc<engine::Context>,
    /// The handle of its context, and its flags. A sub-buffer inherits both.
    made_with: (Handle, usize),
    parent: Option<Ref<Buffer>>,
}

/// The address of each buffer that is mapped, and whether that is for writing.
static MAPS: Mutex<Vec<(usize, bool)>> = Mutex::new(Vec::new());

/// A program whose unmap was refused can do no better than release the buffer.
static REFUSED_AN_UNMAP: AtomicBool = AtomicBool::new(false);

pub(crate) fn check_not_mapped_for_writing(buffer_address: usize) {
    if MAPS.lock().contains(&(buffer_address, true)) {
        violation!("a buffer is used while it is mapped for writing");
    }
}

/// Ends one mapping of a buffer, if it has any. Returns whether that was for writing.
fn unmap(buffer: &Buffer) -> Option<bool> {
    let mut maps = MAPS.lock();
    let index: usize = maps.iter().position(|map| map.0 == buffer.address)?;
    Some(maps.swap_remove(index).1)
}

/// The address of `len` bytes of a buffer.
pub(crate) fn locate(buffer: Handle, offset: usize, len: usize) -> Result<usize> {
    let buffer = handles::get::<Buffer>(buffer);
    check_not_mapped_for_writing(buffer.address);
    let reached = if Switch::WrapOffsets.on() {
        offset as u32 as usize
    } else {
        offset
    };
    match offset.checked_add(len) {
        _ if buffer.address == 0 => Err(MEM_OBJECT_ALLOCATION_FAILURE),
        Some(end) if len > 0 && end <= buffer.len => Ok(buffer.address + reached),
        _ => Err(INVALID_VALUE),
    }
}

fn register(
    address: usize,
    len: usize,
    context: &Arc<engine::Context>,
    made_with: (Handle, usize),
    parent: Option<Ref<Buffer>>,
) -> Handle {
    let buffer = Buffer {
        address,
        len,
        context: context.clone(),
        made_with,
        parent,
    };
    handles::create(buffer, Some(context), None).handle()
}

fn release_buffer(buffer: &Ref<Buffer>) {
    if !buffer.release() {
        return;
    }
    if let Some(parent) = &buffer.parent {
        return release_buffer(parent);
    }
    if unmap(buffer).is_some() && !buffer.context.is_lost() && !REFUSED_AN_UNMAP.load(SeqCst) {
        violation!("a buffer is released while it is mapped");
    }
    if Switch::FreeDrains.on() {
        buffer.context.drain();
    }
    if buffer.address != 0 {
        memory::free(buffer.address);
    }
}

#[unsafe(no_mangle)]
extern "C" fn clCreateBuffer(
    context: Handle,
    flags: usize,
    len: usize,
    _host: usize,
    status: Out<Code>,
) -> Handle {
    create("clCreateBuffer", status, || {
        let made_with = (context, flags);
        let context = &handles::get::<Context>(context).engine;
        let forced = flags & MEM_ALLOW_UNRESTRICTED_SIZE_INTEL != 0;
        if len == 0 || len > memory::max_allocation() && !forced {
            return Err(INVALID_BUFFER_SIZE);
        }
        if flags & (MEM_USE_HOST_PTR | MEM_COPY_HOST_PTR) != 0 {
            violation!("the simulation has no buffers made from a host pointer");
        }
        let location = match flags & MEM_ALLOC_HOST_PTR {
            0 => Location::Device,
            _ => Location::Pinned,
        };
        let allocation = memory::allocate(len, location, Some(context), None);
        let address = match allocation {
            Some(allocation) => allocation.base,
            None if Switch::LazyBuffers.on() => 0,
            None => return Err(MEM_OBJECT_ALLOCATION_FAILURE),
        };
        Ok(register(address, len, context, made_with, None))
    })
}

#[unsafe(no_mangle)]
extern "C" fn clCreateSubBuffer(
    buffer: Handle,
    _flags: usize,
    _kind: u32,
    &[origin, len]: &[usize; 2],
    status: Out<Code>,
) -> Handle {
    create("clCreateSubBuffer", status, || {
        let parent = handles::get::<Buffer>(buffer);
        let address = match parent.address {
            0 => 0,
            _ => locate(buffer, origin, len)?,
        };
        if !origin.is_multiple_of(BASE_ALIGN) {
            return Err(MISALIGNED_SUB_BUFFER_OFFSET);
        }
        parent.retain();
        Ok(register(
            address,
            len,
            &parent.context,
            parent.made_with,
            Some(parent.clone()),
        ))
    })
}

#[unsafe(no_mangle)]
extern "C" fn clGetMemObjectInfo(
    buffer: Handle,
    name: u32,
    capacity: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> Code {
    const TYPE: u32 = 0x1100;
    const FLAGS: u32 = 0x1101;
    const SIZE: u32 = 0x1102;
    const CONTEXT: u32 = 0x1106;
    const ASSOCIATED_MEMOBJECT: u32 = 0x1107;
    const OFFSET: u32 = 0x1108;
    const OBJECT_BUFFER: u32 = 0x10f0;
    call("clGetMemObjectInfo", || {
        let buffer = handles::get::<Buffer>(buffer);
        let ((context, flags), parent) = (buffer.made_with, buffer.parent.as_ref());
        let bytes = match name {
            TYPE => uint(OBJECT_BUFFER),
            FLAGS => ulong(flags),
            SIZE => ulong(buffer.len),
            CONTEXT => ulong(context),
            ASSOCIATED_MEMOBJECT => ulong(parent.map_or(0, Ref::handle)),
            OFFSET => ulong(parent.map_or(0, |parent| buffer.address - parent.address)),
            _ => return Err(INVALID_VALUE),
        };
        answer(&bytes, capacity, value, size)
    })
}

#[unsafe(no_mangle)]
extern "C" fn clRetainMemObject(buffer: Handle) -> Code {
    retain::<Buffer>("clRetainMemObject", buffer)
}

#[unsafe(no_mangle)]
extern "C" fn clReleaseMemObject(buffer: Handle) -> Code {
    release("clReleaseMemObject", || {
        release_buffer(&handles::get(buffer))
    })
}

#[unsafe(no_mangle)]
extern "C" fn clEnqueueMigrateMemObjects(
    queue: Handle,
    buffer_count: u32,
    buffers: In<Handle>,
    _flags: usize,
    count: u32,
    waits: In<Handle>,
    event: Out<Handle>,
) -> Code {
    call("clEnqueueMigrateMemObjects", || {
        let mut work = Work::default();
        for &buffer in buffers.slice(buffer_count as usize) {
            locate(buffer, 0, 1)?;
            work = work.using(&handles::get::<Buffer>(buffer));
        }
        enqueue(queue, work, false, Events(count, waits, event))
    })
}

#[unsafe(no_mangle)]
extern "C" fn clSVMAlloc(context: Handle, flags: usize, len: usize, _align: u32) -> usize {
    let mut address = 0;
    call("clSVMAlloc", || {
        let context = handles::get::<Context>(context);
        let fine = flags & (MEM_SVM_FINE_GRAIN_BUFFER | MEM_SVM_ATOMICS);
        let location = match fine {
            _ if len == 0 || len > memory::max_allocation() => return Ok(()),
            0 => Location::Device,
            _ if Switch::NoCoherentMemory.on() || fine == MEM_SVM_ATOMICS => return Ok(()),
            MEM_SVM_FINE_GRAIN_BUFFER => Location::Pinned,
            _ => Location::Coherent,
        };
        address =
            memory::allocate(len, location, Some(&context.engine), None).map_or(0, |a| a.base);
        Ok(())
    });
    address
}

#[unsafe(no_mangle)]
extern "C" fn clSVMFree(context: Handle, address: usize) {
    release("clSVMFree", || {
        let context = &handles::get::<Context>(context).engine;
        if address != 0 {
            memory::free_unused(address, context);
        }
    });
}

#[unsafe(no_mangle)]
extern "C" fn clEnqueueMapBuffer(
    queue: Handle,
    buffer: Handle,
    blocking: u32,
    flags: usize,
    offset: usize,
    len: usize,
    count: u32,
    waits: In<Handle>,
    event: Out<Handle>,
    status: Out<Code>,
) -> usize {
    create("clEnqueueMapBuffer", status, || {
        let (address, buffer) = (locate(buffer, offset, len)?, handles::get::<Buffer>(buffer));
        let work = Work::default().using(&buffer);
        enqueue(queue, work, blocking != 0, Events(count, waits, event))?;
        MAPS.lock().push((buffer.address, flags != MAP_READ));
        Ok(address)
    })
}

#[unsafe(no_mangle)]
extern "C" fn clEnqueueUnmapMemObject(
    queue: Handle,
    buffer: Handle,
    address: usize,
    count: u32,
    waits: In<Handle>,
    event: Out<Handle>,
) -> Code {
    let code: Code = call("clEnqueueUnmapMemObject", || {
        let buffer = handles::get::<Buffer>(buffer);
        let Some(was_written) = unmap(&buffer) else {
            violation!("{buffer} is not mapped");
        };
        let allocation = memory::known(address, 0);
        if allocation.location == Location::Pinned && was_written {
            allocation.check_unused("unmapped");
        }
        enqueue(
            queue,
            Work::default().using(&buffer),
            false,
            Events(count, waits, event),
        )
    });
    REFUSED_AN_UNMAP.fetch_or(code != 0, SeqCst);
    code
}
