//! The system's C++ compiler, and the shared libraries that it makes.

use std::env::{self, consts};
use std::error::Error as _;
use std::ffi::OsString;
use std::path::Path;
use std::process::{Command, Stdio};
use std::{fs, io};

use polyqueue_frontend::{HOST_FLAGS, HostEntry};
use tempfile::TempDir;

use super::machine::processor;
use super::process::{self, Ended};
use crate::{Error, ErrorKind, Result};

/// Not `-ffast-math`, with which loading the library makes the thread flush subnormal numbers.
const FAST_MATH: [&str; 5] = [
    "-fassociative-math",
    "-ffinite-math-only",
    "-ffp-contract=fast",
    "-fno-signed-zeros",
    "-freciprocal-math",
];

const USUAL_NAMES: [&str; 3] = ["c++", "g++", "clang++"];

/// A compiler that has answered `--version`.
pub struct Compiler {
    /// The program, and the arguments that `CXX` gave it.
    words: Vec<OsString>,
    version: String,
}

impl Compiler {
    /// The one that `CXX` names, or else the first of the usual ones.
    pub fn find() -> Result<Self> {
        let problem = match env::var_os("CXX").filter(|value| !value.is_empty()) {
            Some(value) => match Self::ask(command_words(&value)) {
                Ok(compiler) => return Ok(compiler),
                Err(cause) => format!(
                    "the C++ compiler CXX={} does not run ({cause}); correct or unset CXX",
                    value.display()
                ),
            },
            None => match USUAL_NAMES
                .iter()
                .find_map(|name| Self::ask(vec![name.into()]).ok())
            {
                Some(compiler) => return Ok(compiler),
                None => format!(
                    "there is no C++ compiler (tried {}); install g++ or clang++, or set CXX",
                    USUAL_NAMES.join(", ")
                ),
            },
        };
        Err(Error::new(ErrorKind::Unsupported, problem))
    }

    fn ask(words: Vec<OsString>) -> io::Result<Self> {
        let mut command = command(&words);
        let Ended { text, status } = process::run(command.arg("--version").stdout(Stdio::piped()))?;
        match status {
            Some(status) if !status.success() => Err(io::Error::other(status.to_string())),
            None if text.is_empty() => Err(io::Error::other("it names no version")),
            _ => Ok(Self {
                words,
                version: text,
            }),
        }
    }

    /// The processor is part of it: its features are compiled in, and home folders are shared.
    pub fn identity(&self) -> String {
        let features = ["model name", "flags", "Features"].map(processor);
        let windows_model = env::var_os("PROCESSOR_IDENTIFIER");
        let target = (consts::OS, consts::ARCH, features, windows_model);
        format!("{:?}", (&self.words, &self.version, flags(), target))
    }

    /// Turns C++ into a shared library.
    pub fn compile(&self, source: &str, fast_math: bool) -> Result<Vec<u8>> {
        let folder = private_folder()?;
        let input = folder.path().join("kernels.cpp");
        let output = input.with_extension(consts::DLL_EXTENSION);
        fs::write(&input, source).map_err(unusable_folder)?;
        let mut command = command(&self.words);
        command.arg(&input).arg("-o").arg(&output).args(flags());
        if fast_math {
            command.args(FAST_MATH);
        }
        log::debug!("running {command:?}");
        let name = self.words[0].display();
        process::allow_children(&mut command);
        let run = process::run(command.stderr(Stdio::piped())).map_err(|cause| {
            let message = format!("the C++ compiler {name} does not run ({cause})");
            Error::new(ErrorKind::Unsupported, message)
        })?;
        // A compiler that fails leaves no library.
        if !run.status.map_or_else(|| output.exists(), |s| s.success()) {
            let status = run.status.map(|s| format!(" ({s})")).unwrap_or_default();
            let message = format!("{name} failed{status}:\n{}", run.text.trim_end());
            return Err(Error::new(ErrorKind::Build, message));
        }
        fs::read(&output).map_err(|cause| {
            let message = format!("{name} wrote no library ({cause}); set CXX to g++ or clang++");
            Error::new(ErrorKind::Unsupported, message)
        })
    }
}

/// `CXX` is a path, which may hold spaces, or a command line such as `ccache g++`.
fn command_words(value: &OsString) -> Vec<OsString> {
    match value.to_str() {
        Some(line) if !line.trim().is_empty() && !Path::new(line).is_file() => {
            line.split_whitespace().map(OsString::from).collect()
        }
        _ => vec![value.clone()],
    }
}

fn command(words: &[OsString]) -> Command {
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]).stdin(Stdio::null());
    command.stdout(Stdio::null()).stderr(Stdio::null());
    command
}

fn flags() -> Vec<&'static str> {
    // Under valgrind the compiler sees the real processor, and this process a lesser one.
    #[cfg(target_arch = "x86_64")]
    if !is_x86_feature_detected!("avx512f") {
        return [HOST_FLAGS, &["-mno-avx512f"]].concat();
    }
    HOST_FLAGS.to_vec()
}

/// A folder in which no other user can swap the code that is about to be loaded.
fn private_folder() -> Result<TempDir> {
    let mut builder = tempfile::Builder::new();
    builder.prefix("polyqueue-");
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    builder.tempdir().map_err(unusable_folder)
}

fn unusable_folder(cause: io::Error) -> Error {
    let folder = env::temp_dir();
    let message = format!(
        "compiled kernels cannot be written to {} ({cause}); set TMPDIR to a writable folder",
        folder.display()
    );
    Error::new(ErrorKind::Unsupported, message)
}

/// A loaded library of kernels.
pub struct SharedObject {
    library: libloading::Library,
    bytes: Vec<u8>,
    /// Windows cannot delete a library until it is unloaded, which the order of fields sees to.
    _folder: Option<TempDir>,
}

impl SharedObject {
    pub fn load(bytes: &[u8]) -> Result<Self> {
        let folder = private_folder()?;
        let path = folder.path().join("kernels");
        let path = path.with_extension(consts::DLL_EXTENSION);
        fs::write(&path, bytes).map_err(unusable_folder)?;
        // SAFETY: the library was compiled from the front end's output, which has no initialisers.
        let library = unsafe { libloading::Library::new(&path) }.map_err(|error| {
            let cause = error.source().map_or(error.to_string(), |e| e.to_string());
            let message = format!(
                "the compiled kernels do not load ({cause}); \
                 CXX must build for this machine, and TMPDIR must allow running code"
            );
            Error::new(ErrorKind::Unsupported, message)
        })?;
        Ok(Self {
            library,
            bytes: bytes.to_vec(),
            _folder: cfg!(windows).then_some(folder),
        })
    }

    /// A kernel's function, which is valid while `self` lives.
    pub fn entry(&self, symbol: &str) -> Result<HostEntry> {
        // SAFETY: the front end gives each kernel's symbol this type.
        let entry = unsafe { self.library.get::<HostEntry>(symbol) };
        entry.map(|entry| *entry).map_err(|_| {
            let message = format!("the compiled kernels lack the symbol {symbol}");
            Error::new(ErrorKind::Build, message)
        })
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }
}
