//! Level Zero's answers as `Result`s.

use std::ptr::null_mut;

use super::types::*;
use crate::table::Called;
use crate::{Error, Result};

/// What a call returned.
pub(super) type Status = Called<ze_result_t>;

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
