//! Turns constraints into grammars for one vocabulary.

use std::fmt;
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};

use crate::error::{ErrorKind, SchemaError};
use crate::grammar::Program;
use crate::mask::{ScriptMasks, Tables};
use crate::matcher::{Grammar, Language};
use crate::options::{Limits, Options};
use crate::report::Report;
use crate::schema::LanguageCache;
use crate::text::Script;
use crate::vocab::Vocabulary;

/// What the output must be.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Constraint {
    /// JSON that is valid for the schema with this text.
    JsonSchema(String),
    /// Any JSON object.
    JsonObject,
    /// A text that this ECMA-262 pattern matches from end to end.
    Regex(String),
    /// One of these texts.
    Choice(Vec<String>),
    /// What the structural tag with this JSON text describes.
    StructuralTag(String),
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
                Constraint::JsonSchema(text) | Constraint::Regex(text) | Constraint::StructuralTag(text) => text.len(),
                Constraint::Choice(texts) => texts.iter().map(|text| size_of_val(text) + text.len()).sum(),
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
        self.languages.bytes() + self.tables.cache_bytes()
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
            Constraint::Regex(pattern) => self.compile_regex(pattern),
            Constraint::Choice(choices) => self.compile_choice(choices),
            Constraint::StructuralTag(tag) => self.compile_structural_tag(tag, options),
        }
    }

    /// Compiles the text of a JSON Schema.
    pub fn compile_json_schema(&self, schema: &str, options: &Options) -> Result<Grammar, SchemaError> {
        let (program, report) = self.program(schema, options, self.limits)?;
        let source = Source { constraint: Constraint::JsonSchema(schema.to_owned()), options: options.clone() };
        Ok(Grammar::new(self.tables.clone(), Language::Json { program, costs: OnceLock::new() }, report, source))
    }

    /// Compiles the grammar of any JSON object.
    pub fn compile_json_object(&self, options: &Options) -> Result<Grammar, SchemaError> {
        self.compile_json_schema(r#"{"type":"object"}"#, options)
    }

    /// Compiles an ECMA-262 pattern, which must match the whole output. The output is plain text, not a JSON string.
    pub fn compile_regex(&self, pattern: &str) -> Result<Grammar, SchemaError> {
        let script = Script::regex(pattern, self.tables.writable(), &self.limits)?;
        Ok(self.text_grammar(script, Report::default(), Constraint::Regex(pattern.to_owned()), Options::default()))
    }

    /// Compiles a choice of exactly one of some texts.
    pub fn compile_choice(&self, choices: &[impl AsRef<str>]) -> Result<Grammar, SchemaError> {
        let script = Script::choice(choices, self.tables.writable(), &self.limits)?;
        let constraint = Constraint::Choice(choices.iter().map(|choice| choice.as_ref().to_owned()).collect());
        Ok(self.text_grammar(script, Report::default(), constraint, Options::default()))
    }

    /// Compiles the JSON text of a structural tag, as vLLM and SGLang send it. `options` apply to the schemas in it.
    pub fn compile_structural_tag(&self, tag: &str, options: &Options) -> Result<Grammar, SchemaError> {
        let tokens = (self.vocabulary(), self.tables.writable());
        let program = |schema: &str, options: &Options, limits| self.program(schema, options, limits);
        let (script, report) = Script::structural_tag(tag, options, tokens, &self.limits, program)?;
        Ok(self.text_grammar(script, report, Constraint::StructuralTag(tag.to_owned()), options.clone()))
    }

    fn program(&self, schema: &str, options: &Options, limits: Limits) -> Result<(Program, Report), SchemaError> {
        self.require_ascii()?;
        crate::grammar::compile(schema, options, limits, &self.languages)
    }

    fn text_grammar(&self, script: Script, report: Report, constraint: Constraint, options: Options) -> Grammar {
        // The first of these builds the tables for text, so that no step has to.
        self.tables.text();
        let masks = ScriptMasks::new(&script, self.limits.cache_bytes / 16);
        if matches!(constraint, Constraint::StructuralTag(_)) {
            masks.prepare(&script, &self.tables);
        }
        Grammar::new(self.tables.clone(), Language::Text { script, masks }, report, Source { constraint, options })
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
