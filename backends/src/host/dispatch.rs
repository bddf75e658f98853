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

use super::context::Context;

/// How long a thread spins for its next turn. Waking it again would take about as long.
const LINGER: Duration = Duration::from_micros(20);

/// So many turns with no pause make a flood.
pub const FLOOD: u64 = 64;

/// How long the lookout sleeps between two looks.
const NAP: Duration = Duration::from_micros(100);

/// With fewer turns than this in a nap, each is long enough to be worth waking a thread.
const TURNS_PER_NAP: u64 = 16;

/// What the dispatcher needs of a stream.
pub trait TakesTurns: Send + Sync + 'static {
    fn has_tasks(&self) -> bool;

    /// Runs tasks until none is left, and gives the stream back still active. If it has to wait for
    /// another stream, that one keeps it instead.
    fn take_turn(self: Arc<Self>) -> Option<Arc<Self>>;

    /// Makes the stream idle, unless a task has come since its turn.
    fn try_rest(&self) -> bool;
}

pub struct Dispatcher<S> {
    pub context: Context,
    roster: Mutex<Roster<S>>,
    /// Whether a stream is ready, for threads that linger without the lock.
    has_ready: AtomicBool,
}

/// While a stream is ready there is a seeker or a lookout, so a blocked kernel starves no stream.
struct Roster<S> {
    ready: VecDeque<Arc<S>>,
    /// Threads that will look at `ready` before they run anything.
    seekers: usize,
    has_lookout: bool,
    /// Turns begun since the last pause or stall.
    streak: u64,
}

impl<S: TakesTurns> Roster<S> {
    fn is_flooded(&self) -> bool {
        self.streak >= FLOOD
    }

    /// Calls a thread, if the ready streams need one.
    fn staff(&mut self, dispatcher: &Arc<Dispatcher<S>>) -> io::Result<()> {
        if self.seekers >= self.ready.len().min(dispatcher.context.pool.cores()) {
            return Ok(());
        }
        let call = |duty: fn(&Arc<Dispatcher<S>>)| {
            let shared = dispatcher.clone();
            super::pool::spawn(move || duty(&shared))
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
    fn staff_if_possible(&mut self, dispatcher: &Arc<Dispatcher<S>>) {
        if let Err(cause) = self.staff(dispatcher) {
            log::warn!("the host cannot start a thread, so a queue waits: {cause}");
        }
    }
}

/// Gives an idle stream a turn. After an error it gets none.
pub fn start<S: TakesTurns>(dispatcher: &Arc<Dispatcher<S>>, stream: Arc<S>) -> io::Result<()> {
    let mut roster = dispatcher.enlist(stream);
    let staffed = roster.staff(dispatcher);
    if staffed.is_err() {
        roster.ready.pop_back();
        dispatcher.publish(&roster);
    }
    staffed
}

/// Gives a turn to a stream whose wait is over. Call from another stream's turn.
pub fn resume<S: TakesTurns>(dispatcher: &Arc<Dispatcher<S>>, stream: Arc<S>) {
    dispatcher.enlist(stream).staff_if_possible(dispatcher);
}

impl<S: TakesTurns> Dispatcher<S> {
    pub fn new(context: Context) -> Arc<Self> {
        Arc::new(Self {
            context,
            roster: Mutex::new(Roster {
                ready: VecDeque::new(),
                seekers: 0,
                has_lookout: false,
                streak: 0,
            }),
            has_ready: AtomicBool::new(false),
        })
    }

    #[cfg(test)]
    pub fn begin_flood(&self) {
        self.roster.lock().streak = FLOOD;
    }

    fn enlist(&self, stream: Arc<S>) -> MutexGuard<'_, Roster<S>> {
        let mut roster = self.roster.lock();
        roster.ready.push_back(stream);
        self.publish(&roster);
        roster
    }

    fn publish(&self, roster: &Roster<S>) {
        self.has_ready.store(!roster.ready.is_empty(), Relaxed);
    }

    /// Spins until there may be work, and returns false if the thread should leave instead.
    fn linger(&self, roster: &mut MutexGuard<'_, Roster<S>>, kept: Option<&S>) -> bool {
        // A second spinner would only take a core from whoever enqueues.
        if roster.is_flooded() && roster.seekers > 1 {
            return false;
        }
        let has_work = || self.has_ready.load(Relaxed) || kept.is_some_and(S::has_tasks);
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
fn serve<S: TakesTurns>(dispatcher: &Arc<Dispatcher<S>>) {
    let mut roster = dispatcher.roster.lock();
    // The last stream stays active while the thread lingers, so that its pushes skip the roster.
    let mut kept: Option<Arc<S>> = None;
    loop {
        let stays = !roster.ready.is_empty() || dispatcher.linger(&mut roster, kept.as_deref());
        let unfinished = kept.take().filter(|stream| !stream.try_rest());
        roster.ready.extend(unfinished);
        if let Some(stream) = roster.ready.pop_front() {
            dispatcher.publish(&roster);
            roster.seekers -= 1;
            roster.streak += 1;
            roster.staff_if_possible(dispatcher);
            kept = MutexGuard::unlocked(&mut roster, || stream.take_turn());
            roster.seekers += 1;
        } else if !stays {
            roster.seekers -= 1;
            return;
        }
    }
}

/// Ends the flood once turns become rare, and then serves whatever it left waiting.
fn look_out<S: TakesTurns>(dispatcher: &Arc<Dispatcher<S>>) {
    let mut roster = dispatcher.roster.lock();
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
    serve(dispatcher);
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Empty;

    impl TakesTurns for Empty {
        fn has_tasks(&self) -> bool {
            false
        }

        fn take_turn(self: Arc<Self>) -> Option<Arc<Self>> {
            Some(self)
        }

        fn try_rest(&self) -> bool {
            true
        }
    }

    #[test]
    fn a_flood_calls_one_lookout_and_a_trickle_one_thread_per_core() {
        for (streak, called) in [(FLOOD, (0, true)), (FLOOD - 1, (3, false))] {
            let dispatcher = &Dispatcher::new(Context::new(3));
            let mut roster = dispatcher.roster.lock();
            roster.streak = streak;
            for _ in 0..50 {
                roster.ready.push_back(Arc::new(Empty));
                roster.staff(dispatcher).unwrap();
            }
            assert_eq!((roster.seekers, roster.has_lookout), called);
            let threads = Arc::strong_count(dispatcher) - 1;
            assert_eq!(threads, called.0 + usize::from(called.1));
        }
    }
}
