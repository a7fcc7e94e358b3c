//! A pattern as seen from one position, and the test that a token's last state must pass.

use super::StringMasks;
use crate::pattern::Automaton;
use crate::string::{Position, StringRule};

#[derive(Clone, Copy)]
pub struct View<'a> {
    pub rule: &'a StringRule,
    pub automaton: &'a Automaton,
    pub at: Position,
    /// False to see the automaton alone, without the rule's lengths.
    pub bounded: bool,
}

impl<'a> View<'a> {
    #[inline]
    pub fn new(rule: &'a StringRule, automaton: &'a Automaton, at: Position) -> View<'a> {
        View { rule, automaton, at, bounded: true }
    }

    /// The position of `state`, reached after `depth` characters.
    #[inline]
    pub fn position(&self, state: u32, depth: u32) -> Position {
        Position { state, count: self.rule.count_after(self.at.count, depth) }
    }

    #[inline]
    pub fn is_alive(&self, state: u32, depth: u32) -> bool {
        !self.bounded || self.rule.is_alive(self.position(state, depth))
    }
}

/// Decides whether a token may end in a live state, and records the extremes of what it was asked.
pub struct Ends<'a> {
    masks: &'a StringMasks,
    view: View<'a>,
    allowance: Option<u32>,
    recent: [Option<(Position, u32)>; 32],
    /// The most characters left to write.
    pub farthest: u32,
    /// The highest cost, if there is an allowance.
    pub worst: u32,
}

impl<'a> Ends<'a> {
    pub fn new(masks: &'a StringMasks, view: View<'a>, allowance: Option<u32>) -> Ends<'a> {
        Ends { masks, view, allowance, recent: [None; 32], farthest: 0, worst: 0 }
    }

    #[inline]
    pub fn keeps(&mut self, state: u32, depth: u32) -> bool {
        self.farthest = self.farthest.max(self.view.automaton.distance(state).chars);
        self.allowance.is_none_or(|allowance| self.cost(self.view.position(state, depth)) <= allowance)
    }

    /// Up to what depth a state that is alive and kept at one depth is so at all of them.
    pub fn steady_depth(&self) -> u32 {
        let View { rule, at, bounded, .. } = self.view;
        match self.allowance {
            _ if !bounded => u32::MAX,
            Some(_) if rule.missing(at) > 1 => 0,
            _ if rule.minimum_prunes(at) => 0,
            _ => rule.room(at).saturating_sub(rule.farthest()),
        }
    }

    fn cost(&mut self, at: Position) -> u32 {
        let slot = &mut self.recent[(at.state ^ at.count) as usize % 32];
        let known = slot.filter(|recent| recent.0 == at).map(|recent| recent.1);
        let cost = known.unwrap_or_else(|| self.masks.witness_cost(self.view.rule, self.view.automaton, at));
        *slot = Some((at, cost));
        self.worst = self.worst.max(cost);
        cost
    }
}
