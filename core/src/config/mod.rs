//! What a program, its user and the library set: options, variables and limits.

mod backend;
pub mod limits;
mod options;
pub mod settings;

pub use backend::Backend;
pub use options::Options;
pub(crate) use options::Selector;
pub use settings::{Batches, Settings};
