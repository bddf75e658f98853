//! Runs a scenario through the `run` script.

use std::collections::BTreeSet;
use std::io::Read;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::sync::{Mutex, Once, mpsc};
use std::time::Duration;

pub const HIP: &str = "hip";
pub const LEVEL_ZERO: &str = "level-zero";
pub const OPENCL: &str = "opencl";
pub const DRIVERS: [&str; 3] = [HIP, LEVEL_ZERO, OPENCL];

const DEADLINE: Duration = Duration::from_secs(180);
const RUN: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../run");

/// A scenario that is about to run.
pub struct Child {
    command: Command,
    title: String,
}

/// How a scenario ended.
pub struct Outcome {
    /// `None` if it was killed at its deadline, or by a signal.
    pub status: Option<i32>,
    /// Both its streams.
    pub output: String,
    title: String,
}

pub fn scenario(driver: &str, switches: &str, name: &str) -> Child {
    static INSTALLED: Once = Once::new();
    INSTALLED.call_once(|| {
        let status = Command::new(RUN)
            .args([LEVEL_ZERO, "plain", "--", "true"])
            .status();
        assert!(
            status.unwrap().success(),
            "the simulated drivers do not build"
        );
    });
    let mut command = Command::new(RUN);
    command.args([driver, switches, "--", env!("CARGO_BIN_EXE_scenario"), name]);
    Child::new(
        command,
        format!("{name} on simulated {driver} with `{switches}`"),
    )
}

/// Runs a scenario under a release of AMD's real runtime, on the simulated GPU.
pub fn on_amd_gpu(release: &str, name: &str) -> Child {
    const RUN: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../amd-gpu/run");
    static INSTALLED: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    let mut installed = INSTALLED.lock().unwrap();
    if installed.insert(release.split(',').next().unwrap().into()) {
        let status = Command::new(RUN)
            .args([release, "--", "/bin/true"])
            .status();
        assert!(
            status.unwrap().success(),
            "HIP {release} does not install, or the simulated GPU does not build"
        );
    }
    let mut command = Command::new(RUN);
    command.args([release, "--", env!("CARGO_BIN_EXE_scenario"), name]);
    Child::new(command, format!("{name} under HIP {release}"))
}

/// Runs a scenario on the real rusticl.
pub fn on_rusticl(name: &str) -> Child {
    on_real("rusticl", name).env("RUSTICL_ENABLE", "llvmpipe")
}

/// Runs a scenario on one of the system's OpenCL drivers.
pub fn on_real(driver: &str, name: &str) -> Child {
    let mut command = Command::new(env!("CARGO_BIN_EXE_scenario"));
    command.arg(name);
    Child::new(command, format!("{name} on {driver}"))
        .env("POLYQUEUE_BACKEND", "opencl")
        .env("POLYQUEUE_CACHE", "off")
        .env(
            "OCL_ICD_VENDORS",
            &format!("/etc/OpenCL/vendors/{driver}.icd"),
        )
}

impl Child {
    fn new(mut command: Command, title: String) -> Self {
        let is_ours = |name: &str| name.starts_with("POLYQUEUE_") && name != "POLYQUEUE_RUNTIMES";
        for (name, _) in std::env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_ours))
        {
            command.env_remove(name);
        }
        command.env("POLYQUEUE_SIMULATED_BUILT", "1");
        Self { command, title }
    }

    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.command.env(name, value);
        self.title += &format!(", {name}={value}");
        self
    }

    pub fn run(mut self) -> Outcome {
        let (mut reader, writer) = std::io::pipe().unwrap();
        self.command.stdin(Stdio::null()).process_group(0);
        self.command
            .stdout(writer.try_clone().unwrap())
            .stderr(writer);
        let mut process = self.command.spawn().unwrap();
        drop(self.command);
        let (sender, ended) = mpsc::channel();
        std::thread::spawn(move || {
            let mut bytes = Vec::new();
            reader.read_to_end(&mut bytes).unwrap();
            sender.send(bytes)
        });
        let bytes = ended.recv_timeout(DEADLINE).unwrap_or_else(|_| {
            // SAFETY: the group is the child's own, and the child has not been waited for.
            unsafe { libc::killpg(process.id() as i32, libc::SIGKILL) };
            ended.recv().unwrap()
        });
        Outcome {
            status: process.wait().unwrap().code(),
            output: String::from_utf8_lossy(&bytes).into_owned(),
            title: self.title,
        }
    }

    #[track_caller]
    pub fn passes(self) -> Outcome {
        let outcome = self.run();
        assert_eq!(outcome.status, Some(0), "{outcome}");
        outcome
    }
}

impl Outcome {
    /// The entry points that were called, under the `trace` switch.
    pub fn calls(&self) -> impl Iterator<Item = &str> {
        self.output
            .lines()
            .filter_map(|line| line.strip_prefix("simulated call: "))
    }

    /// How many of those have a name that begins so.
    pub fn count(&self, start: &str) -> usize {
        self.calls().filter(|name| name.starts_with(start)).count()
    }

    #[track_caller]
    pub fn says(&self, text: &str) {
        assert!(self.output.contains(text), "no {text:?} from {self}");
    }
}

impl std::fmt::Display for Outcome {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            f,
            "{} (status {:?}):\n{}",
            self.title, self.status, self.output
        )
    }
}
