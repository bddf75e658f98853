//! Heat spreads through a plate, of which each rank has a band of rows.
//!
//! ```sh
//! mpirun -n 3 heat --out heat.png
//! ```

mod band;

use std::ops::Range;
use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use clap::{Parser, value_parser};
use image::{ImageFormat, Rgb, RgbImage};
use polyqueue::Options;
use polyqueue_mpi::mpi::{self, Threading};
use polyqueue_mpi::{Communicator, Peer, Reduction};

use band::Band;

const COLD: f32 = 20.0;
const HOT: f32 = 100.0;
const GATHER_TAG: i32 = 2;

/// Lets heat spread through a plate, and draws it. The picture is the same on any number of ranks.
#[derive(Parser)]
struct Arguments {
    /// The PNG file that rank 0 writes
    #[arg(long)]
    out: PathBuf,
    /// The plate's columns
    #[arg(long, default_value_t = 768, value_parser = value_parser!(u16).range(1..))]
    width: u16,
    /// The plate's rows, of which each rank needs one
    #[arg(long, default_value_t = 512, value_parser = value_parser!(u16).range(1..))]
    height: u16,
    /// Steps in time
    #[arg(long, default_value_t = 2000)]
    steps: u32,
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    let (width, height) = (usize::from(arguments.width), usize::from(arguments.height));
    let (universe, _) =
        mpi::initialize_with_threading(Threading::Multiple).context("MPI is running already")?;
    let world = Communicator::new(&universe.world())?;
    let ranks = world.size() as usize;
    ensure!(ranks <= height, "{ranks} ranks cannot share {height} rows");
    let cells_of = |rank: i32| -> Range<usize> {
        let [first, end] = [rank, rank + 1].map(|rank| rank as usize * height / ranks);
        first * width..end * width
    };

    let device = world.open_device(&Options::new())?;
    let start = Vec::from_iter(
        cells_of(world.rank()).map(|i| at_start(i % width, i / width, width, height)),
    );
    let mut band = Band::new(&world, &device, width, &start)?;
    let began = Instant::now();
    for _ in 0..arguments.steps {
        band.step(&world)?;
    }

    let queue = &band.compute;
    let hottest = queue
        .download(&band.now)?
        .wait()?
        .into_iter()
        .fold(COLD, f32::max);
    let hottest = queue.upload(&[hottest])?;
    world.all_reduce(queue, &hottest, &hottest, Reduction::Max)?;
    let peer = |rank| Peer {
        rank,
        tag: GATHER_TAG,
    };
    if world.rank() != 0 {
        world.send(queue, &band.now, peer(0))?;
        return Ok(queue.finish()?);
    }
    let plate = queue.alloc::<f32>(width * height)?;
    queue.copy(&band.now, &plate.slice(cells_of(0))?)?;
    for rank in 1..world.size() {
        world.receive(queue, &plate.slice(cells_of(rank))?, peer(rank))?;
    }
    let (plate, hottest) = (
        queue.download(&plate)?.wait()?,
        queue.download(&hottest)?.wait()?[0],
    );
    let (steps, time) = (arguments.steps, began.elapsed());
    println!(
        "{steps} steps on {ranks} ranks in {time:.2?}; rank 0 is on {}",
        device.info()
    );
    println!("the hottest cell has {hottest:.2} degrees");

    let pixel = |x, y| colour((plate[y as usize * width + x as usize] - COLD) / (hottest - COLD));
    let picture = RgbImage::from_fn(arguments.width.into(), arguments.height.into(), pixel);
    let saved = picture.save_with_format(&arguments.out, ImageFormat::Png);
    saved.with_context(|| format!("cannot write {}", arguments.out.display()))
}

/// A hot ring, with a hot bar through it, on a cold plate.
fn at_start(x: usize, y: usize, width: usize, height: usize) -> f32 {
    let from_middle = |at: usize, len: usize| (at as f32 + 0.5 - len as f32 / 2.0) / height as f32;
    let (x, y) = (from_middle(x, width), from_middle(y, height));
    match (0.08..0.15).contains(&(x * x + y * y)) || (x - 2.0 * y).abs() < 0.08 {
        true => HOT,
        false => COLD,
    }
}

/// From black through red and yellow to white.
fn colour(heat: f32) -> Rgb<u8> {
    Rgb([0.0, 1.0, 2.0].map(|start| ((3.0 * heat - start) * 255.0) as u8))
}
