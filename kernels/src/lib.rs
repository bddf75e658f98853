//! Stock kernels for [`polyqueue`], behind safe functions.
//!
//! ```
//! use polyqueue::Device;
//! use polyqueue_kernels::{axpy, dot};
//!
//! let queue = Device::open_default()?.queue()?;
//! let x = queue.upload(&[1.0f32, 2.0, 3.0])?;
//! let y = queue.upload(&[1.0f32; 3])?;
//! let product = queue.alloc(1)?;
//! axpy(&queue, 2.0, &x, &y)?;
//! dot(&queue, &x, &y, &product)?;
//! assert_eq!(queue.download(&product)?.wait()?, [34.0]);
//! # Ok::<(), polyqueue::Error>(())
//! ```
//!
//! Each function enqueues its work and returns, takes any length, leaves its result on the device,
//! and can be recorded in a graph. Its first call on a device builds its program. On the host
//! backend it runs as Rust, with no C++ compiler.
//!
//! Integer arithmetic wraps. Floating-point results repeat exactly on one device, and may differ
//! between devices by rounding. With the `half` feature, which is on by default, `half::f16` is an
//! element too. Its sums and products are kept in `f32`, and only a result is rounded.
//!
//! # Errors
//! Lengths that do not fit each other, and an output that overlaps an input in a way that the
//! function does not allow, are `InvalidArgument`. `f64` on a device without it is `Unsupported`.

mod check;
mod csr;
mod element;
mod elementwise;
mod histogram;
mod prefix_sum;
mod program;
mod reduce;
mod transpose;

pub use csr::{CsrMatrix, spmv};
pub use element::{Element, Float};
pub use elementwise::{Factor, add, axpy, divide, maximum, minimum, multiply, scale, subtract};
pub use histogram::histogram;
pub use prefix_sum::{exclusive_prefix_sum, prefix_sum};
pub use reduce::{dot, max, min, sum};
pub use transpose::transpose;
