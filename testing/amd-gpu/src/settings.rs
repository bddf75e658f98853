//! What the `run` script passes.

use std::env;
use std::path::PathBuf;
use std::sync::LazyLock;

use crate::report::stop;

pub struct Settings {
    pub devices: u32,
    /// Bytes of each device.
    pub memory: u64,
    /// Whether the program's kernels run.
    pub executes: bool,
    /// Whether the runtime's copies and fills have any effect.
    pub transfers: bool,
    pub trace: bool,
    /// A folder that the script removes afterwards.
    pub folder: PathBuf,
}

pub static SETTINGS: LazyLock<Settings> = LazyLock::new(|| {
    let mut settings = Settings {
        devices: 2,
        memory: 4 << 30,
        executes: true,
        transfers: true,
        trace: false,
        folder: env::var_os("POLYQUEUE_SIMULATED_FOLDER")
            .unwrap_or_else(|| stop("start the program with testing/amd-gpu/run"))
            .into(),
    };
    let switches = env::var("POLYQUEUE_SIMULATE").unwrap_or_default();
    for switch in switches.split_terminator(',') {
        let (name, value) = switch.split_once('=').unwrap_or((switch, ""));
        match (name, value.parse::<u32>()) {
            ("devices", Ok(count @ 1..=8)) => settings.devices = count,
            ("memory-gib", Ok(size @ 1..)) => settings.memory = u64::from(size) << 30,
            _ if switch == "no-execution" => settings.executes = false,
            _ if switch == "no-transfers" => settings.transfers = false,
            _ if switch == "trace" => settings.trace = true,
            _ => stop(format_args!("there is no switch {switch:?}")),
        }
    }
    settings
});
