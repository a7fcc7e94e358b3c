//! What has been written so far, where a repeat matters.

use std::cell::Cell;

/// One set of byte strings.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Shelf {
    /// The undeclared keys of the object with this scope.
    Keys(u32),
    /// The identities of the items of the array with this scope.
    Items(u32),
    /// The scalars, keys and brackets met on this path inside a unique array.
    Parts(u32),
}

impl Shelf {
    /// Sorts later scopes last, where an insertion is cheapest.
    fn code(self) -> u64 {
        match self {
            Self::Parts(path) => path.into(),
            Self::Keys(scope) | Self::Items(scope) => u64::from(scope) << 32,
        }
    }
}

#[derive(Clone, Copy, Debug)]
struct Entry {
    shelf: u64,
    start: u32,
    end: u32,
    /// The length of the text when it was added. It counts only for later bytes.
    at: u32,
}

/// Entries are kept in the order of arrival, so that the newest can be forgotten. Those of accepted tokens are indexed.
#[derive(Clone, Debug, Default)]
pub struct Seen {
    entries: Vec<Entry>,
    bytes: Vec<u8>,
    /// The first entries, sorted.
    index: Vec<u32>,
    /// Set by every question, for a caller that must know whether an answer depended on the entries.
    pub consulted: Cell<bool>,
}

impl Seen {
    #[inline]
    pub(super) fn len(&self) -> u32 {
        self.entries.len() as u32
    }

    fn key(&self, entry: u32) -> (u64, &[u8]) {
        let entry = &self.entries[entry as usize];
        (entry.shelf, &self.bytes[entry.start as usize..entry.end as usize])
    }

    fn position(&self, key: (u64, &[u8])) -> usize {
        self.index.partition_point(|&entry| self.key(entry) < key)
    }

    pub(super) fn insert(&mut self, shelf: Shelf, text: &[u8], at: u32) {
        let start = self.bytes.len() as u32;
        self.bytes.extend_from_slice(text);
        self.entries.push(Entry { shelf: shelf.code(), start, end: self.bytes.len() as u32, at });
    }

    /// The entries from before byte `at` that begin with `prefix`.
    pub fn with_prefix<'a>(&'a self, shelf: Shelf, prefix: &'a [u8], at: u32) -> impl Iterator<Item = &'a [u8]> {
        self.consulted.set(true);
        let matches = move |entry: &u32| {
            let (code, text) = self.key(*entry);
            code == shelf.code() && text.starts_with(prefix)
        };
        let indexed = self.index[self.position((shelf.code(), prefix))..].iter().copied().take_while(matches);
        let recent = (self.index.len() as u32..self.len()).filter(matches);
        indexed.chain(recent).filter(move |&entry| self.entries[entry as usize].at < at).map(|entry| self.key(entry).1)
    }

    /// Whether `text` was added before byte `at`.
    pub fn contains(&self, shelf: Shelf, text: &[u8], at: u32) -> bool {
        self.consulted.set(true);
        let key = (shelf.code(), text);
        let mut candidates =
            self.index.get(self.position(key)).copied().into_iter().chain(self.index.len() as u32..self.len());
        candidates.any(|entry| self.key(entry) == key && self.entries[entry as usize].at < at)
    }

    /// Calls `visit` with what each entry adds to `prefix`, where that is nothing or begins with a `wanted` byte.
    pub(super) fn rests(&self, shelf: Shelf, prefix: &[u8], wanted: impl Fn(u8) -> bool, mut visit: impl FnMut(&[u8])) {
        let rest_of = |&entry: &u32| Some(self.key(entry)).filter(|key| key.0 == shelf.code())?.1.strip_prefix(prefix);
        (self.index.len() as u32..self.len())
            .filter_map(|entry| rest_of(&entry))
            .filter(|rest| rest.first().is_none_or(|&byte| wanted(byte)))
            .for_each(&mut visit);
        let mut entries = &self.index[self.position((shelf.code(), prefix))..];
        while let Some(rest) = entries.first().and_then(rest_of) {
            entries = match rest.first() {
                Some(&byte) if !wanted(byte) => {
                    &entries[entries
                        .partition_point(|entry| rest_of(entry).is_some_and(|rest| rest.first() == Some(&byte)))..]
                }
                _ => {
                    visit(rest);
                    &entries[1..]
                }
            };
        }
    }

    /// Indexes the new entries, and drops those that say nothing new.
    #[inline]
    pub fn commit(&mut self) {
        while self.index.len() < self.entries.len() {
            let entry = self.index.len() as u32;
            let position = self.position(self.key(entry));
            if self.index.get(position).is_some_and(|&known| self.key(known) == self.key(entry)) {
                self.entries.remove(entry as usize);
            } else {
                self.index.insert(position, entry);
            }
        }
    }

    #[inline]
    pub(super) fn truncate(&mut self, len: u32) {
        if self.len() > len {
            self.forget_from(len);
        }
    }

    fn forget_from(&mut self, len: u32) {
        if self.index.len() > len as usize {
            self.index.retain(|&entry| entry < len);
        }
        self.entries.truncate(len as usize);
        self.bytes.truncate(self.entries.last().map_or(0, |entry| entry.end as usize));
    }
}
