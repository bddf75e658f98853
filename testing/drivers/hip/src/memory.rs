//! Allocations, copies and fills. Freeing waits for the whole device.

use simulated_engine::ffi::Out;
use simulated_engine::memory::{self, Location};
use simulated_engine::{Handle, Rows, Switch, Work, violation};

use crate::stream::enqueue;
use crate::*;

fn allocate(address: Out<usize>, len: usize, location: Location) -> Result {
    address.set(0);
    capture::check_allowed()?;
    if len > 0 {
        let owner = (location == Location::Device).then(device::current);
        address.set(
            memory::allocate(len, location, owner, None)
                .ok_or(OUT_OF_MEMORY)?
                .base,
        );
    }
    Ok(())
}

fn free(address: usize, on_device: bool) {
    if address == 0 {
        return;
    }
    check_side(address, on_device);
    device::current().drain();
    let allocation = memory::known(address, 0);
    if on_device {
        allocation.check_unused("freed");
    }
    memory::free(address);
}

/// It is a violation if `address` is not where the entry point's name says.
fn check_side(address: usize, on_device: bool) {
    let location = memory::find(address, 0).map(|allocation| allocation.location);
    if on_device != (location == Some(Location::Device)) {
        violation!(
            "{address:#x} is {}device memory",
            if on_device { "not " } else { "" }
        );
    }
}

#[unsafe(no_mangle)]
extern "C" fn hipMalloc(address: Out<usize>, len: usize) -> Code {
    call("hipMalloc", || allocate(address, len, Location::Device))
}

#[unsafe(no_mangle)]
extern "C" fn hipHostMalloc(address: Out<usize>, len: usize, flags: u32) -> Code {
    const COHERENT: u32 = 0x4000_0000;
    call("hipHostMalloc", || match flags & COHERENT {
        0 => allocate(address, len, Location::Pinned),
        _ if Switch::NoCoherentMemory.on() => Err(NOT_SUPPORTED),
        _ => allocate(address, len, Location::Coherent),
    })
}

#[unsafe(no_mangle)]
extern "C" fn hipHostGetDevicePointer(
    device_address: Out<usize>,
    address: usize,
    _flags: u32,
) -> Code {
    call("hipHostGetDevicePointer", || {
        memory::find(address, 0)
            .map(|_| device_address.set(address))
            .ok_or(INVALID_VALUE)
    })
}

#[unsafe(no_mangle)]
extern "C" fn hipPointerGetAttribute(value: Out<i32>, attribute: u32, address: usize) -> Code {
    const DEVICE_ORDINAL: u32 = 9;
    call("hipPointerGetAttribute", || {
        if attribute != DEVICE_ORDINAL {
            violation!("attribute {attribute} is not simulated");
        }
        let allocation = memory::find(address, 0).ok_or(INVALID_VALUE)?;
        value.set(device::ordinal_of(&allocation));
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn hipFree(address: usize) -> Code {
    release("hipFree", || free(address, true))
}

#[unsafe(no_mangle)]
extern "C" fn hipHostFree(address: usize) -> Code {
    release("hipHostFree", || free(address, false))
}

fn copy(to: usize, from: usize, len: usize, stream: Handle) -> Result {
    // SAFETY: `enqueue` finishes a copy of pageable memory before it returns, unless it is captured,
    // in which case HIP has the caller keep the memory for the graph.
    enqueue(stream, unsafe { Work::copy(to, from, len) })
}

fn copy_between(
    sides_on_device: [bool; 2],
    to: usize,
    from: usize,
    len: usize,
    stream: Handle,
) -> Result {
    check_side(from, sides_on_device[0]);
    check_side(to, sides_on_device[1]);
    copy(to, from, len, stream)
}

#[unsafe(no_mangle)]
extern "C" fn hipMemcpyAsync(
    to: usize,
    from: usize,
    len: usize,
    _kind: u32,
    stream: Handle,
) -> Code {
    call("hipMemcpyAsync", || copy(to, from, len, stream))
}

#[unsafe(no_mangle)]
extern "C" fn hipMemcpyHtoDAsync(to: usize, from: usize, len: usize, stream: Handle) -> Code {
    call("hipMemcpyHtoDAsync", || {
        copy_between([false, true], to, from, len, stream)
    })
}

#[unsafe(no_mangle)]
extern "C" fn hipMemcpyDtoHAsync(to: usize, from: usize, len: usize, stream: Handle) -> Code {
    call("hipMemcpyDtoHAsync", || {
        copy_between([true, false], to, from, len, stream)
    })
}

#[unsafe(no_mangle)]
extern "C" fn hipMemcpyDtoDAsync(to: usize, from: usize, len: usize, stream: Handle) -> Code {
    call("hipMemcpyDtoDAsync", || {
        copy_between([true, true], to, from, len, stream)
    })
}

#[unsafe(no_mangle)]
extern "C" fn hipMemcpy2DAsync(
    to: usize,
    to_pitch: usize,
    from: usize,
    from_pitch: usize,
    width: usize,
    rows: usize,
    _kind: u32,
    stream: Handle,
) -> Code {
    call("hipMemcpy2DAsync", || {
        if [to_pitch, from_pitch]
            .iter()
            .any(|pitch| !(width..=i32::MAX as usize).contains(pitch))
        {
            return Err(INVALID_PITCH_VALUE);
        }
        let (to, from) = (
            Rows {
                address: to,
                pitch: to_pitch,
            },
            Rows {
                address: from,
                pitch: from_pitch,
            },
        );
        // SAFETY: as in `copy`.
        enqueue(stream, unsafe { Work::copy_rows(to, from, width, rows) })
    })
}

fn fill(to: usize, pattern: &[u8], count: usize, stream: Handle) -> Result {
    enqueue(stream, Work::fill(to, pattern, count * pattern.len()))
}

#[unsafe(no_mangle)]
extern "C" fn hipMemsetD8Async(to: usize, value: u8, count: usize, stream: Handle) -> Code {
    call("hipMemsetD8Async", || fill(to, &[value], count, stream))
}

#[unsafe(no_mangle)]
extern "C" fn hipMemsetD16Async(to: usize, value: u16, count: usize, stream: Handle) -> Code {
    call("hipMemsetD16Async", || {
        fill(to, &value.to_ne_bytes(), count, stream)
    })
}

#[unsafe(no_mangle)]
extern "C" fn hipMemsetD32Async(to: usize, value: u32, count: usize, stream: Handle) -> Code {
    call("hipMemsetD32Async", || {
        fill(to, &value.to_ne_bytes(), count, stream)
    })
}
