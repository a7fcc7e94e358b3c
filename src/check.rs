//! Compiling and matching without a vocabulary.

use crate::error::SchemaError;
use crate::grammar::{self, Cost, Program};
use crate::machine::gap::Gap;
use crate::machine::{Machine, Memory};
use crate::options::{Limits, Options};
use crate::report::Report;
use crate::schema::LanguageCache;

/// Compiles a schema for its report, and for checking texts against it.
///
/// ```
/// let checked = logitgate::check(r#"{"enum": ["on", "off"], "colour": "red"}"#, &Default::default())?;
/// assert_eq!(checked.report().notes[0].pointer, "/colour");
/// assert_eq!(checked.check_text(br#""of course""#).unwrap_err().offset, 3);
/// # Ok::<(), logitgate::SchemaError>(())
/// ```
pub fn check(schema: &str, options: &Options) -> Result<Checked, SchemaError> {
    let (program, report) = grammar::compile(schema, options, Limits::default(), &LanguageCache::new(0))?;
    Ok(Checked { program, report })
}

/// A schema that compiles.
#[derive(Debug)]
pub struct Checked {
    program: Program,
    report: Report,
}

/// Where a text leaves the grammar.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("refused at byte {offset}: expected {expected}")]
pub struct Refusal {
    /// The first byte that is refused, or the length of a text that stops too early.
    pub offset: usize,
    /// What could have come there.
    pub expected: String,
}

impl Checked {
    /// What was narrowed, ignored or dropped.
    pub fn report(&self) -> &Report {
        &self.report
    }

    /// Whether a model could have written exactly `text`.
    pub fn check_text(&self, text: &[u8]) -> Result<(), Refusal> {
        let mut memory = Memory::default();
        let mut machine = Machine { program: &self.program, pricing: None, memory: &mut memory };
        let mut state = machine.start(0, Gap::after_token(self.program.whitespace), Cost::ZERO);
        for (offset, &byte) in text.iter().enumerate() {
            if !machine.memory.has_room() {
                return Err(Refusal { offset, expected: "the end of the text, which is too long to check".to_owned() });
            }
            let mark = machine.memory.mark();
            let Some(next) = machine.step(state, byte).filter(|next| machine.is_viable(next, None)) else {
                machine.memory.truncate(mark);
                return Err(Refusal { offset, expected: machine.expected(state) });
            };
            machine.memory.seen.commit();
            state = next;
        }
        match Machine::is_complete(&self.program, machine.memory, &state) {
            true => Ok(()),
            false => Err(Refusal { offset: text.len(), expected: machine.expected(state) }),
        }
    }
}
