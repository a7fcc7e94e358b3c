//! Sets of tokens, and the loops over whole masks.

use crate::vocab::TokenId;

/// A set with fewer occupied words than one in this many is kept as a list.
const SPARSE_RATIO: usize = 16;

#[inline]
pub fn insert(mask: &mut [u32], token: TokenId) {
    mask[token as usize / 32] |= 1 << (token % 32);
}

#[inline]
pub fn remove(mask: &mut [u32], token: TokenId) {
    mask[token as usize / 32] &= !(1 << (token % 32));
}

#[inline]
pub fn contains(mask: &[u32], token: TokenId) -> bool {
    mask[token as usize / 32] >> (token % 32) & 1 != 0
}

/// Writes `words` over the mask, or adds them to it.
#[inline]
pub fn write(mask: &mut [u32], words: impl Iterator<Item = u32>, overwrite: bool) {
    if overwrite {
        mask.iter_mut().zip(words).for_each(|(word, bits)| *word = bits);
    } else {
        mask.iter_mut().zip(words).for_each(|(word, bits)| *word |= bits);
    }
}

/// As [`write()`], for words that are in memory.
#[inline]
pub fn copy(mask: &mut [u32], words: &[u32], overwrite: bool) {
    if overwrite { mask.copy_from_slice(words) } else { write(mask, words.iter().copied(), false) }
}

/// As [`copy`], for the tokens that are also in `filter`.
#[inline]
pub fn copy_within(mask: &mut [u32], words: &[u32], filter: Option<&[u32]>, overwrite: bool) {
    match filter {
        None => copy(mask, words, overwrite),
        Some(filter) => write(mask, words.iter().zip(filter).map(|(a, b)| a & b), overwrite),
    }
}

pub enum TokenSet {
    /// The index and bits of each occupied word. A word may be listed in several parts.
    Sparse(Box<[(u32, u32)]>),
    Dense(Box<[u32]>),
}

impl TokenSet {
    pub fn new(mask: &[u32]) -> TokenSet {
        TokenSet::sparse(mask).unwrap_or_else(|| TokenSet::Dense(mask.into()))
    }

    pub fn of_few(tokens: &[TokenId]) -> TokenSet {
        TokenSet::Sparse(tokens.iter().map(|token| (token / 32, 1 << (token % 32))).collect())
    }

    /// The set as a list, if it is small enough.
    pub fn sparse(mask: &[u32]) -> Option<TokenSet> {
        let occupied = mask.iter().map(|&bits| u32::from(bits != 0)).sum::<u32>() as usize;
        (occupied * SPARSE_RATIO <= mask.len()).then(|| {
            let mut words = Vec::with_capacity(occupied);
            for (chunk, first) in mask.chunks(16).zip((0..).step_by(16)) {
                if chunk.iter().fold(0, |any, bits| any | bits) != 0 {
                    words.extend((first..).zip(chunk.iter().copied()).filter(|word| word.1 != 0));
                }
            }
            TokenSet::Sparse(words.into())
        })
    }

    /// Writes or adds the tokens that are also in `filter`.
    #[inline]
    pub fn write(&self, filter: Option<&[u32]>, mask: &mut [u32], overwrite: bool) {
        match self {
            TokenSet::Dense(words) => copy_within(mask, words, filter, overwrite),
            TokenSet::Sparse(words) => {
                if overwrite {
                    mask.fill(0);
                }
                for &(index, bits) in words {
                    mask[index as usize] |= bits & filter.map_or(u32::MAX, |filter| filter[index as usize]);
                }
            }
        }
    }

    pub fn heap_bytes(&self) -> usize {
        match self {
            TokenSet::Sparse(words) => size_of_val(&**words),
            TokenSet::Dense(words) => size_of_val(&**words),
        }
    }
}
