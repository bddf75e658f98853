//! `polyqueue bench` gives right results and a whole report. Its figures are not tested.

use std::process::Command;

use serde_json::Value;

const ROWS: &str = "launch two-queues mixed unrepeated small-write round-trip hop host-fn graph alloc upload download pinned triad matvec pipeline";

/// The report's rows, or `None` if the machine cannot run kernels on this backend.
fn rows(backend: &str, chosen: &[&str]) -> Option<Vec<Value>> {
    let file = tempfile::NamedTempFile::new().unwrap();
    let output = Command::new(env!("CARGO_BIN_EXE_polyqueue"))
        .args(["bench", "--size", "1", "--time", "0", "--json"])
        .arg(file.path())
        .args(chosen)
        .args(["--backend", backend, "--device", "0"])
        // The options must win over these.
        .envs([("POLYQUEUE_BACKEND", "hip"), ("POLYQUEUE_DEVICE", "abacus")])
        .output()
        .unwrap();
    let Ok(report) = serde_json::from_reader::<_, Value>(file) else {
        assert_eq!(output.status.code(), Some(1), "{output:?}");
        assert_ne!(std::env::var("CI").as_deref(), Ok("true"), "{output:?}");
        eprintln!("skipped: {}", String::from_utf8_lossy(&output.stderr));
        return None;
    };
    assert!(output.status.success(), "{output:?}");
    assert_eq!(report["format_version"], 1);
    assert_eq!(report["device"]["backend"], backend);
    report["rows"].as_array().cloned()
}

#[test]
fn every_row_is_compared_with_plain_opencl() {
    let Some(mut rows) = rows("opencl", &[]) else {
        return;
    };
    // Only some machines have CLBlast.
    rows.retain(|row| row["name"] != "library");
    let (rows, checked) = rows.split_at(ROWS.split(' ').count());
    assert!(rows.iter().map(|row| &row["name"]).eq(ROWS.split(' ')));
    assert_eq!(checked.len(), 7);
    assert!(
        checked
            .iter()
            .all(|row| row["unchecked"]["seconds"].is_f64())
    );
    // Its peer is CUDA, which only some machines have.
    for row in rows.iter().filter(|row| row["name"] != "matvec") {
        let [ours, raw] = ["polyqueue", "raw"].map(|side| row[side]["seconds"].as_f64().unwrap());
        let speedup = row["speedup"].as_f64().unwrap();
        assert!((speedup * ours / raw - 1.0).abs() < 1e-9, "{row}");
    }
}

#[test]
fn the_host_has_no_raw_form() {
    let Some(rows) = rows("host", &["triad"]) else {
        return;
    };
    assert_eq!(rows.len(), 1);
    assert_eq!((rows[0].get("raw"), rows[0].get("speedup")), (None, None));
}
