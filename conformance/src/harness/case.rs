//! A case, how it ends, and the list of all cases.

use std::panic::Location;

use super::Context;

/// How a case ends: `Ok` is a pass.
pub type Outcome<T = ()> = Result<T, Stop>;

/// Why a case did not pass.
#[derive(Debug)]
pub enum Stop {
    /// It cannot run here, for this reason.
    Skip(String),
    /// It met an error that it did not expect.
    Fail(String),
}

impl<E: std::error::Error> From<E> for Stop {
    #[track_caller]
    fn from(error: E) -> Self {
        Self::Fail(format!("{error}\nat {}", Location::caller()))
    }
}

/// Ends a case that cannot run here. The reason names what is missing.
pub fn skip<T>(reason: impl Into<String>) -> Outcome<T> {
    Err(Stop::Skip(reason.into()))
}

/// One check of one behaviour.
#[derive(Clone, Debug)]
pub struct Case {
    /// `topic::function`, as reports and expectation files spell it.
    pub name: String,
    pub(crate) run: Body,
}

type Body = fn(&Context) -> Outcome;

/// The cases of one module, as `cases!` registers them.
pub struct Topic {
    /// The module's path.
    pub module: &'static str,
    /// Each function and its name.
    pub cases: &'static [(&'static str, Body)],
}

/// Every `cases!` of the program, gathered by the linker.
#[linkme::distributed_slice]
pub static TOPICS: [Topic];

/// Registers functions of this module as cases. One that is left out gets a dead-code warning.
#[macro_export]
macro_rules! cases {
    ($($(#[$condition:meta])* $case:ident),* $(,)?) => {
        #[linkme::distributed_slice($crate::TOPICS)]
        static TOPIC: $crate::Topic = $crate::Topic {
            module: module_path!(),
            cases: &[$($(#[$condition])* (stringify!($case), $case)),*],
        };
    };
}

/// Every case: topics by name, and each topic's cases as it lists them.
pub fn all_cases() -> Vec<Case> {
    let mut topics: Vec<&Topic> = TOPICS.iter().collect();
    topics.sort_by_key(|topic| topic.module);
    let mut cases = Vec::new();
    for topic in topics {
        let path = topic.module.rsplit("::cases::").next().unwrap_or_default();
        cases.extend(topic.cases.iter().map(|&(function, run)| Case {
            name: format!("{path}::{function}"),
            run,
        }));
    }
    cases
}
