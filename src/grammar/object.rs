//! An object's rule: which key may come next, and what it takes to finish.

use std::ops::Range;

use super::prices::Prices;
use super::{Cost, Literals, NodeId, bits};
use crate::options::KeyOrder;
use crate::schema::shape::Counts;

/// Declared keys are numbered in sorted order, so that those with a common prefix are a span.
#[derive(Debug, Default)]
pub struct ObjectRule {
    pub keys: Literals,
    pub values: Vec<NodeId>,
    /// The undeclared keys, by the value that they take.
    pub(super) others: Vec<Region>,
    /// Undeclared members that must be there, in this order.
    pub(super) witnesses: Vec<Vec<Region>>,
    pub(super) required: Vec<u64>,
    /// The keys that keep their order: as a set, and in that order.
    pub(super) ordered: Vec<u64>,
    pub(super) order: Vec<u32>,
    pub(super) presence: Option<Presence>,
    pub(super) size: Counts,
    pub(super) key_order: KeyOrder,
    /// While `closed`, neither the `foreign` keys nor any undeclared key is offered.
    pub(super) closed: bool,
    pub(super) foreign: Vec<u64>,
    /// The keys whose value can be written.
    pub(super) usable: Vec<u64>,
    /// The record of an object with no member yet.
    pub(super) start: Vec<u64>,
}

/// Undeclared keys that share a value.
#[derive(Clone, Debug)]
pub struct Region {
    /// The string rule of the keys. Declared keys are left out while matching.
    pub key: u32,
    pub value: NodeId,
    /// Byte lengths within which a first, second and further key can be found, as far as the rule needs them.
    pub(super) key_lengths: Vec<u32>,
}

/// A decision diagram over declared keys. Entries 0 and 1 stand for false and true, and the last is the root.
///
/// If the object's size is bounded, every path tests every key of the diagram, so that keys can be counted.
#[derive(Debug, Default)]
pub(super) struct Presence {
    /// A key, and the entries for when it is absent and present.
    pub decisions: Vec<[u32; 3]>,
    pub keys: Vec<u64>,
}

/// The next member of an object.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Member {
    Declared(u32),
    Other,
    /// An undeclared member that counts as the next witness.
    Witness,
}

/// How far an object has come: the offset of a record in an arena of words.
///
/// A record is a header, the set of keys that can still be written, and the set of those that may come next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Progress(pub u32);

const MEMBERS: usize = 0;
const OTHERS: usize = 1;
/// The place in `order` before which no key can come any more.
const CURSOR: usize = 2;
const WITNESSED: usize = 3;
const FLAGS: usize = 4;
const HEADER: usize = 5;

const MAY_CLOSE: u64 = 1;
const MAY_DECLARED: u64 = 2;
const MAY_OTHER: u64 = 4;
const MAY_WITNESS: u64 = 8;

impl Progress {
    #[inline]
    fn field(self, arena: &[u64], field: usize) -> u64 {
        arena[self.0 as usize + field]
    }

    #[inline]
    pub fn may_close(self, arena: &[u64]) -> bool {
        self.field(arena, FLAGS) & MAY_CLOSE != 0
    }

    #[inline]
    pub fn may_continue(self, arena: &[u64]) -> bool {
        self.field(arena, FLAGS) & (MAY_DECLARED | MAY_OTHER | MAY_WITNESS) != 0
    }

    #[inline]
    pub fn may_declared(self, arena: &[u64]) -> bool {
        self.field(arena, FLAGS) & MAY_DECLARED != 0
    }
}

impl ObjectRule {
    #[inline]
    fn words(&self) -> usize {
        self.required.len()
    }

    #[inline]
    fn remaining(&self, progress: Progress) -> Range<usize> {
        let start = progress.0 as usize + HEADER;
        start..start + self.words()
    }

    /// The declared keys that may come next.
    #[inline]
    pub fn allowed<'a>(&self, progress: Progress, arena: &'a [u64]) -> &'a [u64] {
        &arena[self.remaining(progress).end..][..self.words()]
    }

    /// The undeclared keys that may come next, as `Member::Other` or as `Member::Witness`.
    #[inline]
    pub fn regions(&self, progress: Progress, member: Member, arena: &[u64]) -> &[Region] {
        match member {
            Member::Other if progress.field(arena, FLAGS) & MAY_OTHER != 0 => &self.others,
            Member::Witness if progress.field(arena, FLAGS) & MAY_WITNESS != 0 => {
                &self.witnesses[progress.field(arena, WITNESSED) as usize]
            }
            _ => &[],
        }
    }

    pub fn record<'a>(&self, progress: Progress, arena: &'a [u64]) -> &'a [u64] {
        &arena[progress.0 as usize..self.remaining(progress).end]
    }

    /// Whether any key that its turn allows leaves the object completable.
    fn is_plain(&self) -> bool {
        self.presence.is_none() && self.size == Counts::default() && self.witnesses.is_empty()
    }

    #[inline]
    pub fn begin(&self, arena: &mut Vec<u64>) -> Progress {
        let progress = Progress(arena.len() as u32);
        arena.extend_from_slice(&self.start);
        progress
    }

    /// A record with no member yet, which does not say what may come next.
    pub(super) fn blank_progress(&self, arena: &mut Vec<u64>) -> Progress {
        let progress = Progress(arena.len() as u32);
        arena.extend([0; HEADER]);
        arena.resize(arena.len() + 2 * self.words(), u64::MAX);
        progress
    }

    /// The progress after `member`, which must be allowed.
    pub fn advance(&self, from: Progress, member: Member, reach: &Prices, arena: &mut Vec<u64>) -> Progress {
        let progress = self.take(from, member, arena);
        self.find_what_may_follow(progress, reach, arena);
        progress
    }

    fn take(&self, from: Progress, member: Member, arena: &mut Vec<u64>) -> Progress {
        let progress = Progress(arena.len() as u32);
        arena.extend_from_within(from.0 as usize..self.remaining(from).end + self.words());
        let (header, remaining) = arena[progress.0 as usize..].split_at_mut(HEADER);
        header[MEMBERS] += 1;
        let passes_ordered = match member {
            Member::Declared(key) => {
                bits::set(remaining, key, false);
                bits::get(&self.ordered, key)
            }
            Member::Other | Member::Witness => {
                header[OTHERS] += 1;
                header[WITNESSED] += u64::from(member == Member::Witness);
                true
            }
        };
        if passes_ordered {
            for &key in &self.order[header[CURSOR] as usize..] {
                header[CURSOR] += 1;
                if !bits::get(remaining, key) {
                    break;
                }
                bits::set(remaining, key, false);
            }
        }
        progress
    }

    pub(super) fn find_what_may_follow(&self, progress: Progress, reach: &Prices, arena: &mut Vec<u64>) {
        let (cursor, witnessed) = (progress.field(arena, CURSOR) as usize, progress.field(arena, WITNESSED) as usize);
        let (remaining, allowed) = arena[self.remaining(progress).start..].split_at_mut(self.words());
        let mut missing = 0;
        for word in 0..self.words() {
            allowed[word] = remaining[word] & self.usable[word] & !self.ordered[word];
            missing |= remaining[word] & self.required[word];
        }
        // In their order, keys may come up to the first that is required.
        let mut ordered_keys_are_there = true;
        for &key in &self.order[cursor..] {
            bits::set(allowed, key, bits::get(&self.usable, key));
            if bits::get(&self.required, key) {
                ordered_keys_are_there = false;
                break;
            }
        }
        let is_open = ordered_keys_are_there && !self.closed;
        let (mut may_close, mut may_other) = (missing == 0, is_open && !self.others.is_empty());
        let mut may_witness = is_open && self.witnesses.get(witnessed).is_some_and(|regions| !regions.is_empty());
        if !self.is_plain() {
            may_close = self.finish(progress, reach, arena) == Cost::ZERO;
            may_other = may_other && self.finish_after(progress, Member::Other, reach, arena).is_possible();
            may_witness = may_witness && self.finish_after(progress, Member::Witness, reach, arena).is_possible();
            self.drop_dead_ends(progress, reach, arena);
        }
        let may_declared = self.allowed(progress, arena).iter().any(|&word| word != 0);
        arena[progress.0 as usize + FLAGS] = u64::from(may_close) * MAY_CLOSE
            + u64::from(may_declared) * MAY_DECLARED
            + u64::from(may_other) * MAY_OTHER
            + u64::from(may_witness) * MAY_WITNESS;
    }

    fn drop_dead_ends(&self, progress: Progress, reach: &Prices, arena: &mut Vec<u64>) {
        // Optional keys that no condition names, and that pass no other key by, all fare alike.
        let mut ordinary = None;
        let mut from = 0;
        while let Some(key) = bits::next(self.allowed(progress, arena), from, self.keys.all().end) {
            from = key + 1;
            let may_skip = self.key_order == KeyOrder::Declared && self.size.min > 0 && bits::get(&self.ordered, key);
            let mut works = || self.finish_after(progress, Member::Declared(key), reach, arena).is_possible();
            let works = match bits::get(&self.required, key) {
                true if !may_skip => true,
                false if !may_skip && !self.is_conditional(key) => *ordinary.get_or_insert_with(works),
                _ => works(),
            };
            bits::set(&mut arena[self.remaining(progress).end..], key, works);
        }
    }

    pub(super) fn is_conditional(&self, key: u32) -> bool {
        self.presence.as_ref().is_some_and(|presence| bits::get(&presence.keys, key))
    }

    /// What [`finish`](Self::finish) would give after `member`.
    pub fn finish_after(&self, from: Progress, member: Member, prices: &Prices, arena: &mut Vec<u64>) -> Cost {
        let progress = self.take(from, member, arena);
        let cost = self.finish(progress, prices, arena);
        arena.truncate(progress.0 as usize);
        cost
    }

    /// As [`finish_after`](Self::finish_after) for a declared key, given what [`finish`](Self::finish) is now.
    #[inline]
    pub fn finish_after_key(&self, from: Progress, key: u32, now: Cost, prices: &Prices, arena: &mut Vec<u64>) -> Cost {
        match self.is_plain() {
            true => now.without(prices.members[key as usize].times(bits::get(&self.required, key).into())),
            false => self.finish_after(from, Member::Declared(key), prices, arena),
        }
    }

    /// The cost of the members still needed, each from the end of the value before it.
    pub fn finish(&self, progress: Progress, prices: &Prices, arena: &mut Vec<u64>) -> Cost {
        let others = progress.field(arena, OTHERS) as usize;
        let required =
            bits::common(&arena[self.remaining(progress)], &self.required).map(|key| prices.members[key as usize]);
        let missing = prices.witnesses.iter().skip(progress.field(arena, WITNESSED) as usize).zip(others..);
        let needed =
            required.chain(missing.map(|(prices, earlier)| prices.get(earlier).copied().unwrap_or(Cost::NEVER)));
        let (count, cost) =
            needed.fold((progress.field(arena, MEMBERS), Cost::ZERO), |(count, sum), cost| (count + 1, sum + cost));
        let Some(presence) = &self.presence else { return cost + self.fill_up(progress, count, prices, arena) };

        // For each decision, the cheapest way to satisfy it with each number of added keys.
        let is_counted = usize::from(self.size != Counts::default());
        let width = 1 + is_counted * presence.keys.iter().map(|word| word.count_ones() as usize).sum::<usize>();
        let table = arena.len();
        arena.resize(table + width * presence.decisions.len(), Cost::NEVER.0.into());
        arena[table + width] = 0;
        let cell = |arena: &[u64], entry: u32, added: usize| Cost(arena[table + entry as usize * width + added] as u32);
        for (entry, &[key, absent, present]) in presence.decisions.iter().enumerate().skip(2) {
            let is_open = bits::get(&arena[self.remaining(progress)], key) && !bits::get(&self.required, key);
            for added in 0..width {
                let best = match added.checked_sub(is_counted) {
                    _ if !is_open => cell(arena, present, added),
                    Some(fewer) => {
                        cell(arena, absent, added).min(prices.members[key as usize] + cell(arena, present, fewer))
                    }
                    None => cell(arena, absent, added),
                };
                arena[table + entry * width + added] = best.0.into();
            }
        }
        let root = presence.decisions.len() as u32 - 1;
        let totals = (0..width)
            .map(|added| cell(arena, root, added) + self.fill_up(progress, count + added as u64, prices, arena));
        let best = totals.min().unwrap_or(Cost::NEVER);
        arena.truncate(table);
        cost + best
    }

    /// The cost of bringing `count` members up to the least size.
    fn fill_up(&self, progress: Progress, count: u64, prices: &Prices, arena: &[u64]) -> Cost {
        if count > self.size.max.into() {
            return Cost::NEVER;
        }
        let remaining = &arena[self.remaining(progress)];
        let declared = prices.optional.iter().filter(|&&key| bits::get(remaining, key));
        let mut declared = declared.map(|&key| prices.members[key as usize]).peekable();
        let used = (progress.field(arena, OTHERS) - progress.field(arena, WITNESSED)) as usize + self.witnesses.len();
        let mut others = prices.others.iter().skip(used).copied().peekable();
        let mut cost = Cost::ZERO;
        for _ in count..self.size.min.into() {
            let cheapest =
                declared.next_if(|price| others.peek().is_none_or(|other| price <= other)).or_else(|| others.next());
            let Some(price) = cheapest else { return Cost::NEVER };
            cost += price;
        }
        cost
    }

    /// The steps that pricing the rule takes.
    pub(super) fn pricing_steps(&self) -> usize {
        let regions = self.witnesses.iter().flatten().chain(&self.others).map(|region| 1 + region.key_lengths.len());
        let decisions = self.presence.as_ref().map_or(0, |presence| presence.decisions.len());
        8 + self.values.len() + regions.sum::<usize>() + decisions
    }

    pub fn memory_bytes(&self) -> usize {
        let regions = self.others.len() + self.witnesses.iter().map(Vec::len).sum::<usize>();
        size_of::<Self>()
            + self.keys.memory_bytes()
            + 4 * (self.values.len() + self.order.len())
            + 8 * (4 * self.words() + self.start.len())
            + regions * size_of::<Region>()
            + self.presence.as_ref().map_or(0, |presence| size_of_val(&*presence.decisions))
    }
}
