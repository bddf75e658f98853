//! Counts of values in bins of equal width.

use std::ops::RangeInclusive;
use std::sync::atomic::Ordering;

use polyqueue::{Buffer, DeviceInfo, HostBatch, Local, Program, Queue, Result};

use crate::Element;
use crate::check::Check;
use crate::element::Number;
use crate::program::{Source, groups, host_tiles, loads, tile};

/// The most elements that a group counts. They stay in a processor's cache while it goes over them
/// column by column.
const MAX_SHARE: usize = 65536;
/// The most bins that each get a slot in local memory.
const MAX_SLOTS: usize = 8192;
/// The slots that any more bins compete for.
const SAMPLED_SLOTS: usize = 2048;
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
    let device = queue.device().info();
    // A driver, and a checked launch, may need some local memory too.
    let (name, slots) = if bins <= MAX_SLOTS.min(device.local_memory() / 5) {
        ("few_bins", bins)
    } else {
        ("many_bins", SAMPLED_SLOTS)
    };
    let kernel = source.kernel::<T>(queue, name)?;
    let share = share::<T>(device, len, slots);
    let (whole, fraction) = if T::IS_FLOAT {
        (0, 0)
    } else {
        fixed_point(bins, (high.into() - low.into()) as u64 + 1)
    };
    queue.fill(counts, 0)?;
    #[rustfmt::skip]
    let args = (
        x, len as u64, share as u32, counts, bins as u32,
        low, high, bins_per_unit, whole, fraction, Local::<u32>::new(slots),
    );
    // SAFETY: the kernel stops at `len`, gives a value in the range a bin below `bins`, has the
    // slots that it asks for, and changes `counts`, which is apart from `x`, only atomically.
    unsafe { queue.launch(&kernel, groups(&kernel, len.div_ceil(share)), args) }
}

/// The elements of one group: few enough to fill the device, and many for each slot, since the
/// groups take turns to add their slots to the result.
fn share<T: Element>(device: &DeviceInfo, len: usize, slots: usize) -> usize {
    const GROUPS_PER_UNIT: usize = 4;
    let even = len / (GROUPS_PER_UNIT * device.compute_units().max(1));
    let share = even.max(4 * slots).min(MAX_SHARE);
    share.next_multiple_of(tile(loads::<T>()))
}

/// `bins / units`, rounded up to 64 bits behind the point, as a GPU divides slowly. Times a number
/// below `units`, it is too large by less than `1 / units`, so the whole part is exact.
fn fixed_point(bins: usize, units: u64) -> (u32, u64) {
    let ratio = ((bins as u128) << 64).div_ceil(units.into());
    ((ratio >> 64) as u32, ratio as u64)
}

fn complete<T: Element>(program: Program) -> Program {
    let program = program
        .define("LOADS", loads::<T>())
        .define("SAMPLED_SLOTS", SAMPLED_SLOTS)
        .host_kernel("few_bins", host_histogram::<T>)
        .host_kernel("many_bins", host_histogram::<T>);
    if T::IS_FLOAT {
        program
    } else {
        program.define("INTEGER", 1)
    }
}

fn host_histogram<T: Element>(batch: &HostBatch) {
    let (x, counts) = (batch.buffer::<T>(0), batch.buffer::<u32>(3));
    let share = batch.value::<u32>(2) as usize;
    let [low, high, bins_per_unit] = [5, 6, 7].map(|arg| batch.value::<T::Wide>(arg));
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
    let mut own = vec![0; if bins <= MAX_SHARE { bins } else { 0 }];
    let elements = host_tiles(batch, share, x.len()).flat_map(|(_, elements)| elements);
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
        if count > 0 {
            add(bin, count);
        }
    }
}
