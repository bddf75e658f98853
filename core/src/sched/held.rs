//! Commands that the driver does not have yet.

use std::collections::VecDeque;
use std::fmt;
use std::time::Instant;

use crate::command::Command;
use crate::command::launch::SpareLists;
use crate::command::operation::Operation;
use crate::config::limits;
use crate::driver::deletion::Spinner;
use crate::memory::tracker::Dependencies;
use crate::trace::Span;

/// A command on its way to the driver.
pub struct Entry<'a> {
    /// 0 until it has been admitted.
    pub seq: u64,
    pub command: Command<'a>,
    /// What is still to be met. The last is next.
    pub dependencies: Dependencies,
    /// How many of its parts the driver has: operations of a sequence, or chunks of a copy.
    pub parts_issued: usize,
    /// Someone waits for exactly this command, or is likely to.
    pub wants_fence: bool,
    /// The driver has refused to wait for a dependency, so the host must.
    pub waits_on_host: bool,
    pub spinner: Option<Spinner>,
    /// Present while tracing.
    pub span: Option<Box<Span>>,
}

impl<'a> Entry<'a> {
    #[inline(always)]
    pub fn new(command: Command<'a>) -> Self {
        Self {
            seq: 0,
            command,
            dependencies: Dependencies::new(),
            parts_issued: 0,
            wants_fence: false,
            waits_on_host: false,
            spinner: None,
            span: None,
        }
    }

    /// Notes for the trace that it is no longer held. Returns its span the first time.
    #[inline]
    pub fn note_release(&mut self) -> Option<&mut Span> {
        let span = self
            .span
            .as_deref_mut()
            .filter(|span| span.released.is_none())?;
        span.released = Some(Instant::now());
        Some(span)
    }

    #[inline(always)]
    pub fn owns_nothing(&self) -> bool {
        let Self {
            command,
            dependencies,
            spinner,
            span,
            ..
        } = self;
        let has_list = dependencies.spilled() || !dependencies.is_empty();
        command.operation().is_none() && !has_list && spinner.is_none() && span.is_none()
    }

    /// Whether more than this queue's own work may keep it back.
    fn is_gate(&self) -> bool {
        let waits = matches!(
            self.command.operation(),
            Some(Operation::Host(_) | Operation::WaitSignal(..))
        );
        waits || self.command.may_spin() || !self.dependencies.is_empty()
    }

    fn bytes(&self) -> usize {
        self.command.operation().map_or(0, Operation::held_bytes)
    }
}

impl fmt::Display for Entry<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "#{} ({})", self.seq, self.command)
    }
}

#[derive(Default)]
pub struct Held {
    pub entries: VecDeque<Entry<'static>>,
    /// The numbers of those that were gates when they came.
    gates: VecDeque<u64>,
    bytes: usize,
}

impl Held {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    #[inline]
    pub fn is_full(&self) -> bool {
        self.entries.len() >= limits::HELD_COMMANDS || self.bytes >= limits::HELD_BYTES
    }

    /// 0 if there is none.
    #[inline]
    pub fn first_gate(&self) -> u64 {
        self.gates.front().copied().unwrap_or(0)
    }

    /// Where command `seq` is or would be, unless it is before the first.
    pub fn index_of(&self, seq: u64) -> Option<usize> {
        Some(seq.checked_sub(self.entries.front()?.seq)? as usize)
    }

    /// The gates among the commands from `first` to `last`.
    pub fn gates(&self, first: u64, last: u64) -> impl Iterator<Item = &Entry<'static>> {
        let from_first = self
            .gates
            .range(self.gates.partition_point(|seq| *seq < first)..);
        (from_first.take_while(move |seq| **seq <= last))
            .filter_map(|seq| self.entries.get(self.index_of(*seq)?))
    }

    /// Takes the entry over, and copies what that borrows.
    #[inline(never)]
    pub fn push(&mut self, entry: &mut Entry<'_>, spare: &mut SpareLists) {
        let mut entry = Entry {
            command: entry.command.take(spare).into(),
            dependencies: std::mem::take(&mut entry.dependencies),
            spinner: entry.spinner.take(),
            span: entry.span.take(),
            seq: entry.seq,
            parts_issued: entry.parts_issued,
            wants_fence: entry.wants_fence,
            waits_on_host: entry.waits_on_host,
        };
        if let Some(span) = &mut entry.span {
            span.was_held = true;
        }
        if let (Some(_), Some(before)) = (entry.command.host_step(), self.entries.back_mut()) {
            // The host step will wait for exactly that command.
            before.wants_fence = true;
        }
        if entry.is_gate() {
            self.gates.push_back(entry.seq);
        }
        self.bytes += entry.bytes();
        self.entries.push_back(entry);
    }

    /// Call when an entry that was taken from the front has gone for good.
    pub fn forget(&mut self, entry: &Entry<'_>) {
        self.gates.pop_front_if(|seq| *seq == entry.seq);
        self.bytes -= entry.bytes();
    }
}
