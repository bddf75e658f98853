//! How far a queue has come, and who is waiting for that.

mod fence;
mod point;
mod timeline;

pub use fence::{Fence, FencePool};
pub use point::{Completion, Epoch, SyncPoint};
pub use timeline::{Counters, Producer, Stage, Timeline, Watcher};
