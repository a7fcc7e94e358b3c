//! Constrained decoding: masks a model's logits so that it can only write schema-valid JSON.
//!
//! ```
//! use logitgate::{Compiler, Options, Vocabulary, VocabularyOptions, apply_bitmask};
//!
//! // A real program calls `Vocabulary::from_file("tokenizer.json", ..)`. Here each ASCII byte is a token, and 0 is EOS.
//! let options = VocabularyOptions { eos_token_ids: vec![0], ..Default::default() };
//! let compiler = Compiler::new(Vocabulary::from_tokens((0..128).map(|byte| [byte]), &options)?);
//! let grammar = compiler.compile_json_schema(r#"{"enum": ["yes", "no"]}"#, &Options::default())?;
//!
//! let mut matcher = grammar.matcher();
//! let mut mask = vec![0; compiler.vocabulary().mask_words()];
//! let mut output = String::new();
//! while !matcher.is_terminated() {
//!     let mut logits: Vec<f32> = (0..128).map(|token| token as f32).collect(); // the model's step
//!     matcher.fill_bitmask(&mut mask)?;
//!     apply_bitmask(&mut logits, &mask);
//!     let token = logits.iter().rposition(|logit| logit.is_finite()).unwrap() as u32;
//!     matcher.accept_token(token)?;
//!     output += str::from_utf8(compiler.vocabulary().token_bytes(token))?;
//! }
//! assert_eq!(output, r#""yes""#);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod cache;
mod check;
mod compiler;
mod error;
mod grammar;
mod logits;
mod machine;
mod mask;
mod matcher;
mod number;
mod options;
mod pattern;
mod report;
pub mod request;
mod schema;
mod store;
mod string;
mod text;
mod vocab;

pub use check::{Checked, Refusal, check};
pub use compiler::{Compiler, Constraint};
pub use error::{ErrorKind, SchemaError};
pub use logits::{Logit, apply_bitmask};
pub use matcher::{Grammar, Matcher, MatcherError, MatcherOptions, fill_bitmasks};
pub use options::{Dialect, KeyOrder, Limits, Options, UnknownChoice, Whitespace};
pub use report::{Note, NoteKind, Report};
pub use store::LoadError;
pub use vocab::{TokenId, Vocabulary, VocabularyError, VocabularyOptions};
