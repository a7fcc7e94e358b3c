//! What can follow a string's closing quote within one token. It is found once for a string, not at each step.

use super::fill::Fill;
use super::trie::{Node, Trie};
use super::walk::{self, Sink};
use crate::grammar::{Cost, bits};
use crate::machine::{Exits, Machine, Role, State};

/// The distinct texts that follow a closing quote in a token, as far as they can be JSON.
pub struct Tails {
    /// The values are indices into `texts`.
    pub trie: Trie,
    pub texts: Vec<Box<[u8]>>,
}

impl Tails {
    pub fn new<'t>(texts: impl Iterator<Item = &'t [u8]>) -> Self {
        let mut texts: Vec<Box<[u8]>> = texts.filter(|text| Self::can_be_json(text)).map(Into::into).collect();
        texts.sort_unstable();
        texts.dedup();
        Self { trie: Trie::new(texts.iter().map(|text| &**text).zip(0..).collect()), texts }
    }

    fn can_be_json(text: &[u8]) -> bool {
        text.trim_ascii_start().first().is_none_or(|byte| b",:]}".contains(byte))
    }

    pub fn index(&self, text: &[u8]) -> Option<u32> {
        self.trie.values(self.trie.find(text)?).first().copied()
    }

    pub fn words(&self) -> usize {
        self.texts.len().div_ceil(64)
    }
}

struct Finder<'e> {
    exits: &'e mut Exits,
    content_matters: bool,
}

impl Sink for Finder<'_> {
    #[inline]
    fn allow(&mut self, tails: &[u32]) {
        tails.iter().for_each(|&tail| bits::set(&mut self.exits.tails, tail, true));
    }

    /// The string's content is not known, so an answer that looked at the earlier strings may depend on it.
    #[inline]
    fn defers(&mut self, machine: &Machine<'_>, trie: &Trie, node: &Node) -> bool {
        let defers = self.content_matters && machine.memory.seen.consulted.take();
        if defers {
            self.exits.doubtful.extend(trie.values(node).iter().chain(trie.values_below(node)));
        }
        defers
    }
}

impl Fill<'_> {
    /// Leaves in the machine's memory the exits of the threads that have `role`, if their content is new.
    #[inline]
    pub fn find_exits(&self, machine: &mut Machine<'_>, state: &State, role: Role, allowance: Option<Cost>) {
        let known = &machine.memory.exits;
        let destinations =
            machine.threads(state).iter().filter(|thread| thread.role == role).map(|thread| thread.destination());
        let holds = match (known.allowances, allowance) {
            (Some((least, most)), Some(allowance)) => (least..=most).contains(&allowance.0),
            (known, allowance) => known.is_none() && allowance.is_none(),
        };
        if !(holds
            && known.place == Some((state.phase, state.frame))
            && destinations.eq(known.destinations.iter().copied()))
        {
            self.walk_exits(machine, state, role, allowance);
        }
    }

    fn walk_exits(&self, machine: &mut Machine<'_>, state: &State, role: Role, allowance: Option<Cost>) {
        let (mark, mut exits) = (machine.memory.mark(), std::mem::take(&mut machine.memory.exits));
        let Some(threads) = machine.filter_threads(state.threads, |_, thread| thread.role == role) else { return };
        let state = state.with_threads(threads);
        let is_accepted = machine.threads(&state).iter().all(|thread| self.accepted.covers(&state, thread));
        exits.place = is_accepted.then_some((state.phase, state.frame));
        exits.destinations.clear();
        exits.destinations.extend(machine.threads(&state).iter().map(|thread| thread.destination()));
        exits.tails.clear();
        exits.tails.resize(self.tables.tails.words(), 0);
        exits.doubtful.clear();
        exits.closers.clear();
        machine.memory.margin.set(u32::MAX);
        if let Some(closed) = machine.close_unseen_string(state) {
            machine.memory.seen.consulted.set(false);
            let mut finder = Finder { exits: &mut exits, content_matters: machine.content_matters(&state) };
            walk::from_root(&self.tables.tails.trie, machine, &closed, allowance, &mut finder);
        }
        exits.doubtful.iter().for_each(|&tail| bits::set(&mut exits.tails, tail, false));
        exits.allowances =
            allowance.map(|allowance| (allowance.0.saturating_sub(machine.memory.margin.get()), allowance.0));
        machine.memory.truncate(mark);
        machine.memory.exits = exits;
    }
}
