//! Device and host memory: its reuse, and the order that it puts commands in.

pub mod access;
mod allocation;
mod allocator;
mod block;
mod footprint;
mod free_list;
mod host_bytes;
mod host_pool;
mod import;
mod imports;
pub mod parallel_copy;
mod retiring;
mod signal_words;
mod spans;
mod staging;
mod stores;
pub mod tracker;

pub use access::Access;
pub use allocation::Allocation;
pub use allocator::{Allocator, MemoryUsage};
pub use block::{Block, Region, bytes_of};
pub use footprint::Footprint;
pub use host_bytes::{HostBytes, Loan};
pub use host_pool::Lease;
pub use import::{Lent, import};
pub use signal_words::{SignalWords, Word};
pub(crate) use signal_words::{load_word, store_word};
pub use staging::{Chunk, Staging};
pub use stores::Stores;
pub use tracker::{Dependencies, Dependency, Mode, Reason, Tripwire, User};
