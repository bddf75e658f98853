//! What the backend needs to know of a device before it opens it.

use std::ffi::c_int;

use polyqueue_frontend::{FIRST_AWAITING_ARCH, SubGroups};

use super::compiler::Compiler;
use super::driver::Driver;
use super::sys::{self, CudaLaunch, HipProperties, Identifiers};
use super::vendor::Vendor;
use crate::table::text;
use crate::{Batching, DeviceKind, Error, ErrorKind, Identity, Properties, Result};

/// A device, and what the backend needs to know of it.
pub(super) struct Found {
    pub driver: &'static Driver,
    pub compiler: &'static Compiler,
    /// The `hipDevice_t` or `CUdevice`, which is also its ordinal.
    pub id: c_int,
    pub properties: Properties,
    /// What to compile for, such as `gfx942:sramecc+:xnack-` or `sm_90`.
    pub target: String,
    /// The most groups along each axis of one launch.
    pub max_grid: [usize; 3],
    /// The call that lets a kernel start early, where kernels for `target` wait for their predecessor.
    pub early_launch: Option<CudaLaunch>,
}

pub(super) fn describe(
    driver: &'static Driver,
    compiler: &'static Compiler,
    ordinal: c_int,
) -> Result<Found> {
    let api = &driver.api;
    let mut name = [0_u8; 256];
    // SAFETY: the ordinal is below the count, and each call gets room for what it writes.
    let (id, memory) = unsafe {
        let id = driver.get(|out| api.device_get(out, ordinal))?;
        driver.check(api.device_name(name.as_mut_ptr().cast(), name.len() as c_int, id))?;
        (id, driver.get(|out| api.device_memory(out, id))? as u64)
    };
    // SAFETY: the driver writes one integer.
    let attribute = |which| driver.get(|out| unsafe { api.device_attribute(out, which, id) });
    let number = |which| attribute(driver.pick(which)).map(|value| value.max(0) as usize);
    let axes = |[x, y, z]: [_; 3]| Result::<_>::Ok([number(x)?, number(y)?, number(z)?]);

    let mut kernel_signals = number(sys::MAPS_HOST_MEMORY)? != 0;
    // Otherwise the kernel that waits for a write may get ahead of it in their hardware queue.
    let mut signal_writes = driver.writes.is_some() && driver.dispatches_directly;
    let (vendor, interface, target) = match driver.vendor {
        Vendor::Amd => ("AMD", "HIP", amd_target(driver, id)?),
        Vendor::Nvidia => {
            let capability = attribute(sys::CUDA_MAJOR)? * 10 + attribute(sys::CUDA_MINOR)?;
            // Older GPUs have no loads and stores of system scope.
            kernel_signals &= capability >= 70;
            signal_writes &= attribute(sys::CUDA_WRITES_64).is_ok_and(|can| can != 0);
            ("NVIDIA", "CUDA", compiler.nvidia_target(capability)?)
        }
    };
    let properties = Properties {
        name: text(&name),
        vendor: vendor.into(),
        driver: format!(
            "{interface} {}.{}",
            driver.version.major, driver.version.minor
        ),
        identity: identity(driver, id),
        kind: match number(sys::INTEGRATED)? {
            0 => DeviceKind::DiscreteGpu,
            _ => DeviceKind::IntegratedGpu,
        },
        memory,
        max_allocation: memory,
        compute_units: number(sys::COMPUTE_UNITS)?,
        max_group_size: number(sys::MAX_GROUP_SIZE)?,
        max_group_extent: axes([sys::MAX_GROUP_X, sys::MAX_GROUP_Y, sys::MAX_GROUP_Z])?,
        local_memory: number(sys::LOCAL_MEMORY)?,
        max_fill_pattern: 4,
        double: true,
        sub_groups: SubGroups::Warps(lanes(&target)),
        int64_base_atomics: true,
        int64_extended_atomics: true,
        address_bits: 64,
        profiling: true,
        disjoint_access: true,
        kernel_signals,
        live_writes: false,
        signal_writes: signal_writes && kernel_signals,
        inert_events: true,
        batching: batching(driver),
        // The program's other streams, and the driver's own, take their share of a few.
        hardware_queues: 1,
    };
    let max_grid = axes([sys::MAX_GRID_X, sys::MAX_GRID_Y, sys::MAX_GRID_Z])?;
    Ok(Found {
        driver,
        compiler,
        id,
        properties,
        early_launch: early_launch(driver, &target),
        target,
        // Some HIP runtimes give 2^32 - 1 as an int. Every GPU takes 65,535.
        max_grid: max_grid.map(|groups| if groups == 0 { 65_535 } else { groups }),
    })
}

/// A device works without its identifiers, so a failure only leaves one out.
fn identity(driver: &Driver, id: c_int) -> Identity {
    let Ok(api) = Identifiers::load(&driver.library, driver.vendor as usize) else {
        return Identity::default();
    };
    let (mut uuid, mut address) = ([0_u8; sys::UUID_SIZE], [0_u8; 32]);
    // SAFETY: each call gets room for what it writes.
    let (has_uuid, has_address) = unsafe {
        let (room, capacity) = (address.as_mut_ptr().cast(), address.len() as c_int);
        (
            driver.check(api.uuid(uuid.as_mut_ptr().cast(), id)).is_ok(),
            driver.check(api.pci_address(room, capacity, id)).is_ok(),
        )
    };
    // AMD's UUID is a serial number as text, and this for every GPU that has none.
    let is_placeholder = driver.vendor == Vendor::Amd && uuid.starts_with(b"XX");
    Identity::new(
        (has_uuid && !is_placeholder).then_some(uuid),
        pci_numbers(&text(&address)).filter(|_| has_address),
    )
}

/// Reads `domain:bus:device.function`, in hexadecimal.
fn pci_numbers(address: &str) -> Option<[u32; 4]> {
    let numbers = (address.split([':', '.'])).map(|part| u32::from_str_radix(part, 16).ok());
    numbers.collect::<Option<Vec<_>>>()?.try_into().ok()
}

/// What the compiler makes warps or waves of: 64 lanes up to `gfx9xx`, and otherwise 32.
fn lanes(target: &str) -> u32 {
    match target
        .split(':')
        .next()
        .and_then(|own| own.strip_prefix("gfx"))
    {
        Some(model) if model.len() == 3 => 64,
        _ => 32,
    }
}

fn batching(driver: &Driver) -> Option<Batching> {
    // CUDA promises it, and HIP does not.
    let updates_in_flight: bool = driver.vendor == Vendor::Nvidia;
    // Early HIP 6 can run a node as it was before its update.
    let is_recent = (driver.version.major, driver.version.minor) >= (6, 3);
    let has_calls = driver.graphs.is_some() && driver.kernel_nodes.is_some();
    (has_calls && is_recent && driver.dispatches_directly).then_some(Batching { updates_in_flight })
}

fn early_launch(driver: &Driver, target: &str) -> Option<CudaLaunch> {
    let arch = (target.strip_prefix("sm_")).or(target.strip_prefix("compute_"))?;
    let awaits = arch.parse::<u32>().ok()? >= FIRST_AWAITING_ARCH;
    // Earlier drivers cannot capture such a launch in a graph.
    let captures = (driver.version.major, driver.version.minor) >= (12, 3);
    (CudaLaunch::load(&driver.library, 0).ok()).filter(|_| awaits && captures)
}

/// The one field that we need of a struct that changes between releases.
fn amd_target(driver: &Driver, id: c_int) -> Result<String> {
    let (layout, table) = match HipProperties::load(&driver.library, 0) {
        Ok(table) => (0, table),
        Err(_) => (1, HipProperties::load(&driver.library, 1)?),
    };
    let mut words = vec![0_u64; sys::HIP_PROPERTIES_SIZE[layout].div_ceil(8)];
    // SAFETY: the buffer has the size and alignment of this symbol's struct.
    driver.check(unsafe { table.get(words.as_mut_ptr().cast(), id) })?;
    let bytes: Vec<u8> = words.into_iter().flat_map(u64::to_ne_bytes).collect();
    match text(&bytes[sys::HIP_TARGET_OFFSET[layout]..]) {
        target if target.starts_with("gfx") => Ok(target),
        other => {
            let message = format!("HIP names its architecture {other:?}, which is no AMD GPU's");
            Err(Error::new(ErrorKind::NoDevice, message))
        }
    }
}
