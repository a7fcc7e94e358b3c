//! One mask while it is written.

use super::Tables;
use super::prefixes::PrefixCache;
use super::route::Route;
use super::strings::token_set;
use super::trie::Node;
use super::walk::{self, Sink};
use crate::grammar::Cost;
use crate::machine::gap::Gap;
use crate::machine::{Machine, Mark, Phase, Role, State};

pub struct Fill<'f> {
    pub tables: &'f Tables,
    pub route: &'f Route,
    pub mask: &'f mut [u32],
    /// The memory of the accepted tokens. What lies beyond it belongs to the walk, and cannot be remembered.
    pub accepted: Mark,
    /// The first bytes whose tokens are all in the mask already, as bits of ASCII.
    written: u128,
    /// Whether the mask has the tokens that stay inside a free string which begins at their first byte.
    pub has_free_opening: bool,
}

impl<'f> Fill<'f> {
    #[inline]
    pub fn run(
        tables: &'f Tables,
        machine: &mut Machine<'_>,
        state: &State,
        allowance: Option<Cost>,
        mask: &'f mut [u32],
    ) {
        let is_after_gap = state.gap == Gap::FLEXIBLE;
        let route = if is_after_gap { &tables.after_gap } else { &tables.tokens };
        let mut fill =
            Self { tables, route, mask, accepted: machine.memory.mark(), written: 0, has_free_opening: false };
        let is_between_characters = matches!(state.phase, Phase::String | Phase::Key) && state.decoder.is_clean();
        if is_between_characters
            && machine.threads(state).iter().any(|thread| matches!(thread.role, Role::String { .. }))
        {
            return fill.in_string(machine, state, allowance);
        }
        // Copying a mask costs little more than clearing one.
        if let Some(digits) = route.digits.all_allowed(machine, state, allowance) {
            fill.mask.copy_from_slice(&digits.mask);
            fill.written = digits.first_bytes;
        } else if allowance.is_none() && machine.may_open_free_string(state) {
            fill.mask.copy_from_slice(&route.openings.free_at_root);
            fill.has_free_opening = true;
        } else if is_after_gap {
            fill.mask.copy_from_slice(&route.blanks);
        } else {
            fill.mask.fill(0);
        }
        // A budget may have no room for a token that gets no further.
        if is_after_gap && !machine.is_viable(state, allowance) {
            fill.mask.iter_mut().zip(&route.blanks).for_each(|(word, blanks)| *word &= !blanks);
        }
        walk::from_root(&route.trie, machine, state, allowance, &mut fill);
    }
}

impl Sink for Fill<'_> {
    #[inline]
    fn allow(&mut self, tokens: &[u32]) {
        tokens.iter().for_each(|&token| token_set::insert(self.mask, token));
    }

    #[inline]
    fn prefix_cache(&self) -> Option<&PrefixCache> {
        Some(&self.tables.prefix_cache)
    }

    #[inline]
    fn written(&self) -> u128 {
        self.written
    }

    #[inline]
    fn takes_opening(
        &mut self,
        machine: &mut Machine<'_>,
        node: &Node,
        state: &State,
        allowance: Option<Cost>,
    ) -> bool {
        self.add_opening(machine, node, state, allowance)
    }
}
