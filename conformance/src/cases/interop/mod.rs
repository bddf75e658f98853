//! Sharing a context, a queue and memory with another library. The device under test plays that
//! library, and a second one is opened on its native handles.

mod dlpack;
mod imports;
mod order;

use std::ffi::c_void;
use std::sync::Arc;

use polyqueue::{ForeignMemory, Pod};

use crate::harness::prelude::*;

/// Both libraries. On the host, which has no queue to share, ours is an ordinary one.
struct Pair {
    theirs: Queue,
    their_kernels: Kernels,
    /// Ours, on the driver's queue of `theirs`.
    shared: Queue,
    /// One that we made for ourselves.
    own: Queue,
    kernels: Kernels,
}

impl Pair {
    fn new(cx: &Context) -> Outcome<Self> {
        Self::with(cx, |options| options)
    }

    fn with(cx: &Context, adjust: impl FnOnce(Options) -> Options) -> Outcome<Self> {
        let (theirs, their_kernels) = (cx.queue()?, cx.kernels()?);
        let (ours, options) = (cx.adopted(adjust)?, QueueOptions::new().label("shared"));
        let shared = match is_host(&theirs) {
            true => ours.queue_with(&options)?,
            // SAFETY: the handle lasts as long as its queue, whose profiling is never switched.
            false => unsafe {
                (ours.device()?).adopt_queue(handle_of(&theirs)?, theirs.clone(), &options)
            }?,
        };
        let ([own], kernels) = (ours.queues(["own"])?, ours.kernels()?);
        Ok(Self {
            theirs,
            their_kernels,
            shared,
            own,
            kernels,
        })
    }

    /// Skips a case that is about an adopted queue.
    fn adopted(cx: &Context) -> Outcome<Self> {
        cx.require(!is_host(&cx.queue()?), "queues to adopt")?;
        Self::new(cx)
    }

    /// Puts what they have enqueued in the shared queue. On the host they must finish it.
    fn let_them_go(&self) -> polyqueue::Result<()> {
        match is_host(&self.theirs) {
            true => self.theirs.finish(),
            false => self.theirs.flush(),
        }
    }

    /// Their slow step, which appends a digit.
    fn their_step(&self, data: &Buffer<u32>, digit: u32) -> polyqueue::Result<()> {
        self.their_kernels
            .slow_step(&self.theirs, data, 10, digit)?;
        self.let_them_go()
    }

    /// A buffer of theirs, and where it is.
    fn their_buffer(&self, value: u32) -> Outcome<(Buffer<u32>, ForeignMemory)> {
        let data = filled(&self.theirs, value)?;
        let memory = memory_of(&self.theirs, &data)?;
        self.let_them_go()?;
        Ok((data, memory))
    }

    /// Imports memory within a buffer of theirs that outlives our work, or that `owner` keeps.
    fn import<T: Pod>(
        &self,
        memory: ForeignMemory,
        len: usize,
        owner: impl Send + 'static,
    ) -> polyqueue::Result<Buffer<T>> {
        // SAFETY: as above, and their work on it is in the shared queue.
        unsafe { self.shared.import(memory, len, owner) }
    }

    /// Their view of `LEN` elements that we have lent.
    fn borrow(&self, memory: ForeignMemory) -> polyqueue::Result<Buffer<u32>> {
        // SAFETY: each case keeps the loan until their work on it is in the shared queue.
        unsafe { self.theirs.import(memory, LEN, ()) }
    }
}

fn is_host(queue: &Queue) -> bool {
    queue.device().info().backend() == Backend::Host
}

/// What a native command on `queue` is told.
fn ask<T: Send + 'static>(
    queue: &Queue,
    reads: &[Buffer<u8>],
    question: impl FnOnce(&polyqueue::Native) -> T + Send + 'static,
) -> Outcome<T> {
    let (answer, reply) = Mailbox::pair();
    // SAFETY: it neither calls the driver nor touches memory.
    unsafe {
        queue.enqueue_native(reads, &[], move |native| {
            reply.post(question(native));
            Ok(())
        })
    }?;
    queue.finish()?;
    Ok(answer.take()?)
}

fn handle_of(queue: &Queue) -> Outcome<*mut c_void> {
    // In a trace, an OpenCL queue gets another handle at its first command.
    filled(queue, 0)?;
    Ok(ask(queue, &[], |native| native.queue() as usize)? as *mut c_void)
}

fn memory_of(queue: &Queue, buffer: &Buffer<u32>) -> Outcome<ForeignMemory> {
    let listed = buffer.clone();
    let locate = move |native: &polyqueue::Native| {
        native
            .memory(&listed)
            .map(|(base, offset)| (base as usize, offset))
    };
    let (base, offset) = ask(queue, &[buffer.cast()?], locate)??;
    Ok(after(ForeignMemory::new(base as *mut c_void), offset))
}

fn after(memory: ForeignMemory, bytes: usize) -> ForeignMemory {
    let offset: usize = memory.offset + bytes;
    ForeignMemory { offset, ..memory }
}

/// Tells whether the owners that it has given out are alive.
#[derive(Default)]
struct Witness(Arc<()>);

impl Witness {
    fn owner(&self) -> Arc<()> {
        self.0.clone()
    }

    fn owners(&self) -> usize {
        Arc::strong_count(&self.0) - 1
    }

    #[track_caller]
    fn wait_for_none(&self) -> Outcome {
        eventually("every owner is dropped", || Ok(self.owners() == 0))
    }
}
