//! What a program, its user and the library set: options, variables and limits.

pub mod backend;
pub mod limits;
pub mod options;
pub mod settings;
