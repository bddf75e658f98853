//! Unified shared memory and transfers.

use simulated_engine::ffi::{In, Out};
use simulated_engine::memory::{self, Location};
use simulated_engine::{Handle, Rows, Switch, Work, handles};

use crate::device::MAX_FILL_PATTERN;
use crate::driver::{Context, check_gpu};
use crate::list::{self, Events, append};
use crate::*;

const PAGE: usize = 4096;

fn allocate(
    context: Handle,
    description: &Header,
    len: usize,
    align: usize,
    location: Location,
) -> Result<usize> {
    const RELAXED_ALLOCATION_LIMITS: [u32; 2] = [0x1_0016, 0x2_0001];
    let mut chain = std::iter::successors(description.next, |header| header.next);
    let relaxed = chain.any(|header| RELAXED_ALLOCATION_LIMITS.contains(&header.stype));
    if len == 0 || len > memory::max_allocation() && !relaxed {
        return Err(UNSUPPORTED_SIZE);
    }
    if align > PAGE || align != 0 && !align.is_power_of_two() {
        return Err(UNSUPPORTED_ALIGNMENT);
    }
    let engine = &handles::get::<Context>(context).0;
    match memory::allocate(len, location, Some(engine), Some(context)) {
        Some(allocation) => Ok(allocation.base),
        None if location == Location::Device => Err(OUT_OF_DEVICE_MEMORY),
        None => Err(OUT_OF_HOST_MEMORY),
    }
}

pub(crate) extern "C" fn zeMemAllocDevice(
    context: Handle,
    description: &Header,
    len: usize,
    align: usize,
    device: Handle,
    address: Out<usize>,
) -> Code {
    const DEVICE_MEM_ALLOC_DESC: u32 = 0x15;
    call("zeMemAllocDevice", || {
        description.expect(DEVICE_MEM_ALLOC_DESC);
        check_gpu(device);
        address.set(allocate(
            context,
            description,
            len,
            align,
            Location::Device,
        )?);
        Ok(())
    })
}

pub(crate) extern "C" fn zeMemAllocHost(
    context: Handle,
    description: &Header,
    len: usize,
    align: usize,
    address: Out<usize>,
) -> Code {
    const HOST_MEM_ALLOC_DESC: u32 = 0x16;
    call("zeMemAllocHost", || {
        description.expect(HOST_MEM_ALLOC_DESC);
        let location = if Switch::NoCoherentMemory.on() {
            Location::Pinned
        } else {
            Location::Coherent
        };
        address.set(allocate(context, description, len, align, location)?);
        Ok(())
    })
}

pub(crate) extern "C" fn zeMemFree(context: Handle, address: usize) -> Code {
    release("zeMemFree", || {
        memory::free_unused(address, &handles::get::<Context>(context).0)
    })
}

pub(crate) extern "C" fn zeMemGetAddressRange(
    context: Handle,
    address: usize,
    base: Out<usize>,
    len: Out<usize>,
) -> Code {
    call("zeMemGetAddressRange", || {
        let context = &handles::get::<Context>(context).0;
        let allocation = memory::find(address, 0).filter(|own| own.is_of(context));
        let allocation = allocation.ok_or(INVALID_ARGUMENT)?;
        base.offer(allocation.base);
        len.offer(allocation.len);
        Ok(())
    })
}

pub(crate) extern "C" fn zeContextMakeMemoryResident(
    context: Handle,
    _device: Handle,
    address: usize,
    len: usize,
) -> Code {
    call("zeContextMakeMemoryResident", || {
        memory::known(address, len).check_usable_in(&handles::get::<Context>(context).0);
        Ok(())
    })
}

/// Whether Intel's driver, with its default limits, would do this copy on the CPU.
fn is_small(to: usize, from: usize, len: usize) -> bool {
    let location = |address| memory::find(address, len).map(|allocation| allocation.location);
    let limit = match (location(to), location(from)) {
        (Some(Location::Device), Some(Location::Device)) => 0,
        (Some(Location::Device), None) => 4 << 20,
        (Some(Location::Device), Some(_)) => 50 << 10,
        (None, Some(Location::Device)) => 1 << 10,
        (Some(_), Some(Location::Device)) => 128,
        _ => 0,
    };
    len <= limit
}

pub(crate) extern "C" fn zeCommandListAppendMemoryCopy(
    list: Handle,
    to: usize,
    from: usize,
    len: usize,
    signal: Handle,
    count: u32,
    waits: In<Handle>,
) -> Code {
    call("zeCommandListAppendMemoryCopy", || {
        let events = Events(signal, count, waits);
        if Switch::CpuCopies.on() && is_small(to, from, len) && !events.is_blocked() {
            list::drain(list);
        }
        // SAFETY: Level Zero has the caller keep both sides until the command has ended.
        append(list, unsafe { Work::copy(to, from, len) }, events)
    })
}

#[repr(C)]
pub(crate) struct Region {
    origin: [u32; 3],
    extent: [u32; 3],
}

pub(crate) extern "C" fn zeCommandListAppendMemoryCopyRegion(
    list: Handle,
    to: usize,
    to_region: &Region,
    to_pitch: u32,
    _to_slice_pitch: u32,
    from: usize,
    from_region: &Region,
    from_pitch: u32,
    _from_slice_pitch: u32,
    signal: Handle,
    count: u32,
    waits: In<Handle>,
) -> Code {
    call("zeCommandListAppendMemoryCopyRegion", || {
        let [width, rows, depth] = to_region.extent.map(|extent| extent as usize);
        if to_region.extent != from_region.extent {
            return Err(INVALID_ARGUMENT);
        }
        if depth > 1 || to_region.origin[2] != 0 || from_region.origin[2] != 0 {
            return Err(UNSUPPORTED_FEATURE);
        }
        let side = |base: usize, region: &Region, pitch: u32| {
            let ([x, y, _], pitch) = (region.origin.map(|at| at as usize), pitch as usize);
            Rows {
                address: base + y * pitch + x,
                pitch,
            }
        };
        let (to, from) = (
            side(to, to_region, to_pitch),
            side(from, from_region, from_pitch),
        );
        // SAFETY: Level Zero has the caller keep both sides until the command has ended.
        let work = unsafe { Work::copy_rows(to, from, width, rows) };
        append(list, work, Events(signal, count, waits))
    })
}

pub(crate) extern "C" fn zeCommandListAppendMemoryFill(
    list: Handle,
    to: usize,
    pattern: In<u8>,
    pattern_len: usize,
    len: usize,
    signal: Handle,
    count: u32,
    waits: In<Handle>,
) -> Code {
    call("zeCommandListAppendMemoryFill", || {
        if !pattern_len.is_power_of_two() || pattern_len > MAX_FILL_PATTERN {
            return Err(INVALID_SIZE);
        }
        list::keep_pattern(list)?;
        append(
            list,
            Work::fill(to, pattern.slice(pattern_len), len),
            Events(signal, count, waits),
        )
    })
}
