//! Constrained decoding: masks a model's logits so that it can only write schema-valid JSON.

mod error;
mod grammar;
mod logits;
pub mod mask;
mod options;
mod report;
mod schema;
pub mod number;
pub mod pattern;
pub mod string;
mod vocab;

pub use logits::{Logit, apply_bitmask};
pub use vocab::{TokenId, Vocabulary, VocabularyError, VocabularyOptions};
pub use error::{ErrorKind, SchemaError};
pub use options::{Dialect, KeyOrder, Limits, Options, UnknownChoice, Whitespace};
pub use report::{Note, NoteKind, Report};
