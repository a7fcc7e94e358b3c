//! The append-only tables that states refer into.

use std::cell::Cell;

use smallvec::SmallVec;

use super::seen::Seen;
use super::{Phase, State, Thread};
use crate::grammar::{Cost, Span};
use crate::string::unescape;

/// An array or object, or the caller, waiting for a value.
#[derive(Clone, Copy, Debug)]
pub(super) struct Frame {
    /// The phase once the value is there.
    pub resume: Phase,
    /// Whether a waiting thread wants unique items.
    pub is_unique: bool,
    pub parent: u32,
    pub waiting: Span,
    pub scope: u32,
    /// Where the gap before the value begins.
    pub start: u32,
    /// Inside a unique array, a hash of the way from that array to the value. It is zero elsewhere.
    pub path: u32,
}

#[derive(Clone, Debug, Default)]
pub struct Memory {
    /// The output so far. A step first cuts it to its state's length.
    pub text: Vec<u8>,
    pub(super) threads: Vec<Thread>,
    pub(super) frames: Vec<Frame>,
    /// The records of objects' progress.
    pub records: Vec<u64>,
    pub seen: Seen,
    /// The least that a cost has been under its allowance, since this was last set.
    pub margin: Cell<u32>,
    pub exits: Exits,
    /// Scratch space, kept so that a step allocates nothing.
    pub doubtful: Vec<u32>,
    pub(super) bytes: Vec<u8>,
    pub(super) nodes: Vec<u32>,
    pub(super) hashes: Vec<super::identity::Partial>,
}

/// What a mask found can follow one string's closing quote. That holds for the whole string, and is kept here.
#[derive(Clone, Debug, Default)]
pub struct Exits {
    /// The phase and frame of the string, if there is one, and the destinations of its threads.
    pub place: Option<(Phase, u32)>,
    pub destinations: SmallVec<[[u32; 3]; 1]>,
    /// The allowances for which it holds, if it was found under a budget.
    pub allowances: Option<(u32, u32)>,
    /// A bit for each tail that can follow.
    pub tails: SmallVec<[u64; 8]>,
    /// The tails that can follow only some contents.
    pub doubtful: Vec<u32>,
    /// For a free string, the tokens with one of `tails` that a precomputed mask lacks, once they have been listed.
    pub closers: Vec<u32>,
}

/// The size of a [`Memory`] at one time.
#[derive(Clone, Copy, Debug)]
pub struct Mark {
    threads: u32,
    frames: u32,
    records: u32,
    seen: u32,
}

impl Mark {
    /// Whether the frame of `state`, and the object of its key, are older than the mark.
    #[inline]
    pub fn covers(&self, state: &State, thread: &Thread) -> bool {
        state.frame < self.frames && (state.phase != Phase::Key || thread.owner < self.threads)
    }
}

impl Memory {
    /// Whether `cost` is within `allowance`.
    #[inline]
    pub fn fits(&self, cost: Cost, allowance: Cost) -> bool {
        let margin = allowance.0.checked_sub(cost.0);
        self.margin.set(self.margin.get().min(margin.unwrap_or(u32::MAX)));
        margin.is_some()
    }

    #[inline]
    pub fn mark(&self) -> Mark {
        Mark {
            threads: self.threads.len() as u32,
            frames: self.frames.len() as u32,
            records: self.records.len() as u32,
            seen: self.seen.len(),
        }
    }

    /// Forgets everything since `mark`, and with it every state made since.
    #[inline]
    pub fn truncate(&mut self, mark: Mark) {
        self.threads.truncate(mark.threads as usize);
        self.frames.truncate(mark.frames as usize);
        self.records.truncate(mark.records as usize);
        self.seen.truncate(mark.seen);
    }

    /// See [`reserve_if_long`].
    pub fn reserve_if_long(&mut self) {
        reserve_if_long(&mut self.threads);
        reserve_if_long(&mut self.frames);
        reserve_if_long(&mut self.records);
    }

    /// Whether another token can be added without overflowing an index.
    #[inline]
    pub fn has_room(&self) -> bool {
        (self.text.len() | self.threads.len() | self.records.len()) < 1 << 30
    }

    /// The text of the number or word in hand.
    #[inline]
    pub fn lexeme(&self, state: &State) -> &[u8] {
        &self.text[state.start as usize..state.at as usize]
    }
}

/// Gives a table that has grown long so much address space that allocators map it, and grow it without copying.
/// Otherwise each doubling would stall one step for milliseconds. Pages cost nothing until they are written.
pub fn reserve_if_long<T>(table: &mut Vec<T>) {
    const LONG: usize = 1 << 20;
    const MAPPED: usize = 40 << 20;
    if size_of_val(table.as_slice()) >= LONG {
        // Without the space, the table grows as usual.
        _ = table.try_reserve((MAPPED / size_of::<T>()).saturating_sub(table.len()));
    }
}

/// The whole characters of the string in hand.
#[inline]
pub(super) fn decoded<'a>(text: &'a [u8], scratch: &'a mut Vec<u8>, state: &State) -> &'a [u8] {
    let raw = &text[state.start as usize..state.at as usize];
    if state.escaped {
        scratch.clear();
        unescape(raw, scratch);
        return scratch;
    }
    &raw[..state.depth as usize]
}
