//! Masks inside a JSON string.
//!
//! Every token is decoded once for each vocabulary (`reading`, `tables`). A string without a pattern then needs only
//! a mask by length (`free`). For a state of a pattern, most tokens are settled by set algebra (`bulk`) and the rest
//! by a walk (`walk`) over a `trie` of decoded characters; the result is cached (`states`).

pub(super) mod atoms;
mod bulk;
mod cache;
mod closers;
mod cost;
mod free;
pub(super) mod reading;
mod states;
mod stored;
pub(super) mod tables;
#[cfg(test)]
mod tests;
pub(super) mod token_set;
pub(super) mod trie;
mod view;
mod walk;

use cache::Caches;
use closers::CloserTable;
pub use closers::{CloserContent, Closers};
pub use stored::STORED_REVISION;
use tables::Tables;

use crate::string::{Decoder, Position, StringRule};
use crate::vocab::Vocabulary;

/// The string tables of one vocabulary, and the masks of the pattern states met so far.
pub struct StringMasks {
    tables: Tables,
    closers: CloserTable,
    caches: Caches,
}

impl StringMasks {
    /// Builds the tables. The caches hold at most `cache_bytes`.
    pub fn new(vocabulary: &Vocabulary, cache_bytes: usize) -> StringMasks {
        let readings = reading::Readings::new(vocabulary);
        StringMasks {
            closers: CloserTable::new(&readings),
            tables: Tables::new(&readings, vocabulary),
            caches: Caches::new(cache_bytes),
        }
    }

    /// The distinct byte strings that follow the closing quote in a token, sorted.
    pub fn tails(&self) -> &[Box<[u8]>] {
        &self.closers.tails
    }

    /// The decoded contents that come before the closing quote in a token, sorted, each with its tokens.
    pub fn closer_contents(&self) -> &[CloserContent] {
        &self.closers.contents
    }

    /// The tokens that close the string, from between characters at `at`.
    pub fn closers(&self, rule: &StringRule, at: Position) -> Closers<'_> {
        let state = rule.automaton().map(|automaton| self.state(view::View::new(rule, automaton, at)));
        self.closers.select(rule.missing(at), rule.room(at), state)
    }

    /// Writes or adds the tokens that stay inside the string and can be finished, from between characters at `at`.
    #[inline]
    pub fn fill(&self, rule: &StringRule, at: Position, mask: &mut [u32], overwrite: bool) -> Closers<'_> {
        self.fill_within(rule, at, u32::MAX, mask, overwrite)
    }

    /// As [`StringMasks::fill`], but only the tokens after which the [`StringMasks::cost`] is at most `allowance`.
    #[inline]
    pub fn fill_within(
        &self,
        rule: &StringRule,
        at: Position,
        allowance: u32,
        mask: &mut [u32],
        overwrite: bool,
    ) -> Closers<'_> {
        let (missing, room) = (rule.missing(at), rule.room(at));
        let Some(automaton) = rule.automaton() else {
            self.tables.fill_free(missing, room, allowance, mask, overwrite);
            return self.closers.select(missing, room, None);
        };
        let state = self.fill_state(view::View::new(rule, automaton, at), allowance, mask, overwrite);
        self.closers.select(missing, room, Some(state))
    }

    /// The tokens in which the content can certainly be finished, the closing quote not counted.
    ///
    /// While it is above zero, some token that stays inside the string lowers it.
    #[inline]
    pub fn cost(&self, rule: &StringRule, at: Position, pending: Decoder) -> u32 {
        match rule.automaton() {
            None => self.tables.free_cost(rule.missing(at), pending),
            Some(automaton) if pending.is_clean() => self.witness_cost(rule, automaton, at),
            Some(automaton) => self.pending_cost(rule, automaton, at, pending),
        }
    }

    /// The most bytes that the last character of a token lacks, in a string without a pattern.
    #[inline]
    pub fn most_missing_bytes(&self) -> u32 {
        self.tables.unfinished.first().map_or(0, |token| token.bytes)
    }

    /// The bytes in the caches now.
    pub fn cache_bytes(&self) -> usize {
        self.caches.bytes()
    }

    /// The bytes in the tables, the caches not counted.
    pub fn memory_bytes(&self) -> usize {
        size_of::<StringMasks>() + self.tables.heap_bytes() + self.closers.heap_bytes()
    }
}
