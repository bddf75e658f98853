//! Programs, the kernels built from them, and what a launch takes.

pub mod args;
pub mod build;
pub mod cache;
pub mod check;
mod define;
pub mod grid;
pub mod host;
pub mod module;
pub mod source;
