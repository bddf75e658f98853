//! Runs an example in a folder of its own, with a deadline.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use tempfile::TempDir;

const DEADLINE: Duration = Duration::from_secs(300);

/// The working folder of one test.
pub struct Folder(TempDir);

#[derive(Debug)]
pub struct Outcome {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Folder {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// The path of a file in this folder, whose parent exists.
    pub fn path(&self, name: &str) -> PathBuf {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        path
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.path(name), contents).unwrap();
    }

    pub fn run(&self, example: &str, args: &[&str]) -> Outcome {
        self.run_with(example, args, &[])
    }

    pub fn run_with(&self, example: &str, args: &[&str], variables: &[(&str, &str)]) -> Outcome {
        let mut command = Command::new(executable(example));
        if std::env::var_os("POLYQUEUE_BACKEND").is_none() {
            command.env("POLYQUEUE_BACKEND", "host");
            command.env("CXX", "no-such-compiler");
        }
        let logs = Folder::new();
        let mut child = command
            .args(args)
            .envs(variables.iter().copied())
            .current_dir(self.0.path())
            .stdout(File::create(logs.path("stdout")).unwrap())
            .stderr(File::create(logs.path("stderr")).unwrap())
            .spawn()
            .unwrap();
        let start = Instant::now();
        while child.try_wait().unwrap().is_none() && start.elapsed() < DEADLINE {
            std::thread::sleep(Duration::from_millis(10));
        }
        child.kill().ok();
        Outcome {
            code: child.wait().unwrap().code(),
            stdout: fs::read_to_string(logs.path("stdout")).unwrap(),
            stderr: fs::read_to_string(logs.path("stderr")).unwrap(),
        }
    }
}

impl Outcome {
    #[track_caller]
    pub fn exits_with(&self, code: i32) -> &Self {
        assert_eq!(self.code, Some(code), "{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn prints(&self, text: &str) -> &Self {
        assert!(self.stdout.contains(text), "no {text:?} in {self:#?}");
        self
    }

    #[track_caller]
    pub fn complains(&self, text: &str) -> &Self {
        assert!(self.stderr.contains(text), "no {text:?} in {self:#?}");
        self
    }
}

/// Cargo tells tests where binaries are, but not examples. They lie beside the tests' folder.
fn executable(example: &str) -> PathBuf {
    let test = std::env::current_exe().unwrap();
    let path = (test.parent().and_then(Path::parent).unwrap())
        .join("examples")
        .join(example)
        .with_extension(std::env::consts::EXE_EXTENSION);
    assert!(path.exists(), "run `cargo build --examples` first");
    path
}
