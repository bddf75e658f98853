//! Beside a library that makes plain driver calls.

use crate::child::{Child, DRIVERS, HIP, LEVEL_ZERO, on_real, scenario};

#[test]
#[ignore = "needs g++ and PoCL"]
fn what_is_not_ours_is_never_released() {
    for driver in DRIVERS {
        scenario(driver, "", "release_nothing_of_another_library").passes();
    }
}

#[test]
#[ignore = "needs g++"]
fn an_adopted_stream_is_never_batched() {
    let child = scenario(HIP, "trace", "release_nothing_of_another_library");
    let outcome = child.env("POLYQUEUE_BATCH", "on").passes();
    assert_eq!(outcome.count("hipModuleLaunchKernel"), 301);
    assert_eq!(outcome.count("hipGraph"), 0);
}

#[test]
#[ignore = "needs g++ and PoCL"]
fn a_hand_over_does_not_wait_for_the_device() {
    for driver in [HIP, LEVEL_ZERO] {
        let child = scenario(driver, "", "hand_over_while_their_queue_stands_still");
        child.env("POLYQUEUE_BATCH", "on").passes();
    }
    scenario(LEVEL_ZERO, "", "lend_the_output_of_a_kernel_in_doubt").passes();
}

#[test]
#[ignore = "needs g++"]
fn a_stream_under_capture_is_refused_and_its_capture_survives() {
    scenario(HIP, "", "refuse_a_stream_under_capture").passes();
}

#[test]
#[ignore = "needs g++ and PoCL"]
fn memory_of_another_device_or_context_is_refused() {
    for driver in DRIVERS {
        scenario(driver, "devices=2", "refuse_memory_of_another_device").passes();
    }
}

fn on_pocl(name: &str) -> Child {
    on_real("pocl", name).env("POLYQUEUE_OPENCL_LIBRARY", "libOpenCL.so.1")
}

#[test]
#[ignore = "needs PoCL"]
fn the_flags_and_parents_of_opencl_objects_count() {
    on_pocl("respect_the_kinds_of_opencl_objects").passes();
}

#[test]
#[ignore = "needs PoCL"]
fn an_adopted_context_may_have_more_devices() {
    let cache = tempfile::tempdir().unwrap();
    on_pocl("adopt_a_context_of_two_devices")
        .env("POCL_DEVICES", "pthread pthread")
        .env("POLYQUEUE_CACHE", cache.path().to_str().unwrap())
        .passes();
}
