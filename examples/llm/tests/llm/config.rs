//! `config.json`, as each version of `transformers` saves it.

use polyqueue_llm::config::{Config, Llama3Scaling, RopeScaling};
use polyqueue_llm::random::Size;
use serde_json::{Value, json};

use crate::folder::{merged, tiny_config};

fn read(changes: Value) -> anyhow::Result<Config> {
    Config::from_json(&merged(tiny_config(), changes))
}

#[test]
fn what_is_absent_has_the_default_of_transformers() {
    assert_eq!(read(json!({})).unwrap(), Size::Tiny.config());
    let config = read(json!({
        "hidden_size": 96, "head_dim": null, "num_key_value_heads": null,
        "rms_norm_eps": null, "tie_word_embeddings": null, "max_position_embeddings": null,
    }));
    let expected = Config {
        hidden: 96,
        head_size: 16,
        kv_heads: 6,
        epsilon: 1e-6,
        ties_embeddings: false,
        context: 2048,
        ..Size::Tiny.config()
    };
    assert_eq!(config.unwrap(), expected);
}

#[test]
fn each_version_keeps_the_rotary_embedding_in_its_own_place() {
    let llama3 = json!({
        "rope_type": "llama3", "factor": 32.0, "low_freq_factor": 1, "high_freq_factor": 4.0,
        "original_max_position_embeddings": 8192,
    });
    let scaling = RopeScaling::Llama3(Llama3Scaling {
        factor: 32.0,
        low_freq_factor: 1.0,
        high_freq_factor: 4.0,
        original_max_position_embeddings: 8192.0,
    });
    let theta = json!({"rope_theta": 500_000});
    let linear = json!({"type": "linear", "factor": 2});
    for (changes, scaling) in [
        (
            json!({"rope_theta": 5e5, "rope_scaling": null}),
            RopeScaling::None,
        ),
        (
            json!({"rope_parameters": {"rope_theta": 5e5, "rope_type": "default"}}),
            RopeScaling::None,
        ),
        (
            json!({"rope_theta": 5e5, "rope_scaling": linear}),
            RopeScaling::Linear { factor: 2.0 },
        ),
        (json!({"rope_theta": 5e5, "rope_scaling": llama3}), scaling),
        (json!({"rope_parameters": merged(llama3, theta)}), scaling),
    ] {
        let config = read(changes).unwrap();
        assert_eq!((config.rope_theta, config.rope_scaling), (5e5, scaling));
    }
}

#[test]
fn what_is_wrong_or_unsupported_is_named() {
    for (changes, part) in [
        (json!({"model_type": "qwen2"}), r#"`model_type` is "qwen2""#),
        (json!({"model_type": null}), "no `model_type`"),
        (json!({"hidden_act": "gelu"}), "`hidden_act`"),
        (json!({"attention_bias": true}), "`attention_bias`"),
        (json!({"mlp_bias": true}), "`mlp_bias`"),
        (json!({"quantization_config": {"bits": 4}}), "quantised"),
        (json!({"rope_scaling": {"type": "yarn"}}), r#"type "yarn""#),
        (
            json!({"rope_scaling": {"type": "llama3"}}),
            "missing field `factor`",
        ),
        (json!({"rope_scaling": "linear"}), "must be an object"),
        (json!({"rope_theta": "1e4"}), "`rope_theta`"),
        (
            json!({"partial_rotary_factor": 0.5}),
            "`partial_rotary_factor`",
        ),
        (json!({"hidden_size": "72"}), "hidden_size: invalid type"),
        (json!({"hidden_size": 76}), "multiples of 8"),
        (json!({"head_dim": 512}), "`head_dim` is 512"),
        (
            json!({"num_attention_heads": 0}),
            "`num_attention_heads` is 0",
        ),
        (json!({"num_key_value_heads": 4}), "not a multiple"),
    ] {
        let error = format!("{:#}", read(changes).unwrap_err());
        assert!(error.contains(part), "{error}");
    }
}
