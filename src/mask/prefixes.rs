//! For a long list of literals or keys, the tokens that are prefixes of them, cached so that its size is paid for once.

use std::sync::Arc;

use quick_cache::Weighter;

use super::trie::{Node, Trie};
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

#[derive(Clone)]
struct Bytes;

impl Weighter<Key, Arc<Prefixes>> for Bytes {
    fn weight(&self, _: &Key, prefixes: &Arc<Prefixes>) -> u64 {
        (200 + 4 * prefixes.tokens.capacity() + 8 * (prefixes.spans.capacity() + prefixes.unsettled.capacity())) as u64
    }
}

pub struct PrefixCache(quick_cache::sync::Cache<Key, Arc<Prefixes>, Bytes, foldhash::quality::RandomState>);

impl PrefixCache {
    pub fn new(bytes: usize) -> Self {
        Self(quick_cache::sync::Cache::with(1024, bytes as u64, Bytes, Default::default(), Default::default()))
    }

    /// The prefixes below `node` of the members of `span`, which share `depth` bytes.
    pub fn get(&self, trie: &Trie, node: &Node, literals: &Literals, span: Span, depth: u32) -> Arc<Prefixes> {
        let key = (literals.id(), std::ptr::from_ref(node).addr(), [span.start, span.end, depth]);
        self.0.get(&key).unwrap_or_else(|| {
            let mut prefixes = Prefixes::default();
            prefixes.add(trie, node, literals, span, depth);
            let prefixes = Arc::new(prefixes);
            self.0.insert(key, prefixes.clone());
            prefixes
        })
    }

    pub fn bytes(&self) -> usize {
        self.0.weight() as usize
    }
}
