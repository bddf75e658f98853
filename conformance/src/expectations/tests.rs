use super::*;
use crate::harness::all_cases;

const CASE: &str = "queues::a_new_queue_is_idle";

fn parse(text: &str) -> Result<Expectations, String> {
    let mut expectations = Expectations::default();
    expectations.add("mine.toml", text, &all_cases())?;
    Ok(expectations)
}

/// A file whose one entry has `fields` from line 5 on.
fn file_with(fields: &str) -> String {
    format!("version = 1\n[[failure]]\ncase = '{CASE}'\nreason = 'seen'\n{fields}")
}

fn judged(fields: &str, status: Status) -> Status {
    let device = DeviceReport {
        backend: "opencl".to_owned(),
        vendor: "Mesa/X.org".to_owned(),
        name: "llvmpipe (LLVM 15.0.6, 256 bits)".to_owned(),
        driver: "rusticl 22.3.6".to_owned(),
        ..DeviceReport::default()
    };
    let mut result = CaseResult::passed(CASE, 1);
    result.end(status, "element 3 is wrong".to_owned());
    let expectations = parse(&file_with(fields)).unwrap();
    expectations.judge(&device, false, &mut result);
    result.status
}

#[test]
fn the_shipped_files_are_valid() {
    Expectations::load(&[] as &[&Path], &all_cases()).unwrap();
}

#[test]
fn an_entry_excuses_a_failure_where_every_field_matches() {
    let matching = [
        "",
        "backend = 'CL'",
        "vendor = 'mesa'\ndevice = 'LLVMPIPE'\ndriver = 'rusticl 22.3'",
        "force_blocking = false",
        "message = 'is wrong'",
    ];
    for fields in matching {
        assert_eq!(judged(fields, Status::Failed), Status::ExpectedFailure);
    }
    let other = [
        "backend = 'hip'",
        "vendor = 'AMD'",
        "vendor = 'mesa'\ndevice = 'Mali'",
        "driver = 'rusticl 2'",
        "driver = '2.3.6'",
        "force_blocking = true",
        "message = 'timed out'",
    ];
    for fields in other {
        assert_eq!(judged(fields, Status::Failed), Status::Failed, "{fields}");
    }
}

#[test]
fn an_entry_fails_a_pass_and_leaves_a_skip() {
    assert_eq!(judged("", Status::Passed), Status::UnexpectedPass);
    assert_eq!(judged("vendor = 'AMD'", Status::Passed), Status::Passed);
    assert_eq!(judged("", Status::Skipped), Status::Skipped);
    assert_eq!(judged("", Status::Hung), Status::ExpectedFailure);
}

#[test]
fn a_mistake_is_reported_with_its_line() {
    let mistakes = [
        (String::new(), "1: begin with `version = 1`"),
        ("\nversion = 2\nnew = 1".into(), "2: this polyqueue reads"),
        (file_with("vendr = 'AMD'"), "5: unknown field `vendr`"),
        (file_with("driver = 22.3"), "5: invalid type"),
        (file_with("device = 'Mali"), "5: "),
        (file_with("backend = 'metal'"), "5: "),
        (file_with("").replace("idle", "idel"), "3: there is no case"),
        (file_with("").replace("seen", " "), "4: say why"),
        (file_with("[[failure]]\ncase = ''"), "5: missing field"),
    ];
    for (text, start) in mistakes {
        let message = parse(&text).unwrap_err();
        let start = format!("mine.toml:{start}");
        assert!(message.starts_with(&start), "{text}\ngave: {message}");
    }
}

#[test]
fn a_file_saved_on_windows_is_read() {
    let text = format!("\u{feff}{}", file_with("").replace('\n', "\r\n"));
    assert_eq!(parse(&text).unwrap().0.len(), 1);
}
