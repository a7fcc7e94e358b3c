//! A trie of tokens, with the tables for the parts of it that a walk takes whole.

use super::digits::Digits;
use super::openings::Openings;
use super::strings::token_set;
use super::trie::Trie;
use crate::grammar::WORDS;
use crate::machine::gap::Gap;
use crate::vocab::{TokenId, Vocabulary};

pub struct Route {
    pub trie: Trie,
    /// The tokens that are only whitespace and are not in the trie. The masks of `openings` and `digits` have them too.
    pub blanks: Box<[u32]>,
    pub openings: Openings,
    pub digits: Digits,
}

impl Route {
    pub fn memory_bytes(&self) -> usize {
        self.trie.memory_bytes()
            + size_of_val(&*self.blanks)
            + self.openings.memory_bytes()
            + self.digits.memory_bytes()
    }
}

/// Tokens, each with the bytes that a walk is to follow.
pub type Texts<'v> = Vec<(&'v [u8], TokenId)>;

/// Takes the tokens with nothing to follow out of `texts`, and gives their mask.
pub fn take_blanks(texts: &mut Texts<'_>, mask_words: usize) -> Box<[u32]> {
    let mut mask = vec![0; mask_words];
    texts.extract_if(.., |(text, _)| text.is_empty()).for_each(|(_, token)| token_set::insert(&mut mask, token));
    mask.into()
}

pub fn whole_tokens(vocabulary: &Vocabulary) -> Texts<'_> {
    vocabulary.tokens().map(|(token, bytes)| (bytes, token)).collect()
}

/// The tokens that can come at a fresh, flexible gap, without the whitespace that they begin with.
/// So `[`, ` [` and `\t[` are one node, in a trie that is small enough to stay in the cache.
pub fn tokens_after_gap(vocabulary: &Vocabulary) -> Texts<'_> {
    let without_gap = |(token, mut bytes): (TokenId, _)| {
        let mut gap = Gap::FLEXIBLE;
        while let [byte @ (b' ' | b'\t' | b'\n' | b'\r'), rest @ ..] = bytes as &[u8] {
            (gap, bytes) = (gap.step(*byte)?, rest);
        }
        let is_word = WORDS.iter().any(|(word, _)| word.bytes().zip(bytes).all(|(a, &b)| a == b));
        (is_word || matches!(bytes[0], b'0'..=b'9' | b'-' | b'"' | b'{' | b'}' | b'[' | b']' | b',' | b':'))
            .then_some((bytes, token))
    };
    vocabulary.tokens().filter_map(without_gap).collect()
}
