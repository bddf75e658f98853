//! Starting the command, and reading what it left.

use std::process::Command;

use serde_json::Value;

/// Makes this test program act as the command.
pub const AS_COMMAND: &str = "RUNNER_TEST_AS_COMMAND";

/// One run of the command, in a folder of its own, on a machine that seems to have no driver.
pub struct Run {
    code: i32,
    pub text: String,
    folder: tempfile::TempDir,
}

impl Run {
    pub fn new(line: &str) -> Self {
        Self::with(line, &[], "")
    }

    /// `known` is what the folder's `known.toml` holds.
    pub fn with(line: &str, variables: &[(&str, &str)], known: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("known.toml"), known).unwrap();
        let mut command = Command::new(std::env::current_exe().unwrap());
        for (name, _) in std::env::vars_os() {
            if name.to_string_lossy().starts_with("POLYQUEUE_") {
                command.env_remove(name);
            }
        }
        for driver in ["HIP", "CUDA", "LEVEL_ZERO", "OPENCL"] {
            command.env(format!("POLYQUEUE_{driver}_LIBRARY"), "libabsent.so");
        }
        command.env(AS_COMMAND, "1").envs(variables.iter().copied());
        command.env_remove("CLICOLOR_FORCE").current_dir(&folder);
        let output = command.args(line.split_whitespace()).output().unwrap();
        Self {
            code: output.status.code().unwrap(),
            text: String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned(),
            folder,
        }
    }

    #[track_caller]
    pub fn gives(self, code: i32, parts: &[&str]) -> Self {
        assert_eq!(self.code, code, "{}", self.text);
        for part in parts {
            assert!(self.text.contains(part), "no {part:?} in:\n{}", self.text);
        }
        self
    }

    pub fn file(&self, name: &str) -> String {
        std::fs::read_to_string(self.folder.path().join(name)).unwrap()
    }

    pub fn report(&self) -> Value {
        serde_json::from_str(&self.file("r.json")).unwrap()
    }

    /// One field of each result of the first device.
    pub fn column(&self, field: &str) -> Value {
        let report = self.report();
        let cases = report["runs"][0]["cases"].as_array().unwrap();
        cases.iter().map(|case| case[field].clone()).collect()
    }
}
