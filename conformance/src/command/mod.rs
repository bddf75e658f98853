//! The command line.

mod bench;
mod check;
mod choice;
mod conform;
mod devices;
mod output;
mod probe;
mod targets;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// Lists compute devices, and tests how their drivers run queues.
///
/// Exits with 0 if everything passed or was skipped, 1 if something failed, and 2 on misuse.
#[derive(Parser)]
#[command(name = "polyqueue", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// List each device, and say why each other backend has none
    Devices(devices::Arguments),
    /// Ask a driver, below the workarounds, which known quirks it has
    Probe(probe::Arguments),
    /// Run the conformance suite
    Conform(Box<conform::Arguments>),
    /// Compile a file of kernels, and say which of their accesses a checked launch tests
    Check(check::Arguments),
    /// Time a device through polyqueue and through its driver
    Bench(bench::Arguments),
    #[command(hide = true)]
    ServeCases,
}

/// What the user must correct before a subcommand can do its job.
#[derive(Debug)]
pub struct Misuse(pub String);

/// Runs the command with this process's arguments.
pub fn main() -> ExitCode {
    let passed = match Cli::parse().command {
        Command::Devices(arguments) => devices::run(&arguments),
        Command::Probe(arguments) => probe::run(&arguments),
        Command::Conform(arguments) => conform::run(&arguments),
        Command::Check(arguments) => check::run(&arguments),
        Command::Bench(arguments) => bench::run(&arguments),
        Command::ServeCases => {
            crate::runner::serve();
            Ok(true)
        }
    };
    match passed {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(Misuse(message)) => {
            let style = anstyle::AnsiColor::Red.on_default().bold();
            anstream::eprintln!("{style}error:{style:#} {message}");
            ExitCode::from(2)
        }
    }
}
