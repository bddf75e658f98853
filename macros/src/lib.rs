//! The `#[program]` attribute of polyqueue.
//!
//! This crate is internal, and changes with every release. Use the `polyqueue` crate.
#![forbid(unsafe_code)]

mod arguments;
mod compile;
mod docs;
mod expand;
mod methods;
mod names;
mod structs;
#[cfg(test)]
mod tests;
mod types;

use proc_macro::TokenStream;

/// Compiles kernels with the crate, and makes each a safe method of a unit struct.
///
/// ```no_run
/// use polyqueue::{Device, Grid};
///
/// #[polyqueue::program(source = "
///     kernel void scale(float by, global float *x) { x[get_global_id(0)] *= by; }")]
/// struct Kernels;
///
/// let device = Device::open_default()?;
/// let queue = device.queue()?;
/// let x = queue.upload(&[1.0f32; 64])?;
/// Kernels::build(&device)?.scale(&queue, Grid::linear(64), 2.0, &x)?;
/// # Ok::<(), polyqueue::Error>(())
/// ```
///
/// | argument | |
/// |---|---|
/// | `source = "…"` or `path = "…"` | The text, or its file from the crate's root. |
/// | `defines(TILE = 16, T = "float", FAST)` | Macros: an integer, any text, or 1. |
/// | `include_dirs("…", "…")` | Where `#include` looks after the including file's own folder. |
///
/// The files are embedded, and editing one rebuilds the crate. The struct is `Clone` and `Debug`, and
/// has `build(&Device)`, `program()`, `from_module(Module)` and `module()`.
///
/// A kernel's method takes a `&Queue`, a `Grid` and the kernel's parameters, and makes a checked
/// launch. If the kernel cannot be checked the method is `unsafe`, and its documentation says why.
///
/// | in the kernel | in Rust |
/// |---|---|
/// | `char` to `ulong`, `half`, `float`, `double` | `i8` to `u64`, `half::f16`, `f32`, `f64` |
/// | `float4`, `float3` | `[f32; 4]` |
/// | `struct particle` | `KernelsParticle`, which is generated beside `Kernels` |
/// | `global T *`, `constant T *` | `&Buffer<T>` |
/// | `local T *` | `Local<T>` |
/// | `image2d_t` and the like, `sampler_t` | `&Image`, `Sampler` |
/// | `global pq_signal32 *` | `&Signal<u32>` or `&Signals<u32>` |
#[proc_macro_attribute]
pub fn program(arguments: TokenStream, item: TokenStream) -> TokenStream {
    let expanded = expand::expand(arguments.into(), item.into());
    expanded
        .unwrap_or_else(syn::Error::into_compile_error)
        .into()
}
