//! Follows literals and declared keys straight down a trie. The machine is asked only about escapes and closing quotes.

use super::prefixes::MANY_CHOICES;
use super::trie::Node;
use super::walk::{Sink, Walk};
use crate::grammar::{Cost, Literals, Span};
use crate::machine::{Machine, Phase, Role, State, Thread};

/// How the next byte of a literal, or its end, is written: as a byte that stands for itself, or from other first bytes.
#[inline]
pub fn spellings(next: Option<u8>) -> (Option<u8>, [Option<u8>; 2]) {
    match next {
        None => (None, [Some(b'"'), None]),
        Some(b'"' | b'\\' | ..b' ') => (None, [Some(b'\\'), None]),
        Some(0x80..) => (None, [Some(b'\\'), next]),
        Some(b'/' | 0x7F) => (next, [Some(b'\\'), None]),
        Some(_) => (next, [None, None]),
    }
}

impl<S: Sink> Walk<'_, '_, S> {
    /// Whether [`follow_choices`](Self::follow_choices) finds all that can follow `state`.
    #[inline]
    pub fn may_follow_choices(&self, state: &State) -> bool {
        (self.allowance.is_none() || !state.is_at_risk())
            && self.machine.threads(state).iter().all(|thread| !matches!(thread.role, Role::String { .. }))
    }

    /// Finds the values below `node` for the threads of `state` that have literals or declared keys.
    #[inline]
    pub fn follow_choices(&mut self, node: &Node, state: &State) {
        // Many alternatives can end in the same key, so what follows the quote is walked once for them all.
        let has_ended = |machine: &Machine<'_>, thread: &Thread| {
            machine.choices(thread).is_some_and(|choices| choices.exact(state.depth).is_some())
        };
        if let Some(quote) = self.trie.child(node, b'"')
            && let Some(ended) = self.machine.filter_threads(state.threads, has_ended)
        {
            self.enter(quote, &state.with_threads(ended));
        }
        for index in state.threads.start..state.threads.end {
            self.follow_thread(node, &state.with_threads(Span { start: index, end: index + 1 }));
        }
    }

    #[inline]
    fn follow_thread(&mut self, top: &Node, state: &State) {
        let thread = self.machine.threads(state)[0];
        let Some((literals, span)) = self.machine.literals(&thread) else { return };
        let is_unconditional = self.allowance.is_none() && !state.is_at_risk();
        let Some(cache) = self.sink.prefix_cache().filter(|_| {
            is_unconditional && self.machine.choices(&thread).is_some_and(|choices| choices.has_many(MANY_CHOICES))
        }) else {
            return self.follow_span(top, state, literals, span);
        };
        let prefixes = cache.get(self.trie, top, literals, span, state.depth);
        match self.machine.choices(&thread) {
            Some(choices) if state.phase == Phase::Key => {
                let open =
                    prefixes.tokens.iter().zip(&prefixes.spans).filter(|&(_, &span)| choices.first(span).is_some());
                open.for_each(|(&token, _)| self.sink.allow(&[token]));
            }
            _ => self.sink.allow(&prefixes.tokens),
        }
        prefixes.unsettled.iter().for_each(|&span| self.follow_span(top, state, literals, span));
    }

    fn follow_span(&mut self, top: &Node, state: &State, literals: &Literals, mut span: Span) {
        let (trie, thread, depth) = (self.trie, self.machine.threads(state)[0], state.depth as usize);
        while let Some(index) = self.machine.choices(&thread).and_then(|choices| choices.first(span)) {
            span.start = index + 1;
            let text = literals.bytes(index);
            if text.len() == depth
                || self.machine.is_repeated_part(state, text) && !self.can_end_with(state, &text[depth..])
            {
                continue;
            }
            let after = self.allowance.map_or(Cost::ZERO, |_| self.machine.cost_after_choice(&thread, index));
            let (mut node, mut end, mut took_all) = (top, depth, true);
            loop {
                let (plain, other) = spellings(text.get(end).copied());
                if other[0].is_some() {
                    for child in other.into_iter().flatten().filter_map(|byte| trie.child(node, byte)) {
                        self.enter_after(child, state, &text[depth..end]);
                    }
                }
                let Some(byte) = plain.filter(|&byte| node.has_child(byte)) else { break };
                (node, end) = (trie.ascii_child(node, byte), end + 1);
                match self.allowance {
                    Some(allowance)
                        if node.has_values()
                            && !self.machine.text_fits(&literals.get(index)[end..], after, allowance) =>
                    {
                        took_all = false
                    }
                    _ => self.sink.allow(trie.values(node)),
                }
            }
            // Choices that agree as far as the trie went have nothing to add.
            if let Some(prefix) = text.get(..=end).filter(|_| took_all) {
                span.start = literals.prefix_end(span, prefix);
            }
        }
    }

    fn enter_after(&mut self, child: &Node, state: &State, plain: &[u8]) {
        let mark = self.machine.memory.mark();
        if let Some(state) = self.machine.run(*state, plain) {
            self.enter(child, &state);
        }
        self.machine.memory.truncate(mark);
    }

    /// Whether the output can be finished if the string goes on with the decoded `rest`, and ends.
    fn can_end_with(&mut self, state: &State, rest: &[u8]) -> bool {
        let mark = self.machine.memory.mark();
        let mut pieces = rest.split_inclusive(|&byte| matches!(byte, b'"' | b'\\' | ..b' '));
        let state = pieces.try_fold(*state, |state, piece| match *piece {
            [ref plain @ .., last @ (b'"' | b'\\')] => {
                self.machine.run(state, plain).and_then(|state| self.machine.run(state, &[b'\\', last]))
            }
            [ref plain @ .., last @ ..b' '] => {
                let escape = [b'\\', b'u', b'0', b'0', b'0' + last / 16, b"0123456789abcdef"[usize::from(last % 16)]];
                self.machine.run(state, plain).and_then(|state| self.machine.run(state, &escape))
            }
            _ => self.machine.run(state, piece),
        });
        let can_end = state
            .and_then(|state| self.machine.step(state, b'"'))
            .is_some_and(|ended| self.machine.is_viable(&ended, None));
        self.machine.memory.truncate(mark);
        can_end
    }
}
