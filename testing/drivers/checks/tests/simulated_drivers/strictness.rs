//! Each of the drivers' checks fires, and fails the run.

use crate::child::{HIP, LEVEL_ZERO, OPENCL, scenario};

macro_rules! violations {
    ($($name:ident: $driver:expr, $switches:literal => $report:literal;)*) => {$(
        #[test]
        #[ignore = "needs PoCL, g++ and the Level Zero loader"]
        fn $name() {
            let outcome = scenario($driver, $switches, stringify!($name)).run();
            assert_eq!(outcome.status, Some(86), "{outcome}");
            outcome.says($report);
        }
    )*};
}

violations! {
    leak_a_stream: HIP, "" => "leaked {\"Stream\": 1}";
    use_a_destroyed_event: HIP, "" => "hipEventQuery: use after free of Event";
    pass_an_event_as_a_stream: HIP, "" => "is no Stream handle";
    fill_freed_memory: HIP, "" => "hipMemsetD8Async: use after free of the memory";
    fill_past_the_end: HIP, "" => "64 bytes at offset 1 run over an allocation of 64";
    replay_freed_memory: HIP, "" => "hipGraphLaunch: use after free of Allocation";
    update_a_running_graph: HIP, "" => "is updated while a command still uses it";
    record_a_pending_event: HIP, "" => "is recorded again while it is pending";
    use_another_devices_memory: HIP, "devices=2" => "belongs to another context or device";
    launch_on_an_unbound_thread: HIP, "devices=2" => "hipModuleLaunchKernel: Stream";
    unload_a_running_module: HIP, "" => "is destroyed while a command still uses it";
    give_a_kernel_ordinary_memory: HIP, "" => "the driver did not allocate";
    call_after_exit: HIP, "" => "called after the driver's exit handler";
    call_after_fork: HIP, "" => "called in a forked child";
    reset_an_awaited_event: LEVEL_ZERO, "" => "is reset while a command still uses it";
    signal_twice: LEVEL_ZERO, "" => "is signalled again with no reset";
    free_memory_in_use: LEVEL_ZERO, "" => "is freed while a command still uses it";
    destroy_a_busy_list: LEVEL_ZERO, "" => "is destroyed with commands unfinished";
    destroy_a_context_early: LEVEL_ZERO, "" => "destroyed before its Allocation";
    wait_for_another_contexts_event: LEVEL_ZERO, "" => "belongs to another context";
    wait_for_an_invisible_event: LEVEL_ZERO, "" => "is not host-visible";
    wait_for_a_device_scope_event: LEVEL_ZERO, "" => "flushes nothing to the host";
    interleave_arguments: LEVEL_ZERO, "" => "another thread set an argument";
    append_from_two_threads: LEVEL_ZERO, "blocking-append" => "two threads append";
    launch_with_a_released_buffer: OPENCL, "" => "clEnqueueNDRangeKernel: use after free";
    free_shared_memory_in_use: OPENCL, "" => "is freed while a command still uses it";
    fill_a_mapped_buffer: OPENCL, "" => "is used while it is mapped for writing";
    release_a_mapped_buffer: OPENCL, "" => "is released while it is mapped";
    release_twice: OPENCL, "" => "use after free of CommandQueue";
}
