//! How many tokens it takes to write a text, or to finish a string under a pattern.

use smallvec::{SmallVec, smallvec};

use super::cache::{CostKey, Place};
use super::tables::Tables;
use super::{StringMasks, atoms};
use crate::pattern::Automaton;
use crate::string::{Decoder, Position, StringRule};

/// A witness is tokenised in stretches of this many characters, so that a long one is walked only once.
const STRETCH: u32 = 64;

impl StringMasks {
    /// The fewest tokens that spell `text` as string content, with no needless escape.
    ///
    /// Tokens end between characters, except that a character may be written one byte a token.
    pub fn count_tokens(&self, text: &str) -> u32 {
        let chars: SmallVec<[char; 64]> = text.chars().collect();
        let mut best: SmallVec<[u32; 64]> = smallvec![u32::MAX; chars.len() + 1];
        best[0] = 0;
        for at in 0..chars.len() {
            let cost = best[at];
            if cost.saturating_add(1) < best[chars.len()] {
                self.tables.first_pieces(&chars[at..], |length, tokens| {
                    best[at + length] = best[at + length].min(cost + tokens)
                });
            }
        }
        best[chars.len()]
    }

    /// The fewest tokens in the rule's witness of `at`.
    pub(super) fn witness_cost(&self, rule: &StringRule, automaton: &Automaton, mut at: Position) -> u32 {
        let key = |at: Position| {
            let (missing, room) = (rule.missing(at), rule.room(at));
            let roomy = missing == 0 && automaton.distance(at.state).lightest_chars <= room;
            let room = if roomy { u32::MAX } else { room };
            CostKey::At(Place { automaton: automaton.id(), state: at.state, missing, room, allowance: u32::MAX })
        };
        let known = |at| if rule.accepts(at) { Some(0) } else { self.caches.costs.get(&key(at)) };
        if let Some(cost) = known(at) {
            return cost;
        }
        let ends_stretch = |at: Position| match rule.missing(at) {
            0 => automaton.distance(at.state).lightest_chars.is_multiple_of(STRETCH),
            missing => missing.is_multiple_of(STRETCH),
        };
        let (mut chars, mut positions, mut last) = (Vec::new(), Vec::new(), 0);
        while let Some((c, next)) = rule.witness_step(at) {
            chars.push(c);
            positions.push(std::mem::replace(&mut at, next));
            if let Some(cost) = ends_stretch(at).then(|| known(at)).flatten() {
                last = cost;
                break;
            }
        }
        let (mut costs, mut end) = (vec![last; chars.len() + 1], chars.len());
        for (index, &at) in positions.iter().enumerate().rev() {
            let mut cost = u32::MAX;
            self.tables
                .first_pieces(&chars[index..end], |length, tokens| cost = cost.min(tokens + costs[index + length]));
            costs[index] = cost;
            if ends_stretch(at) {
                end = index;
            }
            if end == index || index < STRETCH as usize {
                self.caches.costs.insert(key(at), cost);
            }
        }
        costs[0]
    }

    /// The cost when the unfinished character is completed one byte a token.
    pub(super) fn pending_cost(&self, rule: &StringRule, automaton: &Automaton, at: Position, pending: Decoder) -> u32 {
        let (mut best, mut tried) = (u32::MAX, Vec::new());
        for (range, symbol) in pending.candidates().flat_map(|range| automaton.alphabet().runs_in(range)) {
            let way = (symbol, pending.fewest_bytes_within(range));
            if way.1 < best && !tried.contains(&way) {
                tried.push(way);
                best =
                    rule.next(at, symbol).map(|at| way.1 + self.witness_cost(rule, automaton, at)).fold(best, u32::min);
            }
        }
        best
    }
}

impl Tables {
    /// Calls `piece` with the characters and tokens of each way to write a start of `text`, which is not empty.
    fn first_pieces(&self, text: &[char], mut piece: impl FnMut(usize, u32)) {
        let (first, mut buffer) = (text[0], [0; 4]);
        let raw = first.encode_utf8(&mut buffer).as_bytes();
        let spelled_raw = raw.len() > 1 && raw.iter().all(|&byte| self.single_bytes[usize::from(byte)]);
        piece(1, if spelled_raw { raw.len() as u32 } else { Decoder::default().bytes_to_finish(first) });
        for mut node in Tables::roots(atoms::of_char(first).into()) {
            for (index, &c) in text.iter().enumerate() {
                let possible = index == 0 || self.trie.node(node).atoms >> atoms::of_char(c) & 1 != 0;
                let Some(child) = possible.then(|| self.trie.child(node, c.into())).flatten() else { break };
                node = child;
                if self.trie.node(node).value().is_some() {
                    piece(index + 1, 1);
                }
            }
        }
    }
}
