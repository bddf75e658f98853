//! What the sides that call a driver directly have in common.

use std::ffi::c_void;

use super::side::Result;

pub type Handle = *mut c_void;

/// Declares a table of C functions under their own names.
macro_rules! table {
    ($table:ident { $($name:ident($($ty:ty),*) -> $ret:ty;)* }) => {
        #[allow(non_snake_case)]
        struct $table {
            $($name: unsafe extern "system" fn($($ty),*) -> $ret,)*
        }

        impl $table {
            /// Loads the library in the environment's `variable`, or else the first of `names`.
            fn load(variable: &str, names: &[&str]) -> Result<&'static Self> {
                let library = polyqueue_backends::library::Library::open(variable, names)?;
                // SAFETY: the signatures are those of the vendor's header.
                let table = unsafe { Self { $($name: library.required(stringify!($name))?,)* } };
                Ok(Box::leak(Box::new(table)))
            }
        }
    };
}
pub(crate) use table;

/// Calls a function of a table, and makes a `Result` of its status.
macro_rules! call {
    ($table:expr, $name:ident($($arg:expr),* $(,)?)) => {
        $crate::bench::raw::check(stringify!($name), ($table.$name)($($arg),*))
    };
}
pub(crate) use call;

pub fn check(function: &str, status: i32) -> Result<()> {
    match status {
        0 => Ok(()),
        _ => Err(format!("{function} failed with status {status}").into()),
    }
}

/// Whether a driver's NUL-ended name is `name`.
pub fn is_named(found: &[u8], name: &str) -> bool {
    let found = std::ffi::CStr::from_bytes_until_nul(found).unwrap_or_default();
    found.to_string_lossy().trim() == name
}

/// A driver's object or address, and how to free it.
pub struct Owner(pub Handle, pub Box<dyn Fn(Handle)>);

impl Drop for Owner {
    fn drop(&mut self) {
        (self.1)(self.0);
    }
}
