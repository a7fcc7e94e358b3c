//! The bytes worth trying next, so that a walk over the vocabulary visits few nodes.

use super::gap::Gap;
use super::{Machine, Phase, Role, State};
use crate::grammar::{Member, Rule, Span, WORDS};
use crate::string::Position;

/// A set of bytes, which treats those beyond ASCII as one.
#[derive(Clone, Copy, Debug, Default)]
pub struct ByteSet {
    pub ascii: u128,
    pub beyond_ascii: bool,
}

impl ByteSet {
    pub const BLANKS: u128 = Self::bits(b" \t\n\r");
    const STRING: Self = Self { ascii: !0 << 0x20, beyond_ascii: true };

    pub const fn bits(mut bytes: &[u8]) -> u128 {
        let mut bits = 0;
        while let [byte, rest @ ..] = bytes {
            (bits, bytes) = (bits | 1 << *byte, rest);
        }
        bits
    }

    pub fn insert(&mut self, byte: u8) {
        match byte.is_ascii() {
            true => self.ascii |= 1 << byte,
            false => self.beyond_ascii = true,
        }
    }

    #[inline]
    pub fn contains(self, byte: u8) -> bool {
        if byte.is_ascii() { self.ascii >> byte & 1 == 1 } else { self.beyond_ascii }
    }
}

impl Machine<'_> {
    /// The candidates, and whatever else may come: whitespace, and what ends a number.
    pub fn next_bytes(&mut self, state: &State) -> ByteSet {
        let candidates = self.candidates(state);
        ByteSet { ascii: candidates.ascii | const { ByteSet::BLANKS | ByteSet::bits(b",]}") }, ..candidates }
    }

    /// Every byte that a step can take, and maybe more. Optional whitespace is left out, and so is what ends a number.
    #[inline]
    pub fn candidates(&self, state: &State) -> ByteSet {
        let first_bytes = |node: u32| self.program.nodes[node as usize].first_bytes;
        let threads = self.threads(state).iter();
        let ascii = match state.phase {
            _ if state.gap == Gap::OWED => 1 << b' ',
            Phase::String | Phase::Key => return self.string_candidates(state),
            Phase::BeforeValue => threads.fold(0, |bytes, thread| bytes | first_bytes(thread.child)),
            Phase::ArrayStart => threads.fold(1 << b']', |bytes, thread| match thread.role {
                Role::Array { rule, .. } => self.program.arrays[rule as usize].states[0]
                    .edges
                    .iter()
                    .fold(bytes, |bytes, edge| bytes | first_bytes(edge.item)),
                _ => bytes,
            }),
            Phase::Word(word) => 1 << WORDS[usize::from(word)].0.as_bytes()[(state.at - state.start) as usize],
            Phase::Number => const { ByteSet::bits(b"0123456789.eE+-") },
            Phase::ObjectStart => const { ByteSet::bits(b"\"}") },
            Phase::BeforeKey => 1 << b'"',
            Phase::AfterKey => 1 << b':',
            Phase::AfterItem => const { ByteSet::bits(b",]") },
            Phase::AfterMember => const { ByteSet::bits(b",}") },
            Phase::Done => 0,
        };
        ByteSet { ascii, beyond_ascii: false }
    }

    /// Whether a quote would begin a string or key that takes any text.
    #[inline]
    pub fn may_open_free_string(&self, state: &State) -> bool {
        let program = self.program;
        let is_free = |rule: u32| {
            program.strings[rule as usize].free_room(Position::START) == u32::MAX
                && program.strings[rule as usize].automaton().is_none()
        };
        let mut threads = self.threads(state).iter();
        match state.phase {
            _ if state.gap == Gap::OWED => false,
            Phase::BeforeValue => threads
                .flat_map(|thread| &program.nodes[thread.child as usize].rules)
                .any(|rule| matches!(*rule, Rule::String(rule) if is_free(rule))),
            Phase::BeforeKey | Phase::ObjectStart => threads.any(|thread| {
                let Role::Object { rule, progress, .. } = thread.role else { return false };
                program.objects[rule as usize]
                    .regions(progress, Member::Other, &self.memory.records)
                    .iter()
                    .any(|region| is_free(region.key))
            }),
            _ => false,
        }
    }

    fn string_candidates(&self, state: &State) -> ByteSet {
        if !state.decoder.is_clean() {
            return ByteSet { ascii: const { ByteSet::bits(b"0123456789abcdefABCDEF\"\\/nrtu") }, beyond_ascii: true };
        }
        let mut bytes = ByteSet::default();
        for thread in self.threads(state) {
            let Some(choices) = self.choices(thread) else { return ByteSet::STRING };
            let mut span = choices.span;
            while let Some(first) = choices.first(span) {
                let Some(&byte) = choices.literals.bytes(first).get(state.depth as usize) else {
                    bytes.ascii |= 1 << b'"';
                    span.start = first + 1;
                    continue;
                };
                match byte {
                    b'"' | b'\\' | ..b' ' => bytes.ascii |= 1 << b'\\',
                    b'/' | 0x7F => bytes.ascii |= 1 << b'\\' | 1 << byte,
                    0x80.. => bytes = ByteSet { ascii: bytes.ascii | 1 << b'\\', beyond_ascii: true },
                    _ => bytes.ascii |= 1 << byte,
                }
                span.start = choices.literals.run_end(Span { start: first + 1, ..span }, state.depth, byte);
            }
        }
        bytes
    }
}
