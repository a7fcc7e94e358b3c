//! Follows one sequence through a grammar, a token at a time.

mod batch;
mod budget;
mod engine;
mod error;
mod forced;
mod grammar;

use std::fmt;
use std::sync::Arc;

pub use self::batch::fill_bitmasks;
use self::budget::Budget;
use self::engine::{Engine, Position};
pub use self::error::MatcherError;
pub use self::grammar::Grammar;
pub(crate) use self::grammar::Language;
use crate::grammar::Cost;
use crate::machine::{Mark, Memory, reserve_if_long};
use crate::mask::{Tables, set_bit};
use crate::text::Lane;
use crate::vocab::TokenId;

/// What one sequence may choose.
#[derive(Clone, Debug, Default)]
pub struct MatcherOptions {
    /// The output is complete and valid within this many tokens, the end of sequence included.
    pub max_tokens: Option<usize>,
    /// The tokens that end the output, in place of the vocabulary's.
    pub stop_token_ids: Option<Vec<TokenId>>,
}

/// The place of one sequence in a [`Grammar`].
#[derive(Clone)]
pub struct Matcher {
    grammar: Grammar,
    memory: Memory,
    /// Empty for a JSON grammar.
    lanes: Vec<Lane>,
    position: Position,
    /// What to go back to for each accepted token.
    history: Vec<(Position, (Mark, usize))>,
    is_terminated: bool,
    stop_tokens: Option<Arc<[TokenId]>>,
    budget: Option<Budget>,
}

impl Matcher {
    fn new(grammar: Grammar, stop_tokens: Option<Arc<[TokenId]>>, budget: Option<Budget>) -> Self {
        let (mut memory, mut lanes) = Default::default();
        let position = grammar.0.start(&mut memory, &mut lanes);
        Self { grammar, memory, lanes, position, history: Vec::new(), is_terminated: false, stop_tokens, budget }
    }

    fn with_options(grammar: Grammar, options: &MatcherOptions) -> Result<Self, MatcherError> {
        let vocabulary = grammar.vocabulary();
        let stop_tokens = options.stop_token_ids.as_deref().filter(|tokens| !tokens.is_empty());
        for &token in stop_tokens.unwrap_or_default() {
            check_range(token, vocabulary.size())?;
            if grammar.0.may_need(token, options.max_tokens.is_some()) {
                return Err(MatcherError::StopToken { token });
            }
        }
        let budget = options.max_tokens.map(|max_tokens| Budget::new(&grammar, max_tokens)).transpose()?;
        Ok(Self::new(grammar, stop_tokens.map(Into::into), budget))
    }

    /// The engine, and the tokens that may follow the next one.
    #[inline]
    fn engine(&mut self) -> (&Tables, Engine<'_>, Option<Cost>) {
        let compiled = &*self.grammar.0;
        let allowance = self.budget.as_ref().map(|budget| budget.after(self.history.len() + 1));
        let engine = compiled.engine(self.position, &mut self.memory, &mut self.lanes, allowance.is_some());
        (&compiled.tables, engine, allowance)
    }

    #[inline]
    fn mark(&self) -> (Mark, usize) {
        (self.memory.mark(), self.lanes.len())
    }

    #[inline]
    fn truncate(&mut self, (memory, lanes): (Mark, usize)) {
        self.memory.truncate(memory);
        self.lanes.truncate(lanes);
    }

    #[inline]
    fn stop_tokens(&self) -> &[TokenId] {
        self.stop_tokens.as_deref().unwrap_or(self.grammar.vocabulary().eos_token_ids())
    }

    #[inline]
    fn check_row(&self, row: &[u32]) -> Result<(), MatcherError> {
        let (needed, given) = (self.grammar.vocabulary().mask_words(), row.len());
        match self.is_terminated {
            true => Err(MatcherError::Terminated),
            false if given < needed => Err(MatcherError::BitmaskSize { needed, given }),
            false => Ok(()),
        }
    }

    /// The part of `row` that covers the vocabulary. The rest is cleared.
    #[inline]
    fn checked_row<'r>(&self, row: &'r mut [u32]) -> Result<&'r mut [u32], MatcherError> {
        self.check_row(row)?;
        let (mask, padding) = row.split_at_mut(self.grammar.vocabulary().mask_words());
        if !padding.is_empty() {
            padding.fill(0);
        }
        Ok(mask)
    }

    /// Writes the whole of `row`: token `t` is bit `t % 32` of word `t / 32`, and 1 allows it.
    #[inline]
    pub fn fill_bitmask(&mut self, row: &mut [u32]) -> Result<(), MatcherError> {
        self.fill(row, true)?;
        if let Some(budget) = &mut self.budget {
            budget.note_mask(self.history.len());
        }
        Ok(())
    }

    /// Writes the mask as it would be without a budget. A sampled token outside the budgeted mask means steering.
    pub fn fill_unbudgeted_bitmask(&mut self, row: &mut [u32]) -> Result<(), MatcherError> {
        self.fill(row, false)
    }

    fn fill(&mut self, row: &mut [u32], keeps_budget: bool) -> Result<(), MatcherError> {
        let mask = self.checked_row(row)?;
        let (tables, engine, allowance) = self.engine();
        engine.fill(tables, allowance.filter(|_| keeps_budget), mask);
        let is_accepting = self.is_accepting();
        if is_accepting || self.stop_tokens.is_some() {
            self.stop_tokens().iter().for_each(|&token| set_bit(mask, token, is_accepting));
        }
        Ok(())
    }

    /// Writes the mask slowly, by trying every token. [`fill_bitmask`](Self::fill_bitmask) is tested against it.
    pub fn fill_reference_bitmask(&mut self, row: &mut [u32]) -> Result<(), MatcherError> {
        let mask = self.checked_row(row)?;
        mask.fill(0);
        for token in 0..self.grammar.vocabulary().size() as TokenId {
            set_bit(mask, token, self.allows_token(token));
        }
        Ok(())
    }

    /// Whether `token` is in the mask, without computing the mask.
    #[inline]
    pub fn allows_token(&mut self, token: TokenId) -> bool {
        if self.is_terminated || self.stop_tokens().contains(&token) {
            return !self.is_terminated && self.is_accepting();
        }
        let (tables, engine, allowance) = self.engine();
        engine.allows(tables, allowance, token)
    }

    /// Advances by `token` if it is allowed. Otherwise it returns false and changes nothing.
    #[inline]
    pub fn accept_token(&mut self, token: TokenId) -> Result<bool, MatcherError> {
        check_range(token, self.grammar.vocabulary().size())?;
        if self.is_terminated {
            return Err(MatcherError::Terminated);
        }
        if !self.memory.has_room() || self.lanes.len() >= 1 << 30 {
            return Err(MatcherError::OutputTooLong);
        }
        let (position, mark) = (self.position, self.mark());
        if self.stop_tokens().contains(&token) {
            if !self.is_accepting() {
                return Ok(false);
            }
            self.is_terminated = true;
        } else {
            let (tables, engine, allowance) = self.engine();
            let Some(next) = engine.accept(tables, allowance, token) else {
                self.truncate(mark);
                return Ok(false);
            };
            self.memory.seen.commit();
            self.position = next;
        }
        self.history.push((position, mark));
        if self.history.len().is_multiple_of(1024) {
            reserve_if_long(&mut self.history);
            self.memory.reserve_if_long();
        }
        Ok(true)
    }

    /// Advances by all of `tokens`, or by none.
    pub fn accept_tokens(&mut self, tokens: &[TokenId]) -> Result<bool, MatcherError> {
        let accepted = self.accept_prefix(tokens)?;
        if accepted < tokens.len() {
            self.rollback(accepted)?;
        }
        Ok(accepted == tokens.len())
    }

    /// How many of `tokens`, from the first, would be accepted. It does not advance.
    pub fn validate_tokens(&mut self, tokens: &[TokenId]) -> Result<usize, MatcherError> {
        let accepted = self.accept_prefix(tokens)?;
        self.rollback(accepted)?;
        Ok(accepted)
    }

    fn accept_prefix(&mut self, tokens: &[TokenId]) -> Result<usize, MatcherError> {
        tokens.iter().try_for_each(|&token| check_range(token, self.grammar.vocabulary().size()))?;
        if self.is_terminated && !tokens.is_empty() {
            return Err(MatcherError::Terminated);
        }
        Ok(tokens.iter().take_while(|&&token| self.accept_token(token) == Ok(true)).count())
    }

    /// Takes back the last `count` tokens, which may include the end of sequence.
    pub fn rollback(&mut self, count: usize) -> Result<(), MatcherError> {
        let available = self.history.len();
        self.rewind_to(
            available.checked_sub(count).ok_or(MatcherError::RollbackTooFar { requested: count, available })?,
        );
        Ok(())
    }

    /// Goes back to before the first token.
    pub fn reset(&mut self) {
        self.rewind_to(0);
        if let Some(budget) = &mut self.budget {
            budget.forget_from(0);
        }
    }

    fn rewind_to(&mut self, tokens: usize) {
        let Some(&(position, mark)) = self.history.get(tokens) else { return };
        (self.position, self.is_terminated) = (position, false);
        self.truncate(mark);
        self.memory.exits.place = None;
        self.history.truncate(tokens);
        if let Some(budget) = &mut self.budget {
            budget.forget_from(tokens + 1);
        }
    }

    /// An independent copy, history included.
    pub fn fork(&self) -> Self {
        self.clone()
    }

    /// Whether the output is complete, so that the end of sequence is allowed or has come.
    #[inline]
    pub fn is_accepting(&self) -> bool {
        self.grammar.0.accepts(&self.position, &self.memory, &self.lanes)
    }

    /// Whether the end of sequence has been accepted.
    pub fn is_terminated(&self) -> bool {
        self.is_terminated
    }

    /// How many tokens have been accepted.
    pub fn token_count(&self) -> usize {
        self.history.len()
    }

    /// The grammar that this matcher follows.
    pub fn grammar(&self) -> &Grammar {
        &self.grammar
    }
}

#[inline]
fn check_range(token: TokenId, size: usize) -> Result<(), MatcherError> {
    if (token as usize) < size { Ok(()) } else { Err(MatcherError::TokenOutOfRange { token, size }) }
}

impl fmt::Debug for Matcher {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Matcher")
            .field("token_count", &self.token_count())
            .field("is_terminated", &self.is_terminated)
            .finish_non_exhaustive()
    }
}
