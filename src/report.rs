//! Where a grammar differs from the plain reading of its schema.

use std::fmt;

use serde::Serialize;

use crate::error::Location;

/// Everything that was narrowed, ignored or dropped. An empty report means that every keyword is enforced exactly.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Report {
    /// The findings, in the order of the schema's text.
    pub notes: Vec<Note>,
}

/// One finding of a [`Report`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Note {
    /// What happened.
    pub kind: NoteKind,
    /// The JSON pointer of the place.
    pub pointer: String,
    /// Why.
    pub message: String,
}

/// What happened to a keyword.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum NoteKind {
    /// Some valid values cannot be written. What can be written is valid.
    Narrowed,
    /// The specification gives it no meaning here, as with an unknown keyword or format.
    Ignored,
    /// The `subset` dialect left it out, so output may break it.
    Dropped,
}

impl Report {
    /// Whether the grammar writes exactly the values that the schema allows.
    pub fn is_exact(&self) -> bool {
        self.notes.iter().all(|note| note.kind == NoteKind::Ignored)
    }
}

impl fmt::Display for NoteKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} at {}: {}", self.kind, Location(&self.pointer), self.message)
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.notes.iter().try_for_each(|note| writeln!(f, "{note}"))
    }
}
