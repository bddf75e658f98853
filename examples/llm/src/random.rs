//! Models with random weights, for machines with no network. `bench/llm` makes the same ones.

use anyhow::Result;
use half::{bf16, f16};

use crate::config::{Config, RopeScaling};
use crate::weights::{Format, Weights};

/// The shape of a random model.
#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub enum Size {
    /// Two layers, with sizes that no group or sub-group divides
    Tiny,
    /// As SmolLM2-135M
    #[value(name = "135M")]
    Small,
    /// As Llama 3.2 1B
    #[value(name = "1B")]
    Large,
}

impl Size {
    pub fn config(self) -> Config {
        let (hidden, intermediate, layers, heads, kv_heads, head_size, vocabulary) = match self {
            Self::Tiny => (72, 296, 2, 6, 2, 24, 301),
            Self::Small => (576, 1536, 30, 9, 3, 64, 49_152),
            Self::Large => (2048, 8192, 16, 32, 8, 64, 128_256),
        };
        Config {
            hidden,
            intermediate,
            layers,
            heads,
            kv_heads,
            head_size,
            vocabulary,
            context: 8192,
            epsilon: 1e-5,
            rope_theta: 10_000.0,
            rope_scaling: RopeScaling::None,
            ties_embeddings: true,
        }
    }
}

/// Each weight is a hash of its tensor's name and its index, so every run has the same ones.
pub struct RandomWeights(pub Format);

impl Weights for RandomWeights {
    fn format(&self) -> Format {
        self.0
    }

    fn tensor(&self, name: &str, shape: &[usize]) -> Result<Vec<u16>> {
        // A matrix keeps the variance of its input. With gains of 1, attention would be so even that
        // one token came again and again.
        let (mean, reach) = match *shape {
            [_, columns] => (0.0, (3.0 / columns as f32).sqrt()),
            _ => (1.5, 0.5),
        };
        let seed = name
            .bytes()
            .fold(0, |seed, byte| mix(seed ^ u32::from(byte)));
        let weights = (0..shape.iter().product())
            .map(|index: usize| mix(seed.wrapping_add(index as u32)))
            .map(|bits| mean + reach * ((bits >> 8) as f32 / (1 << 23) as f32 - 1.0));
        Ok(match self.0 {
            Format::F16 => weights.map(|x| f16::from_f32(x).to_bits()).collect(),
            Format::Bf16 => weights.map(|x| bf16::from_f32(x).to_bits()).collect(),
        })
    }

    fn stored(&self) -> Vec<&str> {
        Vec::new()
    }
}

/// MurmurHash3's last step.
fn mix(mut bits: u32) -> u32 {
    bits = (bits ^ bits >> 16).wrapping_mul(0x85eb_ca6b);
    bits = (bits ^ bits >> 13).wrapping_mul(0xc2b2_ae35);
    bits ^ bits >> 16
}
