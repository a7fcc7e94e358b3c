//! A compiled constraint.

use std::fmt;
use std::sync::{Arc, OnceLock};

use super::{Matcher, MatcherError, MatcherOptions};
use crate::compiler::Source;
use crate::grammar::{Costs, Program};
use crate::machine::Pricing;
use crate::mask::Tables;
use crate::mask::strings::StringMasks;
use crate::report::Report;
use crate::string::StringRule;
use crate::vocab::Vocabulary;

/// A compiled constraint. It is immutable, and cloning shares it.
#[derive(Clone)]
pub struct Grammar(pub(super) Arc<Compiled>);

pub(super) struct Compiled {
    pub tables: Arc<Tables>,
    pub program: Program,
    report: Report,
    source: Source,
    /// Computed for the first matcher that has a budget.
    token_costs: OnceLock<Costs>,
}

impl Compiled {
    #[inline]
    pub fn pricing(&self) -> Pricing<'_> {
        Pricing {
            costs: self.token_costs.get_or_init(|| Costs::of(&self.program, &*self.tables)),
            tariff: &*self.tables,
        }
    }
}

impl Grammar {
    pub(crate) fn new(tables: Arc<Tables>, program: Program, report: Report, source: Source) -> Self {
        Self(Arc::new(Compiled { tables, program, report, source, token_costs: OnceLock::new() }))
    }

    pub(crate) fn source(&self) -> &Source {
        &self.0.source
    }

    /// The grammar's string rules, and what makes their masks.
    pub(crate) fn strings(&self) -> (&StringMasks, Vec<&StringRule>) {
        (&self.0.tables.strings, self.0.program.strings.iter().collect())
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
        self.0.program.memory_bytes()
            + self.0.source.memory_bytes()
            + notes.sum::<usize>()
            + self.0.token_costs.get().map_or(0, Costs::memory_bytes)
    }
}

impl fmt::Debug for Grammar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Grammar").field("report", self.report()).finish_non_exhaustive()
    }
}
