//! Splits text into tokens.

use std::borrow::Cow;
use std::sync::OnceLock;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

#[cfg(feature = "tokenizers")]
use super::model_tokenizer::ModelTokenizer;
use super::{TokenId, Vocabulary};

/// Merging is quadratic, so long texts are merged in windows of this many bytes.
const MERGE_WINDOW: usize = 1024;

pub(super) struct Encoder {
    method: Method,
    index: OnceLock<Index>,
}

enum Method {
    LongestMatch,
    RankMerge,
    #[cfg(feature = "tokenizers")]
    Model(Box<ModelTokenizer>),
}

/// What an encoder is built from.
#[derive(Serialize, Deserialize)]
pub(super) enum Recipe<'a> {
    LongestMatch,
    RankMerge,
    TokenizerJson(Cow<'a, str>),
}

impl Encoder {
    pub fn new(recipe: Recipe) -> Self {
        let method = match recipe {
            Recipe::RankMerge => Method::RankMerge,
            #[cfg(feature = "tokenizers")]
            Recipe::TokenizerJson(json) => Method::Model(Box::new(ModelTokenizer::new(&json))),
            _ => Method::LongestMatch,
        };
        Self { method, index: OnceLock::new() }
    }

    pub fn recipe(&self) -> Recipe<'_> {
        match &self.method {
            Method::LongestMatch => Recipe::LongestMatch,
            Method::RankMerge => Recipe::RankMerge,
            #[cfg(feature = "tokenizers")]
            Method::Model(tokenizer) => Recipe::TokenizerJson(tokenizer.json().into()),
        }
    }

    pub fn encode(&self, vocabulary: &Vocabulary, text: &[u8]) -> Vec<TokenId> {
        let index = || self.index.get_or_init(|| Index::new(vocabulary));
        let mut tokens = match &self.method {
            Method::LongestMatch => Vec::new(),
            Method::RankMerge => text.chunks(MERGE_WINDOW).flat_map(|window| index().merge(window)).collect(),
            #[cfg(feature = "tokenizers")]
            Method::Model(tokenizer) => {
                text.utf8_chunks().next().and_then(|chunk| tokenizer.encode(chunk.valid())).unwrap_or_default()
            }
        };

        // A tokenizer may normalise text or write an unknown token, so keep its tokens only while they spell `text`.
        let mut rest = text;
        let mut spells_next = |id: TokenId| {
            let bytes = vocabulary.token_bytes(id);
            rest.strip_prefix(bytes).filter(|_| !bytes.is_empty()).map(|after| rest = after).is_some()
        };
        tokens.truncate(tokens.iter().take_while(|&&id| spells_next(id)).count());
        while !rest.is_empty()
            && let Some((id, length)) = index().longest_prefix(rest)
        {
            tokens.push(id);
            rest = &rest[length..];
        }
        tokens
    }
}

struct Index {
    /// Where two tokens have the same bytes, the later one: byte-fallback tokens come first, and models avoid them.
    ids: HashMap<Box<[u8]>, TokenId>,
    longest: usize,
}

impl Index {
    fn new(vocabulary: &Vocabulary) -> Self {
        let ids = vocabulary.tokens().map(|(id, bytes)| (bytes.into(), id)).collect();
        Self { ids, longest: vocabulary.tokens().map(|(_, bytes)| bytes.len()).max().unwrap_or(0) }
    }

    fn longest_prefix(&self, text: &[u8]) -> Option<(TokenId, usize)> {
        (1..=text.len().min(self.longest)).rev().find_map(|length| Some((*self.ids.get(&text[..length])?, length)))
    }

    /// Byte-pair encoding: repeatedly joins the two neighbours that make the token of lowest rank.
    fn merge(&self, text: &[u8]) -> Vec<TokenId> {
        let mut cuts: Vec<usize> = (0..=text.len()).collect();
        let joined = |cuts: &[usize], part: usize| self.ids.get(&text[cuts[part]..*cuts.get(part + 2)?]).copied();
        let mut ranks: Vec<_> = (0..text.len()).map(|part| joined(&cuts, part)).collect();
        while let Some((_, part)) = ranks.iter().zip(0..).filter_map(|(rank, part)| Some(((*rank)?, part))).min() {
            cuts.remove(part + 1);
            ranks.remove(part + 1);
            ranks[part] = joined(&cuts, part);
            if part > 0 {
                ranks[part - 1] = joined(&cuts, part - 1);
            }
        }
        cuts.windows(2).map_while(|cut| self.ids.get(&text[cut[0]..cut[1]]).copied()).collect()
    }
}
