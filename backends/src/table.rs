//! Tables of driver functions, each declared once, and helpers for calling them.
//!
//! The vendor checks compile the same declarations against the vendors' headers.

use std::time::Duration;

use crate::Result;

/// What a driver function returned, with its name for the error message.
#[must_use]
#[derive(Clone, Copy)]
pub(crate) struct Called<T> {
    /// A thin reference, so that the whole fits two registers.
    pub function: &'static &'static str,
    pub value: T,
}

/// Declares a struct with an unsafe method per driver function.
///
/// A function has one symbol for each vendor that shares the table, and `load` picks a column.
macro_rules! functions {
    ($(
        $(#[$doc:meta])*
        struct $table:ident {
            $($method:ident = $($symbol:ident)|+ ($($arg:ident: $ty:ty),* $(,)?) -> $ret:ty;)*
        }
    )*) => {$(
        $(#[$doc])*
        pub(super) struct $table {
            $($method: (&'static &'static str, unsafe extern "system" fn($($ty),*) -> $ret),)*
        }

        #[allow(clippy::too_many_arguments, reason = "the driver's own signatures")]
        impl $table {
            /// Finds every function of the table, or says which one the library lacks.
            pub(super) fn load(
                library: &$crate::library::Library,
                column: usize,
            ) -> $crate::Result<Self> {
                Ok(Self {$(
                    $method: {
                        let symbol = &[$(stringify!($symbol)),+][column];
                        // SAFETY: the declared signature is checked against the vendor's header.
                        (symbol, unsafe { library.required(symbol)? })
                    },
                )*})
            }

            $(
                #[inline]
                pub(super) unsafe fn $method(&self, $($arg: $ty),*) -> $crate::table::Called<$ret> {
                    let (function, pointer) = self.$method;
                    // SAFETY: the caller keeps the driver's rules for this function.
                    let value = unsafe { pointer($($arg),*) };
                    $crate::table::Called { function, value }
                }
            )*
        }
    )*};
}
pub(crate) use functions;

/// The text before the first NUL of a buffer that a driver filled, without surrounding blanks.
pub(crate) fn text(bytes: &[u8]) -> String {
    let text = bytes.split(|&byte| byte == 0).next().unwrap_or_default();
    String::from_utf8_lossy(text).trim().to_owned()
}

/// `Event::wait` for a driver that has no timed wait.
#[inline]
pub(crate) fn poll_twice(limit: Duration, poll: impl Fn() -> Result<bool>) -> Result<bool> {
    let done = poll()?;
    if done || limit.is_zero() {
        return Ok(done);
    }
    std::thread::sleep(limit);
    poll()
}
