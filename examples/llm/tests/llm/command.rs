//! The program, as a user runs it.

use std::process::{Command, Output};

use polyqueue_llm::random::{RandomWeights, Size};
use polyqueue_llm::weights::{EMBEDDINGS, Format};
use safetensors::Dtype;
use serde_json::json;

use crate::folder::{Folder, Tensors, character, tiny_config, tiny_tensors};
use crate::reference::Reference;

const COUNT: usize = 12;
const WEIGHTS: &str = "model.safetensors";
const GAIN: &str = "model.norm.weight";

fn llm(arguments: &[&str]) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_llm"));
    command.args(["--tokens", &COUNT.to_string()]);
    command.args(arguments).output().unwrap()
}

fn ask(folder: &Folder, arguments: &[&str]) -> Output {
    llm(&[&["--model", folder.path("").to_str().unwrap()], arguments].concat())
}

/// The answer, and what was said of it.
#[track_caller]
fn success(output: Output) -> (String, String) {
    let log = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.success(), "{log}");
    (String::from_utf8(output.stdout).unwrap(), log)
}

#[track_caller]
fn assert_fails(output: Output, part: &str) {
    let log = String::from_utf8(output.stderr).unwrap();
    assert!(log.contains("error: ") && log.contains(part), "{log}");
    assert_eq!(output.status.code(), Some(1), "{log}");
}

fn tokens_after(prompt: &str) -> Vec<u32> {
    let prompt: Vec<u32> = prompt.bytes().map(u32::from).collect();
    Reference::new(&Size::Tiny.config(), &RandomWeights(Format::Bf16)).greedy(&prompt, COUNT)
}

fn line(tokens: &[u32]) -> String {
    let characters = tokens.iter().map(|&token| character(token));
    characters.chain(['\n']).collect()
}

#[test]
fn a_random_model_prints_its_tokens_and_its_speed() {
    let (answer, log) = success(llm(&["--random", "tiny", "Hello"]));
    let tokens = answer.split_whitespace().map(|id| id.parse().unwrap());
    assert_eq!(tokens.collect::<Vec<u32>>(), tokens_after("Hello"));
    assert!(log.ends_with(" tokens a second\n"), "{log}");
}

#[test]
fn a_folder_gives_one_answer_however_it_is_saved() {
    let (folder, expected) = (Folder::tiny(), line(&tokens_after("Hello")));
    assert_eq!(success(ask(&folder, &["Hello"])).0, expected);
    folder.shard();
    let config = format!("\u{feff}{:#}\n", tiny_config()).replace('\n', "\r\n");
    folder.write("config.json", config);
    assert_eq!(success(ask(&folder, &["Hello"])).0, expected);
}

#[test]
fn a_chat_template_wraps_the_prompt() {
    let template = "{{ bos_token }}{% for each in messages %}\n\
        {{ each.role.upper() }}: {{ each['content'] | trim }}\n  {% endfor %}\n\
        {% if add_generation_prompt %}A:{% endif %}\n";
    let (folder, expected) = (Folder::tiny(), line(&tokens_after("^USER: Hello\nA:")));
    let named =
        json!([{"name": "tools", "template": ""}, {"name": "default", "template": template}]);
    for config in [
        json!({"bos_token": "^", "chat_template": template}),
        json!({"bos_token": {"content": "^"}, "chat_template": named}),
    ] {
        folder.write("tokenizer_config.json", config);
        assert_eq!(success(ask(&folder, &[" Hello "])).0, expected);
    }
    folder.write("tokenizer_config.json", json!({"bos_token": "^"}));
    folder.write("chat_template.jinja", template.replace('\n', "\r\n"));
    assert_eq!(success(ask(&folder, &["Hello"])).0, expected);

    folder.write(
        "chat_template.jinja",
        "{{ raise_exception('needs a system prompt') }}",
    );
    assert_fails(ask(&folder, &["Hello"]), "needs a system prompt");
    let raw = success(ask(&folder, &["--raw", "Hello"])).0;
    assert_eq!(raw, line(&tokens_after("Hello")));
    assert_ne!(raw, expected);
}

#[test]
fn an_answer_ends_at_a_stop_or_with_the_context() {
    let (folder, tokens) = (Folder::tiny(), tokens_after("Hello"));
    folder.configure(json!({"eos_token_id": tokens[0]}));
    assert_eq!(success(ask(&folder, &["Hello"])).0, line(&tokens[..1]));

    let other = tokens.iter().position(|&each| each != tokens[0]).unwrap();
    let stops = json!({"eos_token_id": [9999, tokens[other]]});
    folder.write("generation_config.json", stops);
    assert_eq!(success(ask(&folder, &["Hello"])).0, line(&tokens[..=other]));

    folder.remove("generation_config.json");
    folder.configure(json!({"max_position_embeddings": 8}));
    let (answer, log) = success(ask(&folder, &["Hello"]));
    assert_eq!(answer, line(&tokens[..3]));
    assert!(log.contains("context of 8 tokens is full"), "{log}");
    assert_fails(
        ask(&folder, &["Hello!!!"]),
        "8 tokens, which leaves no room",
    );
    assert_fails(ask(&folder, &[""]), "the prompt is empty");
}

#[test]
fn a_missing_or_cut_file_is_named() {
    assert_fails(llm(&["--model", "./no/such/folder"]), "there is no folder");
    type Damage = fn(&Folder);
    let cases: [(Damage, &str); 11] = [
        (|it| it.remove("config.json"), "has no config.json"),
        (
            |it| it.cut("config.json", 50),
            "config.json is not valid JSON",
        ),
        (|it| it.remove("tokenizer.json"), "has no tokenizer.json"),
        (|it| it.cut("tokenizer.json", 50), "tokenizer.json: "),
        (|it| it.remove(WEIGHTS), "neither model.safetensors"),
        (|it| it.cut(WEIGHTS, 0), "cut short: it has 0 bytes"),
        (|it| it.cut(WEIGHTS, 100), "cut short: it has 100 bytes"),
        (
            |it| it.cut(WEIGHTS, 99_999),
            "cut short: it has 99999 bytes",
        ),
        (
            |it| it.write(WEIGHTS, "version 1\noid sha256:0"),
            "git lfs pull",
        ),
        (
            |it| it.write(WEIGHTS, "<!DOCTYPE html>"),
            "not a safetensors file",
        ),
        (
            |it| _ = (it.shard(), it.remove("b.safetensors")),
            "has no b.safetensors",
        ),
    ];
    for (damage, part) in cases {
        let folder = Folder::tiny();
        damage(&folder);
        assert_fails(ask(&folder, &[]), part);
    }
}

#[test]
fn weights_that_do_not_fit_the_model_are_refused() {
    let folder = Folder::tiny();
    for (changes, part) in [
        (json!({"num_hidden_layers": 1}), "have model.layers.1."),
        (json!({"num_hidden_layers": 3}), "lack model.layers.2."),
        (json!({"tie_word_embeddings": false}), "lack lm_head.weight"),
        (json!({"intermediate_size": 304}), "shape [296, 72], where"),
    ] {
        folder.configure(changes);
        assert_fails(ask(&folder, &[]), part);
    }
    folder.configure(json!({}));
    type Damage = fn(&mut Tensors);
    let cases: [(Damage, &str); 4] = [
        (
            |all| all.get_mut(EMBEDDINGS).unwrap().dtype = Dtype::I16,
            "only F16 and BF16",
        ),
        (|all| all.get_mut(GAIN).unwrap().dtype = Dtype::F16, "a mix"),
        (
            |all| _ = all.insert("model.norm.bias".into(), all[GAIN].clone()),
            "model.norm.bias",
        ),
        (
            |all| all.get_mut(EMBEDDINGS).unwrap().bits[0] = 0x7fc0,
            "not finite",
        ),
    ];
    for (damage, part) in cases {
        let mut tensors = tiny_tensors();
        damage(&mut tensors);
        folder.save(WEIGHTS, &tensors);
        assert_fails(ask(&folder, &[]), part);
    }
}
