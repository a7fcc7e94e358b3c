//! Beginning and ending a value, and the steps inside words and numbers.

use super::gap::Gap;
use super::identity::identity;
use super::seen::Shelf;
use super::{Machine, Memory, Phase, Role, State, Thread};
use crate::grammar::{Cost, NodeId, Program, Rule, WORDS};
use crate::number::{NumberState, write_canonical};
use crate::string::Position;

impl Machine<'_> {
    pub(super) fn begin_value(&mut self, state: &mut State, byte: u8) -> Option<()> {
        let phase = match byte {
            b'"' => Phase::String,
            b'-' | b'0'..=b'9' => Phase::Number,
            b'{' => Phase::ObjectStart,
            b'[' => Phase::ArrayStart,
            _ => Phase::Word(WORDS.iter().position(|(word, _)| word.as_bytes()[0] == byte)? as u8),
        };
        // The waiting threads are sorted by child, so each node begins once, however many wait for it.
        let mut previous = None;
        let threads = self.map_threads(state.threads, |machine, index, waiting| {
            if previous.replace(waiting.child) != Some(waiting.child) {
                let after = machine.cost_after_child(index, state.threads.end);
                machine.spawn(waiting.child, phase, byte, after);
            }
        })?;
        (state.phase, state.threads, state.gap) = (phase, threads, Gap::CLOSED);
        (state.start, state.depth, state.escaped) = (state.at - 1, 0, false);
        match phase {
            Phase::String => state.start = state.at,
            Phase::Number => {}
            Phase::Word(_) => self.record_part(state, &[byte]),
            _ => {
                (state.scope, state.gap) = (state.at, Gap::after_token(self.program.whitespace));
                self.record_part(state, &[byte]);
            }
        }
        Some(())
    }

    #[inline]
    fn spawn(&mut self, owner: NodeId, phase: Phase, byte: u8, after: Cost) {
        let (program, node) = (self.program, &self.program.nodes[owner as usize]);
        if let Phase::Word(word) = phase {
            if node.words & WORDS[usize::from(word)].1 != 0 {
                self.memory.threads.push(Thread::new(owner, Role::Plain, after));
            }
            return;
        }
        for &rule in &node.rules {
            let role = match (rule, phase) {
                (Rule::String(rule), Phase::String) => Role::String { rule, at: Position::START },
                (Rule::Literals(rule), Phase::String) => {
                    Role::Literals { rule, span: program.literals[rule as usize].all() }
                }
                (Rule::Number(rule), Phase::Number) => {
                    match program.numbers[rule as usize].step(NumberState::START, &[byte]) {
                        Some(state) => Role::Number { rule, state },
                        None => continue,
                    }
                }
                (Rule::Array(rule), Phase::ArrayStart) => Role::Array { rule, state: 0, count: 0 },
                (Rule::Object(rule), Phase::ObjectStart) => {
                    let progress = program.objects[rule as usize].begin(&mut self.memory.records);
                    self.object_role(rule, progress)
                }
                _ => continue,
            };
            self.memory.threads.push(Thread::new(owner, role, after));
        }
    }

    pub(super) fn step_word(&mut self, state: &mut State, word: u8, byte: u8) -> Option<()> {
        match WORDS[usize::from(word)].0.as_bytes()[(state.at - state.start) as usize - 1..] {
            [last] if last == byte => self.end_value(state, |_, _| true),
            [next, ..] if next == byte => Some(()),
            _ => None,
        }
    }

    #[inline]
    pub(super) fn step_number(&mut self, state: &mut State) -> Option<()> {
        let threads = self.map_threads(state.threads, |machine, _, thread| {
            if let Role::Number { rule, state: number } = thread.role
                && let Some(number) = machine.program.numbers[rule as usize].step(number, machine.memory.lexeme(state))
            {
                machine.memory.threads.push(Thread { role: Role::Number { rule, state: number }, ..thread });
            }
        })?;
        state.threads = threads;
        Some(())
    }

    /// Ends the number in hand, as the next byte would if it is no part of it.
    pub fn end_number(&mut self, mut state: State) -> Option<State> {
        state.threads = self.filter_threads(state.threads, |machine, thread| {
            number_is_complete(machine.program, machine.memory, &state, thread)
        })?;
        if self.path(&state) != 0 {
            let mut canonical = std::mem::take(&mut self.memory.bytes);
            canonical.clear();
            write_canonical(self.memory.lexeme(&state), &mut canonical);
            self.record_part(&mut state, &canonical);
            self.memory.bytes = canonical;
        }
        self.end_value(&mut state, |_, _| true).map(|()| state)
    }

    /// Ends the innermost value for the threads that `accepts`, and resumes those that wait for one of their nodes.
    #[inline]
    pub(super) fn end_value(&mut self, state: &mut State, accepts: impl Fn(&Self, &Thread) -> bool) -> Option<()> {
        let frame = self.memory.frames[state.frame as usize];
        let threads = if frame.waiting.len() == 1 {
            self.threads(state).iter().any(|thread| accepts(self, thread)).then_some(frame.waiting)?
        } else {
            let mut satisfied = std::mem::take(&mut self.memory.nodes);
            satisfied.clear();
            satisfied
                .extend(self.threads(state).iter().filter(|thread| accepts(self, thread)).map(|thread| thread.owner));
            satisfied.sort_unstable();
            let threads =
                self.filter_threads(frame.waiting, |_, waiting| satisfied.binary_search(&waiting.child).is_ok());
            self.memory.nodes = satisfied;
            threads?
        };
        let gap = if frame.resume == Phase::Done { Gap::CLOSED } else { Gap::after_token(self.program.whitespace) };
        (state.phase, state.gap, state.threads, state.frame, state.scope) =
            (frame.resume, gap, threads, frame.parent, frame.scope);
        if frame.is_unique { self.end_unique_item(state, frame.start) } else { Some(()) }
    }

    fn end_unique_item(&mut self, state: &mut State, start: u32) -> Option<()> {
        let Memory { text, bytes, hashes, seen, .. } = &mut *self.memory;
        let item = identity(&text[start as usize..state.at as usize], bytes, hashes).to_le_bytes();
        if state.is_at_risk() && seen.contains(Shelf::Items(state.scope), &item, state.at) {
            state.threads = self.filter_threads(state.threads, |machine, thread| !machine.wants_unique(thread))?;
        } else {
            seen.insert(Shelf::Items(state.scope), &item, state.at);
        }
        if state.risk == state.scope {
            state.risk = 0;
        }
        Some(())
    }

    /// The path of the value in hand, or of the object whose key is in hand.
    #[inline]
    pub(super) fn path(&self, state: &State) -> u32 {
        self.memory.frames[state.frame as usize].path
    }

    /// Notes a part of an item of a unique array. An item with a part that none had in that place is no repeat.
    #[inline]
    pub(super) fn record_part(&mut self, state: &mut State, part: &[u8]) {
        let path = self.path(state);
        if path != 0 {
            if state.is_at_risk() && !self.memory.seen.contains(Shelf::Parts(path), part, state.at) {
                state.risk = 0;
            }
            self.memory.seen.insert(Shelf::Parts(path), part, state.at);
        }
    }
}

#[inline]
pub(super) fn number_is_complete(program: &Program, memory: &Memory, state: &State, thread: &Thread) -> bool {
    let Role::Number { rule, state: number } = thread.role else { return false };
    program.numbers[rule as usize].is_complete(number, memory.lexeme(state))
}
