//! Timing several sides in turn.

use std::time::{Duration, Instant};

use serde::Serialize;

use super::side::Result;
use super::workloads::{Amount, Step, Trial};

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
            let start = Instant::now();
            take(&mut trials[side], Step::Run)?;
            times[side].push(start.elapsed().as_secs_f64());
        }
        rounds += 1;
    }
    for trial in trials {
        take(trial, Step::Check(rounds + 1))?;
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
        assert_eq!(error.unwrap().to_string(), "raw: wrong after 6");
    }
}
