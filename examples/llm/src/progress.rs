//! The one look of a progress bar.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// Counts bytes on standard error, if that is a terminal, and goes when it is dropped.
pub fn bar(label: &str) -> ProgressBar {
    let style = ProgressStyle::with_template("{msg} {wide_bar} {bytes}/{total_bytes}");
    ProgressBar::no_length()
        .with_style(style.expect("the template is valid"))
        .with_message(label.to_owned())
        .with_finish(ProgressFinish::AndClear)
}
