//! The user's text in generated documentation.

/// A block that rustdoc shows as it is, and never runs, whatever is in it.
pub fn verbatim(text: &str) -> String {
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence: String = "`".repeat(longest_run.max(2) + 1);
    format!("{fence}text\n{text}\n{fence}")
}

#[test]
fn no_text_closes_its_block() {
    assert_eq!(verbatim("a"), "```text\na\n```");
    assert_eq!(verbatim("````\nb"), "`````text\n````\nb\n`````");
}
