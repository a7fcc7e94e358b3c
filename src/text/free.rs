//! Free text that watches for some strings: Aho and Corasick's automaton, over characters.

use std::collections::BTreeMap;

use super::builder::Builder;
use super::outline::{Edge, NodeId};
use crate::error::SchemaError;

/// Any text in which nothing excluded appears. It ends anywhere, or as soon as a trigger has appeared.
pub struct FreeText<'a> {
    pub excludes: &'a [&'a str],
    /// Each with the node that follows it. Where several end together, the longest counts.
    pub triggers: &'a [(&'a str, NodeId)],
    pub max_chars: Option<u32>,
}

/// The longest end of the text that begins a watched string.
#[derive(Default)]
struct State {
    /// Any other character leads back to the first state.
    moves: BTreeMap<char, usize>,
    excluded: bool,
    triggered: Vec<NodeId>,
}

impl FreeText<'_> {
    /// Makes `start`, which has no edges, the beginning of the text.
    pub fn build(&self, builder: &mut Builder, start: NodeId, next: NodeId) -> Result<(), SchemaError> {
        let states = self.states(builder)?;
        // A limit on the characters takes one layer of states for each count.
        let layers = self.max_chars.map_or(1, |max| max as usize + 1);
        let first = builder.nodes(states.len().saturating_mul(layers))? as usize;
        let node = |layer: usize, state: usize| (first + layer * states.len() + state) as NodeId;
        builder.jump(start, node(0, 0))?;
        for (layer, (index, state)) in (0..layers).flat_map(|l| states.iter().enumerate().map(move |state| (l, state)))
        {
            let source = node(layer, index);
            if state.excluded {
                continue;
            }
            if !state.triggered.is_empty() {
                state.triggered.iter().try_for_each(|&target| builder.jump(source, target))?;
                continue;
            }
            builder.jump(source, next)?;
            let layer = layer + usize::from(self.max_chars.is_some());
            if layer == layers {
                continue;
            }
            let mut edge = |low, high, state| builder.edge(source, Edge { low, high, target: node(layer, state) });
            let mut rest = Some('\0');
            for (&c, &target) in &state.moves {
                if let Some((low, high)) = rest.and_then(|low| Some((low, (low..c).next_back()?))) {
                    edge(low, high, 0)?;
                }
                edge(c, c, target)?;
                rest = (c..=char::MAX).nth(1);
            }
            rest.map_or(Ok(()), |low| edge(low, char::MAX, 0))?;
        }
        Ok(())
    }

    fn states(&self, builder: &mut Builder) -> Result<Vec<State>, SchemaError> {
        let mut states = vec![State::default()];
        let excludes = self.excludes.iter().map(|&text| (text, None));
        for (text, trigger) in excludes.chain(self.triggers.iter().map(|&(text, next)| (text, Some(next)))) {
            builder.spend(text.len() * 4)?;
            let end = text.chars().fold(0, |state, c| {
                let fresh = states.len();
                let target = *states[state].moves.entry(c).or_insert(fresh);
                states.resize_with(fresh.max(target + 1), State::default);
                target
            });
            states[end].excluded |= trigger.is_none();
            states[end].triggered.extend(trigger);
        }
        // Breadth first, each state takes what it lacks from the state of its longest proper suffix.
        let mut queue: std::collections::VecDeque<_> = states[0].moves.values().map(|&child| (child, 0)).collect();
        while let Some((index, suffix)) = queue.pop_front() {
            let (mut state, suffix) = (std::mem::take(&mut states[index]), &states[suffix]);
            builder.spend(suffix.moves.len() + suffix.triggered.len())?;
            queue.extend(state.moves.iter().map(|(c, &child)| (child, suffix.moves.get(c).copied().unwrap_or(0))));
            for (&c, &target) in &suffix.moves {
                state.moves.entry(c).or_insert(target);
            }
            state.excluded |= suffix.excluded;
            if state.triggered.is_empty() {
                state.triggered.clone_from(&suffix.triggered);
            }
            states[index] = state;
        }
        Ok(states)
    }
}
