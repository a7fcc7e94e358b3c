//! The finished automaton.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::atomic::{AtomicU64, Ordering};

use super::graph::{Edge, Graph, Lists};
use super::nfa::Nfa;
use super::{Alphabet, Pattern, PatternError, Symbol, Work, ascii_width, product};

/// Steps of construction allowed for each state that the caller allows.
const WORK_PER_STATE: usize = 128;
/// Determinising may add this many states, plus `GROWTH` for each one there was.
const SPARE_STATES: usize = 2048;
const GROWTH: usize = 8;

const DEAD: u32 = u32::MAX;
/// Marks a table cell that holds an index into `forks`.
const FORK: u32 = 1 << 31;

/// An immutable automaton over characters. State 0 is the start, and every state can reach an accepting one.
///
/// It is deterministic unless that would take far more states, so a text may lead to several states.
#[derive(Debug)]
pub struct Automaton {
    id: u64,
    alphabet: Alphabet,
    table: Box<[u32]>,
    forks: Lists<u32>,
    successors: Lists<u32>,
    distances: Box<[Distance]>,
    sink: Option<u32>,
    longest: u32,
    widest: u32,
    deterministic: bool,
}

/// How far a state is from accepting.
#[derive(Clone, Copy, Debug)]
pub struct Distance {
    /// The fewest characters.
    pub chars: u32,
    /// The fewest bytes, by [`ascii_width`].
    pub bytes: u32,
    /// The fewest characters among the completions with the fewest bytes.
    pub lightest_chars: u32,
}

impl Automaton {
    /// The texts that match every pattern, or do not where its flag is true. `None` if there is no such text.
    pub fn build(terms: &[(Pattern, bool)], max_states: usize) -> Result<Option<Automaton>, PatternError> {
        Automaton::build_counted(terms, max_states).0
    }

    /// As [`Automaton::build`], with the steps that it took, which may be many for a small result or none.
    pub fn build_counted(
        terms: &[(Pattern, bool)],
        max_states: usize,
    ) -> (Result<Option<Automaton>, PatternError>, usize) {
        let max_states = max_states.min(1 << 22);
        let allowed = max_states.max(1024) * WORK_PER_STATE;
        let (mut work, mut nfa) = (Work(allowed), Nfa::new(max_states.max(1024) * 4));
        let built = Automaton::build_from(&mut nfa, terms, max_states, &mut work);
        (built, allowed - work.0 + 4 * nfa.size())
    }

    fn build_from(
        nfa: &mut Nfa,
        terms: &[(Pattern, bool)],
        max_states: usize,
        work: &mut Work,
    ) -> Result<Option<Automaton>, PatternError> {
        let roots = terms.iter().map(|(pattern, negated)| Ok((nfa.add_search(pattern.node())?, *negated)));
        let roots = roots.collect::<Result<Vec<_>, PatternError>>()?;
        let (alphabet, classes) = Alphabet::new(&nfa.classes, work)?;
        let mut graph = product::intersect(nfa, &classes, alphabet.size(), &roots, max_states, work)?.trim();
        if graph.len() == 0 {
            return Ok(None);
        }
        if !graph.is_deterministic() {
            let bound = max_states.min(SPARE_STATES + GROWTH * graph.len());
            let allowed = work.0.min(bound * WORK_PER_STATE) / 2;
            let mut share = Work(allowed);
            if let Some(deterministic) = graph.determinise(bound, &mut share) {
                graph = deterministic.trim();
            }
            work.spend(allowed - share.0)?;
        }
        work.spend(graph.len() * alphabet.size() as usize / 2)?;
        Ok(Some(Automaton::freeze(&graph, alphabet)))
    }

    fn freeze(graph: &Graph, alphabet: Alphabet) -> Automaton {
        static NEXT_ID: AtomicU64 = AtomicU64::new(1);
        let width = alphabet.size() as usize;
        let mut table = vec![DEAD; graph.len() * width].into_boxed_slice();
        let (mut forks, mut successors, mut targets) = (Lists::default(), Lists::default(), Vec::new());
        for (state, row) in (0..).zip(table.chunks_mut(width)) {
            for group in graph.moves(state) {
                row[group[0].0 as usize] = match group {
                    [only] => only.1,
                    _ => FORK | forks.push(group.iter().map(|edge| edge.1)),
                };
            }
            targets.extend(graph.edges.get(state).iter().map(|edge| edge.1));
            targets.sort_unstable();
            targets.dedup();
            successors.push(targets.drain(..));
        }
        let reversed = graph.reversed();
        let chars = lightest_paths(graph, &reversed, |_| 1);
        let weight = |symbol| ascii_width(alphabet.example(symbol));
        let bytes = lightest_paths(graph, &reversed, weight);
        let distance = |(chars, bytes): (&(u32, u32), (u32, u32))| Distance {
            chars: chars.0,
            bytes: bytes.0,
            lightest_chars: bytes.1,
        };
        Automaton {
            id: NEXT_ID.fetch_add(1, Ordering::Relaxed),
            distances: chars.iter().zip(bytes).map(distance).collect(),
            sink: graph.sink,
            longest: longest_path(graph, &reversed),
            widest: (0..graph.len() as u32)
                .flat_map(|state| graph.edges.get(state))
                .map(|edge| weight(edge.0))
                .fold(0, u32::max),
            deterministic: graph.is_deterministic(),
            alphabet,
            table,
            forks,
            successors,
        }
    }

    /// Whether the automaton accepts `text`.
    pub fn matches(&self, text: &str) -> bool {
        let (mut states, mut next) = (vec![0], Vec::new());
        for c in text.chars() {
            next.extend(states.drain(..).flat_map(|state| self.next(state, self.alphabet.symbol(c))));
            next.sort_unstable();
            next.dedup();
            std::mem::swap(&mut states, &mut next);
        }
        states.iter().any(|&state| self.accepts(state))
    }

    /// A bound on the steps that [`Automaton::matches`] takes.
    pub fn steps_to_match(&self, text: &str) -> usize {
        1 + text.len().saturating_mul(if self.deterministic { 1 } else { self.distances.len() }) / 4
    }

    /// The states that `symbol` leads to from `state`.
    #[inline]
    pub fn next(&self, state: u32, symbol: Symbol) -> &[u32] {
        match &self.table[state as usize * self.alphabet.size() as usize + symbol as usize] {
            &DEAD => &[],
            cell if cell & FORK == 0 => std::slice::from_ref(cell),
            cell => self.forks.get(cell & !FORK),
        }
    }

    /// The distinct states one character away from `state`.
    pub fn successors(&self, state: u32) -> &[u32] {
        self.successors.get(state)
    }

    /// Whether a text may end in `state`.
    #[inline]
    pub fn accepts(&self, state: u32) -> bool {
        self.distance(state).chars == 0
    }

    /// How far `state` is from accepting.
    #[inline]
    pub fn distance(&self, state: u32) -> Distance {
        self.distances[state as usize]
    }

    /// Whether `state` is known to accept whatever follows.
    #[inline]
    pub fn is_sink(&self, state: u32) -> bool {
        self.sink == Some(state)
    }

    /// Whether no character leads to more than one state.
    pub fn is_deterministic(&self) -> bool {
        self.deterministic
    }

    /// The characters in the longest accepted text, or `u32::MAX` if there is no longest.
    pub fn longest(&self) -> u32 {
        self.longest
    }

    /// The most bytes, by [`ascii_width`], that it takes to follow any one edge.
    pub fn widest(&self) -> u32 {
        self.widest
    }

    /// The number of states.
    pub fn state_count(&self) -> u32 {
        self.distances.len() as u32
    }

    /// The characters that the automaton tells apart.
    #[inline]
    pub fn alphabet(&self) -> &Alphabet {
        &self.alphabet
    }

    /// A number that no other automaton in this process has, for caches to key on.
    pub fn id(&self) -> u64 {
        self.id
    }

    /// A hash of the states, edges and alphabet, which is the same in every process.
    pub fn digest(&self) -> u64 {
        let mut words = vec![self.state_count(), self.alphabet.size()];
        words.extend(self.alphabet.runs_in('\0'..=char::MAX).flat_map(|(run, symbol)| [(*run.start()).into(), symbol]));
        words.extend(self.distances.iter().map(|distance| distance.chars));
        if !self.deterministic {
            let forks = self.table.iter().filter(|&&cell| cell != DEAD && cell & FORK != 0);
            words.extend(forks.flat_map(|cell| self.forks.get(cell & !FORK).iter().chain([&DEAD])));
        }
        let hash = |words: &[u32], seed| xxhash_rust::xxh3::xxh3_64_with_seed(bytemuck::cast_slice(words), seed);
        hash(&self.table, hash(&words, 0))
    }

    /// The bytes that the automaton holds.
    pub fn memory_bytes(&self) -> usize {
        let lists = self.alphabet.heap_bytes() + self.forks.heap_bytes() + self.successors.heap_bytes();
        size_of::<Automaton>() + size_of_val(&*self.table) + size_of_val(&*self.distances) + lists
    }
}

/// For each state, the least `(weight, characters)` of a path to an accepting state.
fn lightest_paths(graph: &Graph, reversed: &Lists<Edge>, weight: impl Fn(Symbol) -> u32) -> Vec<(u32, u32)> {
    let mut best: Vec<_> = graph.accepting.iter().map(|&accepts| (if accepts { 0 } else { u32::MAX }, 0)).collect();
    let mut heap: BinaryHeap<_> = (0..).zip(&best).filter(|(_, b)| b.0 == 0).map(|(s, &b)| Reverse((b, s))).collect();
    while let Some(Reverse((path, state))) = heap.pop() {
        if path > best[state as usize] {
            continue;
        }
        for &(symbol, source) in reversed.get(state) {
            let longer = (path.0 + weight(symbol), path.1 + 1);
            if longer < best[source as usize] {
                best[source as usize] = longer;
                heap.push(Reverse((longer, source)));
            }
        }
    }
    best
}

/// Peels off states whose edges are all settled. A cycle keeps the start from ever being reached.
fn longest_path(graph: &Graph, reversed: &Lists<Edge>) -> u32 {
    let mut open: Vec<usize> = (0..graph.len() as u32).map(|state| graph.edges.get(state).len()).collect();
    let mut stack: Vec<usize> = (0..graph.len()).filter(|&state| open[state] == 0).collect();
    let mut longest = vec![0; graph.len()];
    while let Some(state) = stack.pop() {
        for source in reversed.get(state as u32).iter().map(|edge| edge.1 as usize) {
            longest[source] = longest[source].max(longest[state] + 1);
            open[source] -= 1;
            stack.extend((open[source] == 0).then_some(source));
        }
    }
    if open[0] == 0 { longest[0] } else { u32::MAX }
}
