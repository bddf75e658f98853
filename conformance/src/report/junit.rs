//! The report as JUnit XML, for CI servers: a test suite per device.

use std::io::{self, Write};

use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};

use super::{CaseResult, Report, Run, Status};

/// Writes the whole document.
pub fn write_junit(report: &Report, to: impl Write) -> io::Result<()> {
    let mut xml = Writer::new_with_indent(to, b' ', 2);
    xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    xml.create_element("testsuites")
        .with_attribute(("name", "polyqueue"))
        .write_inner_content(|xml| {
            let mut runs = report.runs.iter();
            runs.try_for_each(|run| write_suite(xml, report, run))
        })?;
    xml.get_mut().write_all(b"\n")
}

/// The element that marks a result. JUnit has no expected failure, so that is shown as a skip.
fn element_of(status: Status) -> Option<&'static str> {
    match status {
        Status::Passed => None,
        Status::Skipped | Status::ExpectedFailure => Some("skipped"),
        Status::Failed | Status::UnexpectedPass => Some("failure"),
        Status::Hung | Status::Crashed => Some("error"),
    }
}

fn write_suite(xml: &mut Writer<impl Write>, report: &Report, run: &Run) -> io::Result<()> {
    let count = |element| {
        let marked = |case: &&CaseResult| element_of(case.status) == Some(element);
        run.cases.iter().filter(marked).count().to_string()
    };
    let seconds: f64 = run.cases.iter().map(|case| case.seconds).sum();
    let device = run.device.as_ref();
    let name = device.map_or("no device".to_owned(), |device| legal(&device.to_string()));
    let mut properties = vec![
        ("os", report.os.to_owned()),
        ("arch", report.arch.to_owned()),
        ("force_blocking", run.force_blocking.to_string()),
    ];
    if let Some(device) = device {
        properties.push(("vendor", legal(&device.vendor)));
        properties.push(("driver", legal(&device.driver)));
        properties.push(("simulated", device.simulated.to_string()));
    }
    xml.create_element("testsuite")
        .with_attributes([
            ("name", name.as_str()),
            ("tests", &run.cases.len().to_string()),
            ("failures", &count("failure")),
            ("errors", &count("error")),
            ("skipped", &count("skipped")),
            ("time", &format!("{seconds:.3}")),
        ])
        .write_inner_content(|xml| {
            xml.create_element("properties")
                .write_inner_content(|xml| {
                    for (name, value) in &properties {
                        let property = xml.create_element("property");
                        let attributes = [("name", *name), ("value", value)];
                        property.with_attributes(attributes).write_empty()?;
                    }
                    Ok(())
                })?;
            run.cases.iter().try_for_each(|case| write_case(xml, case))
        })?;
    Ok(())
}

fn write_case(xml: &mut Writer<impl Write>, case: &CaseResult) -> io::Result<()> {
    let (topic, name) = case.name.rsplit_once("::").unwrap_or(("", &case.name));
    let testcase = xml.create_element("testcase").with_attributes([
        ("classname", topic),
        ("name", name),
        ("time", &format!("{:.3}", case.seconds)),
    ]);
    let Some(element) = element_of(case.status) else {
        return testcase.write_empty().map(drop);
    };
    let parts = [&case.message, &case.expectation, &case.repeat];
    let parts: Vec<&str> = parts.into_iter().flatten().map(String::as_str).collect();
    let details = legal(&parts.join("\n"));
    let headline = details.lines().next().unwrap_or_default();
    testcase.write_inner_content(|xml| {
        xml.create_element(element)
            .with_attribute(("message", &*format!("{}: {headline}", case.status.words())))
            .write_text_content(BytesText::new(&details))?;
        if !case.output.is_empty() {
            xml.create_element("system-out")
                .write_text_content(BytesText::new(&legal(&case.output)))?;
        }
        Ok(())
    })?;
    Ok(())
}

/// Drivers print control characters, which XML cannot hold even when they are escaped.
fn legal(text: &str) -> String {
    let illegal =
        |c| matches!(c, '\0'..'\t' | '\x0b' | '\x0c' | '\x0e'..' ' | '\u{fffe}' | '\u{ffff}');
    text.replace(illegal, "\u{fffd}")
}
