//! A hardware queue: one thread that runs commands strictly one after another.

use std::sync::mpsc::{Sender, channel};
use std::sync::{Arc, OnceLock};

use crate::handles::Use;
use crate::{Command, Point, Queue, Status, point, progress, violation};

/// The thread starts with the first command, and ends when the lane is dropped.
#[derive(Default)]
pub(crate) struct Lane(OnceLock<Sender<InFlight>>);

impl Lane {
    pub(crate) fn send(&self, command: InFlight) {
        if let Some(point) = &command.command.signal {
            point.mark_flushed();
        }
        let sender = self.0.get_or_init(|| {
            let (sender, commands) = channel();
            let thread = std::thread::Builder::new().name("simulated lane".into());
            let run = move || commands.into_iter().for_each(InFlight::run);
            thread
                .stack_size(16 << 20)
                .spawn(run)
                .expect("a thread for a lane");
            sender
        });
        if sender.send(command).is_err() {
            violation!("the simulation itself failed: a lane has died");
        }
    }
}

/// An accepted command, which marks all that it names as in use.
pub(crate) struct InFlight {
    queue: Arc<Queue>,
    command: Command,
    uses: Vec<Use>,
}

impl InFlight {
    pub(crate) fn new(queue: Arc<Queue>, command: Command) -> Self {
        let uses = command.work.objects.iter().map(Use::new).collect();
        Self {
            queue,
            command,
            uses,
        }
    }

    pub(crate) fn waits(&self) -> &[Arc<Point>] {
        &self.command.waits
    }

    fn run(self) {
        let Command {
            waits,
            work,
            signal,
        } = self.command;
        let context = &self.queue.context;
        let all_ended = || waits.iter().all(|point| point.status() != Status::Pending);
        progress::wait_until(None, || context.is_lost() || all_ended());
        context.count_command();
        let began = point::now();
        let runs = waits.iter().all(|point| point.status() != Status::Failed);
        if runs {
            work.run(context);
        }
        let status = match runs && !context.is_lost() {
            true => Status::Complete,
            false => Status::Failed,
        };
        // Whoever sees the command end may release what it used.
        drop((work, self.uses));
        self.queue.end_command(signal.as_deref(), status, began);
    }
}
