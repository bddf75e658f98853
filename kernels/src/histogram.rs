//! Counts of values in bins of equal width.

use std::ops::RangeInclusive;
use std::sync::atomic::Ordering;

use polyqueue::{Buffer, HostBatch, Program, Queue, Result};

use crate::Element;
use crate::check::Check;
use crate::element::Number;
use crate::program::{Source, groups, host_tiles};

const TILE: usize = 32768;
/// So that a bin's number, even rounded up, converts to 32 bits.
const MAX_BINS: usize = 1 << 31;

/// Divides `range` into `counts.len()` bins of equal width, and writes how many elements of `x`
/// fall into each. Elements outside the range, and NaNs, are not counted.
///
/// `0..=255` in 256 bins has a bin per integer. For floats the last bin includes the range's end,
/// and an element within rounding of a border may be counted on either side of it.
///
/// `x` has at most `u32::MAX` elements, and `counts` 1 to 2<sup>31</sup>. They may not overlap.
pub fn histogram<T: Element>(
    queue: &Queue,
    x: &Buffer<T>,
    range: RangeInclusive<T>,
    counts: &Buffer<u32>,
) -> Result<()> {
    let check = Check("histogram");
    let (len, bins, (low, high)) = (x.len(), counts.len(), range.into_inner());
    check.apart(("x", x), ("counts", counts))?;
    check.that(u32::try_from(len).is_ok(), || {
        format!("`x` has {len} elements, more than a count can hold")
    })?;
    check.that((1..=MAX_BINS).contains(&bins), || {
        format!("`counts` has {bins} elements, but must have 1 to {MAX_BINS}")
    })?;
    let (low, high) = (low.widen(), high.widen());
    let bins_per_unit = T::Wide::from_f64(bins as f64 / high.minus(low).into());
    let is_divisible =
        !T::IS_FLOAT || (bins_per_unit.into() > 0.0 && bins_per_unit < T::Wide::HIGHEST);
    check.that(low <= high && is_divisible, || {
        format!("the range {low:?}..={high:?} is empty, or too narrow or wide for {bins} bins")
    })?;

    let source = Source {
        name: "histogram",
        text: include_str!("histogram.cl"),
        complete: complete::<T>,
    };
    let kernel = source.kernel::<T>(queue, "histogram")?;
    queue.fill(counts, 0)?;
    let args = (x, len as u64, low, high, bins_per_unit, counts, bins as u32);
    // SAFETY: the kernel stops at `len`, gives a value in the range a bin below `bins`, and changes
    // `counts`, which is apart from `x`, only atomically.
    unsafe { queue.launch(&kernel, groups(&kernel, len.div_ceil(TILE)), args) }
}

fn complete<T: Element>(program: Program) -> Program {
    let program = program
        .define("TILE", TILE)
        .host_kernel("histogram", host_histogram::<T>);
    if T::IS_FLOAT {
        program
    } else {
        program.define("INTEGER", 1)
    }
}

fn host_histogram<T: Element>(batch: &HostBatch) {
    let (x, counts) = (batch.buffer::<T>(0), batch.buffer::<u32>(5));
    let [low, high, bins_per_unit] = [2, 3, 4].map(|arg| batch.value::<T::Wide>(arg));
    let bins = counts.len();
    let distance = |value: T::Wide| (value.into() - low.into()) as u64;
    let bin_of = |value: T::Wide| {
        if T::IS_FLOAT {
            (value.minus(low).times(bins_per_unit).into() as usize).min(bins - 1)
        } else {
            (distance(value) * bins as u64 / (distance(high) + 1)) as usize
        }
    };
    let add = |bin, count| counts.atomic(bin).fetch_add(count, Ordering::Relaxed);

    // Threads that share a few counters would spend their time passing cache lines around.
    let mut own = vec![0; if bins <= TILE { bins } else { 0 }];
    let elements = host_tiles(batch, TILE, x.len()).flat_map(|(_, elements)| elements);
    let values = elements.map(|i| x.get(i).widen());
    for bin in values
        .filter(|value| (low..=high).contains(value))
        .map(bin_of)
    {
        match own.get_mut(bin) {
            Some(count) => *count += 1,
            None => _ = add(bin, 1),
        }
    }
    for (bin, count) in own.into_iter().enumerate() {
        add(bin, count);
    }
}
