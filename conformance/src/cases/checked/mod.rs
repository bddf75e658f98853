//! Checked launches: kernels that cannot leave their memory, and that can be stopped.

mod bounds;
mod cancel;
mod faults;
mod idioms;
mod refusal;

use polyqueue::Error;

use crate::harness::prelude::*;

/// A kernel of a file here, which is built once for all its cases.
fn kernel_of(cx: &Context, source: &str, name: &str) -> Outcome<Kernel> {
    let module: Module = cx.module(source, || Program::portable(source))?;
    let kernel: Kernel = cx.supported(module.kernel(name))?;
    kernel.prepare_checked()?;
    Ok(kernel)
}

/// Checks that the queue fails with this kind, which forced blocking tells at the launch, and recovers it.
#[track_caller]
fn assert_ends_in(
    queue: &Queue,
    launched: polyqueue::Result<()>,
    kind: ErrorKind,
) -> Outcome<Error> {
    let error: Error = assert_fails(launched.and_then(|()| queue.finish()), kind);
    queue.recover()?;
    Ok(error)
}
