//! The report for people. Colour and the progress line appear only on a terminal.

use std::collections::BTreeMap;
use std::io::IsTerminal;
use std::time::Instant;

use anstream::{eprint, println};
use anstyle::{AnsiColor, Style};

use super::{CaseResult, DeviceReport, Inventory, Missing, Run, Status};

const BOLD: Style = Style::new().bold();

/// Prints one device's results as they come.
pub struct Console {
    verbose: bool,
    progress: bool,
    total: usize,
    done: usize,
    start: Instant,
}

impl Console {
    /// Announces `total` results. Unless `verbose`, passes and skips appear only in the summary.
    pub fn begin(device: &DeviceReport, over: &[Missing], total: usize, verbose: bool) -> Self {
        for Missing { backend, reason } in over {
            println!("passed over {backend}: {reason}");
        }
        println!("{BOLD}{device}{BOLD:#}");
        let console = Self {
            verbose,
            progress: std::io::stderr().is_terminal(),
            total,
            done: 0,
            start: Instant::now(),
        };
        console.show_progress(&format!("0/{total}"));
        console
    }

    /// Prints a result, or only counts it.
    pub fn observe(&mut self, result: &CaseResult) {
        self.done += 1;
        self.show_progress("");
        if self.verbose || !matches!(result.status, Status::Passed | Status::Skipped) {
            Self::print(result);
        }
        let topic = result.name.split("::").next().unwrap_or_default();
        self.show_progress(&format!("{}/{} {topic}", self.done, self.total));
    }

    /// Prints a result with all that is known of it.
    pub fn print(result: &CaseResult) {
        let (style, words) = (style_of(result.status), result.status.words());
        let (name, seconds) = (&result.name, result.seconds);
        println!("{style}{words}{style:#} {name} ({seconds:.2} s)");
        let details = [
            ("", result.message.as_ref()),
            ("known failure: ", result.expectation.as_ref()),
            ("| ", result.status.is_failure().then_some(&result.output)),
            ("repeat with: ", result.repeat.as_ref()),
        ];
        for (prefix, text) in details {
            for line in text.iter().flat_map(|text| text.lines()) {
                println!("    {prefix}{line}");
            }
        }
    }

    /// Prints each reason for skipping, and the totals.
    pub fn end(self, run: &Run) {
        self.show_progress("");
        let mut skips: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
        for case in run.cases.iter().filter(|c| c.status == Status::Skipped) {
            let reason = case.message.as_deref().unwrap_or_default();
            skips.entry(reason).or_default().push(&case.name);
        }
        let style = style_of(Status::Skipped);
        for (reason, names) in skips {
            match names[..] {
                [name] => println!("{style}skipped{style:#} {name}: {reason}"),
                _ => println!("{style}skipped{style:#} {} cases: {reason}", names.len()),
            }
        }
        let counts = run.summary.iter().map(|(&status, count)| {
            let style = style_of(status);
            format!("{style}{count} {}{style:#}", status.words())
        });
        let counts = counts.collect::<Vec<_>>().join(", ");
        println!("{counts} in {:.1} s", self.start.elapsed().as_secs_f64());
    }

    fn show_progress(&self, text: &str) {
        if self.progress {
            eprint!("\r{text:40}\r");
        }
    }
}

fn style_of(status: Status) -> Style {
    match status {
        Status::Passed => AnsiColor::Green.on_default(),
        _ if status.is_failure() => AnsiColor::Red.on_default().bold(),
        _ => AnsiColor::Yellow.on_default(),
    }
}

/// Prints each device, and why each other backend has none.
pub fn print_inventory(inventory: &Inventory) {
    for (position, device) in inventory.devices.iter().enumerate() {
        let default = inventory.default == Some(position);
        let mark = if default { " [default]" } else { "" };
        println!("{BOLD}{device}{BOLD:#}{mark}");
        let (vendor, kind, units) = (&device.vendor, &device.kind, device.compute_units);
        println!("    {vendor}, {kind}, {units} compute units");
        let (memory, largest) = (size(device.memory), size(device.max_allocation));
        let shared = if device.shares_host_memory {
            ", shared with the host"
        } else {
            ""
        };
        println!("    memory {memory}{shared}, largest buffer {largest}");
        let (group, local) = (device.max_group_size, size(device.local_memory as u64));
        println!("    work-groups of up to {group} items, with {local} of local memory");
        let [double, profiling, signals] = [device.double, device.profiling, device.kernel_signals]
            .map(|present| if present { "yes" } else { "no" });
        println!("    double: {double}, profiling: {profiling}, kernel signals: {signals}");
        for (name, value) in [("UUID", &device.uuid), ("PCI address", &device.pci_address)] {
            if let Some(value) = value {
                println!("    {name} {value}");
            }
        }
        for other in inventory.devices.iter().filter(|d| device.is_also(d)) {
            println!("    the same hardware as {} {}", other.backend, other.index);
        }
    }
    let style = style_of(Status::Skipped);
    for Missing { backend, reason } in &inventory.missing {
        println!("{style}{backend}{style:#}: {reason}");
    }
    if let Some(reason) = &inventory.no_default {
        println!("{style}no default device{style:#}: {reason}");
    }
}

fn size(bytes: u64) -> String {
    let units = [("GiB", 1u64 << 30), ("MiB", 1 << 20), ("KiB", 1 << 10)];
    match units.into_iter().find(|&(_, scale)| bytes >= scale) {
        Some((unit, scale)) if bytes.is_multiple_of(scale) => format!("{} {unit}", bytes / scale),
        Some((unit, scale)) => format!("{:.1} {unit}", bytes as f64 / scale as f64),
        None => format!("{bytes} bytes"),
    }
}
