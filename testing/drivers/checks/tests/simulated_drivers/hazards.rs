//! With each reported fault switched on, polyqueue does what its user should get.

use crate::child::{DRIVERS, HIP, LEVEL_ZERO, OPENCL, scenario};

macro_rules! hazards {
    ($($test:ident: $drivers:expr, [$($switches:literal),*] => $($name:ident),*;)*) => {$(
        #[test]
        #[ignore = "needs PoCL, g++ and the Level Zero loader"]
        fn $test() {
            let names = [$(stringify!($name)),*];
            for driver in $drivers {
                for switches in [$($switches),*] {
                    for name in names {
                        scenario(driver, switches, name).passes();
                    }
                }
            }
        }
    )*};
}

hazards! {
    kernels_really_run: [LEVEL_ZERO, OPENCL], [""] => share_through_local_memory, pass_a_padded_struct;
    a_steady_launch_allocates_nothing: DRIVERS, [""]
        => launch_without_allocating, hold_wide_values_without_allocating;
    a_dependent_launch_allocates_nothing: DRIVERS, [""] => hop_without_allocating;
    work_is_held_until_submitted: DRIVERS, ["batch,own-flush-only"]
        => wait_on_a_fresh_queue, poll_a_fresh_queue, hop_between_queues;
    the_enqueue_itself_blocks: DRIVERS, ["blocking-append"] => launch_behind_a_gate;
    lists_are_not_in_order: [LEVEL_ZERO], ["no-in-order-lists"]
        => hop_between_queues, fill_many_times, time_a_kernel;
    events_are_few: DRIVERS, ["max-events=32"] => wait_twice_in_a_loop;
    timestamps_wrap: [LEVEL_ZERO], ["timestamp-bits=32", "timestamp-bits=36", "timestamp-bits=64"]
        => time_a_kernel;
    a_memory_wait_watches_a_copy: [HIP], ["watch-copy"] => launch_behind_a_gate;
    a_completion_is_lost: DRIVERS, ["stall=doomed"] => wait_for_a_stalled_kernel;
    only_polls_report_a_loss: DRIVERS, ["fault=doomed,silent-loss"] => fault_seen_by_every_waiter;
    a_failed_event_has_no_time: [OPENCL], ["fault=doomed"] => fault_seen_by_a_clock;
    callbacks_never_come: DRIVERS, ["withhold-callbacks"] => alternate_kernels_and_host_functions;
    offsets_wrap_at_4_gib: [LEVEL_ZERO, OPENCL], ["wrap-offsets"] => allocate_beyond_4_gib;
    timestamps_are_wrong: DRIVERS, ["backward-timestamps", "absent-timestamps"]
        => time_with_a_broken_clock;
    queues_share_hardware: DRIVERS, ["lanes=4"] => release_from_a_fifth_queue;
    a_stream_write_is_batched: DRIVERS, ["batch"] => release_from_the_next_queue;
    a_kernel_caches_host_memory: [HIP], ["stale-host-memory,invisible-copies"]
        => release_from_the_host, release_from_the_next_queue;
    no_memory_is_coherent: DRIVERS, ["no-coherent-memory"] => refuse_signals_before_the_launch;
    a_free_waits_for_the_device: DRIVERS, ["free-drains"] => drop_memory_meanwhile;
    a_wait_holds_the_queues_lock: DRIVERS, ["wait-holds-lock"] => enqueue_while_another_thread_waits;
    a_fault_fails_every_later_call: DRIVERS, ["fault-after=20", "fault-after=21", "fault-after=22"]
        => fault_in_a_stream_of_commands;
    some_polls_fail: [HIP], ["fail-call=hipEventQuery:5,fail-again"]
        => outlast_queries_that_fail_now_and_then;
    a_dependent_launch_is_refused: [HIP], ["stall=doomed,fail-call=hipModuleLaunchKernel:2"]
        => hear_of_a_refusal_in_its_own_call;
    a_wait_for_an_event_is_refused: [HIP], ["fail-call=hipStreamWaitEvent:1,fail-again"]
        => hop_between_queues;
    every_other_write_is_refused: [OPENCL], ["fail-call=clEnqueueWriteBuffer:2,fail-again"]
        => retry_writes_among_host_functions;
    every_poll_fails: [HIP], ["stall=doomed,fail-call=hipEventQuery:1,fail-again"]
        => leak_a_command_that_the_driver_has_in_part;
    an_enqueue_never_returns: [HIP], ["stall=doomed,max-pending=8"] => poll_behind_a_blocked_call;
    a_poll_sets_the_last_error: [HIP], ["sticky-not-ready,stall=doomed"] => poll_a_stalled_kernel;
    the_compiler_is_missing: [HIP], [""] => open_without_a_compiler;
    the_current_device_is_per_thread: [HIP], ["devices=2"] => keep_the_programs_own_device;
    profiling_is_refused: [OPENCL], ["no-profiling"] => do_without_profiling;
    a_failed_event_kills_the_context: [OPENCL], ["failed-event-kills"] => fail_a_host_function;
    loading_waits_for_running_kernels: DRIVERS, ["load-drains"] => first_launch_meanwhile;
    a_build_waits_for_running_kernels: [HIP], ["load-drains"] => build_meanwhile;
    a_pageable_copy_blocks: DRIVERS, ["pageable-drains,stall=doomed"] => read_behind_a_stalled_kernel;
    a_busy_queue_is_dropped: DRIVERS, ["stall=doomed"] => drop_a_stalled_queue;
    exit_races_a_drop: DRIVERS, ["slow-exit"] => exit_during_a_drop;
    first_use_is_concurrent: DRIVERS, ["slow-init"] => open_from_eight_threads;
    printf_needs_a_callback: [OPENCL], ["held-printf,stall=doomed"] => print_on_a_queue_that_stays_busy;
    printf_needs_an_event_though_barriers_give_the_order: [LEVEL_ZERO],
        ["held-printf,stall=doomed,no-in-order-lists"] => print_on_a_queue_that_stays_busy;
    a_kernels_limit_is_below_its_required_group: [OPENCL], ["kernel-groups=256"]
        => require_too_large_a_group;
    the_device_has_32_bit_pointers: [OPENCL], ["address-bits=32,wrap-fills"]
        => launch_beyond_32_bits, allocate_beyond_32_bits;
    intels_grids_have_32_bits: [LEVEL_ZERO, OPENCL], ["platform-name=Intel"] => launch_beyond_32_bits;
    a_full_queue_blocks: DRIVERS, ["batch,max-pending=600"] => enqueue_far_ahead;
    a_full_queue_refuses: [HIP], ["max-pending=600,refuse-overflow"] => enqueue_far_ahead;
    a_full_queue_never_drains: [HIP], ["max-pending=600,stall=doomed"]
        => enqueue_behind_a_stalled_kernel;
}

#[test]
#[ignore = "needs PoCL, g++ and the Level Zero loader"]
fn a_bad_driver_and_an_npu_are_passed_over_in_any_order() {
    let orders = [
        "failing+npu+gpu",
        "failing+gpu+npu",
        "npu+failing+gpu",
        "npu+gpu+failing",
        "gpu+failing+npu",
        "gpu+npu+failing",
    ];
    for order in orders {
        let outcome = scenario(
            LEVEL_ZERO,
            &format!("drivers={order}"),
            "list_what_is_found",
        )
        .passes();
        outcome.says("device 0 (simulated Level Zero GPU 0)");
        outcome.says("zeDeviceGet");
    }
}

#[test]
#[ignore = "needs PoCL, g++ and the Level Zero loader"]
fn every_driver_gives_the_same_identifiers_or_none() {
    for driver in DRIVERS {
        let outcome = scenario(driver, "devices=2", "list_identifiers").passes();
        outcome.says("device 0: simulated GPU #0 at 0001:ca:1f.2");
        outcome.says("device 1: simulated GPU #1 at 0001:cb:1f.2");
        let outcome = scenario(driver, "no-identifiers", "list_identifiers").passes();
        outcome.says("device 0: none at none");
    }
}

#[test]
#[ignore = "needs PoCL, g++ and the Level Zero loader"]
fn copies_are_offloaded_only_where_level_zero_has_the_hint() {
    for (switches, offloads) in [("trace", true), ("trace,no-copy-offload", false)] {
        let outcome = scenario(LEVEL_ZERO, switches, "small_job").passes();
        outcome.says("the job is right");
        assert_eq!(outcome.output.contains("offloads copies"), offloads);
    }
}

#[test]
#[ignore = "needs PoCL, g++ and the Level Zero loader"]
fn an_empty_platform_is_passed_over() {
    let outcome = scenario(OPENCL, "empty-platform", "list_what_is_found").passes();
    outcome.says("simulated empty platform has no device");
    outcome.says("device 0 (simulated OpenCL GPU 0)");
}

#[test]
#[ignore = "needs PoCL, g++ and the Level Zero loader"]
fn a_second_device_is_bound_on_every_thread() {
    for driver in DRIVERS {
        for name in [
            "small_job",
            "alternate_kernels_and_host_functions",
            "launch_behind_a_gate",
        ] {
            let outcome = scenario(driver, "devices=2", name)
                .env("POLYQUEUE_DEVICE", "1")
                .passes();
            assert!(!outcome.output.contains("failed"), "{outcome}");
        }
    }
}

#[test]
#[ignore = "needs PoCL, g++ and the Level Zero loader"]
fn a_batching_driver_is_not_flushed_for_each_launch() {
    let outcome = scenario(HIP, "batch,trace", "launch_many_times")
        .env("POLYQUEUE_BATCH", "off")
        .passes();
    assert_eq!(outcome.count("hipModuleLaunchKernel"), 1000);
    assert_eq!(outcome.count("hipGraph"), 0);
    let flushes = outcome.count("hipStreamQuery");
    assert!((1..100).contains(&flushes), "{flushes} flushes");
}

#[test]
#[ignore = "needs PoCL, g++ and the Level Zero loader"]
fn only_nvidias_platform_gets_sub_buffers_and_barriers_between_queues() {
    const NVIDIA: &str = "trace,platform-name=NVIDIA";
    for (switches, name, expected) in [
        ("trace", "hop_without_allocating", [false, false]),
        (NVIDIA, "launch_many_times", [true, false]),
        (NVIDIA, "hop_without_allocating", [true, true]),
    ] {
        let outcome = scenario(OPENCL, switches, name).passes();
        let called = ["clCreateSubBuffer", "clEnqueueBarrierWithWaitList"]
            .map(|call| outcome.count(call) > 0);
        assert_eq!(called, expected, "{name} with `{switches}`");
    }
}

#[test]
#[ignore = "needs PoCL, g++ and the Level Zero loader"]
fn forced_blocking_reports_a_fault_from_its_own_launch() {
    for driver in DRIVERS {
        scenario(driver, "fault=doomed", "fault_seen_by_a_wait").passes();
        let forced = scenario(driver, "fault=doomed", "fault_seen_by_its_launch");
        forced.env("POLYQUEUE_FORCE_BLOCKING", "1").passes();
    }
}

/// These two checkers only print, so their output is searched.
#[test]
#[ignore = "needs PoCL, g++ and the Level Zero loader"]
fn the_validation_layers_checkers_are_silent() {
    for profile in ["plain", "aurora"] {
        let child = scenario(LEVEL_ZERO, profile, "small_job");
        let child = child
            .env("ZEL_ENABLE_EVENTS_CHECKER", "1")
            .env("ZEL_ENABLE_BASIC_LEAK_CHECKER", "1");
        let outcome = child.passes();
        outcome.says("the job is right");
        outcome.says("Check balance of create/destroy calls");
        assert!(
            !outcome.output.contains("Warning") && !outcome.output.contains("LEAK ="),
            "{outcome}"
        );
    }
}
