//! A cache that threads share, bounded in bytes.

use std::hash::Hash;

use quick_cache::Weighter;

/// An estimate of what the cache itself spends on an item.
const ITEM_BYTES: usize = 96;

pub struct Cache<K, V>(quick_cache::sync::Cache<K, V, HeapBytes<K, V>, foldhash::quality::RandomState>);

struct HeapBytes<K, V>(fn(&K, &V) -> usize);

impl<K, V> Clone for HeapBytes<K, V> {
    fn clone(&self) -> Self {
        Self(self.0)
    }
}

impl<K, V> Weighter<K, V> for HeapBytes<K, V> {
    fn weight(&self, key: &K, value: &V) -> u64 {
        (ITEM_BYTES + size_of::<(K, V)>() + self.0(key, value)) as u64
    }
}

impl<K: Eq + Hash, V: Clone> Cache<K, V> {
    /// A cache of at most `bytes`. `heap_bytes` weighs an item, and is about `typical_bytes` for most.
    pub fn new(bytes: usize, typical_bytes: usize, heap_bytes: fn(&K, &V) -> usize) -> Self {
        let items = (bytes / (ITEM_BYTES + typical_bytes)).clamp(1, 1 << 16);
        let (hasher, lifecycle) = Default::default();
        Self(quick_cache::sync::Cache::with(items, bytes as u64, HeapBytes(heap_bytes), hasher, lifecycle))
    }

    #[inline]
    pub fn get(&self, key: &K) -> Option<V> {
        self.0.get(key)
    }

    pub fn insert(&self, key: K, value: V) {
        self.0.insert(key, value);
    }

    /// Two threads may both make a missing value, so that neither waits for the other.
    #[inline]
    pub fn get_or_make(&self, key: K, make: impl FnOnce() -> V) -> V {
        self.get(&key).unwrap_or_else(|| {
            let value = make();
            self.insert(key, value.clone());
            value
        })
    }

    pub fn bytes(&self) -> usize {
        self.0.weight() as usize
    }
}
