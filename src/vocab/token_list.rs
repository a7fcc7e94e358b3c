//! Tokens as a source lists them, and the checks that turn them into a vocabulary.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::{Encoder, Recipe, TokenId, Tokens, Vocabulary, VocabularyError, VocabularyOptions};

const MAX_TOKENS: usize = 1 << 24;
const MAX_BYTES: usize = 1 << 30;
/// A longer token is never offered, since masks are found by recursion along a token's bytes.
const MAX_TOKEN_BYTES: usize = 1024;
const EOS_NAMES: [&str; 10] = [
    "</s>",
    "<eos>",
    "<end_of_turn>",
    "<|end_of_text|>",
    "<|endoftext|>",
    "<|eom_id|>",
    "<|eos|>",
    "<|eot_id|>",
    "<|eot|>",
    "<|im_end|>",
];

pub(super) struct TokenList {
    bytes: Vec<u8>,
    spans: Vec<Range<u32>>,
    encoder: Encoder,
    pub names: BTreeMap<String, TokenId>,
    /// The source lists its special tokens too, so an EOS id past its end is a mistake.
    pub lists_every_token: bool,
    pub adds_leading_space: bool,
}

impl TokenList {
    pub fn new(encoder: Recipe) -> Self {
        let (encoder, names) = (Encoder::new(encoder), BTreeMap::new());
        Self { bytes: vec![], spans: vec![], encoder, names, lists_every_token: false, adds_leading_space: false }
    }

    /// Gives a token its bytes, replacing any it had.
    pub fn set(&mut self, id: TokenId, bytes: &[u8]) -> Result<(), VocabularyError> {
        self.grow_to(id as usize + 1)?;
        let start = self.bytes.len();
        if start + bytes.len() > MAX_BYTES {
            return Err(VocabularyError::TooLarge { limit: MAX_BYTES, unit: "bytes" });
        }
        self.bytes.extend_from_slice(bytes);
        self.spans[id as usize] = start as u32..self.bytes.len() as u32;
        Ok(())
    }

    pub fn into_vocabulary(mut self, options: &VocabularyOptions) -> Result<Vocabulary, VocabularyError> {
        for (name, id) in &options.special_tokens {
            self.set(*id, b"")?;
            self.names.insert(name.clone(), *id);
        }
        let eos_token_ids = self.eos_token_ids(options)?;
        let last_eos = eos_token_ids[eos_token_ids.len() - 1];
        if !self.lists_every_token {
            self.grow_to(last_eos as usize + 1)?;
        }
        let size = options.size.unwrap_or(self.spans.len());
        if last_eos as usize >= size {
            return Err(VocabularyError::OutOfRange { id: last_eos, size });
        }
        self.resize(size)?;
        for &id in &eos_token_ids {
            self.set(id, b"")?;
        }

        let finishes_characters = self.has_every_continuation_byte();
        let mut bytes = Vec::with_capacity(self.bytes.len());
        let mut offsets = Vec::with_capacity(size + 1);
        offsets.push(0);
        for token in self.tokens() {
            if token.len() <= MAX_TOKEN_BYTES && (finishes_characters || !ends_inside_character(token)) {
                bytes.extend_from_slice(token);
            }
            offsets.push(bytes.len() as u32);
        }
        if bytes.is_empty() {
            return Err(VocabularyError::NoText);
        }
        Ok(Vocabulary(Arc::new(Tokens {
            bytes,
            offsets,
            eos_token_ids,
            names: self.names,
            adds_leading_space: self.adds_leading_space || options.adds_leading_space,
            encoder: self.encoder,
            fingerprint: OnceLock::new(),
        })))
    }

    fn tokens(&self) -> impl Iterator<Item = &[u8]> {
        self.spans.iter().map(|span| &self.bytes[span.start as usize..span.end as usize])
    }

    fn eos_token_ids(&self, options: &VocabularyOptions) -> Result<Vec<TokenId>, VocabularyError> {
        let mut ids = options.eos_token_ids.clone();
        if ids.is_empty() {
            let named = EOS_NAMES.iter().filter_map(|name| self.names.get(*name));
            ids.extend(named.filter(|&&id| self.spans[id as usize].is_empty()));
        }
        ids.sort_unstable();
        ids.dedup();
        if ids.is_empty() { Err(VocabularyError::NoEos) } else { Ok(ids) }
    }

    fn grow_to(&mut self, size: usize) -> Result<(), VocabularyError> {
        if size > MAX_TOKENS {
            return Err(VocabularyError::TooLarge { limit: MAX_TOKENS, unit: "tokens" });
        }
        self.spans.resize(size.max(self.spans.len()), 0..0);
        Ok(())
    }

    /// Some models have added tokens with no logit, but an ordinary token without one means that `size` is wrong.
    fn resize(&mut self, size: usize) -> Result<(), VocabularyError> {
        self.grow_to(size)?;
        for &id in self.names.values().filter(|&&id| id as usize >= size) {
            self.spans[id as usize] = 0..0;
        }
        if let Some(id) = (size..self.spans.len()).rfind(|&id| !self.spans[id].is_empty()) {
            return Err(VocabularyError::OutOfRange { id: id as TokenId, size });
        }
        self.spans.truncate(size);
        self.names.retain(|_, id| (*id as usize) < size);
        Ok(())
    }

    fn has_every_continuation_byte(&self) -> bool {
        let found = self.tokens().fold(0u64, |found, token| match token {
            [byte @ 0x80..=0xBF] => found | 1 << (byte - 0x80),
            _ => found,
        });
        found == u64::MAX
    }
}

fn ends_inside_character(token: &[u8]) -> bool {
    token.utf8_chunks().last().is_some_and(|chunk| !chunk.invalid().is_empty())
}
