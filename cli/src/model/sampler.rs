//! Draws a token from logits.

use anyhow::{Context, Result, ensure};
use logitgate::TokenId;
use rand::SeedableRng;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;

/// How tokens are drawn.
#[derive(Clone, Copy, clap::Args)]
pub struct Sampling {
    /// From 0, which always takes the likeliest token, to 2
    #[arg(long, default_value_t = Self::default().temperature)]
    pub temperature: f32,
    /// Draw only from the likeliest tokens that together reach this probability
    #[arg(long, default_value_t = Self::default().top_p)]
    pub top_p: f32,
    /// Repeat an answer: the same seed draws the same tokens [default: random]
    #[arg(long)]
    pub seed: Option<u64>,
}

impl Default for Sampling {
    fn default() -> Self {
        Self { temperature: 0.2, top_p: 1.0, seed: None }
    }
}

impl Sampling {
    /// Refuses values out of range.
    pub fn validate(&self) -> Result<()> {
        ensure!((0.0..=2.0).contains(&self.temperature), "temperature must be between 0 and 2");
        ensure!((0.0..=1.0).contains(&self.top_p), "top_p must be between 0 and 1");
        Ok(())
    }
}

#[derive(Clone)]
pub(super) struct Sampler {
    sampling: Sampling,
    random: StdRng,
}

impl Sampler {
    pub(super) fn new(sampling: Sampling) -> Self {
        Self { sampling, random: StdRng::seed_from_u64(sampling.seed.unwrap_or_else(rand::random)) }
    }

    /// Draws among the tokens whose logit is finite, so never a masked one.
    pub(super) fn sample(&mut self, logits: &[f32]) -> Result<TokenId> {
        let Sampling { temperature, top_p, .. } = self.sampling;
        let finite = || (0..).zip(logits.iter().copied()).filter(|(_, logit): &(TokenId, f32)| logit.is_finite());
        let (best, highest) =
            finite().max_by(|a, b| a.1.total_cmp(&b.1)).context("the model gave no allowed token a finite logit")?;
        if temperature == 0.0 {
            return Ok(best);
        }
        let mut weights: Vec<(TokenId, f64)> =
            finite().map(|(token, logit)| (token, ((logit - highest) / temperature).exp().into())).collect();
        if top_p < 1.0 {
            weights.sort_by(|a, b| b.1.total_cmp(&a.1));
            let mut missing = f64::from(top_p) * weights.iter().map(|(_, weight)| weight).sum::<f64>();
            let last = weights.iter().position(|(_, weight)| {
                missing -= weight;
                missing <= 0.0
            });
            weights.truncate(last.map_or(usize::MAX, |last| last + 1));
        }
        Ok(weights.choose_weighted(&mut self.random, |(_, weight)| *weight)?.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shares(temperature: f32, top_p: f32) -> [f32; 5] {
        let logits = [0.1f32.ln(), f32::NEG_INFINITY, 0.6f32.ln(), f32::NAN, 0.3f32.ln()];
        let mut sampler = Sampler::new(Sampling { temperature, top_p, seed: Some(1) });
        let mut shares = [0.0; 5];
        for _ in 0..10_000 {
            shares[sampler.sample(&logits).unwrap() as usize] += 1e-4;
        }
        shares
    }

    #[test]
    fn draws_follow_temperature_and_top_p() {
        for (temperature, top_p, expected) in [
            (1.0, 1.0, [0.1, 0.0, 0.6, 0.0, 0.3]),
            (0.5, 1.0, [1.0 / 46.0, 0.0, 36.0 / 46.0, 0.0, 9.0 / 46.0]),
            (1.0, 0.8, [0.0, 0.0, 2.0 / 3.0, 0.0, 1.0 / 3.0]),
            (1.0, 0.0, [0.0, 0.0, 1.0, 0.0, 0.0]),
            (0.0, 1.0, [0.0, 0.0, 1.0, 0.0, 0.0]),
        ] {
            for (share, expected) in shares(temperature, top_p).into_iter().zip(expected) {
                assert!((share - expected).abs() < 0.015 && (share == 0.0) == (expected == 0.0), "{share} {expected}");
            }
        }
    }
}
