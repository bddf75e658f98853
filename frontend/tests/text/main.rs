//! What the front end accepts, refuses and reports. Results are checked by the conformance suite.

mod checked;
mod diagnostics;
mod frames;
mod fusion;
mod fuzz;
mod limits;
mod packed;
mod proofs;
mod refusals;
mod signatures;
mod sub_groups;

use polyqueue_frontend::checked::{Checked, Device, Processor, Takes};
use polyqueue_frontend::{Dialect, Error, Input, OpenClDialect, Unit};

/// Parses for a device with `double`, and writes every translation of what is accepted.
fn translate(source: &str, includes: &[(String, String)]) -> Result<Unit, Error> {
    let unit = polyqueue_frontend::parse(&Input {
        source,
        includes,
        features: polyqueue_frontend::Features::ALL,
        ..Input::default()
    })?;
    unit.verify().unwrap();
    let opencl = unit.opencl(OpenClDialect::Standard);
    for text in [opencl, unit.host_cpp(), unit.gpu_cpp(Dialect::Cuda)] {
        for kernel in unit.kernels() {
            assert!(text.contains(&polyqueue_frontend::entry_name(&kernel.name)));
        }
    }
    Ok(unit)
}

/// The checked forms, whose types are verified.
fn checked_forms(unit: &Unit) -> Checked {
    let checked = unit.checked(&Device {
        processor: Processor::Gpu,
        has_signals: true,
        group_limit: &|_| None,
    });
    for form in [&checked.full].into_iter().chain(&checked.proved) {
        form.verify().unwrap();
    }
    checked
}

#[track_caller]
fn accepted(source: &str) -> Unit {
    translate(source, &[]).unwrap_or_else(|error| panic!("{error}"))
}

#[track_caller]
fn refused(source: &str, part: &str) -> Error {
    let start: String = source.chars().take(200).collect();
    let Err(error) = translate(source, &[]) else {
        panic!("accepted: {start}")
    };
    assert!(error.message.contains(part), "{start}\ngave: {error}");
    error
}

fn in_kernel(statements: &str) -> String {
    format!("kernel void k(global int *p, int n) {{ {statements} }}")
}

/// In the full form, and in the proved one.
fn can_fault(kernel: &polyqueue_frontend::checked::Kernel) -> [bool; 2] {
    kernel.takes.map(|own| own == Takes::Lengths)
}
