//! The scheduler behind every queue. Each command goes the same way:
//!
//! 1. [`admit`] numbers it, and learns from its buffers what it depends on.
//! 2. [`submit`] hands it to the driver once it can finish without the host. Until then it is [`held`].
//! 3. [`in_flight`] puts a fence behind it, and keeps its [`resources`] until that has completed.
//! 4. [`progress`] polls the fences, for a thread in [`wait`] or in the background.
//!
//! Each queue has one lock, in [`scheduler`]. Whoever is to be woken or started hears of it after the
//! unlock, and no code of the user's runs under it.

pub mod admit;
pub mod callback;
pub mod deadlock;
pub mod exit;
pub mod explain;
pub mod held;
pub mod host_call;
pub mod in_flight;
pub mod load;
pub mod progress;
pub mod resources;
pub mod room;
pub mod scheduler;
pub mod submit;
pub mod wait;
pub mod watch;
