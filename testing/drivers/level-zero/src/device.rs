//! What a device says of itself, and its clock.

use std::sync::OnceLock;

use simulated_engine::ffi::{In, c_array};
use simulated_engine::{self as engine, Handle, Switch, Work, identity, memory, pocl};

use crate::driver::{DriverKind, identify};
use crate::list::{Events, append};
use crate::*;

const NANOSECONDS_PER_TICK: u64 = 80;
pub(crate) const MAX_FILL_PATTERN: usize = 128;
/// The first group only copies, so that a program which takes it unasked is caught.
pub(crate) const COMPUTE_GROUP: u32 = 1;

fn clock_bits() -> u32 {
    Switch::TimestampBits
        .number()
        .map_or(64, |bits| bits.clamp(1, 64) as u32)
}

/// Under `timestamp-bits`, the first reading is 100 ticks before the counter wraps.
fn ticks() -> Option<u64> {
    static FIRST: OnceLock<u64> = OnceLock::new();
    let ticks = engine::clock()? / NANOSECONDS_PER_TICK;
    if !Switch::TimestampBits.on() {
        return Some(ticks);
    }
    let elapsed = ticks.wrapping_sub(*FIRST.get_or_init(|| ticks));
    Some(elapsed.wrapping_sub(100) & u64::MAX >> (64 - clock_bits()))
}

pub(crate) extern "C" fn zeCommandListAppendWriteGlobalTimestamp(
    list: Handle,
    to: usize,
    signal: Handle,
    count: u32,
    waits: In<Handle>,
) -> Code {
    call("zeCommandListAppendWriteGlobalTimestamp", || {
        append(
            list,
            Work::store_with(to, 8, ticks),
            Events(signal, count, waits),
        )
    })
}

#[repr(C)]
pub(crate) struct Properties {
    header: Header,
    kind: u32,
    vendor_id: u32,
    device_id: u32,
    flags: u32,
    subdevice_id: u32,
    clock_rate: u32,
    max_allocation: u64,
    max_hardware_contexts: u32,
    max_queue_priority: u32,
    threads_per_eu: u32,
    simd_width: u32,
    eus_per_subslice: u32,
    subslices_per_slice: u32,
    slices: u32,
    timer_resolution: u64,
    timestamp_bits: u32,
    kernel_timestamp_bits: u32,
    uuid: [u8; 16],
    name: [u8; 256],
}

pub(crate) extern "C" fn zeDeviceGetProperties(
    device: Handle,
    properties: &mut Properties,
) -> Code {
    const DEVICE_PROPERTIES_1_2: u32 = 0x2_0006;
    const TYPE_GPU: u32 = 1;
    const INTEGRATED: u32 = 1;
    const TYPE_VPU: u32 = 5;
    call("zeDeviceGetProperties", || {
        let (kind, name) = match identify(device) {
            (DriverKind::Gpu, index) => (TYPE_GPU, format!("simulated Level Zero GPU {index}")),
            _ => (TYPE_VPU, "simulated NPU".into()),
        };
        *properties = Properties {
            header: Header {
                ..properties.header
            },
            kind,
            vendor_id: 0,
            device_id: 0,
            flags: if Switch::Integrated.on() {
                INTEGRATED
            } else {
                0
            },
            subdevice_id: 0,
            clock_rate: 1000,
            max_allocation: memory::max_allocation() as u64,
            max_hardware_contexts: 1024,
            max_queue_priority: 0,
            threads_per_eu: 1,
            simd_width: 1,
            eus_per_subslice: 1,
            subslices_per_slice: 2,
            slices: 1,
            timer_resolution: match properties.header.stype {
                DEVICE_PROPERTIES_1_2 => 1_000_000_000 / NANOSECONDS_PER_TICK,
                _ => NANOSECONDS_PER_TICK,
            },
            timestamp_bits: clock_bits(),
            kernel_timestamp_bits: 32,
            uuid: identity::uuid(identify(device).1).unwrap_or_default(),
            name: c_array(&name),
        };
        Ok(())
    })
}

#[repr(C)]
pub(crate) struct PciProperties {
    header: Header,
    address: [u32; 4],
    generation_and_width: [i32; 2],
    bandwidth: i64,
}

pub(crate) extern "C" fn zeDevicePciGetPropertiesExt(
    device: Handle,
    properties: &mut PciProperties,
) -> Code {
    const PCI_EXT_PROPERTIES: u32 = 0x1_0008;
    call("zeDevicePciGetPropertiesExt", || {
        properties.header.expect(PCI_EXT_PROPERTIES);
        properties.address = identity::pci_address(identify(device).1).ok_or(UNINITIALIZED)?;
        (properties.generation_and_width, properties.bandwidth) = ([-1; 2], -1);
        Ok(())
    })
}

#[repr(C)]
pub(crate) struct ComputeProperties {
    header: Header,
    max_group_size: u32,
    max_group_extent: [u32; 3],
    max_group_count: [u32; 3],
    local_memory: u32,
    sub_group_size_count: u32,
    sub_group_sizes: [u32; 8],
}

pub(crate) extern "C" fn zeDeviceGetComputeProperties(
    _device: Handle,
    properties: &mut ComputeProperties,
) -> Code {
    const DEVICE_COMPUTE_PROPERTIES: u32 = 4;
    call("zeDeviceGetComputeProperties", || {
        properties.header.expect(DEVICE_COMPUTE_PROPERTIES);
        properties.max_group_size = pocl::MAX_GROUP_SIZE as u32;
        properties.max_group_extent = [pocl::MAX_GROUP_SIZE as u32; 3];
        properties.max_group_count = [u32::MAX; 3];
        properties.local_memory = pocl::LOCAL_MEMORY as u32;
        properties.sub_group_size_count = 1;
        properties.sub_group_sizes = [1; 8];
        Ok(())
    })
}

#[repr(C)]
pub(crate) struct ModuleProperties {
    header: Header,
    spirv_version: u32,
    flags: u32,
    half_float_double: [u32; 3],
    max_arguments_size: u32,
    printf_buffer_size: u32,
    native_uuid: [u8; 16],
}

pub(crate) extern "C" fn zeDeviceGetModuleProperties(
    _device: Handle,
    properties: &mut ModuleProperties,
) -> Code {
    const DEVICE_MODULE_PROPERTIES: u32 = 5;
    const FP64_AND_INT64_ATOMICS: u32 = 1 << 1 | 1 << 2;
    const DENORM_INF_NAN_AND_NEAREST: u32 = 0b111;
    call("zeDeviceGetModuleProperties", || {
        properties.header.expect(DEVICE_MODULE_PROPERTIES);
        properties.spirv_version = 1 << 16 | 2;
        properties.flags = FP64_AND_INT64_ATOMICS;
        properties.half_float_double = [0, DENORM_INF_NAN_AND_NEAREST, DENORM_INF_NAN_AND_NEAREST];
        properties.max_arguments_size = 1024;
        properties.printf_buffer_size = 0;
        properties.native_uuid = c_array("simulated");
        Ok(())
    })
}

#[repr(C)]
pub(crate) struct QueueGroup {
    header: Header,
    flags: u32,
    max_fill_pattern: usize,
    queues: u32,
}

/// Like [`enumerate`], for structures whose headers are the caller's.
///
/// # Safety
/// `list` is null or holds `count` elements.
unsafe fn lent<'a, T>(count: &mut u32, list: *mut T, available: u32) -> &'a mut [T] {
    let len = available.min(*count);
    *count = if *count == 0 { available } else { len };
    if list.is_null() {
        &mut []
    } else {
        // SAFETY: the caller's promise.
        unsafe { std::slice::from_raw_parts_mut(list, len as usize) }
    }
}

pub(crate) unsafe extern "C" fn zeDeviceGetCommandQueueGroupProperties(
    _device: Handle,
    count: &mut u32,
    list: *mut QueueGroup,
) -> Code {
    const COMMAND_QUEUE_GROUP_PROPERTIES: u32 = 6;
    const COMPUTE: u32 = 1 << 0;
    const COPY: u32 = 1 << 1;
    call("zeDeviceGetCommandQueueGroupProperties", || {
        // SAFETY: Level Zero demands the same of the caller.
        let groups = unsafe { lent(count, list, COMPUTE_GROUP + 1) };
        for (group, kind) in groups
            .iter_mut()
            .zip([(COPY, 1), (COMPUTE | COPY, MAX_FILL_PATTERN)])
        {
            group.header.expect(COMMAND_QUEUE_GROUP_PROPERTIES);
            (group.flags, group.max_fill_pattern) = kind;
            group.queues = 1;
        }
        Ok(())
    })
}

#[repr(C)]
pub(crate) struct MemoryProperties {
    header: Header,
    flags: u32,
    clock_rate: u32,
    bus_width: u32,
    size: u64,
    name: [u8; 256],
}

pub(crate) unsafe extern "C" fn zeDeviceGetMemoryProperties(
    _device: Handle,
    count: &mut u32,
    list: *mut MemoryProperties,
) -> Code {
    const DEVICE_MEMORY_PROPERTIES: u32 = 7;
    call("zeDeviceGetMemoryProperties", || {
        // SAFETY: Level Zero demands the same of the caller.
        for properties in unsafe { lent(count, list, 1) } {
            properties.header.expect(DEVICE_MEMORY_PROPERTIES);
            (
                properties.flags,
                properties.clock_rate,
                properties.bus_width,
            ) = (0, 1000, 64);
            properties.size = memory::capacity() as u64;
            properties.name = c_array("simulated");
        }
        Ok(())
    })
}

#[repr(C)]
pub(crate) struct MemoryAccess {
    header: Header,
    host: u32,
    device: u32,
    shared: [u32; 3],
}

pub(crate) extern "C" fn zeDeviceGetMemoryAccessProperties(
    _device: Handle,
    access: &mut MemoryAccess,
) -> Code {
    const DEVICE_MEMORY_ACCESS_PROPERTIES: u32 = 8;
    const READ_WRITE: u32 = 0b0001;
    const CONCURRENT_AND_ATOMIC: u32 = 0b1111;
    call("zeDeviceGetMemoryAccessProperties", || {
        access.header.expect(DEVICE_MEMORY_ACCESS_PROPERTIES);
        access.host = if Switch::NoCoherentMemory.on() {
            READ_WRITE
        } else {
            CONCURRENT_AND_ATOMIC
        };
        access.device = CONCURRENT_AND_ATOMIC;
        access.shared = [0; 3];
        Ok(())
    })
}
