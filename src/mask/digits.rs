//! The tokens that are only digits. Where a number takes them all, a copy replaces a thousand single bits.

use super::strings::token_set;
use super::trie::{Below, Trie};
use crate::grammar::{Cost, Rule};
use crate::machine::gap::Gap;
use crate::machine::{Machine, Phase, Role, State};
use crate::number::NumberState;

/// The tokens that begin with one of some digits, and the route's blanks.
pub struct DigitSet {
    pub mask: Box<[u32]>,
    /// Those digits, as bits of ASCII.
    pub first_bytes: u128,
}

pub struct Digits {
    any: DigitSet,
    /// Those that can begin a number.
    leading: DigitSet,
    longest: u32,
}

impl Digits {
    pub fn new(tokens: &Trie, blanks: &[u32]) -> Self {
        let roots = || {
            (b'0'..=b'9')
                .filter_map(|digit| tokens.child(tokens.root(), digit))
                .filter(|node| node.below == Below::Digits)
        };
        let from = |least: u8| {
            let mut set = DigitSet { mask: blanks.into(), first_bytes: 0 };
            for node in roots().filter(|node| node.byte >= least) {
                set.first_bytes |= 1 << node.byte;
                tokens
                    .values(node)
                    .iter()
                    .chain(tokens.values_below(node))
                    .for_each(|&token| token_set::insert(&mut set.mask, token));
            }
            set
        };
        Self {
            any: from(b'0'),
            leading: from(b'1'),
            longest: roots().map(|node| u32::from(node.height) + 1).max().unwrap_or(1),
        }
    }

    /// A set of which every token can follow `state`.
    #[inline]
    pub fn all_allowed(&self, machine: &Machine<'_>, state: &State, allowance: Option<Cost>) -> Option<&DigitSet> {
        let (program, mut threads) = (machine.program, machine.threads(state).iter());
        let fits = |after: Cost| allowance.is_none_or(|allowance| after <= allowance);
        match state.phase {
            _ if state.is_at_risk() || state.gap == Gap::OWED => None,
            Phase::Number => {
                let text = machine.memory.lexeme(state);
                let takes_any = |rule: u32, number: NumberState| match (&program.numbers[rule as usize], allowance) {
                    (rule, None) => rule.free_digits(number, text) >= self.longest,
                    (rule, Some(_)) => rule.ends_after_any_digits(number, text, self.longest),
                };
                let is_open = threads.any(|thread| match thread.role {
                    Role::Number { rule, state } => fits(thread.after) && takes_any(rule, state),
                    _ => false,
                });
                is_open.then_some(&self.any)
            }
            Phase::BeforeValue => {
                let takes_any = |rule: &Rule| match *rule {
                    Rule::Number(rule) => program.numbers[rule as usize].has_every_integer_up_to(self.longest),
                    _ => false,
                };
                let is_open = threads.any(|thread| {
                    program.nodes[thread.child as usize].rules.iter().any(takes_any) && fits(machine.cost_after(thread))
                });
                is_open.then_some(&self.leading)
            }
            _ => None,
        }
    }

    pub fn memory_bytes(&self) -> usize {
        2 * size_of_val(&*self.any.mask)
    }
}
