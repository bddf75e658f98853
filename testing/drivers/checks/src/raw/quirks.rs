//! Each scenario does what a naive program would, and says whether the driver let it down.
//! The tests run it without its switch and with it, so that no switch can be a dud.

use std::sync::Barrier;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread::JoinHandle;
use std::time::Duration;

use super::hip::{COHERENT, Hip};
use super::level_zero::Ze;
use super::opencl::Cl;
use super::{Raw, at, holds_within, out, word};
use crate::public::Ending;

crate::scenarios![
    run_a_level_zero_kernel,
    poll_an_unprodded_stream,
    poll_an_unflushed_queue,
    pass_a_stuck_stream,
    append_behind_a_gate,
    overfill_a_stream,
    wait_without_limit,
    enqueue_beside_a_wait,
    await_a_callback,
    make_many_events,
    release_a_kernel_by_copy,
    release_a_kernel_by_stream_write,
    release_a_kernel_in_pinned_memory,
    wait_on_an_ordinary_word,
    free_beside_a_stuck_list,
    copy_to_ordinary_memory,
    load_beside_a_stuck_stream,
    write_beyond_4_gib,
    subtract_timestamps,
    wait_across_a_fault,
    cancel_with_a_failed_event,
    initialise_from_two_threads,
];

/// Whether the driver did what the program hoped for.
struct Worked(bool);

impl Ending for Worked {
    fn check(self) {
        println!("{}", if self.0 { "it worked" } else { "it went wrong" });
    }
}

/// What is to happen gets a long time. What is never to happen is given up on soon.
fn happens(condition: impl Fn() -> bool) -> Worked {
    Worked(holds_within(
        Duration::from_millis(if crate::expects_fault() { 300 } else { 60_000 }),
        condition,
    ))
}

fn returns(call: impl FnOnce() + Send + 'static) -> Worked {
    let thread = std::thread::spawn(call);
    let Worked(ended) = happens(|| thread.is_finished());
    Worked(ended && thread.join().is_ok())
}

/// Starts a call that blocks, and returns once its thread has been asleep in it for a while.
fn block_in(call: impl FnOnce() + Send + 'static) -> JoinHandle<()> {
    let (sender, own_folder) = std::sync::mpsc::channel();
    let thread = std::thread::spawn(move || {
        sender
            .send(std::fs::canonicalize("/proc/thread-self"))
            .unwrap();
        call();
    });
    let stat = own_folder.recv().unwrap().unwrap().join("stat");
    let mut asleep = 0;
    while asleep < 10 {
        std::thread::sleep(Duration::from_millis(10));
        let is_asleep = std::fs::read_to_string(&stat).unwrap().contains(") S ");
        asleep = if is_asleep { asleep + 1 } else { 0 };
    }
    thread
}

fn run_a_level_zero_kernel() -> Worked {
    let ze = Ze::open();
    let (list, kernel, memory) = (ze.list(), ze.kernel(), ze.host_memory());
    ze.set_arg(kernel, memory);
    ze.launch(list, kernel);
    happens(|| word(memory).load(SeqCst) == 7)
}

fn poll_an_unprodded_stream() -> Worked {
    let hip = Hip::open();
    let event = hip.record(hip.stream());
    happens(|| hip.0.status("hipEventQuery", &[event]) == 0)
}

/// The consumer is flushed, and the producer is not.
fn poll_an_unflushed_queue() -> Worked {
    let producer = Cl::open();
    let consumer = producer.with_new_queue();
    producer.raw.ok(
        "clEnqueueBarrierWithWaitList",
        &[consumer.queue, 1, at(&producer.marker())],
    );
    let event = consumer.marker();
    assert!(!holds_within(Duration::from_millis(50), || consumer.is_complete(event)));
    consumer.raw.ok("clFlush", &[consumer.queue]);
    happens(|| consumer.is_complete(event))
}

fn pass_a_stuck_stream() -> Worked {
    let hip = Hip::open();
    hip.stuck_stream();
    let [.., fifth] = [(); 4].map(|()| hip.stream());
    hip.record(fifth);
    happens(|| hip.is_idle(fifth))
}

fn append_behind_a_gate() -> Worked {
    let ze = Ze::open();
    returns(move || _ = ze.stuck_list())
}

fn overfill_a_stream() -> Worked {
    let hip = Hip::open();
    let stream = hip.stuck_stream();
    returns(move || (0..20).for_each(|_| _ = hip.record(stream)))
}

fn wait_without_limit() -> Worked {
    let ze = Ze::open();
    let event = ze.event();
    let waiter = block_in(move || ze.raw.ok("zeEventHostSynchronize", &[event, usize::MAX]));
    ze.raw.ok("zeEventHostSignal", &[event]);
    happens(|| waiter.is_finished())
}

fn enqueue_beside_a_wait() -> Worked {
    let hip = Hip::open();
    let stream = hip.stuck_stream();
    block_in(move || _ = hip.0.call("hipStreamSynchronize", &[stream]));
    returns(move || _ = hip.record(stream))
}

fn await_a_callback() -> Worked {
    static CALLED: AtomicBool = AtomicBool::new(false);
    extern "C" fn callback(_event: usize, _status: i32, _data: usize) {
        CALLED.store(true, SeqCst);
    }
    let cl = Cl::open();
    cl.raw.ok(
        "clSetEventCallback",
        &[cl.marker(), 0, callback as *const () as usize],
    );
    cl.raw.ok("clFinish", &[cl.queue]);
    happens(|| CALLED.load(SeqCst))
}

fn make_many_events() -> Worked {
    let ze = Ze::open();
    returns(move || (0..20).for_each(|_| _ = ze.event()))
}

fn release_a_kernel_by_copy() -> Worked {
    let hip = Hip::open();
    let (go, one) = (hip.host_word(COHERENT), hip.host_word(0));
    word(one).store(1, SeqCst);
    let stream = hip.spinning_on(go);
    hip.0.ok("hipMemcpyAsync", &[go, one, 4, 4, hip.stream()]);
    happens(|| hip.is_idle(stream))
}

fn release_a_kernel_by_stream_write() -> Worked {
    let hip = Hip::open();
    let go = hip.host_word(COHERENT);
    let stream = hip.spinning_on(go);
    hip.0.ok("hipStreamWriteValue32", &[hip.stream(), go, 1]);
    happens(|| hip.is_idle(stream))
}

fn release_a_kernel_in_pinned_memory() -> Worked {
    let hip = Hip::open();
    let go = hip.host_word(0);
    let stream = hip.spinning_on(go);
    word(go).store(1, SeqCst);
    happens(|| hip.is_idle(stream))
}

fn wait_on_an_ordinary_word() -> Worked {
    let hip = Hip::open();
    let go = out(Box::leak(Box::new(0_u32)));
    let stream = hip.stream_behind(go);
    word(go).store(1, SeqCst);
    happens(|| hip.is_idle(stream))
}

fn free_beside_a_stuck_list() -> Worked {
    let ze = Ze::open();
    ze.stuck_list();
    returns(move || ze.raw.ok("zeMemFree", &[ze.context, ze.host_memory()]))
}

fn copy_to_ordinary_memory() -> Worked {
    let ze = Ze::open();
    let (list, to) = (ze.stuck_list().0, out(Box::leak(Box::new(0_u32))));
    returns(move || {
        ze.raw.ok(
            "zeCommandListAppendMemoryCopy",
            &[list, to, ze.host_memory(), 4],
        )
    })
}

fn load_beside_a_stuck_stream() -> Worked {
    let hip = Hip::open();
    let module = hip.module();
    hip.stuck_stream();
    returns(move || _ = hip.function(module))
}

/// Without the switch the device has no room for this, which is a refusal and so no fault.
fn write_beyond_4_gib() -> Worked {
    const UNRESTRICTED_SIZE: usize = 1 << 23;
    let cl = Cl::open();
    let buffer = cl.buffer(UNRESTRICTED_SIZE, 5 << 30);
    let mut first = 1_u32;
    if buffer != 0 {
        cl.raw.ok(
            "clEnqueueWriteBuffer",
            &[cl.queue, buffer, 1, 0, 4, at(&1_u32)],
        );
        cl.raw.ok(
            "clEnqueueWriteBuffer",
            &[cl.queue, buffer, 1, 1 << 32, 4, at(&2_u32)],
        );
        cl.raw.ok(
            "clEnqueueReadBuffer",
            &[cl.queue, buffer, 1, 0, 4, out(&mut first)],
        );
    }
    Worked(first == 1)
}

fn subtract_timestamps() -> Worked {
    let ze = Ze::open();
    let (list, slot) = (ze.list(), ze.host_memory());
    let [earlier, later] = [(); 2].map(|()| {
        ze.raw
            .ok("zeCommandListAppendWriteGlobalTimestamp", &[list, slot]);
        ze.finish(list);
        std::thread::sleep(Duration::from_millis(1));
        [slot + 4, slot].map(|half| word(half).load(SeqCst))
    });
    Worked(later > earlier)
}

/// Under `fault-after=2`, the second stream's command loses the device.
fn wait_across_a_fault() -> Worked {
    let hip = Hip::open();
    let stream = hip.stuck_stream();
    let waiter = block_in(move || _ = hip.0.call("hipStreamSynchronize", &[stream]));
    hip.record(hip.stream());
    happens(|| waiter.is_finished())
}

fn cancel_with_a_failed_event() -> Worked {
    let cl = Cl::open();
    let gate = cl.raw.call("clCreateUserEvent", &[cl.context]);
    cl.raw
        .ok("clEnqueueBarrierWithWaitList", &[cl.queue, 1, at(&gate)]);
    cl.raw.ok("clSetUserEventStatus", &[gate, usize::MAX]);
    Worked(cl.raw.status("clFinish", &[cl.queue]) == 0)
}

fn initialise_from_two_threads() -> Worked {
    let hip = Raw::open("POLYQUEUE_HIP_LIBRARY");
    static START: Barrier = Barrier::new(2);
    let init = move || {
        START.wait();
        hip.status("hipInit", &[0])
    };
    let other = std::thread::spawn(init);
    Worked([init(), other.join().unwrap()] == [0, 0])
}
