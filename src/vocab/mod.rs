//! A model's tokens as the bytes that each one writes.

mod encode;
mod error;
mod model_config;
#[cfg(feature = "tokenizers")]
mod model_tokenizer;
mod stored;
mod tiktoken;
mod token_list;
mod tokenizer_json;

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use xxhash_rust::xxh3::Xxh3;

use encode::{Encoder, Recipe};
pub use error::VocabularyError;
use token_list::TokenList;

/// A token's index in the model's logits.
pub type TokenId = u32;

/// What a tokenizer file does not say about its model.
#[derive(Clone, Debug, Default)]
pub struct VocabularyOptions {
    /// The tokens that end an output. When empty, they come from the model's configuration files beside the
    /// tokenizer, or else from special tokens with a conventional name such as `</s>`.
    pub eos_token_ids: Vec<TokenId>,
    /// The width of the logits, where it differs from the number of tokens.
    pub size: Option<usize>,
    /// Special tokens by name, for sources that do not list them: rank files and raw tokens.
    pub special_tokens: Vec<(String, TokenId)>,
    /// The decoder drops one space from the start of the text. Read from `tokenizer.json` where there is one.
    pub adds_leading_space: bool,
}

/// A model's tokens. Cloning shares them.
///
/// ```
/// use logitgate::{Vocabulary, VocabularyOptions};
///
/// let options = VocabularyOptions { eos_token_ids: vec![3], size: Some(64), ..Default::default() };
/// let vocabulary = Vocabulary::from_tokens(["{", "}", "{}", "</s>"], &options)?;
/// assert_eq!(vocabulary.token_bytes(2), b"{}");
/// assert_eq!(vocabulary.token_bytes(3), b"");
/// assert_eq!(vocabulary.mask_words(), 2);
/// # Ok::<(), logitgate::VocabularyError>(())
/// ```
#[derive(Clone)]
pub struct Vocabulary(Arc<Tokens>);

struct Tokens {
    /// Token `t` is `bytes[offsets[t]..offsets[t + 1]]`.
    bytes: Vec<u8>,
    offsets: Vec<u32>,
    eos_token_ids: Vec<TokenId>,
    names: BTreeMap<String, TokenId>,
    adds_leading_space: bool,
    encoder: Encoder,
    fingerprint: OnceLock<[u8; 16]>,
}

impl Vocabulary {
    /// Reads a `tokenizer.json`, a tiktoken rank file, or a model folder that holds a `tokenizer.json`.
    ///
    /// For a folder, or when `options` names no EOS token, the model's configuration files supply what `options`
    /// leaves out.
    pub fn from_file(path: impl AsRef<Path>, options: &VocabularyOptions) -> Result<Self, VocabularyError> {
        let path = path.as_ref();
        let file = if path.is_dir() { path.join("tokenizer.json") } else { path.to_owned() };
        let bytes = std::fs::read(&file).map_err(|source| VocabularyError::Read { path: file.clone(), source })?;
        let text = str::from_utf8(&bytes).map_err(|_| VocabularyError::UnknownFormat { path: file.clone() })?;
        let text = without_bom(text);
        let list =
            if text.trim_start().starts_with('{') { tokenizer_json::parse(text)? } else { tiktoken::parse(text)? };
        if path.is_dir() || options.eos_token_ids.is_empty() {
            let options = model_config::complete(options, &file, &list)?;
            return list.into_vocabulary(&options);
        }
        list.into_vocabulary(options)
    }

    /// Reads the text of a Hugging Face `tokenizer.json`: byte-level, byte-fallback or metaspace.
    pub fn from_tokenizer_json(json: &str, options: &VocabularyOptions) -> Result<Self, VocabularyError> {
        tokenizer_json::parse(without_bom(json))?.into_vocabulary(options)
    }

    /// Takes the tokens of a loaded tokenizer.
    #[cfg(feature = "tokenizers")]
    pub fn from_tokenizer(
        tokenizer: &tokenizers::Tokenizer,
        options: &VocabularyOptions,
    ) -> Result<Self, VocabularyError> {
        Self::from_tokenizer_json(&serde_json::to_string(tokenizer)?, options)
    }

    /// Takes each token's bytes in the order of their ids. An empty token is special.
    pub fn from_tokens(
        tokens: impl IntoIterator<Item = impl AsRef<[u8]>>,
        options: &VocabularyOptions,
    ) -> Result<Self, VocabularyError> {
        let mut list = TokenList::new(Recipe::LongestMatch);
        for (id, token) in (0..).zip(tokens) {
            list.set(id, token.as_ref())?;
        }
        list.into_vocabulary(options)
    }

    /// The width of the logits, padding included.
    pub fn size(&self) -> usize {
        self.0.offsets.len() - 1
    }

    /// The number of 32-bit words in one row of a bitmask.
    pub fn mask_words(&self) -> usize {
        self.size().div_ceil(32)
    }

    /// The tokens that end an output, in ascending order. There is at least one.
    pub fn eos_token_ids(&self) -> &[TokenId] {
        &self.0.eos_token_ids
    }

    /// The bytes that a token writes.
    ///
    /// Empty for special, EOS, padding and out-of-range ids, and for a token that stops inside a character which
    /// this vocabulary might be unable to finish.
    #[inline]
    pub fn token_bytes(&self, id: TokenId) -> &[u8] {
        match self.0.offsets.get(id as usize..) {
            Some(&[start, end, ..]) => &self.0.bytes[start as usize..end as usize],
            _ => &[],
        }
    }

    /// Every token that writes text, in the order of their ids.
    pub fn tokens(&self) -> impl Iterator<Item = (TokenId, &[u8])> {
        (0..self.size() as TokenId).map(|id| (id, self.token_bytes(id))).filter(|(_, bytes)| !bytes.is_empty())
    }

    /// Finds a special or added token by its text.
    pub fn special_token(&self, name: &str) -> Option<TokenId> {
        self.0.names.get(name).copied()
    }

    /// The special and added tokens, ordered by their text.
    pub fn special_tokens(&self) -> impl Iterator<Item = (&str, TokenId)> {
        self.0.names.iter().map(|(name, &id)| (name.as_str(), id))
    }

    /// Whether the tokenizer puts a space before a text and its decoder drops that space, as metaspace does.
    pub fn adds_leading_space(&self) -> bool {
        self.0.adds_leading_space
    }

    /// A hash of everything that masks depend on. It is the same in every release and on every machine.
    pub fn fingerprint(&self) -> [u8; 16] {
        *self.0.fingerprint.get_or_init(|| self.0.fingerprint())
    }

    /// Splits `text` as the model's tokenizer would in the middle of an output: no leading space, no special token.
    ///
    /// A rank file merges by rank, and raw tokens take the longest match. The tokens always spell `text` exactly, or
    /// stop before the first byte that no token spells. The first call loads the tokenizer.
    pub fn encode(&self, text: &[u8]) -> Vec<TokenId> {
        self.0.encoder.encode(self, text)
    }
}

impl Tokens {
    fn fingerprint(&self) -> [u8; 16] {
        let words = |words: &[u32]| words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<u8>>();
        let mut hasher = Xxh3::new();
        let mut field = |bytes: &[u8]| {
            hasher.update(&(bytes.len() as u64).to_le_bytes());
            hasher.update(bytes);
        };
        field(&self.bytes);
        field(&words(&self.offsets));
        field(&words(&self.eos_token_ids));
        field(&[self.adds_leading_space.into()]);
        for (name, id) in &self.names {
            field(name.as_bytes());
            field(&id.to_le_bytes());
        }
        hasher.digest128().to_le_bytes()
    }
}

impl fmt::Debug for Vocabulary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Vocabulary").field("size", &self.size()).field("eos_token_ids", &self.eos_token_ids()).finish()
    }
}

fn without_bom(text: &str) -> &str {
    text.strip_prefix('\u{feff}').unwrap_or(text)
}
