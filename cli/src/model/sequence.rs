//! Writes one answer: the loop of model pass, mask and draw.

use std::fmt;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use logitgate::{Matcher, TokenId, Vocabulary, apply_bitmask};

use super::network::Memory;
use super::sampler::Sampler;
use super::text::Decoder;
use super::{Model, Sampling};

/// A long prompt is read in passes of this many tokens, to bound memory and to notice soon that the reader left.
const TOKENS_PER_PASS: usize = 128;

/// Receives an answer as it is written.
pub trait Reader {
    /// Takes the next piece, which is never empty.
    fn piece(&mut self, text: &str) -> Result<()>;

    /// Whether anyone still waits for the answer. Asked before each model pass.
    fn is_waiting(&self) -> bool {
        true
    }
}

/// The error when a [`Reader`] stops waiting.
#[derive(Debug, thiserror::Error)]
#[error("the reader left")]
pub struct Abandoned;

/// Why an answer ended.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Finish {
    /// The model ended it.
    Stop,
    /// The token limit cut plain text, or steered constrained text away from a token that the model drew.
    Length,
}

/// Where an answer's steps and time went.
#[derive(Clone, Copy, Default)]
pub struct Stats {
    /// The tokens written, EOS included.
    pub tokens: usize,
    /// Those among them that the constraint forced, and so needed no model pass of their own.
    pub forced: usize,
    /// The model's time before the first draw.
    pub prompt_time: Duration,
    /// The model's time after it.
    pub decode_time: Duration,
    /// The time spent on filling and applying masks, accepting tokens and finding forced ones.
    pub engine_time: Duration,
}

impl fmt::Display for Stats {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let saved = 100.0 * self.forced as f64 / self.tokens.max(1) as f64;
        write!(f, "{} tokens, {} forced ({saved:.0}% of steps saved); ", self.tokens, self.forced)?;
        let [prompt, decode, engine] = [self.prompt_time, self.decode_time, self.engine_time].map(|t| t.as_secs_f64());
        write!(f, "prompt {prompt:.3} s, decode {decode:.3} s, engine {:.3} ms", engine * 1e3)
    }
}

/// A prompt and what has been written after it. Cloning is cheap, and a clone draws the same tokens.
#[derive(Clone)]
pub struct Sequence<'a> {
    model: &'a Model,
    memory: Memory,
    /// Tokens that the model has yet to read. They wait until logits are needed, and then share a pass.
    unread: Vec<TokenId>,
    /// The logits after the tokens that it has read.
    logits: Vec<f32>,
    sampler: Sampler,
    stats: Stats,
}

impl<'a> Sequence<'a> {
    /// Starts after `prompt`.
    pub fn new(model: &'a Model, prompt: Vec<TokenId>, sampling: Sampling) -> Self {
        let (memory, sampler) = (model.network.memory(), Sampler::new(sampling));
        Self { model, memory, unread: prompt, logits: Vec::new(), sampler, stats: Stats::default() }
    }

    /// The counts and times so far.
    pub fn stats(&self) -> Stats {
        self.stats
    }

    /// Puts text in the model's mouth. It is not part of the answer.
    pub fn insert(&mut self, text: &str) {
        self.unread.extend(self.vocabulary().encode(text.as_bytes()));
    }

    /// Whether the model, left free, would start with `marker`. The sequence does not advance.
    pub fn would_write(&mut self, marker: &str, reader: &dyn Reader) -> Result<bool> {
        self.read(reader)?;
        let mut ahead = self.clone();
        let mut text = Vec::new();
        for _ in 0..marker.len() {
            let token = ahead.draw_freely(reader)?;
            text.extend(self.vocabulary().token_bytes(token));
            let text = text.trim_ascii_start();
            if self.vocabulary().special_token(marker) == Some(token) || text.starts_with(marker.as_bytes()) {
                return Ok(true);
            }
            if self.is_eos(token) || !marker.as_bytes().starts_with(text) {
                break;
            }
        }
        Ok(false)
    }

    /// Lets the model write one of `choices`, none of which starts another, and returns its index. It is not part of
    /// the answer.
    pub fn choose(&mut self, choices: &[String], reader: &dyn Reader) -> Result<usize> {
        let vocabulary = self.vocabulary();
        let mut left: Vec<_> =
            choices.iter().map(|choice| vocabulary.encode(choice.as_bytes()).into_iter()).enumerate().collect();
        while left.len() > 1 && left.iter().all(|(_, tokens)| tokens.len() > 0) {
            let mut mask = vec![0; vocabulary.mask_words()];
            for token in left.iter().map(|(_, tokens)| tokens.as_slice()[0]) {
                mask[token as usize / 32] |= 1 << (token % 32);
            }
            let token = self.draw_masked(&mask, reader)?;
            self.unread.push(token);
            left.retain_mut(|(_, tokens)| tokens.next() == Some(token));
        }
        let (index, rest) = left.into_iter().next().context("there is nothing to choose from")?;
        self.unread.extend(rest);
        Ok(index)
    }

    /// Writes free text of at most `max_tokens` tokens.
    pub fn write_text(&mut self, max_tokens: usize, reader: &mut dyn Reader) -> Result<Finish> {
        let mut decoder = Decoder::new(self.vocabulary().adds_leading_space().into());
        for _ in 0..max_tokens {
            let token = self.draw_freely(reader)?;
            self.send(&[token], &mut decoder, reader)?;
            if self.is_eos(token) {
                return Ok(Finish::Stop);
            }
        }
        Ok(Finish::Length)
    }

    /// Writes JSON under `matcher`, whose budget bounds the length. Whitespace before the JSON is not passed on.
    pub fn write_constrained(&mut self, matcher: &mut Matcher, reader: &mut dyn Reader) -> Result<Finish> {
        let (vocabulary, mut decoder) = (self.vocabulary(), Decoder::new(usize::MAX));
        let mut mask = vec![0; vocabulary.mask_words()];
        let mut finish = Finish::Stop;
        while !matcher.is_terminated() {
            let mut tokens = self.timed(|| take_forced(matcher, &mut mask, vocabulary))?;
            self.stats.forced += tokens.len();
            if tokens.is_empty() {
                // Draw as if there were no budget: the answer is steered only if the budget refuses that very token.
                let mut token = self.draw_masked(&mask, reader)?;
                if !self.timed(|| matcher.accept_token(token))? {
                    finish = Finish::Length;
                    self.timed(|| matcher.fill_bitmask(&mut mask))?;
                    token = self.draw_masked(&mask, reader)?;
                    ensure!(
                        self.timed(|| matcher.accept_token(token))?,
                        "token {token} is in the mask but was refused"
                    );
                }
                tokens.push(token);
            }
            self.send(&tokens, &mut decoder, reader)?;
            self.unread.extend(tokens);
        }
        Ok(finish)
    }

    /// Brings the logits up to date.
    fn read(&mut self, reader: &dyn Reader) -> Result<()> {
        let time = if self.logits.is_empty() { &mut self.stats.prompt_time } else { &mut self.stats.decode_time };
        for tokens in std::mem::take(&mut self.unread).chunks(TOKENS_PER_PASS) {
            ensure!(reader.is_waiting(), Abandoned);
            let start = Instant::now();
            self.logits = self.model.network.forward(tokens, &mut self.memory)?;
            *time += start.elapsed();
        }
        Ok(())
    }

    fn draw_freely(&mut self, reader: &dyn Reader) -> Result<TokenId> {
        self.read(reader)?;
        let token = self.sampler.sample(&self.logits)?;
        self.unread.push(token);
        Ok(token)
    }

    fn draw_masked(&mut self, mask: &[u32], reader: &dyn Reader) -> Result<TokenId> {
        self.read(reader)?;
        let mut logits = self.logits.clone();
        self.timed(|| apply_bitmask(&mut logits, mask));
        self.sampler.sample(&logits)
    }

    fn send(&mut self, tokens: &[TokenId], decoder: &mut Decoder, reader: &mut dyn Reader) -> Result<()> {
        self.stats.tokens += tokens.len();
        let text: String = tokens.iter().map(|&token| decoder.push(self.vocabulary().token_bytes(token))).collect();
        if text.is_empty() { Ok(()) } else { reader.piece(&text) }
    }

    fn timed<T>(&mut self, engine_work: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let result = engine_work();
        self.stats.engine_time += start.elapsed();
        result
    }

    fn is_eos(&self, token: TokenId) -> bool {
        self.vocabulary().eos_token_ids().contains(&token)
    }

    fn vocabulary(&self) -> &'a Vocabulary {
        self.model.compiler.vocabulary()
    }
}

/// Accepts and returns the tokens that must come next. If there are none, `mask` holds the unbudgeted choices.
fn take_forced(matcher: &mut Matcher, mask: &mut [u32], vocabulary: &Vocabulary) -> Result<Vec<TokenId>> {
    let forced = matcher.forced_tokens();
    if !forced.is_empty() && matcher.accept_tokens(&forced)? {
        return Ok(forced);
    }
    matcher.fill_unbudgeted_bitmask(mask)?;
    let eos = vocabulary.eos_token_ids();
    let only_eos =
        matcher.is_accepting() && mask.iter().map(|word| word.count_ones() as usize).sum::<usize>() == eos.len();
    Ok(if only_eos && matcher.accept_tokens(&eos[..1])? { eos[..1].to_vec() } else { Vec::new() })
}
