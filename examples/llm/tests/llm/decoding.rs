//! The kernels against the reference.

use indicatif::ProgressBar;
use polyqueue::Device;
use polyqueue_llm::config::{Config, Llama3Scaling, RopeScaling};
use polyqueue_llm::decoder::Decoder;
use polyqueue_llm::model::Model;
use polyqueue_llm::random::{RandomWeights, Size};
use polyqueue_llm::weights::Format;

use crate::reference::{Reference, likeliest};

/// Compares every logit, for each of `steps` tokens after a prompt of `length`.
fn assert_agrees(config: &Config, format: Format, length: u32, steps: usize) {
    let queue = Device::open_default().unwrap().queue().unwrap();
    let weights = RandomWeights(format);
    let model = Model::load(&queue, config, &weights, &ProgressBar::hidden()).unwrap();
    let mut reference = Reference::new(config, &weights);
    let last = config.vocabulary as u32 - 1;
    let prompt: Vec<u32> = (0..length).map(|at| last - at * 37 % last).collect();
    let mut decoder = Decoder::new(&queue, &model, &prompt, steps).unwrap();

    let (&(mut token), earlier) = prompt.split_last().unwrap();
    for &token in earlier {
        decoder.advance().unwrap();
        reference.step(token);
    }
    for step in 0..steps {
        let expected = reference.step(token);
        decoder.advance().unwrap();
        token = decoder.choose().unwrap().wait().unwrap();
        let logits = queue.download(decoder.logits()).unwrap().wait().unwrap();
        assert_eq!(logits.len(), expected.len());
        for (index, (&logit, expected)) in logits.iter().zip(&expected).enumerate() {
            let is_close = (f64::from(logit) - expected).abs() < 2e-4;
            assert!(
                is_close,
                "step {step}, token {index}: {logit}, not {expected}"
            );
        }
        assert_eq!(token, likeliest(&expected), "step {step}");
    }
}

#[test]
fn bf16_agrees_over_more_positions_than_a_group_has_work_items() {
    assert_agrees(&Size::Tiny.config(), Format::Bf16, 250, 20);
}

#[test]
fn a_first_token_attends_to_itself_with_linear_scaling() {
    let config = Config {
        rope_scaling: RopeScaling::Linear { factor: 4.0 },
        ..Size::Tiny.config()
    };
    assert_agrees(&config, Format::Bf16, 1, 12);
}

#[test]
fn f16_agrees_with_its_own_head_and_llama3_scaling() {
    let config = Config {
        hidden: 8,
        heads: 2,
        kv_heads: 2,
        head_size: 64,
        // More than `shortlist` has work-items.
        vocabulary: 140_001,
        epsilon: 0.01,
        ties_embeddings: false,
        rope_scaling: RopeScaling::Llama3(Llama3Scaling {
            factor: 8.0,
            low_freq_factor: 1.0,
            high_freq_factor: 4.0,
            original_max_position_embeddings: 64.0,
        }),
        ..Size::Tiny.config()
    };
    assert_agrees(&config, Format::F16, 5, 10);
}
