//! For a long list of literals or keys, the tokens that are prefixes of them, cached so that its size is paid for once.

use std::sync::Arc;

use super::trie::{Node, Trie};
use crate::cache::Cache;
use crate::grammar::{Literals, Span};

/// Fewer choices than this are followed sooner than they are looked up.
pub const MANY_CHOICES: u32 = 48;

#[derive(Default)]
pub struct Prefixes {
    pub tokens: Vec<u32>,
    /// For each token, the choices that it is a prefix of.
    pub spans: Vec<Span>,
    /// The choices for which a token may hold an escape, part of a character or the closing quote.
    pub unsettled: Vec<Span>,
}

impl Prefixes {
    fn add(&mut self, trie: &Trie, top: &Node, literals: &Literals, all: Span, depth: u32) {
        let mut pending = vec![(top, all, depth)];
        while let Some((node, mut span, depth)) = pending.pop() {
            while !span.is_empty() {
                let next = literals.bytes(span.start).get(depth as usize).copied();
                let run = Span { end: next.map_or(span.start + 1, |byte| literals.run_end(span, depth, byte)), ..span };
                span.start = run.end;
                let (plain, others) = super::choices::spellings(next);
                if others.into_iter().flatten().any(|byte| trie.child(node, byte).is_some()) {
                    self.unsettled.push(run);
                } else if let Some(child) = plain.and_then(|byte| trie.child(node, byte)) {
                    self.tokens.extend(trie.values(child));
                    self.spans.resize(self.tokens.len(), run);
                    pending.push((child, run, depth + 1));
                }
            }
        }
    }
}

/// A list, the address of a trie node, and the span and depth in the list.
type Key = (u64, usize, [u32; 3]);

pub struct PrefixCache(Cache<Key, Arc<Prefixes>>);

impl PrefixCache {
    pub fn new(bytes: usize) -> Self {
        Self(Cache::new(bytes, 4096, |_, prefixes| {
            let spans = prefixes.spans.capacity() + prefixes.unsettled.capacity();
            size_of::<Prefixes>() + prefixes.tokens.capacity() * size_of::<u32>() + spans * size_of::<Span>()
        }))
    }

    /// The prefixes below `node` of the members of `span`, which share `depth` bytes.
    pub fn get(&self, trie: &Trie, node: &Node, literals: &Literals, span: Span, depth: u32) -> Arc<Prefixes> {
        let key = (literals.id(), std::ptr::from_ref(node).addr(), [span.start, span.end, depth]);
        self.0.get_or_make(key, || {
            let mut prefixes = Prefixes::default();
            prefixes.add(trie, node, literals, span, depth);
            Arc::new(prefixes)
        })
    }

    pub fn bytes(&self) -> usize {
        self.0.bytes()
    }
}
