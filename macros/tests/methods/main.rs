//! Generated methods at work on the host. They must give no warning.
#![deny(warnings)]

#[forbid(unsafe_code)]
mod files;
#[forbid(unsafe_code)]
mod modules;
#[forbid(unsafe_code)]
mod names;
#[forbid(unsafe_code)]
mod parameters;
mod unchecked;

use polyqueue::{Backend, Buffer, Device, ErrorKind, Options, Pod, Program, Queue};

/// A queue of the host, or `None` with a word on why if that cannot compile kernels.
fn host() -> Option<Queue> {
    let device = Device::open(&Options::new().backends(&[Backend::Host])).unwrap();
    let module = device.build(&Program::portable("kernel void nothing() {}"));
    match module.and_then(|module| module.kernel("nothing")) {
        Err(error) if error.kind() == ErrorKind::Unsupported => {
            eprintln!("skipped: {error}");
            None
        }
        kernel => Some(kernel.and_then(|_| device.queue()).unwrap()),
    }
}

fn read<T: Pod + Send>(queue: &Queue, buffer: &Buffer<T>) -> polyqueue::Result<Vec<T>> {
    queue.download(buffer)?.wait()
}
