//! The workloads whose launches differ from one to the next.

use super::side::{FullSide, GROUP, On, Result, STEP_KERNELS, StepLaunch};
use super::trial::{LAUNCHES, Step, Trial, blank, compare_buffer};

/// The length of the sequence that repeats.
const PERIOD: usize = 40;
const MOST_GROUPS: usize = 4;
/// As in the kernels.
const MODULUS: u32 = 65521;

/// What is written before each launch. A plain copy may read it late.
static WORDS: [f32; 7] = [1.0, 2.0, 3.0, 5.0, 8.0, 13.0, 21.0];

#[derive(Clone, Copy, PartialEq)]
pub enum Pattern {
    /// A sequence of kernels that repeats, with grids and scalars that do not.
    Repeating,
    /// Nothing repeats.
    Random,
    /// One kernel, behind a write of one word.
    Written,
}

#[derive(Clone, Copy)]
struct Choice {
    kernel: usize,
    groups: usize,
    addend: u32,
    word: Option<&'static f32>,
}

impl Pattern {
    /// The launch of this number, counted over all runs.
    fn choose(self, launch: usize) -> Choice {
        let scatter =
            |n: usize| ((n as u64).pow(2).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 40) as usize;
        let varied = |kernel: usize| Choice {
            kernel: kernel % STEP_KERNELS,
            groups: 1 + scatter(launch) / 16 % MOST_GROUPS,
            addend: launch as u32,
            word: None,
        };
        match self {
            Self::Repeating => varied(scatter(launch % PERIOD)),
            Self::Random => varied(scatter(launch)),
            Self::Written => Choice {
                kernel: 0,
                groups: MOST_GROUPS,
                addend: 0,
                word: Some(&WORDS[launch % WORDS.len()]),
            },
        }
    }

    /// What each group's elements are after so many launches.
    fn due(self, launches: usize) -> [u32; MOST_GROUPS] {
        let mut due = [0; MOST_GROUPS];
        for choice in (0..launches).map(|launch| self.choose(launch)) {
            let addend: u32 = choice.addend + choice.word.map_or(0, |word| *word as u32);
            for x in &mut due[..choice.groups] {
                *x = (*x * (choice.kernel as u32 + 2) + addend) % MODULUS;
            }
        }
        due
    }

    pub fn prepare<S: FullSide>(self, side: &S) -> Result<Trial<'_>> {
        let buffers = [blank(side, MOST_GROUPS * GROUP)?, blank(side, 1)?];
        let mut launches = 0..;
        Ok(Box::new(move |step| {
            if let Step::Check(runs) = step {
                let due = self.due(runs * LAUNCHES).map(|x| [x as f32; GROUP]);
                return compare_buffer(side, &buffers[0], due.as_flattened(), 1.0);
            }
            for choice in (&mut launches)
                .take(LAUNCHES)
                .map(|launch| self.choose(launch))
            {
                if let Some(word) = choice.word {
                    side.write(On::default(), &buffers[1], std::slice::from_ref(word))?;
                }
                side.step(&StepLaunch {
                    kernel: choice.kernel,
                    items: choice.groups * GROUP,
                    buffers: buffers.each_ref(),
                    addend: choice.addend,
                })?;
            }
            side.finish(0)
        }))
    }
}
