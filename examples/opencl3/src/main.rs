//! Finds the primes below a limit with the `opencl3` crate, in three steps on one command queue. The
//! middle step, a prefix sum, is polyqueue's. Nothing is copied, and only the last read waits.

use std::error::Error;
use std::ptr::null_mut;

use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::device::{CL_DEVICE_TYPE_ALL, get_all_devices};
use opencl3::kernel::{ExecuteKernel, Kernel};
use opencl3::memory::{Buffer, CL_MEM_READ_WRITE, ClMem};
use opencl3::program::Program;
use opencl3::types::CL_BLOCKING;
use polyqueue::{Backend, Device, ForeignMemory, NativeContext, Options, Queue, QueueOptions};

const LIMIT: usize = 1_000_000;

const SOURCE: &str = "
kernel void mark(global uint *is_prime) {
    uint n = get_global_id(0), divisor = 2;
    while (divisor * divisor <= n && n % divisor != 0) divisor++;
    is_prime[n] = n > 1 && divisor * divisor > n;
}

kernel void gather(global const uint *counts, global uint *primes) {
    uint n = get_global_id(0);
    if (n > 0 && counts[n] != counts[n - 1]) primes[counts[n - 1]] = n;
}";

/// polyqueue, on the program's own context and command queue.
fn adopt(context: &Context, commands: &CommandQueue) -> polyqueue::Result<Queue> {
    let native = NativeContext {
        backend: Backend::OpenCl,
        context: context.get(),
        device: context.default_device(),
    };
    // SAFETY: the handles are alive, and on OpenCL polyqueue takes references of its own.
    unsafe {
        let device = Device::adopt(native, (), &Options::new())?;
        device.adopt_queue(commands.get(), (), &QueueOptions::new())
    }
}

/// The step that has moved.
fn prefix_sum(queue: &Queue, counts: &mut Buffer<u32>) -> polyqueue::Result<()> {
    // SAFETY: the buffer is that long, and all work on it is in the adopted command queue.
    let counts = unsafe { queue.import::<u32>(ForeignMemory::new(counts.get()), LIMIT, ()) }?;
    polyqueue_kernels::prefix_sum(queue, &counts, &counts)?;
    queue.hand_back(&counts)
}

fn main() -> Result<(), Box<dyn Error>> {
    let first = get_all_devices(CL_DEVICE_TYPE_ALL)?.first().copied();
    let device = opencl3::device::Device::new(first.ok_or("there is no OpenCL device")?);
    let context = Context::from_device(&device)?;
    let commands = CommandQueue::create_default(&context, 0)?;
    let program = Program::create_and_build_from_source(&context, SOURCE, "")?;
    let (mark, gather) = (
        Kernel::create(&program, "mark")?,
        Kernel::create(&program, "gather")?,
    );
    let queue = adopt(&context, &commands)?;

    let (mut count, mut last) = ([0_u32], [0_u32]);
    // SAFETY: each buffer has an element for each work-item, and there are no more primes than that.
    unsafe {
        let mut counts = Buffer::<u32>::create(&context, CL_MEM_READ_WRITE, LIMIT, null_mut())?;
        let primes = Buffer::<u32>::create(&context, CL_MEM_READ_WRITE, LIMIT, null_mut())?;
        (ExecuteKernel::new(&mark).set_arg(&counts))
            .set_global_work_size(LIMIT)
            .enqueue_nd_range(&commands)?;
        prefix_sum(&queue, &mut counts)?;
        (ExecuteKernel::new(&gather)
            .set_arg(&counts)
            .set_arg(&primes))
        .set_global_work_size(LIMIT)
        .enqueue_nd_range(&commands)?;
        let end = |len: usize| len.saturating_sub(1) * size_of::<u32>();
        commands.enqueue_read_buffer(&counts, CL_BLOCKING, end(LIMIT), &mut count, &[])?;
        commands.enqueue_read_buffer(
            &primes,
            CL_BLOCKING,
            end(count[0] as usize),
            &mut last,
            &[],
        )?;
    }
    // OpenCL cannot have heard of a fault in our step, so ask before trusting the result.
    queue.finish()?;
    println!(
        "{} primes below {LIMIT}, the last {}, on {}",
        count[0],
        last[0],
        queue.device().info()
    );
    Ok(())
}
