//! The OpenCL C front end of polyqueue: text in, kernel signatures and text out.
//!
//! This crate is internal, and changes with every release. Use the `polyqueue` crate.
#![forbid(unsafe_code)]

mod signature;

pub use signature::{Number, Param, ParamKind, Signature, Type};

/// A preprocessed and parsed program.
#[derive(Debug)]
pub struct Unit {
    kernels: Vec<Signature>,
}

impl Unit {
    /// The program's kernels, in source order.
    pub fn kernels(&self) -> &[Signature] {
        &self.kernels
    }
}
