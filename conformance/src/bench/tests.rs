use std::sync::atomic::AtomicUsize;
use std::time::Duration;

use clap::ValueEnum;

use super::measure::interleave;
use super::side::{FullSide, Launch, On, Result, Side, StepLaunch};
use super::workloads::{Workload, source};

/// Accepts every command, and does nothing.
struct Idle;

impl Side for Idle {
    type Buffer = ();

    fn alloc(&self, _: usize) -> Result<()> {
        Ok(())
    }

    fn write(&self, _: On, (): &(), _: &[f32]) -> Result<()> {
        Ok(())
    }

    fn read(&self, _: On, (): &(), _: &mut [f32]) -> Result<()> {
        Ok(())
    }

    fn launch(&self, _: On, _: &Launch<'_, ()>) -> Result<()> {
        Ok(())
    }

    fn finish(&self, _: usize) -> Result<()> {
        Ok(())
    }
}

impl FullSide for Idle {
    type Pinned = Vec<f32>;
    type Graph = ();
    type Blas = ();

    fn step(&self, _: &StepLaunch<'_, ()>) -> Result<()> {
        Ok(())
    }

    fn blas(&self) -> Result<()> {
        Ok(())
    }

    fn add(&self, (): &(), (): &(), (): &()) -> Result<()> {
        Ok(())
    }

    fn host_fn(&self, _: &Launch<'_, ()>, _: &'static AtomicUsize) -> Result<()> {
        Ok(())
    }

    fn record(&self, _: &[Launch<'_, ()>]) -> Result<Option<()>> {
        Ok(Some(()))
    }

    fn replay(&self, (): &()) -> Result<()> {
        Ok(())
    }

    fn pinned(&self, len: usize) -> Result<Vec<f32>> {
        Ok(vec![0.0; len])
    }

    fn contents<'a>(&self, pinned: &'a mut Vec<f32>) -> &'a mut [f32] {
        pinned
    }
}

#[test]
fn a_side_that_does_nothing_gets_no_figure() {
    let source = source(1);
    for workload in Workload::value_variants() {
        let mut trials = [("idle", workload.prepare(&Idle, &source).unwrap())];
        let timed = interleave(&mut trials, workload.amount(&source), Duration::ZERO);
        let error = timed.err().expect("a failed check").to_string();
        let reasons = [
            "idle: element 0 is 0, not",
            "idle: 0 of 200 host functions ran",
        ];
        assert!(
            reasons.iter().any(|reason| error.starts_with(reason)),
            "{error}"
        );
    }
}
