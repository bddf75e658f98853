//! Runs small concurrent programs on the host backend many times, while shuttle picks at random who
//! runs at each lock and atomic of the core. A wrong value or a deadlock fails the test.
//!
//! `INTERLEAVING_ROUNDS` and `INTERLEAVING_SEED` change the run. The backend's own threads are real,
//! so a seed makes a schedule likely, not certain.

use std::ffi::c_void;
use std::sync::mpsc::{Sender, channel};
use std::sync::{Arc, Weak};
use std::task::Poll;
use std::thread::{spawn, yield_now};

use polyqueue_interleavings::*;
use shuttle::scheduler::RandomScheduler;

type Scenario = fn(&Rig) -> Result<()>;

macro_rules! scenarios {
    ($($function:ident,)*) => {
        const SCENARIOS: &[(&str, Scenario)] = &[$((stringify!($function), $function)),*];
    };
}

scenarios![
    crossed_accesses_form_no_cycle,
    a_repeated_launch_races_with_a_crossing_one,
    threads_add_to_shared_buffers,
    held_work_is_released_in_order,
    every_kind_of_waiter_is_woken,
    failure_travels_and_is_recovered,
    an_event_is_complete_once_its_waiter_is,
    recover_races_with_enqueues,
    crossed_waits_are_a_deadlock,
    dropped_work_runs_and_retires,
    signals_pass_between_queues,
    polled_commands_start_in_order,
    a_cancel_races_with_a_polled_command,
    a_lost_device_wakes_everyone,
];

fn main() {
    let setting = |name, default| std::env::var(name).map_or(default, |v| v.parse().unwrap());
    let (rounds, seed) = (
        setting("INTERLEAVING_ROUNDS", 50),
        setting("INTERLEAVING_SEED", 1),
    );
    let mut config = shuttle::Config::new();
    config.max_steps = shuttle::MaxSteps::None;
    config.failure_persistence = shuttle::FailurePersistence::None;
    config.stack_size = 1 << 20;
    config.silence_warnings = true;
    // The core's exit handler cannot run outside the scheduler.
    let leave = |code| {
        // SAFETY: ending the process needs nothing.
        unsafe { libc::_exit(code) }
    };
    let run = move || {
        let rig = Rig::new().unwrap();
        for (name, scenario) in SCENARIOS {
            println!("{name}: {rounds} interleavings");
            (0..rounds).for_each(|_| scenario(&rig).unwrap());
        }
        println!("{} passed, 0 failed", SCENARIOS.len());
        leave(0)
    };
    let runner = shuttle::Runner::new(RandomScheduler::new_from_seed(seed, 1), config);
    watchdog(rounds);
    _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| runner.run(run)));
    leave(1)
}

/// Shuttle sees a deadlock, but not a livelock.
#[cfg(unix)]
fn watchdog(rounds: u64) {
    // SAFETY: the call only sets a timer, whose signal ends the process.
    unsafe { libc::alarm(120 + 2 * rounds as u32) };
}

#[cfg(not(unix))]
fn watchdog(_rounds: u64) {}

#[derive(Clone)]
struct Rig {
    device: Device,
    add: Kernel,
}

impl Rig {
    fn new() -> Result<Self> {
        let host = devices()
            .found
            .into_iter()
            .find(|info| info.backend() == Backend::Host);
        let device = host.unwrap().open(&Options::new().timeout(None))?;
        let source = "kernel void add(global uint *to, global const uint *from) { *to += *from; }";
        let program = Program::portable(source).host_kernel("add", |batch| {
            let (to, from) = (batch.buffer::<u32>(0), batch.buffer::<u32>(1));
            if to.is_empty() {
                // A fault, without the noise of a panic's report.
                std::panic::resume_unwind(Box::new("a fault"));
            }
            to.set(0, to.get(0) + from.get(0));
        });
        let add = device.build(&program)?.kernel("add")?;
        Ok(Self { device, add })
    }

    fn queues<const N: usize>(&self) -> [Queue; N] {
        std::array::from_fn(|_| self.device.queue().unwrap())
    }

    fn add(&self, queue: &Queue, to: &Buffer<u32>, from: &Buffer<u32>) -> Result<()> {
        // SAFETY: one work-item touches the first element of each buffer.
        unsafe { queue.launch(&self.add, Grid::linear(1), (to, from)) }
    }
}

fn value(queue: &Queue, buffer: &Buffer<u32>) -> Result<u32> {
    Ok(queue.download(buffer)?.wait()?[0])
}

/// Holds the queue until something is sent, and fails it if that is `false`.
fn gate(queue: &Queue) -> Result<Sender<bool>> {
    let (open, opened) = channel::<bool>();
    queue.host_fn(move || opened.recv()?.then_some(()).ok_or("refused".into()))?;
    Ok(open)
}

fn kind<T>(result: Result<T>) -> Option<ErrorKind> {
    result.err().map(|error| error.kind())
}

fn an_event_is_complete_once_its_waiter_is(rig: &Rig) -> Result<()> {
    let [a, b] = rig.queues();
    let (sum, one) = (a.zeros::<u32>(1)?, a.upload(&[1u32])?);
    rig.add(&a, &sum, &one)?;
    let event = a.record()?;
    b.wait_event(&event)?;
    b.finish()?;
    let rival = spawn(move || (0..8).try_for_each(|_| a.flush()));
    assert!(event.is_complete()?);
    rival.join().unwrap()
}

fn threads_add_to_shared_buffers(rig: &Rig) -> Result<()> {
    let [a, b] = rig.queues();
    let (sum, one) = (a.zeros::<u32>(1)?, b.upload(&[1u32])?);
    let threads = [a.clone(), a.clone(), b].map(|queue| {
        let (rig, sum, one) = (rig.clone(), sum.clone(), one.clone());
        spawn(move || (0..3).try_for_each(|_| rig.add(&queue, &sum, &one)))
    });
    threads.into_iter().try_for_each(|t| t.join().unwrap())?;
    assert_eq!(value(&a, &sum)?, 9);
    Ok(())
}

fn crossed_accesses_form_no_cycle(rig: &Rig) -> Result<()> {
    let [a, b] = rig.queues();
    let (x, y) = (a.upload(&[1u32])?, b.upload(&[1u32])?);
    add_crosswise(rig, [&a, &b], [&x, &y])
}

fn a_repeated_launch_races_with_a_crossing_one(rig: &Rig) -> Result<()> {
    let [a, b] = rig.queues();
    let (x, y) = (a.zeros::<u32>(1)?, a.upload(&[1u32])?);
    rig.add(&a, &x, &y)?;
    add_crosswise(rig, [&a, &b], [&x, &y])
}

/// Adds each of two ones to the other, from two threads. Either may be first.
fn add_crosswise(rig: &Rig, [a, b]: [&Queue; 2], [x, y]: [&Buffer<u32>; 2]) -> Result<()> {
    let threads = [(a, x, y), (b, y, x)].map(|(queue, to, from)| {
        let (rig, queue, to, from) = (rig.clone(), queue.clone(), to.clone(), from.clone());
        spawn(move || rig.add(&queue, &to, &from))
    });
    threads.into_iter().try_for_each(|t| t.join().unwrap())?;
    let seen = (value(a, x)?, value(b, y)?);
    assert!(seen == (2, 3) || seen == (3, 2), "{seen:?}");
    Ok(())
}

fn held_work_is_released_in_order(rig: &Rig) -> Result<()> {
    let [a, b, c] = rig.queues();
    let (x, y) = (a.upload(&[1u32])?, b.upload(&[1u32])?);
    let open = gate(&a)?;
    let opener = spawn(move || open.send(true).unwrap());
    for (first, second) in [(&a, &b), (&c, &a), (&b, &c)] {
        rig.add(first, &x, &y)?;
        second.host_fn(|| Ok(()))?;
        rig.add(second, &y, &x)?;
    }
    assert_eq!((value(&c, &x)?, value(&a, &y)?), (13, 21));
    opener.join().unwrap();
    Ok(())
}

fn every_kind_of_waiter_is_woken(rig: &Rig) -> Result<()> {
    let [a, b] = rig.queues();
    let open = gate(&a)?;
    let x = a.zeros::<u32>(1)?;
    let event = a.record()?;
    b.wait_event(&event)?;
    let (tell, told) = channel();
    let (first, second, third) = (event.clone(), event.clone(), event.clone());
    let threads = [
        spawn(move || first.wait()),
        spawn(move || shuttle::future::block_on(second.into_future())),
        spawn(move || {
            third.on_complete(move |outcome| tell.send(outcome).unwrap());
            Ok(())
        }),
        spawn(move || b.finish()),
    ];
    open.send(true).unwrap();
    threads.into_iter().try_for_each(|t| t.join().unwrap())?;
    told.recv().unwrap()?;
    assert!(event.is_complete()? && value(&a, &x)? == 0);
    Ok(())
}

fn failure_travels_and_is_recovered(rig: &Rig) -> Result<()> {
    let [a, reader, waiter, other] = rig.queues();
    let (x, y) = (a.upload(&[5u32])?, other.upload(&[7u32])?);
    let open = gate(&a)?;
    rig.add(&a, &x, &y)?;
    let event = a.record()?;
    let opener = spawn(move || open.send(false).unwrap());
    let waited = waiter.wait_event(&event).and_then(|()| waiter.finish());
    assert_eq!(kind(waited), Some(ErrorKind::HostFunction));
    assert_eq!(kind(value(&reader, &x)), Some(ErrorKind::HostFunction));
    other.fill(&y, 8)?;
    assert_eq!(value(&other, &y)?, 8);
    a.recover()?;
    other.fill(&x, 1)?;
    rig.add(&a, &x, &y)?;
    assert_eq!(value(&a, &x)?, 9);
    assert_eq!(kind(event.wait()), Some(ErrorKind::HostFunction));
    opener.join().unwrap();
    Ok(())
}

fn recover_races_with_enqueues(rig: &Rig) -> Result<()> {
    let [a] = rig.queues();
    let open = gate(&a)?;
    let (queue, recovering) = (a.clone(), a.clone());
    let user = spawn(move || {
        let x = queue.alloc::<u32>(1).unwrap();
        // It fails with the queue or runs after the recovery, but never reads what was not written.
        match queue.fill(&x, 41).and_then(|()| value(&queue, &x)) {
            Ok(seen) => assert_eq!(seen, 41),
            Err(error) => assert_eq!(error.kind(), ErrorKind::HostFunction),
        }
        _ = queue.fill(&x, 0);
    });
    let helper = spawn(move || recovering.recover());
    open.send(false).unwrap();
    a.recover()?;
    user.join().unwrap();
    helper.join().unwrap()?;
    a.recover()?;
    a.finish()
}

fn crossed_waits_are_a_deadlock(rig: &Rig) -> Result<()> {
    let [a, b] = rig.queues();
    let (tell, told) = channel();
    let gates = [gate(&a)?, gate(&b)?];
    for (queue, other) in [(&a, b.clone()), (&b, a.clone())] {
        let tell = tell.clone();
        queue.host_fn(move || Ok(tell.send(kind(other.finish()))?))?;
    }
    gates.iter().for_each(|open| open.send(true).unwrap());
    let outcomes = [told.recv().unwrap(), told.recv().unwrap()];
    assert!(
        outcomes.contains(&Some(ErrorKind::Deadlock)),
        "{outcomes:?}"
    );
    a.finish().and(b.finish())
}

fn dropped_work_runs_and_retires(_: &Rig) -> Result<()> {
    let rig = Rig::new()?;
    let [a, b] = rig.queues();
    // The kernel's function is released last of all, and takes this with it.
    let token = Arc::new(());
    let released: Weak<()> = Arc::downgrade(&token);
    let program =
        Program::portable("kernel void k() {}").host_kernel("k", move |_| drop(token.clone()));
    let kernel = rig.device.build(&program)?.kernel("k")?;
    let sum = b.zeros::<u32>(1)?;
    let open = gate(&a)?;
    rig.add(&a, &sum, &a.upload(&[3u32])?)?;
    // SAFETY: the kernel does nothing.
    unsafe { a.launch(&kernel, Grid::linear(1), ())? };
    let dropper = spawn(move || drop((a, kernel, program)));
    // It would take the memory of the dropped upload, if that were given back too early.
    b.upload(&[100u32])?;
    open.send(true).unwrap();
    assert_eq!(value(&b, &sum)?, 3);
    dropper.join().unwrap();
    drop((b, sum, rig));
    while released.strong_count() > 0 {
        yield_now();
    }
    Ok(())
}

fn signals_pass_between_queues(rig: &Rig) -> Result<()> {
    let [a, b] = rig.queues();
    let signal = rig.device.signal(0u32)?;
    let threads = [(a, 1), (b, 2)].map(|(queue, first)| {
        let signal = signal.clone();
        spawn(move || {
            [first, first + 2].into_iter().try_for_each(|turn| {
                queue.wait_signal(&signal, turn)?;
                queue.write_signal(&signal, turn + 1)
            })
        })
    });
    signal.store(1);
    signal.reaches(5).wait()?;
    threads.into_iter().try_for_each(|t| t.join().unwrap())?;
    assert_eq!(signal.load(), 5);
    Ok(())
}

/// Says its name when it starts, and ends at once or when it is cancelled.
struct Named {
    name: &'static str,
    started: Sender<&'static str>,
    has_ended: bool,
}

impl Polled for Named {
    fn start(
        &mut self,
        _: &[(*mut c_void, usize)],
        _: &[(*mut c_void, usize)],
    ) -> Result<(), BoxError> {
        Ok(self.started.send(self.name)?)
    }

    fn poll(&mut self) -> Poll<Result<(), BoxError>> {
        match self.has_ended {
            true => Poll::Ready(Ok(())),
            false => Poll::Pending,
        }
    }

    fn cancel(&mut self) {
        self.has_ended = true;
    }
}

impl Named {
    fn enqueue(self, queue: &Queue, order: &StartOrder, writes: &[Buffer<u8>]) -> Result<Event> {
        let options = PolledOptions::new(self.name).start_order(order);
        queue.enqueue_polled(options, &[], writes, self)
    }
}

/// The order of starts must agree with that of the buffer, or the racing two wait for each other.
fn polled_commands_start_in_order(rig: &Rig) -> Result<()> {
    let ([a, b, c], order, (started, starts)) = (rig.queues(), StartOrder::new(), channel());
    let named = |name| Named {
        name,
        started: started.clone(),
        has_ended: true,
    };
    let (shared, open) = (b.alloc::<u8>(1)?, gate(&a)?);
    named("first").enqueue(&a, &order, &[])?;
    let threads = [b, c].map(|queue| {
        let (command, order, shared) = (named("racing"), order.clone(), shared.clone());
        spawn(move || command.enqueue(&queue, &order, &[shared]))
    });
    open.send(true).unwrap();
    let events = threads.map(|thread| thread.join().unwrap().unwrap());
    named("last").enqueue(&a, &order, &[])?.wait()?;
    Event::all(&events).wait()?;
    assert_eq!(
        [(); 4].map(|()| starts.recv().unwrap()),
        ["first", "racing", "racing", "last"]
    );
    Ok(())
}

fn a_cancel_races_with_a_polled_command(rig: &Rig) -> Result<()> {
    let ([a, b], order, (started, starts)) = (rig.queues(), StartOrder::new(), channel());
    let named = |name, has_ended| Named {
        name,
        started: started.clone(),
        has_ended,
    };
    let output = a.alloc::<u8>(1)?;
    named("cancelled", false).enqueue(&a, &order, std::slice::from_ref(&output))?;
    a.cancel()?;
    named("next", true).enqueue(&b, &order, &[])?.wait()?;
    a.recover()?;
    started.send("end").unwrap();
    let seen = Vec::from_iter(starts.iter().take_while(|name| *name != "end"));
    assert!(
        seen == ["cancelled", "next"] || seen == ["next"],
        "{seen:?}"
    );
    let read = b.download(&output).and_then(|mut pending| pending.wait());
    assert_eq!(kind(read), Some(ErrorKind::Cancelled));
    Ok(())
}

fn a_lost_device_wakes_everyone(_: &Rig) -> Result<()> {
    let rig = Rig::new()?;
    let [a, b] = rig.queues();
    let (x, nothing) = (a.zeros::<u32>(1)?, a.alloc::<u32>(0)?);
    let open = gate(&b)?;
    let blocked = b.record()?;
    let waiter = spawn(move || kind(blocked.wait()));
    let faulted = rig.add(&a, &nothing, &x).and_then(|()| a.finish());
    assert_eq!(kind(faulted), Some(ErrorKind::DeviceLost));
    assert_eq!(waiter.join().unwrap(), Some(ErrorKind::DeviceLost));
    _ = open.send(true);
    Ok(())
}
