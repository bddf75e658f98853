//! Each scenario breaks one rule, for which the driver must end the process.

use super::hip::{COHERENT, Hip};
use super::level_zero::Ze;
use super::opencl::Cl;
use super::{Raw, at};

crate::scenarios![
    leak_a_stream,
    use_a_destroyed_event,
    pass_an_event_as_a_stream,
    fill_freed_memory,
    fill_past_the_end,
    replay_freed_memory,
    update_a_running_graph,
    record_a_pending_event,
    use_another_devices_memory,
    launch_on_an_unbound_thread,
    unload_a_running_module,
    give_a_kernel_ordinary_memory,
    call_after_exit,
    call_after_fork,
    reset_an_awaited_event,
    signal_twice,
    free_memory_in_use,
    destroy_a_busy_list,
    destroy_a_context_early,
    wait_for_another_contexts_event,
    wait_for_an_invisible_event,
    wait_for_a_device_scope_event,
    interleave_arguments,
    append_from_two_threads,
    launch_with_a_released_buffer,
    free_shared_memory_in_use,
    fill_a_mapped_buffer,
    release_a_mapped_buffer,
    release_twice,
];

fn leak_a_stream() {
    Hip::open().stream();
    Raw::open("POLYQUEUE_SIMULATED_LIBRARY").call("simulated_check_leaks", &[10]);
}

fn use_a_destroyed_event() {
    let hip = Hip::open();
    let event = hip.record(hip.stream());
    hip.0.ok("hipEventDestroy", &[event]);
    hip.0.call("hipEventQuery", &[event]);
}

fn pass_an_event_as_a_stream() {
    let hip = Hip::open();
    hip.is_idle(hip.record(hip.stream()));
}

fn fill_freed_memory() {
    let hip = Hip::open();
    let memory = hip.memory(64);
    hip.0.ok("hipFree", &[memory]);
    hip.0
        .call("hipMemsetD8Async", &[memory, 0, 64, hip.stream()]);
}

fn fill_past_the_end() {
    let hip = Hip::open();
    hip.0.call(
        "hipMemsetD8Async",
        &[hip.memory(64) + 1, 0, 64, hip.stream()],
    );
}

fn replay_freed_memory() {
    let hip = Hip::open();
    let memory = hip.memory(64);
    let graph = hip.graph_that_fills(memory);
    hip.0.ok("hipFree", &[memory]);
    hip.0.call("hipGraphLaunch", &[graph, hip.stream()]);
}

fn update_a_running_graph() {
    let hip = Hip::open();
    let graph = hip.graph_that_fills(hip.memory(64));
    hip.0.ok("hipGraphLaunch", &[graph, hip.stuck_stream()]);
    hip.0.call("hipGraphExecKernelNodeSetParams", &[graph]);
}

fn record_a_pending_event() {
    let hip = Hip::open();
    let stream = hip.stuck_stream();
    hip.0.call("hipEventRecord", &[hip.record(stream), stream]);
}

fn use_another_devices_memory() {
    let hip = Hip::open();
    let memory = hip.memory(64);
    hip.0.ok("hipSetDevice", &[1]);
    hip.0
        .call("hipMemsetD8Async", &[memory, 0, 64, hip.stream()]);
}

fn launch_on_an_unbound_thread() {
    let hip = Hip::open();
    hip.0.ok("hipSetDevice", &[1]);
    let (function, stream, memory) = (hip.function(hip.module()), hip.stream(), hip.memory(4));
    std::thread::spawn(move || hip.launch(function, stream, [memory; 2]))
        .join()
        .unwrap();
}

fn unload_a_running_module() {
    let hip = Hip::open();
    let module = hip.module();
    hip.launch(
        hip.function(module),
        hip.stuck_stream(),
        [hip.host_word(COHERENT); 2],
    );
    hip.0.call("hipModuleUnload", &[module]);
}

fn give_a_kernel_ordinary_memory() {
    let hip = Hip::open();
    hip.launch(
        hip.function(hip.module()),
        hip.stuck_stream(),
        [at(&1_u32); 2],
    );
}

fn call_after_exit() {
    extern "C" fn late() {
        Hip::open().stream();
    }
    // SAFETY: the handler is a plain function. Registered first, it runs after the driver's.
    unsafe { libc::atexit(late) };
    Hip::open().stream();
}

/// The parent ignores how the child ended.
fn call_after_fork() {
    let hip = Hip::open();
    hip.0.ok("hipInit", &[0]);
    // SAFETY: this process has one thread.
    unsafe {
        if libc::fork() == 0 {
            hip.stream();
            libc::_exit(0);
        }
        libc::wait(std::ptr::null_mut());
    }
}

fn reset_an_awaited_event() {
    let ze = Ze::open();
    ze.raw.call("zeEventHostReset", &[ze.stuck_list().1]);
}

fn signal_twice() {
    let ze = Ze::open();
    let (list, event) = (ze.list(), ze.event());
    for _ in 0..2 {
        ze.raw.ok("zeCommandListAppendSignalEvent", &[list, event]);
        ze.finish(list);
    }
}

fn free_memory_in_use() {
    let ze = Ze::open();
    let memory = ze.host_memory();
    ze.raw.ok(
        "zeCommandListAppendMemoryFill",
        &[ze.stuck_list().0, memory, at(&0_u8), 1, 64],
    );
    ze.raw.call("zeMemFree", &[ze.context, memory]);
}

fn destroy_a_busy_list() {
    let ze = Ze::open();
    ze.raw.call("zeCommandListDestroy", &[ze.stuck_list().0]);
}

fn destroy_a_context_early() {
    let ze = Ze::open();
    ze.host_memory();
    ze.raw.call("zeContextDestroy", &[ze.context]);
}

fn wait_for_another_contexts_event() {
    let (first, second) = (Ze::open(), Ze::open());
    first.wait_for(first.list(), second.event());
}

fn wait_for_an_invisible_event() {
    let ze = Ze::open();
    ze.raw
        .call("zeEventHostSynchronize", &[ze.event_with(0, 4), 0]);
}

fn wait_for_a_device_scope_event() {
    let ze = Ze::open();
    ze.raw
        .call("zeEventHostSynchronize", &[ze.event_with(1, 2), 0]);
}

fn interleave_arguments() {
    let ze = Ze::open();
    let kernel = ze.kernel();
    ze.set_arg(kernel, ze.host_memory());
    std::thread::spawn(move || ze.set_arg(kernel, ze.host_memory()))
        .join()
        .unwrap();
    ze.launch(ze.list(), kernel);
}

/// Under `blocking-append`, whichever thread comes first stays inside its call.
fn append_from_two_threads() {
    let ze = Ze::open();
    let (list, gate) = (ze.list(), ze.event());
    std::thread::spawn(move || ze.wait_for(list, gate));
    ze.wait_for(list, gate);
}

fn launch_with_a_released_buffer() {
    let cl = Cl::open();
    let (kernel, buffer) = (cl.kernel(), cl.buffer(0, 4));
    cl.raw.ok("clSetKernelArg", &[kernel, 0, 8, at(&buffer)]);
    cl.raw.ok("clReleaseMemObject", &[buffer]);
    cl.launch(kernel);
}

fn free_shared_memory_in_use() {
    let cl = Cl::open();
    let (kernel, memory) = (cl.kernel(), cl.raw.call("clSVMAlloc", &[cl.context, 0, 4]));
    cl.raw.ok("clSetKernelArgSVMPointer", &[kernel, 0, memory]);
    cl.launch(kernel);
    cl.raw.call("clSVMFree", &[cl.context, memory]);
}

fn fill_a_mapped_buffer() {
    let cl = Cl::open();
    let args = [
        cl.queue,
        cl.buffer_mapped_for_writing(),
        at(&0_u32),
        4,
        0,
        4,
    ];
    cl.raw.call("clEnqueueFillBuffer", &args);
}

fn release_a_mapped_buffer() {
    let cl = Cl::open();
    cl.raw
        .call("clReleaseMemObject", &[cl.buffer_mapped_for_writing()]);
}

fn release_twice() {
    let cl = Cl::open();
    for _ in 0..2 {
        cl.raw.call("clReleaseCommandQueue", &[cl.queue]);
    }
}
