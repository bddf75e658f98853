//! One rank's rows of the plate, and a step in time for them.

use polyqueue::{Buffer, Device, Grid, Queue, QueueOptions, Result};
use polyqueue_mpi::{Communicator, Peer};

#[polyqueue::program(path = "examples/heat/heat.cl")]
struct Kernels;

const HALO_TAG: i32 = 1;

pub struct Band {
    pub compute: Queue,
    halo: Queue,
    kernels: Kernels,
    width: usize,
    pub now: Buffer<f32>,
    next: Buffer<f32>,
    /// Above and below. The plate's own first and last rows have none.
    neighbours: [Option<Neighbour>; 2],
}

struct Neighbour {
    peer: Peer,
    /// Its nearest row. This is a buffer apart, since on OpenCL even disjoint slices take turns.
    row: Buffer<f32>,
}

impl Band {
    pub fn new(world: &Communicator, device: &Device, width: usize, cells: &[f32]) -> Result<Self> {
        let queue = |label| device.queue_with(&QueueOptions::new().label(label));
        let (compute, halo) = (queue("compute")?, queue("halo")?);
        let neighbour = |rank: i32| {
            let peer = Peer {
                rank,
                tag: HALO_TAG,
            };
            let row = (0..world.size()).contains(&rank).then(|| halo.alloc(width));
            Result::Ok(row.transpose()?.map(|row| Neighbour { peer, row }))
        };
        Ok(Self {
            neighbours: [neighbour(world.rank() - 1)?, neighbour(world.rank() + 1)?],
            kernels: Kernels::build(device)?,
            now: compute.upload(cells)?,
            next: compute.alloc(cells.len())?,
            width,
            compute,
            halo,
        })
    }

    /// Only enqueues. The buffers alone order the two queues.
    pub fn step(&mut self, world: &Communicator) -> Result<()> {
        let height: usize = self.now.len() / self.width;
        let rows = |first: usize, count: usize| {
            self.now
                .slice(first * self.width..(first + count) * self.width)
        };
        let edges = [rows(0, 1)?, rows(height - 1, 1)?];

        let present = || {
            (edges.iter().zip(&self.neighbours)).filter_map(|(edge, n)| Some((edge, n.as_ref()?)))
        };
        let sends = Vec::from_iter(present().map(|(edge, other)| (edge, other.peer)));
        let receives = Vec::from_iter(present().map(|(_, other)| (&other.row, other.peer)));
        world.send_receive(&self.halo, &sends, &receives)?;

        let diffuse = |north: &Buffer<f32>, first: usize, south: &Buffer<f32>| {
            let (cells, count) = (
                first * self.width..first * self.width + north.len(),
                north.len() / self.width,
            );
            let (own, next) = (self.now.slice(cells.clone())?, self.next.slice(cells)?);
            (self.kernels).diffuse(
                &self.compute,
                Grid::plane(self.width, count),
                north,
                &own,
                south,
                &next,
            )
        };
        // The interior needs no other rank, so it runs while the rows are on their way.
        if height > 2 {
            diffuse(&rows(0, height - 2)?, 1, &rows(2, height - 2)?)?;
        }
        // A row that is its own neighbour loses no heat on that side.
        let [above, below] = [0, 1].map(|side| {
            self.neighbours[side]
                .as_ref()
                .map_or(&edges[side], |n| &n.row)
        });
        if height == 1 {
            diffuse(above, 0, below)?;
        } else {
            diffuse(above, 0, &rows(1, 1)?)?;
            diffuse(&rows(height - 2, 1)?, height - 1, below)?;
        }
        std::mem::swap(&mut self.now, &mut self.next);
        Ok(())
    }
}
