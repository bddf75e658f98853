//! The rows that compare `launch_checked` with `launch`, on the same kernels and buffers.

use std::time::Duration;

use polyqueue::{Args, Buffer, Device, Grid, Kernel, Module, Program, Queue};

use super::measure::{Timing, interleave};
use super::side::{GROUP, Result};
use super::trial::{Step, Trial};
use super::workloads::Amount;

/// How many elements of a result are compared with the host's.
const SAMPLES: usize = 997;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Checked {
    /// 1,000 small kernels, then a wait
    #[value(name = "checked-launch")]
    Launch,
    /// Launch and wait
    #[value(name = "checked-round-trip")]
    RoundTrip,
    /// A kernel that is bound by memory bandwidth
    #[value(name = "checked-triad")]
    Triad,
    /// A stencil of seven points
    #[value(name = "checked-stencil")]
    Stencil,
    /// A matrix product through local memory
    #[value(name = "checked-tiled")]
    Tiled,
    /// A matrix product with one plain loop
    #[value(name = "checked-naive")]
    Naive,
    /// A sparse matrix times a vector, a row to each work-item
    #[value(name = "checked-sparse")]
    Sparse,
}

pub struct Rig {
    queue: Queue,
    module: Module,
}

impl Checked {
    pub fn amount(self) -> Amount {
        Amount::Operations(match self {
            Self::Launch => 1000,
            Self::RoundTrip => 200,
            Self::Tiled | Self::Naive => 2,
            _ => 5,
        })
    }
}

impl Rig {
    pub fn new(device: &Device) -> Result<Self> {
        let module = device.build(&Program::portable(include_str!("checked.cl")))?;
        let queue = device.queue()?;
        Ok(Self { queue, module })
    }

    /// The checked side and then the other. `source` has a power of two of small whole numbers.
    pub fn measure(&self, row: Checked, source: &[f32], budget: Duration) -> Result<Vec<Timing>> {
        let (queue, bits) = (&self.queue, source.len().ilog2());
        match row {
            Checked::Launch | Checked::RoundTrip | Checked::Triad => {
                let (kernel, len, factor) = match row {
                    Checked::Triad => ("triad", 1 << bits, 4.0),
                    _ => ("add", GROUP, 2.0),
                };
                let (out, source) = (&queue.alloc(len)?, &source[..len]);
                let args = (
                    out,
                    &queue.upload(source)?,
                    &queue.upload(source)?,
                    len as i32,
                );
                let (grid, due) = (Grid::linear(len), &|i: usize| factor * source[i]);
                self.time(row, (kernel, grid, args), (out, due), budget)
            }
            Checked::Stencil => {
                let side: usize = 1 << (bits / 3);
                let (plane, depth) = (side * side, (1 << bits) / side / side);
                let (kernel, out) = ("stencil", &queue.alloc(1 << bits)?);
                let args = (
                    out,
                    &queue.upload(source)?,
                    side as i32,
                    side as i32,
                    depth as i32,
                );
                let due = &|i: usize| {
                    let at = [
                        (i % side, side),
                        (i / side % side, side),
                        (i / plane, depth),
                    ];
                    if at.iter().any(|&(at, len)| at == 0 || at == len - 1) {
                        return 0.0;
                    }
                    let around = [1, side, plane].map(|step| source[i - step] + source[i + step]);
                    around.iter().sum::<f32>() - 5.0 * source[i]
                };
                let grid = Grid::volume(side, side, depth);
                self.time(row, (kernel, grid, args), (out, due), budget)
            }
            Checked::Tiled | Checked::Naive => {
                let kernel = if row == Checked::Tiled {
                    "tiled_product"
                } else {
                    "product"
                };
                let n: usize = 1 << (bits / 2 - 3);
                let matrix: Vec<f32> = source[..n * n].iter().map(|own| own % 7.0).collect();
                let out = &queue.alloc(n * n)?;
                let args = (
                    out,
                    &queue.upload(&matrix)?,
                    &queue.upload(&matrix)?,
                    n as i32,
                );
                let due = &|i: usize| {
                    (0..n)
                        .map(|k| matrix[i / n * n + k] * matrix[k * n + i % n])
                        .sum()
                };
                let grid = Grid::plane(n, n).group([16, 16]);
                self.time(row, (kernel, grid, args), (out, due), budget)
            }
            Checked::Sparse => self.sparse(source, budget),
        }
    }

    /// A row has 8 to 23 entries, scattered over the 4,096 columns around the diagonal.
    fn sparse(&self, source: &[f32], budget: Duration) -> Result<Vec<Timing>> {
        let (queue, rows) = (&self.queue, (1 << source.len().ilog2()) / 64);
        let (mut random, mut starts, mut columns) =
            (fastrand::Rng::with_seed(1), vec![0], Vec::new());
        for row in 0..rows {
            let count: usize = random.usize(8..24);
            columns.extend((0..count).map(|_| ((row + random.usize(..4096)) % rows) as i32));
            starts.push(columns.len() as i32);
        }
        let values: Vec<f32> = source[..columns.len()]
            .iter()
            .map(|own| own % 7.0)
            .collect();
        let (out, x) = (&queue.alloc(rows)?, &queue.upload(&source[..rows])?);
        let args = (
            out,
            &queue.upload(&starts)?,
            &queue.upload(&columns)?,
            &queue.upload(&values)?,
            x,
        );
        let entries = |row: usize| starts[row] as usize..starts[row + 1] as usize;
        let due = &|row: usize| {
            entries(row)
                .map(|at| values[at] * source[columns[at] as usize])
                .sum()
        };
        let (kernel, grid) = ("sparse_product", Grid::linear(rows));
        self.time(Checked::Sparse, (kernel, grid, args), (out, due), budget)
    }

    /// The first argument is `out`, whose element `i` must become `due(i)`.
    fn time<A: Args + Copy>(
        &self,
        row: Checked,
        (kernel, grid, args): (&str, Grid, A),
        (out, due): (&Buffer<f32>, &dyn Fn(usize) -> f32),
        budget: Duration,
    ) -> Result<Vec<Timing>> {
        let (queue, kernel): (&Queue, &Kernel) = (&self.queue, &self.module.kernel(kernel)?);
        let Amount::Operations(launches) = row.amount() else {
            unreachable!("these rows count launches")
        };
        let launch = move |is_checked: bool| match is_checked {
            true => queue.launch_checked(kernel, grid, args),
            // SAFETY: the rows size their buffers for their kernels, as the checked side shows first.
            false => unsafe { queue.launch(kernel, grid, args) },
        };
        let trial = |is_checked: bool| -> Trial<'_> {
            Box::new(move |step| {
                if let Step::Check(_) = step {
                    queue.fill(out, 0.0)?;
                    launch(is_checked)?;
                    return compare(&queue.download(out)?.wait()?, due);
                }
                for _ in 0..launches {
                    launch(is_checked)?;
                    if row == Checked::RoundTrip {
                        queue.finish()?;
                    }
                }
                Ok(queue.finish()?)
            })
        };
        let mut trials = [("checked", trial(true)), ("unchecked", trial(false))];
        interleave(&mut trials, row.amount(), budget)
    }
}

fn compare(found: &[f32], due: &dyn Fn(usize) -> f32) -> Result<()> {
    let mut samples = (0..=SAMPLES)
        .map(|sample| (sample as u64 * (found.len() as u64 - 1) / SAMPLES as u64) as usize);
    match samples.find(|&i| found[i] != due(i)) {
        None => Ok(()),
        Some(i) => Err(format!("element {i} is {}, not {}", found[i], due(i)).into()),
    }
}
