//! Runs the scenario that its argument names, on the simulated driver that the environment gives.
//! The tests start one process of it for each scenario. A panic is a failure.

#[cfg(target_os = "linux")]
mod public;
#[cfg(target_os = "linux")]
mod raw;

/// A name, and what to run.
#[cfg(target_os = "linux")]
type Scenario = (&'static str, fn());

/// Lists functions as scenarios of the same names.
#[cfg(target_os = "linux")]
#[macro_export]
macro_rules! scenarios {
    ($($function:ident),* $(,)?) => {
        pub const SCENARIOS: &[$crate::Scenario] =
            &[$((stringify!($function), || $crate::public::Ending::check($function()))),*];
    };
}

/// Whether the test expects something never to happen, so that there is no point in waiting long.
#[cfg(target_os = "linux")]
fn expects_fault() -> bool {
    std::env::var_os("SCENARIO_EXPECTS_FAULT").is_some()
}

#[cfg(target_os = "linux")]
fn main() {
    let wanted = std::env::args().nth(1).unwrap_or_default();
    let all = || public::ALL.iter().chain(raw::ALL).copied().flatten();
    let Some((_, run)) = all().find(|(name, _)| *name == wanted) else {
        let names: Vec<_> = all().map(|(name, _)| *name).collect();
        eprintln!(
            "usage: scenario NAME, which is one of\n  {}",
            names.join("\n  ")
        );
        std::process::exit(2);
    };
    run();
}

#[cfg(not(target_os = "linux"))]
fn main() {
    eprintln!("the simulated drivers need Linux");
    std::process::exit(2);
}
