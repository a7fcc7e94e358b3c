//! Why a constraint was refused.

use std::fmt;

/// A refusal to compile, with its place in the schema.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct SchemaError {
    /// The kind of cause, for callers that route on it.
    pub kind: ErrorKind,
    /// The JSON pointer of the place. It is empty for the root.
    pub pointer: String,
    /// The cause and, where there is one, the way out.
    pub message: String,
}

/// The kinds of [`SchemaError`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// The text is not JSON.
    Syntax,
    /// The JSON is not a schema.
    Invalid,
    /// No output satisfies the schema.
    Unsatisfiable,
    /// The schema is well formed, but cannot be enforced.
    Unsupported,
    /// The schema is past one of the [`Limits`](crate::Limits).
    Limit,
}

impl SchemaError {
    pub(crate) fn new(kind: ErrorKind, pointer: impl Into<String>, message: impl Into<String>) -> Self {
        Self { kind, pointer: pointer.into(), message: message.into() }
    }
}

impl fmt::Display for SchemaError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "at {}: {}", Location(&self.pointer), self.message)
    }
}

/// Shows a pointer as a URI fragment, so that the root is visible. Another document's pointer already is one.
pub(crate) struct Location<'a>(pub &'a str);

impl fmt::Display for Location<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let in_root_document = self.0.is_empty() || self.0.starts_with('/');
        write!(f, "{}{}", if in_root_document { "#" } else { "" }, self.0)
    }
}
