//! An automaton under construction: trimming and determinising.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::{Symbol, Work};

/// A symbol and where it leads.
pub type Edge = (Symbol, u32);

/// Lists stored end to end.
#[derive(Debug)]
pub struct Lists<T> {
    items: Vec<T>,
    bounds: Vec<u32>,
}

impl<T> Default for Lists<T> {
    fn default() -> Self {
        Lists { items: Vec::new(), bounds: vec![0] }
    }
}

impl<T: Copy + Default> Lists<T> {
    /// Sorts items into `count` lists by their keys, keeping their order.
    pub fn grouped(count: usize, keyed: impl Iterator<Item = (u32, T)> + Clone) -> Self {
        let mut bounds = vec![0; count + 2];
        keyed.clone().for_each(|(key, _)| bounds[key as usize + 2] += 1);
        (1..bounds.len()).for_each(|index| bounds[index] += bounds[index - 1]);
        let mut items = vec![T::default(); bounds[count + 1] as usize];
        keyed.for_each(|(key, item)| {
            let slot = &mut bounds[key as usize + 1];
            items[*slot as usize] = item;
            *slot += 1;
        });
        bounds.pop();
        Lists { items, bounds }
    }
}

impl<T> Lists<T> {
    pub fn push(&mut self, list: impl IntoIterator<Item = T>) -> u32 {
        self.items.extend(list);
        self.bounds.push(self.items.len() as u32);
        self.bounds.len() as u32 - 2
    }

    #[inline]
    pub fn get(&self, index: u32) -> &[T] {
        &self.items[self.bounds[index as usize] as usize..self.bounds[index as usize + 1] as usize]
    }

    pub fn heap_bytes(&self) -> usize {
        self.items.capacity() * size_of::<T>() + self.bounds.capacity() * size_of::<u32>()
    }
}

/// Numbers distinct sorted sets in order of first appearance.
#[derive(Default)]
pub struct Sets {
    lists: Lists<u32>,
    ids: HashTable<u32>,
    hasher: RandomState,
}

impl Sets {
    pub fn intern(&mut self, set: &[u32]) -> u32 {
        let Sets { lists, ids, hasher } = self;
        let entry = ids.entry(hasher.hash_one(set), |&id| lists.get(id) == set, |&id| hasher.hash_one(lists.get(id)));
        *entry.or_insert_with(|| lists.push(set.iter().copied())).get()
    }

    pub fn get(&self, id: u32) -> &[u32] {
        self.lists.get(id)
    }

    pub fn len(&self) -> usize {
        self.ids.len()
    }
}

/// States with edges sorted by symbol. State 0 is the start; with no states nothing is accepted.
pub struct Graph {
    pub symbols: u32,
    pub accepting: Vec<bool>,
    pub edges: Lists<Edge>,
    /// The one state that accepts whatever follows. Set by [`Graph::trim`].
    pub sink: Option<u32>,
}

impl Graph {
    pub fn new(symbols: u32) -> Graph {
        Graph { symbols, accepting: Vec::new(), edges: Lists::default(), sink: None }
    }

    pub fn len(&self) -> usize {
        self.accepting.len()
    }

    pub fn push(&mut self, accepts: bool, edges: impl IntoIterator<Item = Edge>) {
        self.accepting.push(accepts);
        self.edges.push(edges);
    }

    /// The edges of `state`, one group for each symbol that has any.
    pub fn moves(&self, state: u32) -> impl Iterator<Item = &[Edge]> {
        self.edges.get(state).chunk_by(|a, b| a.0 == b.0)
    }

    /// For each state, the edges that lead to it, each with its source.
    pub fn reversed(&self) -> Lists<Edge> {
        let turned = |source| self.edges.get(source).iter().map(move |&(symbol, target)| (target, (symbol, source)));
        Lists::grouped(self.len(), (0..self.len() as u32).flat_map(turned))
    }

    /// Drops the states that cannot accept, and merges those that accept everything into one sink.
    pub fn trim(&self) -> Graph {
        let reversed = self.reversed();
        let (live, universal) = (self.live(&reversed), self.universal(&reversed));
        let mut trimmed = Graph::new(self.symbols);
        if live.first() != Some(&true) {
            return trimmed;
        }
        let sink = universal.iter().position(|&universal| universal).map(|state| state as u32);
        let (mut order, mut numbers, mut edges) = (vec![0], vec![None; self.len()], Vec::new());
        numbers[0] = Some(0);
        while let Some(&state) = order.get(trimmed.len()) {
            let mut number = |target: u32| {
                *numbers[target as usize].get_or_insert_with(|| {
                    order.push(target);
                    order.len() as u32 - 1
                })
            };
            for group in self.moves(state) {
                match sink.filter(|_| group.iter().any(|edge| universal[edge.1 as usize])) {
                    Some(sink) => edges.push((group[0].0, number(sink))),
                    None => edges.extend(group.iter().filter(|e| live[e.1 as usize]).map(|e| (e.0, number(e.1)))),
                }
            }
            trimmed.push(self.accepting[state as usize], edges.drain(..));
        }
        trimmed.sink = sink.and_then(|sink| numbers[sink as usize]);
        trimmed
    }

    pub fn is_deterministic(&self) -> bool {
        (0..self.len() as u32).all(|state| self.moves(state).all(|group| group.len() == 1))
    }

    /// The subset construction, or `None` past either bound.
    pub fn determinise(&self, max_states: usize, work: &mut Work) -> Option<Graph> {
        let (mut graph, mut sets) = (Graph::new(self.symbols), Sets::default());
        let (mut gathered, mut targets, mut previous) = (Vec::new(), Vec::new(), Vec::new());
        let mut id = 0;
        sets.intern(&[0]);
        while graph.len() < sets.len() {
            let members = sets.get(graph.len() as u32);
            let accepts = members.iter().any(|&state| self.accepting[state as usize]);
            gathered.clear();
            members.iter().for_each(|&state| gathered.extend_from_slice(self.edges.get(state)));
            work.spend(gathered.len()).ok().filter(|()| sets.len() <= max_states)?;
            gathered.sort_unstable();
            gathered.dedup();
            let edges = gathered.chunk_by(|a, b| a.0 == b.0).map(|group| {
                targets.clear();
                match self.sink.filter(|&sink| group.iter().any(|edge| edge.1 == sink)) {
                    Some(sink) => targets.push(sink),
                    None => targets.extend(group.iter().map(|edge| edge.1)),
                }
                if targets != previous {
                    id = sets.intern(&targets);
                    std::mem::swap(&mut targets, &mut previous);
                }
                (group[0].0, id)
            });
            graph.push(accepts, edges);
        }
        Some(graph)
    }

    fn live(&self, reversed: &Lists<Edge>) -> Vec<bool> {
        let mut live = self.accepting.clone();
        let mut stack: Vec<u32> = (0..self.len() as u32).filter(|&state| live[state as usize]).collect();
        while let Some(state) = stack.pop() {
            for &(_, source) in reversed.get(state) {
                if !std::mem::replace(&mut live[source as usize], true) {
                    stack.push(source);
                }
            }
        }
        live
    }

    /// The largest set of accepting states that every symbol can stay within.
    fn universal(&self, reversed: &Lists<Edge>) -> Vec<bool> {
        let complete = |state: u32| self.moves(state).count() == self.symbols as usize;
        let mut universal: Vec<bool> = (0..).zip(&self.accepting).map(|(s, &accepts)| accepts && complete(s)).collect();
        let mut stack: Vec<u32> = (0..self.len() as u32).filter(|&state| !universal[state as usize]).collect();
        while let Some(state) = stack.pop() {
            for &(symbol, source) in reversed.get(state) {
                if !universal[source as usize] {
                    continue;
                }
                let edges = self.edges.get(source);
                let group = edges[edges.partition_point(|edge| edge.0 < symbol)..].iter();
                if !group.take_while(|edge| edge.0 == symbol).any(|edge| universal[edge.1 as usize]) {
                    universal[source as usize] = false;
                    stack.push(source);
                }
            }
        }
        universal
    }
}
