//! Policy that is the same on every backend, and too slow or too intrusive to repeat on each device
//! of the conformance suite. It runs on the host, with kernels in Rust.

mod child;
mod copies;
#[cfg(unix)]
mod exit;
mod layers;
mod locks;
mod memory;
mod progress;
#[cfg(unix)]
mod trace;

use std::time::Duration;

use polyqueue::{Backend, Device, Grid, Kernel, Options, Program, Queue};

const PATIENCE: Duration = Duration::from_secs(60);

fn host(timeout: Duration) -> Device {
    let found = polyqueue::devices().found;
    let host = found.iter().find(|info| info.backend() == Backend::Host);
    let options = Options::new().timeout(Some(timeout));
    host.unwrap().open(&options).unwrap()
}

/// A kernel with no parameters that runs `body` once for each group.
fn kernel(device: &Device, name: &str, body: impl Fn() + Send + Sync + 'static) -> Kernel {
    let program = Program::portable(&format!("kernel void {name}() {{}}"));
    let module = device.build(&program.host_kernel(name, move |_| body()));
    module.unwrap().kernel(name).unwrap()
}

fn launch(queue: &Queue, kernel: &Kernel) {
    // SAFETY: the kernel has no memory to touch.
    unsafe { queue.launch(kernel, Grid::linear(1), ()) }.unwrap();
}

/// It stops compiling if a dependency lets numbers be compared with a type of its own.
#[test]
fn the_library_leaves_type_inference_alone() {
    let queue = host(PATIENCE).queue().unwrap();
    let nothing = queue.download(&queue.alloc::<i32>(0).unwrap());
    assert_eq!(nothing.unwrap().wait().unwrap(), []);
}
