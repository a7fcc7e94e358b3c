//! What a caller chooses: how JSON is laid out, how a schema is read, and how large it may be.

use std::fmt;
use std::str::FromStr;

use serde::de::IntoDeserializer;
use serde::{Deserialize, Serialize};

/// How a schema is read and its JSON laid out.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    /// The order in which an object's keys may come.
    pub key_order: KeyOrder,
    /// The whitespace allowed between JSON's tokens.
    pub whitespace: Whitespace,
    /// Offer no undeclared key in an object that declares `properties` and is silent on other keys.
    pub strict: bool,
    /// Which keywords are read.
    pub dialect: Dialect,
    /// The other documents that `$ref` may name, as URI and JSON text. Nothing is ever fetched.
    pub documents: Vec<(String, String)>,
}

/// The order in which an object's keys may come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum KeyOrder {
    /// Required keys keep their order, optional keys come anywhere, and undeclared keys follow the required ones.
    #[default]
    Required,
    /// All declared keys in order, then undeclared keys.
    Declared,
    /// Any order.
    Any,
}

/// The whitespace allowed between JSON's tokens.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Whitespace {
    /// Compact, spaced and indented layouts, with each gap bounded.
    #[default]
    Flexible,
    /// None.
    Compact,
    /// Exactly one space after each comma and colon.
    Spaced,
}

/// Which keywords are read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Dialect {
    /// All of JSON Schema.
    #[default]
    Full,
    /// The lossy reading of some hosted APIs. It is always strict, and the report lists what it drops.
    Subset,
}

/// A name that is not one of an option's values.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error(transparent)]
pub struct UnknownChoice(serde::de::value::Error);

macro_rules! named_as_in_serde {
    ($($choice:ty),*) => {$(
        impl FromStr for $choice {
            type Err = UnknownChoice;

            fn from_str(name: &str) -> Result<Self, UnknownChoice> {
                Self::deserialize(name.into_deserializer()).map_err(UnknownChoice)
            }
        }

        impl fmt::Display for $choice {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.serialize(f)
            }
        }
    )*};
}
named_as_in_serde!(KeyOrder, Whitespace, Dialect);

/// Bounds on what one schema may cost. Work is counted, not timed, so a refusal repeats on every machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// The bytes of a schema and its documents together.
    pub schema_bytes: usize,
    /// How deep a schema's JSON, or a chain of `$ref` and other applicators, may nest.
    pub nesting: usize,
    /// The steps that expanding a schema may take. A step is some tens of nanoseconds.
    pub work: usize,
    /// The states of the automaton for one string's patterns.
    pub pattern_states: usize,
    /// The memory of a compiler's caches.
    pub cache_bytes: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { schema_bytes: 16 << 20, nesting: 512, work: 30_000_000, pattern_states: 100_000, cache_bytes: 256 << 20 }
    }
}
