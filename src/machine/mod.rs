//! The one definition of the language: which byte may come next.
//!
//! JSON's nesting is visible in its text, so every live alternative is at the same depth and one stack is enough.
//! A [`State`] is small and refers into an append-only [`Memory`], so keeping one is all that a rollback needs.
//!
//! [`Machine::step`] keeps every thread completable by itself. What a thread cannot see alone, values already used
//! and the token budget, is left to [`Machine::is_viable`], which is asked where a token ends.

mod candidates;
mod containers;
mod expected;
pub mod gap;
mod identity;
mod known;
mod memory;
mod outlook;
mod search;
mod seen;
mod strings;
mod values;

pub use self::candidates::ByteSet;
use self::gap::Gap;
use self::memory::Frame;
pub use self::memory::{Exits, Mark, Memory, reserve_if_long};
pub use self::outlook::{CHARS_TO_DIFFER, PLENTY_OF_DIGITS};
use crate::grammar::{Cost, Costs, NodeId, Program, Progress, Span, Tariff};
use crate::number::NumberState;
use crate::string::{Decoder, Position};

/// Where in JSON's syntax the text stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    BeforeValue,
    /// Inside one of [`WORDS`](crate::grammar::WORDS).
    Word(u8),
    Number,
    String,
    ArrayStart,
    ObjectStart,
    BeforeKey,
    Key,
    AfterKey,
    AfterItem,
    AfterMember,
    Done,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct State {
    pub phase: Phase,
    pub gap: Gap,
    /// Whether the string in hand has an escape.
    escaped: bool,
    pub decoder: Decoder,
    /// The alternatives that are alive for the innermost value.
    pub threads: Span,
    /// The frame that waits for that value.
    pub frame: u32,
    /// The length of the text.
    pub at: u32,
    /// Where the innermost array or object begins, which also names it.
    scope: u32,
    /// Where the scalar or key in hand begins.
    start: u32,
    /// The decoded bytes of the string in hand.
    pub depth: u32,
    /// The scope of the outermost unique array whose present item may still repeat an earlier one, or zero.
    risk: u32,
}

impl State {
    /// Whether the value in hand may turn out to repeat an item of a unique array.
    #[inline]
    pub fn is_at_risk(&self) -> bool {
        self.risk != 0
    }

    /// The same place, with only some of its alternatives.
    #[inline]
    pub fn with_threads(&self, threads: Span) -> Self {
        Self { threads, ..*self }
    }
}

/// One alternative for a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Thread {
    /// The node that the value is for. For a key, the index of its object's thread.
    owner: u32,
    pub role: Role,
    /// The node of the child that an array or object waits for, or that a key leads to.
    pub child: NodeId,
    /// Under a budget, the cost of the output after this value.
    pub after: Cost,
    /// Whether an undeclared key counts as its object's next witness.
    is_witness: bool,
}

impl Thread {
    #[inline]
    fn new(owner: u32, role: Role, after: Cost) -> Self {
        Self { owner, role, child: 0, after, is_witness: false }
    }

    /// All that decides what follows the thread's value, given its frame.
    #[inline]
    pub fn destination(&self) -> [u32; 3] {
        [self.owner, self.child, self.is_witness.into()]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// A word, or the caller of the whole value.
    Plain,
    Number {
        rule: u32,
        state: NumberState,
    },
    String {
        rule: u32,
        at: Position,
    },
    Literals {
        rule: u32,
        span: Span,
    },
    /// The declared keys of an object.
    Keys {
        rule: u32,
        progress: Progress,
        span: Span,
    },
    Array {
        rule: u32,
        state: u32,
        count: u32,
    },
    /// Under a budget, `rest` is the cost of the members still needed.
    Object {
        rule: u32,
        progress: Progress,
        rest: Cost,
    },
}

/// A program's costs in tokens.
#[derive(Clone, Copy)]
pub struct Pricing<'a> {
    pub costs: &'a Costs,
    pub tariff: &'a dyn Tariff,
}

pub struct Machine<'a> {
    pub program: &'a Program,
    /// Set for every step of a text that has a budget.
    pub pricing: Option<Pricing<'a>>,
    pub memory: &'a mut Memory,
}

impl Machine<'_> {
    /// The state before a value that begins at byte `at` of the text, and is followed by output costing `after`.
    pub fn start(&mut self, at: u32, gap: Gap, after: Cost) -> State {
        let first = self.memory.threads.len() as u32;
        self.memory.threads.push(Thread { child: self.program.root, ..Thread::new(0, Role::Plain, after) });
        let threads = Span { start: first, end: first + 1 };
        self.memory.frames.push(Frame {
            resume: Phase::Done,
            is_unique: false,
            parent: 0,
            waiting: threads,
            scope: 0,
            start: at,
            path: 0,
        });
        let frame = self.memory.frames.len() as u32 - 1;
        State {
            phase: Phase::BeforeValue,
            gap,
            escaped: false,
            decoder: Decoder::default(),
            threads,
            frame,
            at,
            scope: 0,
            start: at,
            depth: 0,
            risk: 0,
        }
    }

    /// The state after one byte. Memory may grow even if the byte is refused.
    #[inline]
    pub fn step(&mut self, mut state: State, byte: u8) -> Option<State> {
        self.advance(&mut state, byte).map(|()| state)
    }

    /// Takes one byte in place. If the byte is refused, `state` is of no further use.
    pub fn advance(&mut self, state: &mut State, byte: u8) -> Option<()> {
        self.memory.text.truncate(state.at as usize);
        self.memory.text.push(byte);
        if state.phase == Phase::Number && !matches!(byte, b'0'..=b'9' | b'.' | b'e' | b'E' | b'+' | b'-') {
            *state = self.end_number(*state)?;
        }
        state.at += 1;
        match (state.phase, byte) {
            (Phase::String | Phase::Key, _) => self.step_string(state, byte),
            (Phase::Number, _) => self.step_number(state),
            (Phase::Word(word), _) => self.step_word(state, word, byte),
            (_, b' ' | b'\t' | b'\n' | b'\r') => state.gap.step(byte).map(|gap| state.gap = gap),
            _ if state.gap == Gap::OWED => None,
            (Phase::BeforeValue, _) => self.begin_value(state, byte),
            (Phase::ArrayStart | Phase::AfterItem, b']') => self.close_array(state),
            (Phase::ArrayStart, _) => self.next_item(state, state.at - 1).and_then(|()| self.begin_value(state, byte)),
            (Phase::AfterItem, b',') => self.next_item(state, state.at),
            (Phase::ObjectStart | Phase::AfterMember, b'}') => self.close_object(state),
            (Phase::ObjectStart | Phase::BeforeKey, b'"') => self.begin_key(state),
            (Phase::AfterKey, b':') => {
                self.after_colon(state);
                Some(())
            }
            (Phase::AfterMember, b',') => self.next_member(state),
            _ => None,
        }
    }

    /// Takes each of `bytes`.
    #[inline]
    pub fn run(&mut self, mut state: State, bytes: &[u8]) -> Option<State> {
        let rest = self.take_plain_run(&mut state, bytes)?;
        rest.iter().try_for_each(|&byte| self.advance(&mut state, byte)).map(|()| state)
    }

    /// Whether the text is a whole value.
    pub fn is_complete(program: &Program, memory: &Memory, state: &State) -> bool {
        match state.phase {
            Phase::Number if memory.frames[state.frame as usize].resume == Phase::Done => memory.threads
                [state.threads.indices()]
            .iter()
            .any(|thread| values::number_is_complete(program, memory, state, thread)),
            phase => phase == Phase::Done,
        }
    }

    #[inline]
    pub fn threads(&self, state: &State) -> &[Thread] {
        &self.memory.threads[state.threads.indices()]
    }

    /// The threads that `advance` pushes for those of `span`, if there are any.
    #[inline]
    fn map_threads(&mut self, span: Span, mut advance: impl FnMut(&mut Self, u32, Thread)) -> Option<Span> {
        let start = self.memory.threads.len() as u32;
        for index in span.start..span.end {
            advance(self, index, self.memory.threads[index as usize]);
        }
        Some(Span { start, end: self.memory.threads.len() as u32 }).filter(|span| !span.is_empty())
    }

    /// The threads of `span` that pass `keep`, if there are any.
    #[inline]
    pub fn filter_threads(&mut self, span: Span, keep: impl Fn(&Self, &Thread) -> bool) -> Option<Span> {
        if span.len() == 1 {
            return keep(self, &self.memory.threads[span.start as usize]).then_some(span);
        }
        self.map_threads(span, |machine, _, thread| {
            if keep(machine, &thread) {
                machine.memory.threads.push(thread);
            }
        })
    }
}

/// Sorts `span`, the newest of `threads`, by `key`, and keeps one for each key.
fn dedup_newest<K: Ord>(threads: &mut Vec<Thread>, span: Span, key: impl Fn(&Thread) -> K) -> Span {
    threads[span.indices()].sort_unstable_by_key(&key);
    let mut end = span.start as usize + 1;
    for index in span.indices().skip(1) {
        if key(&threads[index]) != key(&threads[end - 1]) {
            threads[end] = threads[index];
            end += 1;
        }
    }
    threads.truncate(end);
    Span { end: end as u32, ..span }
}
