//! Constraints on text: regular expressions, choices and structural tags.
//!
//! Each compiles to a [`Script`], whose `outline` is one automaton over characters with further ways out of a node: a
//! token, or a whole JSON value. `tag` reads a structural tag into the `builder`, with `free` for its free text.
//! `lanes` runs a script.

mod builder;
mod free;
mod lanes;
mod outline;
mod tag;
mod writable;

use self::builder::{ACCEPT, Builder};
pub use self::lanes::{Lane, Place, Prices, Runner};
pub use self::outline::{Edge, Exit, NodeId, Outline};
use self::tag::StructuralTag;
pub use self::writable::Writable;
use crate::error::{ErrorKind, SchemaError};
use crate::grammar::Program;
use crate::options::{Limits, Options};
use crate::report::{Note, NoteKind, Report};
use crate::vocab::{TokenId, Vocabulary};

/// The work of starting on a schema, however small.
const STEPS_PER_SCHEMA: usize = 256;
/// The stack for reading a tag, which recurses through as many as 128 levels of JSON.
const TAG_STACK: usize = 1536 << 10;

/// A compiled constraint on text.
#[derive(Debug)]
pub struct Script {
    pub outline: Outline,
    /// The embedded schemas.
    pub programs: Vec<Program>,
    /// The special tokens whose text a structural tag spells out, in order. Outside JSON each may stand for its text.
    pub named_tokens: Vec<(TokenId, Box<str>)>,
}

impl Script {
    /// The node at which the output is complete.
    pub const ACCEPT: NodeId = ACCEPT;

    /// The texts that `pattern` matches from end to end.
    pub fn regex(pattern: &str, writable: &Writable, limits: &Limits) -> Result<Self, SchemaError> {
        let mut builder = Builder::new(limits, pattern.len())?;
        let start = builder.regex(pattern, ACCEPT)?;
        Ok(Self { outline: builder.finish(start, writable)?, programs: Vec::new(), named_tokens: Vec::new() })
    }

    /// Exactly these texts.
    pub fn choice(choices: &[impl AsRef<str>], writable: &Writable, limits: &Limits) -> Result<Self, SchemaError> {
        if choices.is_empty() {
            return Err(SchemaError::new(ErrorKind::Unsatisfiable, "", "there is nothing to choose from"));
        }
        let mut builder = Builder::new(limits, choices.iter().map(|choice| choice.as_ref().len()).sum())?;
        let start = builder.literals(choices.iter().map(|choice| (choice.as_ref(), ACCEPT)).collect())?;
        Ok(Self { outline: builder.finish(start, writable)?, programs: Vec::new(), named_tokens: Vec::new() })
    }

    /// A structural tag. `compile` is given each distinct schema in it.
    pub fn structural_tag(
        json: &str,
        options: &Options,
        (vocabulary, writable): (&Vocabulary, &Writable),
        limits: &Limits,
        mut compile: impl FnMut(&str, &Options, Limits) -> Result<(Program, Report), SchemaError>,
    ) -> Result<(Self, Report), SchemaError> {
        let read = || StructuralTag::read(json, vocabulary, writable, limits);
        let StructuralTag { outline, schemas, named_tokens } = stacker::maybe_grow(TAG_STACK, TAG_STACK, read)?;
        let (mut programs, mut notes) = (Vec::new(), Vec::new());
        // The schemas draw on one work limit.
        let mut share = *limits;
        for schema in schemas {
            let amended = schema.options(options);
            let (program, report) = compile(&schema.text, &amended, share).map_err(|mut error| {
                if share.work < limits.work && error.message.contains("`work` limit") {
                    error.message += ", as the tag's earlier schemas have left it";
                }
                SchemaError { pointer: schema.locate(error.pointer), ..error }
            })?;
            notes.extend(report.notes.into_iter().map(|note| Note { pointer: schema.locate(note.pointer), ..note }));
            if amended.whitespace != options.whitespace && schema.max_whitespace != Some(0) {
                let message =
                    "`max_whitespace_cnt` is kept by allowing just one space after each comma and colon".into();
                notes.push(Note { kind: NoteKind::Narrowed, pointer: schema.pointer, message });
            }
            share.work = share.work.saturating_sub(STEPS_PER_SCHEMA + program.steps);
            programs.push(program);
        }
        Ok((Self { outline, programs, named_tokens }, Report { notes }))
    }

    /// The exits of those of `lanes` that have one.
    pub fn exits<'s>(&'s self, lanes: &'s [Lane]) -> impl Iterator<Item = &'s Exit> {
        lanes.iter().filter_map(|lane| if let Lane::Node(node) = *lane { self.outline.exit(node) } else { None })
    }

    /// Whether the output may end in one of `lanes`.
    pub fn accepts(&self, lanes: &[Lane]) -> bool {
        matches!(lanes.first(), Some(Lane::Node(ACCEPT)))
    }

    /// The bytes that can begin a JSON value at `node`, as bits.
    #[inline]
    pub fn value_starts(&self, node: NodeId) -> u128 {
        if let Some(&Exit::Value { schema, .. }) = self.outline.exit(node) { self.first_bytes(schema) } else { 0 }
    }

    #[inline]
    fn may_begin(&self, schema: u32, byte: u8) -> bool {
        byte.is_ascii() && self.first_bytes(schema) >> byte & 1 != 0
    }

    #[inline]
    fn first_bytes(&self, schema: u32) -> u128 {
        let program = &self.programs[schema as usize];
        program.nodes[program.root as usize].first_bytes
    }

    /// The text that a special token stands for, which is empty unless it is named.
    fn named_text(&self, token: TokenId) -> &[u8] {
        self.named_tokens
            .binary_search_by_key(&token, |named| named.0)
            .map_or(&[], |at| self.named_tokens[at].1.as_bytes())
    }

    pub fn memory_bytes(&self) -> usize {
        self.outline.memory_bytes() + self.programs.iter().map(Program::memory_bytes).sum::<usize>()
    }
}
