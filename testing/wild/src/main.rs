//! Runs random kernels that try to leave their memory, and sees that the bytes around it stay.

mod writer;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use fastrand::Rng;
use polyqueue::{Buffer, Device, ErrorKind, Grid, Kernel, Local, Program, Queue};

use writer::Writer;

/// The elements of each buffer, as `common.h` says.
const LEN: usize = 64;
const GUARD: i32 = 0x5a5a_5a5a;
const LAUNCHES: usize = 6;

/// Runs random kernels on the default device, with guard bytes around every slice.
#[derive(Parser)]
struct Arguments {
    /// The first program's seed. The others count on from it.
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// How many programs to run.
    #[arg(long, default_value_t = 1)]
    programs: u64,
    /// The kernels in each program.
    #[arg(long, default_value_t = 12)]
    kernels: usize,
    /// The guard elements on each side. Without any, a memory checker knows each buffer's own bounds.
    #[arg(long, default_value_t = 1024)]
    guards: usize,
    /// Launch without checks, which must go wrong.
    #[arg(long)]
    unchecked: bool,
    /// Print each program's source, and run nothing.
    #[arg(long)]
    print: bool,
}

struct Guarded {
    all: Buffer<i32>,
    inner: Buffer<i32>,
    values: Vec<i32>,
}

impl Guarded {
    fn new(queue: &Queue, guards: usize, random: &mut Rng) -> Result<Self> {
        let mut values: Vec<i32> = vec![GUARD; LEN + 2 * guards];
        values[guards..][..LEN].fill_with(|| number(random) as i32);
        let all: Buffer<i32> = queue.upload(&values)?;
        let inner: Buffer<i32> = all.slice(guards..guards + LEN)?;
        Ok(Self { all, inner, values })
    }

    /// With `is_written`, the slice itself may hold anything.
    fn check(&self, queue: &Queue, is_written: bool) -> Result<()> {
        let guards: usize = (self.values.len() - LEN) / 2;
        if is_written {
            queue.write(&self.inner, &self.values[guards..][..LEN])?;
        }
        let found: Vec<i32> = queue.download(&self.all)?.wait()?;
        let changed = (found.iter().zip(&self.values)).position(|(now, was)| now != was);
        let changed: Option<isize> = changed.map(|at| at as isize - guards as isize);
        ensure!(
            changed.is_none(),
            "element {changed:?} of a slice was written"
        );
        Ok(())
    }
}

fn number(random: &mut Rng) -> i64 {
    match random.u8(..8) {
        0 => [i32::MAX.into(), i32::MIN.into(), i64::MIN, 1 << 62][random.usize(..4)],
        1 | 2 => random.i64(-200..200),
        _ => random.i64(0..3),
    }
}

/// Returns whether it faulted.
fn launch(arguments: &Arguments, queue: &Queue, kernel: &Kernel, random: &mut Rng) -> Result<bool> {
    let [a, given, table] = [(); 3].map(|()| Guarded::new(queue, arguments.guards, random));
    let (a, given, table) = (a?, given?, table?);
    let group: usize = [1, 4, 8][random.usize(..3)];
    let grid = Grid::linear(group * random.usize(1..3)).group([group]);
    let (n, far) = (number(random) as i32, number(random));
    let args = (
        &a.inner,
        &given.inner,
        &table.inner,
        Local::<i32>::new(LEN),
        n,
        far,
    );
    let launched = match arguments.unchecked {
        false => queue.launch_checked(kernel, grid, args),
        // SAFETY: none. This is to show that the guards notice what a kernel then does.
        true => unsafe { queue.launch(kernel, grid, args) },
    };
    let has_faulted: bool = match launched.and_then(|()| queue.download(&a.inner)?.wait()) {
        Err(error) if error.kind() == ErrorKind::KernelFault => true,
        found => {
            ensure!(!found?.contains(&GUARD), "a guard was read");
            false
        }
    };
    queue.recover()?;
    a.check(queue, true)?;
    given.check(queue, false)?;
    table.check(queue, false)?;
    Ok(has_faulted)
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    let seeds = (0..arguments.programs).map(|index| arguments.seed.wrapping_add(index));
    let programs = seeds.map(|seed| (seed, Writer::program(seed, arguments.kernels)));
    if arguments.print {
        programs.for_each(|(_, source)| print!("{source}"));
        return Ok(());
    }
    let device = Device::open_default()?;
    let (queue, mut counts) = (device.queue()?, [0; 2]);
    for (seed, source) in programs {
        let module = device.build(&Program::portable(&source));
        let module = module.with_context(|| format!("seed {seed}"))?;
        let mut random = Rng::with_seed(seed);
        for index in 0..arguments.kernels {
            let kernel: Kernel = module.kernel(&format!("k{index}"))?;
            for _ in 0..LAUNCHES {
                let has_faulted = launch(&arguments, &queue, &kernel, &mut random);
                let has_faulted: bool =
                    has_faulted.with_context(|| format!("seed {seed}, kernel k{index}"))?;
                counts[usize::from(has_faulted)] += 1;
            }
        }
    }
    let [clean, faulty] = counts;
    println!(
        "{}: {clean} launches ran clean and {faulty} faulted, and none left its memory",
        device.info()
    );
    Ok(())
}
