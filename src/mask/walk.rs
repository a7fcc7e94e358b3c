//! Walks a trie beside the machine. It tries only the bytes that can come, and takes whitespace, digits and the
//! content of free strings in bulk.

use super::prefixes::PrefixCache;
use super::trie::{Below, Node, Trie};
use crate::grammar::Cost;
use crate::machine::gap::Gap;
use crate::machine::{ByteSet, Machine, PLENTY_OF_DIGITS, Phase, Role, State};

/// Takes the values that a walk finds.
pub trait Sink {
    fn allow(&mut self, values: &[u32]);

    #[inline]
    fn prefix_cache(&self) -> Option<&PrefixCache> {
        None
    }

    /// The root's children that need no visit, as bits of ASCII.
    #[inline]
    fn written(&self) -> u128 {
        0
    }

    /// Called where a string has just begun at `node`. Returns whether the sink has dealt with all below it.
    #[inline]
    fn takes_opening(
        &mut self,
        _machine: &mut Machine<'_>,
        _node: &Node,
        _state: &State,
        _allowance: Option<Cost>,
    ) -> bool {
        false
    }

    /// Called after each step. If it returns true, the walk leaves the node and all below it to the sink.
    #[inline]
    fn defers(&mut self, _machine: &Machine<'_>, _trie: &Trie, _node: &Node) -> bool {
        false
    }
}

/// Finds the values whose bytes can follow `state`, the empty one too.
#[inline]
pub fn from_root(trie: &Trie, machine: &mut Machine<'_>, state: &State, allowance: Option<Cost>, sink: &mut impl Sink) {
    Walk { trie, machine, allowance, sink }.visit(trie.root(), state, true);
}

pub struct Walk<'w, 'm, S> {
    pub trie: &'w Trie,
    pub machine: &'w mut Machine<'m>,
    pub allowance: Option<Cost>,
    pub sink: &'w mut S,
}

impl<S: Sink> Walk<'_, '_, S> {
    #[inline]
    pub fn enter(&mut self, child: &Node, state: &State) {
        let mark = self.machine.memory.mark();
        let mut next = *state;
        let is_taken = self.machine.advance(&mut next, child.byte).is_some();
        if !self.sink.defers(self.machine, self.trie, child) && is_taken {
            child.with_stack(|| self.visit(child, &next, false));
        }
        self.machine.memory.truncate(mark);
    }

    pub fn visit(&mut self, node: &Node, state: &State, is_root: bool) {
        let trie = self.trie;
        let blanks = match state.gap {
            gap if is_root && gap.is_flexible() => trie.blanks_from_root(gap),
            Gap::FLEXIBLE => trie.blanks_below(node),
            _ => &[],
        };
        let bulk = if node.is_leaf() || node.below == Below::Mixed { None } else { self.bulk_below(node, state) };
        if (node.has_values() || !blanks.is_empty() || bulk.is_some()) && self.machine.is_viable(state, self.allowance)
        {
            self.sink.allow(trie.values(node));
            self.sink.allow(blanks);
            if let Some(depth) = bulk {
                return self.allow_below(node, depth);
            }
        }
        if self.sink.defers(self.machine, trie, node) || node.is_leaf() {
            return;
        }
        if matches!(state.phase, Phase::String | Phase::Key) && state.decoder.is_clean() {
            if self.may_follow_choices(state) {
                self.follow_choices(node, state);
                self.sink.defers(self.machine, trie, node);
                return;
            }
            if state.depth == 0 && !is_root && self.sink.takes_opening(self.machine, node, state, self.allowance) {
                return self.follow_choices(node, state);
            }
        }
        let mut candidates = self.machine.candidates(state);
        match state.gap {
            Gap::ONE_SPACE => candidates.ascii |= 1 << b' ',
            gap if gap.is_flexible() => candidates.ascii |= node.mixed_blanks(),
            _ => {}
        }
        if is_root {
            candidates.ascii &= !self.sink.written();
        }
        self.visit_children(node, state, candidates);
        if state.phase == Phase::Number && node.ascii() & const { ByteSet::BLANKS | ByteSet::bits(b",]}") } != 0 {
            self.visit_after_number(node, state, is_root);
        }
    }

    #[inline]
    fn visit_children(&mut self, node: &Node, state: &State, candidates: ByteSet) {
        for child in self.trie.ascii_children(node, candidates.ascii & node.ascii()) {
            self.enter(child, state);
        }
        if candidates.beyond_ascii {
            self.trie.other_children(node).iter().for_each(|child| self.enter(child, state));
        }
    }

    /// Whatever is no part of a number ends it in the same way, so that is done once.
    fn visit_after_number(&mut self, node: &Node, state: &State, is_root: bool) {
        let mark = self.machine.memory.mark();
        if let Some(ended) = self.machine.end_number(*state) {
            let mut candidates = self.machine.candidates(&ended);
            if ended.gap.is_flexible() {
                candidates.ascii |= node.mixed_blanks();
                if self.machine.is_viable(&ended, self.allowance) {
                    self.sink.allow(if is_root {
                        self.trie.blanks_from_root(ended.gap)
                    } else {
                        self.trie.blanks_below(node)
                    });
                }
            }
            self.visit_children(node, &ended, candidates);
        }
        self.sink.defers(self.machine, self.trie, node);
        self.machine.memory.truncate(mark);
    }

    fn allow_below(&mut self, node: &Node, depth: u32) {
        if depth >= node.height.into() {
            return self.sink.allow(self.trie.values_below(node));
        }
        for child in self.trie.children(node).iter().take_while(|_| depth > 0) {
            self.sink.allow(self.trie.values(child));
            self.allow_below(child, depth - 1);
        }
    }

    /// A depth down to which everything below `node` is allowed, and past which nothing is, if `state` is viable.
    #[inline]
    fn bulk_below(&self, node: &Node, state: &State) -> Option<u32> {
        let (program, memory, height) = (self.machine.program, &self.machine.memory, u32::from(node.height));
        let may_be_known = state.is_at_risk() || state.phase == Phase::Key;
        self.machine.threads(state).iter().find_map(|thread| match thread.role {
            Role::String { rule, at } if state.decoder.is_clean() => {
                // A known string is left in a few more characters.
                let margin = if may_be_known { super::CHARS_TO_DIFFER } else { 0 };
                let rule = &program.strings[rule as usize];
                let cost = Cost(rule.missing(at)) + Cost(margin + 1) + thread.after;
                (rule.free_room(at) >= height + margin
                    && self.allowance.is_none_or(|allowance| memory.fits(cost, allowance)))
                .then_some(height)
            }
            Role::Number { rule, state: number } if node.below == Below::Digits => {
                let (rule, text) = (&program.numbers[rule as usize], memory.lexeme(state));
                let free = rule.free_digits(number, text);
                if may_be_known {
                    return (self.allowance.is_none() && free >= height + PLENTY_OF_DIGITS).then_some(height);
                }
                let is_all = free >= height || state.threads.len() == 1 && rule.digit_limit(number, text) <= free;
                let fits = |allowance| {
                    memory.fits(thread.after, allowance) && rule.ends_after_any_digits(number, text, free.min(height))
                };
                (is_all && self.allowance.is_none_or(fits)).then_some(free)
            }
            _ => None,
        })
    }
}
