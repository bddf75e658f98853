//! The calls of the amdkfd kernel driver.

mod abi;
mod memory;
pub mod topology;

use std::collections::BTreeMap;
use std::ffi::{c_int, c_void};
use std::slice;
use std::time::Duration;

use parking_lot::Mutex;

use crate::queue::{Ring, Server};
use crate::report::stop;
use crate::settings::SETTINGS;
use crate::{clock, dma, events, packets};

/// The error is an `errno`.
type Result<T = ()> = std::result::Result<T, c_int>;

/// Where to map a device file. Any offset gives fresh memory, but the runtime takes 0 for none.
const MAP_OFFSET: u64 = 4096;

static QUEUES: Mutex<BTreeMap<u32, Server>> = Mutex::new(BTreeMap::new());

/// # Safety
/// `argument` points to the struct that `request` takes, and what that points to is valid.
pub unsafe fn call(request: u32, argument: *mut c_void) -> Result {
    let [number, b'K', ..] = request.to_le_bytes() else {
        stop(format_args!("the ioctl {request:#x} is not simulated"))
    };
    if SETTINGS.trace && number != abi::WAIT_EVENTS {
        eprintln!("simulated AMD GPU: ioctl {number:#04x}");
    }
    // SAFETY: the caller's promise. Each struct begins with the fields that are used of it.
    unsafe {
        match number {
            // From 1.14 on, the runtime would expect events to report their age.
            abi::GET_VERSION => *argument.cast() = [1_u32, 13],
            abi::GET_CLOCK_COUNTERS => argument.cast::<abi::ClockCounters>().write(clocks()),
            abi::GET_PROCESS_APERTURES_NEW => memory::apertures(&mut *argument.cast()),
            abi::AVAILABLE_MEMORY => memory::available(&mut *argument.cast())?,
            abi::ALLOC_MEMORY_OF_GPU => memory::allocate(&mut *argument.cast())?,
            abi::FREE_MEMORY_OF_GPU => memory::free(*argument.cast())?,
            abi::MAP_MEMORY_TO_GPU => memory::set_mapped(&mut *argument.cast(), true)?,
            abi::UNMAP_MEMORY_FROM_GPU => memory::set_mapped(&mut *argument.cast(), false)?,
            abi::CREATE_QUEUE => create_queue(&mut *argument.cast())?,
            abi::DESTROY_QUEUE => destroy_queue(*argument.cast())?,
            abi::CREATE_EVENT => create_event(&mut *argument.cast())?,
            abi::DESTROY_EVENT => events::destroy(*argument.cast()),
            abi::SET_EVENT => events::set(*argument.cast()),
            abi::RESET_EVENT => events::reset(*argument.cast()),
            abi::WAIT_EVENTS => wait_events(&mut *argument.cast())?,
            // A fault is never retried, and no memory migrates.
            abi::SET_XNACK_MODE => *argument.cast() = 0_i32,
            abi::SVM => return Err(libc::EINVAL),
            // These set up caches, traps, images and scheduling, which this GPU does without.
            abi::ACQUIRE_VM
            | abi::GET_TILE_CONFIG
            | abi::RUNTIME_ENABLE
            | abi::SET_CU_MASK
            | abi::SET_MEMORY_POLICY
            | abi::SET_SCRATCH_BACKING_VA
            | abi::SET_TRAP_HANDLER
            | abi::UPDATE_QUEUE => {}
            _ => stop(format_args!("amdkfd's call {number:#x} is not simulated")),
        }
    }
    Ok(())
}

fn clocks() -> abi::ClockCounters {
    abi::ClockCounters {
        gpu_cpu_and_system: [clock::now(); 3],
        system_clock_freq: clock::FREQUENCY,
    }
}

/// # Safety
/// The ring and its two pointers stay valid until the queue is destroyed.
unsafe fn create_queue(args: &mut abi::CreateQueue) -> Result {
    let serve = match args.queue_type {
        abi::QUEUE_TYPE_COMPUTE_AQL => packets::serve,
        abi::QUEUE_TYPE_SDMA | abi::QUEUE_TYPE_SDMA_BY_ENGINE => dma::serve,
        other => stop(format_args!("a queue of type {other} is not simulated")),
    };
    let ring = Ring {
        gpu: topology::gpu_of(args.gpu_id).ok_or(libc::EINVAL)?,
        base: args.ring_base_address,
        bytes: args.ring_size.into(),
        read_index: args.read_pointer_address,
        write_index: args.write_pointer_address,
    };
    let mut queues = QUEUES.lock();
    let id = (0..512).find(|id| !queues.contains_key(id));
    args.queue_id = id.ok_or(libc::ENOMEM)?;
    args.doorbell_offset = 2 * MAP_OFFSET + 8 * u64::from(args.queue_id);
    // SAFETY: the caller's promise is the same.
    queues.insert(args.queue_id, unsafe { Server::start(ring, serve) });
    Ok(())
}

fn destroy_queue(id: u32) -> Result {
    let server = QUEUES.lock().remove(&id);
    server.map(Server::stop).ok_or(libc::EINVAL)
}

fn create_event(args: &mut abi::CreateEvent) -> Result {
    let id = events::create(args.event_type, args.auto_reset != 0).ok_or(libc::ENOSPC)?;
    (args.event_id, args.event_slot_index) = (id, id);
    (args.event_trigger_data, args.event_page_offset) = (id, MAP_OFFSET);
    Ok(())
}

/// # Safety
/// `args` points to as many events as it says.
unsafe fn wait_events(args: &mut abi::WaitEvents) -> Result {
    // SAFETY: the caller's promise.
    let data = unsafe { slice::from_raw_parts_mut(args.events, args.num_events as usize) };
    let ids: Vec<u32> = data.iter().map(|event| event.event_id).collect();
    let limit = Duration::from_millis(args.timeout.into());
    let woken = events::wait(&ids, args.wait_for_all != 0, limit).ok_or(libc::EIO)?;
    args.wait_result = match woken.is_empty() {
        true => abi::WAIT_TIMEOUT,
        false => abi::WAIT_COMPLETE,
    };
    for (position, kind) in woken {
        if let (events::MEMORY, Some(fault)) = (kind, events::fault()) {
            let event = &mut data[position];
            (event.not_present, event.va) = (1, fault.address);
            event.gpu_id = topology::id_of(fault.gpu);
        }
    }
    Ok(())
}
