//! Running totals: the sum of each tile, the running totals of those, then each tile's own.

use polyqueue::{Buffer, HostBatch, Local, Queue, Result};

use crate::Element;
use crate::check::Check;
use crate::element::Number;
use crate::program::{Source, groups, host_tiles, loads, tile};
use crate::reduce::tile_sums;

/// `out[i] = x[0] + ... + x[i]`. `out` may be `x`, but may not overlap it partly.
pub fn prefix_sum<T: Element>(queue: &Queue, x: &Buffer<T>, out: &Buffer<T>) -> Result<()> {
    scan(Check("prefix_sum"), queue, x, out, true)
}

/// `out[i] = x[0] + ... + x[i - 1]`, so `out[0]` is zero. `out` may be `x`, but may not overlap it
/// partly.
pub fn exclusive_prefix_sum<T: Element>(
    queue: &Queue,
    x: &Buffer<T>,
    out: &Buffer<T>,
) -> Result<()> {
    scan(Check("exclusive_prefix_sum"), queue, x, out, false)
}

fn scan<T: Element>(
    check: Check,
    queue: &Queue,
    x: &Buffer<T>,
    out: &Buffer<T>,
    inclusive: bool,
) -> Result<()> {
    check.in_step(("x", x), ("out", out))?;
    let source = Source {
        name: "prefix_sum",
        text: include_str!("prefix_sum.cl"),
        complete: |program| {
            program
                .define("LOADS", loads::<T>())
                .host_kernel("tile_prefix_sum", host_prefix_sum::<T>)
        },
    };
    let kernel = source.kernel::<T>(queue, "tile_prefix_sum")?;
    let tile = tile(loads::<T>());
    let tiles = x.len().div_ceil(tile);
    let totals = if tiles > 1 {
        let sums = tile_sums(queue, x)?;
        prefix_sum(queue, &sums, &sums)?;
        sums
    } else {
        queue.alloc(0)?
    };
    let slots = Local::<T::Wide>::new(tile + tile / 32);
    let args = (x, totals, out, x.len() as u64, u32::from(inclusive), slots);
    // SAFETY: the kernel stops at the common length and has a total for each tile but the first.
    // A group reads all of its own tile before a barrier, and writes only that tile after it.
    unsafe { queue.launch(&kernel, groups(&kernel, tiles), args) }
}

fn host_prefix_sum<T: Element>(batch: &HostBatch) {
    let [x, out] = [0, 2].map(|arg| batch.buffer::<T>(arg));
    let (totals, zero) = (batch.buffer::<T::Wide>(1), T::zeroed().widen());
    let inclusive = batch.value::<u32>(4) != 0;
    for (number, elements) in host_tiles(batch, tile(loads::<T>()), x.len()) {
        // Added last, so that small elements are not lost against a large total one by one.
        let earlier_tiles = number.checked_sub(1).map_or(zero, |n| totals.get(n));
        let mut sum = zero;
        for i in elements {
            let before = sum;
            sum = sum.plus(x.get(i).widen());
            out.set(
                i,
                T::narrow(earlier_tiles.plus(if inclusive { sum } else { before })),
            );
        }
    }
}
