//! Fails one driver call after another. The scenario's own end checks that no handle is left.

use std::collections::BTreeMap;

use crate::child::{HIP, LEVEL_ZERO, OPENCL, Outcome, scenario};

/// How often an entry point is called depends on how long a wait polls, so a sweep stops here.
const MOST_CALLS_OF_ONE_NAME: usize = 10;

/// The entry points that were made to fail; none if the run did not get that far.
fn failed_calls(outcome: &Outcome) -> Vec<&str> {
    outcome
        .output
        .lines()
        .filter_map(|line| line.strip_prefix("simulated failure: "))
        .collect()
}

/// There are two devices and then the host. `wanted` is the number in the first choice's name.
fn sweep_opening(driver: &str, named: &str, wanted: usize, lasting: &str) {
    let (mut nth, mut fall_backs) = (0, 0);
    loop {
        nth += 1;
        let outcome = scenario(
            driver,
            &format!("devices=2,fail-call={nth},{lasting}"),
            "open_a_device",
        )
        .env("POLYQUEUE_BACKEND", &format!("{driver},host"))
        .env("POLYQUEUE_DEVICE", named)
        .passes();
        let opened = outcome
            .output
            .lines()
            .find(|line| line.starts_with("opened "));
        let got_wanted = opened.unwrap().ends_with(&format!("GPU {wanted})"));
        let failed = failed_calls(&outcome);
        if failed.is_empty() {
            assert!(got_wanted, "{outcome}");
            break;
        }
        if !got_wanted {
            fall_backs += 1;
            let gives_reason = |line: &str| {
                line.starts_with("skipped ") && failed.iter().any(|call| line.contains(call))
            };
            assert!(outcome.output.lines().any(gives_reason), "{outcome}");
        }
    }
    println!(
        "{driver}, device {named:?} {lasting}: {} calls failed, {fall_backs} fall-backs",
        nth - 1
    );
    assert!(fall_backs > 5);
}

fn sweep_job(driver: &str, profile: &str) {
    let job = |switch: &str| {
        let child = scenario(driver, &format!("{profile},{switch}"), "small_job");
        // Every run then makes the same calls, the compiler's among them.
        child.env("POLYQUEUE_CACHE", "off").passes()
    };
    let whole = job("trace");
    whole.says("the job is right");
    let mut counts = BTreeMap::<_, usize>::new();
    whole
        .calls()
        .for_each(|name| *counts.entry(name).or_default() += 1);
    let (mut failures, mut errors) = (0, 0);
    for (name, count) in counts {
        for nth in 1..=count.min(MOST_CALLS_OF_ONE_NAME) {
            let outcome = job(&format!("fail-call={name}:{nth}"));
            failures += usize::from(!failed_calls(&outcome).is_empty());
            if !outcome.output.contains("the job is right") {
                errors += 1;
                assert!(!failed_calls(&outcome).is_empty(), "{outcome}");
                assert!(!outcome.output.contains("with Timeout"), "{outcome}");
            }
        }
    }
    println!("{driver}: {failures} calls failed, {errors} jobs gave an error");
    assert!(errors > 20);
}

/// Loses the device at each command of the job in turn.
fn sweep_faults(driver: &str, profile: &str) {
    let mut losses = 0;
    loop {
        let switches = format!("{profile},fault-after={}", losses + 1);
        let outcome = scenario(driver, &switches, "small_job").passes();
        if outcome.output.contains("the job is right") {
            break;
        }
        outcome.says("the job failed with DeviceLost");
        losses += 1;
    }
    println!("{driver}: lost at each of {losses} commands");
    assert!(losses > 8);
}

macro_rules! sweeps {
    ($($module:ident: $driver:expr, $profile:literal;)*) => {$(
        mod $module {
            use super::*;

            #[test]
            #[ignore = "needs PoCL, g++ and the Level Zero loader"]
            fn opening_any_device() {
                sweep_opening($driver, "", 0, "");
            }

            #[test]
            #[ignore = "needs PoCL, g++ and the Level Zero loader"]
            fn opening_a_named_device() {
                sweep_opening($driver, "GPU 1", 1, "");
            }

            #[test]
            #[ignore = "needs PoCL, g++ and the Level Zero loader"]
            fn opening_on_a_driver_that_stays_broken() {
                sweep_opening($driver, "1", 1, "keep-failing");
            }

            #[test]
            #[ignore = "needs PoCL, g++ and the Level Zero loader"]
            fn a_whole_job() {
                sweep_job($driver, $profile);
            }

            #[test]
            #[ignore = "needs PoCL, g++ and the Level Zero loader"]
            fn a_job_that_loses_its_device() {
                sweep_faults($driver, $profile);
            }
        }
    )*};
}

sweeps! {
    hip: HIP, "windows-rdna4";
    level_zero: LEVEL_ZERO, "aurora";
    opencl: OPENCL, "own-flush-only";
}
