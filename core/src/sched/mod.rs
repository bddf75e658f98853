//! The scheduler behind every queue.
//!
//! A queue is a [`timeline`] of numbered [`command`]s, and each one goes the same way:
//!
//! 1. [`enqueue`] numbers it, and learns from its buffers which [`dependency`]s it has.
//! 2. [`submit`] hands it to the driver once it can finish without the host. Until then it is held.
//! 3. [`flight`] keeps it, and all that it uses, until one of its [`marks`] shows that it has ended.
//! 4. [`progress`] polls those driver events, for a thread in [`wait`] or in the background.
//!
//! Each timeline has one lock, and a thread that holds it never waits for another's. Under it a
//! thread may take the locks of ledgers, pools and the workers, and make driver calls that do not
//! wait for the device.

pub mod command;
pub mod dependency;
pub mod enqueue;
pub mod explain;
pub mod flight;
pub mod marks;
pub mod progress;
pub mod submit;
pub mod timeline;
pub mod wait;
