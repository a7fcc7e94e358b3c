//! Turns constraints into grammars for one vocabulary.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::error::{ErrorKind, SchemaError};
use crate::mask::Tables;
use crate::matcher::Grammar;
use crate::options::{Limits, Options};
use crate::schema::LanguageCache;
use crate::vocab::Vocabulary;

/// What the output must be.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Constraint {
    /// JSON that is valid for the schema with this text.
    JsonSchema(String),
    /// Any JSON object.
    JsonObject,
}

/// What a grammar is compiled from. Stored grammars hold it as JSON, so no name in it may ever change.
#[derive(Serialize, Deserialize)]
pub(crate) struct Source {
    pub constraint: Constraint,
    pub options: Options,
}

impl Source {
    pub fn memory_bytes(&self) -> usize {
        let documents = self.options.documents.iter().map(|(uri, text)| uri.len() + text.len());
        documents.sum::<usize>()
            + match &self.constraint {
                Constraint::JsonSchema(text) => text.len(),
                Constraint::JsonObject => 0,
            }
    }
}

/// Owns a vocabulary's tables, and the caches that its grammars share. Make one for a model, and use it from any thread.
pub struct Compiler {
    tables: Arc<Tables>,
    languages: LanguageCache,
    limits: Limits,
    missing_characters: String,
}

impl Compiler {
    /// Builds the tables, with the default limits.
    pub fn new(vocabulary: Vocabulary) -> Self {
        Self::with_limits(vocabulary, Limits::default())
    }

    /// Builds the tables.
    pub fn with_limits(vocabulary: Vocabulary, limits: Limits) -> Self {
        let for_automata = limits.cache_bytes / 4;
        let tables = Arc::new(Tables::new(vocabulary, limits.cache_bytes - for_automata));
        Self {
            missing_characters: tables.missing_characters(),
            tables,
            languages: LanguageCache::new(for_automata),
            limits,
        }
    }

    /// The vocabulary that the grammars are for.
    pub fn vocabulary(&self) -> &Vocabulary {
        &self.tables.vocabulary
    }

    /// The bytes in the caches now, which stay under [`Limits::cache_bytes`].
    pub fn cache_bytes(&self) -> usize {
        self.languages.bytes() + self.tables.strings.cache_bytes()
    }

    /// The bytes in the vocabulary's tables.
    pub fn table_bytes(&self) -> usize {
        self.tables.memory_bytes()
    }

    /// Compiles any kind of constraint.
    pub fn compile(&self, constraint: &Constraint, options: &Options) -> Result<Grammar, SchemaError> {
        match constraint {
            Constraint::JsonSchema(schema) => self.compile_json_schema(schema, options),
            Constraint::JsonObject => self.compile_json_object(options),
        }
    }

    /// Compiles the text of a JSON Schema.
    pub fn compile_json_schema(&self, schema: &str, options: &Options) -> Result<Grammar, SchemaError> {
        self.require_ascii()?;
        let (program, report) = crate::grammar::compile(schema, options, self.limits, &self.languages)?;
        let source = Source { constraint: Constraint::JsonSchema(schema.to_owned()), options: options.clone() };
        Ok(Grammar::new(self.tables.clone(), program, report, source))
    }

    /// Compiles the grammar of any JSON object.
    pub fn compile_json_object(&self, options: &Options) -> Result<Grammar, SchemaError> {
        self.compile_json_schema(r#"{"type":"object"}"#, options)
    }

    /// Without these tokens, an allowed prefix might be impossible to finish.
    fn require_ascii(&self) -> Result<(), SchemaError> {
        if self.missing_characters.is_empty() {
            return Ok(());
        }
        let message = format!(
            "the vocabulary needs a token for each printable ASCII character, and lacks {:?}",
            self.missing_characters
        );
        Err(SchemaError::new(ErrorKind::Unsupported, "", message))
    }
}

impl fmt::Debug for Compiler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Compiler")
            .field("vocabulary", self.vocabulary())
            .field("limits", &self.limits)
            .finish_non_exhaustive()
    }
}
