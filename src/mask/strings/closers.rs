//! The tokens that close a string.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use super::atoms;
use super::cache::StateMask;
use super::reading::Readings;
use super::token_set;
use super::trie::{Entry, Label, Trie};
use crate::vocab::TokenId;

/// The place of a distinct content among all of them, shorter ones first. The empty content is 0.
type Rank = u32;

/// What comes before the closing quote, decoded, and the tokens that have it.
pub type CloserContent = (Box<[u8]>, Box<[TokenId]>);

pub struct CloserTable {
    pub tails: Vec<Box<[u8]>>,
    pub contents: Vec<CloserContent>,
    /// The contents that a pattern can allow, but for the empty one, with their ranks as values.
    pub trie: Trie,
    /// For each tail, its tokens by rank.
    by_tail: Vec<Box<[(Rank, TokenId)]>>,
    /// For each length, the first rank that is at least as long; then the number of ranks.
    first_ranks: Vec<Rank>,
}

impl CloserTable {
    pub fn new(readings: &Readings) -> CloserTable {
        let mut ranked = BTreeMap::from([((0, &[][..], false), Vec::new())]);
        let mut contents: BTreeMap<String, Vec<TokenId>> = BTreeMap::new();
        for reading in &readings.tokens {
            let Some(tail) = reading.tail else { continue };
            let chars = readings.chars(reading);
            ranked.entry((chars.len(), chars, reading.needless_escape)).or_default().push((tail, reading.token));
            contents.entry(chars.iter().collect()).or_default().push(reading.token);
        }
        let mut tails: BTreeMap<&[u8], Vec<_>> = BTreeMap::new();
        let (mut first_ranks, mut labels) = (Vec::new(), Vec::new());
        for (rank, (&(length, chars, needless_escape), tokens)) in (0..).zip(&ranked) {
            first_ranks.resize(length + 1, rank);
            tokens.iter().for_each(|&(tail, token)| tails.entry(tail).or_default().push((rank, token)));
            if length > 0 && !needless_escape {
                labels.push((rank, chars.iter().map(|&c| c.into()).collect::<Vec<Label>>()));
            }
        }
        first_ranks.push(ranked.len() as Rank);
        let entries = labels.iter().map(|(rank, labels)| Entry { root: 0, labels, value: *rank }).collect();
        CloserTable {
            tails: tails.keys().map(|&tail| tail.into()).collect(),
            contents: contents.into_iter().map(|(text, tokens)| (text.as_bytes().into(), tokens.into())).collect(),
            trie: Trie::new(1, entries, |label| char::from_u32(label).map_or(0, atoms::of_char)),
            by_tail: tails.into_values().map(Vec::into).collect(),
            first_ranks,
        }
    }

    /// The number of ranks.
    pub fn ranks(&self) -> Rank {
        self.first_rank(u32::MAX)
    }

    /// The closers whose content has `missing..=room` characters, and is one that `state` accepts.
    #[inline]
    pub fn select(&self, missing: u32, room: u32, state: Option<Arc<StateMask>>) -> Closers<'_> {
        let end = self.first_rank(room.saturating_add(1)).min(state.as_ref().map_or(u32::MAX, |state| state.ranks_end));
        Closers { by_tail: &self.by_tail, ranks: self.first_rank(missing)..end, state }
    }

    pub fn heap_bytes(&self) -> usize {
        let tails = self.tails.iter().zip(&self.by_tail).map(|(tail, tokens)| tail.len() + size_of_val(&**tokens));
        let contents = self.contents.iter().map(|(text, tokens)| text.len() + size_of_val(&**tokens));
        self.trie.heap_bytes() + tails.chain(contents).map(|bytes| bytes + 2 * size_of::<Box<[u8]>>()).sum::<usize>()
    }

    #[inline]
    fn first_rank(&self, length: u32) -> Rank {
        self.first_ranks[(length as usize).min(self.first_ranks.len() - 1)]
    }
}

/// The tokens whose content finishes the string from one position, by what follows their closing quote.
pub struct Closers<'a> {
    by_tail: &'a [Box<[(Rank, TokenId)]>],
    ranks: Range<Rank>,
    state: Option<Arc<StateMask>>,
}

impl Closers<'_> {
    /// True only if no tail has any token, so that the tails need not be tried.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.ranks.is_empty()
    }

    /// Leaves out the tokens that begin with the closing quote.
    pub fn leave_out_empty_content(&mut self) {
        self.ranks.start = self.ranks.start.max(1);
    }

    /// Every token with the tail at this index, whether or not its content fits.
    pub fn tokens(&self, tail: u32) -> impl Iterator<Item = TokenId> {
        self.by_tail[tail as usize].iter().map(|closer| closer.1)
    }

    /// Adds the tokens with the tail at this index of [`StringMasks::tails`](super::StringMasks::tails).
    #[inline]
    pub fn allow(&self, tail: u32, mask: &mut [u32]) {
        let accepted = self.state.as_ref().map(|state| &*state.ranks);
        for &(rank, token) in self.by_tail[tail as usize].iter().take_while(|closer| closer.0 < self.ranks.end) {
            if rank >= self.ranks.start && accepted.is_none_or(|ranks| token_set::contains(ranks, rank)) {
                token_set::insert(mask, token);
            }
        }
    }
}
