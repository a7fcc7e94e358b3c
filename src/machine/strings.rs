//! The steps inside strings and keys. Escapes and UTF-8 are decoded once, in front of every rule.

use super::gap::Gap;
use super::memory::decoded;
use super::seen::Shelf;
use super::{Machine, Phase, Role, State, Thread};
use crate::grammar::{Literals, Member, Span, bits};
use crate::string::{Char, Decoded, Decoder, Position};

/// The literals or declared keys that a thread can still become.
#[derive(Clone, Copy)]
pub struct Choices<'a> {
    pub literals: &'a Literals,
    pub span: Span,
    /// For keys, those that may come now.
    allowed: Option<&'a [u64]>,
}

impl Choices<'_> {
    /// The first choice in `span`.
    #[inline]
    pub fn first(&self, span: Span) -> Option<u32> {
        match self.allowed {
            Some(allowed) => bits::next(allowed, span.start, span.end),
            None => (!span.is_empty()).then_some(span.start),
        }
    }

    /// Whether there are about `count` choices or more.
    #[inline]
    pub fn has_many(&self, count: u32) -> bool {
        let words = self.span.start as usize / 64..(self.span.end as usize).div_ceil(64);
        self.span.len() >= count
            && self
                .allowed
                .is_none_or(|allowed| allowed[words].iter().map(|word| word.count_ones()).sum::<u32>() >= count)
    }

    /// The choice that is exactly the `depth` bytes so far.
    #[inline]
    pub fn exact(&self, depth: u32) -> Option<u32> {
        self.first(self.span).filter(|&first| self.literals.bytes(first).len() == depth as usize)
    }
}

impl Thread {
    #[inline]
    fn with_span(mut self, narrowed: Span) -> Self {
        if let Role::Literals { span, .. } | Role::Keys { span, .. } = &mut self.role {
            *span = narrowed;
        }
        self
    }
}

impl<'a> Machine<'a> {
    /// The literals or declared keys of a thread, and those that its text so far leaves.
    #[inline]
    pub fn literals(&self, thread: &Thread) -> Option<(&'a Literals, Span)> {
        match thread.role {
            Role::Literals { rule, span } => Some((&self.program.literals[rule as usize], span)),
            Role::Keys { rule, span, .. } => Some((&self.program.objects[rule as usize].keys, span)),
            _ => None,
        }
    }

    #[inline]
    pub fn choices(&self, thread: &Thread) -> Option<Choices<'_>> {
        let allowed = match thread.role {
            Role::Keys { rule, progress, .. } => {
                Some(self.program.objects[rule as usize].allowed(progress, &self.memory.records))
            }
            _ => None,
        };
        self.literals(thread).map(|(literals, span)| Choices { literals, span, allowed })
    }

    #[inline]
    pub(super) fn step_string(&mut self, state: &mut State, byte: u8) -> Option<()> {
        match state.decoder.step(byte) {
            Decoded::Char(c) => self.take_char(state, c),
            Decoded::Pending(decoder) => {
                (state.decoder, state.escaped) = (decoder, state.escaped || byte == b'\\');
                self.begin_char(state)
            }
            Decoded::Close => self.close_string(state, true),
            Decoded::Invalid => None,
        }
    }

    /// Takes the characters at the start of `bytes` that stand for themselves, all at once, where the string in hand
    /// is free or has only literals left. Returns the other bytes, unless these are refused.
    #[inline]
    pub(super) fn take_plain_run<'b>(&mut self, state: &mut State, bytes: &'b [u8]) -> Option<&'b [u8]> {
        if !matches!(state.phase, Phase::String | Phase::Key) || !state.decoder.is_clean() {
            return Some(bytes);
        }
        let (run, rest) = bytes.split_at(
            bytes.iter().take_while(|byte| matches!(byte, b' '..=0x7F) && !matches!(byte, b'"' | b'\\')).count(),
        );
        let has_pattern = |thread: &Thread| match thread.role {
            Role::String { rule, .. } => self.program.strings[rule as usize].automaton().is_some(),
            _ => false,
        };
        if run.len() < 2 || self.threads(state).iter().any(has_pattern) {
            return Some(bytes);
        }
        let length = run.len() as u32;
        self.memory.text.truncate(state.at as usize);
        self.memory.text.extend_from_slice(run);
        let threads = self.map_threads(state.threads, |machine, _, thread| {
            let next = match thread.role {
                Role::String { rule, at } => {
                    let free = &machine.program.strings[rule as usize];
                    let at_end = Position { count: free.count_after(at.count, length), ..at };
                    (free.room(at) >= length).then_some(Thread { role: Role::String { rule, at: at_end }, ..thread })
                }
                _ => machine.after_text(&thread, state.depth, run),
            };
            machine.memory.threads.extend(next);
        });
        state.threads = self.reuse_threads(state.threads, threads?);
        (state.at, state.depth) = (state.at + length, state.depth + length);
        Some(rest)
    }

    /// A thread of literals or declared keys after more decoded text.
    #[inline]
    fn after_text(&self, thread: &Thread, depth: u32, text: &[u8]) -> Option<Thread> {
        let choices = self.choices(thread)?;
        let span = text
            .iter()
            .zip(depth..)
            .fold(choices.span, |span, (&byte, depth)| choices.literals.narrow(span, depth, byte));
        choices.first(span).map(|_| thread.with_span(span))
    }

    /// Most characters change no thread, and then need no memory.
    #[inline]
    fn reuse_threads(&mut self, old: Span, new: Span) -> Span {
        let threads = &mut self.memory.threads;
        if threads[old.indices()] != threads[new.indices()] {
            return new;
        }
        threads.truncate(new.start as usize);
        old
    }

    #[inline]
    fn take_char(&mut self, state: &mut State, c: Char) -> Option<()> {
        let (program, mut forked) = (self.program, false);
        let mut threads = self.map_threads(state.threads, |machine, _, thread| match thread.role {
            Role::String { rule, at } => {
                let (threads, mut count) = (&mut machine.memory.threads, 0);
                program.strings[rule as usize].step(at, c, |at| {
                    threads.push(Thread { role: Role::String { rule, at }, ..thread });
                    count += 1;
                });
                forked |= count > 1
                    || program.strings[rule as usize]
                        .automaton()
                        .is_some_and(|automaton| !automaton.is_deterministic());
            }
            _ if c.needless_escape => {}
            _ => {
                let next = machine.after_text(&thread, state.depth, c.value.encode_utf8(&mut [0; 4]).as_bytes());
                machine.memory.threads.extend(next);
            }
        })?;
        if forked {
            threads = super::dedup_newest(&mut self.memory.threads, threads, |thread| match thread.role {
                Role::String { rule, at } => (thread.destination(), rule, Some(at)),
                Role::Literals { rule, .. } | Role::Keys { rule, .. } => (thread.destination(), rule, None),
                _ => Default::default(),
            });
        }
        state.threads = self.reuse_threads(state.threads, threads);
        (state.decoder, state.depth) = (Decoder::default(), state.depth + c.value.len_utf8() as u32);
        Some(())
    }

    fn begin_char(&mut self, state: &mut State) -> Option<()> {
        let threads = self.filter_threads(state.threads, |machine, thread| match thread.role {
            Role::String { rule, at } => machine.program.strings[rule as usize].admits(at, state.decoder),
            _ => machine.choices(thread).is_some_and(|choices| {
                let mut spans = state
                    .decoder
                    .candidates()
                    .map(|range| choices.literals.narrow_to_chars(choices.span, state.depth, range));
                spans.any(|span| choices.first(span).is_some())
            }),
        })?;
        state.threads = threads;
        Some(())
    }

    /// Closes the string as if its content had gone on to something that every thread accepts and that is new.
    pub fn close_unseen_string(&mut self, mut state: State) -> Option<State> {
        self.memory.text.truncate(state.at as usize);
        self.memory.text.push(b'"');
        (state.at, state.risk) = (state.at + 1, 0);
        self.close_string(&mut state, false).map(|()| state)
    }

    fn close_string(&mut self, state: &mut State, is_known: bool) -> Option<()> {
        if self.path(state) != 0 {
            let (text, mut scratch) = (std::mem::take(&mut self.memory.text), std::mem::take(&mut self.memory.bytes));
            let content = decoded(&text, &mut scratch, state);
            self.record_part(state, content);
            (self.memory.text, self.memory.bytes) = (text, scratch);
        }
        if state.phase == Phase::Key {
            return self.close_key(state, is_known);
        }
        let depth = state.depth;
        self.end_value(state, |machine, thread| match thread.role {
            Role::String { rule, at } => !is_known || machine.program.strings[rule as usize].accepts(at),
            _ => machine.choices(thread).is_some_and(|choices| choices.exact(depth).is_some()),
        })
    }

    fn close_key(&mut self, state: &mut State, is_known: bool) -> Option<()> {
        let program = self.program;
        let (mut previous, mut is_undeclared, mut has_witness) = (None, false, false);
        let mut threads = self.map_threads(state.threads, |machine, _, key| {
            let parent = machine.memory.threads[key.owner as usize];
            let (Role::Object { rule, progress, .. }, true) = (parent.role, previous != Some(key.destination())) else {
                return;
            };
            let object = &program.objects[rule as usize];
            let (member, child) = match key.role {
                Role::String { rule, at } if is_known && !program.strings[rule as usize].accepts(at) => return,
                Role::String { .. } => {
                    let memory = &mut *machine.memory;
                    let name = decoded(&memory.text, &mut memory.bytes, state);
                    if is_known
                        && (object.keys.find(name).is_some()
                            || memory.seen.contains(Shelf::Keys(state.scope), name, state.at))
                    {
                        return;
                    }
                    is_undeclared = true;
                    (if key.is_witness { Member::Witness } else { Member::Other }, key.child)
                }
                _ => match machine.choices(&key).and_then(|choices| choices.exact(state.depth)) {
                    Some(index) => (Member::Declared(index), object.values[index as usize]),
                    None => return,
                },
            };
            previous = Some(key.destination());
            has_witness |= key.is_witness;
            let progress =
                object.advance(progress, member, &program.reach.objects[rule as usize], &mut machine.memory.records);
            let role = machine.object_role(rule, progress);
            machine.memory.threads.push(Thread { role, child, ..parent });
        })?;
        if has_witness {
            threads = self.merge_equal_objects(threads);
        }
        let memory = &mut *self.memory;
        if is_undeclared {
            memory.seen.insert(Shelf::Keys(state.scope), decoded(&memory.text, &mut memory.bytes, state), state.at);
        }
        if threads.len() > 1 {
            memory.threads[threads.indices()].sort_unstable_by_key(|thread| thread.child);
        }
        (state.phase, state.gap, state.threads) = (Phase::AfterKey, Gap::after_token(program.whitespace), threads);
        Some(())
    }

    /// A key may count as a witness or not, and the two ways can meet again later.
    fn merge_equal_objects(&mut self, span: Span) -> Span {
        let (program, memory) = (self.program, &mut *self.memory);
        let key = |thread: &Thread| match thread.role {
            Role::Object { rule, progress, .. } => {
                (thread.destination(), rule, program.objects[rule as usize].record(progress, &memory.records))
            }
            _ => Default::default(),
        };
        super::dedup_newest(&mut memory.threads, span, key)
    }
}
