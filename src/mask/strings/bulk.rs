//! Finds a class of characters that stays alive from a state, so that its tokens need no walk.
//!
//! The class applies from a token's second character, since the first so often differs: `" word"`, `"Name"`, `"/path"`.

use super::atoms::{Atoms, FOREIGN, LETTERS, LOWER};
use super::tables::Tables;
use super::trie::Node;
use super::view::{Ends, View};
use crate::pattern::Symbol;

/// The states that one search may look at. Longer tokens than it reaches are few, and are walked.
const MAX_STATES: usize = 40;
/// A class that holds for fewer characters than this leaves too many tokens to walk.
const USEFUL_LENGTH: u32 = 12;
/// A class with fewer atoms than this has few enough tokens to walk.
const USEFUL_ATOMS: u32 = 10;

/// Every token of at most `length` characters, all but the first in `class`, is allowed.
#[derive(Clone, Copy)]
pub struct Bulk {
    pub class: Atoms,
    pub length: u32,
    /// Whether no longer token of the class is allowed.
    exhaustive: bool,
    /// The atoms outside the class that may be alive after some of it.
    exits: Atoms,
}

impl Bulk {
    /// Whether the bulk holds every allowed token under `node`, given that the path to it stayed in the class.
    #[inline]
    pub fn settles(&self, node: &Node) -> bool {
        node.atoms & self.exits == 0 && (self.exhaustive || u32::from(node.longest) <= self.length)
    }
}

pub struct Search<'a> {
    pub tables: &'a Tables,
    pub view: View<'a>,
    /// The atoms that each symbol overlaps.
    pub atoms: &'a [Atoms],
}

impl Search<'_> {
    /// The symbols that lead anywhere from `state`, gathered by target: one of them, and the atoms of all.
    pub fn branches(&self, state: u32) -> Vec<(Symbol, Atoms)> {
        let mut branches: Vec<(u32, Symbol, Atoms)> = Vec::with_capacity(self.atoms.len());
        branches.extend(self.symbols().filter_map(|(symbol, atoms)| Some((self.next(state, symbol)?, symbol, atoms))));
        branches.sort_unstable_by_key(|branch| branch.0);
        let merge = |group: &[(u32, Symbol, Atoms)]| (group[0].1, group.iter().fold(0, |all, branch| all | branch.2));
        branches.chunk_by(|a, b| a.0 == b.0).map(merge).collect()
    }

    /// The atoms whose every character leads from `state` to `target`.
    pub fn only_to(&self, state: u32, target: u32) -> Atoms {
        !self.atoms_where(|symbol| self.next(state, symbol) != Some(target))
    }

    /// The first target alone. In a nondeterministic automaton that proves tokens allowed, but none refused.
    pub fn next(&self, state: u32, symbol: Symbol) -> Option<u32> {
        self.view.automaton.next(state, symbol).first().copied()
    }

    /// The bulk of the tokens whose first character leads to `state`.
    pub fn bulk(&self, state: u32, ends: &mut Ends) -> Option<Bulk> {
        if !self.view.is_alive(state, 1) || !ends.keeps(state, 1) {
            return None;
        }
        let mut bulk = self.along_one_path(state, ends);
        if bulk.exits & LETTERS != 0 || !self.view.automaton.is_deterministic() {
            let letters = |bulk: &Bulk| (bulk.class & LETTERS).count_ones();
            bulk = self.over_many_paths(state, ends).filter(|wide| letters(wide) >= letters(&bulk)).unwrap_or(bulk);
        }
        if !self.view.automaton.is_deterministic() {
            bulk = Bulk { exits: !bulk.class, exhaustive: false, ..bulk };
        }
        (bulk.class.count_ones() >= USEFUL_ATOMS || bulk.class & FOREIGN != 0).then_some(bulk)
    }

    /// Follows the commonest symbol, and keeps the atoms that go the same way at every step.
    fn along_one_path(&self, mut state: u32, ends: &mut Ends) -> Bulk {
        let branches = self.branches(state).into_iter();
        let Some((lead, _)) = branches.max_by_key(|branch| self.tables.by_rest.weight(branch.1)) else {
            return Bulk { class: Atoms::MAX, length: 1, exhaustive: true, exits: 0 };
        };
        let (mut class, mut live, mut length) = (Atoms::MAX, 0, 1);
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
                length = self.tables.longest();
            }
            match next.filter(|&next| length < self.tables.longest() && self.view.is_alive(next, length + 1)) {
                None => break true,
                Some(next) if scans > MAX_STATES || !ends.keeps(next, length + 1) => break false,
                Some(next) => (state, length) = (next, length + 1),
            }
        };
        Bulk { class, length, exhaustive, exits: live & !class }
    }

    /// Explores breadth first, and keeps the atoms after which all the small letters alive now are alive still.
    fn over_many_paths(&self, start: u32, ends: &mut Ends) -> Option<Bulk> {
        let dead = |state| self.atoms_where(|symbol| self.next(state, symbol).is_none());
        let (mut class, mut live) = (!dead(start), 0);
        let letters = class & LOWER;
        let mut length = ends.steady_depth().min(self.tables.longest());
        let (mut queue, mut index) = (vec![(start, 1)], 0);
        while let Some(&(state, depth)) = queue.get(index) {
            if depth >= length || index == MAX_STATES {
                length = length.min(depth);
                break;
            }
            index += 1;
            for (symbol, atoms) in self.symbols() {
                let next = self.next(state, symbol);
                live |= next.map_or(0, |_| atoms);
                match next {
                    Some(next) if atoms & class == 0 || queue.iter().any(|seen| seen.0 == next) => {}
                    Some(next) if dead(next) & letters == 0 && ends.keeps(next, depth + 1) => {
                        queue.push((next, depth + 1))
                    }
                    _ => class &= !atoms,
                }
            }
            if letters & !class != 0 {
                return None;
            }
        }
        (length >= USEFUL_LENGTH).then_some(Bulk { class, length, exhaustive: false, exits: live & !class })
    }

    fn symbols(&self) -> impl Iterator<Item = (Symbol, Atoms)> {
        (0..).zip(self.atoms.iter().copied())
    }

    fn atoms_where(&self, test: impl Fn(Symbol) -> bool) -> Atoms {
        self.symbols().filter(|&(symbol, _)| test(symbol)).fold(0, |all, (_, atoms)| all | atoms)
    }
}
