//! Loading a driver's shared library.

use std::error::Error as _;
use std::ffi::{CString, OsString, c_char, c_void};

use crate::{Error, ErrorKind, Result};

/// A shared library. It is never unloaded, because drivers leave threads and exit handlers behind.
#[derive(Clone)]
pub struct Library {
    inner: &'static libloading::Library,
    path: String,
    lookup: Option<Lookup>,
}

/// Gives the function of this name, or null.
pub type Lookup = unsafe extern "C" fn(*const c_char) -> *mut c_void;

impl Library {
    /// Loads the path in the environment's `variable`, or else the first of `names` that loads.
    pub fn open(variable: &str, names: &[&str]) -> Result<Self> {
        let chosen: Option<OsString> = std::env::var_os(variable).filter(|path| !path.is_empty());
        let candidates: Vec<OsString> = match &chosen {
            Some(path) => vec![path.clone()],
            None => names.iter().map(OsString::from).collect(),
        };
        let mut failures: Vec<(String, String)> = Vec::new();
        for candidate in candidates {
            let path = candidate.to_string_lossy().into_owned();
            // SAFETY: a driver's initialisers are trusted, as they are when a program links to it.
            match unsafe { libloading::Library::new(&candidate) } {
                Ok(library) => {
                    log::debug!("loaded {path}");
                    let inner = Box::leak(Box::new(library));
                    let lookup = None;
                    return Ok(Self {
                        inner,
                        path,
                        lookup,
                    });
                }
                Err(error) => {
                    let cause: String = error.source().unwrap_or(&error).to_string();
                    failures.push((cause.replace(&format!("{path}: "), ""), path));
                }
            }
        }
        let describe = |alike: &[(String, String)]| {
            let paths: Vec<&str> = alike.iter().map(|(_, path)| path.as_str()).collect();
            format!("cannot load {} ({})", paths.join(", "), alike[0].0)
        };
        let causes: Vec<String> = failures.chunk_by(|a, b| a.0 == b.0).map(describe).collect();
        let remedy = match chosen {
            Some(_) => format!("correct or unset {variable}"),
            None => format!("install it, or set {variable} to its path"),
        };
        let message = format!("{}; {remedy}", causes.join("; "));
        Err(Error::new(ErrorKind::NoDevice, message))
    }

    /// The same library, for one that hands out its functions instead of exporting them.
    #[must_use]
    pub fn looking_up_with(self, lookup: Lookup) -> Self {
        let lookup = Some(lookup);
        Self { lookup, ..self }
    }

    /// The name or path that loaded.
    pub fn path(&self) -> &str {
        &self.path
    }

    /// A function that older drivers lack.
    ///
    /// # Safety
    /// `F` is the function pointer type of the symbol.
    pub unsafe fn optional<F: Copy>(&self, name: &str) -> Option<F> {
        if let Some(lookup) = self.lookup {
            // SAFETY: the name ends in a NUL, and the caller vouches for the type.
            return unsafe {
                let function = lookup(CString::new(name).ok()?.as_ptr());
                (!function.is_null()).then(|| std::mem::transmute_copy(&function))
            };
        }
        // SAFETY: the caller vouches for the type, and the library is never unloaded.
        unsafe { self.inner.get::<F>(name) }.ok().map(|f| *f)
    }

    /// A function that the backend cannot work without.
    ///
    /// # Safety
    /// `F` is the function pointer type of the symbol.
    pub unsafe fn required<F: Copy>(&self, name: &str) -> Result<F> {
        // SAFETY: the caller's promise is the same.
        unsafe { self.optional(name) }.ok_or_else(|| {
            let message = format!("{} lacks {name}; update the driver", self.path);
            Error::new(ErrorKind::NoDevice, message)
        })
    }
}
