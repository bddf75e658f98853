//! Gives threads to the streams that have tasks.
//!
//! A stream usually gets a thread at once. In a flood of short turns that would cost more than the
//! work, so the threads on duty take the streams in order, and a lookout steps in if they stall.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};
use std::{hint, io, thread};

use parking_lot::{Mutex, MutexGuard};

use super::Context;
use super::stream::Stream;

/// How long a thread spins for its next turn. Waking it again would take about as long.
const LINGER: Duration = Duration::from_micros(20);

/// So many turns with no pause make a flood.
const FLOOD: u64 = 64;

/// How long the lookout sleeps between two looks.
const NAP: Duration = Duration::from_micros(100);

/// With fewer turns than this in a nap, each is long enough to be worth waking a thread.
const TURNS_PER_NAP: u64 = 16;

#[derive(Default)]
pub struct Dispatcher {
    roster: Mutex<Roster>,
    /// Whether a stream is ready, for threads that linger without the lock.
    has_ready: AtomicBool,
}

/// While a stream is ready there is a seeker or a lookout, so a blocked kernel starves no stream.
#[derive(Default)]
struct Roster {
    ready: VecDeque<Arc<Stream>>,
    /// Threads that will look at `ready` before they run anything.
    seekers: usize,
    has_lookout: bool,
    /// Turns begun since the last pause or stall.
    streak: u64,
}

impl Roster {
    fn is_flooded(&self) -> bool {
        self.streak >= FLOOD
    }

    /// Calls a thread, if the ready streams need one.
    fn staff(&mut self, context: &Arc<Context>) -> io::Result<()> {
        if self.seekers >= self.ready.len().min(context.pool.cores()) {
            return Ok(());
        }
        let call = |duty: fn(&Arc<Context>)| {
            let shared = context.clone();
            context.pool.spawn(move || duty(&shared))
        };
        if !self.is_flooded() {
            call(serve)?;
            self.seekers += 1;
        } else if !self.has_lookout {
            call(look_out)?;
            self.has_lookout = true;
        }
        Ok(())
    }

    /// For a thread on duty, which comes back to the ready streams itself if no other can.
    fn staff_if_possible(&mut self, context: &Arc<Context>) {
        if let Err(cause) = self.staff(context) {
            log::warn!("the host cannot start a thread, so a queue waits: {cause}");
        }
    }
}

/// Gives an idle stream a turn. After an error it gets none.
pub fn start(context: &Arc<Context>, stream: Arc<Stream>) -> io::Result<()> {
    let mut roster = context.dispatcher.enlist(stream);
    let staffed = roster.staff(context);
    if staffed.is_err() {
        roster.ready.pop_back();
        context.dispatcher.publish(&roster);
    }
    staffed
}

/// Gives a turn to a stream whose wait is over. Call from another stream's turn.
pub fn resume(context: &Arc<Context>, stream: Arc<Stream>) {
    context.dispatcher.enlist(stream).staff_if_possible(context);
}

impl Dispatcher {
    fn enlist(&self, stream: Arc<Stream>) -> MutexGuard<'_, Roster> {
        let mut roster = self.roster.lock();
        roster.ready.push_back(stream);
        self.publish(&roster);
        roster
    }

    fn publish(&self, roster: &Roster) {
        self.has_ready.store(!roster.ready.is_empty(), Relaxed);
    }

    /// Spins until there may be work, and returns false if the thread should leave instead.
    fn linger(&self, roster: &mut MutexGuard<'_, Roster>, kept: Option<&Stream>) -> bool {
        // A second spinner would only take a core from whoever enqueues.
        if roster.is_flooded() && roster.seekers > 1 {
            return false;
        }
        let has_work = || self.has_ready.load(Relaxed) || kept.is_some_and(Stream::has_tasks);
        let found: bool = MutexGuard::unlocked(roster, || spin_until(has_work));
        if !found {
            roster.streak = 0;
        }
        found
    }
}

fn spin_until(condition: impl Fn() -> bool) -> bool {
    let start = Instant::now();
    while !condition() {
        if start.elapsed() >= LINGER {
            return false;
        }
        hint::spin_loop();
    }
    true
}

/// Takes turns until there are none. The thread counts as a seeker already.
fn serve(context: &Arc<Context>) {
    let dispatcher: &Dispatcher = &context.dispatcher;
    let mut roster = dispatcher.roster.lock();
    // The last stream stays active while the thread lingers, so that its pushes skip the roster.
    let mut kept: Option<Arc<Stream>> = None;
    loop {
        let stays = !roster.ready.is_empty() || dispatcher.linger(&mut roster, kept.as_deref());
        let unfinished = kept.take().filter(|stream| !stream.try_rest());
        roster.ready.extend(unfinished);
        if let Some(stream) = roster.ready.pop_front() {
            dispatcher.publish(&roster);
            roster.seekers -= 1;
            roster.streak += 1;
            roster.staff_if_possible(context);
            kept = MutexGuard::unlocked(&mut roster, || stream.take_turn());
            roster.seekers += 1;
        } else if !stays {
            roster.seekers -= 1;
            return;
        }
    }
}

/// Ends the flood once turns become rare, and then serves whatever it left waiting.
fn look_out(context: &Arc<Context>) {
    let mut roster = context.dispatcher.roster.lock();
    while roster.is_flooded() {
        let before: u64 = roster.streak;
        MutexGuard::unlocked(&mut roster, || thread::sleep(NAP));
        if roster.streak < before + TURNS_PER_NAP {
            roster.streak = 0;
        }
    }
    roster.has_lookout = false;
    roster.seekers += 1;
    drop(roster);
    serve(context);
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::host::HostDevice;
    use crate::host::tests::{assert_kernels_meet, await_threads_on_duty};

    #[test]
    fn kernels_that_block_in_a_flood_starve_no_other_queue() {
        // More than a flood's turns, so that the rescue itself becomes one.
        const QUEUES: usize = 3 * FLOOD as usize;
        let device = HostDevice::new(2);
        device.context.dispatcher.roster.lock().streak = FLOOD;
        assert_kernels_meet(&device, QUEUES, 1);
        await_threads_on_duty(&device, 0, 0);
    }

    #[test]
    fn a_flood_calls_one_lookout_and_a_trickle_one_thread_per_core() {
        for (streak, called) in [(FLOOD, (0, true)), (FLOOD - 1, (3, false))] {
            let context = &HostDevice::new(3).context;
            let mut roster = context.dispatcher.roster.lock();
            roster.streak = streak;
            for _ in 0..50 {
                roster.ready.push_back(Stream::new(context.clone()));
                roster.staff(context).unwrap();
            }
            assert_eq!((roster.seekers, roster.has_lookout), called);
            let threads = Arc::strong_count(context) - 1 - roster.ready.len();
            assert_eq!(threads, called.0 + usize::from(called.1));
        }
    }
}
