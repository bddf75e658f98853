//! What all the work of one device has in common.

use std::sync::OnceLock;

use super::pool::Pool;

pub struct Context {
    pub pool: Pool,
    /// Why the device was lost. No work starts after that.
    pub fault: OnceLock<String>,
}

impl Context {
    pub fn new(cores: usize) -> Self {
        Self {
            pool: Pool::new(cores),
            fault: OnceLock::new(),
        }
    }
}
