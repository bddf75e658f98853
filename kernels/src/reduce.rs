//! Operations that reduce a buffer to one number, tile by tile and then over the tiles' results.

use polyqueue::{Buffer, HostBatch, Program, Queue, Result};

use crate::Element;
use crate::check::Check;
use crate::element::{Number, greater, lesser};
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
    reduce_all(queue, reduction, [x, y], out)
}

/// The tiles' results stay wide, so that only the last is rounded to the type of `out`.
fn reduce_all<T: Element, Out: Element>(
    queue: &Queue,
    reduction: Reduction,
    [x, y]: [&Buffer<T>; 2],
    out: &Buffer<Out>,
) -> Result<()> {
    if x.len() <= tile(loads::<T>()) {
        return reduce_tiles(queue, reduction, [x, y], Some(out)).map(drop);
    }
    let partial: Buffer<T::Wide> = reduce_tiles(queue, reduction, [x, y], None)?;
    let rest = match reduction {
        Reduction::Dot => Reduction::Sum,
        same => same,
    };
    reduce_all(queue, rest, [&partial, &partial], out)
}

/// The sum of each tile of `x`, in a new buffer.
pub(crate) fn tile_sums<T: Element>(queue: &Queue, x: &Buffer<T>) -> Result<Buffer<T::Wide>> {
    reduce_tiles(queue, Reduction::Sum, [x, x], None)
}

/// A result per tile, and one for no elements: in `out`, which is checked, or else a new buffer.
fn reduce_tiles<T: Element, Out: Element>(
    queue: &Queue,
    reduction: Reduction,
    [x, y]: [&Buffer<T>; 2],
    out: Option<&Buffer<Out>>,
) -> Result<Buffer<Out>> {
    let (name, identity) = match reduction {
        Reduction::Sum => ("tile_sum", T::zeroed()),
        Reduction::Dot => ("tile_dot", T::zeroed()),
        Reduction::Min => ("tile_min", T::HIGHEST),
        Reduction::Max => ("tile_max", T::LOWEST),
    };
    let source = Source {
        name: if Out::C_TYPE == T::Wide::C_TYPE {
            "reduce"
        } else {
            "reduce and narrow"
        },
        text: include_str!("reduce.cl"),
        complete: complete::<T, Out>,
    };
    let kernel = source.kernel::<T>(queue, name)?;
    let tiles = x.len().div_ceil(tile(loads::<T>())).max(1);
    let results = out.map_or_else(|| queue.alloc(tiles), |out| Ok(out.clone()))?;
    let args = (x, y, x.len() as u64, identity.widen(), &results);
    // SAFETY: the kernel stops at the common length, and each group writes its own result, which
    // is apart from the inputs.
    unsafe { queue.launch(&kernel, groups(&kernel, tiles), args)? };
    Ok(results)
}

fn complete<T: Element, Out: Element>(program: Program) -> Program {
    let first = |x: T::Wide, _| x;
    program
        .define("LOADS", loads::<T>())
        .define("RESULT", Out::C_TYPE)
        .host_kernel("tile_sum", move |batch| {
            host_reduce::<T, Out>(batch, Number::plus, first)
        })
        .host_kernel("tile_dot", |batch| {
            host_reduce::<T, Out>(batch, Number::plus, Number::times)
        })
        .host_kernel("tile_min", move |batch| {
            host_reduce::<T, Out>(batch, lesser, first)
        })
        .host_kernel("tile_max", move |batch| {
            host_reduce::<T, Out>(batch, greater, first)
        })
}

fn host_reduce<T: Element, Out: Element>(
    batch: &HostBatch,
    combine: impl Fn(T::Wide, T::Wide) -> T::Wide + Copy,
    term: impl Fn(T::Wide, T::Wide) -> T::Wide,
) {
    // Separate chains round less than one long one, and the processor overlaps them.
    const CHAINS: usize = 16;
    let [x, y] = [0, 1].map(|arg| batch.buffer::<T>(arg));
    let (identity, results) = (batch.value::<T::Wide>(3), batch.buffer::<Out>(4));
    for (number, elements) in host_tiles(batch, tile(loads::<T>()), x.len()) {
        let mut chains = [identity; CHAINS];
        for first in elements.clone().step_by(CHAINS) {
            for (chain, i) in chains.iter_mut().zip(first..elements.end) {
                *chain = combine(*chain, term(x.get(i).widen(), y.get(i).widen()));
            }
        }
        let result: f64 = chains.into_iter().fold(identity, combine).into();
        results.set(number, Out::from_f64(result));
    }
}
