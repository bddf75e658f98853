//! The reports keep every field of version 1, with its type.

use std::process::Command;

use serde_json::{Value, json};

/// What the command writes with these arguments and `--json`, if it finds a device.
fn report(arguments: &[&str]) -> Option<Value> {
    let file = tempfile::NamedTempFile::new().unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_polyqueue"));
    command.args(arguments).arg("--json").arg(file.path());
    let output = command.env_remove("POLYQUEUE_DEVICE").output().unwrap();
    let report = serde_json::from_reader(file).ok();
    assert!(
        report.is_some() || std::env::var_os("CI").is_none(),
        "{output:?}"
    );
    report
}

/// `like` has a value of each field's type. An array's elements are all like its first.
#[track_caller]
fn assert_has(found: &Value, like: &Value, path: &str) {
    match (found, like) {
        (Value::Object(_), Value::Object(fields)) => {
            for (name, like) in fields {
                assert_has(&found[name], like, &format!("{path}.{name}"));
            }
        }
        (Value::Array(all), Value::Array(like)) => {
            assert_eq!(all.is_empty(), like.is_empty(), "{path}");
            all.iter().for_each(|one| assert_has(one, &like[0], path));
        }
        _ => assert!(
            std::mem::discriminant(found) == std::mem::discriminant(like)
                && found.is_f64() == like.is_f64(),
            "{path} is {found}"
        ),
    }
}

fn device() -> Value {
    json!({
        "backend": "", "index": 0, "name": "", "vendor": "", "driver": "", "simulated": false, "kind": "",
        "memory": 0, "max_allocation": 0, "compute_units": 0, "max_group_size": 0, "local_memory": 0,
        "double": false, "profiling": false, "kernel_signals": false,
    })
}

#[test]
fn the_conformance_report_has_all_of_version_1() {
    let found = report(&["conform", "--backend", "host", "all_events::"]).unwrap();
    let case = json!({ "name": "", "status": "", "seed": 0, "seconds": 0.0 });
    let run = json!({ "device": device(), "force_blocking": false, "summary": { "passed": 0 }, "cases": [case] });
    let like = json!({
        "format_version": 1, "polyqueue_version": "", "os": "", "arch": "", "variables": {},
        "success": true, "runs": [run],
    });
    assert_has(&found, &like, "");
    assert_eq!(found["format_version"], 1);
    assert!(found.get("os_release").is_some());
}

#[test]
fn a_case_that_fails_has_the_fields_of_version_1() {
    let found = report(&[
        "conform",
        "--backend",
        "host",
        "--device",
        "abacus",
        "--require-device",
    ])
    .unwrap();
    assert_has(
        &found["runs"][0]["cases"][0],
        &json!({ "name": "", "status": "", "message": "" }),
        "",
    );
    assert_eq!(found["success"], false);
}

#[test]
fn the_benchmark_report_has_all_of_version_1() {
    let Some(found) = report(&[
        "bench",
        "--backend",
        "opencl",
        "--size",
        "1",
        "--time",
        "0",
        "upload",
    ]) else {
        return eprintln!("skipped: there is no OpenCL device");
    };
    let side = json!({ "seconds": 0.0, "median": 0.0, "spread": 0.0, "runs": 0 });
    let row = json!({ "name": "", "unit": "", "polyqueue": side, "raw": side, "speedup": 0.0 });
    let like = json!({
        "format_version": 1, "device": device(), "optimised": false, "array_mib": 0, "rows": [row],
        "failures": [],
    });
    assert_has(&found, &like, "");
    assert_eq!(found["format_version"], 1);
}
