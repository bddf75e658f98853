//! Scenarios on polyqueue's public API. Unless one leaves work stuck on purpose, every driver handle
//! must be gone soon after it returns.

mod amd_runtime;
mod batches;
mod failures;
mod heap;
mod interop;
mod limits;
mod order;
mod output;
mod refusals;
mod rig;
mod setup;
mod spinning;
mod sweeps;

use crate::raw::Raw;

pub const ALL: &[&[crate::Scenario]] = &[
    amd_runtime::SCENARIOS,
    batches::SCENARIOS,
    failures::SCENARIOS,
    heap::SCENARIOS,
    interop::SCENARIOS,
    limits::SCENARIOS,
    order::SCENARIOS,
    output::SCENARIOS,
    refusals::SCENARIOS,
    setup::SCENARIOS,
    spinning::SCENARIOS,
    sweeps::SCENARIOS,
];

/// What a scenario returns.
pub trait Ending {
    /// Panics if the scenario failed.
    fn check(self);
}

impl Ending for () {
    fn check(self) {}
}

impl Ending for polyqueue::Result<()> {
    fn check(self) {
        const LIBRARY: &str = "POLYQUEUE_SIMULATED_LIBRARY";
        self.map(|()| Unreleased).check();
        if std::env::var_os(LIBRARY).is_some() {
            Raw::open(LIBRARY).call("simulated_check_leaks", &[30_000]);
        }
    }
}

/// The end of a scenario after which driver objects rightly stay alive.
pub struct Unreleased;

impl Ending for polyqueue::Result<Unreleased> {
    fn check(self) {
        if let Err(error) = self {
            panic!("{:?}: {error}", error.kind());
        }
    }
}
