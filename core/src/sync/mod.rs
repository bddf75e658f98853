//! How far a queue has come, and who is waiting for that.

mod fence;
mod point;
mod start_order;
mod timeline;

pub use fence::{Fence, FencePool};
pub use point::{Completion, Epoch, SyncPoint};
pub use start_order::{Lineup, Ticket};
pub use timeline::{Counters, Producer, Stage, Timeline, Watcher};
