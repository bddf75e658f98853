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
    /// The host's own [`Report`], where running kernels can reach one. Its first word stops them.
    pub request: Option<SignalWords>,
    is_stopped: AtomicBool,
}

impl Record {
    pub fn stop(&self) {
        self.is_stopped.store(true, Ordering::SeqCst);
        self.request.iter().for_each(|word| word.store(u64::MAX));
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
    reports: Reports,
}

/// How the host learns of a fault.
enum Reports {
    /// The kernel writes to `Record::request`.
    Direct(SignalWords),
    /// It writes to the record's start, of which this has copies.
    Copied {
        /// In pinned memory.
        ring: Lease,
        /// Those on their way, each with the operations before it and its offset.
        fetched: VecDeque<(u64, usize)>,
        next: usize,
        is_due: bool,
    },
}

impl Reports {
    /// What kernels have reported, once so many operations have ended.
    fn latest(&mut self, issued: u64) -> Option<Report> {
        match self {
            // A later launch may be halfway through its report, but then the tag is not a suspect's.
            Self::Direct(words) => Some(std::array::from_fn(|index| words.load_at(index))),
            Self::Copied { ring, fetched, .. } => {
                let arrived = std::iter::from_fn(|| fetched.pop_front_if(|own| own.0 <= issued));
                let (_, offset) = arrived.last()?;
                // SAFETY: the copy to these bytes has ended, and the next one goes to others.
                Some(unsafe { ring.pointer.add(offset).cast().read() })
            }
        }
    }
}

impl Checks {
    #[cold]
    pub fn new(allocator: &Arc<Allocator>, slot: &RecordSlot) -> Result<Box<Self>> {
        let has_signals: bool = allocator.context.properties().kernel_signals;
        let request =
            has_signals.then(|| SignalWords::zeroed::<u64>(allocator, Report::default().len()));
        let record = Arc::new(Record {
            memory: Allocation::if_room(allocator, RECORD_BYTES, None)?,
            request: request.transpose()?,
            is_stopped: AtomicBool::new(false),
        });
        let reports: Reports = match &record.request {
            Some(words) => Reports::Direct(words.clone()),
            None => Reports::Copied {
                ring: allocator.pinned.lease(REPORTS * size_of::<Report>())?,
                fetched: VecDeque::new(),
                next: 0,
                is_due: false,
            },
        };
        *slot.lock() = Arc::downgrade(&record);
        Ok(Box::new(Self {
            record,
            issued: 0,
            suspects: VecDeque::new(),
            reports,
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
            if let Reports::Copied { is_due, .. } = &mut self.reports {
                *is_due = true;
            }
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
        let Reports::Copied {
            ring,
            fetched,
            next,
            is_due: is_due @ true,
        } = &mut self.reports
        else {
            return Ok(());
        };
        let (offset, len) = (*next * size_of::<Report>(), size_of::<Report>());
        let (from, to) = (self.record.memory.place(), ring.at(offset));
        // SAFETY: both have that many bytes, and are kept until the queue has drained.
        queue.call(|queue| unsafe { queue.submit(&Op::Read { from, to, len }, true) })?;
        fetched.push_back((issued, offset));
        (*next, *is_due) = ((*next + 1) % REPORTS, false);
        Ok(())
    }

    /// The command that had a fault among so many operations, which have ended, and its error.
    pub fn fault(&mut self, issued: u64, timeline: &Timeline) -> Option<(u64, Error)> {
        let report: Report = self.reports.latest(issued)?;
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
