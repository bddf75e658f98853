//! The workloads of `polyqueue bench` on cudarc and CubeCL, or on opencl3 and ocl, as the chosen
//! device's backend has it. Each peer opens the first device that it finds under that name.

#[path = "../../../conformance/src/bench"]
#[allow(dead_code, reason = "the peers take part in only some workloads")]
mod bench {
    pub mod measure;
    pub mod opencl;
    pub mod ours;
    pub mod raw;
    pub mod side;
    pub mod steps;
    pub mod trial;
    pub mod workloads;
}
#[path = "../../../conformance/src/blas.rs"]
mod blas;
mod bounded;
mod with_cubecl;
mod with_cudarc;
mod with_ocl;
mod with_opencl3;

use std::time::Duration;

use clap::Parser;
use polyqueue::{Backend, Device};

use bench::measure::interleave;
use bench::opencl::OpenCl;
use bench::ours::Ours;
use bench::side::{QUEUES, Result, Side};
use bench::trial::Trial;
use bench::workloads::{self, Workload};
use bounded::Bounded;
use with_cudarc::Ordering;

/// The workloads that every peer can run.
const SHARED: [Workload; 9] = [
    Workload::Launch,
    Workload::TwoQueues,
    Workload::RoundTrip,
    Workload::Hop,
    Workload::Alloc,
    Workload::Upload,
    Workload::Download,
    Workload::Triad,
    Workload::Pipeline,
];

/// These two are no libraries, and are there to be compared with each other.
const PLAIN: &str = "plain";
const BOUNDED: &str = "plain, bounded";

#[derive(Parser)]
struct Arguments {
    /// Measure only these rows
    #[arg(value_name = "ROW")]
    rows: Vec<Workload>,
    /// The size of the large arrays
    #[arg(long, value_name = "MIB", default_value_t = 1024)]
    size: usize,
    /// How long to repeat each row, which runs at least five times
    #[arg(long, value_name = "MILLISECONDS", default_value_t = 700)]
    time: u64,
}

/// A side with its buffer type hidden, so that different ones fit in a list.
trait Contender {
    fn prepare<'a>(&'a self, workload: Workload, source: &'a [f32]) -> Result<Trial<'a>>;
}

impl<S: Side> Contender for S {
    fn prepare<'a>(&'a self, workload: Workload, source: &'a [f32]) -> Result<Trial<'a>> {
        workload.prepare_basic(self, source)
    }
}

fn contenders(device: &Device) -> Result<Vec<(&'static str, Box<dyn Contender>)>> {
    let (name, index) = (device.info().name(), device.info().index());
    let cudarc = |ordering| with_cudarc::Cudarc::new(index, ordering).map(Box::new);
    let ours = Box::new(Ours::new(device, QUEUES)?);
    Ok(match device.info().backend() {
        Backend::Cuda => vec![
            ("polyqueue", ours),
            ("cudarc", cudarc(Ordering::ByHand)?),
            ("cudarc, tracked", cudarc(Ordering::Tracked)?),
            ("CubeCL", Box::new(with_cubecl::CubeCl::new(index))),
        ],
        Backend::OpenCl => vec![
            ("polyqueue", ours),
            ("opencl3", Box::new(with_opencl3::OpenCl3::new(name)?)),
            ("ocl", Box::new(with_ocl::Ocl::new(name)?)),
            (PLAIN, Box::new(OpenCl::new(name, QUEUES)?)),
            (BOUNDED, Box::new(Bounded::new(name)?)),
        ],
        other => return Err(format!("no peer runs on the {other} backend").into()),
    })
}

/// No peer has host functions. A step cannot be shorter than a bounded round trip, since the driver
/// gets the next kernel only once the host has seen the last one end.
fn compare_host_functions(device: &Device, time: Duration) -> Result<()> {
    let (name, row) = (device.info().name(), Workload::HostFn);
    let (ours, plain, bounded) = (
        Ours::new(device, QUEUES)?,
        OpenCl::new(name, QUEUES)?,
        Bounded::new(name)?,
    );
    let mut trials = [
        ("polyqueue", row.prepare(&ours, &[])?),
        (PLAIN, row.prepare(&plain, &[])?),
        (BOUNDED, Workload::RoundTrip.prepare_basic(&bounded, &[])?),
    ];
    let timings = interleave(&mut trials, row.amount(&[]), time)?;
    let [ours, callback, least] = [0, 1, 2].map(|side| timings[side].median);
    println!(
        "host-fn: polyqueue {ours:.2} us, callback {callback:.2}, bounded round trip {least:.2}; \
         speed-up {:.2} of at most {:.2}",
        callback / ours,
        callback / least
    );
    Ok(())
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    let device = Device::open_default()?;
    let (contenders, source) = (contenders(&device)?, workloads::source(arguments.size));
    println!("{}, arrays of {} MiB", device.info(), arguments.size);
    print!("{:<17}", "row");
    contenders.iter().for_each(|(name, _)| print!("{name:>17}"));
    println!("{:>17}", "speed-up on best");

    let rows: &[Workload] = match arguments.rows.as_slice() {
        [] => &SHARED,
        chosen => chosen,
    };
    let time = Duration::from_millis(arguments.time);
    for &workload in rows {
        let amount = workload.amount(&source);
        let mut trials: Vec<(&str, Trial<'_>)> = Vec::new();
        for (name, side) in &contenders {
            trials.push((name, side.prepare(workload, &source)?));
        }
        let timings = interleave(&mut trials, amount, time)?;
        print!("{:<12}{:<5}", workload.name(), amount.unit());
        timings.iter().for_each(|t| print!("{:>17.2}", t.median));
        let others = trials.iter().zip(&timings).skip(1);
        let peers = others.filter(|((name, _), _)| ![PLAIN, BOUNDED].contains(name));
        let best = peers.fold(f64::INFINITY, |best, (_, peer)| best.min(peer.seconds));
        println!("{:>17.2}", best / timings[0].seconds);
    }
    if arguments.rows.is_empty() && device.info().backend() == Backend::OpenCl {
        compare_host_functions(&device, time)?;
    }
    Ok(())
}
