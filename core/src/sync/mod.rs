//! How far a queue has come, and who is waiting for that.

pub mod fence;
pub mod point;
pub mod timeline;
