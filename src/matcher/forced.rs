//! The text that must come next, which a server can feed to the model without sampling.

use super::Matcher;
use crate::machine::{Machine, State};
use crate::vocab::TokenId;

/// At most this much forced text is given at once. The rest follows when it has been accepted.
const MAX_FORCED_BYTES: usize = 4096;

impl Matcher {
    /// The bytes that every valid continuation begins with.
    pub fn forced_bytes(&mut self) -> Vec<u8> {
        let (mut state, mark) = (self.state, self.memory.mark());
        let mut forced = Vec::new();
        let (_, mut machine, _) = self.machine();
        while forced.len() < MAX_FORCED_BYTES
            && let Some(byte) = only_next_byte(&mut machine, state)
            && let Some(next) = machine.step(state, byte)
        {
            forced.push(byte);
            state = next;
        }
        self.memory.truncate(mark);
        forced
    }

    /// The forced bytes as the model's tokenizer would split them, without a tail that could merge with what follows.
    pub fn forced_tokens(&mut self) -> Vec<TokenId> {
        let forced = self.forced_bytes();
        if forced.is_empty() {
            return Vec::new();
        }
        let (state, mark) = (self.state, self.memory.mark());
        let (tables, mut machine, _) = self.machine();
        let vocabulary = &tables.vocabulary;
        // The first place where an allowed token could begin and run past the forced text.
        let open_from = machine.run(state, &forced).and_then(|end| {
            (forced.len().saturating_sub(tables.longest_token())..forced.len()).find(|&start| {
                tables.longer_tokens(&forced[start..]).iter().any(|&token| {
                    let mark = machine.memory.mark();
                    let goes_on = machine
                        .run(end, &vocabulary.token_bytes(token)[forced.len() - start..])
                        .is_some_and(|next| machine.is_viable(&next, None));
                    machine.memory.truncate(mark);
                    goes_on
                })
            })
        });
        let mut tokens = vocabulary.encode(&forced);
        let mut length = 0;
        tokens.retain(|&token| {
            length += vocabulary.token_bytes(token).len();
            length <= open_from.unwrap_or(forced.len())
        });
        self.memory.truncate(mark);
        // A budget or a stop token may rule out the tokenizer's own split.
        let accepted = self.validate_tokens(&tokens).unwrap_or(0);
        tokens.truncate(accepted);
        tokens
    }
}

fn only_next_byte(machine: &mut Machine<'_>, state: State) -> Option<u8> {
    if Machine::is_complete(machine.program, machine.memory, &state) {
        return None;
    }
    let candidates = machine.candidates(&state);
    let worth_trying = |&byte: &u8| candidates.contains(byte) || b" \t\n\r,]}".contains(&byte);
    let mut taken = (0..=u8::MAX).filter(worth_trying).filter(|&byte| {
        let mark = machine.memory.mark();
        let is_taken = machine.step(state, byte).is_some_and(|next| machine.is_viable(&next, None));
        machine.memory.truncate(mark);
        is_taken
    });
    taken.next().filter(|_| taken.next().is_none())
}
