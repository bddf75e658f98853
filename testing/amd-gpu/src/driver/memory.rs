//! The driver's calls that allocate and map memory. The runtime itself chooses the addresses.

use std::collections::BTreeMap;
use std::slice;

use super::{MAP_OFFSET, Result, abi, topology};
use crate::address_space::{self, APERTURE_SIZE, Allocation, PRIVATE_APERTURE, SHARED_APERTURE};
use crate::settings::SETTINGS;

/// # Safety
/// `args` points to room for as many nodes as it says.
pub unsafe fn apertures(args: &mut abi::GetApertures) {
    for gpu in 0..SETTINGS.devices.min(args.num_of_nodes) {
        let apertures = abi::Apertures {
            lds: [SHARED_APERTURE, SHARED_APERTURE + APERTURE_SIZE - 1],
            scratch: [PRIVATE_APERTURE, PRIVATE_APERTURE + APERTURE_SIZE - 1],
            gpuvm: [0x10000, (1 << 47) - 1],
            gpu_id: topology::id_of(gpu),
        };
        // SAFETY: the caller's promise.
        unsafe { args.apertures.add(gpu as usize).write(apertures) };
    }
    args.num_of_nodes = SETTINGS.devices;
}

fn room(all: &BTreeMap<u64, Allocation>, gpu: u32) -> u64 {
    let resident = all.values().filter(|other| other.home == Some(gpu));
    SETTINGS.memory - resident.map(|other| other.size).sum::<u64>()
}

pub fn available(args: &mut abi::AvailableMemory) -> Result {
    let gpu = topology::gpu_of(args.gpu_id).ok_or(libc::EINVAL)?;
    args.available = address_space::edit(|all| room(all, gpu));
    Ok(())
}

/// An allocation's handle is its address.
pub fn allocate(args: &mut abi::AllocMemory) -> Result {
    let gpu = topology::gpu_of(args.gpu_id).ok_or(libc::EINVAL)?;
    let allocation = Allocation {
        start: args.va_addr,
        size: args.size,
        host: match args.flags & abi::ALLOC_USERPTR {
            0 => args.va_addr,
            _ => args.mmap_offset,
        },
        home: (args.flags & abi::ALLOC_VRAM != 0).then_some(gpu),
        mapped: 0,
    };
    address_space::edit(|all| {
        let limit = (allocation.home).map_or(topology::HOST_MEMORY, |gpu| room(all, gpu));
        if args.size > limit {
            return Err(libc::ENOMEM);
        }
        all.insert(args.va_addr, allocation);
        (args.handle, args.mmap_offset) = (args.va_addr, MAP_OFFSET);
        Ok(())
    })
}

pub fn free(handle: u64) -> Result {
    address_space::edit(|all| all.remove(&handle).map(drop).ok_or(libc::EINVAL))
}

/// # Safety
/// `args` points to as many devices as it says.
pub unsafe fn set_mapped(args: &mut abi::MapMemory, is_mapped: bool) -> Result {
    // SAFETY: the caller's promise.
    let ids = unsafe { slice::from_raw_parts(args.device_ids, args.n_devices as usize) };
    let mut gpus = 0;
    for &id in ids {
        gpus |= 1 << topology::gpu_of(id).ok_or(libc::EINVAL)?;
    }
    address_space::edit(|all| {
        let mapped = &mut all.get_mut(&args.handle).ok_or(libc::EINVAL)?.mapped;
        *mapped = *mapped & !gpus | if is_mapped { gpus } else { 0 };
        args.n_success = args.n_devices;
        Ok(())
    })
}
