//! Timing several sides in turn.

use std::time::{Duration, Instant};

use serde::Serialize;

use super::side::Result;
use super::trial::{Step, Trial};
use super::workloads::Amount;

const MIN_ROUNDS: usize = 5;
/// The counting kernel's float stays exact.
const MAX_ROUNDS: usize = 1001;

/// One side's runs of one workload.
#[derive(Clone, Copy, Serialize)]
pub struct Timing {
    /// The median time of a whole run.
    pub seconds: f64,
    /// The same in the row's unit.
    pub median: f64,
    /// The interquartile range over the median.
    pub spread: f64,
    pub runs: usize,
}

impl Amount {
    pub fn unit(self) -> &'static str {
        match self {
            Self::Operations(_) => "us",
            Self::Bytes(_) => "GB/s",
        }
    }

    /// How often a side runs in its turn. Only the last run is timed, because small operations are
    /// slow after another context has used the device: NVIDIA's OpenCL callbacks by four times.
    fn runs_per_turn(self) -> usize {
        match self {
            Self::Operations(_) => 2,
            Self::Bytes(_) => 1,
        }
    }
}

/// Runs each trial once to warm it, then all in turn for about `budget`, then checks their results.
pub fn interleave(
    trials: &mut [(&str, Trial<'_>)],
    amount: Amount,
    budget: Duration,
) -> Result<Vec<Timing>> {
    let take = |(name, trial): &mut (&str, Trial<'_>), step| {
        trial(step).map_err(|error| format!("{name}: {error}"))
    };
    for trial in &mut *trials {
        take(trial, Step::Run)?;
    }
    let mut times = vec![Vec::new(); trials.len()];
    let (began, mut rounds) = (Instant::now(), 0);
    while rounds < MIN_ROUNDS || rounds < MAX_ROUNDS && began.elapsed() < budget {
        // No side always goes first.
        for turn in 0..trials.len() {
            let side = (turn + rounds) % trials.len();
            for _ in 1..amount.runs_per_turn() {
                take(&mut trials[side], Step::Run)?;
            }
            let start = Instant::now();
            take(&mut trials[side], Step::Run)?;
            times[side].push(start.elapsed().as_secs_f64());
        }
        rounds += 1;
    }
    for trial in trials {
        take(trial, Step::Check(1 + rounds * amount.runs_per_turn()))?;
    }
    Ok(times
        .into_iter()
        .map(|times| summarise(times, amount))
        .collect())
}

fn summarise(mut times: Vec<f64>, amount: Amount) -> Timing {
    times.sort_by(f64::total_cmp);
    let [low, seconds, high] = [1, 2, 3].map(|quarter| times[times.len() * quarter / 4]);
    Timing {
        seconds,
        median: match amount {
            Amount::Operations(count) => seconds * 1e6 / count as f64,
            Amount::Bytes(bytes) => bytes as f64 / 1e9 / seconds,
        },
        spread: (high - low) / seconds,
        runs: times.len(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_outlier_moves_neither_median_nor_spread() {
        let timing = summarise(
            vec![5.0, 1.0, 900.0, 4.0, 3.0],
            Amount::Bytes(8_000_000_000),
        );
        assert_eq!(
            (timing.seconds, timing.median, timing.spread),
            (4.0, 2.0, 0.5)
        );
    }

    #[test]
    fn a_wrong_result_names_its_side() {
        let wrong: Trial = Box::new(|step| match step {
            Step::Run => Ok(()),
            Step::Check(runs) => Err(format!("wrong after {runs}").into()),
        });
        let mut trials = [("ours", Box::new(|_| Ok(())) as Trial), ("raw", wrong)];
        let error = interleave(&mut trials, Amount::Operations(1), Duration::ZERO).err();
        assert_eq!(error.unwrap().to_string(), "raw: wrong after 11");
    }

    #[test]
    fn small_operations_are_timed_only_after_a_run_of_their_own_side() {
        let order = std::cell::RefCell::new(String::new());
        let mut trials = ["a", "b"].map(|name| {
            let order = &order;
            let run: Trial = Box::new(move |step| {
                if let Step::Run = step {
                    order.borrow_mut().push_str(name);
                }
                Ok(())
            });
            (name, run)
        });
        let timings = interleave(&mut trials, Amount::Operations(1), Duration::ZERO).unwrap();
        assert_eq!(
            *order.borrow(),
            "ab aabb bbaa aabb bbaa aabb".replace(' ', "")
        );
        assert_eq!([timings[0].runs, timings[1].runs], [5, 5]);
    }
}
