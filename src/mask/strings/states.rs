//! The mask of a pattern state: which cached one applies, and how a new one is made.

use std::sync::Arc;

use super::StringMasks;
use super::atoms::{self, Atoms};
use super::bulk::{Branch, Bulk, Search};
use super::cache::{CostKey, Inside, Place, SetKey, StateMask};
use super::tables::{AtomIndex, Tables};
use super::token_set::{self, TokenSet};
use super::view::{Ends, View};
use super::walk::Walker;

/// The most bytes that an unfinished character can need: the rest of a surrogate pair after one backslash.
const MOST_PENDING_BYTES: u32 = 11;
/// The same in UTF-8. An escape seldom needs its most, so its cost is always worked out.
const MOST_UTF8_BYTES: u32 = 3;
/// Fewer tokens than this are walked sooner than a class is found for them.
const FEW_TOKENS: u32 = 100;

/// A cached state, and its tokens if they are cached apart.
pub(super) struct Found(pub Arc<StateMask>, pub Option<Arc<[u32]>>);

impl StringMasks {
    pub(super) fn fill_state(&self, view: View, allowance: u32, mask: &mut [u32], overwrite: bool) -> Arc<StateMask> {
        let ample = allowance >= view.rule.most_witness_bytes(view.at).saturating_add(MOST_PENDING_BYTES);
        let narrowed = if ample { None } else { self.narrowed(view, allowance) };
        let (Found(state, shared), cut) = match narrowed {
            Some(found) => (found, None),
            None => {
                let (_, found, cut) = self.unnarrowed(view);
                (found, cut)
            }
        };
        let filter = cut.map(|length| self.tables.up_to(length));
        match (&state.inside, shared) {
            (Inside::Own(set), _) => set.write(filter, mask, overwrite),
            (Inside::Shared(_), words) => token_set::copy_within(mask, &words.unwrap_or_default(), filter, overwrite),
        }
        state
    }

    pub(super) fn state(&self, view: View) -> Arc<StateMask> {
        self.unnarrowed(view).1.0
    }

    /// The mask without a budget: its key, itself, and the length to cut it to. The count is in the key only if need be.
    pub(super) fn unnarrowed(&self, view: View) -> (Place, Found, Option<u32>) {
        let View { rule, at, .. } = view;
        let (room, pruned) = if view.bounded { (rule.room(at), rule.minimum_prunes(at)) } else { (u32::MAX, false) };
        if !pruned {
            let key = place(view, 0, u32::MAX);
            let found = self.find_or_make(View { bounded: false, ..view }, key);
            if found.0.longest + found.0.farthest <= room {
                return (key, found, None);
            } else if found.0.farthest == 0 {
                return (key, found, Some(room));
            }
        }
        let key = place(view, if pruned { rule.missing(at) } else { 0 }, room);
        (key, self.find_or_make(view, key), None)
    }

    /// The mask under `allowance`, unless that is known to remove nothing.
    fn narrowed(&self, view: View, allowance: u32) -> Option<Found> {
        let (missing, room) = (view.rule.missing(view.at), view.rule.room(view.at));
        let roomy = missing == 0 && room >= self.tables.longest() + view.rule.farthest();
        let place = place(view, missing, if roomy { u32::MAX } else { room });
        if self.caches.costs.get(&CostKey::WorstAfter(place)).is_some_and(|worst| worst <= allowance) {
            return None;
        }
        let key = Place { allowance, ..place };
        self.find(key).or_else(|| {
            let mut ends = Ends::new(self, view, Some(allowance));
            let mut inside = self.inside(view, &mut ends);
            let worst = self.drop_costly_unfinished(view, allowance, ends.worst, &mut inside);
            self.caches.costs.insert(CostKey::WorstAfter(place), worst);
            (worst > allowance).then(|| self.store(view, key, &inside, ends.farthest))
        })
    }

    /// Settles the tokens that end inside a character, and returns a bound on the cost after any token.
    fn drop_costly_unfinished(&self, view: View, allowance: u32, worst_clean: u32, inside: &mut [u32]) -> u32 {
        // A bulk that was refused may have taken such tokens with it.
        let mut worst = worst_clean + if worst_clean > allowance { MOST_PENDING_BYTES } else { 0 };
        let mut positions = Vec::new();
        for token in &self.tables.unfinished {
            if !token_set::contains(inside, token.token) {
                continue;
            }
            let mut cost = worst_clean + token.most_bytes;
            if cost > allowance || token.most_bytes > MOST_UTF8_BYTES {
                view.rule.run(view.at, token.chars.iter().map(|&c| c.into()), &mut positions);
                cost = positions.iter().map(|&at| self.cost(view.rule, at, token.pending)).min().unwrap_or(u32::MAX);
            }
            worst = worst.max(cost);
            if cost > allowance {
                token_set::remove(inside, token.token);
            }
        }
        worst
    }

    fn find(&self, key: Place) -> Option<Found> {
        let state = self.caches.states.get(&key)?;
        let Inside::Shared(set) = state.inside else { return Some(Found(state, None)) };
        Some(Found(state, Some(self.caches.sets.get(&set)?)))
    }

    fn find_or_make(&self, view: View, key: Place) -> Found {
        let stored = view.rule.stored_key().and_then(|automaton| self.find(Place { automaton, ..key }));
        stored.or_else(|| self.find(key)).unwrap_or_else(|| {
            let mut ends = Ends::new(self, view, None);
            let inside = self.inside(view, &mut ends);
            self.store(view, key, &inside, ends.farthest)
        })
    }

    /// The tokens that stay inside the string, alive, and end where `ends` keeps them or inside a character.
    fn inside(&self, view: View, ends: &mut Ends) -> Vec<u32> {
        let tables = &self.tables;
        let mut search = Search::new(tables, view);
        let (mut live, mut bulks): (Atoms, Vec<(Atoms, Bulk)>) = (0, Vec::new());
        for branch @ Branch { target, atoms, .. } in search.branches(view.at.state) {
            live |= atoms;
            if tables.by_first.weight(atoms) >= FEW_TOKENS {
                bulks.extend(search.bulk(&branch, ends).map(|bulk| (search.only_to(view.at.state, target), bulk)));
            }
        }

        let mut mask = vec![0; tables.words];
        bulks.sort_unstable_by_key(|(_, bulk)| (bulk.class, bulk.allowed));
        for alike in bulks.chunk_by(|a, b| (a.1.class, a.1.allowed) == (b.1.class, b.1.allowed)) {
            self.add_bulk(alike.iter().fold(0, |firsts, bulk| firsts | bulk.0), &alike[0].1, &mut mask);
        }
        let mut walker = Walker::new(view, &tables.pendings);
        for atom in atoms::each(live) {
            let bulk = bulks.iter().find(|(firsts, _)| firsts >> atom & 1 != 0).map(|bulk| &bulk.1);
            for root in Tables::roots(atom) {
                walker.walk(&tables.trie, root, bulk, |token, states, depth| {
                    if states.iter().any(|&state| ends.keeps(state, depth))
                        || token_set::contains(&tables.unfinished_mask, token)
                    {
                        token_set::insert(&mut mask, token);
                    }
                });
            }
        }
        mask
    }

    fn add_bulk(&self, firsts: Atoms, bulk: &Bulk, mask: &mut [u32]) {
        let union = |key, index: &AtomIndex, atoms| {
            self.caches.sets.get_or_make(key, || {
                let mut words = vec![0; self.tables.words];
                index.add(atoms, &mut words);
                words.into()
            })
        };
        let first = union(SetKey::First(firsts), &self.tables.by_first, firsts);
        let outside = union(SetKey::RestOutside(bulk.class), &self.tables.by_rest, !bulk.class);
        let words = first.iter().zip(&*outside).zip(self.tables.up_to(bulk.allowed));
        token_set::write(mask, words.map(|((first, outside), short)| first & !outside & short), false);
    }

    /// Caches `inside` together with the closing contents that the view accepts.
    fn store(&self, view: View, key: Place, inside: &[u32], farthest: u32) -> Found {
        let (mut ranks, mut ranks_end) = (vec![0; self.closers.ranks().div_ceil(32) as usize], 0);
        let mut found = |rank, states: &[u32], _| {
            if states.iter().any(|&state| view.automaton.accepts(state)) {
                token_set::insert(&mut ranks, rank);
                ranks_end = ranks_end.max(rank + 1);
            }
        };
        found(0, &[view.at.state], 0);
        Walker::new(view, &[]).walk(&self.closers.trie, 0, None, found);
        ranks.truncate(ranks_end.div_ceil(32) as usize);

        let longest = self.tables.longest_in(inside);
        let (inside, shared) = TokenSet::sparse(inside).map_or_else(
            || {
                let digest = SetKey::Digest(xxhash_rust::xxh3::xxh3_128(bytemuck::cast_slice(inside)));
                (Inside::Shared(digest), Some(self.caches.sets.get_or_make(digest, || inside.into())))
            },
            |set| (Inside::Own(set), None),
        );
        let state = Arc::new(StateMask { inside, ranks: ranks.into(), ranks_end, longest, farthest });
        self.caches.states.insert(key, state.clone());
        Found(state, shared)
    }
}

fn place(view: View, missing: u32, room: u32) -> Place {
    Place { automaton: view.automaton.id(), state: view.at.state, missing, room, allowance: u32::MAX }
}
