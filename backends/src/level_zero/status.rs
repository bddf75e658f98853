//! Level Zero's answers as `Result`s.

use std::ptr::null_mut;

use super::types::ze_result_t;
use crate::table::Called;
use crate::{Error, ErrorKind, Result};

/// What a call returned.
pub(super) type Status = Called<ze_result_t>;

macro_rules! results {
    ($($name:ident = $value:literal => $kind:ident;)*) => {
        $(pub(super) const $name: u32 = $value;)*

        fn classify(code: u32) -> (&'static str, ErrorKind) {
            match code {
                $($name => (stringify!($name), ErrorKind::$kind),)*
                _ => ("an unknown result", ErrorKind::Driver),
            }
        }
    };
}

pub(super) const ZE_RESULT_SUCCESS: u32 = 0;

results! {
    ZE_RESULT_NOT_READY = 1 => Driver;
    ZE_RESULT_ERROR_DEVICE_LOST = 0x7000_0001 => DeviceLost;
    ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY = 0x7000_0002 => OutOfMemory;
    ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY = 0x7000_0003 => OutOfMemory;
    ZE_RESULT_ERROR_MODULE_BUILD_FAILURE = 0x7000_0004 => Build;
    ZE_RESULT_ERROR_MODULE_LINK_FAILURE = 0x7000_0005 => Build;
    ZE_RESULT_ERROR_DEVICE_REQUIRES_RESET = 0x7000_0006 => DeviceLost;
    ZE_RESULT_ERROR_DEVICE_IN_LOW_POWER_STATE = 0x7000_0007 => Driver;
    ZE_RESULT_ERROR_INSUFFICIENT_PERMISSIONS = 0x7001_0000 => Driver;
    ZE_RESULT_ERROR_NOT_AVAILABLE = 0x7001_0001 => Driver;
    ZE_RESULT_ERROR_DEPENDENCY_UNAVAILABLE = 0x7002_0000 => Unsupported;
    ZE_RESULT_ERROR_UNINITIALIZED = 0x7800_0001 => Driver;
    ZE_RESULT_ERROR_UNSUPPORTED_VERSION = 0x7800_0002 => Unsupported;
    ZE_RESULT_ERROR_UNSUPPORTED_FEATURE = 0x7800_0003 => Unsupported;
    ZE_RESULT_ERROR_INVALID_ARGUMENT = 0x7800_0004 => Driver;
    ZE_RESULT_ERROR_INVALID_NULL_HANDLE = 0x7800_0005 => Driver;
    ZE_RESULT_ERROR_HANDLE_OBJECT_IN_USE = 0x7800_0006 => Driver;
    ZE_RESULT_ERROR_INVALID_NULL_POINTER = 0x7800_0007 => Driver;
    ZE_RESULT_ERROR_INVALID_SIZE = 0x7800_0008 => Driver;
    ZE_RESULT_ERROR_UNSUPPORTED_SIZE = 0x7800_0009 => OutOfMemory;
    ZE_RESULT_ERROR_UNSUPPORTED_ALIGNMENT = 0x7800_000a => Driver;
    ZE_RESULT_ERROR_INVALID_SYNCHRONIZATION_OBJECT = 0x7800_000b => Driver;
    ZE_RESULT_ERROR_INVALID_ENUMERATION = 0x7800_000c => Unsupported;
    ZE_RESULT_ERROR_UNSUPPORTED_ENUMERATION = 0x7800_000d => Unsupported;
    ZE_RESULT_ERROR_INVALID_NATIVE_BINARY = 0x7800_000f => Build;
    ZE_RESULT_ERROR_INVALID_KERNEL_NAME = 0x7800_0011 => Driver;
    ZE_RESULT_ERROR_INVALID_GROUP_SIZE_DIMENSION = 0x7800_0013 => Driver;
    ZE_RESULT_ERROR_INVALID_GLOBAL_WIDTH_DIMENSION = 0x7800_0014 => Driver;
    ZE_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_INDEX = 0x7800_0015 => Driver;
    ZE_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_SIZE = 0x7800_0016 => Driver;
    ZE_RESULT_ERROR_INVALID_MODULE_UNLINKED = 0x7800_0018 => Build;
    ZE_RESULT_ERROR_OVERLAPPING_REGIONS = 0x7800_001a => Driver;
    ZE_RESULT_ERROR_UNKNOWN = 0x7fff_fffe => Driver;
}

impl Status {
    pub(super) fn code(self) -> u32 {
        self.value.0
    }

    #[inline]
    pub(super) fn check(self) -> Result<()> {
        match self.code() {
            ZE_RESULT_SUCCESS => Ok(()),
            _ => Err(self.error()),
        }
    }

    /// The answer to a wait, for which "not ready" is no failure.
    #[inline]
    pub(super) fn is_ready(self) -> Result<bool> {
        match self.code() {
            ZE_RESULT_NOT_READY => Ok(false),
            _ => self.check().map(|()| true),
        }
    }

    /// Whether the driver lacks the function. Older loaders say so with `UNINITIALIZED`.
    pub(super) fn is_missing(self) -> bool {
        matches!(
            self.code(),
            ZE_RESULT_ERROR_UNSUPPORTED_FEATURE
                | ZE_RESULT_ERROR_UNSUPPORTED_VERSION
                | ZE_RESULT_ERROR_UNINITIALIZED
        )
    }

    /// For a call that only helps, so that a driver may lack it.
    pub(super) fn check_if_present(self) -> Result<()> {
        if self.is_missing() {
            Ok(())
        } else {
            self.check()
        }
    }

    /// For a release, whose failure nobody can act on.
    pub(super) fn log(self) {
        self.check().unwrap_or_else(|error| log::warn!("{error}"));
    }

    #[cold]
    fn error(self) -> Error {
        let (function, code) = (self.function, self.code());
        let (name, kind) = classify(code);
        Error::new(kind, format!("{function} failed with {name} ({code:#x})"))
    }
}

/// Calls a function that answers through a pointer.
pub(super) fn ask<T: Default>(call: impl FnOnce(*mut T) -> Status) -> Result<T> {
    let mut answer = T::default();
    call(&raw mut answer).check().map(|()| answer)
}

/// Calls a function for the length of a list, and again for the list.
pub(super) fn ask_list<N, T>(call: impl Fn(*mut N, *mut T) -> Status) -> Result<Vec<T>>
where
    N: Copy + Default + TryInto<usize>,
    T: Clone + Default,
{
    let mut count = ask(|count| call(count, null_mut()))?;
    let mut list = vec![T::default(); count.try_into().unwrap_or(0)];
    if !list.is_empty() {
        call(&raw mut count, list.as_mut_ptr()).check()?;
        list.truncate(count.try_into().unwrap_or(0));
    }
    Ok(list)
}
