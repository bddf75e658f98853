//! The conformance cases on the default device, each as a test of its own.

use std::process::Command;
use std::sync::{Arc, LazyLock};

use libtest_mimic::{Arguments, Completion, Failed, Trial};
use serde_json::Value;

fn conform() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_polyqueue"));
    command.arg("conform");
    command
}

/// Runs the chosen cases in one go, so that they share child processes, and returns the results.
fn run(cases: &[String]) -> Result<Vec<Value>, Failed> {
    let file = tempfile::NamedTempFile::new()?;
    let mut command = conform();
    command.args(cases).args(["--require-device", "--json"]);
    let output = command.arg(file.path()).output()?;
    let report: Value = serde_json::from_slice(&std::fs::read(file.path())?)
        .map_err(|_| String::from_utf8_lossy(&output.stderr).into_owned())?;
    let results = report["runs"][0]["cases"].as_array();
    Ok(results.ok_or("the report has no results")?.clone())
}

/// The runner's own results, such as a device that does not open, count against every case.
fn verdict(results: &[Value], case: &str) -> Result<Completion, Failed> {
    let text = |result: &Value, key: &str| result[key].as_str().unwrap_or_default().to_owned();
    let result = (results.iter())
        .rfind(|r| r["name"] == case || text(r, "name").starts_with("runner::"))
        .ok_or("the case did not run")?;
    match text(result, "status").as_str() {
        "passed" => Ok(Completion::Completed),
        "skipped" => Ok(Completion::ignored_with(text(result, "message"))),
        "expected-failure" => Ok(Completion::ignored_with(text(result, "expectation"))),
        _ => {
            let keys = ["status", "message", "expectation", "output", "repeat"];
            Err(keys.map(|key| text(result, key)).join("\n").into())
        }
    }
}

fn main() -> std::process::ExitCode {
    let arguments = Arguments::from_args();
    let listed = conform().arg("--list").output().expect("the command runs");
    assert!(listed.status.success(), "{listed:?}");
    let names = String::from_utf8_lossy(&listed.stdout);
    let mut chosen: Vec<String> = (names.lines())
        .filter(|name| !arguments.is_filtered_out(&Trial::test(*name, || Ok(()))))
        .map(str::to_owned)
        .collect();
    // No filter chooses them all too, and Windows takes no command line that has every name.
    if chosen.len() == names.lines().count() {
        chosen.clear();
    }
    let results = Arc::new(LazyLock::new(move || run(&chosen)));
    let trials = names.lines().map(|name| {
        let (results, case) = (results.clone(), name.to_owned());
        Trial::ignorable_test(name, move || match &**results {
            Ok(results) => verdict(results, &case),
            Err(failure) => Err(failure.clone()),
        })
    });
    libtest_mimic::run(&arguments, trials.collect()).exit_code()
}
