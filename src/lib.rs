//! Constrained decoding: masks a model's logits so that it can only write schema-valid JSON.

mod vocab;

pub use vocab::{TokenId, Vocabulary, VocabularyError, VocabularyOptions};
