//! Constrained decoding: masks a model's logits so that it can only write schema-valid JSON.

mod logits;
pub mod mask;
pub mod number;
pub mod pattern;
pub mod string;
mod vocab;

pub use logits::{Logit, apply_bitmask};
pub use vocab::{TokenId, Vocabulary, VocabularyError, VocabularyOptions};
