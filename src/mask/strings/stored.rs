//! The masks of a grammar's pattern states, as a stored grammar holds them.
//!
//! They are little-endian 32-bit words, in three counted lists: dense sets, state masks, and each automaton's places.
//! Restored masks are cached under keys that only their own grammar has, so a forged file cannot reach another.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use foldhash::{HashMap, HashSet};

use super::StringMasks;
use super::cache::{Inside, Place, SetKey, StateMask};
use super::states::Found;
use super::token_set::TokenSet;
use super::view::View;
use crate::pattern::Automaton;
use crate::string::{Position, StringRule};

/// Raise this whenever the layout here, or the meaning of a [`Place`] or [`StateMask`], changes.
pub const STORED_REVISION: u32 = 1;

/// The bound on the stored masks of one grammar.
const MOST_BYTES: usize = 8 << 20;
/// Bounds on the work of storing: the positions looked at, and the masks computed.
const MOST_POSITIONS: usize = 1 << 18;
const MOST_PLACES: usize = 1 << 14;

/// Stands for a dense set's index where a sparse set follows.
const SPARSE: u32 = u32::MAX;

impl StringMasks {
    /// The masks of `rules`, nearest to the start of a string first, as far as the bounds allow.
    pub fn to_stored(&self, rules: &[&StringRule]) -> Vec<u8> {
        let mut writer = Writer::default();
        let patterns = rules.iter().filter_map(|&rule| Some((rule, &**rule.automaton()?)));
        let patterns: Vec<_> = patterns.map(|(rule, automaton)| (rule, automaton, automaton.digest())).collect();
        // Every state without its lengths comes before any position that needs them.
        for bounded in [false, true] {
            let mut queue: VecDeque<_> = (0..patterns.len()).map(|index| (index, Position::START)).collect();
            let mut seen: HashSet<_> = queue.iter().copied().collect();
            while let Some((index, at)) = queue.pop_front() {
                let (rule, automaton, digest) = patterns[index];
                let view = View { rule, automaton, at, bounded };
                let (key, found, _) = self.unnarrowed(view);
                if !writer.add(digest, key, &found) {
                    return writer.finish();
                }
                let count = if bounded { rule.count_after(at.count, 1) } else { 0 };
                for next in automaton.successors(at.state).iter().map(|&state| Position { state, count }) {
                    if (!bounded || rule.is_alive(next)) && seen.len() < MOST_POSITIONS && seen.insert((index, next)) {
                        queue.push_back((index, next));
                    }
                }
            }
        }
        writer.finish()
    }

    /// Caches stored masks for `rules` alone. `None` if they are malformed.
    pub fn restore(&self, rules: &[&StringRule], bytes: &[u8]) -> Option<()> {
        let (words, []) = bytes.as_chunks() else { return None };
        let mut reader = Reader(Some(words).filter(|_| bytes.len() <= MOST_BYTES)?);
        let inside = self.tables.up_to(u32::MAX);
        let sets = reader.list(|reader| {
            let set = reader.take(inside.len())?.zip(inside).map(|(bits, inside)| bits & inside).collect();
            let key = SetKey::Stored(unique_key());
            self.caches.sets.insert(key, set);
            Some(key)
        })?;
        let states = reader.list(|reader| self.read_state(reader, &sets).map(Arc::new))?;

        let mut by_digest: HashMap<u64, Vec<&StringRule>> = HashMap::default();
        let mut digests = HashMap::default();
        for (rule, automaton) in rules.iter().filter_map(|&rule| Some((rule, rule.automaton()?))) {
            let digest = *digests.entry(automaton.id()).or_insert_with(|| Automaton::digest(automaton));
            by_digest.entry(digest).or_default().push(rule);
        }
        reader.list(|reader| {
            let ([low, high], automaton) = (reader.array()?, unique_key());
            // An automaton that this release builds differently has no rule here, and its masks are left out.
            let rules = by_digest.remove(&(u64::from(high) << 32 | u64::from(low))).unwrap_or_default();
            rules.iter().for_each(|rule| rule.set_stored_key(automaton));
            reader.list(|reader| {
                let [state, missing, room, index] = reader.array()?;
                let mask = states.get(index as usize)?;
                if !rules.is_empty() {
                    let place = Place { automaton, state, missing, room, allowance: u32::MAX };
                    self.caches.states.insert(place, mask.clone());
                }
                Some(())
            })
        })?;
        reader.0.is_empty().then_some(())
    }

    fn read_state(&self, reader: &mut Reader, sets: &[SetKey]) -> Option<StateMask> {
        let [ranks_end, longest, farthest, set] = reader.array()?;
        let ranks = reader.take(ranks_end.div_ceil(32) as usize)?.collect();
        let inside = if set == SPARSE {
            let inside = self.tables.up_to(u32::MAX);
            let words = reader.list(|reader| {
                let [index, bits] = reader.array()?;
                Some((index, bits & inside.get(index as usize)?))
            });
            Inside::Own(TokenSet::Sparse(words.filter(|words| words.len() <= inside.len())?.into()))
        } else {
            Inside::Shared(*sets.get(set as usize)?)
        };
        longest.checked_add(farthest)?;
        Some(StateMask { inside, ranks, ranks_end, longest, farthest })
    }
}

/// A number that no automaton and no other restored thing has. Automata count up from 1.
fn unique_key() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1 << 63);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

/// Distinct records in order of first appearance.
#[derive(Default)]
struct Records {
    indices: HashMap<Vec<u32>, u32>,
    words: Vec<u32>,
}

impl Records {
    fn index(&mut self, record: &[u32]) -> u32 {
        self.indices.get(record).copied().unwrap_or_else(|| {
            self.words.extend(record);
            self.indices.insert(record.to_vec(), self.indices.len() as u32);
            self.indices.len() as u32 - 1
        })
    }
}

#[derive(Default)]
struct Writer {
    sets: Records,
    states: Records,
    /// By automaton's digest, state, missing and room: the index of the state mask.
    places: std::collections::BTreeMap<(u64, [u32; 3]), u32>,
}

impl Writer {
    /// False if there is no room for it.
    fn add(&mut self, digest: u64, place: Place, Found(state, shared): &Found) -> bool {
        let key = (digest, [place.state, place.missing, place.room]);
        if self.places.contains_key(&key) {
            return true;
        }
        let (dense, sparse): (&[u32], &[(u32, u32)]) = match &state.inside {
            Inside::Own(TokenSet::Sparse(words)) => (&[], words),
            Inside::Own(TokenSet::Dense(words)) => (words, &[]),
            Inside::Shared(_) => (shared.as_deref().unwrap_or_default(), &[]),
        };
        // A place is four words, and three more if it is its automaton's first.
        let so_far = 3 + self.sets.words.len() + self.states.words.len() + 7 * self.places.len();
        let most_added = dense.len() + 5 + state.ranks.len() + 2 * sparse.len() + 7;
        if self.places.len() == MOST_PLACES || (so_far + most_added) * size_of::<u32>() > MOST_BYTES {
            return false;
        }
        let set = if dense.is_empty() { SPARSE } else { self.sets.index(dense) };
        let mut record = [&[state.ranks_end, state.longest, state.farthest, set], &*state.ranks].concat();
        if set == SPARSE {
            record.push(sparse.len() as u32);
            record.extend(sparse.iter().flat_map(|&(index, bits)| [index, bits]));
        }
        self.places.insert(key, self.states.index(&record));
        true
    }

    fn finish(self) -> Vec<u8> {
        let mut words = Vec::new();
        for records in [self.sets, self.states] {
            words.push(records.indices.len() as u32);
            words.extend(records.words);
        }
        let places: Vec<_> = self.places.into_iter().collect();
        let automata = places.chunk_by(|a, b| a.0.0 == b.0.0);
        words.push(automata.clone().count() as u32);
        for places in automata {
            let digest = places[0].0.0;
            words.extend([digest as u32, (digest >> 32) as u32, places.len() as u32]);
            words.extend(places.iter().flat_map(|&((_, [state, missing, room]), index)| [state, missing, room, index]));
        }
        words.into_iter().flat_map(u32::to_le_bytes).collect()
    }
}

struct Reader<'a>(&'a [[u8; 4]]);

impl<'a> Reader<'a> {
    fn take(&mut self, count: usize) -> Option<impl Iterator<Item = u32> + use<'a>> {
        Some(self.0.split_off(..count)?.iter().map(|&word| u32::from_le_bytes(word)))
    }

    fn array<const N: usize>(&mut self) -> Option<[u32; N]> {
        Some(self.0.split_off(..N)?.first_chunk()?.map(u32::from_le_bytes))
    }

    /// A count, then that many items. Each item takes a word or more, so the file's size bounds the work.
    fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        let [count] = self.array()?;
        (0..count).map(|_| item(self)).collect()
    }
}
