//! A matcher at work: the JSON machine for a schema, or the runner of lanes for a constraint on text.

use super::grammar::{Compiled, Language};
use crate::grammar::Cost;
use crate::machine::gap::Gap;
use crate::machine::{ByteSet, Machine, Memory, State};
use crate::mask::{ScriptMasks, Tables};
use crate::text::{Exit, Lane, Place, Runner};
use crate::vocab::TokenId;

/// Where a sequence stands, in its grammar's own terms.
#[derive(Clone, Copy)]
pub(super) enum Position {
    Json(State),
    Text(Place),
}

/// A position together with what moves it.
pub(super) enum Engine<'a> {
    Json(Machine<'a>, State),
    Text(Runner<'a>, Place, &'a ScriptMasks),
}

impl Compiled {
    /// The position of an empty output.
    pub fn start(&self, memory: &mut Memory, lanes: &mut Vec<Lane>) -> Position {
        let vocabulary = &self.tables.vocabulary;
        match &self.language {
            Language::Json { program, .. } => {
                let gap = match Gap::after_token(program.whitespace) {
                    // The decoder drops the space that such a tokenizer puts first.
                    Gap::CLOSED if vocabulary.adds_leading_space() => Gap::ONE_SPACE,
                    gap => gap,
                };
                Position::Json(Machine { program, pricing: None, memory }.start(0, gap, Cost::ONE))
            }
            Language::Text { script, .. } => {
                Position::Text(Runner { script, vocabulary, pricing: None, memory, lanes }.start())
            }
        }
    }

    #[inline]
    pub fn engine<'a>(
        &'a self,
        position: Position,
        memory: &'a mut Memory,
        lanes: &'a mut Vec<Lane>,
        is_priced: bool,
    ) -> Engine<'a> {
        let tables = &*self.tables;
        match (&self.language, position) {
            (Language::Json { program, costs }, Position::Json(state)) => Engine::Json(
                Machine { program, pricing: is_priced.then(|| self.pricing(program, costs)), memory },
                state,
            ),
            (Language::Text { script, masks }, Position::Text(place)) => {
                let pricing = is_priced.then(|| (masks.prices(script, tables), tables as _));
                Engine::Text(Runner { script, vocabulary: &tables.vocabulary, pricing, memory, lanes }, place, masks)
            }
            _ => unreachable!("a position comes from its own grammar"),
        }
    }

    /// Whether the output is complete at `position`.
    #[inline]
    pub fn accepts(&self, position: &Position, memory: &Memory, lanes: &[Lane]) -> bool {
        match (&self.language, position) {
            (Language::Json { program, .. }, Position::Json(state)) => Machine::is_complete(program, memory, state),
            (Language::Text { script, .. }, Position::Text(place)) => script.accepts(&lanes[place.lanes.indices()]),
            _ => false,
        }
    }
}

impl Engine<'_> {
    #[inline]
    pub fn fill(self, tables: &Tables, allowance: Option<Cost>, mask: &mut [u32]) {
        match self {
            Self::Json(mut machine, state) => tables.fill(&mut machine, &state, allowance, mask),
            Self::Text(mut runner, place, masks) => masks.fill(tables, &mut runner, place, allowance, mask),
        }
    }

    #[inline]
    pub fn allows(self, tables: &Tables, allowance: Option<Cost>, token: TokenId) -> bool {
        match self {
            Self::Json(mut machine, state) => tables.allows(&mut machine, &state, allowance, token),
            Self::Text(mut runner, place, _) => runner.allows(place, token, allowance),
        }
    }

    /// The position after `token`, if it is allowed. Memory may grow even if it is not.
    #[inline]
    pub fn accept(self, tables: &Tables, allowance: Option<Cost>, token: TokenId) -> Option<Position> {
        match self {
            Self::Json(mut machine, state) => {
                let bytes = tables.vocabulary.token_bytes(token);
                let next =
                    machine.run(state, bytes).filter(|next| !bytes.is_empty() && machine.is_viable(next, allowance));
                next.map(Position::Json)
            }
            Self::Text(mut runner, place, _) => runner.accept(place, token, allowance).map(Position::Text),
        }
    }

    /// Moves on by `bytes` if they can come next, with no regard to the budget.
    pub fn advance(&mut self, bytes: &[u8]) -> bool {
        match self {
            Self::Json(machine, state) => machine.run(*state, bytes).map(|next| *state = next).is_some(),
            Self::Text(runner, place, _) => runner.run(*place, bytes).map(|next| *place = next).is_some(),
        }
    }

    /// Whether the output can be finished after `bytes`, with no regard to the budget.
    pub fn admits(&mut self, bytes: &[u8]) -> bool {
        match self {
            Self::Json(machine, state) => machine.admits(state, bytes, None),
            Self::Text(runner, place, _) => {
                let mark = runner.mark();
                let is_viable = runner.run(*place, bytes).is_some_and(|next| runner.is_viable(next, None));
                runner.truncate(mark);
                is_viable
            }
        }
    }

    /// At least the bytes that can come next, unless the output can also end or go on by a token as such.
    pub fn next_bytes(&mut self) -> Option<ByteSet> {
        match self {
            Self::Json(machine, state) => {
                (!Machine::is_complete(machine.program, machine.memory, state)).then(|| machine.next_bytes(state))
            }
            Self::Text(runner, place, _) => {
                let needs_bytes = runner.exits(*place).all(|exit| matches!(exit, Exit::Value { .. }));
                needs_bytes.then(|| runner.next_bytes(*place))
            }
        }
    }

    /// The token that is the one way on, where the grammar names it.
    pub fn only_token(&self) -> Option<TokenId> {
        let Self::Text(runner, place, _) = self else { return None };
        match runner.exits(*place).next() {
            Some(&Exit::Token { id, .. }) if place.lanes.len() == 1 => Some(id),
            _ => None,
        }
    }
}
