//! Operations that compute each element from the elements at its own index.

use polyqueue::{Buffer, HostBatch, Kernel, Program, Queue, Result};

use crate::check::{Check, Named};
use crate::element::Number;
use crate::element::{greater, lesser};
use crate::program::{Source, groups, host_tiles, tile};
use crate::{Element, Float};

const LOADS: usize = 4;
const TILE: usize = tile(LOADS);

/// A number to multiply by: a `T`, or a `&Buffer<T>` of one element, such as the result of
/// [`dot`](crate::dot). A buffer is read when the work runs, so in a graph it may differ each time.
pub trait Factor<T: Element>: sealed::Factor<T> {}

impl<T: Element> Factor<T> for T {}
impl<T: Element> Factor<T> for &Buffer<T> {}

mod sealed {
    use super::{Buffer, Element};

    pub trait Factor<T> {
        fn given_or_stored(&self) -> (T, Option<&Buffer<T>>);
    }

    impl<T: Element> Factor<T> for T {
        fn given_or_stored(&self) -> (T, Option<&Buffer<T>>) {
            (*self, None)
        }
    }

    impl<T: Element> Factor<T> for &Buffer<T> {
        fn given_or_stored(&self) -> (T, Option<&Buffer<T>>) {
            (T::zeroed(), Some(self))
        }
    }
}

/// `y[i] += factor * x[i]`. `y` may be `x`, but may not overlap it partly, nor hold `factor`.
pub fn axpy<T: Element>(
    queue: &Queue,
    factor: impl Factor<T>,
    x: &Buffer<T>,
    y: &Buffer<T>,
) -> Result<()> {
    let check = Check("axpy");
    check.in_step(("x", x), ("y", y))?;
    let (given, stored, is_stored) = factor_arguments(check, factor, ("y", y))?;
    let kernel = kernel::<T>(queue, "axpy")?;
    let args = (given, stored, is_stored, x, y, y.len() as u64);
    // SAFETY: the kernel stops at the common length, and only the work-item that writes an element
    // of `y` reads that memory.
    unsafe { queue.launch(&kernel, groups(&kernel, y.len().div_ceil(TILE)), args) }
}

/// `x[i] *= factor`. `x` may not hold `factor`.
pub fn scale<T: Element>(queue: &Queue, factor: impl Factor<T>, x: &Buffer<T>) -> Result<()> {
    let (given, stored, is_stored) = factor_arguments(Check("scale"), factor, ("x", x))?;
    let kernel = kernel::<T>(queue, "scale")?;
    let args = (given, stored, is_stored, x, x.len() as u64);
    // SAFETY: the kernel stops at the length, and each element has one work-item.
    unsafe { queue.launch(&kernel, groups(&kernel, x.len().div_ceil(TILE)), args) }
}

fn factor_arguments<T: Element>(
    check: Check,
    factor: impl Factor<T>,
    output: Named<T>,
) -> Result<(T, Buffer<T>, u32)> {
    let (given, stored) = factor.given_or_stored();
    let Some(stored) = stored else {
        return Ok((given, output.1.slice(..0)?, 0));
    };
    check.len(("factor", stored), 1)?;
    check.apart(("factor", stored), output)?;
    Ok((given, stored.clone(), 1))
}

macro_rules! binary_functions {
    ($($(#[$doc:meta])* $name:ident: $bound:ident;)*) => {$(
        $(#[$doc])*
        ///
        /// `out` may be `a` or `b`, but may not overlap either partly.
        pub fn $name<T: $bound>(
            queue: &Queue,
            a: &Buffer<T>,
            b: &Buffer<T>,
            out: &Buffer<T>,
        ) -> Result<()> {
            binary(stringify!($name), queue, a, b, out)
        }
    )*};
}

binary_functions! {
    /// `out[i] = a[i] + b[i]`.
    add: Element;
    /// `out[i] = a[i] - b[i]`.
    subtract: Element;
    /// `out[i] = a[i] * b[i]`.
    multiply: Element;
    /// `out[i] = a[i] / b[i]`.
    divide: Float;
    /// The smaller of `a[i]` and `b[i]`; NaN only if both are.
    minimum: Element;
    /// The larger of `a[i]` and `b[i]`; NaN only if both are.
    maximum: Element;
}

fn binary<T: Element>(
    name: &'static str,
    queue: &Queue,
    a: &Buffer<T>,
    b: &Buffer<T>,
    out: &Buffer<T>,
) -> Result<()> {
    let check = Check(name);
    check.len(("b", b), a.len())?;
    check.in_step(("a", a), ("out", out))?;
    check.in_step(("b", b), ("out", out))?;
    let kernel = kernel::<T>(queue, name)?;
    let grid = groups(&kernel, out.len().div_ceil(TILE));
    // SAFETY: the kernel stops at the common length, and only the work-item that writes an element
    // of `out` reads that memory.
    unsafe { queue.launch(&kernel, grid, (a, b, out, out.len() as u64)) }
}

fn kernel<T: Element>(queue: &Queue, name: &str) -> Result<Kernel> {
    let source = Source {
        name: "elementwise",
        text: include_str!("elementwise.cl"),
        complete: complete::<T>,
    };
    source.kernel::<T>(queue, name)
}

fn complete<T: Element>(program: Program) -> Program {
    let program = program
        .define("LOADS", LOADS)
        .host_kernel("add", |batch| host_binary(batch, T::plus))
        .host_kernel("subtract", |batch| host_binary(batch, T::minus))
        .host_kernel("multiply", |batch| host_binary(batch, T::times))
        .host_kernel("minimum", |batch| host_binary(batch, lesser::<T>))
        .host_kernel("maximum", |batch| host_binary(batch, greater::<T>))
        .host_kernel("axpy", host_axpy::<T>)
        .host_kernel("scale", host_scale::<T>);
    if !T::IS_FLOAT {
        return program.define("INTEGER", 1);
    }
    // An `f32` quotient taken in `f64` rounds to the same value.
    let quotient = |a: T, b: T| T::from_f64(a.into() / b.into());
    program.host_kernel("divide", move |batch| host_binary(batch, quotient))
}

fn host_binary<T: Element>(batch: &HostBatch, operation: impl Fn(T, T) -> T) {
    let [a, b, out] = [0, 1, 2].map(|arg| batch.buffer::<T>(arg));
    for (_, elements) in host_tiles(batch, TILE, out.len()) {
        elements.for_each(|i| out.set(i, operation(a.get(i), b.get(i))));
    }
}

fn host_axpy<T: Element>(batch: &HostBatch) {
    let factor = host_factor::<T>(batch).widen();
    let [x, y] = [3, 4].map(|arg| batch.buffer::<T>(arg));
    for (_, elements) in host_tiles(batch, TILE, y.len()) {
        let sum = |i| factor.times(x.get(i).widen()).plus(y.get(i).widen());
        elements.for_each(|i| y.set(i, T::narrow(sum(i))));
    }
}

fn host_scale<T: Element>(batch: &HostBatch) {
    let (factor, x) = (host_factor::<T>(batch), batch.buffer::<T>(3));
    for (_, elements) in host_tiles(batch, TILE, x.len()) {
        elements.for_each(|i| x.set(i, factor.times(x.get(i))));
    }
}

fn host_factor<T: Element>(batch: &HostBatch) -> T {
    match batch.value::<u32>(2) {
        0 => batch.value(0),
        _ => batch.buffer(1).get(0),
    }
}
