//! What a string must satisfy: an automaton, and length bounds kept beside it.

use std::sync::{Arc, OnceLock};

use super::lengths::Layers;
use super::{Char, Decoder};
use crate::pattern::{Automaton, PatternError, Symbol, Work};

/// The largest minimum length beside an automaton. The token budget walks a string of that length.
const MAX_PATTERN_MIN: u32 = 1 << 17;

/// A place in a string, between characters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Position {
    /// The automaton's state; 0 without one.
    pub state: u32,
    /// The characters so far. Without a maximum it stops at the minimum.
    pub count: u32,
}

impl Position {
    /// Before the first character.
    pub const START: Position = Position { state: 0, count: 0 };
}

/// A non-empty set of strings. Every position that it yields can be finished.
#[derive(Clone, Debug)]
pub struct StringRule {
    automaton: Option<Arc<Automaton>>,
    min: u32,
    max: u32,
    /// `None` if the minimum never rules out a state.
    layers: Option<Layers>,
    farthest: u32,
    endless: bool,
    stored_key: OnceLock<u64>,
}

impl StringRule {
    /// Every string.
    pub fn free() -> StringRule {
        StringRule {
            automaton: None,
            min: 0,
            max: u32::MAX,
            layers: None,
            farthest: 0,
            endless: true,
            stored_key: OnceLock::new(),
        }
    }

    /// The strings of `automaton` with `min..=max` characters (`u32::MAX` for no maximum), or `None` if there are none.
    pub fn new(
        automaton: Option<Arc<Automaton>>,
        min: u32,
        max: u32,
        work: &mut Work,
    ) -> Result<Option<StringRule>, PatternError> {
        if min > max {
            return Ok(None);
        }
        let (endless, stored_key) = (max == u32::MAX, OnceLock::new());
        let mut rule = StringRule { automaton: None, min, max, layers: None, farthest: 0, endless, stored_key };
        if let Some(automaton) = automaton {
            if min > automaton.longest() {
                return Ok(None);
            }
            // Bounds that the automaton implies would only multiply the positions.
            if min <= automaton.distance(0).chars {
                rule.min = 0;
            }
            if max >= automaton.longest() {
                rule.max = u32::MAX;
            }
            if rule.min > MAX_PATTERN_MIN {
                return Err(PatternError::TooLarge);
            }
            let states = automaton.state_count();
            work.spend(states as usize / 4)?;
            if rule.min > 0 {
                let layers = Layers::new(&automaton, min, rule.max - min, work)?;
                rule.layers = Some(layers).filter(|layers| !layers.are_full(states));
            }
            rule.farthest = (0..states).map(|state| automaton.distance(state).lightest_chars).max().unwrap_or(0);
            rule.endless &= (0..states).all(|state| !automaton.successors(state).is_empty());
            // The token budget walks a witness, and tries every symbol on its way.
            let witness = (rule.min + automaton.distance(0).lightest_chars) as usize;
            work.spend(witness * (4 + automaton.alphabet().size() as usize) / 4)?;
            rule.automaton = Some(automaton);
        }
        Ok(rule.is_alive(Position::START).then_some(rule))
    }

    /// Calls `out` with each position that `c` leads to.
    #[inline]
    pub fn step(&self, at: Position, c: Char, mut out: impl FnMut(Position)) {
        match &self.automaton {
            None if self.has_room(at) => out(Position { state: 0, count: self.count_after(at.count, 1) }),
            Some(automaton) if !c.needless_escape => self.next(at, automaton.alphabet().symbol(c.value)).for_each(out),
            _ => {}
        }
    }

    /// Replaces `positions` by those that `text` leads to from `at`.
    #[inline]
    pub fn run(&self, at: Position, mut text: impl Iterator<Item = Char>, positions: &mut Vec<Position>) {
        positions.clear();
        if self.automaton.as_ref().is_none_or(|automaton| automaton.is_deterministic()) {
            return positions.extend(text.try_fold(at, |at, c| {
                let mut next = None;
                self.step(at, c, |at| next = Some(at));
                next
            }));
        }
        positions.push(at);
        for c in text {
            let old = positions.len();
            (0..old).for_each(|index| self.step(positions[index], c, |at| positions.push(at)));
            positions.drain(..old);
            positions.sort_unstable();
            positions.dedup();
        }
    }

    /// Whether the character that `pending` has begun can be completed to one that [`StringRule::step`] takes.
    pub fn admits(&self, at: Position, pending: Decoder) -> bool {
        let Some(automaton) = &self.automaton else { return pending.is_clean() || self.has_room(at) };
        let mut symbols = pending.candidates().flat_map(|range| automaton.alphabet().symbols_in(range));
        pending.is_clean() || symbols.any(|symbol| self.next(at, symbol).next().is_some())
    }

    /// Whether the string may end at `at`.
    #[inline]
    pub fn accepts(&self, at: Position) -> bool {
        at.count >= self.min && self.automaton.as_ref().is_none_or(|automaton| automaton.accepts(at.state))
    }

    /// How many arbitrary further characters are certainly allowed: 0 if unknown, `u32::MAX` if unbounded.
    #[inline]
    pub fn free_room(&self, at: Position) -> u32 {
        if self.automaton.as_ref().is_none_or(|automaton| automaton.is_sink(at.state)) { self.room(at) } else { 0 }
    }

    /// Whether every position has infinitely many completions.
    pub fn is_endless(&self) -> bool {
        self.endless
    }

    /// Whether `text` is one of the rule's strings.
    pub fn matches(&self, text: &str) -> bool {
        (self.min as usize..=self.max as usize).contains(&text.chars().count())
            && self.automaton.as_ref().is_none_or(|automaton| automaton.matches(text))
    }

    /// A bound on the steps that [`StringRule::matches`] takes.
    pub fn steps_to_match(&self, text: &str) -> usize {
        self.automaton.as_ref().map_or(text.len() / 32, |automaton| automaton.steps_to_match(text))
    }

    /// The automaton, if there is one.
    #[inline]
    pub fn automaton(&self) -> Option<&Arc<Automaton>> {
        self.automaton.as_ref()
    }

    /// The bytes that the rule holds, its automaton included.
    pub fn memory_bytes(&self) -> usize {
        let automaton = self.automaton.as_ref().map_or(0, |automaton| automaton.memory_bytes());
        size_of::<StringRule>() + automaton + self.layers.as_ref().map_or(0, Layers::heap_bytes)
    }

    /// In a loaded grammar, what its stored masks are cached under in place of the automaton's id.
    #[inline]
    pub(crate) fn stored_key(&self) -> Option<u64> {
        self.stored_key.get().copied()
    }

    pub(crate) fn set_stored_key(&self, key: u64) {
        self.stored_key.get_or_init(|| key);
    }

    /// The characters that the maximum still allows, or `u32::MAX`.
    #[inline]
    pub(crate) fn room(&self, at: Position) -> u32 {
        if self.max == u32::MAX { u32::MAX } else { self.max - at.count }
    }

    /// The characters that the minimum still needs.
    #[inline]
    pub(crate) fn missing(&self, at: Position) -> u32 {
        self.min.saturating_sub(at.count)
    }

    /// Whether the minimum may rule out a state that lies ahead of `at`.
    #[inline]
    pub(crate) fn minimum_prunes(&self, at: Position) -> bool {
        self.layers.is_some() && self.missing(at) > 1
    }

    /// The most characters in any state's lightest completion. With that much room, the maximum changes nothing.
    #[inline]
    pub(crate) fn farthest(&self) -> u32 {
        self.farthest
    }

    /// A bound on the bytes in the witness of `at`, and of any position after it.
    #[inline]
    pub(crate) fn most_witness_bytes(&self, at: Position) -> u32 {
        let widest = self.automaton.as_ref().map_or(1, |automaton| automaton.widest());
        self.missing(at).saturating_add(self.farthest).saturating_mul(widest)
    }

    /// The positions that `symbol` leads to.
    #[inline]
    pub(crate) fn next(&self, at: Position, symbol: Symbol) -> impl Iterator<Item = Position> {
        let states = self.automaton.as_ref().map_or(&[0][..], |automaton| automaton.next(at.state, symbol));
        let count = self.count_after(at.count, 1);
        states.iter().map(move |&state| Position { state, count }).filter(|&next| self.is_alive(next))
    }

    #[inline]
    pub(crate) fn count_after(&self, count: u32, chars: u32) -> u32 {
        count.saturating_add(chars).min(if self.max == u32::MAX { self.min } else { u32::MAX })
    }

    #[inline]
    pub(crate) fn is_alive(&self, at: Position) -> bool {
        match (&self.automaton, &self.layers) {
            (_, Some(layers)) if at.count < self.min => layers.holds(at.state, self.min - at.count),
            (Some(automaton), _) => at.count.saturating_add(automaton.distance(at.state).chars) <= self.max,
            (None, _) => at.count <= self.max,
        }
    }

    #[inline]
    fn has_room(&self, at: Position) -> bool {
        self.room(at) > 0
    }
}
