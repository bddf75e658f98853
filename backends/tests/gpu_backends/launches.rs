//! Portable kernels: their arguments, grids, binaries, graphs and signals.

use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::SeqCst};

use polyqueue_backends::{
    Arg, Device, Geometry, Kernel, Module, Op, Queue, Sharing, Source, Word, Workaround,
    Workarounds,
};
use polyqueue_frontend::{Input, parse};

use crate::lazy_driver::on_rusticl;
use crate::rig::{DEADLINE, Rig, at, completes, copy, fill, launch, linear, on_each_device};
use crate::rig::{submit, words};

const ADD: &str = "kernel void k(global uint *x, uint step) { x[get_global_id(0)] += step; }";
const PADDED: &str = "typedef struct { ulong wide; uchar narrow; } Padded;
    kernel void k(global uint *x, Padded p) { x[0] = p.wide + p.narrow; }";

fn build(rig: &Rig, source: &str, cached: Option<&[u8]>) -> Box<dyn Module> {
    let input = Input {
        source,
        features: rig.properties.features(),
        ..Input::default()
    };
    let (unit, host_kernels) = (&parse(&input).unwrap(), &[]);
    let source = Source::Portable { unit, host_kernels };
    rig.device.build(&source, cached).unwrap()
}

fn kernel(rig: &Rig, source: &str) -> Kernel {
    build(rig, source, None).kernel("k").unwrap().unwrap()
}

#[test]
fn each_launch_gets_its_own_arguments_and_exactly_its_grid() {
    on_each_device(|_, mut rig| {
        let add = kernel(&rig, ADD);
        // The second buffer may get the first one's handle.
        for _ in 0..2 {
            let memory = rig.upload(&[0; 40]);
            for (first, items, step) in [(0, 7, 1_u32), (0, 7, 1), (2, 7, 1), (2, 3, 10)] {
                let (buffer, step) = (at(&memory, 4 * first), step.to_ne_bytes());
                let args = [Arg::Buffer(buffer, 4 * items), Arg::Value(&step)];
                rig.run(&launch(&add, &linear(items, 4), &args));
            }
            let sums = words(&rig.download(&memory, 40));
            assert_eq!(sums, [2, 2, 13, 13, 13, 3, 3, 1, 1, 0]);
        }
    });
}

#[test]
fn threads_share_a_kernel() {
    on_each_device(|_, mut rig| {
        let (add, memories) = (kernel(&rig, ADD), [(); 20].map(|()| rig.upload(&[0; 4])));
        std::thread::scope(|scope| {
            for (step, memory) in (1_u32..).zip(&memories) {
                let (add, mut queue) = (&add, rig.device.create_queue().unwrap());
                scope.spawn(move || {
                    let step = step.to_ne_bytes();
                    let args = [Arg::Buffer(at(memory, 0), 4), Arg::Value(&step)];
                    (0..50).for_each(|_| {
                        submit(&mut queue, &launch(add, &linear(1, 1), &args), false)
                    });
                    assert!(completes(&queue.sync_event().unwrap(), DEADLINE));
                });
            }
        });
        for (step, memory) in (1..).zip(&memories) {
            assert_eq!(words(&rig.download(memory, 4)), [50 * step]);
        }
    });
}

#[test]
fn a_kernel_may_require_the_largest_group() {
    on_each_device(|_, mut rig| {
        let size = rig.properties.max_group_size.min(1024);
        let source = format!("__attribute__((reqd_work_group_size({size}, 1, 1))) {ADD}");
        let (add, memory) = (kernel(&rig, &source), rig.upload(&vec![0; 4 * size]));
        assert!(add.max_group_size >= size);
        let step = 1_u32.to_ne_bytes();
        let args = [Arg::Buffer(at(&memory, 0), 4 * size), Arg::Value(&step)];
        rig.run(&launch(&add, &linear(size, size), &args));
        assert_eq!(words(&rig.download(&memory, 4 * size)), vec![1; size]);
    });
}

#[test]
fn local_and_null_arguments() {
    let source =
        "kernel void k(global uint *x, local uchar *a, global uint *none, local uint4 *b) {
        size_t i = get_local_id(0);
        a[i] = i;
        b[i] = (uint4)(10 * (uint)i);
        barrier(CLK_LOCAL_MEM_FENCE);
        x[i] = a[2 - i] + b[2 - i].w + (none ? 1000 : 0);
    }";
    on_each_device(|_, mut rig| {
        let (memory, reverse) = (rig.upload(&[0; 12]), kernel(&rig, source));
        let args = [
            Arg::Buffer(at(&memory, 0), 12),
            Arg::Local(3),
            Arg::Null,
            Arg::Local(48),
        ];
        rig.run(&launch(&reverse, &linear(3, 3), &args));
        assert_eq!(words(&rig.download(&memory, 12)), [22, 11, 0]);
    });
}

#[test]
fn more_groups_along_an_axis_than_one_gpu_launch_takes() {
    const LONG: usize = 2 * 65_535 + 3;
    let source = "kernel void k(global uint *x) {
        uint i = (get_global_id(2) * get_global_size(1) + get_global_id(1)) * 2 + get_global_id(0);
        x[i] += i;
    }";
    on_each_device(|_, mut rig| {
        let number = kernel(&rig, source);
        for global in [[2, LONG, 2], [2, 2, LONG]] {
            let memory = rig.upload(&vec![0; 16 * LONG]);
            let geometry = Geometry {
                dimensions: 3,
                global,
                group: [2, 1, 1],
            };
            rig.run(&launch(
                &number,
                &geometry,
                &[Arg::Buffer(at(&memory, 0), 16 * LONG)],
            ));
            let numbers = words(&rig.download(&memory, 16 * LONG));
            assert!(numbers.into_iter().eq(0..4 * LONG as u32), "{global:?}");
        }
    });
}

/// What the kernel makes of a struct with tail padding, if the driver takes it.
fn padded_sum(mut rig: Rig) -> Option<u32> {
    let (memory, sum) = (rig.upload(&[0; 4]), kernel(&rig, PADDED));
    let value = [40_u64.to_ne_bytes(), [2; 8]];
    let args = [
        Arg::Buffer(at(&memory, 0), 4),
        Arg::Value(value.as_flattened()),
    ];
    // SAFETY: the kernel writes the one word, and the download waits for it.
    unsafe { rig.queue.submit(&launch(&sum, &linear(1, 1), &args), false) }.ok()?;
    Some(words(&rig.download(&memory, 4))[0])
}

#[test]
fn a_padded_struct_is_passed() {
    on_each_device(|_, rig| assert_eq!(padded_sum(rig), Some(42)));
}

#[test]
fn rusticl_takes_a_padded_struct() {
    on_rusticl(Workarounds::default(), |rig| {
        assert_eq!(padded_sum(rig), Some(42))
    });
}

#[test]
fn rusticl_refuses_a_padded_struct_without_the_workaround() {
    let workarounds = Workarounds::default().without(Workaround::UnpaddedStructSize);
    on_rusticl(workarounds, |rig| assert_eq!(padded_sum(rig), None));
}

#[test]
fn a_binary_is_used_and_a_refused_one_is_compiled_again() {
    on_each_device(|_, mut rig| {
        let binary = build(&rig, ADD, None).binary().unwrap().unwrap();
        // The source differs from the binary's, which shows what ran.
        let subtract = ADD.replace("+=", "-=");
        let mut cases = vec![(&binary[..], 15)];
        // rusticl aborts on a binary that it did not write, so the cache must never give it one.
        if !rig.properties.driver.starts_with("rusticl") {
            cases.push((&[b'?'; 256], 5));
        }
        for (cached, expected) in cases {
            let module = build(&rig, &subtract, Some(cached));
            assert!(module.kernel("absent").unwrap().is_none());
            let (kernel, step) = (module.kernel("k").unwrap().unwrap(), 5_u32.to_ne_bytes());
            drop(module);
            let memory = rig.upload(&10_u32.to_ne_bytes());
            let args = [Arg::Buffer(at(&memory, 0), 4), Arg::Value(&step)];
            rig.run(&launch(&kernel, &linear(1, 1), &args));
            assert_eq!(words(&rig.download(&memory, 4)), [expected]);
        }
    });
}

#[test]
fn a_graph_runs_when_launched_and_not_when_recorded() {
    on_each_device(|api, mut rig| {
        let (add, memory, step) = (kernel(&rig, ADD), rig.upload(&[0; 12]), 3_u32.to_ne_bytes());
        let (args, one) = (
            [Arg::Buffer(at(&memory, 0), 4), Arg::Value(&step)],
            linear(1, 1),
        );
        let ops = [
            launch(&add, &one, &args),
            copy(at(&memory, 0), at(&memory, 4), 4),
            fill(at(&memory, 8), 4, &step),
        ];
        // SAFETY: the ops are in bounds, and what they name outlives the graph.
        let Some(graph) = unsafe { rig.device.record_graph(&ops) }.unwrap() else {
            return assert_ne!(api, "cuda");
        };
        assert_eq!(words(&rig.download(&memory, 12)), [0, 0, 0]);
        (0..4).for_each(|_| submit(&mut rig.queue, &Op::Graph(&graph), false));
        assert_eq!(words(&rig.download(&memory, 12)), [12, 12, 3]);
    });
}

#[test]
fn a_running_kernel_sees_a_signal() {
    let source = "kernel void k(global pq_signal32 *started, global pq_signal64 *go) {
        pq_store(started, 1);
        while (pq_load(go) == 0) {}
        pq_store(started, pq_load(go) >> 32);
    }";
    on_each_device(|_, mut rig| {
        let allocated = rig.device.alloc_host(16, Sharing::Coherent);
        assert_eq!(allocated.is_ok(), rig.properties.kernel_signals);
        let Ok(memory) = allocated else { return };
        // SAFETY: both words lie aligned in the allocation, which outlives them.
        let (started, go) = unsafe {
            memory.pointer.write_bytes(0, 16);
            let word = |offset| memory.pointer.as_ptr().add(offset);
            (
                AtomicU32::from_ptr(word(4).cast()),
                AtomicU64::from_ptr(word(8).cast()),
            )
        };
        let (spin, mut other) = (kernel(&rig, source), rig.device.create_queue().unwrap());
        let args = [
            Arg::Signal(at(&memory, 4), 4),
            Arg::Signal(at(&memory, 8), 8),
        ];
        submit(&mut rig.queue, &launch(&spin, &linear(1, 1), &args), true);
        let ended = rig.queue.sync_event().unwrap();
        let began = std::time::Instant::now();
        while started.load(SeqCst) == 0 && began.elapsed() < DEADLINE {
            assert!(!completes(&ended, std::time::Duration::ZERO));
        }
        if rig.properties.signal_writes {
            let (to, value) = (at(&memory, 8), Word::U64(7 << 32));
            submit(&mut other, &Op::WriteSignal { to, value }, true);
        } else {
            go.store(7 << 32, SeqCst);
        }
        assert!(completes(&other.sync_event().unwrap(), DEADLINE) && completes(&ended, DEADLINE));
        assert_eq!(started.load(SeqCst), 7);
    });
}
