//! Operations that reduce a buffer to one number, tile by tile and then over the tiles' results.

use polyqueue::{Buffer, HostBatch, Program, Queue, Result};

use crate::Element;
use crate::check::Check;
use crate::element::{greater, lesser};
use crate::program::{Source, groups, host_tiles, loads, tile};

/// Writes the sum of `x` to the one element of `out`, which may not lie in `x`.
pub fn sum<T: Element>(queue: &Queue, x: &Buffer<T>, out: &Buffer<T>) -> Result<()> {
    reduce(Check("sum"), queue, Reduction::Sum, [x, x], out)
}

/// Writes the sum of `x[i] * y[i]` to the one element of `out`, which may not lie in either.
pub fn dot<T: Element>(queue: &Queue, x: &Buffer<T>, y: &Buffer<T>, out: &Buffer<T>) -> Result<()> {
    reduce(Check("dot"), queue, Reduction::Dot, [x, y], out)
}

/// Writes the smallest element of `x` to the one element of `out`, which may not lie in `x`.
///
/// NaNs are left out. With nothing to choose from, the result is infinity or the largest integer.
pub fn min<T: Element>(queue: &Queue, x: &Buffer<T>, out: &Buffer<T>) -> Result<()> {
    reduce(Check("min"), queue, Reduction::Min, [x, x], out)
}

/// Writes the largest element of `x` to the one element of `out`, which may not lie in `x`.
///
/// NaNs are left out. With nothing to choose from, the result is minus infinity or the smallest
/// integer.
pub fn max<T: Element>(queue: &Queue, x: &Buffer<T>, out: &Buffer<T>) -> Result<()> {
    reduce(Check("max"), queue, Reduction::Max, [x, x], out)
}

#[derive(Clone, Copy)]
enum Reduction {
    Sum,
    Dot,
    Min,
    Max,
}

fn reduce<T: Element>(
    check: Check,
    queue: &Queue,
    reduction: Reduction,
    [x, y]: [&Buffer<T>; 2],
    out: &Buffer<T>,
) -> Result<()> {
    check.len(("y", y), x.len())?;
    check.len(("out", out), 1)?;
    check.apart(("x", x), ("out", out))?;
    check.apart(("y", y), ("out", out))?;
    if x.len() <= tile(loads::<T>()) {
        return reduce_tiles(queue, reduction, [x, y], Some(out)).map(drop);
    }
    let partial = reduce_tiles(queue, reduction, [x, y], None)?;
    let rest = match reduction {
        Reduction::Dot => Reduction::Sum,
        same => same,
    };
    reduce(check, queue, rest, [&partial, &partial], out)
}

/// The sum of each tile of `x`, in a new buffer.
pub(crate) fn tile_sums<T: Element>(queue: &Queue, x: &Buffer<T>) -> Result<Buffer<T>> {
    reduce_tiles(queue, Reduction::Sum, [x, x], None)
}

/// A result per tile, and one for no elements: in `out`, which is checked, or else a new buffer.
fn reduce_tiles<T: Element>(
    queue: &Queue,
    reduction: Reduction,
    [x, y]: [&Buffer<T>; 2],
    out: Option<&Buffer<T>>,
) -> Result<Buffer<T>> {
    let (name, identity) = match reduction {
        Reduction::Sum => ("tile_sum", T::zeroed()),
        Reduction::Dot => ("tile_dot", T::zeroed()),
        Reduction::Min => ("tile_min", T::HIGHEST),
        Reduction::Max => ("tile_max", T::LOWEST),
    };
    let source = Source {
        name: "reduce",
        text: include_str!("reduce.cl"),
        complete: complete::<T>,
    };
    let kernel = source.kernel::<T>(queue, name)?;
    let tiles = x.len().div_ceil(tile(loads::<T>())).max(1);
    let results = out.map_or_else(|| queue.alloc(tiles), |out| Ok(out.clone()))?;
    let args = (x, y, x.len() as u64, identity, &results);
    // SAFETY: the kernel stops at the common length, and each group writes its own result, which
    // is apart from the inputs.
    unsafe { queue.launch(&kernel, groups(&kernel, tiles), args)? };
    Ok(results)
}

fn complete<T: Element>(program: Program) -> Program {
    let first = |x: T, _| x;
    program
        .define("LOADS", loads::<T>())
        .host_kernel("tile_sum", move |batch| host_reduce(batch, T::plus, first))
        .host_kernel("tile_dot", |batch| host_reduce(batch, T::plus, T::times))
        .host_kernel("tile_min", move |batch| host_reduce(batch, lesser, first))
        .host_kernel("tile_max", move |batch| host_reduce(batch, greater, first))
}

fn host_reduce<T: Element>(
    batch: &HostBatch,
    combine: impl Fn(T, T) -> T + Copy,
    term: impl Fn(T, T) -> T,
) {
    // Separate chains round less than one long one, and the processor overlaps them.
    const CHAINS: usize = 16;
    let [x, y, results] = [0, 1, 4].map(|arg| batch.buffer::<T>(arg));
    let identity = batch.value::<T>(3);
    for (number, elements) in host_tiles(batch, tile(loads::<T>()), x.len()) {
        let mut chains = [identity; CHAINS];
        for first in elements.clone().step_by(CHAINS) {
            for (chain, i) in chains.iter_mut().zip(first..elements.end) {
                *chain = combine(*chain, term(x.get(i), y.get(i)));
            }
        }
        results.set(number, chains.into_iter().fold(identity, combine));
    }
}
