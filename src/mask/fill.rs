//! One mask while it is written.

use super::Tables;
use super::strings::token_set;
use super::trie::Node;
use super::walk::{self, Sink};
use crate::grammar::Cost;
use crate::machine::{Machine, Mark, Phase, Role, State};

pub struct Fill<'f> {
    pub tables: &'f Tables,
    pub mask: &'f mut [u32],
    /// The memory of the accepted tokens. What lies beyond it belongs to the walk, and cannot be remembered.
    pub accepted: Mark,
    /// The first bytes whose tokens are all in the mask already, as bits of ASCII.
    pub written: u128,
}

impl Fill<'_> {
    #[inline]
    pub fn run(&mut self, machine: &mut Machine<'_>, state: &State, allowance: Option<Cost>) {
        let is_between_characters = matches!(state.phase, Phase::String | Phase::Key) && state.decoder.is_clean();
        if is_between_characters
            && machine.threads(state).iter().any(|thread| matches!(thread.role, Role::String { .. }))
        {
            return self.in_string(machine, state, allowance);
        }
        match self.tables.digits.all_allowed(machine, state, allowance) {
            Some(digits) => {
                self.mask.copy_from_slice(&digits.mask);
                self.written = digits.first_bytes;
            }
            None => self.mask.fill(0),
        }
        walk::from_root(&self.tables.tokens, machine, state, allowance, self);
    }
}

impl Sink for Fill<'_> {
    #[inline]
    fn allow(&mut self, tokens: &[u32]) {
        tokens.iter().for_each(|&token| token_set::insert(self.mask, token));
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
