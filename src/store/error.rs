//! Why a stored grammar was refused.

use crate::error::SchemaError;

/// A refusal to load a stored grammar.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum LoadError {
    /// The bytes do not begin as a stored grammar does.
    #[error("this is not a stored grammar: make one with `logitgate compile` or `save`")]
    NotAGrammar,
    /// The file stops early.
    #[error("the stored grammar is truncated after {length} bytes")]
    Truncated {
        /// The bytes that there are.
        length: usize,
    },
    /// The file is not as it was written.
    #[error("the stored grammar is altered or damaged: {0}")]
    Altered(&'static str),
    /// A later release wrote the file, in a format that this one does not know.
    #[error("the stored grammar has format version {version}, which needs a newer release of logitgate")]
    Newer {
        /// The file's format version.
        version: u32,
    },
    /// The vocabulary's fingerprint is not the one in the file.
    #[error("the grammar was stored for another vocabulary: compile it again with this one")]
    OtherVocabulary,
    /// The embedded constraint or options are not ones that this release knows.
    #[error("the stored grammar's source cannot be read, and may need a newer release of logitgate: {0}")]
    UnknownSource(String),
    /// This compiler refuses the embedded constraint, as when its limits are lower.
    #[error("the stored grammar's constraint is refused {0}")]
    Refused(SchemaError),
}
