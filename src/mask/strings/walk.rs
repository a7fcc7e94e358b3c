//! Runs the entries of a trie through a pattern.

use std::collections::VecDeque;
use std::ops::Range;

use super::bulk::Bulk;
use super::trie::{FIRST_PENDING, Trie};
use super::view::View;
use crate::pattern::Symbol;
use crate::string::Decoder;

/// A node whose children are still to be tried.
struct Frame {
    node: u32,
    depth: u32,
    /// Where its states are in [`Walker::states`].
    states: Range<u32>,
    in_class: bool,
}

pub struct Walker<'a> {
    view: View<'a>,
    pendings: &'a [Decoder],
    /// Breadth first, which is the order of the nodes in memory.
    frames: VecDeque<Frame>,
    states: Vec<u32>,
}

impl<'a> Walker<'a> {
    pub fn new(view: View<'a>, pendings: &'a [Decoder]) -> Walker<'a> {
        let mut states = Vec::with_capacity(256);
        states.push(view.at.state);
        Walker { view, pendings, frames: VecDeque::with_capacity(128), states }
    }

    /// Calls `found` with the value, last states and length of each live entry under `root` that `bulk` leaves open.
    #[inline]
    pub fn walk(&mut self, trie: &Trie, root: u32, bulk: Option<&Bulk>, mut found: impl FnMut(u32, &[u32], u32)) {
        if bulk.is_some_and(|bulk| bulk.settles(trie.node(root), 0)) {
            return;
        }
        let alphabet = self.view.automaton.alphabet();
        self.states.truncate(1);
        self.frames.push_back(Frame { node: root, depth: 0, states: 0..1, in_class: true });
        while let Some(frame) = self.frames.pop_front() {
            let (bulk, depth) = (bulk.filter(|_| frame.in_class), frame.depth + 1);
            for index in trie.children(frame.node) {
                let node = trie.node(index);
                if bulk.is_some_and(|bulk| bulk.settles(node, depth)) {
                    continue;
                }
                let start = self.states.len();
                match char::from_u32(node.label) {
                    Some(c) => self.step(&frame.states, alphabet.symbol(c), depth),
                    None => {
                        self.step_pending(&frame.states, self.pendings[(node.label - FIRST_PENDING) as usize], depth)
                    }
                }
                if self.states.len() == start {
                    continue;
                }
                if let Some(value) = node.value() {
                    found(value, &self.states[start..], depth);
                }
                if !trie.children(index).is_empty() {
                    let in_class = bulk.is_some_and(|bulk| depth == 1 || bulk.class >> node.atom & 1 != 0);
                    self.frames.push_back(Frame {
                        node: index,
                        depth,
                        states: start as u32..self.states.len() as u32,
                        in_class,
                    });
                }
            }
        }
    }

    /// Pushes the distinct live states that `symbol` leads to.
    #[inline(always)]
    fn step(&mut self, from: &Range<u32>, symbol: Symbol, depth: u32) {
        let start = self.states.len();
        for index in from.clone() {
            for &next in self.view.automaton.next(self.states[index as usize], symbol) {
                if self.view.is_alive(next, depth) {
                    self.states.push(next);
                }
            }
        }
        if from.len() > 1 {
            self.drop_repeats(start);
        }
    }

    fn drop_repeats(&mut self, start: usize) {
        let mut added = self.states.split_off(start);
        added.sort_unstable();
        added.dedup();
        self.states.extend(added);
    }

    /// Steps by the first candidate that leads anywhere.
    fn step_pending(&mut self, from: &Range<u32>, pending: Decoder, depth: u32) {
        let (start, alphabet) = (self.states.len(), self.view.automaton.alphabet());
        for symbol in pending.candidates().flat_map(|range| alphabet.symbols_in(range)) {
            self.step(from, symbol, depth);
            if self.states.len() > start {
                return;
            }
        }
    }
}
