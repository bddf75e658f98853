//! What a queue's checked kernels share with the host: a record for the first fault, and the words
//! that stop them.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};

use polyqueue_backends::{Arg, Op, Queue as _, scratch};
use polyqueue_frontend::checked::{self, RECORD_BYTES, Report};
use smallvec::{SmallVec, smallvec};

use crate::config::limits;
use crate::driver::DriverQueue;
use crate::error::{Error, ErrorKind, Result};
use crate::memory::{Allocation, Allocator, Lease, SignalWords};
use crate::program::Kernel;
use crate::program::kernel::Role;
use crate::sync::Timeline;
use crate::sys::Mutex;

/// A report follows a launch, and the driver never has more of those.
const REPORTS: usize = limits::IN_FLIGHT as usize + 1;

pub type RecordSlot = Arc<Mutex<Weak<Record>>>;

/// No tracker knows its memory, so it is dropped only when its queue has drained.
pub struct Record {
    pub memory: Allocation,
    /// Where a running kernel can see it.
    pub request: Option<SignalWords>,
    is_stopped: AtomicBool,
}

impl Record {
    pub fn stop(&self) {
        self.is_stopped.store(true, Ordering::SeqCst);
        self.request.iter().for_each(|word| word.store(1));
    }

    pub fn is_stopped(&self) -> bool {
        self.is_stopped.load(Ordering::SeqCst)
    }
}

pub struct Checks {
    pub record: Arc<Record>,
    /// The operations up to the last checked launch, which is also its tag. 0 before the first.
    pub issued: u64,
    /// The launches that can fault, each with its tag and the number of its command.
    suspects: VecDeque<(u64, u64, Kernel)>,
    /// A ring of copies of the record's start, in pinned memory.
    reports: Lease,
    /// Those on their way, each with the operations before it and its offset.
    fetched: VecDeque<(u64, usize)>,
    next_report: usize,
    is_report_due: bool,
}

impl Checks {
    #[cold]
    pub fn new(allocator: &Arc<Allocator>, slot: &RecordSlot) -> Result<Box<Self>> {
        let has_signals: bool = allocator.context.properties().kernel_signals;
        let request = has_signals.then(|| SignalWords::zeroed::<u32>(allocator, 1));
        let record = Arc::new(Record {
            memory: Allocation::if_room(allocator, RECORD_BYTES, None)?,
            request: request.transpose()?,
            is_stopped: AtomicBool::new(false),
        });
        let reports: Lease = allocator.pinned.lease(REPORTS * size_of::<Report>())?;
        *slot.lock() = Arc::downgrade(&record);
        Ok(Box::new(Self {
            record,
            issued: 0,
            suspects: VecDeque::new(),
            reports,
            fetched: VecDeque::new(),
            next_report: 0,
            is_report_due: false,
        }))
    }

    /// What must come before the first launch.
    pub fn clearing(&self) -> Option<Op<'_>> {
        (self.issued == 0).then(|| Op::Fill {
            to: self.record.memory.place(),
            len: RECORD_BYTES,
            pattern: &[0; 4],
        })
    }

    pub fn note_launch(&mut self, kernel: &Kernel, seq: u64, issued: u64) {
        self.issued = issued;
        if legend(kernel).is_some() {
            self.suspects.push_back((issued, seq, kernel.clone()));
            self.is_report_due = true;
        }
    }

    /// Gives `submit` the launch that was last noted, with what a checked kernel also takes.
    #[inline]
    pub fn complete<T>(&self, op: &Op<'_>, of: &Kernel, submit: impl FnOnce(&Op<'_>) -> T) -> T {
        let Op::Launch {
            kernel,
            geometry,
            args: declared,
        } = *op
        else {
            unreachable!("it has a kernel")
        };
        let mut words: SmallVec<[u64; 16]> = smallvec![self.issued];
        scratch!(args, declared.len() + 3);
        declared.iter().for_each(|own| args.push(*own));
        args.push(Arg::Buffer(self.record.memory.place(), RECORD_BYTES));
        if let Some(request) = &self.record.request {
            args.push(Arg::Signal(request.place(), request.bytes()));
        }
        if legend(of).is_some() {
            words.extend(declared.iter().filter_map(|own| match *own {
                Arg::Value(_) => None,
                Arg::Null => Some(0),
                Arg::Buffer(_, bytes) | Arg::Local(bytes) | Arg::Signal(_, bytes) => {
                    Some(bytes as u64)
                }
            }));
            args.push(Arg::Value(bytemuck::cast_slice(&words)));
        }
        let args: &[Arg<'_>] = args.finish();
        submit(&Op::Launch {
            kernel,
            geometry,
            args,
        })
    }

    /// Call ahead of a fence behind so many operations.
    #[inline]
    pub fn fetch_report(&mut self, queue: &mut DriverQueue, issued: u64) -> Result<()> {
        if !self.is_report_due {
            return Ok(());
        }
        let (offset, len) = (self.next_report * size_of::<Report>(), size_of::<Report>());
        let (from, to) = (self.record.memory.place(), self.reports.at(offset));
        // SAFETY: both have that many bytes, and are kept until the queue has drained.
        queue.call(|queue| unsafe { queue.submit(&Op::Read { from, to, len }, true) })?;
        self.fetched.push_back((issued, offset));
        (self.next_report, self.is_report_due) = ((self.next_report + 1) % REPORTS, false);
        Ok(())
    }

    /// The command that had a fault among so many operations, which have ended, and its error.
    pub fn fault(&mut self, issued: u64, timeline: &Timeline) -> Option<(u64, Error)> {
        let arrived = std::iter::from_fn(|| self.fetched.pop_front_if(|own| own.0 <= issued));
        let (_, offset) = arrived.last()?;
        // SAFETY: the copy to these bytes has ended, and the next one goes to others.
        let report: Report = unsafe { self.reports.pointer.add(offset).cast().read() };
        let ended = std::iter::from_fn(|| self.suspects.pop_front_if(|own| own.0 <= issued));
        let tag: Option<u64> = checked::faulty_launch(&report);
        let (_, seq, kernel) = ended.filter(|own| Some(own.0) == tag).last()?;
        let checked::Fault { deed, details } = legend(&kernel)?.explain(&report);
        let message = format!(
            "kernel {:?} ({timeline} #{seq}) {deed}\n{details}",
            kernel.name()
        );
        Some((seq, Error::new(ErrorKind::KernelFault, message)))
    }
}

fn legend(kernel: &Kernel) -> Option<&checked::Legend> {
    match kernel.role() {
        Role::Checked(legend) => legend.as_deref(),
        _ => None,
    }
}
