//! The part of a proof that is left for each launch.

use std::sync::Mutex;

use super::span::{FAR, Operator, Span};
use crate::types::Scalar;

/// What a proof is told of a launch. Parameters are counted as in [`Signature`](crate::Signature).
pub trait Inputs {
    /// The work-items along an axis, without padding.
    fn global_size(&self, axis: usize) -> usize;
    /// The size of a group along an axis.
    fn group_size(&self, axis: usize) -> usize;
    /// The bytes of a value.
    fn value(&self, param: usize) -> &[u8];
    /// The number of bytes that a pointer points to.
    fn length(&self, param: usize) -> usize;
    /// A power of two that a pointer's address is sure to be a multiple of.
    fn alignment(&self, param: usize) -> usize;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Input {
    GlobalId(usize),
    LocalId(usize),
    GroupId(usize),
    GlobalSize(usize),
    LocalSize(usize),
    Groups(usize),
    /// An integer at this offset in a parameter.
    Value(usize, usize, Scalar),
    Length(usize),
    Alignment(usize),
}

impl Input {
    #[inline(always)]
    fn read(self, launch: &impl Inputs) -> Span {
        let exactly = |count: usize| {
            let count: i64 = count.try_into().unwrap_or(FAR);
            Span::new(count, count)
        };
        let below = |count: usize| Span::new(0, exactly(count - 1).high);
        let groups = |axis: usize| launch.global_size(axis).div_ceil(launch.group_size(axis));
        match self {
            Self::GlobalId(axis) => below(launch.global_size(axis)),
            Self::LocalId(axis) => below(launch.group_size(axis)),
            Self::GroupId(axis) => below(groups(axis)),
            Self::GlobalSize(axis) => exactly(launch.global_size(axis)),
            Self::LocalSize(axis) => exactly(launch.group_size(axis)),
            Self::Groups(axis) => exactly(groups(axis)),
            Self::Length(param) => exactly(launch.length(param)),
            Self::Alignment(param) => exactly(launch.alignment(param)),
            Self::Value(param, offset, ty) => {
                let bytes: &[u8] = &launch.value(param)[offset..][..ty.size() as usize];
                let bits = (bytes.iter().rev()).fold(0, |all, &byte| all << 8 | u64::from(byte));
                Span::exactly(ty.wrap(bits.into()))
            }
        }
    }
}

/// Gives a span, from those of earlier steps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Step {
    Constant(Span),
    Input(Input),
    /// The first, plus so many times the second.
    Plus(usize, i64, usize),
    Apply(Operator, usize, usize),
}

/// Tells whether a launch may run the form of its kernel that leaves checks out.
#[derive(Debug, Default)]
pub struct Proof {
    /// Each with the span that its result must lie in.
    steps: Vec<(Step, Span)>,
    /// A long proof takes as long as the rest of a launch, and most launches repeat the last one's sizes.
    last: Mutex<Option<Verdict>>,
}

#[derive(Debug)]
struct Verdict {
    inputs: Vec<(Input, Span)>,
    holds: bool,
}

impl Proof {
    pub(super) fn new(steps: Vec<(Step, Span)>) -> Self {
        let last = Mutex::default();
        Self { steps, last }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.steps.is_empty()
    }

    /// Whether all that the form takes for granted is true of this launch.
    pub fn holds(&self, launch: &impl Inputs) -> bool {
        const SHORT: usize = 32;
        if self.steps.len() <= SHORT {
            return self.run(launch, &mut [Span::new(0, 0); SHORT]);
        }
        let run = || self.run(launch, &mut vec![Span::ANY; self.steps.len()]);
        let Ok(mut last) = self.last.try_lock() else {
            return run();
        };
        let last: &mut Verdict = last.get_or_insert_with(|| Verdict {
            inputs: self.inputs().map(|own| (own, own.read(launch))).collect(),
            holds: run(),
        });
        let mut has_changed: bool = false;
        for (input, span) in &mut last.inputs {
            has_changed |= std::mem::replace(span, input.read(launch)) != *span;
        }
        if has_changed {
            last.holds = run();
        }
        last.holds
    }

    fn inputs(&self) -> impl Iterator<Item = Input> {
        self.steps.iter().filter_map(|(step, _)| match step {
            Step::Input(input) => Some(*input),
            _ => None,
        })
    }

    fn run(&self, launch: &impl Inputs, spans: &mut [Span]) -> bool {
        self.steps.iter().enumerate().all(|(index, (step, due))| {
            spans[index] = match *step {
                Step::Constant(span) => span,
                Step::Input(input) => input.read(launch),
                Step::Plus(a, times, b) => spans[a].plus(times, spans[b]),
                Step::Apply(operator, a, b) => spans[a].apply(operator, spans[b]),
            };
            spans[index].is_within(*due)
        })
    }
}
