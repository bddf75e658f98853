//! The part of a proof that is left for each launch.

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
    pub(super) steps: Vec<(Step, Span)>,
}

impl Proof {
    /// Whether all that the form takes for granted is true of this launch.
    pub fn holds(&self, launch: &impl Inputs) -> bool {
        const ON_STACK: usize = 32;
        let (mut few, mut many) = ([Span::new(0, 0); ON_STACK], Vec::new());
        let spans: &mut [Span] = match self.steps.len() {
            ..=ON_STACK => &mut few,
            count => {
                many.resize(count, Span::ANY);
                &mut many
            }
        };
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
