//! The promises of the host that need its internals: threads, loss and the loader.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Barrier};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::compiler::SharedObject;
use super::dispatch::FLOOD;
use super::module::{Code, Function};
use super::{HostDevice, machine};
use crate::{
    AnyEvent, AnyQueue, Device, ErrorKind, Event, Geometry, HostBatch, Kernel, Op, Owned, Place,
    Queue, Sharing,
};

const PATIENCE: Duration = Duration::from_secs(60);

fn launch(
    queue: &mut AnyQueue,
    groups: usize,
    function: impl Fn(&HostBatch<'_>) + Send + Sync + 'static,
) -> AnyEvent {
    let kernel = Kernel {
        max_group_size: 1,
        local_memory: 0,
        object: Owned::new(Arc::new(Function {
            name: "sample".into(),
            code: Code::Rust(Arc::new(function)),
            local_memory: 0,
        })),
    };
    let geometry = Geometry {
        dimensions: 1,
        global: [groups, 1, 1],
        group: [1; 3],
    };
    let op = Op::Launch {
        kernel: &kernel,
        geometry: &geometry,
        args: &[],
    };
    // SAFETY: the kernel takes no memory, and a host launch keeps its function alive.
    unsafe { queue.submit(&op, true) }.unwrap();
    queue.sync_event().unwrap()
}

/// Each queue gets a kernel that blocks until all the others have started.
fn assert_kernels_meet(device: &HostDevice, queues: usize, groups: usize) {
    let all_queues = Arc::new(Barrier::new(queues));
    let events = (0..queues).map(|_| {
        let all_queues = all_queues.clone();
        launch(&mut device.create_queue().unwrap(), groups, move |batch| {
            if batch.groups.start == 0 {
                all_queues.wait();
            }
        })
    });
    for event in events.collect::<Vec<_>>() {
        assert!(event.wait(PATIENCE).unwrap());
    }
}

/// The device, each of its streams and each thread on duty hold the dispatcher once.
fn await_threads_on_duty(device: &HostDevice, streams: usize, threads: usize) {
    let began = Instant::now();
    while Arc::strong_count(&device.dispatcher) != 1 + streams + threads {
        assert!(began.elapsed() < PATIENCE, "other threads stay on duty");
        std::thread::yield_now();
    }
}

#[test]
fn each_group_runs_once() {
    let mut queue = HostDevice::new(5).create_queue().unwrap();
    for groups in [1, 2, 39, 40, 41, 1009] {
        let seen = Arc::new(Mutex::new(Vec::new()));
        let log = seen.clone();
        let done = launch(&mut queue, groups, move |b| {
            log.lock().extend(b.groups.clone())
        });
        assert!(done.wait(PATIENCE).unwrap());
        seen.lock().sort();
        assert_eq!(*seen.lock(), Vec::from_iter(0..groups));
    }
}

#[test]
fn every_core_takes_part_in_every_launch() {
    let mut queue = HostDevice::new(7).create_queue().unwrap();
    for _ in 0..20 {
        let all_cores = Barrier::new(7);
        let done = launch(&mut queue, 7, move |_| _ = all_cores.wait());
        assert!(done.wait(PATIENCE).unwrap());
    }
}

#[test]
fn blocked_kernels_starve_no_other_queue() {
    assert_kernels_meet(&HostDevice::new(2), 40, 4);
}

#[test]
fn a_queue_waits_for_the_event_of_another() {
    let device = HostDevice::new(2);
    let [mut first, mut second] = [(); 2].map(|()| device.create_queue().unwrap());
    let (gate, value) = (Arc::new(Barrier::new(2)), Arc::new(AtomicUsize::new(1)));
    let (held, added, scaled) = (gate.clone(), value.clone(), value.clone());
    let start = second.timestamp().unwrap();
    let produced = launch(&mut first, 1, move |_| {
        held.wait();
        added.fetch_add(2, SeqCst);
    });
    // SAFETY: the event outlives the wait.
    unsafe { second.wait_event(&produced) }.unwrap();
    let consumed = launch(&mut second, 1, move |_| {
        scaled.store(scaled.load(SeqCst) * 10, SeqCst);
    });
    let end = second.timestamp().unwrap();
    let pause = Duration::from_millis(20);
    assert!(start.wait(PATIENCE).unwrap());
    assert!(!consumed.wait(pause).unwrap());
    gate.wait();
    assert!(end.wait(PATIENCE).unwrap());
    assert_eq!(value.load(SeqCst), 30);
    assert!(end.since(&start).unwrap().unwrap() >= pause);
    assert_eq!(start.since(&end).unwrap(), None);
}

#[test]
fn queues_wait_without_a_thread_and_each_for_its_own_event() {
    let device = HostDevice::new(2);
    let mut producer = device.create_queue().unwrap();
    let (gate, stage) = (Arc::new(Barrier::new(2)), Arc::new(AtomicUsize::new(0)));
    let stages = [(); 3].map(|()| {
        let (gate, stage) = (gate.clone(), stage.clone());
        launch(&mut producer, 1, move |_| {
            gate.wait();
            stage.fetch_add(1, SeqCst);
        })
    });
    let seen = Arc::new(Mutex::new(Vec::new()));
    let consumers = Vec::from_iter((0..90).map(|n| {
        let mut queue = device.create_queue().unwrap();
        // SAFETY: the event outlives the wait.
        unsafe { queue.wait_event(&stages[n % 3]) }.unwrap();
        let (seen, stage) = (seen.clone(), stage.clone());
        launch(&mut queue, 1, move |_| seen.lock().push(stage.load(SeqCst)))
    }));
    await_threads_on_duty(&device, 1 + consumers.len(), 1);
    for stage in 0..3 {
        gate.wait();
        for consumer in consumers.iter().skip(stage).step_by(3) {
            assert!(consumer.wait(PATIENCE).unwrap());
        }
        assert_eq!(std::mem::take(&mut *seen.lock()), [stage + 1; 30]);
    }
}

#[test]
fn a_ring_of_queues_passes_every_step_on_in_order() {
    let device = HostDevice::new(4);
    let mut queues = [(); 7].map(|()| device.create_queue().unwrap());
    let steps = Arc::new(AtomicUsize::new(0));
    let mut last = queues[0].sync_event().unwrap();
    for step in 0..20_000 {
        let (queue, steps) = (&mut queues[step % 7], steps.clone());
        // SAFETY: the host's wait keeps what it needs of the event.
        unsafe { queue.wait_event(&last) }.unwrap();
        last = launch(queue, 1, move |_| {
            assert_eq!(steps.fetch_add(1, SeqCst), step)
        });
    }
    assert!(last.wait(PATIENCE).unwrap());
    assert_eq!(steps.load(SeqCst), 20_000);
}

#[test]
fn a_panic_loses_the_device_but_not_what_came_before() {
    let device = HostDevice::new(3);
    let mut queue = device.create_queue().unwrap();
    let before = launch(&mut queue, 9, |_| {});
    let faulty = launch(&mut queue, 9, |_| panic!("index {} is too large", 7));
    let error = faulty.wait(PATIENCE).unwrap_err();
    assert_eq!(error.kind, ErrorKind::DeviceLost);
    assert_eq!(
        error.message,
        "kernel sample panicked: index 7 is too large"
    );
    assert!(before.wait(Duration::ZERO).unwrap());

    let runs = Arc::new(AtomicUsize::new(0));
    let counter = runs.clone();
    let mut other = device.create_queue().unwrap();
    let later = launch(&mut other, 1, move |_| _ = counter.fetch_add(1, SeqCst));
    assert_eq!(later.wait(PATIENCE).unwrap_err().message, error.message);
    assert_eq!(runs.load(SeqCst), 0);
}

#[test]
fn a_fill_of_many_pieces_stays_in_its_range() {
    let device = HostDevice::new(3);
    let mut queue = device.create_queue().unwrap();
    let (offset, len, size) = (8, (3 << 20) + 24, (3 << 20) + 40);
    let memory = &device.alloc(size).unwrap();
    let copy = &device.alloc_host(size, Sharing::Pinned).unwrap();
    assert_eq!(memory.handle % 128, 0);
    let pattern = &[1, 2, 3, 4, 5, 6, 7, 8];
    let fill = Op::Fill {
        to: Place { memory, offset },
        len,
        pattern,
    };
    let read = Op::Read {
        from: Place { memory, offset: 0 },
        to: Place {
            memory: copy,
            offset: 0,
        },
        len: size,
    };
    // SAFETY: the ranges are within bounds, and everything outlives the wait.
    let bytes = unsafe {
        let graph = device.record_graph(&[fill, read]).unwrap().unwrap();
        queue.submit(&Op::Graph(&graph), true).unwrap();
        assert!(queue.sync_event().unwrap().wait(PATIENCE).unwrap());
        std::slice::from_raw_parts(copy.pointer.as_ptr(), size)
    };
    assert!(bytes == [vec![0; 8], pattern.repeat(len / 8), vec![0; 8]].concat());
}

#[test]
fn more_memory_than_the_machine_has_is_an_error() {
    for bytes in [*machine::MEMORY as usize + 1, usize::MAX] {
        let error = HostDevice::new(1).alloc(bytes).err().unwrap();
        assert_eq!(error.kind, ErrorKind::OutOfMemory);
    }
}

#[test]
fn bytes_that_are_no_library_are_refused() {
    let error = SharedObject::load(b"not a library").err().unwrap();
    assert!(error.message.contains("do not load"), "{error}");
}

#[test]
fn kernels_that_block_in_a_flood_starve_no_other_queue() {
    // More than a flood's turns, so that the rescue itself becomes one.
    const QUEUES: usize = 3 * FLOOD as usize;
    let device = HostDevice::new(2);
    device.dispatcher.begin_flood();
    assert_kernels_meet(&device, QUEUES, 1);
    await_threads_on_duty(&device, 0, 0);
}
