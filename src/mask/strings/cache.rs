//! What is remembered about pattern states, bounded in bytes and shared by all schemas.

use std::sync::Arc;

use super::atoms::Atoms;
use super::token_set::TokenSet;
use crate::cache::Cache;

/// A position, as far as one computation depends on it. What does not matter is `u32::MAX`, or 0 for `missing`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Place {
    pub automaton: u64,
    pub state: u32,
    pub missing: u32,
    pub room: u32,
    pub allowance: u32,
}

/// The tokens that a place allows.
pub struct StateMask {
    pub inside: Inside,
    /// A bit for each rank of closing content that is accepted, and the end of those bits.
    pub ranks: Box<[u32]>,
    pub ranks_end: u32,
    /// No token inside is longer than this,
    pub longest: u32,
    /// nor leaves more characters than this to be written.
    pub farthest: u32,
}

pub enum Inside {
    Own(TokenSet),
    /// The key of a dense mask. Many states have the same one, so it is cached apart.
    Shared(SetKey),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum SetKey {
    Digest(u128),
    /// A mask from a file. It has no digest, since a forged one could be made to collide.
    Stored(u64),
    /// The tokens whose first atom is one of these.
    First(Atoms),
    /// The tokens with a later atom that is not one of these.
    RestOutside(Atoms),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum CostKey {
    At(Place),
    /// A bound on the cost after any one token.
    WorstAfter(Place),
}

pub struct Caches {
    pub states: Cache<Place, Arc<StateMask>>,
    pub sets: Cache<SetKey, Arc<[u32]>>,
    pub costs: Cache<CostKey, u32>,
}

impl Caches {
    pub fn new(bytes: usize) -> Caches {
        Caches {
            states: Cache::new(bytes / 4, 400, |_, state| {
                let inside = if let Inside::Own(set) = &state.inside { set.heap_bytes() } else { 0 };
                size_of::<StateMask>() + size_of_val(&*state.ranks) + inside
            }),
            sets: Cache::new(bytes / 8 * 5, 16 << 10, |_, set| size_of_val(&**set)),
            costs: Cache::new(bytes / 8, 0, |_, _| 0),
        }
    }

    pub fn bytes(&self) -> usize {
        self.states.bytes() + self.sets.bytes() + self.costs.bytes()
    }
}
