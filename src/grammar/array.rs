//! An array as a small automaton over its items. The states count the prefix and the matches of `contains`;
//! the length is counted beside them.

use smallvec::SmallVec;

use super::{Cost, NodeId, Punctuation};
use crate::schema::shape::Counts;

/// The states come in order: an edge leads to its own state or a later one.
#[derive(Debug, Default)]
pub struct ArrayRule {
    pub states: Vec<ArrayState>,
    pub length: Counts,
    pub unique: bool,
}

#[derive(Debug, Default)]
pub struct ArrayState {
    pub edges: SmallVec<[Edge; 1]>,
    pub accepts: bool,
    /// No array reaches this state with fewer items.
    pub fewest_items: u32,
}

/// One more item.
#[derive(Clone, Copy, Debug)]
pub struct Edge {
    pub item: NodeId,
    pub to: u32,
    /// Under `uniqueItems`, how many values `item` needs for one to be left whenever this edge must be taken.
    pub needs_values: u32,
    /// The bytes that the longest of those values takes.
    pub reserve: Cost,
}

impl ArrayRule {
    pub fn memory_bytes(&self) -> usize {
        size_of::<Self>() + size_of_val(&*self.states)
    }
}

/// A way to reach an accepting state.
#[derive(Clone, Copy, Debug)]
struct Ending {
    items: u32,
    cost: Cost,
    /// The cost of one more item, at the cheapest loop on the way.
    padding: Cost,
}

impl Ending {
    #[inline]
    fn padded_to(self, items: u32) -> Cost {
        self.cost + self.padding.times(items.saturating_sub(self.items))
    }

    /// Whether `other` is never better, when at most `missing` items are owed.
    fn beats(self, other: Self, missing: u32) -> bool {
        let pads_as_well = self.padding <= other.padding && self.padded_to(other.items) <= other.cost;
        self.items <= other.items && (pads_as_well || self.items >= missing && self.cost <= other.cost)
    }
}

/// For each state, the endings that no other one beats.
#[derive(Debug, Default)]
pub struct Endings(Vec<SmallVec<[Ending; 1]>>);

impl Endings {
    pub(super) fn update(&mut self, rule: &ArrayRule, nodes: &[Cost], punctuation: &Punctuation) {
        self.0.resize(rule.states.len(), SmallVec::new());
        let price = |edge: &Edge| punctuation.comma + nodes[edge.item as usize].max(edge.reserve);
        for (index, state) in rule.states.iter().enumerate().rev() {
            let loops = |edge: &&Edge| edge.to as usize == index;
            let padding = state.edges.iter().filter(loops).map(price).min().unwrap_or(Cost::NEVER);
            let onwards = state.edges.iter().filter(|edge| !loops(edge)).flat_map(|edge| {
                self.0[edge.to as usize].iter().map(move |rest| Ending {
                    items: rest.items + 1,
                    cost: rest.cost + price(edge),
                    padding: rest.padding.min(padding),
                })
            });
            let here = state.accepts.then_some(Ending { items: 0, cost: Cost::ZERO, padding });
            let missing = rule.length.min.saturating_sub(state.fewest_items);
            let mut best = SmallVec::<[Ending; 1]>::new();
            for ending in here.into_iter().chain(onwards).filter(|ending| ending.cost.is_possible()) {
                if !best.iter().any(|known| known.beats(ending, missing)) {
                    best.retain(|known| !ending.beats(*known, missing));
                    best.push(ending);
                }
            }
            self.0[index] = best;
        }
    }

    /// The cost of the items still needed after `count` of them, each with its comma.
    #[inline]
    pub fn finish(&self, rule: &ArrayRule, state: u32, count: u32) -> Cost {
        let Some(room) = rule.length.max.checked_sub(count) else { return Cost::NEVER };
        let fitting = self.0[state as usize].iter().filter(|ending| ending.items <= room);
        fitting.map(|ending| ending.padded_to(rule.length.min.saturating_sub(count))).min().unwrap_or(Cost::NEVER)
    }

    pub(super) fn memory_bytes(&self) -> usize {
        size_of::<Self>() + size_of_val(&*self.0)
    }
}
