//! Measures how polyqueue's own costs grow, on the default device. Every result is checked.
//!
//! `cargo run --release -p polyqueue-scaling -- [PART...]`

#[path = "../../../conformance/src/bench"]
#[allow(dead_code, reason = "only one workload is needed here")]
mod bench {
    pub mod cuda;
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
mod bursts;
mod growth;
mod host;
mod memory;
mod profile;
mod queues;
mod rig;
mod shapes;
mod waiting;

use anyhow::Result;
use clap::{Parser, ValueEnum};
use polyqueue::Device;

use rig::Rig;

#[derive(Parser)]
#[command(about)]
struct Arguments {
    /// What to measure; by default, all but `bursts` and those for a profiler
    parts: Vec<Part>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Part {
    /// The cost of a launch against the number of commands, queues, buffers and slices
    Growth,
    /// The cost of a step in programs whose commands could each look at all before them
    Shapes,
    /// What programs that make and drop buffers reserve, and their time
    Memory,
    /// The cost of a launch on one queue and on 64, beside that of plain driver calls
    Queues,
    /// The cost of a launch on one thread and on eight
    Threads,
    /// The processor time and the delay of a long wait, of full queues and of an idle device
    Waiting,
    /// How long the end of a burst waits, where the driver needs no flush
    Bursts,
    /// A cold build against one from the cache
    Build,
    /// The host backend against rayon, and against OpenCL on the same processor
    Host,
    /// 100,000 launches and nothing else, for a profiler
    Launches,
    /// The same, each depending on another queue
    Hops,
    /// The same, each followed by a wait
    RoundTrips,
    /// The same, each with a new buffer too
    Allocations,
    /// The same, each behind a write of one word
    SmallWrites,
    /// The same, each behind a library call that enqueues nothing
    LibraryCalls,
}

fn main() -> Result<()> {
    let mut parts: Vec<Part> = Arguments::parse().parts;
    if parts.is_empty() {
        parts = vec![
            Part::Growth,
            Part::Shapes,
            Part::Memory,
            Part::Queues,
            Part::Threads,
            Part::Waiting,
            Part::Build,
            Part::Host,
        ];
    }
    let rig = Rig::new(Device::open_default()?)?;
    println!("{}", rig.device.info());
    parts.into_iter().try_for_each(|part| match part {
        Part::Growth => growth::growth(&rig),
        Part::Shapes => shapes::shapes(&rig),
        Part::Memory => memory::memory(&rig),
        Part::Queues => queues::compare(&rig.device).map_err(anyhow::Error::from_boxed),
        Part::Threads => growth::threads(&rig),
        Part::Waiting => waiting::waiting(&rig),
        Part::Bursts => bursts::ends(&rig),
        Part::Build => waiting::build(&rig),
        Part::Host => host::compare(),
        Part::Launches => profile::launches(&rig),
        Part::Hops => profile::hops(&rig),
        Part::Allocations => profile::allocations(&rig),
        Part::SmallWrites => profile::small_writes(&rig),
        Part::LibraryCalls => profile::library_calls(&rig),
        Part::RoundTrips => profile::round_trips(&rig),
    })
}
