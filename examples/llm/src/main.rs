//! The command: loads a model, streams its answer, and says how fast that was.

#![forbid(unsafe_code)]

use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::process::ExitCode;
use std::time::Instant;

use anyhow::{Context, Result};
use clap::Parser;
use polyqueue::Device;
use polyqueue_llm::chat::ChatTemplate;
use polyqueue_llm::checkpoint::Checkpoint;
use polyqueue_llm::config::Config;
use polyqueue_llm::files::{Files, read_json};
use polyqueue_llm::generation::{Generation, room};
use polyqueue_llm::model::Model;
use polyqueue_llm::progress;
use polyqueue_llm::random::{RandomWeights, Size};
use polyqueue_llm::text::Text;
use polyqueue_llm::weights::{Format, Weights};

/// Generates text from a Llama-style model, always choosing the likeliest token.
///
/// The answer goes to standard output, and all else to standard error.
#[derive(Parser)]
struct Arguments {
    /// What to ask
    #[arg(default_value = "Why is the sky blue?")]
    prompt: String,
    /// A folder, or a name on Hugging Face's hub
    #[arg(short, long, default_value = "HuggingFaceTB/SmolLM2-135M-Instruct")]
    model: String,
    /// Make random weights of this size, and print the tokens that follow the prompt's bytes
    #[arg(long, value_name = "SIZE", ignore_case = true, conflicts_with_all = ["model", "raw"])]
    random: Option<Size>,
    /// The most tokens to generate
    #[arg(short = 'n', long, default_value = "256")]
    tokens: NonZeroUsize,
    /// Continue the prompt as it is, without the model's chat template
    #[arg(long)]
    raw: bool,
    /// Print the tokens' numbers in place of their text
    #[arg(long)]
    ids: bool,
}

fn main() -> ExitCode {
    let Err(error) = run(&Arguments::parse()) else {
        return ExitCode::SUCCESS;
    };
    // A reader such as `head` has had enough.
    if error.downcast_ref().map(io::Error::kind) == Some(io::ErrorKind::BrokenPipe) {
        return ExitCode::SUCCESS;
    }
    eprintln!("error: {error:#}");
    ExitCode::FAILURE
}

fn run(arguments: &Arguments) -> Result<()> {
    if let Some(size) = arguments.random {
        let (config, weights) = (size.config(), RandomWeights(Format::Bf16));
        let prompt: Vec<u32> = arguments.prompt.bytes().map(u32::from).collect();
        return answer(arguments, &config, &weights, None, &prompt);
    }
    let files = Files::open(&arguments.model)?;
    let path = files.require("config.json")?;
    let config = Config::from_json(&read_json(&path)?).context(path.display().to_string())?;
    let text = Text::load(&files)?;
    let template = match arguments.raw {
        true => None,
        false => ChatTemplate::load(&files)?,
    };
    let prompt = text.encode(&arguments.prompt, template.as_ref())?;
    // Before a download that may take minutes.
    room(&config, &prompt, arguments.tokens.get())?;
    let weights = Checkpoint::open(&files)?;
    answer(arguments, &config, &weights, Some(&text), &prompt)
}

fn answer(
    arguments: &Arguments,
    config: &Config,
    weights: &dyn Weights,
    text: Option<&Text>,
    prompt: &[u32],
) -> Result<()> {
    let device = Device::open_default()?;
    eprintln!("device: {}", device.info());
    let queue = device.queue()?;
    let model = Model::load(&queue, config, weights, &progress::bar("loading"))?;

    let stops = text.map_or(&[][..], |text| &text.stops);
    let mut stream = (text.filter(|_| !arguments.ids)).map(|text| text.stream(prompt));
    let (began, mut arrivals) = (Instant::now(), Vec::new());
    let (mut out, mut has_ended) = (io::stdout().lock(), false);
    for token in Generation::new(&queue, &model, prompt, arguments.tokens.get())? {
        let token = token?;
        arrivals.push(began.elapsed().as_secs_f64());
        let piece = match &mut stream {
            Some(stream) => stream.step(&[token]).map_err(anyhow::Error::from_boxed)?,
            None => Some(format!("{token} ")),
        };
        write!(out, "{}", piece.unwrap_or_default())?;
        out.flush()?;
        has_ended = stops.contains(&token);
        if has_ended {
            break;
        }
    }
    writeln!(out)?;
    if !has_ended && arrivals.len() < arguments.tokens.get() {
        eprintln!("the model's context of {} tokens is full", config.context);
    }
    report(prompt.len(), &arrivals);
    Ok(())
}

/// `arrivals` has the second at which each token came. The first one's time is the prompt's.
fn report(prompt: usize, arrivals: &[f64]) {
    let (count, first) = (arrivals.len(), arrivals[0]);
    eprintln!("prompt: {prompt} tokens in {first:.3} s");
    if let [_, .., last] = arrivals {
        let rate = (count - 1) as f64 / (last - first);
        eprintln!("answer: {count} tokens, {rate:.1} tokens a second");
    }
}
