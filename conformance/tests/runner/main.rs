//! The command, from outside. This program is the command too, with some cases that misbehave: it
//! starts itself in that role.

mod cases {
    mod sample;
}
mod run;

use std::process::ExitCode;

use libtest_mimic::{Arguments, Trial};
use serde_json::{Value, json};

use run::{AS_COMMAND, Run};

fn known(case: &str) -> String {
    format!("version = 1\n[[failure]]\ncase = '{case}'\nbackend = 'host'\nreason = 'a bad day'")
}

fn passes_and_skips_exit_with_0_and_print_no_escape_codes() {
    let run = Run::new("conform sample::passes sample::skips --json r.json");
    let run = run.gives(0, &["1 passed, 1 skipped", "lacks a flux capacitor"]);
    assert!(!run.text.contains(['\x1b', '\r']));
    assert_eq!(
        run.column("output")[0],
        "a driver's chatter, with no line end\n"
    );
    let report = run.report();
    let device = &report["runs"][0]["device"];
    assert_eq!(
        (&report["format_version"], &report["success"]),
        (&json!(1), &json!(true))
    );
    assert_eq!(
        (&device["backend"], &device["simulated"]),
        (&json!("host"), &json!(false))
    );
    assert_eq!(report["os"], std::env::consts::OS);
    assert_eq!(
        report["runs"][0]["summary"],
        json!({"passed": 1, "skipped": 1})
    );
}

fn a_crash_is_one_result_and_later_cases_run() {
    let run = Run::new("conform sample::crashes sample::fails_on_seed_7 -j1 --json r.json");
    let repeat = "polyqueue conform sample::crashes --backend host --device 0 --seed 1";
    let run = run.gives(1, &["last words", repeat]);
    assert_eq!(run.column("status"), json!(["crashed", "passed"]));
    Run::new(&repeat["polyqueue ".len()..]).gives(1, &["1 crashed"]);
}

fn a_hang_is_one_result_with_its_wait_chain() {
    let run =
        Run::new("conform sample::hangs sample::fails_on_seed_7 -j1 --deadline 4 --json r.json");
    let run = run.gives(1, &["killed after 4s", "\"forgotten\" #1 (host function"]);
    assert_eq!(run.column("status"), json!(["hung", "passed"]));
}

fn a_time_out_is_a_failure_with_its_wait_chain_and_line() {
    let parts = ["\"stuck\" #1 (host function", "at conformance", "1 failed"];
    Run::new("conform sample::times_out").gives(1, &parts);
}

fn a_crash_at_exit_is_a_result_too() {
    let run = Run::new("conform sample::spoils_exit --json r.json").gives(1, &["after its cases"]);
    assert_eq!(run.column("status"), json!(["passed", "crashed"]));
}

fn repeats_count_the_seed_up_and_can_stop_at_a_failure() {
    let line = "conform sample::fails_on_seed_7 --seed 6 --repeat 3 -j1 --json r.json";
    let run = Run::new(line).gives(1, &["--seed 7"]);
    assert_eq!(run.column("status"), json!(["passed", "failed", "passed"]));
    let run = Run::new(&format!("{line} --fail-fast"));
    assert_eq!(run.column("seed"), json!([6, 7]));
}

fn cases_share_a_process_unless_isolated() {
    for (flag, shared) in [("", true), ("--isolate", false)] {
        let run = Run::new(&format!(
            "conform passes_too --repeat 2 -j1 --json r.json {flag}"
        ));
        let processes = run.gives(0, &[]).column("output");
        assert_eq!(processes[0] == processes[1], shared);
    }
}

fn a_known_failure_runs_and_is_excused() {
    let line = "conform sample::crashes --expect known.toml --json r.json";
    let run = Run::with(line, &[], &known("sample::crashes")).gives(0, &["a bad day"]);
    assert_eq!(run.column("status"), json!(["expected-failure"]));
    assert_eq!(run.column("output"), json!(["last words\n"]));
}

fn an_unexpected_pass_fails() {
    let line = "conform sample::passes --expect known.toml --json r.json";
    let run = Run::with(line, &[], &known("sample::passes")).gives(1, &["passed unexpectedly"]);
    assert_eq!(run.column("status"), json!(["unexpected-pass"]));
}

fn junit_is_well_formed_whatever_a_case_prints() {
    let cases = "sample::passes sample::skips sample::fails sample::crashes";
    let text = Run::new(&format!("conform {cases} --junit r.xml")).file("r.xml");
    let document = roxmltree::Document::parse(&text).unwrap();
    let find = |tag| {
        document
            .descendants()
            .find(|n| n.has_tag_name(tag))
            .unwrap()
    };
    let counts = ["tests", "failures", "errors", "skipped"].map(|a| find("testsuite").attribute(a));
    assert_eq!(counts, ["4", "1", "1", "1"].map(Some));
    assert!(
        find("failure")
            .text()
            .unwrap()
            .contains("1 < 2 & \"so on\"")
    );
    assert!(find("system-out").text().unwrap().contains("<&> noise"));
    assert_eq!(
        find("error").parent().unwrap().attribute("name"),
        Some("crashes")
    );
}

fn no_device_is_a_visible_skip_unless_one_is_required() {
    let run =
        Run::new("conform --backend hip --json r.json").gives(0, &["skipped", "libabsent.so"]);
    assert_eq!(run.column("status"), json!(["skipped"]));
    Run::new("conform --backend hip --require-device").gives(1, &["failed", "libabsent.so"]);
    Run::new("conform --device abacus --require-device").gives(1, &["abacus"]);
}

fn all_tests_each_device_and_shows_each_missing_backend() {
    let line = "conform sample::passes --all --require-device --json r.json";
    let report = Run::new(line).gives(0, &["1 passed"]).report();
    let runs = report["runs"].as_array().unwrap();
    assert_eq!(runs.iter().filter(|run| run["device"].is_null()).count(), 4);
    Run::with(line, &[("POLYQUEUE_BACKEND", "hip,host")], "").gives(1, &["1 passed"]);
}

fn variables_choose_and_flags_win_over_them() {
    let variables = [
        ("POLYQUEUE_BACKEND", "cuda"),
        ("POLYQUEUE_FORCE_BLOCKING", "1"),
        ("POLYQUEUE_DISABLE_WORKAROUNDS", "build-again;time-a-fill"),
    ];
    Run::with("conform sample::fails", &variables, "").gives(0, &["skipped"]);
    let run = Run::with(
        "conform sample::fails --backend cpu --json r.json",
        &variables,
        "",
    );
    let repeat = "with: POLYQUEUE_DISABLE_WORKAROUNDS='build-again;time-a-fill' \
                  POLYQUEUE_FORCE_BLOCKING=1 polyqueue";
    let report = run.gives(1, &[repeat]).report();
    assert_eq!(report["runs"][0]["force_blocking"], true);
    assert_eq!(report["variables"]["POLYQUEUE_BACKEND"], "cuda");
}

fn filters_choose_by_part_or_by_whole_name() {
    let list = |filters: &str| {
        Run::new(&format!("conform --list {filters}"))
            .gives(0, &[])
            .text
    };
    assert_eq!(list("sample::pass"), "sample::passes\nsample::passes_too\n");
    assert_eq!(list("sample::passes"), "sample::passes\n");
    assert_eq!(list("sample::pass --skip _too"), "sample::passes\n");
    assert!(list("--skip sample::").lines().count() >= 200);
}

fn misuse_exits_with_2_and_names_the_mistake() {
    let mistakes = [
        ("conform no-such-case", "no-such-case"),
        ("conform --backend metal", "level-zero"),
        ("conform --json r --junit r", "the same file"),
        ("conform --repeat 0", "--repeat"),
        ("conform --all --device 0", "--all"),
        ("conform --json absent/r.json", "absent/r.json"),
        ("conform --expect absent.toml", "absent.toml"),
        (
            "conform --expect known.toml",
            "known.toml:3: there is no case",
        ),
        ("confrom", "conform"),
    ];
    for (line, part) in mistakes {
        Run::with(line, &[], &known("sample::typo")).gives(2, &[part]);
    }
    for line in ["conform", "devices"] {
        Run::with(line, &[("POLYQUEUE_TIMEOUT", "soon")], "").gives(2, &["POLYQUEUE_TIMEOUT"]);
    }
}

fn devices_shows_the_default_and_each_remedy() {
    Run::new("devices").gives(0, &["host 0", "[default]", "POLYQUEUE_HIP_LIBRARY"]);
    let inventory: Value = serde_json::from_str(&Run::new("devices --json").text).unwrap();
    assert_eq!(
        (&inventory["format_version"], &inventory["default"]),
        (&json!(1), &json!(0))
    );
    assert_eq!(inventory["devices"][0]["backend"], "host");
    assert_eq!(inventory["missing"].as_array().unwrap().len(), 4);
    Run::with("devices", &[("POLYQUEUE_BACKEND", "hip")], "").gives(0, &["no default device"]);
    Run::new("--version").gives(0, &[env!("CARGO_PKG_VERSION")]);
}

macro_rules! trials {
    ($($test:ident,)*) => {
        vec![$(Trial::test(stringify!($test), || {
            $test();
            Ok(())
        })),*]
    };
}

fn main() -> ExitCode {
    if std::env::var_os(AS_COMMAND).is_some() {
        return polyqueue_conformance::main();
    }
    let trials = trials![
        passes_and_skips_exit_with_0_and_print_no_escape_codes,
        a_crash_is_one_result_and_later_cases_run,
        a_hang_is_one_result_with_its_wait_chain,
        a_time_out_is_a_failure_with_its_wait_chain_and_line,
        a_crash_at_exit_is_a_result_too,
        repeats_count_the_seed_up_and_can_stop_at_a_failure,
        cases_share_a_process_unless_isolated,
        a_known_failure_runs_and_is_excused,
        an_unexpected_pass_fails,
        junit_is_well_formed_whatever_a_case_prints,
        no_device_is_a_visible_skip_unless_one_is_required,
        all_tests_each_device_and_shows_each_missing_backend,
        variables_choose_and_flags_win_over_them,
        filters_choose_by_part_or_by_whole_name,
        misuse_exits_with_2_and_names_the_mistake,
        devices_shows_the_default_and_each_remedy,
    ];
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}
