//! Greedy decoding, as an iterator of tokens.

use anyhow::{Result, ensure};
use polyqueue::Queue;

use crate::config::Config;
use crate::decoder::{Choice, Decoder};
use crate::model::Model;

/// How many of `wanted` tokens fit the model's context after the prompt. A prompt that leaves no room
/// is an error.
pub fn room(config: &Config, prompt: &[u32], wanted: usize) -> Result<usize> {
    let (length, context) = (prompt.len(), config.context);
    ensure!(length > 0, "the prompt is empty");
    ensure!(
        length < context,
        "the prompt has {length} tokens, which leaves no room in the model's context of {context}"
    );
    Ok(wanted.min(context - length))
}

/// The likeliest tokens after a prompt. The device works on the next one while the caller has the last.
pub struct Generation<'a> {
    decoder: Decoder<'a>,
    next: Option<Choice>,
    unstarted: usize,
}

impl<'a> Generation<'a> {
    /// Enqueues the prompt. There will be `wanted` tokens, or as many as there is [`room`] for.
    pub fn new(queue: &'a Queue, model: &'a Model, prompt: &[u32], wanted: usize) -> Result<Self> {
        let unstarted = room(&model.config, prompt, wanted)?;
        let mut generation = Self {
            decoder: Decoder::new(queue, model, prompt, unstarted)?,
            next: None,
            unstarted,
        };
        for _ in 1..prompt.len() {
            generation.decoder.advance()?;
        }
        generation.next = generation.start()?;
        Ok(generation)
    }

    fn start(&mut self) -> Result<Option<Choice>> {
        if self.unstarted == 0 {
            return Ok(None);
        }
        self.unstarted -= 1;
        self.decoder.advance()?;
        Ok(Some(self.decoder.choose()?))
    }
}

impl Iterator for Generation<'_> {
    type Item = Result<u32>;

    fn next(&mut self) -> Option<Result<u32>> {
        let choice = self.next.take()?;
        Some(self.start().and_then(|next| {
            self.next = next;
            choice.wait()
        }))
    }
}
