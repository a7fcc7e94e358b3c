//! The token budget of one sequence.

use super::{Grammar, Matcher, MatcherError};
use crate::grammar::Cost;

#[derive(Clone, Debug)]
pub(super) struct Budget {
    max_tokens: usize,
    /// How many masks, from the first, have been handed out.
    masks_filled: usize,
    /// How many of them are known to be as they would be without the budget.
    masks_untouched: usize,
    /// Whether the one after those is known to differ.
    is_narrowed: bool,
}

impl Budget {
    pub fn new(grammar: &Grammar, max_tokens: usize) -> Result<Self, MatcherError> {
        let minimum = grammar.0.least_tokens();
        let budget = Self { max_tokens, masks_filled: 0, masks_untouched: 0, is_narrowed: false };
        if minimum > budget.after(0) {
            return Err(MatcherError::BudgetTooSmall { minimum: minimum.0 as usize, given: max_tokens });
        }
        Ok(budget)
    }

    /// The tokens that are left after `count` of them.
    #[inline]
    pub fn after(&self, count: usize) -> Cost {
        // Far enough below the costs that have saturated.
        const MOST: usize = 1 << 31;
        Cost(self.max_tokens.min(MOST).saturating_sub(count) as u32)
    }

    #[inline]
    pub fn note_mask(&mut self, position: usize) {
        self.masks_filled = position + 1;
    }

    /// Forgets the masks from this position on.
    pub fn forget_from(&mut self, position: usize) {
        self.is_narrowed &= self.masks_untouched < position;
        self.masks_filled = self.masks_filled.min(position);
        self.masks_untouched = self.masks_untouched.min(position);
    }
}

impl Matcher {
    /// Whether the budget has removed any token from a mask on the way here.
    ///
    /// It is worked out when asked, by comparing each mask once with its unbudgeted form, so steps pay nothing for it.
    pub fn budget_narrowed(&mut self) -> bool {
        let Some(mut budget) = self.budget.clone() else { return false };
        let positions = budget.masks_untouched..budget.masks_filled.max(self.token_count());
        if !budget.is_narrowed && !positions.is_empty() {
            let mut past = self.fork();
            let words = self.grammar.vocabulary().mask_words();
            let (mut with, mut without) = (vec![0; words], vec![0; words]);
            let narrowed = positions.clone().rev().filter(|&position| {
                past.rewind_to(position);
                past.fill(&mut with, true).and(past.fill(&mut without, false)).is_ok() && with != without
            });
            let first = narrowed.min();
            (budget.is_narrowed, budget.masks_untouched) = (first.is_some(), first.unwrap_or(positions.end));
        }
        self.budget.insert(budget).is_narrowed
    }
}
