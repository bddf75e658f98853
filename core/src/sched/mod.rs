//! The scheduler behind every queue. Each command goes the same way:
//!
//! 1. [`admit`] numbers it, and learns from its buffers what it depends on.
//! 2. [`submit`] hands it to the driver once it can finish without the host. Until then it is [`held`].
//! 3. [`in_flight`] puts a fence behind it, and keeps its [`resources`] until that has completed.
//!    Launches that come in a [`burst`] go to the driver as one [`batch`].
//! 4. [`progress`] polls the fences, for a thread in [`wait`] or in the background.
//!
//! Each queue has one lock, in [`scheduler`]. Whoever is to be woken or started hears of it after the
//! unlock, and no code of the user's runs under it.

mod admit;
mod batch;
mod burst;
pub mod callback;
mod cancel;
mod checks;
mod deadlock;
pub mod exit;
mod explain;
mod graph_cache;
mod hand_over;
mod held;
pub mod host_call;
mod in_flight;
pub mod load;
mod outputs;
pub mod own_step;
pub mod polled;
pub mod progress;
mod resources;
pub mod room;
mod scheduler;
mod submit;
pub mod wait;
mod watch;

pub use admit::Ties;
pub use deadlock::Announcement;
pub use hand_over::Followed;
pub use held::Entry;
pub use scheduler::{Scheduler, Turn};
pub use wait::{Deadline, Patience};
pub use watch::Watch;
