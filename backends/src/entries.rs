//! From a kernel's name to its symbol in a driver's module.

use std::ffi::CString;

use polyqueue_frontend::{Signature, entry_name};

use crate::Source;

/// The kernels of a portable program. Native code declares none, and its names are its symbols.
pub(crate) struct Entries(Option<Vec<Signature>>);

impl Entries {
    pub fn of(source: &Source<'_>) -> Self {
        Self(match source {
            Source::Portable { unit, .. } => Some(unit.kernels().to_vec()),
            Source::Native { .. } => None,
        })
    }

    #[cfg(any(feature = "hip", feature = "cuda"))]
    pub fn declared(&self) -> &[Signature] {
        self.0.as_deref().unwrap_or_default()
    }

    /// The symbol to ask the driver for, and the signature of a portable kernel.
    pub fn find(&self, name: &str) -> Option<(CString, Option<&Signature>)> {
        let (symbol, signature) = match &self.0 {
            Some(all) => (entry_name(name), Some(all.iter().find(|k| k.name == name)?)),
            None => (name.to_owned(), None),
        };
        Some((CString::new(symbol).ok()?, signature))
    }
}
