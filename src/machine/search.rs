//! Looks for a way to finish that repeats no key and no unique item.
//!
//! It goes a byte at a time, and stops as soon as the text differs from everything before it. Only bytes that every
//! usable vocabulary has as tokens are tried, so a way that is found can be written. The order is fixed, so the search
//! from one step further on is part of this one, and finds the same way.

use super::outlook::Outlook;
use super::values::number_is_complete;
use super::{Machine, Phase, State};
use crate::grammar::Cost;
use crate::schema::with_stack;

/// After this many steps a search gives up, and the token that needed it is not offered.
const MAX_STEPS: u32 = 200_000;

/// Outside strings: closers, then scalars, then openers, so that short ways come first.
const SYNTAX: &[u8] = b"]}:,\"0123456789-tfnrueals.[{ ";

/// In a number that cannot end yet, an exponent is the shortest way on if it is one at all.
const INCOMPLETE_NUMBER: &[u8] = b"e-0123456789.";

struct Search {
    /// The length of the text when the search began.
    origin: u32,
    steps_left: u32,
}

impl Machine<'_> {
    pub(super) fn search(&mut self, state: State, allowance: Option<Cost>) -> bool {
        self.explore(state, allowance, &mut Search { origin: state.at, steps_left: MAX_STEPS })
    }

    fn explore(&mut self, state: State, allowance: Option<Cost>, search: &mut Search) -> bool {
        // A zero that the search put at the end of a fraction makes no new value.
        if state.phase == Phase::Number && !(state.at > search.origin && ends_in_padding(self.memory.lexeme(&state))) {
            let mark = self.memory.mark();
            let found = self.end_number(state).is_some_and(|ended| self.can_finish(ended, allowance, search));
            self.memory.truncate(mark);
            if found {
                return true;
            }
        }
        if allowance == Some(Cost::ZERO) {
            return false;
        }
        let allowance = allowance.map(|allowance| allowance.without(Cost::ONE));
        let candidates = self.candidates(&state);
        let in_string = matches!(state.phase, Phase::String | Phase::Key);
        let content = (b'a'..=b'~').chain(b' '..b'a').chain((0x80..0xC0).take_while(|_| !state.decoder.is_clean()));
        let is_incomplete = state.phase == Phase::Number
            && !self.threads(&state).iter().any(|thread| number_is_complete(self.program, self.memory, &state, thread));
        let syntax = if is_incomplete { INCOMPLETE_NUMBER } else { SYNTAX };
        let bytes = content.take_while(|_| in_string).chain(syntax.iter().copied().take_while(|_| !in_string));
        for byte in bytes.filter(|&byte| candidates.contains(byte)) {
            let Some(steps_left) = search.steps_left.checked_sub(1) else { return false };
            search.steps_left = steps_left;
            let mark = self.memory.mark();
            let next = self
                .step(state, byte)
                .filter(|_| !in_string || !is_roundabout(&self.memory.text[search.origin as usize..]));
            let found = next.is_some_and(|next| self.can_finish(next, allowance, search));
            self.memory.truncate(mark);
            if found {
                return true;
            }
        }
        false
    }

    fn can_finish(&mut self, state: State, allowance: Option<Cost>, search: &mut Search) -> bool {
        match self.outlook(&state, allowance) {
            Outlook::Open => with_stack(|| self.explore(state, allowance, search)),
            outlook => outlook == Outlook::Certain,
        }
    }
}

fn ends_in_padding(number: &[u8]) -> bool {
    number.ends_with(b"0") && number.contains(&b'.') && !number.iter().any(|byte| byte.eq_ignore_ascii_case(&b'e'))
}

/// Whether `text` ends in an escape that spells what a shorter or lower-case one does.
fn is_roundabout(text: &[u8]) -> bool {
    let is_escape = |length: usize| {
        text[..text.len() - length + 1].iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 1
    };
    match text {
        [.., b'\\', b'/'] => is_escape(2),
        [.., b'\\', b'u', b'0', b'0', b'2'..=b'6'] => is_escape(5),
        [.., b'\\', b'u', b'0', b'0', b'0', b'8' | b'9' | b'a' | b'c' | b'd'] => is_escape(6),
        [.., b'A'..=b'F'] => (3..=6)
            .any(|length| text.len() >= length && text[text.len() - length..].starts_with(b"\\u") && is_escape(length)),
        _ => false,
    }
}
