//! Scenarios on polyqueue's public API.

pub const ALL: &[&[crate::Scenario]] = &[];

/// What a scenario returns.
pub trait Ending {
    /// Panics if the scenario failed.
    fn check(self);
}

impl Ending for () {
    fn check(self) {}
}
