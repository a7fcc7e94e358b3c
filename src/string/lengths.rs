//! Which states can finish within the length bounds while the string is still too short.

use foldhash::HashMap;

use crate::pattern::{Automaton, PatternError, Work};

/// One set of states for each number of missing characters.
///
/// Each set is the predecessors of the one before, so the sequence is eventually periodic and is stored only up to
/// its first repeat.
#[derive(Clone, Debug, Default)]
pub struct Layers {
    bits: Vec<u64>,
    words: usize,
    count: u32,
    /// The layer that follows the last one.
    repeat_from: u32,
}

impl Layers {
    /// The layers for up to `min` missing characters, where `slack` more than those may be written.
    pub fn new(automaton: &Automaton, min: u32, slack: u32, work: &mut Work) -> Result<Layers, PatternError> {
        let states = automaton.state_count();
        let words = states.div_ceil(64) as usize;
        let collect = |holds: &dyn Fn(u32) -> bool| {
            let mut layer = vec![0u64; words];
            (0..states).filter(|&state| holds(state)).for_each(|state| layer[state as usize / 64] |= 1 << (state % 64));
            layer
        };
        let edges: usize = (0..states).map(|state| automaton.successors(state).len()).sum();
        let mut layers = Layers { words, ..Layers::default() };
        let mut seen = HashMap::default();
        let mut layer = collect(&|state| automaton.distance(state).chars <= slack);
        loop {
            layers.bits.extend(&layer);
            seen.insert(layer, layers.count);
            layers.count += 1;
            if layers.count > min {
                return Ok(layers);
            }
            work.spend(16 + (states as usize + edges) / 8)?;
            layer = collect(&|state| automaton.successors(state).iter().any(|&n| layers.holds(n, layers.count - 1)));
            if let Some(&repeat_from) = seen.get(&layer) {
                return Ok(Layers { repeat_from, ..layers });
            }
        }
    }

    /// Whether `state` can finish with `missing` characters, or up to the slack more.
    #[inline]
    pub fn holds(&self, state: u32, missing: u32) -> bool {
        let Layers { count, repeat_from, .. } = *self;
        let layer = if missing < count { missing } else { repeat_from + (missing - count) % (count - repeat_from) };
        self.bits[layer as usize * self.words + state as usize / 64] >> (state % 64) & 1 != 0
    }

    /// Whether every one of `states` states is in every layer, so that the minimum rules nothing out.
    pub fn are_full(&self, states: u32) -> bool {
        self.bits.iter().map(|word| u64::from(word.count_ones())).sum::<u64>()
            == u64::from(states) * u64::from(self.count)
    }

    pub fn heap_bytes(&self) -> usize {
        self.bits.capacity() * size_of::<u64>()
    }
}
