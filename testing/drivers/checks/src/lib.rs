//! Scenarios for the simulated drivers. The tests run each in a process of its own.
#![cfg(all(target_os = "linux", target_env = "gnu", target_pointer_width = "64"))]

mod public;
mod raw;

/// A name, and what to run. A panic is a failure.
pub type Scenario = (&'static str, fn());

/// Lists functions as scenarios of the same names.
macro_rules! scenarios {
    ($($function:ident),* $(,)?) => {
        pub const SCENARIOS: &[$crate::Scenario] =
            &[$((stringify!($function), || $crate::public::Ending::check($function()))),*];
    };
}
use scenarios;

/// Every scenario.
pub fn all() -> impl Iterator<Item = &'static Scenario> {
    public::ALL.iter().chain(raw::ALL).copied().flatten()
}

/// Whether the test expects something never to happen, so that there is no point in waiting long.
fn expects_fault() -> bool {
    std::env::var_os("SCENARIO_EXPECTS_FAULT").is_some()
}
