//! Seeded random choices under a mask, for schemas that come with no text.

use logitgate::{TokenId, Vocabulary};
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};

/// A walk that has not ended by then stops.
pub(super) const MAX_STEPS: usize = 256;

pub(super) struct Walker {
    random: StdRng,
    /// The tokens with JSON punctuation. Uniform choices would almost never leave a string.
    punctuation: Vec<u32>,
}

impl Walker {
    pub(super) fn new(vocabulary: &Vocabulary, seed: u64) -> Self {
        let mut punctuation = vec![0; vocabulary.mask_words()];
        for (token, _) in vocabulary.tokens().filter(|(_, bytes)| bytes.iter().any(|byte| b"\",:[]{}".contains(byte))) {
            punctuation[token as usize / 32] |= 1 << (token % 32);
        }
        Self { random: StdRng::seed_from_u64(seed), punctuation }
    }

    /// An allowed token: every other time one with punctuation, if there is any.
    pub(super) fn pick(&mut self, mask: &[u32]) -> Option<TokenId> {
        let punctuation = mask.iter().zip(&self.punctuation).map(|(allowed, punctuation)| allowed & punctuation);
        let preferred = if self.random.random() { pick_bit(punctuation, &mut self.random) } else { None };
        preferred.or_else(|| pick_bit(mask.iter().copied(), &mut self.random))
    }
}

fn pick_bit(words: impl Iterator<Item = u32> + Clone, random: &mut StdRng) -> Option<TokenId> {
    let count: u32 = words.clone().map(u32::count_ones).sum();
    let mut rank = random.random_range(0..count.max(1));
    for (index, word) in (0..).zip(words) {
        if rank < word.count_ones() {
            return (0..32).filter(|bit| word >> bit & 1 == 1).nth(rank as usize).map(|bit| index * 32 + bit);
        }
        rank -= word.count_ones();
    }
    None
}
