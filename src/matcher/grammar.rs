//! A compiled constraint.

use std::fmt;
use std::sync::{Arc, OnceLock};

use super::{Matcher, MatcherError, MatcherOptions};
use crate::compiler::Source;
use crate::grammar::{Cost, Costs, Program};
use crate::machine::Pricing;
use crate::mask::strings::StringMasks;
use crate::mask::{ScriptMasks, Tables};
use crate::report::Report;
use crate::string::StringRule;
use crate::text::{Exit, Script};
use crate::vocab::{TokenId, Vocabulary};

/// A compiled constraint. It is immutable, and cloning shares it.
#[derive(Clone)]
pub struct Grammar(pub(super) Arc<Compiled>);

pub(super) struct Compiled {
    pub tables: Arc<Tables>,
    pub language: Language,
    report: Report,
    source: Source,
}

pub(crate) enum Language {
    /// The costs in tokens are computed for the first matcher that has a budget.
    Json {
        program: Program,
        costs: OnceLock<Costs>,
    },
    Text {
        script: Script,
        masks: ScriptMasks,
    },
}

impl Compiled {
    #[inline]
    pub fn pricing<'a>(&'a self, program: &Program, costs: &'a OnceLock<Costs>) -> Pricing<'a> {
        Pricing { costs: costs.get_or_init(|| Costs::of(program, &*self.tables)), tariff: &*self.tables }
    }

    /// The tokens in which an output can certainly be written, the end of sequence included.
    pub fn least_tokens(&self) -> Cost {
        match &self.language {
            Language::Json { program, costs } => {
                self.pricing(program, costs).costs.nodes[program.root as usize] + Cost::ONE
            }
            Language::Text { script, masks } => {
                masks.prices(script, &self.tables).arrivals[script.outline.start() as usize]
            }
        }
    }

    /// Whether an output could be impossible to finish without `token`.
    pub fn may_need(&self, token: TokenId, has_budget: bool) -> bool {
        let bytes = self.tables.vocabulary.token_bytes(token);
        match &self.language {
            // Any JSON can be spelled in single printable bytes, but a budget counts on longer tokens too.
            Language::Json { .. } => !matches!(bytes, [] | [..b' ']) && (has_budget || bytes.len() == 1),
            Language::Text { script, .. } => {
                let is_one_character =
                    bytes.len() == 1 || str::from_utf8(bytes).is_ok_and(|text| text.chars().count() == 1);
                let is_named =
                    script.outline.exits().any(|exit| matches!(*exit, Exit::Token { id, .. } if id == token));
                is_named || is_one_character || has_budget && !bytes.is_empty()
            }
        }
    }

    /// The special tokens that may stand for their text.
    pub fn named_tokens(&self) -> &[(TokenId, Box<str>)] {
        if let Language::Text { script, .. } = &self.language { &script.named_tokens } else { &[] }
    }
}

impl Grammar {
    pub(crate) fn new(tables: Arc<Tables>, language: Language, report: Report, source: Source) -> Self {
        Self(Arc::new(Compiled { tables, language, report, source }))
    }

    pub(crate) fn source(&self) -> &Source {
        &self.0.source
    }

    /// The grammar's string rules, and what makes their masks.
    pub(crate) fn strings(&self) -> (&StringMasks, Vec<&StringRule>) {
        let programs = match &self.0.language {
            Language::Json { program, .. } => std::slice::from_ref(program),
            Language::Text { script, .. } => &script.programs,
        };
        (&self.0.tables.strings, programs.iter().flat_map(|program| &program.strings).collect())
    }

    /// A matcher for one sequence.
    pub fn matcher(&self) -> Matcher {
        Matcher::new(self.clone(), None, None)
    }

    /// A matcher with a token budget, or with stop tokens of its own.
    pub fn matcher_with(&self, options: &MatcherOptions) -> Result<Matcher, MatcherError> {
        Matcher::with_options(self.clone(), options)
    }

    /// What was narrowed, ignored or dropped.
    pub fn report(&self) -> &Report {
        &self.0.report
    }

    /// The vocabulary that the masks are for.
    pub fn vocabulary(&self) -> &Vocabulary {
        &self.0.tables.vocabulary
    }

    /// About how many bytes the grammar holds, beside the vocabulary's tables.
    pub fn memory_bytes(&self) -> usize {
        let notes = self.0.report.notes.iter().map(|note| size_of_val(note) + note.pointer.len() + note.message.len());
        notes.sum::<usize>()
            + self.0.source.memory_bytes()
            + match &self.0.language {
                Language::Json { program, costs } => {
                    program.memory_bytes() + costs.get().map_or(0, Costs::memory_bytes)
                }
                Language::Text { script, masks } => script.memory_bytes() + masks.memory_bytes(),
            }
    }
}

impl fmt::Debug for Grammar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Grammar").field("report", self.report()).finish_non_exhaustive()
    }
}
