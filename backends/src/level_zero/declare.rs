//! The macros in which `types` is written. The vendor checks read it through macros of their own.

macro_rules! handles {
    ($($name:ident)*) => {$(
        #[repr(transparent)]
        #[derive(Clone, Copy, Default)]
        pub struct $name(pub *mut std::ffi::c_void);
        // SAFETY: Level Zero ties no handle to a thread.
        unsafe impl Send for $name {}
        // SAFETY: sharing a handle only copies it; the calls that take one are unsafe.
        unsafe impl Sync for $name {}
    )*};
}

macro_rules! constants {
    ($($name:ident: $ty:ty = $value:literal;)*) => { $(pub const $name: $ty = $value;)* };
}

/// Declares the results other than success, each with the kind of error that it is.
macro_rules! results {
    ($($name:ident = $value:literal => $kind:ident;)*) => {
        #[repr(transparent)]
        #[derive(Clone, Copy)]
        pub struct ze_result_t(pub u32);

        $(pub const $name: u32 = $value;)*

        pub fn classify(code: u32) -> (&'static str, $crate::ErrorKind) {
            match code {
                $($name => (stringify!($name), $crate::ErrorKind::$kind),)*
                _ => ("an unknown result", $crate::ErrorKind::Driver),
            }
        }
    };
}

/// Declares C structs whose default is all zeros, but for the `stype` of those that have one.
macro_rules! structs {
    ($(
        struct $name:ident $(= $tag:ident($value:literal))? { $($field:ident: $ty:ty),* $(,)? }
    )*) => {$(
        $(pub const $tag: u32 = $value;)?

        #[repr(C)]
        #[derive(Clone, Copy)]
        pub struct $name { $(pub $field: $ty),* }

        impl Default for $name {
            fn default() -> Self {
                // SAFETY: every field is an integer, a raw pointer or made of integers.
                let zeros: Self = unsafe { std::mem::zeroed() };
                Self { $(stype: $tag,)? ..zeros }
            }
        }
    )*};
}

pub(super) use {constants, handles, results, structs};
