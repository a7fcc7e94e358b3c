//! What is known about the tokens that stay inside a string, computed once for each vocabulary.

use std::cmp::Reverse;

use foldhash::HashMap;

use super::atoms::{self, Atom, Atoms, DIGITS, FOREIGN, LETTERS, LOWER, PRINTABLE, UPPER};
use super::reading::{Reading, Readings};
use super::token_set::{self, TokenSet};
use super::trie::{Entry, FIRST_PENDING, Label, Trie};
use crate::string::Decoder;
use crate::vocab::{TokenId, Vocabulary};

/// Tokens are filed by their first atom and by kind, so that a walk can pass over most of them at the root.
const KINDS: u32 = 4;
/// Tokens up to this length are too many to list.
const SHORT: u32 = 20;
/// Sets of atoms whose unions are kept ready, larger ones first.
const GROUPS: [Atoms; 6] = [!PRINTABLE, PRINTABLE & !(LETTERS | DIGITS), FOREIGN, LOWER, UPPER, DIGITS];

/// A token that ends inside a character.
pub struct Unfinished {
    pub token: TokenId,
    pub chars: Box<[char]>,
    pub pending: Decoder,
    /// The fewest bytes that finish the character.
    pub bytes: u32,
    /// The most that a pattern can require, or 0 if it allows no such token.
    pub most_bytes: u32,
}

pub struct Tables {
    pub words: usize,
    /// The tokens that a pattern can allow: all but those with a needless escape.
    pub trie: Trie,
    /// The decoder of each label from `FIRST_PENDING` on.
    pub pendings: Vec<Decoder>,
    /// The tokens of the trie by their first atom, and by each later one.
    pub by_first: AtomIndex,
    pub by_rest: AtomIndex,
    /// The mask of the tokens up to each distinct length, and for every length which of those it is.
    by_length: Vec<Box<[u32]>>,
    length_index: Vec<u32>,
    /// The tokens over `SHORT`, longest first.
    long: Vec<(TokenId, u32)>,
    /// Those that need the most bytes come first.
    pub unfinished: Vec<Unfinished>,
    pub unfinished_mask: Box<[u32]>,
    /// For every length up to this one, some token has just that many characters, all complete.
    pub stride: u32,
    /// Whether each byte is a token.
    pub single_bytes: [bool; 256],
}

impl Tables {
    pub fn new(readings: &Readings, vocabulary: &Vocabulary) -> Tables {
        let words = vocabulary.mask_words();
        let mut inside: Vec<&Reading> = readings.tokens.iter().filter(|reading| reading.tail.is_none()).collect();
        let (trie, pendings, [by_first, by_rest]) = index(readings, &inside, words);

        inside.sort_by_key(|reading| reading.length());
        let mut mask: Box<[u32]> = vec![0; words].into();
        let (mut by_length, mut length_index, mut stride) = (vec![mask.clone()], vec![0], 0);
        for group in inside.chunk_by(|a, b| a.length() == b.length()) {
            let length = group[0].length();
            group.iter().for_each(|reading| token_set::insert(&mut mask, reading.token));
            length_index.resize(length as usize, by_length.len() as u32 - 1);
            length_index.push(by_length.len() as u32);
            by_length.push(mask.clone());
            stride += u32::from(length == stride + 1 && group.iter().any(|reading| reading.pending.is_clean()));
        }

        let (mut unfinished, mut unfinished_mask) = (Vec::new(), by_length[0].clone());
        for &reading @ &Reading { token, pending, .. } in inside.iter().filter(|reading| !reading.pending.is_clean()) {
            token_set::insert(&mut unfinished_mask, token);
            unfinished.push(Unfinished {
                token,
                chars: readings.chars(reading).into(),
                pending,
                bytes: pending.fewest_bytes(),
                most_bytes: pending.most_bytes().unwrap_or(0),
            });
        }
        unfinished.sort_by_key(|token| Reverse(token.bytes));

        let mut single_bytes = [false; 256];
        for (_, bytes) in vocabulary.tokens().filter(|(_, bytes)| bytes.len() == 1) {
            single_bytes[usize::from(bytes[0])] = true;
        }
        let long = inside.iter().rev().map(|reading| (reading.token, reading.length())).take_while(|t| t.1 > SHORT);
        Tables {
            words,
            trie,
            pendings,
            by_first,
            by_rest,
            by_length,
            length_index,
            long: long.collect(),
            unfinished,
            unfinished_mask,
            stride: stride.max(1),
            single_bytes,
        }
    }

    /// The tokens of at most `length` characters.
    #[inline]
    pub fn up_to(&self, length: u32) -> &[u32] {
        &self.by_length[self.length_index[length.min(self.longest()) as usize] as usize]
    }

    /// The characters in the longest token.
    #[inline]
    pub fn longest(&self) -> u32 {
        self.length_index.len() as u32 - 1
    }

    /// A length that no token of `mask` exceeds.
    pub fn longest_in(&self, mask: &[u32]) -> u32 {
        self.long.iter().find(|long| token_set::contains(mask, long.0)).map_or(SHORT, |long| long.1)
    }

    /// The roots of the tokens that start with `atom`.
    #[inline]
    pub fn roots(atom: usize) -> impl Iterator<Item = u32> {
        (0..KINDS).map(move |kind| kind * atoms::COUNT as u32 + atom as u32)
    }

    pub fn heap_bytes(&self) -> usize {
        let masks = (self.by_length.len() + 1) * self.words * size_of::<u32>();
        let lists = size_of_val(&*self.pendings) + size_of_val(&*self.long) + size_of_val(&*self.length_index);
        let unfinished: usize = self.unfinished.iter().map(|t| size_of_val(t) + size_of_val(&*t.chars)).sum();
        self.trie.heap_bytes() + self.by_first.heap_bytes() + self.by_rest.heap_bytes() + masks + lists + unfinished
    }
}

/// The trie, its unfinished characters, and the indexes by first and by later atom.
fn index(readings: &Readings, inside: &[&Reading], words: usize) -> (Trie, Vec<Decoder>, [AtomIndex; 2]) {
    let (mut pendings, mut pending_atoms, mut pending_labels) = (Vec::new(), Vec::new(), HashMap::default());
    let (mut labels, mut spans) = (Vec::new(), Vec::new());
    for reading in inside.iter().filter(|reading| !reading.needless_escape) {
        let mut last = None;
        if !reading.pending.is_clean() {
            let Some(atom) = atoms::of_pending(reading.pending) else { continue };
            last = Some(*pending_labels.entry(reading.pending).or_insert_with(|| {
                pendings.push(reading.pending);
                pending_atoms.push(atom);
                FIRST_PENDING + pendings.len() as Label - 1
            }));
        }
        let start = labels.len();
        labels.extend(readings.chars(reading).iter().map(|&c| Label::from(c)).chain(last));
        spans.push((reading.token, start..labels.len()));
    }
    let atom = |label: Label| -> Atom {
        char::from_u32(label).map_or_else(|| pending_atoms[(label - FIRST_PENDING) as usize], atoms::of_char)
    };

    let [mut by_first, mut by_rest] = [(); 2].map(|()| vec![vec![0; words]; atoms::COUNT]);
    let entries = spans.into_iter().map(|(token, span)| {
        let labels = &labels[span];
        let first = atom(labels[0]);
        let rest = labels[1..].iter().fold(0, |rest: Atoms, &label| rest | 1 << atom(label));
        token_set::insert(&mut by_first[usize::from(first)], token);
        atoms::each(rest).for_each(|atom| token_set::insert(&mut by_rest[atom], token));
        let kind = u32::from(rest & !(LETTERS | FOREIGN) != 0) + 2 * u32::from(rest & FOREIGN != 0);
        Entry { root: kind * atoms::COUNT as u32 + u32::from(first), labels, value: token }
    });
    let trie = Trie::new(KINDS * atoms::COUNT as u32, entries.collect(), atom);
    (trie, pendings, [by_first, by_rest].map(|masks| AtomIndex::new(&masks)))
}

/// A set of tokens for each atom.
pub struct AtomIndex {
    /// The unions of `GROUPS`, then the single atoms.
    sets: Vec<(Atoms, TokenSet)>,
    sizes: [u32; atoms::COUNT],
}

impl AtomIndex {
    fn new(masks: &[Vec<u32>]) -> AtomIndex {
        let union = |group: Atoms| {
            let mut mask = vec![0; masks[0].len()];
            atoms::each(group).for_each(|atom| token_set::copy(&mut mask, &masks[atom], false));
            (group, TokenSet::new(&mask))
        };
        AtomIndex {
            sets: GROUPS.into_iter().chain((0..atoms::COUNT).map(|atom| 1 << atom)).map(union).collect(),
            sizes: std::array::from_fn(|atom| masks[atom].iter().map(|bits| bits.count_ones()).sum()),
        }
    }

    /// Adds the tokens of each of `atoms` to the mask.
    pub fn add(&self, mut atoms: Atoms, mask: &mut [u32]) {
        for (group, set) in &self.sets {
            if group & !atoms == 0 {
                atoms &= !group;
                set.write(None, mask, false);
            }
        }
    }

    /// The sizes of the atoms' sets, added up.
    pub fn weight(&self, atoms: Atoms) -> u32 {
        atoms::each(atoms).map(|atom| self.sizes[atom]).sum()
    }

    fn heap_bytes(&self) -> usize {
        self.sets.iter().map(|set| size_of_val(set) + set.1.heap_bytes()).sum()
    }
}
