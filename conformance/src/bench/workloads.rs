//! The workloads, each written once for every side.

use std::sync::atomic::{AtomicUsize, Ordering};

use super::side::{EVENTS, FullSide, GROUP, Kernel, Launch, On, QUEUES, Result, Side};
use super::steps::Pattern;
use super::trial::{LAUNCHES, Step, Trial, blank, buffer_of, compare, compare_buffer};

const STEPS: usize = 200;
const TRIADS: usize = 10;
const MATVECS: usize = 10;
const CHUNKS: usize = 64;
/// The pipeline's chunks on the device at once.
const SLOTS: usize = EVENTS / 2;
const FLOATS_PER_MIB: usize = 1 << 18;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Workload {
    /// 1,000 small kernels with three buffers, then a wait
    Launch,
    /// The same on two queues in turn, each with its own buffers
    TwoQueues,
    /// A repeating sequence of 40 launches of 10 kernels, with changing grids and scalars
    Mixed,
    /// The same with kernels in an order that never repeats
    Unrepeated,
    /// A 4-byte write before each launch
    SmallWrite,
    /// Launches and BLAS calls in turn
    Library,
    /// Launch and wait
    RoundTrip,
    /// Dependent launches on alternating queues
    Hop,
    /// A host function between kernels
    HostFn,
    /// 1,000 small kernels, recorded once
    Graph,
    /// Allocate 1 MiB, launch, wait, free
    Alloc,
    /// A large copy from an ordinary slice
    Upload,
    /// A large copy to an ordinary slice
    Download,
    /// A large copy each way, with pinned memory
    Pinned,
    /// A kernel that is bound by memory bandwidth
    Triad,
    /// A matrix of halves times a vector, with a sub-group reduction
    Matvec,
    /// Upload, compute and download of 64 chunks on three queues
    Pipeline,
}

/// How much one run does.
#[derive(Clone, Copy)]
pub enum Amount {
    Operations(usize),
    Bytes(usize),
}

/// The large array: small whole numbers, so that the triad is exact, in no short period.
pub fn source(mebibytes: usize) -> Vec<f32> {
    let value = |i: usize| (1 + (i + i / 4093) % 8191) as f32;
    (0..mebibytes * FLOATS_PER_MIB).map(value).collect()
}

impl Workload {
    pub fn name(self) -> String {
        let value = clap::ValueEnum::to_possible_value(&self);
        value.map_or(String::new(), |value| value.get_name().into())
    }

    pub fn amount(self, source: &[f32]) -> Amount {
        let bytes = size_of_val(source);
        match self {
            Self::Launch
            | Self::TwoQueues
            | Self::Mixed
            | Self::Unrepeated
            | Self::SmallWrite
            | Self::Library
            | Self::Graph => Amount::Operations(LAUNCHES),
            Self::RoundTrip | Self::Hop | Self::HostFn | Self::Alloc => Amount::Operations(STEPS),
            Self::Upload | Self::Download => Amount::Bytes(bytes),
            Self::Pinned | Self::Pipeline => Amount::Bytes(2 * bytes),
            Self::Triad => Amount::Bytes(3 * TRIADS * bytes),
            Self::Matvec => Amount::Bytes(MATVECS * bytes),
        }
    }

    pub fn prepare<'a, S: FullSide>(self, side: &'a S, source: &'a [f32]) -> Result<Trial<'a>> {
        match self {
            Self::HostFn => ticking(side, STEPS, move |tick| host_fn(side, tick)),
            Self::Mixed => Pattern::Repeating.prepare(side),
            Self::Unrepeated => Pattern::Random.prepare(side),
            Self::SmallWrite => Pattern::Written.prepare(side),
            Self::Library => library(side),
            Self::Graph => graph(side),
            Self::Pinned => pinned(side, source),
            _ => self.prepare_basic(side, source),
        }
    }

    /// Fails for a workload that needs a `FullSide`.
    pub fn prepare_basic<'a, S: Side>(self, side: &'a S, source: &'a [f32]) -> Result<Trial<'a>> {
        let first = On::default();
        match self {
            Self::Launch => ticking(side, LAUNCHES, move |tick| {
                (0..LAUNCHES).try_for_each(|_| side.launch(first, tick))
            }),
            Self::TwoQueues => spread(side, 2, LAUNCHES),
            Self::RoundTrip => ticking(side, STEPS, move |tick| {
                (0..STEPS).try_for_each(|_| side.launch(first, tick).and_then(|()| side.finish(0)))
            }),
            Self::Hop => ticking(side, STEPS, move |tick| hop(side, tick)),
            Self::Alloc => ticking(side, STEPS, move |tick| {
                (0..STEPS).try_for_each(|_| {
                    let fresh = side.alloc_briefly(FLOATS_PER_MIB)?;
                    let buffers = [tick.buffers[0], tick.buffers[1], &fresh];
                    side.launch(first, &Launch { buffers, ..*tick })?;
                    side.finish(0)
                })
            }),
            Self::Upload => upload(side, source),
            Self::Download => download(side, source),
            Self::Triad => triad(side, source),
            Self::Matvec => matvec(side, source),
            Self::Pipeline => pipeline(side, source),
            _ => Err("this side has no such thing".into()),
        }
    }
}

/// The buffers of the counting kernel.
struct Counter<B>([B; 3]);

impl<B> Counter<B> {
    const ONES: [f32; GROUP] = [1.0; GROUP];

    fn new(side: &impl Side<Buffer = B>) -> Result<Self> {
        let ones = buffer_of(side, &Self::ONES)?;
        Ok(Self([blank(side, GROUP)?, ones, blank(side, GROUP)?]))
    }

    fn tick(&self) -> Launch<'_, B> {
        Launch {
            kernel: Kernel::Tick,
            items: GROUP,
            buffers: self.0.each_ref(),
        }
    }

    fn expect(&self, side: &impl Side<Buffer = B>, ticks: usize) -> Result<()> {
        compare_buffer(side, &self.0[0], &Self::ONES, ticks as f32)
    }
}

/// A workload whose `run` launches the counting kernel `launches` times.
fn ticking<'a, S: Side>(
    side: &'a S,
    launches: usize,
    mut run: impl FnMut(&Launch<'_, S::Buffer>) -> Result<()> + 'a,
) -> Result<Trial<'a>> {
    let counter = Counter::new(side)?;
    Ok(Box::new(move |step| match step {
        Step::Run => run(&counter.tick()).and_then(|()| side.finish(0)),
        Step::Check(runs) => counter.expect(side, runs * launches),
    }))
}

/// Launches that go round the queues, each with its own buffers. `queues` divides `launches`.
pub fn spread<S: Side>(side: &S, queues: usize, launches: usize) -> Result<Trial<'_>> {
    let counters = (0..queues).map(|_| Counter::new(side));
    let counters: Vec<Counter<S::Buffer>> = counters.collect::<Result<_>>()?;
    Ok(Box::new(move |step| match step {
        Step::Run => {
            for queue in (0..queues).cycle().take(launches) {
                let on = On {
                    queue,
                    ..On::default()
                };
                side.launch(on, &counters[queue].tick())?;
            }
            (0..queues).try_for_each(|queue| side.finish(queue))
        }
        Step::Check(runs) => {
            (counters.iter()).try_for_each(|c| c.expect(side, runs * launches / queues))
        }
    }))
}

/// The first run, which is not timed, records it.
fn graph<S: FullSide>(side: &S) -> Result<Trial<'_>> {
    // A node's time depends on where its buffers lie, so each side gets many places.
    const PLACES: usize = 50;
    const EACH: usize = LAUNCHES / PLACES;
    let counters = (0..PLACES).map(|_| Counter::new(side));
    let counters: Vec<Counter<S::Buffer>> = counters.collect::<Result<_>>()?;
    let mut recorded: Option<Option<S::Graph>> = None;
    Ok(Box::new(move |step| {
        if let Step::Check(runs) = step {
            return (counters.iter()).try_for_each(|counter| counter.expect(side, runs * EACH));
        }
        let mut ticks = (0..LAUNCHES).map(|launch| counters[launch / EACH].tick());
        let graph = match &recorded {
            Some(graph) => graph,
            None => recorded.insert(side.record(&Vec::from_iter(ticks.clone()))?),
        };
        match graph {
            Some(graph) => side.replay(graph)?,
            None => ticks.try_for_each(|tick| side.launch(On::default(), &tick))?,
        }
        side.finish(0)
    }))
}

/// The library counts as the kernel does.
fn library<S: FullSide>(side: &S) -> Result<Trial<'_>> {
    let blas: S::Blas = side.blas()?;
    ticking(side, 2 * LAUNCHES, move |tick| {
        (0..LAUNCHES).try_for_each(|_| {
            side.launch(On::default(), tick)?;
            side.add(&blas, tick.buffers[1], tick.buffers[0])
        })
    })
}

/// Ends on the first queue, so that waiting for that one is enough.
fn hop<S: Side>(side: &S, tick: &Launch<'_, S::Buffer>) -> Result<()> {
    (0..STEPS).try_for_each(|step| {
        let queue = (step + 1) % 2;
        let (wait, signal) = ((step > 0).then_some(1 - queue), Some(queue));
        side.launch(
            On {
                queue,
                wait,
                signal,
            },
            tick,
        )
    })
}

fn host_fn<S: FullSide>(side: &S, tick: &Launch<'_, S::Buffer>) -> Result<()> {
    static CALLS: AtomicUsize = AtomicUsize::new(0);
    for _ in 0..STEPS {
        side.host_fn(tick, &CALLS)?;
    }
    side.finish(0)?;
    match CALLS.swap(0, Ordering::SeqCst) {
        STEPS => Ok(()),
        calls => Err(format!("{calls} of {STEPS} host functions ran").into()),
    }
}

fn upload<'a, S: Side>(side: &'a S, source: &'a [f32]) -> Result<Trial<'a>> {
    let buffer = blank(side, source.len())?;
    Ok(Box::new(move |step| match step {
        Step::Run => (side.write(On::default(), &buffer, source)).and_then(|()| side.finish(0)),
        Step::Check(_) => compare_buffer(side, &buffer, source, 1.0),
    }))
}

fn download<'a, S: Side>(side: &'a S, source: &'a [f32]) -> Result<Trial<'a>> {
    let (buffer, mut found) = (buffer_of(side, source)?, vec![0.0; source.len()]);
    Ok(Box::new(move |step| match step {
        Step::Run => side.read(On::default(), &buffer, &mut found),
        Step::Check(_) => compare(&found, source, 1.0),
    }))
}

/// The source reaches the pinned memory in the first run, and the blank buffer in the second.
fn pinned<'a, S: FullSide>(side: &'a S, source: &'a [f32]) -> Result<Trial<'a>> {
    let (to, from) = (blank(side, source.len())?, buffer_of(side, source)?);
    let mut memory = side.pinned(source.len())?;
    side.contents(&mut memory).fill(0.0);
    let mut memory = Some(memory);
    Ok(Box::new(move |step| match step {
        Step::Run => {
            let held = memory.take().ok_or("an earlier run failed")?;
            memory = Some(side.exchange(held, &to, &from)?);
            Ok(())
        }
        Step::Check(_) => compare_buffer(side, &to, source, 1.0),
    }))
}

fn triad_of<B>(buffers: [&B; 3], len: usize) -> Launch<'_, B> {
    Launch {
        kernel: Kernel::Triad,
        items: len / 4,
        buffers,
    }
}

fn triad<'a, S: Side>(side: &'a S, source: &'a [f32]) -> Result<Trial<'a>> {
    let len = source.len();
    let buffers = [
        blank(side, len)?,
        buffer_of(side, source)?,
        buffer_of(side, source)?,
    ];
    Ok(Box::new(move |step| match step {
        Step::Run => {
            let launch = triad_of(buffers.each_ref(), len);
            (0..TRIADS).try_for_each(|_| side.launch(On::default(), &launch))?;
            side.finish(0)
        }
        Step::Check(_) => compare_buffer(side, &buffers[0], source, 4.0),
    }))
}

/// The matrix has the bytes of `source`, and whole numbers so small that every sum is exact.
fn matvec<'a, S: Side>(side: &'a S, source: &'a [f32]) -> Result<Trial<'a>> {
    // As in the kernel.
    const COLUMNS: usize = 4096;
    const LANES: usize = 32;
    /// The numbers from 0 to 7.
    const HALVES: [u32; 8] = [0, 0x3c00, 0x4000, 0x4200, 0x4400, 0x4500, 0x4600, 0x4700];
    let weights = |seed: f32| [seed as usize % 8, seed as usize / 8 % 7];
    let packed = |[low, high]: [usize; 2]| f32::from_bits(HALVES[low] | HALVES[high] << 16);
    let matrix: Vec<f32> = source.iter().map(|&seed| packed(weights(seed))).collect();
    let x: Vec<f32> = (0..COLUMNS).map(|column| (1 + column % 5) as f32).collect();
    let product = |row: &[f32]| -> f32 {
        let row = row.iter().flat_map(|&seed| weights(seed));
        row.zip(&x).map(|(weight, x)| weight as f32 * x).sum()
    };
    let due: Vec<f32> = source.chunks(COLUMNS / 2).map(product).collect();
    let buffers = [
        blank(side, due.len())?,
        buffer_of(side, &matrix)?,
        buffer_of(side, &x)?,
    ];
    Ok(Box::new(move |step| match step {
        Step::Run => {
            let launch = Launch {
                kernel: Kernel::Matvec,
                items: due.len() * LANES,
                buffers: buffers.each_ref(),
            };
            (0..MATVECS).try_for_each(|_| side.launch(On::default(), &launch))?;
            side.finish(0)
        }
        Step::Check(_) => compare_buffer(side, &buffers[0], &due, 1.0),
    }))
}

/// Reads each chunk back two chunks later, by when its slot's next use has not begun.
fn pipeline<'a, S: Side>(side: &'a S, source: &'a [f32]) -> Result<Trial<'a>> {
    const LAG: usize = 2;
    let len = source.len() / CHUNKS;
    let slots = (0..SLOTS).map(|_| Ok((blank(side, len)?, blank(side, len)?)));
    let slots: Vec<_> = slots.collect::<Result<_>>()?;
    let mut found = vec![0.0; source.len()];
    Ok(Box::new(move |step| {
        if let Step::Check(_) = step {
            return compare(&found, source, 4.0);
        }
        let on = |queue, wait, signal| On {
            queue,
            wait,
            signal,
        };
        let (written, computed) = (|n| Some(n % SLOTS), |n| Some(SLOTS + n % SLOTS));
        for next in 0..CHUNKS + LAG {
            if let Some(chunk) = source.chunks(len).nth(next) {
                let (input, output) = &slots[next % SLOTS];
                side.write(on(0, None, written(next)), input, chunk)?;
                let launch = triad_of([output, input, input], len);
                side.launch(on(1, written(next), computed(next)), &launch)?;
            }
            if let Some(done) = next.checked_sub(LAG) {
                let chunk = &mut found[done * len..][..len];
                side.read(on(2, computed(done), None), &slots[done % SLOTS].1, chunk)?;
            }
        }
        (0..QUEUES).try_for_each(|queue| side.finish(queue))
    }))
}
