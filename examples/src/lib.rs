//! How every example starts and ends.

mod built;
#[cfg(any(test, doctest))]
mod manual;

use std::process::ExitCode;

use anstream::{eprintln, println};
use polyqueue::{Device, Queue, QueueOptions};

pub use built::Built;

/// Opens the best device, and says which it is and why others were passed over.
pub fn open_device() -> polyqueue::Result<Device> {
    let device = Device::open_default()?;
    println!("device: {}", device.info());
    for skipped in device.skipped() {
        println!("  skipped {skipped}");
    }
    Ok(device)
}

/// A queue that goes by `label` in errors and traces.
pub fn labelled_queue(device: &Device, label: &str) -> polyqueue::Result<Queue> {
    device.queue_with(&QueueOptions::new().label(label))
}

/// Prints the error, if any, and gives the exit code: 0 or 1. Misuse exits with 2, in `clap`.
pub fn exit_code(outcome: anyhow::Result<()>) -> ExitCode {
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
