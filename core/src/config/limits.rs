//! Every limit of the library. `docs/limits.md` gives them to users.

use std::time::Duration;

const MIB: usize = 1 << 20;

/// How long a wait may see no progress, unless the user says otherwise.
pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);

/// Operations in a driver per queue. CUDA's launches block at about 1,000, events included.
pub const IN_FLIGHT: u64 = 256;

/// How many nodes of a native graph count as one operation. A driver's ring has room for more of
/// them, about 16,000 on HIP, and the next run should be in the driver before the last one ends.
pub const NODES_PER_OPERATION: usize = 16;

/// What a native command counts as, since a library's call may be several launches.
pub const OPERATIONS_PER_NATIVE: u64 = 2;

/// The most nodes of one native graph. A longer recording is cut into several.
pub const GRAPH_NODES: usize = 2048;

/// The most launches in a batch.
pub const BATCH: usize = 64;

/// How many batched launches count as one operation. CUDA blocks at about 4,000 updated nodes.
pub const BATCHED_PER_OPERATION: usize = 4;

/// The nodes of the graphs that a queue keeps for batches. On CUDA each takes about 4 KiB.
pub const BATCH_NODES: usize = 4096;

/// How long a batch waits for more launches, and the longest pause within a burst.
pub const BATCH_WAIT: Duration = Duration::from_micros(80);

/// How long after a batch a thread goes on looking for the next.
pub const BATCH_LINGER: Duration = Duration::from_millis(5);

/// The most operations between two fences.
pub const FENCE_STRIDE: u64 = 64;

/// Launches share a fence only once their kernel has been seen to end within this time.
pub const SHORT_LAUNCH: Duration = Duration::from_millis(500);

/// Commands held per queue before enqueueing waits.
pub const HELD_COMMANDS: usize = 65_536;

/// Bytes of held writes per queue before enqueueing waits.
pub const HELD_BYTES: usize = 1024 * MIB;

/// The size of the pieces in which a copy goes through pinned memory.
pub const STAGING_CHUNK: usize = 8 * MIB;

/// Staging in use per queue.
pub const STAGING_PER_QUEUE: usize = 32 * MIB;

/// Staging in use per device. A queue with none may always take one chunk, so none starves.
pub const STAGING_PER_DEVICE: usize = 128 * MIB;

/// A longer copy is worth a round trip to the device: to be made in place, or to wait for staging.
pub const STAGED_COPY: usize = MIB;

/// The most that such a copy maps at once. It is copied under its queue's lock. With 16 MiB, glibc's
/// `memcpy` did not yet store past a Xeon's caches, and was half as fast.
pub const MAPPED_PIECE: usize = 32 * MIB;

/// Threads that share a large copy to or from staging.
pub const COPY_THREADS: usize = 12;

/// Compiled programs on disk.
pub const CACHE_BYTES: u64 = 512 * MIB as u64;

/// Unused pinned memory that a device keeps.
pub const PINNED_KEPT: usize = 128 * MIB;

/// Unused device memory that a device keeps, as a divisor of its size.
pub const POOL_SHARE: u64 = 8;

/// Buffers below this size are cut from slabs that they share.
pub const SMALL_BUFFER: usize = MIB;
pub const SMALL_SLAB: usize = 2 * MIB;

/// A slab is split only up to this size, as a divisor of the device's, since any piece pins it all.
pub const SPLIT_SHARE: u64 = 16;

/// Reserved memory stays within a quarter more than was ever alive at once, plus this.
pub const RESERVE_SLACK: u64 = 64 * MIB as u64;

/// How long an allocation waits for dropped buffers behind work that may need its caller.
pub const GATED_RELEASE: Duration = Duration::from_millis(100);

/// The same for other work, which also gets a millisecond for each MiB that awaits release.
pub const UNGATED_RELEASE: Duration = Duration::from_secs(1);

/// How often dropped buffers are looked after, while any awaits release.
pub const REAP_PERIOD: Duration = Duration::from_millis(100);

/// How long `is_complete` waits for a queue's lock, whose holder may have lost its core.
pub const QUERY: Duration = Duration::from_millis(250);

/// Finding or opening a device, or freeing memory.
pub const DRIVER_CALL: Duration = Duration::from_secs(120);

/// Compiling a program.
pub const BUILD: Duration = Duration::from_secs(600);

/// The shortest time-out for a build while device work stands still, as it may just be compiling.
pub const BUILD_BEHIND_WORK: Duration = Duration::from_secs(5);

/// How long exit waits for host functions and callbacks that make no progress.
pub const EXIT_STALL: Duration = Duration::from_secs(10);

/// How long exit waits for work in flight.
pub const EXIT_DRAIN: Duration = Duration::from_secs(3);

/// How long a host function may stay blocked before forced blocking stops waiting for it.
pub const FORCED_HOST_WAIT: Duration = Duration::from_secs(1);

/// How long a wait looks for a polled command's turn to come, before it leaves that to another thread.
pub const POLLED_HELP: Duration = Duration::from_millis(2);

/// Failed event calls in a row after which a device counts as lost.
pub const DRIVER_STRIKES: u32 = 8;
