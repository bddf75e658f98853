//! What a queue is asked to do, and the resources that it uses.

pub mod host_step;
pub mod launch;
pub mod work;
