//! What is known of a device before it is opened.

use polyqueue_frontend::{Features, SubGroups};

use crate::{Batching, Identity};

/// The class of a device, in order of preference.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum DeviceKind {
    /// A GPU with memory of its own.
    DiscreteGpu,
    /// A GPU that shares the host's memory.
    IntegratedGpu,
    /// Neither a GPU nor a CPU.
    Accelerator,
    /// The host's processor, through a driver or without one.
    Cpu,
}

/// A device's names, limits and capabilities. It is plain data, so reading it calls no driver.
#[derive(Clone, Debug)]
pub struct Properties {
    /// The driver's name for the device.
    pub name: String,
    /// Its maker.
    pub vendor: String,
    /// The driver's name and version, such as `rusticl 22.3.6`.
    pub driver: String,
    /// What tells it from others of its name.
    pub identity: Identity,
    /// Its class.
    pub kind: DeviceKind,
    /// Device memory in bytes.
    pub memory: u64,
    /// The largest allocation, in bytes, that kernels address correctly.
    pub max_allocation: u64,
    /// Compute units, multiprocessors or cores.
    pub compute_units: usize,
    /// The most work-items in a group.
    pub max_group_size: usize,
    /// The most work-items along each axis of a group.
    pub max_group_extent: [usize; 3],
    /// Work-group memory in bytes.
    pub local_memory: usize,
    /// The widest pattern of `Op::Fill`, a power of two.
    pub max_fill_pattern: usize,
    /// Whether kernels can use `double`.
    pub double: bool,
    /// Whether kernels have `atom_add`, `atom_xchg` and their like on 64-bit integers.
    pub int64_base_atomics: bool,
    /// Whether kernels have `atom_min`, `atom_and` and their like on 64-bit integers.
    pub int64_extended_atomics: bool,
    /// The hardware's sub-groups, as far as portable kernels use them.
    pub sub_groups: SubGroups,
    /// The width of a kernel's pointers and `size_t`: 32 or 64.
    pub address_bits: u32,
    /// Whether queues can profile and take timestamps.
    pub profiling: bool,
    /// Whether two queues may use disjoint parts of one allocation while one of them writes.
    pub disjoint_access: bool,
    /// Whether `Sharing::Coherent` memory exists, so that a running kernel can see a signal.
    pub kernel_signals: bool,
    /// Without those: whether it sees what another queue writes to one of its buffers.
    pub live_writes: bool,
    /// Whether `Op::WriteSignal` exists.
    pub signal_writes: bool,
    /// Whether a completed event keeps nothing alive and is not scarce, so that it can be kept
    /// for `Queue::renew`.
    pub inert_events: bool,
    /// Present if queues have a `Batch`.
    pub batching: Option<Batching>,
    /// How many queues can exist before two of them may share a hardware queue; 1 if unknown.
    pub hardware_queues: usize,
}

impl Properties {
    /// Whether the host can reach a running kernel at all.
    pub fn stops_kernels(&self) -> bool {
        self.kernel_signals || self.live_writes
    }

    /// What the front end needs to know to build a program for the device.
    pub fn features(&self) -> Features {
        Features {
            address_bits: self.address_bits,
            double: self.double,
            sub_groups: self.sub_groups,
            int64_base_atomics: self.int64_base_atomics,
            int64_extended_atomics: self.int64_extended_atomics,
        }
    }
}
