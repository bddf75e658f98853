//! Graphs as recorded command lists.

use std::sync::Arc;

use parking_lot::Mutex;

use super::command::Command;
use super::context::Context;
use super::list::{Events, List};
use super::pool::{EventPool, Slot};
use crate::{Op, Result, Workaround};

/// A list may not be submitted again while it runs, so runs in flight each need a copy. With more
/// than this many, the host is so far ahead that appending command by command delays nothing.
const MAX_COPIES: usize = 8;

pub(super) struct Graph {
    /// Declared first, so that the lists go before the kernels in them.
    copies: Mutex<Vec<Recording>>,
    commands: Vec<Command>,
}

struct Recording {
    list: List,
    /// The end of its latest run.
    last_run: Option<Slot>,
}

impl Graph {
    /// `None` if a launch needs an event of its own, which a recorded list does not give it.
    ///
    /// # Safety
    /// What the ops name outlives the graph.
    pub unsafe fn record(context: &Arc<Context>, ops: &[Op<'_>]) -> Result<Option<Self>> {
        let splits = context.workarounds.has(Workaround::SplitLongTransfers);
        let ops = (ops.iter()).flat_map(|op| op.pieces().filter(|_| splits).unwrap_or(vec![*op]));
        let commands = ops
            .map(|op| Command::new(&op))
            .collect::<Result<Vec<_>>>()?;
        if (commands.iter()).any(|c| matches!(c, Command::Launch(launch) if launch.prints())) {
            return Ok(None);
        }
        // SAFETY: the caller keeps the memory alive.
        let list = unsafe { List::recorded(context, &commands) }?;
        let copies = Mutex::new(vec![Recording {
            list,
            last_run: None,
        }]);
        Ok(Some(Self { copies, commands }))
    }

    /// Appends a run to an immediate list, or else returns the commands for the caller to append.
    ///
    /// # Safety
    /// The graph stays alive until the run has ended.
    pub unsafe fn run(&self, on: &List, events: &Arc<EventPool>) -> Result<&[Command]> {
        let mut copies = self.copies.lock();
        let mut index = 0;
        while let Some(Recording {
            last_run: Some(end),
            ..
        }) = copies.get(index)
            && !end.synchronize(0)?
        {
            index += 1;
        }
        let (Some(replay), ..MAX_COPIES) = (&on.context.gpu.loader.replay, index) else {
            return Ok(&self.commands);
        };
        if index == copies.len() {
            // SAFETY: the caller of `record` keeps the memory alive.
            let list = unsafe { List::recorded(&on.context, &self.commands) }?;
            copies.push(Recording {
                list,
                last_run: None,
            });
        }
        let (recording, end) = (&mut copies[index], events.take()?);
        let events = Events {
            signal: Some(&end),
            wait: None,
        };
        // SAFETY: the recorded list is closed and at rest, and it and the event outlive the run.
        on.in_order(events, |(signal, count, waits)| unsafe {
            replay.append_lists(
                on.handle,
                1,
                &mut recording.list.handle,
                signal,
                count,
                waits,
            )
        })?;
        recording.last_run = Some(end);
        Ok(&[])
    }
}
