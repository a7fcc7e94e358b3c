//! The mask between two characters of a string or key.
//!
//! Tokens that stay inside come from the string tables. Tokens that close the string are taken by what follows their
//! quote, as if their content made a new string. The few that would make a known one are then checked one by one.

use super::trie::{Node, Trie};
use super::walk::{self, Sink, Tokens};
use super::{Tables, set_bit};
use crate::grammar::Cost;
use crate::machine::{Machine, Phase, Role, State, Thread};
use crate::mask::strings::Closers;

/// In this many free characters, a string can be made to differ from all known ones and still be closed by a token of its own.
pub const CHARS_TO_DIFFER: u32 = 6;

/// The most bytes that a begun character can lack.
const LONGEST_ESCAPE: u32 = 11;

/// Sets the tokens of each tail that is found.
struct Tails<'t> {
    closers: &'t Closers<'t>,
    mask: &'t mut [u32],
    /// Where the content matters, the tails whose fate was found to depend on it.
    deferred: Option<&'t mut Vec<u32>>,
}

impl Sink for Tails<'_> {
    #[inline]
    fn allow(&mut self, tails: &[u32]) {
        tails.iter().for_each(|&tail| self.closers.allow(tail, self.mask));
    }

    #[inline]
    fn defers(&mut self, machine: &Machine<'_>, trie: &Trie, node: &Node) -> bool {
        let Some(deferred) = self.deferred.as_mut().filter(|_| machine.memory.seen.consulted.take()) else {
            return false;
        };
        deferred.extend(trie.values(node).iter().chain(trie.values_below(node)));
        true
    }
}

impl Tables {
    pub(super) fn fill_in_string(
        &self,
        machine: &mut Machine<'_>,
        state: &State,
        allowance: Option<Cost>,
        mask: &mut [u32],
    ) {
        let is_free = |thread: &Thread| matches!(thread.role, Role::String { .. });
        if !machine.threads(state).iter().any(is_free) {
            mask.fill(0);
            return walk::from_root(&self.tokens, machine, state, allowance, &mut Tokens(mask));
        }
        let mut doubtful = std::mem::take(&mut machine.memory.doubtful);
        doubtful.clear();
        let (mut may_repeat, mut is_known) = (false, false);
        if state.phase == Phase::Key || state.is_at_risk() {
            let contents = self.strings.closer_contents();
            may_repeat = machine.any_may_repeat(state);
            machine.known_rests(
                state,
                |byte| self.content_starts[usize::from(byte)],
                |rest| {
                    is_known |= rest.is_empty();
                    if let Some(index) = contents
                        .binary_search_by(|(content, _)| (**content).cmp(rest))
                        .ok()
                        .filter(|_| !rest.is_empty())
                    {
                        doubtful.extend(&contents[index].1);
                    }
                },
            );
        }

        let mut is_settled = true;
        let mut overwrite = true;
        for index in 0..state.threads.len() as usize {
            let threads = machine.threads(state);
            let role = threads[index].role;
            let Role::String { rule, at } = role else { continue };
            if threads[..index].iter().any(|earlier| earlier.role == role) {
                continue;
            }
            let rule = &machine.program.strings[rule as usize];
            let after = threads[index..]
                .iter()
                .filter(|thread| thread.role == role)
                .map(|thread| thread.after)
                .min()
                .unwrap_or_default();
            let spare = allowance.map(|allowance| allowance.0.checked_sub((after + Cost::ONE).0));
            let has_room = rule.free_room(at) >= self.longest_token + CHARS_TO_DIFFER;
            is_settled &= match spare {
                None => has_room || rule.is_endless(),
                Some(spare) => {
                    has_room && spare >= Some(rule.missing(at).saturating_add(LONGEST_ESCAPE + CHARS_TO_DIFFER))
                }
            };
            let mut closers = match spare {
                Some(None) => {
                    mask[..if overwrite { self.vocabulary.mask_words() } else { 0 }].fill(0);
                    self.strings.closers(rule, at)
                }
                Some(Some(spare)) => self.strings.fill_within(rule, at, spare, mask, overwrite),
                None => self.strings.fill(rule, at, mask, overwrite),
            };
            overwrite = false;
            if is_known {
                closers.leave_out_empty_content();
            }
            if !closers.is_empty() {
                self.add_closers(machine, state, role, allowance, &closers, mask, &mut doubtful);
            }
        }

        if let Some(threads) = machine.filter_threads(state.threads, |_, thread| !is_free(thread)) {
            walk::from_root(&self.tokens, machine, &state.with_threads(threads), allowance, &mut Tokens(mask));
        }
        if is_known
            && let Some(threads) = machine.filter_threads(state.threads, |_, thread| is_free(thread))
            && let Some(quote) = self.tokens.child(self.tokens.root(), b'"')
        {
            walk::from_child(&self.tokens, quote, machine, &state.with_threads(threads), allowance, &mut Tokens(mask));
        }
        if may_repeat && !is_settled {
            self.recheck_known_prefixes(self.tokens.root(), machine, state, allowance, mask);
        }
        for &token in &doubtful {
            set_bit(mask, token, self.allows(machine, state, allowance, token));
        }
        machine.memory.doubtful = doubtful;
    }

    /// Adds the closers for the threads that have `role`. Those whose content bears on their tail become `doubtful`.
    #[expect(clippy::too_many_arguments)]
    fn add_closers(
        &self,
        machine: &mut Machine<'_>,
        state: &State,
        role: Role,
        allowance: Option<Cost>,
        closers: &Closers<'_>,
        mask: &mut [u32],
        doubtful: &mut Vec<u32>,
    ) {
        let (mark, first_deferred) = (machine.memory.mark(), doubtful.len());
        let threads = machine.filter_threads(state.threads, |_, thread| thread.role == role);
        if let Some(closed) = threads.and_then(|threads| machine.close_unseen_string(state.with_threads(threads))) {
            machine.memory.seen.consulted.set(false);
            let deferred = machine.content_matters(state).then_some(&mut *doubtful);
            walk::from_root(&self.tails, machine, &closed, allowance, &mut Tails { closers, mask, deferred });
        }
        machine.memory.truncate(mark);
        let end = doubtful.len();
        for index in first_deferred..end {
            doubtful.extend(closers.tokens(doubtful[index]));
        }
        doubtful.drain(first_deferred..end);
    }

    /// Decides again each token that stays inside the string and keeps it on the way to a known one.
    fn recheck_known_prefixes(
        &self,
        node: &Node,
        machine: &mut Machine<'_>,
        state: &State,
        allowance: Option<Cost>,
        mask: &mut [u32],
    ) {
        for child in self.tokens.children(node).iter().filter(|child| child.byte != b'"' || !state.decoder.is_clean()) {
            let mark = machine.memory.mark();
            if let Some(next) = machine.step(*state, child.byte).filter(|next| machine.any_may_repeat(next)) {
                let is_viable = child.has_values() && machine.is_viable(&next, allowance);
                self.tokens.values(child).iter().for_each(|&token| set_bit(mask, token, is_viable));
                self.recheck_known_prefixes(child, machine, &next, allowance, mask);
            }
            machine.memory.truncate(mark);
        }
    }
}
