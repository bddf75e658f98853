//! Devices, and the one that is current on each thread.

use std::cell::Cell;
use std::sync::{Arc, LazyLock};

use simulated_engine::ffi::{Out, c_array, c_bytes};
use simulated_engine::{self as engine, Context, Switch, identity, memory};

use crate::entry::{MAX_BLOCK, MAX_GRID, SHARED_MEMORY};
use crate::*;

/// HIP 7.2.
const VERSION: i32 = 70_200_000;
const ARCHITECTURE: &str = "gfx1201";

static DEVICES: LazyLock<Vec<Arc<Context>>> =
    LazyLock::new(|| (0..count().max(1)).map(|_| Arc::default()).collect());

thread_local! {
    static CURRENT: Cell<usize> = const { Cell::new(0) };
}

fn count() -> usize {
    Switch::Devices.number().unwrap_or(1)
}

pub(crate) fn current() -> &'static Arc<Context> {
    &DEVICES[CURRENT.get()]
}

/// Memory that every device can use counts as the first one's.
pub(crate) fn ordinal_of(allocation: &engine::Ref<memory::Allocation>) -> i32 {
    let owner = DEVICES.iter().position(|device| allocation.is_of(device));
    owner.unwrap_or(0) as i32
}

fn index(device: i32) -> Result<usize> {
    usize::try_from(device)
        .ok()
        .filter(|&index| index < count())
        .ok_or(INVALID_DEVICE)
}

fn name(device: i32) -> Result<String> {
    Ok(format!("simulated HIP GPU {}", index(device)?))
}

fn check_any() -> Result {
    if engine::initializing() || count() == 0 {
        Err(NO_DEVICE)
    } else {
        Ok(())
    }
}

#[unsafe(no_mangle)]
extern "C" fn hipInit(_flags: u32) -> Code {
    query("hipInit", check_any)
}

#[unsafe(no_mangle)]
extern "C" fn hipRuntimeGetVersion(version: Out<i32>) -> Code {
    query("hipRuntimeGetVersion", || {
        version.set(VERSION);
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn hipGetDeviceCount(found: Out<i32>) -> Code {
    query("hipGetDeviceCount", || {
        found.set(0);
        check_any().map(|()| found.set(count() as i32))
    })
}

#[unsafe(no_mangle)]
extern "C" fn hipDeviceGet(device: Out<i32>, ordinal: i32) -> Code {
    query("hipDeviceGet", || {
        index(ordinal).map(|_| device.set(ordinal))
    })
}

#[unsafe(no_mangle)]
extern "C" fn hipSetDevice(device: i32) -> Code {
    query("hipSetDevice", || {
        index(device).map(|index| CURRENT.set(index))
    })
}

#[unsafe(no_mangle)]
extern "C" fn hipGetDevice(device: Out<i32>) -> Code {
    query("hipGetDevice", || {
        device.set(CURRENT.get() as i32);
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn hipDeviceGetName(to: Out<u8>, capacity: i32, device: i32) -> Code {
    query("hipDeviceGetName", || {
        name(device).map(|name| to.offer_all(capacity as usize, &c_bytes(&name)))
    })
}

#[unsafe(no_mangle)]
extern "C" fn hipDeviceGetUuid(uuid: Out<[u8; 16]>, device: i32) -> Code {
    query("hipDeviceGetUuid", || {
        // `hsa_ext_amd.h` has this for a GPU with no UUID.
        uuid.set(identity::uuid(index(device)?).unwrap_or(c_array("XX")));
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn hipDeviceGetPCIBusId(to: Out<u8>, capacity: i32, device: i32) -> Code {
    query("hipDeviceGetPCIBusId", || {
        let address = identity::pci_address(index(device)?);
        let [domain, bus, slot, function] = address.ok_or(INVALID_VALUE)?;
        // The case of the digits is not specified.
        let text = format!("{domain:04X}:{bus:02X}:{slot:02X}.{function:X}");
        to.offer_all(capacity as usize, &c_bytes(&text));
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn hipDeviceTotalMem(bytes: Out<usize>, device: i32) -> Code {
    query("hipDeviceTotalMem", || {
        index(device).map(|_| bytes.set(memory::capacity()))
    })
}

#[unsafe(no_mangle)]
extern "C" fn hipMemGetInfo(available: Out<usize>, total: Out<usize>) -> Code {
    call("hipMemGetInfo", || {
        available.offer(memory::available());
        total.offer(memory::capacity());
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn hipDeviceGetAttribute(value: Out<i32>, attribute: i32, device: i32) -> Code {
    const CAN_MAP_HOST_MEMORY: i32 = 3;
    const INTEGRATED: i32 = 16;
    const MAX_BLOCK_DIM_X: i32 = 26;
    const MAX_BLOCK_DIM_Z: i32 = 28;
    const MAX_GRID_DIM_X: i32 = 29;
    const MAX_GRID_DIM_Z: i32 = 31;
    const MAX_THREADS_PER_BLOCK: i32 = 56;
    const MAX_PITCH: i32 = 58;
    const MULTIPROCESSOR_COUNT: i32 = 63;
    const MAX_SHARED_MEMORY_PER_BLOCK: i32 = 74;
    const CAN_USE_STREAM_WAIT_VALUE: i32 = 10013;
    query("hipDeviceGetAttribute", || {
        index(device)?;
        value.set(match attribute {
            CAN_MAP_HOST_MEMORY => (!Switch::NoCoherentMemory.on()).into(),
            INTEGRATED => 0,
            MAX_BLOCK_DIM_X..=MAX_BLOCK_DIM_Z | MAX_THREADS_PER_BLOCK => MAX_BLOCK as i32,
            MAX_GRID_DIM_X..=MAX_GRID_DIM_Z => {
                MAX_GRID[(attribute - MAX_GRID_DIM_X) as usize] as i32
            }
            MAX_PITCH => i32::MAX,
            // One block runs at a time.
            MULTIPROCESSOR_COUNT => 1,
            MAX_SHARED_MEMORY_PER_BLOCK => SHARED_MEMORY as i32,
            CAN_USE_STREAM_WAIT_VALUE => 1,
            _ => return Err(INVALID_VALUE),
        });
        Ok(())
    })
}

/// A `hipDeviceProp_t` of `SIZE` bytes with only its name and its `gcnArchName` filled in.
fn properties<const SIZE: usize>(device: i32, architecture_at: usize) -> Result<[u8; SIZE]> {
    let mut bytes: [u8; SIZE] = c_array(&name(device)?);
    bytes[architecture_at..][..ARCHITECTURE.len()].copy_from_slice(ARCHITECTURE.as_bytes());
    Ok(bytes)
}

#[unsafe(no_mangle)]
extern "C" fn hipGetDevicePropertiesR0600(to: Out<[u8; 1472]>, device: i32) -> Code {
    query("hipGetDevicePropertiesR0600", || {
        properties(device, 1160).map(|bytes| to.set(bytes))
    })
}

#[unsafe(no_mangle)]
extern "C" fn hipGetDeviceProperties(to: Out<[u8; 792]>, device: i32) -> Code {
    query("hipGetDeviceProperties", || {
        properties(device, 396).map(|bytes| to.set(bytes))
    })
}
