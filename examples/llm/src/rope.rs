//! The rotary embedding's angles. The host works them out, so they are the same on every device.

use std::f32::consts::TAU;

use crate::config::{Config, RopeScaling};

/// The cosine and sine for each position, and within it for each pair of a head's numbers.
pub fn rotations(config: &Config, positions: usize) -> Vec<[f32; 2]> {
    let frequency = |pair: usize| {
        let exponent = (2 * pair) as f32 / config.head_size as f32;
        scaled(1.0 / config.rope_theta.powf(exponent), config.rope_scaling)
    };
    let frequencies: Vec<f32> = (0..config.head_size / 2).map(frequency).collect();
    (0..positions)
        .flat_map(|position| frequencies.iter().map(move |each| position as f32 * each))
        .map(|angle| [angle.cos(), angle.sin()])
        .collect()
}

fn scaled(frequency: f32, scaling: RopeScaling) -> f32 {
    match scaling {
        RopeScaling::None => frequency,
        RopeScaling::Linear { factor } => frequency / factor,
        RopeScaling::Llama3(scaling) => {
            let turns = scaling.original_max_position_embeddings * frequency / TAU;
            let (low, high) = (scaling.low_freq_factor, scaling.high_freq_factor);
            let kept = ((turns - low) / (high - low)).clamp(0.0, 1.0);
            (1.0 - kept) * frequency / scaling.factor + kept * frequency
        }
    }
}
