//! Finds a class of characters that stays alive from a state, so that its tokens need no walk.
//!
//! The class applies from a token's second character, since the first so often differs, as in `Name` or `/path`.

use foldhash::HashSet;

use super::atoms::{self, Atoms, FOREIGN, LOWER};
use super::tables::Tables;
use super::trie::Node;
use super::view::{Ends, View};
use crate::pattern::Symbol;

/// The states that a search along one path may look at. Longer tokens than it reaches are few, and are walked.
const PATH_STATES: usize = 40;
/// The transitions that a search over many paths may look at.
const MAX_TRANSITIONS: usize = 16_000;
/// A class that holds for fewer characters than this leaves too many tokens to walk.
const USEFUL_LENGTH: u32 = 8;
/// Up to this many tokens with an exit in them are walked sooner than a wider class is found.
const FEW_EXITS: u32 = 1500;
/// A class with fewer atoms than this has few enough tokens to walk.
const USEFUL_ATOMS: u32 = 10;

/// A verdict on every token of at most `length` characters, all but the first in `class`.
#[derive(Clone, Copy)]
pub struct Bulk {
    /// Those up to this length are allowed. It is below `length` only where the token budget refuses the others.
    pub allowed: u32,
    pub class: Atoms,
    length: u32,
    /// Whether no longer token of the class is alive.
    exhaustive: bool,
    /// The atoms outside the class that may be alive after some of it.
    exits: Atoms,
    /// The atoms that may be alive after the first character.
    seconds: Atoms,
}

impl Bulk {
    /// Whether the bulk decides every live token under `node`, given that the path to it stayed in the class.
    #[inline]
    pub fn settles(&self, node: &Node, depth: u32) -> bool {
        (node.atoms & self.exits == 0 && (self.exhaustive || u32::from(node.longest) <= self.length))
            || (depth <= 1 && node.atoms & self.seconds == 0)
    }
}

/// The symbols that lead from one state to another.
pub struct Branch {
    pub target: u32,
    /// One of them.
    symbol: Symbol,
    pub atoms: Atoms,
}

pub struct Search<'a> {
    tables: &'a Tables,
    view: View<'a>,
    /// The atoms that each symbol overlaps.
    atoms: Vec<Atoms>,
    /// States that a class never leads out of, and the bulk that therefore serves them all.
    closed: Option<(HashSet<u32>, Bulk)>,
}

impl<'a> Search<'a> {
    pub fn new(tables: &'a Tables, view: View<'a>) -> Search<'a> {
        Search { tables, view, atoms: atoms::of_symbols(view.automaton.alphabet()), closed: None }
    }

    /// The symbols that lead anywhere from `state`, gathered by target.
    pub fn branches(&self, state: u32) -> Vec<Branch> {
        let mut branches = Vec::with_capacity(self.atoms.len());
        for (symbol, atoms) in self.symbols() {
            branches.extend(self.next(state, symbol).map(|target| Branch { target, symbol, atoms }));
        }
        branches.sort_unstable_by_key(|branch| branch.target);
        branches.dedup_by(|next, kept| {
            kept.atoms |= if next.target == kept.target { next.atoms } else { 0 };
            next.target == kept.target
        });
        branches
    }

    /// The atoms whose every character leads from `state` to `target`.
    pub fn only_to(&self, state: u32, target: u32) -> Atoms {
        !self.atoms_where(|symbol| self.next(state, symbol) != Some(target))
    }

    /// The bulk of the tokens whose first character takes `branch`.
    pub fn bulk(&mut self, branch: &Branch, ends: &mut Ends) -> Option<Bulk> {
        let state = Some(branch.target).filter(|&state| self.view.is_alive(state, 1))?;
        let seconds = self.atoms_where(|symbol| self.next(state, symbol).is_some());
        let allowed = ends.keeps(state, 1).into();
        let first_only = Bulk { allowed, class: 0, length: 1, exhaustive: true, exits: seconds, seconds };
        let mut bulk = self.along_one_path(state, first_only, ends);
        let exits = self.tables.by_rest.weight(bulk.exits);
        if exits > FEW_EXITS {
            let closed = self.closed.as_ref().filter(|closed| closed.0.contains(&state));
            let wide = closed.map(|closed| Bulk { seconds, ..closed.1 });
            let wide = wide.or_else(|| self.over_many_paths(state, first_only, ends));
            bulk = wide.filter(|wide| self.tables.by_rest.weight(wide.exits) < exits).unwrap_or(bulk);
        }
        if !self.view.automaton.is_deterministic() {
            // Another target may allow what this one refuses, even a token of one character.
            let proven =
                Bulk { length: bulk.allowed, exhaustive: false, exits: !bulk.class, seconds: Atoms::MAX, ..bulk };
            (proven.allowed > 0).then_some(proven)
        } else if bulk.class.count_ones() >= USEFUL_ATOMS || bulk.class & FOREIGN != 0 {
            Some(bulk)
        } else {
            (branch.atoms & FOREIGN != 0).then_some(first_only)
        }
    }

    /// Follows the commonest symbol, and keeps the atoms that go the same way at every step.
    fn along_one_path(&self, mut state: u32, first_only: Bulk, ends: &mut Ends) -> Bulk {
        let commonest = self.branches(state).into_iter().max_by_key(|branch| self.tables.by_rest.weight(branch.atoms));
        let Some(Branch { symbol: lead, .. }) = commonest else { return first_only };
        let (mut class, mut live, mut length, mut allowed) = (Atoms::MAX, 0, 1, first_only.allowed);
        let (mut scanned, mut scans) = (None, 0);
        let exhaustive = loop {
            let next = self.next(state, lead);
            if scanned.replace(state) != Some(state) {
                scans += 1;
                for (symbol, atoms) in self.symbols() {
                    let target = self.next(state, symbol);
                    live |= if target.is_some() { atoms } else { 0 };
                    class &= if target == next { Atoms::MAX } else { !atoms };
                }
            } else if ends.steady_depth() >= self.tables.longest() {
                // A loop: every further step is like the last.
                allowed = if allowed == length { self.tables.longest() } else { allowed };
                length = self.tables.longest();
            }
            let next = next.filter(|&next| length < self.tables.longest() && self.view.is_alive(next, length + 1));
            let Some(next) = next else { break true };
            let kept = ends.keeps(next, length + 1);
            if scans > PATH_STATES || (kept && allowed < length) {
                break false;
            }
            (state, length, allowed) = (next, length + 1, allowed + u32::from(kept));
        };
        Bulk { allowed, class, length, exhaustive, exits: live & !class, ..first_only }
    }

    /// Explores breadth first, and keeps the atoms after which all the small letters alive now are alive still.
    fn over_many_paths(&mut self, start: u32, first_only: Bulk, ends: &mut Ends) -> Option<Bulk> {
        let mut length = ends.steady_depth().min(self.tables.longest());
        let dead = |state| self.atoms_where(|symbol| self.next(state, symbol).is_none());
        let (mut class, mut live) = (!dead(start), 0);
        let (letters, kept) = (class & LOWER, first_only.allowed > 0);
        let (mut queue, mut index) = (vec![(start, 1)], 0);
        let (mut seen, mut last) = (HashSet::from_iter([start]), start);
        while let Some(&(state, depth)) = queue.get(index) {
            if depth >= length || index * self.atoms.len() > MAX_TRANSITIONS || length < USEFUL_LENGTH {
                length = length.min(depth);
                break;
            }
            let before = class;
            for (symbol, atoms) in self.symbols() {
                let next = self.next(state, symbol);
                live |= next.map_or(0, |_| atoms);
                match next {
                    Some(next) if atoms & class == 0 || next == last => {}
                    Some(next) if seen.contains(&next) => last = next,
                    Some(next) if dead(next) & letters == 0 && ends.keeps(next, depth + 1) == kept => {
                        seen.insert(next);
                        queue.push((next, depth + 1));
                    }
                    _ => class &= !atoms,
                }
            }
            if letters & !class != 0 {
                (class, length) = (before, depth);
                break;
            }
            index += 1;
        }
        let allowed = if kept { length } else { 0 };
        let bulk = Bulk { allowed, class, length, exhaustive: false, exits: live & !class, ..first_only };
        if index == queue.len() {
            self.closed = Some((seen, bulk));
        }
        (length >= USEFUL_LENGTH).then_some(bulk)
    }

    /// The first target alone. In a nondeterministic automaton that proves tokens allowed, but none refused.
    fn next(&self, state: u32, symbol: Symbol) -> Option<u32> {
        self.view.automaton.next(state, symbol).first().copied()
    }

    fn symbols(&self) -> impl Iterator<Item = (Symbol, Atoms)> {
        (0..).zip(self.atoms.iter().copied())
    }

    fn atoms_where(&self, test: impl Fn(Symbol) -> bool) -> Atoms {
        self.symbols().filter(|&(symbol, _)| test(symbol)).fold(0, |all, (_, atoms)| all | atoms)
    }
}
