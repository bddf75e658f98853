//! Programs, the kernels built from them, and what a launch takes.

pub mod args;
pub mod build;
mod cache;
pub mod check;
pub mod choice;
mod define;
pub mod grid;
pub mod host;
pub mod kernel;
pub mod module;
pub mod source;

pub use args::Args;
pub use check::Argument;
pub use grid::Grid;
pub use kernel::Kernel;
pub use module::Module;
pub(crate) use source::Parts;
pub use source::Program;
