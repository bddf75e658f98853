//! The cache of compiled programs across updates of a driver.

use crate::child::{LEVEL_ZERO, OPENCL, scenario};

/// Whether a small program was compiled, in one run for each set of switches.
fn compilations<const N: usize>(driver: &str, runs: [&str; N]) -> [bool; N] {
    let folder = tempfile::tempdir().unwrap();
    runs.map(|switches| {
        let child = scenario(driver, &format!("trace,{switches}"), "list_what_is_found");
        let cache = folder.path().join("cache");
        let outcome = child
            .env("POLYQUEUE_CACHE", cache.to_str().unwrap())
            .passes();
        let mut calls = outcome.calls();
        calls.any(|call| matches!(call, "clCreateProgramWithSource" | "oclocInvoke"))
    })
}

#[test]
#[ignore = "needs PoCL, g++ and the Level Zero loader"]
fn an_update_that_only_the_devices_version_shows_is_a_miss() {
    let (old, new) = ("release=v1.r40p0", "release=v1.r47p0");
    assert_eq!(compilations(OPENCL, [old, old, new]), [true, false, true]);
    let outcome = scenario(OPENCL, new, "list_what_is_found").passes();
    outcome.says("driver simulated OpenCL 3.0 v1.r47p0");
}

#[test]
#[ignore = "needs PoCL, g++ and the Level Zero loader"]
fn an_entry_that_the_driver_refuses_is_replaced() {
    let (old, new) = ("binary-format=1", "binary-format=2");
    for driver in [LEVEL_ZERO, OPENCL] {
        assert_eq!(compilations(driver, [old, new, new]), [true, true, false]);
    }
}
