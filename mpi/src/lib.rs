//! [polyqueue]'s buffers between machines. Messages and collectives are commands in queue order, and a
//! wait for a rank that never sends gives a time-out that names it.
//!
//! Start at [`Communicator`].

mod collective;
mod communicator;
mod device_pointers;
mod drain;
mod exchange;
mod link;
mod raw;

pub use collective::Reduction;
pub use communicator::Communicator;
pub use exchange::Peer;
pub use mpi;

#[cfg(doctest)]
#[doc = include_str!("../../docs/mpi.md")]
mod manual {}
