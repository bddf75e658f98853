//! Evaluates random expressions through polyqueue and on OpenCL drivers, and compares the bits.

mod builder;
mod forms;
mod inputs;
mod program;
mod reference;
mod types;
mod values;
mod verdict;

use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use polyqueue::{Backend, Device, Grid, Options};

use inputs::ROWS;
use program::{KERNEL, Program};
use reference::Driver;
use verdict::{Results, describe, lone_row};

/// Evaluates random expressions through polyqueue and on every OpenCL platform. It exits with 1 if
/// polyqueue gives a value that no driver gives, and with 2 after an error.
#[derive(Parser)]
struct Arguments {
    /// The first program's seed. The others count on from it.
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// How many programs to run.
    #[arg(long, default_value_t = 1)]
    programs: u64,
    /// The expressions in each program.
    #[arg(long, default_value_t = 200, value_parser = clap::value_parser!(u16).range(1..))]
    expressions: u16,
    /// The backend under test.
    #[arg(long, default_value = "host")]
    backend: Backend,
    /// Also show where a driver is outvoted.
    #[arg(long)]
    verbose: bool,
    /// Print each program's source, and run nothing.
    #[arg(long)]
    print: bool,
}

fn run_ours(device: &Device, program: &Program) -> Result<Results> {
    let module = device.build(&polyqueue::Program::portable(&program.source()))?;
    let (kernel, queue) = (module.kernel(KERNEL)?, device.queue()?);
    let inputs = queue.upload(&program.inputs)?;
    let results = queue.upload(&vec![0u8; program.result_bytes()])?;
    // SAFETY: each work-item reads its own row and writes its own slots.
    unsafe { queue.launch(&kernel, Grid::linear(ROWS), (&inputs, &results))? };
    Ok(Results {
        name: "polyqueue".into(),
        bytes: queue.download(&results)?.wait()?,
    })
}

/// Our results first, and then each driver's.
fn run_all(device: &Device, drivers: &[Driver], program: &Program) -> Result<Vec<Results>> {
    std::thread::scope(|scope| {
        let ours = scope.spawn(|| run_ours(device, program));
        let theirs = drivers.iter().map(|driver| {
            let (name, bytes) = (driver.name.clone(), driver.run(program)?);
            Ok(Results { name, bytes })
        });
        let mut all = theirs.collect::<Result<Vec<_>>>()?;
        all.insert(0, ours.join().expect("polyqueue does not panic")?);
        Ok(all)
    })
}

/// Returns how many expressions gave a value that no driver gives.
fn compare(arguments: &Arguments, programs: impl Iterator<Item = (u64, Program)>) -> Result<usize> {
    let device = Device::open(&Options::new().backends(&[arguments.backend]).timeout(None))?;
    let drivers = Driver::all().context("cannot open the OpenCL drivers")?;
    ensure!(
        drivers.len() > 1,
        "it takes two OpenCL platforms, as each has faults of its own"
    );
    let (mut compared, mut alone) = (0, vec![0; 1 + drivers.len()]);
    for (seed, program) in programs {
        let all = run_all(&device, &drivers, &program).with_context(|| format!("seed {seed}"))?;
        let all: Vec<&Results> = all.iter().collect();
        for (index, sample) in program.samples.iter().enumerate() {
            for (who, count) in alone.iter_mut().enumerate() {
                let others = [&all[..who], &all[who + 1..]].concat();
                let Some(row) = lone_row(&program, index, all[who], &others) else {
                    continue;
                };
                *count += 1;
                if who == 0 || arguments.verbose {
                    let (name, operations) = (&all[who].name, sample.operations.join(" "));
                    println!("{name} differs at seed {seed}, sample {index}: {operations}");
                    print!("{}", describe(&program, index, row, &all));
                }
            }
        }
        compared += program.samples.len();
    }
    println!("Of {compared} expressions, each with {ROWS} sets of inputs:");
    let names = ["polyqueue"]
        .into_iter()
        .chain(drivers.iter().map(|driver| &*driver.name));
    for (name, count) in names.zip(&alone) {
        println!("{count:6} have a value that only {name} gives");
    }
    Ok(alone[0])
}

fn main() -> ExitCode {
    let arguments = Arguments::parse();
    let seeds = (0..arguments.programs).map(|index| arguments.seed.wrapping_add(index));
    let programs = seeds.map(|seed| (seed, Program::draw(seed, arguments.expressions.into())));
    if arguments.print {
        programs.for_each(|(_, program)| print!("{}", program.source()));
        return ExitCode::SUCCESS;
    }
    match compare(&arguments, programs) {
        Ok(differences) => u8::from(differences > 0).into(),
        Err(error) => {
            eprintln!("error: {error:#}");
            2.into()
        }
    }
}
