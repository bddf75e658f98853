//! `polyqueue probe` on drivers whose quirks are known.

use std::process::Command;

use serde_json::Value;

const POLYQUEUE: &str = env!("CARGO_BIN_EXE_polyqueue");
const SIMULATE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../testing/drivers/run");

/// Long enough that slow work on a loaded machine does not pass for a quirk.
const PATIENCE: &str = "3";

fn on(backend: &str) -> Command {
    let mut command = Command::new(POLYQUEUE);
    command.env("POLYQUEUE_BACKEND", backend);
    command
}

fn on_opencl(driver: &str) -> Command {
    let mut command = on("opencl");
    command.env(
        "OCL_ICD_VENDORS",
        format!("/etc/OpenCL/vendors/{driver}.icd"),
    );
    // A busy queue takes one of PoCL's threads, of which there are only as many as cores.
    command
        .env("POCL_MAX_PTHREAD_COUNT", "4")
        .env("RUSTICL_ENABLE", "llvmpipe");
    command
}

fn simulated(driver: &str, switches: &str) -> Command {
    let mut command = Command::new(SIMULATE);
    command
        .args([driver, switches, "--", POLYQUEUE])
        .env("POLYQUEUE_BACKEND", driver);
    command
}

fn probe(mut command: Command, options: &[&str]) -> (Option<i32>, Value) {
    command
        .args(["probe", "--json", "--patience", PATIENCE])
        .args(options);
    let output = command.env_remove("POLYQUEUE_DEVICE").output().unwrap();
    let report = serde_json::from_slice(&output.stdout);
    (
        output.status.code(),
        report.unwrap_or_else(|_| panic!("{output:?}")),
    )
}

fn answered<'a>(report: &'a Value, answer: &str) -> Vec<&'a str> {
    let quirks = report["quirks"].as_array().unwrap().iter();
    // That one is a matter of times, and has a test of its own.
    let matching =
        quirks.filter(|quirk| quirk["answer"] == answer && quirk["name"] != "slow-graphs");
    matching
        .map(|quirk| quirk["name"].as_str().unwrap())
        .collect()
}

/// The driver has these quirks, and the probe's other answers are all "no".
#[track_caller]
fn check(command: Command, quirks: &str, profile: Option<&str>) -> Value {
    let (status, report) = probe(command, &["--require-device"]);
    assert_eq!(answered(&report, "yes").join(" "), quirks, "{report:#}");
    assert_eq!(answered(&report, "skipped"), [""; 0], "{report:#}");
    assert_eq!(report["profile"].as_str(), profile, "{report:#}");
    assert_eq!(status, Some(0), "{report:#}");
    report
}

#[test]
fn the_host_has_no_quirk_even_if_the_user_forces_blocking() {
    let mut command = on("host");
    command.env("POLYQUEUE_FORCE_BLOCKING", "1");
    let report = check(command, "", None);
    assert_eq!(answered(&report, "no").len(), 8);
}

#[test]
fn no_device_is_a_skip_unless_one_is_required() {
    for (options, status) in [(&[][..], 0), (&["--require-device"], 1)] {
        let mut command = on("level-zero");
        command.env("POLYQUEUE_LEVEL_ZERO_LIBRARY", "no-such-loader");
        let (code, report) = probe(command, options);
        assert_eq!(code, Some(status));
        assert!(
            report["no_device"]
                .as_str()
                .unwrap()
                .contains("no-such-loader")
        );
    }
}

#[test]
#[ignore = "needs PoCL and rusticl"]
fn rusticl_is_told_from_pocl() {
    check(on_opencl("pocl"), "", None);
    let quirks = "needs-flush needs-producer-flush timestamps-out-of-order cannot-stop-kernels";
    check(on_opencl("rusticl"), quirks, Some("mali-g52"));
}

#[test]
#[ignore = "needs the simulated drivers"]
fn the_simulated_aurora_is_recognised() {
    check(simulated("level-zero", "plain"), "", None);
    let quirks = "needs-flush needs-producer-flush misses-events";
    let report = check(simulated("level-zero", "aurora"), quirks, Some("aurora"));
    assert_eq!(report["device"]["simulated"], true);
}

#[test]
#[ignore = "needs the simulated drivers"]
fn the_simulated_mali_is_recognised() {
    check(simulated("opencl", "plain"), "needs-flush", None);
    let quirks = "needs-flush needs-producer-flush cannot-stop-kernels";
    check(simulated("opencl", "mali-g52"), quirks, Some("mali-g52"));
}

#[test]
#[ignore = "needs the simulated drivers"]
fn the_simulated_windows_driver_is_recognised() {
    check(simulated("hip", "plain"), "free-blocks", None);
    let quirks = "needs-flush needs-producer-flush queues-not-independent free-blocks";
    check(
        simulated("hip", "windows-rdna4"),
        quirks,
        Some("windows-rdna4"),
    );
}

#[test]
#[ignore = "needs the simulated drivers"]
fn slow_graphs_are_told_from_slow_launches() {
    for (driver, answer) in [
        (simulated("hip", "slow-updates=2000"), "yes"),
        (simulated("hip", "slow-launches=500"), "no"),
        (on("host"), "skipped"),
    ] {
        let (_, report) = probe(driver, &[]);
        let last = report["quirks"].as_array().unwrap().last().unwrap();
        assert_eq!(
            [&last["name"], &last["answer"]],
            ["slow-graphs", answer],
            "{last}"
        );
    }
}

#[test]
#[ignore = "needs the simulated drivers"]
fn quirks_of_no_profile_are_found() {
    let driver = simulated("level-zero", "cpu-copies,backward-timestamps");
    check(driver, "copy-blocks timestamps-out-of-order", None);
}

#[test]
#[ignore = "needs the simulated drivers"]
fn a_driver_that_fails_a_question_fails_the_probe() {
    let (status, report) = probe(simulated("level-zero", "fault=busy"), &[]);
    let need_a_kernel = ["queues-not-independent", "free-blocks", "copy-blocks"];
    assert_eq!(answered(&report, "failed"), need_a_kernel, "{report:#}");
    assert_eq!(status, Some(1));
}
