//! Skipping a case that lacks what it needs.

use polyqueue::ErrorKind;

use super::case::skip;
use super::{Context, Outcome};

impl Context {
    /// Turns `Unsupported`, such as a missing C++ compiler, into a skip with the same text.
    #[track_caller]
    pub fn supported<T>(&self, result: polyqueue::Result<T>) -> Outcome<T> {
        match result {
            Err(error) if error.kind() == ErrorKind::Unsupported => skip(error.to_string()),
            other => Ok(other?),
        }
    }

    /// Skips the case unless the device has the capability of that name.
    pub fn require(&self, present: bool, capability: &str) -> Outcome {
        if present {
            return Ok(());
        }
        skip(format!("the device lacks {capability}"))
    }

    /// Skips the case unless the device has timestamps.
    pub fn require_profiling(&self) -> Outcome {
        self.require(self.device()?.info().profiling(), "profiling")
    }

    /// Skips the case unless the device has `double`.
    pub fn require_double(&self) -> Outcome {
        self.require(self.device()?.info().double(), "double")
    }

    /// Skips, under forced blocking, a case whose point is that `call` does not block.
    pub fn require_nonblocking(&self, call: &str) -> Outcome {
        if self.blocking() {
            return skip(format!(
                "checks that {call} does not block, and blocking is forced"
            ));
        }
        Ok(())
    }

    /// Skips, where `POLYQUEUE_CHECK` is on, a case that counts `what` exactly.
    pub fn require_unchecked(&self, what: &str) -> Outcome {
        let switch = std::env::var("POLYQUEUE_CHECK").unwrap_or_default();
        match switch.trim().to_lowercase().as_str() {
            "1" | "on" | "true" | "yes" => {
                skip(format!("counts {what}, to which POLYQUEUE_CHECK adds"))
            }
            _ => Ok(()),
        }
    }

    /// Skips the case, for the reason `why`, unless `variable` is 1.
    pub fn require_consent(&self, variable: &str, why: &str) -> Outcome {
        match std::env::var(variable).as_deref() {
            Ok("1") => Ok(()),
            _ => skip(format!("{why}; set {variable}=1 to run it")),
        }
    }
}
