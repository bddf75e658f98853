//! Commands that the driver does not have yet.

use std::collections::VecDeque;
use std::fmt;
use std::time::Instant;

use crate::command::{Command, Operation, SpareLists};
use crate::config::limits;
use crate::driver::Spinner;
use crate::memory::Dependencies;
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
        let span = self.span.as_deref_mut().filter(|s| s.released.is_none())?;
        span.released = Some(Instant::now());
        Some(span)
    }

    #[inline(always)]
    pub fn owns_nothing(&self) -> bool {
        let has_list = self.dependencies.spilled() || !self.dependencies.is_empty();
        let has_extras = self.spinner.is_some() || self.span.is_some();
        self.command.operation().is_none() && !has_list && !has_extras
    }

    /// Whether more than this queue's own work may keep it back.
    fn is_gate(&self) -> bool {
        let operation = self.command.operation();
        let waits = matches!(
            operation,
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

    pub fn find(&mut self, seq: u64) -> Option<&mut Entry<'static>> {
        self.entries.get_mut(self.index_of(seq)?)
    }

    /// The gates among the commands from `first` to `last`.
    pub fn gates(&self, first: u64, last: u64) -> impl Iterator<Item = &Entry<'static>> {
        let after = |seq: u64| self.gates.partition_point(|gate| *gate < seq);
        let gates = self
            .gates
            .range(after(first)..)
            .take_while(move |seq| **seq <= last);
        gates.filter_map(|seq| self.entries.get(self.index_of(*seq)?))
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
        if entry.command.needs_drained_queue()
            && let Some(before) = self.entries.back_mut()
        {
            // The host step will wait for exactly that command.
            before.wants_fence = true;
        }
        if entry.is_gate() {
            self.gates.push_back(entry.seq);
        }
        self.bytes += entry.bytes();
        self.entries.push_back(entry);
    }

    /// Lends the first entry out, so that it can be used beside the rest of the state.
    pub fn take_first(&mut self) -> Entry<'static> {
        self.entries.pop_front().expect("only one thread takes it")
    }

    /// Call when an entry that was taken from the front has gone for good.
    pub fn forget(&mut self, entry: &Entry<'_>) {
        self.gates.pop_front_if(|seq| *seq == entry.seq);
        self.bytes -= entry.bytes();
    }
}
