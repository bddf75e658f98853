//! Beside a library that makes plain driver calls.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};

use polyqueue::{
    Buffer, Device, ErrorKind, ForeignMemory, Grid, Kernel, NativeContext, Options, Queue,
    QueueOptions, Result,
};

use super::Unreleased;
use super::rig::{LONG, build_kernel, expect_error};
use crate::raw::{Cl, Hip, OtherLibrary, at};

crate::scenarios![
    release_nothing_of_another_library,
    hand_over_while_their_queue_stands_still,
    lend_the_output_of_a_kernel_in_doubt,
    refuse_a_stream_under_capture,
    share_the_null_stream,
    refuse_memory_of_another_device,
    respect_the_kinds_of_opencl_objects,
    adopt_a_context_of_two_devices,
];

const SOURCE: &str = "
kernel void append_digit(global uint *x, uint digit) { *x = *x * 10 + digit; }
kernel void wide(global uint4 *x) { *x = 0; }
kernel void widened(global uint *x) { *(global uint4 *)x = 0; }";

/// Us, on the other library's context and queue.
struct Guest {
    shared: Queue,
    step: Kernel,
}

impl Guest {
    fn of(other: &OtherLibrary) -> Result<Self> {
        Self::new(other.native, other.queue, &mpsc::channel().0)
    }

    fn new(native: NativeContext, queue: usize, owner: &Sender<()>) -> Result<Self> {
        // SAFETY: the other library releases nothing until the owners have been dropped.
        let shared = unsafe {
            let device = Device::adopt(native, owner.clone(), &Options::new())?;
            device.adopt_queue(queue as _, owner.clone(), &QueueOptions::new())?
        };
        let step = build_kernel(shared.device(), SOURCE, "append_digit")?;
        Ok(Self { shared, step })
    }

    fn import(&self, handle: usize, len: usize, owner: impl Send + 'static) -> Result<Buffer<u32>> {
        // SAFETY: as above, and its work is in the shared queue.
        unsafe {
            self.shared
                .import(ForeignMemory::new(handle as _), len, owner)
        }
    }

    fn step(&self, queue: &Queue, word: &Buffer<u32>, digit: u32) -> Result<()> {
        // SAFETY: the kernel touches one element.
        unsafe { queue.launch(&self.step, Grid::linear(1), (word, digit)) }
    }
}

fn await_owners(owners: &Receiver<()>) {
    assert_eq!(
        owners.recv_timeout(LONG),
        Err(RecvTimeoutError::Disconnected)
    );
}

fn release_nothing_of_another_library() -> Result<()> {
    let (other, (owner, owners)) = (OtherLibrary::open(), mpsc::channel());
    let guest = Guest::new(other.native, other.queue, &owner)?;
    other.set(1);
    let word = guest.import(other.memory, 1, owner)?;
    (0..300).try_for_each(|_| guest.step(&guest.shared, &word, 0))?;
    guest.shared.hand_back(&word)?;
    other.set(1);
    guest.shared.take_over(&word)?;
    guest.step(&guest.shared.device().queue()?, &word, 2)?;
    guest.shared.hand_back(&word)?;
    drop((guest, word));
    assert_eq!(other.get(), 12);
    await_owners(&owners);
    other.set(3);
    assert_eq!(other.get(), 3);
    other.close();
    Ok(())
}

fn hand_over_while_their_queue_stands_still() -> Result<Unreleased> {
    let (other, (owner, owners)) = (OtherLibrary::open(), mpsc::channel::<()>());
    let guest = Guest::of(&other)?;
    let (shared, own) = (&guest.shared, guest.shared.device().queue()?);
    // A slab of its own, so that the next buffer of its size would get the same.
    const LARGE: usize = 1 << 18;
    let ours = own.alloc::<u32>(LARGE)?.slice(..1)?;
    let go = other.stop();
    other.set(1);
    let theirs = guest.import(other.memory, 1, owner)?;
    guest.step(&own, &theirs, 2)?;
    own.copy(&theirs, &ours)?;
    (3..=8).try_for_each(|digit| guest.step(&own, &ours, digit))?;
    shared.hand_back(&theirs)?;
    // SAFETY: their copy is in their queue before the loan ends.
    let loan = unsafe { shared.lend(&ours) }?;
    let memory = loan.memory();
    other.copy_from(memory.handle as usize, memory.offset);
    drop((theirs, ours, loan));
    let next = own.zeros::<u32>(LARGE)?;
    // SAFETY: nobody borrows it.
    assert_ne!(unsafe { shared.lend(&next) }?.memory(), memory);
    assert_eq!(owners.try_recv(), Err(mpsc::TryRecvError::Empty));
    go();
    assert_eq!(other.get(), 12_345_678);
    await_owners(&owners);
    Ok(Unreleased)
}

/// Another queue of ours would be held until the checked kernel has ended.
fn lend_the_output_of_a_kernel_in_doubt() -> Result<Unreleased> {
    let other = OtherLibrary::open();
    let guest = Guest::of(&other)?;
    let own = guest.shared.device().queue()?;
    guest.step.prepare_checked()?;
    let go = other.stop();
    other.set(1);
    let theirs = guest.import(other.memory, 1, ())?;
    own.launch_checked(&guest.step, Grid::linear(1), (&theirs, 2_u32))?;
    guest.shared.hand_back(&theirs)?;
    go();
    assert_eq!(other.get(), 12);
    Ok(Unreleased)
}

fn refuse_a_stream_under_capture() -> Result<Unreleased> {
    let (other, (owner, owners)) = (OtherLibrary::open(), mpsc::channel::<()>());
    let (guest, stream) = (Guest::of(&other)?, other.queue);
    let (shared, ours) = (&guest.shared, guest.shared.zeros::<u32>(1)?);
    let go = other.stop();
    shared.hand_back(&guest.import(other.memory, 1, owner)?)?;
    // In the global mode, which forbids polls on every thread.
    other.raw.ok("hipStreamBeginCapture", &[stream, 0]);
    other.set(7);
    // SAFETY: the stream is alive, and nobody borrows the buffer.
    let refusals = unsafe {
        [
            (shared
                .device()
                .adopt_queue(stream as _, (), &QueueOptions::new()))
            .map(drop),
            guest.import(other.memory, 1, ()).map(drop),
            guest.step(shared, &ours, 1),
            shared.fill(&ours, 2),
            shared.take_over(&ours),
            shared.hand_back(&ours),
            shared.lend(&ours).map(drop),
        ]
    };
    for refusal in refusals {
        let error = expect_error(ErrorKind::Unsupported, refusal);
        assert!(error.to_string().contains("captured"), "{error}");
    }
    shared.flush()?;
    go();
    await_owners(&owners);
    let graph = Hip(other.raw).end_capture(stream);
    other.raw.ok("hipGraphLaunch", &[graph, stream]);
    guest.step(shared, &ours, 3)?;
    assert_eq!((shared.download(&ours)?.wait()?[0], other.get()), (3, 7));
    Ok(Unreleased)
}

fn share_the_null_stream() -> Result<Unreleased> {
    let other = OtherLibrary {
        queue: 0,
        ..OtherLibrary::open()
    };
    let guest = Guest::of(&other)?;
    other.set(1);
    let word = guest.import(other.memory, 1, ())?;
    guest.step(&guest.shared, &word, 2)?;
    guest.step(&guest.shared.device().queue()?, &word, 3)?;
    guest.shared.hand_back(&word)?;
    assert_eq!(other.get(), 123);
    Ok(Unreleased)
}

fn refuse_memory_of_another_device() -> Result<Unreleased> {
    let (first, raw) = (Guest::of(&OtherLibrary::open())?, OtherLibrary::open().raw);
    if first.shared.device().info().backend() == polyqueue::Backend::Hip {
        raw.ok("hipSetDevice", &[1]);
    }
    // Elsewhere each has a context of its own.
    expect_error(
        ErrorKind::InvalidArgument,
        first.import(OtherLibrary::open().memory, 1, ()),
    );
    Ok(Unreleased)
}

fn respect_the_kinds_of_opencl_objects() -> Result<Unreleased> {
    const OUT_OF_ORDER: usize = 1;
    const PROFILING: usize = 2;
    const WRITE_ONLY: usize = 2;
    const READ_ONLY: usize = 4;
    const USE_HOST_PTR: usize = 8;
    const REGION: usize = 0x1220;
    let other = OtherLibrary::open();
    let (guest, raw) = (Guest::of(&other)?, other.raw);
    let shared = &guest.shared;
    let [context, device] = [other.native.context, other.native.device].map(|own| own as usize);
    let queue = |properties| raw.call("clCreateCommandQueue", &[context, device, properties]);
    // SAFETY: each handle is a live queue.
    let adopt = |queue: usize| unsafe {
        (shared.device()).adopt_queue(queue as _, (), &QueueOptions::new())
    };
    expect_error(ErrorKind::InvalidArgument, adopt(queue(OUT_OF_ORDER)));
    expect_error(ErrorKind::InvalidArgument, adopt(Cl::open().queue));
    expect_error(ErrorKind::Unsupported, shared.timestamp());
    adopt(queue(PROFILING))?.timestamp()?;

    let buffer = |flags, host| raw.call("clCreateBuffer", &[context, flags, 4096, host]);
    expect_error(
        ErrorKind::InvalidArgument,
        guest.import(buffer(WRITE_ONLY, 0), 1, ()),
    );
    assert!(guest.import(buffer(READ_ONLY, 0), 1, ())?.is_read_only());

    let host: &[u128] = vec![0; 300].leak();
    let skewed = guest.import(buffer(USE_HOST_PTR, at(host) + 4), 4, ())?;
    let wide = build_kernel(shared.device(), SOURCE, "wide")?;
    // SAFETY: the buffer has four elements.
    expect_error(ErrorKind::InvalidArgument, unsafe {
        shared.launch(&wide, Grid::linear(1), (&skewed,))
    });
    guest.step(shared, &skewed, 1)?;
    // A launch's proof must not take the object for aligned either.
    let widened = build_kernel(shared.device(), SOURCE, "widened")?;
    let launched = shared.launch_checked(&widened, Grid::linear(1), (&skewed,));
    expect_error(
        ErrorKind::KernelFault,
        launched.and_then(|()| shared.finish()),
    );
    shared.recover()?;

    let parent: usize = buffer(0, 0);
    let child: usize = raw.call(
        "clCreateSubBuffer",
        &[parent, 0, REGION, at(&[1024_usize, 4])],
    );
    let (part, whole) = (guest.import(child, 1, ())?, guest.import(parent, 1024, ())?);
    // Ours are references of their own.
    for own in [child, parent] {
        raw.ok("clReleaseMemObject", &[own]);
    }
    shared.fill(&whole, 1)?;
    guest.step(&shared.device().queue()?, &part, 2)?;
    assert_eq!(
        shared.download(&whole.slice(255..258)?)?.wait()?,
        [1, 12, 1]
    );
    Ok(Unreleased)
}

/// The second time, the program comes from the cache.
fn adopt_a_context_of_two_devices() -> Result<Unreleased> {
    let OtherLibrary { raw, native, .. } = OtherLibrary::open();
    let (platform, mut devices) = (raw.make("clGetPlatformIDs", &[1], &[]), [0_usize; 2]);
    raw.ok(
        "clGetDeviceIDs",
        &[platform, 0xffff_ffff, 2, devices.as_mut_ptr() as usize],
    );
    let (context, device) = (
        raw.call("clCreateContext", &[0, 2, at(&devices)]),
        devices[1],
    );
    let queue: usize = raw.call("clCreateCommandQueue", &[context, device]);
    let outside = NativeContext {
        device: device as _,
        ..native
    };
    assert!(Guest::new(outside, queue, &mpsc::channel().0).is_err());
    let inside = NativeContext {
        context: context as _,
        ..outside
    };
    for _ in 0..2 {
        let guest = Guest::new(inside, queue, &mpsc::channel().0)?;
        let word = guest.shared.upload(&[1])?;
        guest.step(&guest.shared, &word, 2)?;
        assert_eq!(guest.shared.download(&word)?.wait()?, [12]);
    }
    Ok(Unreleased)
}
