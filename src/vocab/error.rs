use std::io;
use std::path::PathBuf;

use super::TokenId;

/// Why a vocabulary could not be built.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum VocabularyError {
    /// A file could not be read.
    #[error("cannot read {path}: {source}")]
    Read { path: PathBuf, source: io::Error },
    /// A binary file, such as a SentencePiece model.
    #[error("{path} is neither a tokenizer.json nor a tiktoken rank file; pass the model's tokenizer.json")]
    UnknownFormat { path: PathBuf },
    /// The text is not a `tokenizer.json`.
    #[error("not a valid tokenizer.json: {0}")]
    Json(#[from] serde_json::Error),
    /// One of the model's configuration files is malformed.
    #[error("{path} is not a valid model configuration: {source}")]
    Config { path: PathBuf, source: serde_json::Error },
    /// A line of a rank file is malformed.
    #[error("line {line} of the tiktoken rank file is not a base64 token followed by its rank")]
    Ranks { line: usize },
    /// The tokenizer's tokens have no fixed bytes.
    #[error("unsupported tokenizer: {0}; byte-level, byte-fallback and metaspace tokenizers are supported")]
    Unsupported(String),
    /// Nothing could end an output.
    #[error("the vocabulary has no EOS token; pass eos_token_ids")]
    NoEos,
    /// Nothing could be written.
    #[error("the vocabulary has no token that writes text")]
    NoText,
    /// A token that is needed lies outside the logits.
    #[error("token {id} is outside a vocabulary of size {size}; pass the width of the model's logits as size")]
    OutOfRange { id: TokenId, size: usize },
    /// The vocabulary is beyond any real model's.
    #[error("the vocabulary exceeds the limit of {limit} {unit}")]
    TooLarge { limit: usize, unit: &'static str },
}
