//! Which is the faster way to launch on one device: singly, or in batches.
//!
//! Both are timed on the program's own launches, as the time in the driver's calls. Work of our own
//! would have to compete with the program's, and a busy device does not disturb these times.

use std::sync::OnceLock;
use std::time::Duration;

use crate::sys::{Mutex, rank};

/// How many times of each way give a median, and the most that are kept.
const ENOUGH: [usize; 2] = [7, 31];
const MOST: usize = 64;

#[derive(Clone, Copy)]
pub enum Way {
    Singly,
    Batched,
}

/// What a launch costs each way.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Outcome {
    /// In a call of its own.
    pub singly: Duration,
    /// As a node of a graph.
    pub batched: Duration,
}

impl Outcome {
    /// Whether launches go on being batched.
    pub fn keeps_batches(&self) -> bool {
        self.batched < self.singly
    }
}

#[derive(Default)]
pub struct Contest {
    times: Mutex<[Vec<Duration>; 2], { rank::LEAF }>,
    outcome: OnceLock<Outcome>,
}

impl Contest {
    #[inline]
    pub fn outcome(&self) -> Option<Outcome> {
        self.outcome.get().copied()
    }

    /// Notes that so many launches took that long.
    pub fn note(&self, way: Way, launches: usize, took: Duration) {
        if self.outcome().is_some() {
            return;
        }
        let mut times = self.times.lock();
        let own: &mut Vec<Duration> = &mut times[way as usize];
        if own.len() < MOST {
            own.push(took / launches as u32);
        }
        if (times.iter().zip(ENOUGH)).all(|(own, enough)| own.len() >= enough) {
            let [singly, batched] = times.each_mut().map(|own| {
                own.sort();
                own[own.len() / 2]
            });
            _ = self.outcome.set(Outcome { singly, batched });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_few_interrupted_calls_do_not_decide_the_contest() {
        let (contest, micros) = (Contest::default(), Duration::from_micros);
        for round in 0..ENOUGH[1] {
            assert_eq!(contest.outcome(), None);
            contest.note(Way::Singly, 1, micros(3));
            contest.note(Way::Batched, 8, micros(if round < 9 { 80_000 } else { 8 }));
        }
        let (singly, batched) = (micros(3), micros(1));
        assert_eq!(contest.outcome(), Some(Outcome { singly, batched }));
    }
}
