//! The functions of `polyqueue-kernels`. Each type is a program to build, so a case takes the types
//! that differ for it.

mod elementwise;
mod every_type;
mod histogram;
mod matrices;
mod safety;
mod sums;

use std::fmt::Debug;

use polyqueue_kernels::Element;

use crate::harness::prelude::*;

/// Nothing, less than a group, and both sides of each tile size.
const LENGTHS: [usize; 8] = [0, 1, 255, 1025, 2048, 4096, 4097, 13_001];

/// A type that holds small integers exactly, so that the order of additions does not show.
trait Exact: Element + From<i16> + Debug {}

impl<T: Element + From<i16> + Debug> Exact for T {}

/// Integers from -8 to 8 that do not repeat with any tile.
fn small(len: usize, salt: u64) -> Vec<i16> {
    let mut random = fastrand::Rng::with_seed(salt).fork();
    (0..len).map(|_| random.i16(-8..=8)).collect()
}

fn typed<T: Exact>(values: impl IntoIterator<Item = i16>) -> Vec<T> {
    values.into_iter().map(T::from).collect()
}

/// Values at an odd offset between two guards, which show an access beyond either end.
struct Guarded<T: Exact> {
    whole: Buffer<T>,
    inner: Buffer<T>,
}

impl<T: Exact> Guarded<T> {
    const GUARD: i16 = 999;

    fn new(queue: &Queue, values: &[i16]) -> Outcome<Self> {
        let whole = queue.upload(&Self::between_guards(values.iter().copied()))?;
        let inner = whole.slice(1..values.len() + 1)?;
        Ok(Self { whole, inner })
    }

    fn between_guards(values: impl IntoIterator<Item = i16>) -> Vec<T> {
        typed([Self::GUARD].into_iter().chain(values).chain([Self::GUARD]))
    }

    #[track_caller]
    fn expect(&self, queue: &Queue, values: impl IntoIterator<Item = i16>) -> Outcome {
        expect(queue, &self.whole, &Self::between_guards(values))
    }
}
