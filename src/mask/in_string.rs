//! The mask between two characters of a string or key.
//!
//! Tokens that stay inside come from the string tables. Tokens that close the string are taken by what follows their
//! quote, as if their content made a new string. The few that would make a known one are then checked one by one.

use super::exits::Tails;
use super::fill::Fill;
use super::strings::{Closers, StringMasks, token_set};
use super::trie::Node;
use super::walk::Walk;
use super::{CHARS_TO_DIFFER, set_bit};
use crate::grammar::{Cost, bits};
use crate::machine::gap::Gap;
use crate::machine::{ByteSet, Machine, Memory, Phase, Role, State};
use crate::string::{Position, StringRule};
use crate::vocab::{TokenId, Vocabulary};

/// A free string's tokens together with the closers of some tails, ready to be copied.
struct Base {
    mask: Box<[u32]>,
    tails: Vec<u64>,
}

pub struct FreeStrings {
    /// Most closers have only a gap after their quote, or a comma and a gap. The base with both comes first.
    bases: [Base; 2],
    /// For each of the [`Tails`], its index among those of the string tables, if it is one of them.
    closer_tails: Vec<Option<u32>>,
    /// For each of the [`Tails`], its closers, and those of them that begin with the quote.
    closers: Vec<Box<[TokenId]>>,
    bare_closers: Vec<Box<[TokenId]>>,
    /// The bytes that can begin the content before a closing quote.
    content_starts: ByteSet,
}

impl FreeStrings {
    pub fn new(vocabulary: &Vocabulary, strings: &StringMasks, tails: &Tails) -> Self {
        let closer_tails: Vec<_> =
            tails.texts.iter().map(|text| strings.tails().binary_search(text).ok().map(|index| index as u32)).collect();
        let is_gap = |text: &[u8]| text.iter().try_fold(Gap::FLEXIBLE, |gap, &byte| gap.step(byte)).is_some();
        let bases = [true, false].map(|with_comma| {
            let mut base = Base { mask: vec![0; vocabulary.mask_words()].into(), tails: vec![0; tails.words()] };
            let closers = strings.fill(&StringRule::free(), Position::START, &mut base.mask, true);
            for ((index, text), tail) in (0..).zip(&tails.texts).zip(&closer_tails) {
                if let Some(tail) =
                    tail.filter(|_| is_gap(text) || with_comma && text.strip_prefix(b",").is_some_and(is_gap))
                {
                    bits::set(&mut base.tails, index, true);
                    closers.allow(tail, &mut base.mask);
                }
            }
            base
        });
        let mut content_starts = ByteSet::default();
        strings
            .closer_contents()
            .iter()
            .filter_map(|(content, _)| content.first())
            .for_each(|&byte| content_starts.insert(byte));
        let any = strings.closers(&StringRule::free(), Position::START);
        let closers: Vec<Box<[_]>> =
            closer_tails.iter().map(|tail| tail.iter().flat_map(|&tail| any.tokens(tail)).collect()).collect();
        let is_bare = |token: &TokenId| vocabulary.token_bytes(*token).starts_with(b"\"");
        let bare_closers = closers.iter().map(|tokens| tokens.iter().copied().filter(is_bare).collect()).collect();
        Self { bases, closer_tails, closers, bare_closers, content_starts }
    }

    pub fn memory_bytes(&self) -> usize {
        2 * size_of_val(&*self.bases[0].mask) + size_of_val(&*self.closer_tails)
    }
}

/// Calls `visit` once for each string rule and position among the threads, with the least cost after such a thread.
/// It stops at the first false, and returns whether there was none.
#[inline]
pub fn for_each_rule<'m>(
    machine: &mut Machine<'m>,
    state: &State,
    mut visit: impl FnMut(&mut Machine<'m>, Role, Cost) -> bool,
) -> bool {
    (0..state.threads.len() as usize).all(|index| {
        let (earlier, rest) = machine.threads(state).split_at(index);
        let role = rest[0].role;
        if !matches!(role, Role::String { .. }) || earlier.iter().any(|thread| thread.role == role) {
            return true;
        }
        let after =
            rest.iter().filter(|thread| thread.role == role).map(|thread| thread.after).min().unwrap_or_default();
        visit(machine, role, after)
    })
}

impl Fill<'_> {
    pub fn in_string(&mut self, machine: &mut Machine<'_>, state: &State, allowance: Option<Cost>) {
        let tables = self.tables;
        machine.memory.doubtful.clear();
        let may_be_known = state.phase == Phase::Key || state.is_at_risk();
        let is_known = may_be_known && self.doubt_closers_of_known_strings(machine, state);

        let (mut is_settled, mut is_blank) = (true, true);
        for_each_rule(machine, state, |machine, role, after| {
            let Role::String { rule, at } = role else { return true };
            let rule = &machine.program.strings[rule as usize];
            let spare = allowance.map_or(Some(u32::MAX), |allowance| allowance.0.checked_sub((after + Cost::ONE).0));
            let has_room = rule.free_room(at) >= tables.longest_token + CHARS_TO_DIFFER;
            let needed = rule.missing(at).saturating_add(tables.strings.most_missing_bytes());
            let is_free = has_room && rule.automaton().is_none();
            is_settled &= match allowance {
                None => has_room || rule.is_endless(),
                Some(_) => is_free && spare >= Some(needed.saturating_add(CHARS_TO_DIFFER)),
            };
            let overwrite = std::mem::take(&mut is_blank);
            let has_base = overwrite && is_free && rule.missing(at) == 0 && spare >= Some(needed);
            if has_base && self.write_from_base(machine, state, role, allowance, is_known) {
                return true;
            }
            let mut closers = match spare {
                Some(spare) => tables.strings.fill_within(rule, at, spare, self.mask, overwrite),
                None => {
                    if overwrite {
                        self.mask.fill(0);
                    }
                    tables.strings.closers(rule, at)
                }
            };
            if is_known {
                closers.leave_out_empty_content();
            }
            if !closers.is_empty() {
                self.find_exits(machine, state, role, allowance);
                self.add_closers(machine, &closers);
            }
            true
        });

        self.add_exact_tokens(machine, state, allowance, is_known);
        if may_be_known && !is_settled && machine.any_may_repeat(state) {
            self.recheck_known_prefixes(tables.tokens.trie.root(), machine, state, allowance);
        }
        for index in 0..machine.memory.doubtful.len() {
            let token = machine.memory.doubtful[index];
            set_bit(self.mask, token, tables.allows(machine, state, allowance, token));
        }
    }

    /// Notes the closers whose content would make a known string. Returns whether the text so far already is one.
    fn doubt_closers_of_known_strings(&self, machine: &mut Machine<'_>, state: &State) -> bool {
        let (mut doubtful, mut is_known) = (std::mem::take(&mut machine.memory.doubtful), false);
        let contents = self.tables.strings.closer_contents();
        machine.known_rests(state, self.tables.free_strings.content_starts, |rest| {
            if rest.is_empty() {
                is_known = true;
            } else if let Ok(index) = contents.binary_search_by(|(content, _)| content.iter().cmp(rest)) {
                doubtful.extend(&contents[index].1);
            }
        });
        machine.memory.doubtful = doubtful;
        is_known
    }

    /// Writes the mask of a free string from the first base whose tails can all follow. Returns whether there is one.
    #[inline]
    fn write_from_base(
        &mut self,
        machine: &mut Machine<'_>,
        state: &State,
        role: Role,
        allowance: Option<Cost>,
        is_known: bool,
    ) -> bool {
        self.find_exits(machine, state, role, allowance);
        let (free, Memory { exits, doubtful, .. }) = (&self.tables.free_strings, &mut *machine.memory);
        let all_follow = |base: &&Base| base.tails.iter().zip(&exits.tails).all(|(base, live)| base & !live == 0);
        let Some(base) = free.bases.iter().find(all_follow) else { return false };
        self.mask.copy_from_slice(&base.mask);
        if exits.closers.is_empty() {
            let others = exits.tails.iter().zip(&base.tails).map(|(live, base)| live & !base);
            bits::members(others).for_each(|tail| exits.closers.extend_from_slice(&free.closers[tail as usize]));
        }
        exits.closers.iter().for_each(|&token| token_set::insert(self.mask, token));
        if is_known {
            let bare = bits::members(exits.tails.iter().copied()).flat_map(|tail| &free.bare_closers[tail as usize]);
            bare.for_each(|&token| token_set::remove(self.mask, token));
        }
        exits.doubtful.iter().for_each(|&tail| doubtful.extend_from_slice(&free.closers[tail as usize]));
        true
    }

    /// Adds the closers with a tail among the exits just found.
    #[inline]
    fn add_closers(&mut self, machine: &mut Machine<'_>, closers: &Closers<'_>) {
        let (free, Memory { exits, doubtful, .. }) = (&self.tables.free_strings, &mut *machine.memory);
        for tail in bits::members(exits.tails.iter().copied()).filter_map(|tail| free.closer_tails[tail as usize]) {
            closers.allow(tail, self.mask);
        }
        exits.doubtful.iter().for_each(|&tail| doubtful.extend_from_slice(&free.closers[tail as usize]));
    }

    /// Adds the tokens of literals and declared keys, and those that close the string at once if it `is_known`.
    #[inline]
    fn add_exact_tokens(&mut self, machine: &mut Machine<'_>, state: &State, allowance: Option<Cost>, is_known: bool) {
        let trie = &self.tables.tokens.trie;
        let mut walk = Walk { trie, machine, allowance, sink: self };
        let mut only = |has_rule: bool| {
            let threads = walk
                .machine
                .filter_threads(state.threads, |_, thread| matches!(thread.role, Role::String { .. }) == has_rule);
            threads.map(|threads| state.with_threads(threads))
        };
        let (with_choices, with_rule) = (only(false), if is_known { only(true) } else { None });
        if let Some(state) = with_choices {
            walk.visit(trie.root(), &state, true);
        }
        if let Some((state, quote)) = with_rule.zip(trie.child(trie.root(), b'"')) {
            walk.enter(quote, &state);
        }
    }

    /// Decides again each token that stays inside the string and keeps it on the way to a known one.
    fn recheck_known_prefixes(
        &mut self,
        node: &Node,
        machine: &mut Machine<'_>,
        state: &State,
        allowance: Option<Cost>,
    ) {
        let trie = &self.tables.tokens.trie;
        let mut next_bytes =
            if state.decoder.is_clean() { machine.known_next_bytes(state) } else { machine.candidates(state) };
        if state.decoder.is_clean() {
            next_bytes.ascii = next_bytes.ascii & !(1 << b'"') | 1 << b'\\';
        }
        for child in trie.children(node).iter().filter(|child| next_bytes.contains(child.byte)) {
            let mark = machine.memory.mark();
            if let Some(next) = machine.step(*state, child.byte).filter(|next| machine.any_may_repeat(next)) {
                let is_viable = child.has_values() && machine.is_viable(&next, allowance);
                trie.values(child).iter().for_each(|&token| set_bit(self.mask, token, is_viable));
                if !child.is_leaf() {
                    child.with_stack(|| self.recheck_known_prefixes(child, machine, &next, allowance));
                }
            }
            machine.memory.truncate(mark);
        }
    }
}
