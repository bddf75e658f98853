//! Lets the examples run on a machine with neither a driver nor a C++ compiler.

use polyqueue::{Backend, Device, ErrorKind, Module, Program, Result};

/// The kernels of a `#[polyqueue::program]`. A program that can count on a driver or a compiler needs
/// only `K::build`.
#[derive(Clone)]
pub enum Built<K> {
    /// They have safe methods.
    Checked(K),
    /// Rust functions stand in for them. Those have no checked form, so launching them is `unsafe`.
    InRust(Module),
}

impl<K> Built<K> {
    /// Builds `program` for `from_module`, or if the host cannot compile it, with the Rust functions that
    /// `in_rust` adds.
    pub fn new(
        device: &Device,
        program: Program,
        from_module: fn(Module) -> Result<K>,
        in_rust: fn(Program) -> Program,
    ) -> Result<Self> {
        let is_host: bool = device.info().backend() == Backend::Host;
        match device.build(&program).and_then(from_module) {
            Err(error) if is_host && error.kind() == ErrorKind::Unsupported => {
                device.build(&in_rust(program)).map(Self::InRust)
            }
            kernels => kernels.map(Self::Checked),
        }
    }
}
