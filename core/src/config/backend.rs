//! The names of the backends.

use std::fmt;
use std::str::FromStr;

use polyqueue_backends::{Discovery, discover};

use crate::error::{Error, ErrorKind, Result};

/// A way to reach devices. It prints as `hip`, `cuda`, `level-zero`, `opencl` or `host`, and parses
/// from those and the usual other spellings, in any letter case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Backend {
    /// AMD's HIP runtime.
    Hip,
    /// NVIDIA's CUDA driver.
    Cuda,
    /// Intel's Level Zero.
    LevelZero,
    /// OpenCL 1.2 or later, of any vendor.
    OpenCl,
    /// The host's own cores, with no driver.
    Host,
}

struct Row {
    discover: fn() -> &'static Discovery,
    name: &'static str,
    title: &'static str,
    /// In lower case, with no separators.
    spellings: &'static [&'static str],
}

#[rustfmt::skip]
const ROWS: [Row; Backend::ALL.len()] = [
    Row { discover: discover::hip, name: "hip", title: "HIP", spellings: &["hip", "rocm"] },
    Row { discover: discover::cuda, name: "cuda", title: "CUDA", spellings: &["cuda", "cu"] },
    Row { discover: discover::level_zero, name: "level-zero", title: "Level Zero", spellings: &["levelzero", "level0", "l0", "ze"] },
    Row { discover: discover::opencl, name: "opencl", title: "OpenCL", spellings: &["opencl", "ocl", "cl"] },
    Row { discover: discover::host, name: "host", title: "host", spellings: &["host", "cpu"] },
];

impl Backend {
    /// Every backend, in order of preference.
    pub const ALL: &[Backend] = &[
        Self::Hip,
        Self::Cuda,
        Self::LevelZero,
        Self::OpenCl,
        Self::Host,
    ];

    pub(crate) fn discover(self) -> &'static Discovery {
        (ROWS[self as usize].discover)()
    }

    pub(crate) fn title(self) -> &'static str {
        ROWS[self as usize].title
    }
}

impl fmt::Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(ROWS[*self as usize].name)
    }
}

impl FromStr for Backend {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let is_separator = |c: char| c.is_whitespace() || c == '-' || c == '_';
        let spelling: String = text.replace(is_separator, "").to_lowercase();
        let named = |backend: &&Backend| ROWS[**backend as usize].spellings.contains(&&*spelling);
        Self::ALL.iter().find(named).copied().ok_or_else(|| {
            let choices = ROWS.map(|row| row.name).join(", ");
            let message = format!("{:?} is no backend; the choices are {choices}", text.trim());
            Error::new(ErrorKind::Config, message)
        })
    }
}
