//! The known strings that the one in hand must not become: declared keys, earlier keys, and parts of earlier items.

use super::memory::decoded;
use super::seen::Shelf;
use super::{ByteSet, Machine, Phase, Role, State, Thread};
use crate::grammar::{Literals, Program};

impl Machine<'_> {
    /// Whether the content of the string in hand bears on what may follow it.
    pub fn content_matters(&self, state: &State) -> bool {
        state.phase == Phase::Key || self.path(state) != 0
    }

    /// The sets of earlier strings that the string in hand must be compared with.
    fn shelves(&self, state: &State) -> impl Iterator<Item = Shelf> + use<> {
        let keys = (state.phase == Phase::Key).then_some(Shelf::Keys(state.scope));
        keys.into_iter().chain(state.is_at_risk().then(|| Shelf::Parts(self.path(state))))
    }

    /// The declared keys that an undeclared key's thread must not become.
    fn declared_keys<'p>(
        program: &'p Program,
        threads: &[Thread],
        state: &State,
        thread: &Thread,
    ) -> Option<&'p Literals> {
        match (state.phase, thread.role) {
            (Phase::Key, Role::String { .. }) => match threads[thread.owner as usize].role {
                Role::Object { rule, .. } => Some(&program.objects[rule as usize].keys),
                _ => None,
            },
            _ => None,
        }
    }

    /// Whether the string in hand may still become a known one: a declared or earlier key, or a part of an earlier item.
    pub(super) fn may_repeat(&mut self, state: &State, thread: &Thread) -> bool {
        let mut shelves = self.shelves(state);
        let memory = &mut *self.memory;
        let declared = Self::declared_keys(self.program, &memory.threads, state, thread);
        let prefix = decoded(&memory.text, &mut memory.bytes, state);
        declared.is_some_and(|keys| !keys.with_prefix(prefix).is_empty())
            || shelves.any(|shelf| memory.seen.with_prefix(shelf, prefix, state.at + 1).next().is_some())
    }

    /// Whether any thread [may repeat](Self::may_repeat) a known string.
    pub fn any_may_repeat(&mut self, state: &State) -> bool {
        state.threads.indices().any(|index| {
            let thread = self.memory.threads[index];
            matches!(thread.role, Role::String { .. }) && self.may_repeat(state, &thread)
        })
    }

    /// The bytes with which known strings go on from the one in hand.
    pub fn known_next_bytes(&mut self, state: &State) -> ByteSet {
        let found = std::cell::Cell::new(ByteSet::default());
        let note = |byte: u8| {
            let mut bytes = found.get();
            bytes.insert(byte);
            found.set(bytes);
            false
        };
        self.visit_known(state, !0, note, |_| {});
        found.get()
    }

    /// Calls `visit` with what each known string adds to the one in hand, where that is nothing or begins with
    /// a byte that is `wanted`.
    pub fn known_rests(&mut self, state: &State, wanted: ByteSet, visit: impl FnMut(&[u8])) {
        self.visit_known(state, wanted.ascii, |byte| wanted.contains(byte), visit);
    }

    /// `ascii` holds at least the ASCII bytes that `wanted` must be asked about.
    fn visit_known(&mut self, state: &State, ascii: u128, wanted: impl Fn(u8) -> bool, mut visit: impl FnMut(&[u8])) {
        let shelves = self.shelves(state);
        let memory = &mut *self.memory;
        let prefix = decoded(&memory.text, &mut memory.bytes, state);
        let threads = &memory.threads[state.threads.indices()];
        for keys in
            threads.iter().filter_map(|thread| Self::declared_keys(self.program, &memory.threads, state, thread))
        {
            if prefix.is_empty() && !keys.may_start_with(ascii) {
                continue;
            }
            let mut span = keys.with_prefix(prefix);
            while !span.is_empty() {
                let rest = &keys.bytes(span.start)[prefix.len()..];
                span.start = match rest.first() {
                    Some(&byte) if !wanted(byte) => keys.run_end(span, state.depth, byte),
                    _ => {
                        visit(rest);
                        span.start + 1
                    }
                };
            }
        }
        for shelf in shelves {
            memory.seen.rests(shelf, prefix, &wanted, &mut visit);
        }
    }
}
