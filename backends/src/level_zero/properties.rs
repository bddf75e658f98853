//! What the backend needs to know of a GPU, asked once.

use std::sync::Arc;

use polyqueue_frontend::SubGroups;

use super::clock::Clock;
use super::status::{ask, ask_list};
use super::sys::{Core, ListWait, Pci, Replay};
use super::types::*;
use crate::table::text;
use crate::{DeviceKind, Error, ErrorKind, Identity, Properties, Result};

const INTEL: u32 = 0x8086;

/// Intel's driver gives its version as this plus its build number, whatever its release.
const INTEL_BUILD_BASE: u32 = 0x0103_0000;

/// Intel's driver had in-order lists long before it reported their API version, which it did in
/// 2025. This build, of release 24.35, is the oldest that they are tested on.
const INTEL_IN_ORDER_BUILD: u32 = 30_872;

/// The loader's functions.
pub(super) struct Loader {
    pub core: Core,
    pub pci: Option<Pci>,
    pub list_wait: Option<ListWait>,
    pub replay: Option<Replay>,
}

/// A device, and what the backend needs to know of it.
pub(super) struct Gpu {
    pub loader: Arc<Loader>,
    pub driver: ze_driver_handle_t,
    pub handle: ze_device_handle_t,
    pub properties: Properties,
    /// The PCI id, if the device is Intel's.
    pub intel_id: Option<u32>,
    /// The ordinal of the queue group that runs kernels.
    pub engines: u32,
    pub max_groups: [u32; 3],
    pub clock: Clock,
    /// Whether lists can be in order of themselves. Otherwise a barrier follows each command.
    pub in_order_lists: bool,
    /// Whether an immediate list can be asked to leave its copies to the copy engines.
    pub offloads_copies: bool,
    /// Whether an immediate list can run a recorded one.
    pub replays: bool,
    /// Changes with whatever makes a native binary unusable.
    pub binary_format: String,
}

pub(super) struct Driver {
    pub handle: ze_driver_handle_t,
    pub api: u32,
    pub version: u32,
    pub replays: bool,
}

pub(super) fn describe(
    loader: &Arc<Loader>,
    driver: &Driver,
    handle: ze_device_handle_t,
) -> Result<Gpu> {
    let ze = &loader.core;
    // SAFETY: the handle is the driver's, and `ask` passes room for the answer.
    let device = ask(|properties| unsafe { ze.device_properties(handle, properties) })?;
    let name = text(&device.name);
    let unusable = |why: &str| Error::new(ErrorKind::NoDevice, format!("{name} {why}"));
    if device.r#type != ZE_DEVICE_TYPE_GPU {
        return Err(unusable("is no GPU"));
    }
    // SAFETY: as above, and `ask_list` passes room for `count` answers.
    let (compute, modules, access, groups, memories) = unsafe {
        (
            ask(|properties| ze.device_compute(handle, properties))?,
            ask(|properties| ze.device_modules(handle, properties))?,
            ask(|properties| ze.device_memory_access(handle, properties))?,
            ask_list(|count, list| ze.device_queue_groups(handle, count, list))?,
            ask_list(|count, list| ze.device_memories(handle, count, list))?,
        )
    };
    let (engines, group) = (0..)
        .zip(groups)
        .find(|(_, group)| group.flags & ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE != 0)
        .ok_or_else(|| unusable("has no queue that runs kernels"))?;

    let is_intel = device.vendorId == INTEL;
    let version = driver.version;
    let intel_build = version.checked_sub(INTEL_BUILD_BASE).filter(|_| is_intel);
    let in_order_lists =
        driver.api >= ZE_API_VERSION_1_7 || intel_build >= Some(INTEL_IN_ORDER_BUILD);
    let clock = Clock::new(device.timerResolution, device.timestampValidBits);
    let memory: u64 = memories.iter().map(|memory| memory.totalSize).sum();
    let extent = [
        compute.maxGroupSizeX,
        compute.maxGroupSizeY,
        compute.maxGroupSizeZ,
    ];
    let sub_group_sizes = compute
        .subGroupSizes
        .into_iter()
        .take(compute.numSubGroupSizes as usize);
    let properties = Properties {
        name,
        vendor: match is_intel {
            true => "Intel".into(),
            false => format!("PCI vendor {:#06x}", device.vendorId),
        },
        driver: format!(
            "Level Zero {}.{}",
            dotted(driver.api),
            intel_build.unwrap_or(version)
        ),
        identity: Identity::new(Some(device.uuid), pci_address(loader, handle)),
        kind: match device.flags & ZE_DEVICE_PROPERTY_FLAG_INTEGRATED {
            0 => DeviceKind::DiscreteGpu,
            _ => DeviceKind::IntegratedGpu,
        },
        memory: memory.max(device.maxMemAllocSize),
        max_allocation: device.maxMemAllocSize,
        compute_units: (device.numSlices as usize * device.numSubslicesPerSlice as usize).max(1),
        max_group_size: compute.maxTotalGroupSize as usize,
        max_group_extent: extent.map(|items| items as usize),
        local_memory: compute.maxSharedLocalMemory as usize,
        max_fill_pattern: 1 << group.maxMemoryFillPatternSize.clamp(1, 128).ilog2(),
        double: modules.flags & ZE_DEVICE_MODULE_FLAG_FP64 != 0,
        int64_base_atomics: modules.flags & ZE_DEVICE_MODULE_FLAG_INT64_ATOMICS != 0,
        int64_extended_atomics: modules.flags & ZE_DEVICE_MODULE_FLAG_INT64_ATOMICS != 0,
        sub_groups: match is_intel {
            true => SubGroups::intel(sub_group_sizes.map(|size| size as usize)),
            false => SubGroups::Absent,
        },
        address_bits: usize::BITS,
        profiling: clock.runs(),
        disjoint_access: true,
        kernel_signals: access.hostAllocCapabilities & ZE_MEMORY_ACCESS_CAP_FLAG_CONCURRENT != 0,
        // Level Zero has no command that stores a word at once, and Intel's fills and copies write
        // short runs byte by byte. A reader could see half a value, so the host does the store.
        live_writes: false,
        signal_writes: false,
        inert_events: false,
        batching: None,
        hardware_queues: group.numQueues.max(1) as usize,
    };
    let target = (
        device.vendorId,
        device.deviceId,
        modules.nativeKernelSupported,
    );
    Ok(Gpu {
        loader: loader.clone(),
        driver: driver.handle,
        handle,
        intel_id: is_intel.then_some(device.deviceId),
        engines,
        max_groups: [
            compute.maxGroupCountX,
            compute.maxGroupCountY,
            compute.maxGroupCountZ,
        ],
        clock,
        in_order_lists,
        offloads_copies: driver.api >= ZE_API_VERSION_1_14,
        replays: in_order_lists && driver.replays && loader.replay.is_some(),
        // Not the driver's UUID, in which Intel's driver puts the time at which it started.
        binary_format: format!("{} {target:x?}", properties.driver),
        properties,
    })
}

/// A device works without it, so a failure only leaves it out.
fn pci_address(loader: &Loader, handle: ze_device_handle_t) -> Option<[u32; 4]> {
    let pci = loader.pci.as_ref()?;
    // SAFETY: the handle is the driver's, and `ask` passes room for the answer.
    let properties = ask(|properties| unsafe { pci.properties(handle, properties) });
    let at = properties.ok()?.address;
    Some([at.domain, at.bus, at.device, at.function])
}

pub(super) fn dotted(api: u32) -> String {
    format!("{}.{}", api >> 16, api & 0xffff)
}
