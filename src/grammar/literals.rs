//! A sorted set of strings. Those with a common prefix are neighbours, so a span of them serves as a trie's node.

use std::sync::atomic::{AtomicU64, Ordering};

/// The indices `start..end`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    #[inline]
    pub fn is_empty(self) -> bool {
        self.start >= self.end
    }

    #[inline]
    pub fn len(self) -> u32 {
        self.end - self.start
    }

    #[inline]
    pub fn indices(self) -> std::ops::Range<usize> {
        self.start as usize..self.end as usize
    }

    /// The first index for which `is_before` is false.
    #[inline]
    fn partition_point(mut self, is_before: impl Fn(u32) -> bool) -> u32 {
        while self.start < self.end {
            let middle = self.start + self.len() / 2;
            if is_before(middle) { self.start = middle + 1 } else { self.end = middle }
        }
        self.start
    }
}

#[derive(Clone, Debug, Default)]
pub struct Literals {
    /// No other list in this process has it, so caches can key on it.
    id: u64,
    text: String,
    /// Literal `i` is `text[bounds[i]..bounds[i + 1]]`.
    bounds: Vec<u32>,
    /// The first bytes, as bits. An empty literal, or one that begins beyond ASCII, sets them all.
    first_bytes: u128,
}

impl Literals {
    /// Takes strings that are sorted and distinct.
    pub fn new<'a>(sorted: impl Iterator<Item = &'a str> + Clone) -> Self {
        let mut text = String::with_capacity(sorted.clone().map(str::len).sum());
        let first_bit =
            |literal: &str| literal.bytes().next().and_then(|byte| 1u128.checked_shl(byte.into())).unwrap_or(!0);
        let first_bytes = sorted.clone().map(first_bit).fold(0, |all, bit| all | bit);
        let ends = sorted.map(|literal| {
            text += literal;
            text.len() as u32
        });
        let bounds = [0].into_iter().chain(ends).collect();
        static LISTS: AtomicU64 = AtomicU64::new(1);
        Self { id: LISTS.fetch_add(1, Ordering::Relaxed), text, bounds, first_bytes }
    }

    pub fn id(&self) -> u64 {
        self.id
    }

    /// False only if every literal begins with an ASCII byte that is not among `bytes`.
    #[inline]
    pub fn may_start_with(&self, bytes: u128) -> bool {
        self.first_bytes & (bytes | 1) != 0
    }

    /// Where the members at the start of `span` that begin with `prefix` end.
    #[inline]
    pub fn prefix_end(&self, span: Span, prefix: &[u8]) -> u32 {
        let has_prefix = |index| {
            self.bytes(index).get(..prefix.len()).is_some_and(|start| start.iter().rev().eq(prefix.iter().rev()))
        };
        if span.is_empty() || !has_prefix(span.start) { span.start } else { span.partition_point(has_prefix) }
    }

    #[inline]
    pub fn all(&self) -> Span {
        Span { start: 0, end: self.bounds.len() as u32 - 1 }
    }

    pub fn get(&self, index: u32) -> &str {
        &self.text[self.bounds[index as usize] as usize..self.bounds[index as usize + 1] as usize]
    }

    #[inline]
    pub fn bytes(&self, index: u32) -> &[u8] {
        &self.text.as_bytes()[self.bounds[index as usize] as usize..self.bounds[index as usize + 1] as usize]
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        (0..self.all().end).map(|index| self.get(index))
    }

    /// The members of `span`, which share `depth` bytes, whose next byte is `byte`.
    #[inline]
    pub fn narrow(&self, span: Span, depth: u32, byte: u8) -> Span {
        let next = |index| self.bytes(index).get(depth as usize).copied();
        if span.len() == 1 {
            return if next(span.start) == Some(byte) { span } else { Span::default() };
        }
        let start = span.partition_point(|index| next(index) < Some(byte));
        Span { start, end: self.run_end(Span { start, ..span }, depth, byte) }
    }

    /// Where the members at the start of `span` whose next byte is `byte` end.
    #[inline]
    pub fn run_end(&self, span: Span, depth: u32, byte: u8) -> u32 {
        span.partition_point(|index| self.bytes(index).get(depth as usize).copied() <= Some(byte))
    }

    /// The members of `span`, which share `depth` bytes, whose next character is in `range`.
    pub fn narrow_to_chars(&self, span: Span, depth: u32, range: std::ops::RangeInclusive<char>) -> Span {
        let next = |index| self.get(index).get(depth as usize..).and_then(|rest| rest.chars().next());
        let start = span.partition_point(|index| next(index) < Some(*range.start()));
        Span { start, end: Span { start, ..span }.partition_point(|index| next(index) <= Some(*range.end())) }
    }

    pub fn with_prefix(&self, prefix: &[u8]) -> Span {
        let start = self.all().partition_point(|index| self.bytes(index) < prefix);
        Span { start, end: self.prefix_end(Span { start, ..self.all() }, prefix) }
    }

    pub fn find(&self, text: &[u8]) -> Option<u32> {
        let index = self.all().partition_point(|index| self.bytes(index) < text);
        (index < self.all().end && self.bytes(index) == text).then_some(index)
    }

    pub fn memory_bytes(&self) -> usize {
        size_of::<Self>() + self.text.len() + size_of_val(&*self.bounds)
    }
}
