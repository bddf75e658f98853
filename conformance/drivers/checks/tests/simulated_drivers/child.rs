//! Runs a scenario through the `run` script.

use std::io::Read;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::sync::{Once, mpsc};
use std::time::Duration;

pub const HIP: &str = "hip";
pub const LEVEL_ZERO: &str = "level-zero";
pub const OPENCL: &str = "opencl";

const RUN: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../run");

/// A scenario that is about to run.
pub struct Child {
    command: Command,
    title: String,
    deadline: Duration,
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
    let is_ours = |name: &str| name.starts_with("POLYQUEUE_") && name != "POLYQUEUE_RUNTIMES";
    for (name, _) in std::env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_ours)) {
        command.env_remove(name);
    }
    command.env("POLYQUEUE_SIMULATED_BUILT", "1");
    Child {
        command,
        title: format!("{name} on simulated {driver} with `{switches}`"),
        deadline: Duration::from_secs(180),
    }
}

impl Child {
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
        let bytes = ended.recv_timeout(self.deadline).unwrap_or_else(|_| {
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
