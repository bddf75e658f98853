//! Sparse matrices in compressed sparse row form.

use polyqueue::{Buffer, DeviceKind, HostBatch, Queue, Result};

use crate::Element;
use crate::check::Check;
use crate::element::Number;
use crate::program::{Source, group_size, groups};

/// The most work-items that share a row.
const MAX_LANES: usize = 32;

/// A sparse matrix on a device. Its indices are checked once, and nothing can change them after.
#[derive(Clone, Debug)]
pub struct CsrMatrix<T: Element> {
    columns: usize,
    row_starts: Buffer<u32>,
    column_indices: Buffer<u32>,
    values: Buffer<T>,
}

impl<T: Element> CsrMatrix<T> {
    /// Checks and uploads a matrix of `row_starts.len() - 1` rows. Row `r` has the entries
    /// `row_starts[r]..row_starts[r + 1]` of `column_indices` and `values`, in any order; entries
    /// of one column add up. Like any upload, this cannot be recorded in a graph.
    ///
    /// # Errors
    /// `InvalidArgument` unless `row_starts` goes from 0 to the number of entries without falling,
    /// and every column index is below `columns`.
    pub fn upload(
        queue: &Queue,
        columns: usize,
        row_starts: &[u32],
        column_indices: &[u32],
        values: &[T],
    ) -> Result<Self> {
        let check = Check("CsrMatrix::upload");
        let (entries, indices) = (values.len(), column_indices.len());
        check.that(indices == entries, || {
            format!("there are {indices} column indices for {entries} values")
        })?;
        let last = row_starts.last().map(|&last| last as usize);
        check.that(
            row_starts.first() == Some(&0) && last == Some(entries),
            || format!("`row_starts` must begin with 0 and end with the {entries} entries"),
        )?;
        for (row, pair) in row_starts.windows(2).enumerate() {
            let (start, end) = (pair[0], pair[1]);
            check.that(start <= end, || {
                format!("row {row} starts at {start} but ends at {end}")
            })?;
        }
        for (entry, &column) in column_indices.iter().enumerate() {
            check.that((column as usize) < columns, || {
                format!("entry {entry} is in column {column}, but there are {columns} columns")
            })?;
        }
        Ok(Self {
            columns,
            row_starts: queue.upload(row_starts)?,
            column_indices: queue.upload(column_indices)?,
            values: queue.upload(values)?,
        })
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.row_starts.len() - 1
    }

    /// The number of columns.
    pub fn columns(&self) -> usize {
        self.columns
    }

    /// The entries' values, in the order given. Write to them for a new matrix of the same pattern.
    pub fn values(&self) -> &Buffer<T> {
        &self.values
    }
}

/// `y = matrix * x`. `y` may not overlap `x` or the matrix's values.
pub fn spmv<T: Element>(
    queue: &Queue,
    matrix: &CsrMatrix<T>,
    x: &Buffer<T>,
    y: &Buffer<T>,
) -> Result<()> {
    let check = Check("spmv");
    let (rows, values) = (matrix.rows(), &matrix.values);
    check.len(("x", x), matrix.columns)?;
    check.len(("y", y), rows)?;
    check.apart(("x", x), ("y", y))?;
    check.apart(("matrix", values), ("y", y))?;
    let source = Source {
        name: "csr",
        text: include_str!("csr.cl"),
        complete: |program| program.host_kernel("spmv", host_spmv::<T>),
    };
    let kernel = source.kernel::<T>(queue, "spmv")?;
    let group = group_size(&kernel);
    let lanes = match queue.device().info().kind() {
        DeviceKind::Cpu => 1,
        _ => (values.len() / rows.max(1) / 4).clamp(1, MAX_LANES.min(group)),
    };
    let lane_bits = lanes.ilog2();
    let grid = groups(&kernel, rows.div_ceil(group >> lane_bits));
    let (starts, indices) = (&matrix.row_starts, &matrix.column_indices);
    let args = (starts, indices, values, x, y, rows as u64, lane_bits);
    // SAFETY: the indices were checked and no handle to them has left `matrix`. One work-item writes
    // each element of `y`, which is apart from all that is read.
    unsafe { queue.launch(&kernel, grid, args) }
}

/// The host is a CPU, so a row has one work-item.
fn host_spmv<T: Element>(batch: &HostBatch) {
    let [starts, columns] = [0, 1].map(|arg| batch.buffer::<u32>(arg));
    let [values, x, y] = [2, 3, 4].map(|arg| batch.buffer::<T>(arg));
    for row in batch.spans().flatten().filter(|&row| row < y.len()) {
        let entries = starts.get(row) as usize..starts.get(row + 1) as usize;
        let term = |entry| {
            values
                .get(entry)
                .widen()
                .times(x.get(columns.get(entry) as usize).widen())
        };
        y.set(
            row,
            T::narrow(entries.map(term).fold(T::zeroed().widen(), Number::plus)),
        );
    }
}
