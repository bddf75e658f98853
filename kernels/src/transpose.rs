//! The transpose of a dense matrix.

use polyqueue::{Buffer, HostBatch, Local, Queue, Result};

use crate::Element;
use crate::check::Check;
use crate::program::{Source, groups, loads, tile};

const TILE_COLUMNS: usize = 64;

const fn tile_rows<T: Element>() -> usize {
    tile(loads::<T>()) / TILE_COLUMNS
}

/// `out[column * rows + row] = x[row * columns + column]`.
///
/// Both buffers have `rows * columns` elements, and they may not overlap.
pub fn transpose<T: Element>(
    queue: &Queue,
    x: &Buffer<T>,
    rows: usize,
    columns: usize,
    out: &Buffer<T>,
) -> Result<()> {
    let check = Check("transpose");
    check.that(rows.checked_mul(columns) == Some(x.len()), || {
        format!("`x` has {} elements, not {rows} by {columns}", x.len())
    })?;
    check.len(("out", out), x.len())?;
    check.apart(("x", x), ("out", out))?;
    let source = Source {
        name: "transpose",
        text: include_str!("transpose.cl"),
        complete: |program| {
            program
                .define("LOADS", loads::<T>())
                .define("TILE_COLUMNS", TILE_COLUMNS)
                .host_kernel("transpose", host_transpose::<T>)
        },
    };
    let kernel = source.kernel::<T>(queue, "transpose")?;
    let across = columns.div_ceil(TILE_COLUMNS);
    let grid = groups(&kernel, across * rows.div_ceil(tile_rows::<T>()));
    let slots = Local::<T>::new(tile_rows::<T>() * (TILE_COLUMNS + 1));
    let args = (x, out, rows as u64, columns as u64, across as u64, slots);
    // SAFETY: the kernel stays within `rows` and `columns`, and writes each element of `out`, which
    // is apart from `x`, once.
    unsafe { queue.launch(&kernel, grid, args) }
}

fn host_transpose<T: Element>(batch: &HostBatch) {
    let [x, out] = [0, 1].map(|arg| batch.buffer::<T>(arg));
    let [rows, columns, across] = [2, 3, 4].map(|arg| batch.value::<u64>(arg) as usize);
    for number in batch.groups().map(|group| group.id()[0]) {
        let top = number / across * tile_rows::<T>();
        let left = number % across * TILE_COLUMNS;
        for column in left..columns.min(left + TILE_COLUMNS) {
            for row in top..rows.min(top + tile_rows::<T>()) {
                out.set(column * rows + row, x.get(row * columns + column));
            }
        }
    }
}
