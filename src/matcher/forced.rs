//! The text that must come next, which a server can feed to the model without sampling.

use super::Matcher;
use super::engine::Engine;
use crate::vocab::{TokenId, Vocabulary};

/// At most this much forced text is given at once. The rest follows when it has been accepted.
const MAX_FORCED_BYTES: usize = 4096;

impl Matcher {
    /// The bytes that every valid continuation begins with.
    pub fn forced_bytes(&mut self) -> Vec<u8> {
        self.with_forced(|_, forced| forced)
    }

    /// The forced bytes as the model's tokenizer would split them, without a tail that could merge with what follows.
    pub fn forced_tokens(&mut self) -> Vec<TokenId> {
        let grammar = self.grammar.clone();
        let (tables, named) = (&grammar.0.tables, grammar.0.named_tokens());
        let vocabulary = &tables.vocabulary;
        let mut tokens = self.with_forced(|engine, forced| {
            let (mut tokens, forced) = through_named(vocabulary, named, &forced);
            // The first place where an allowed token could begin and run past the forced text.
            let longest = named.iter().map(|(_, text)| text.len()).fold(tables.longest_token(), usize::max);
            let open_from = (forced.len().saturating_sub(longest)..forced.len()).find(|&start| {
                let tail = &forced[start..];
                let ordinary =
                    tables.longer_tokens(tail).iter().map(|&token| &vocabulary.token_bytes(token)[tail.len()..]);
                let special = named.iter().filter_map(|(_, text)| text.as_bytes().strip_prefix(tail));
                ordinary.chain(special).any(|rest| !rest.is_empty() && engine.admits(rest))
            });
            let (limit, mut length) = (open_from.unwrap_or(forced.len()), 0);
            if limit > 0 {
                tokens.extend(vocabulary.encode(forced).into_iter().take_while(|&token| {
                    length += vocabulary.token_bytes(token).len();
                    length <= limit
                }));
            }
            tokens.extend(engine.only_token());
            tokens
        });
        // A budget or a stop token may rule out the tokenizer's own split.
        let accepted = self.validate_tokens(&tokens).unwrap_or(0);
        tokens.truncate(accepted);
        tokens
    }

    /// Calls `look` with the forced bytes, and the engine after them.
    fn with_forced<T>(&mut self, look: impl FnOnce(&mut Engine<'_>, Vec<u8>) -> T) -> T {
        let (mark, mut forced) = (self.mark(), Vec::new());
        let (_, mut engine, _) = self.engine();
        while forced.len() < MAX_FORCED_BYTES
            && let Some(byte) = only_next_byte(&mut engine)
            && engine.advance(&[byte])
        {
            forced.push(byte);
        }
        let seen = look(&mut engine, forced);
        self.truncate(mark);
        seen
    }
}

fn only_next_byte(engine: &mut Engine<'_>) -> Option<u8> {
    let candidates = engine.next_bytes()?;
    let mut taken = (0..=u8::MAX).filter(|&byte| candidates.contains(byte) && engine.admits(&[byte]));
    taken.next().filter(|_| taken.next().is_none())
}

/// The tokens of `text` up to the last `named` special token that it spells, and the text after that.
fn through_named<'t>(
    vocabulary: &Vocabulary,
    named: &[(TokenId, Box<str>)],
    mut text: &'t [u8],
) -> (Vec<TokenId>, &'t [u8]) {
    let (mut tokens, mut at) = (Vec::new(), 0);
    while at < text.len() && !named.is_empty() {
        let spelled = named.iter().filter(|(_, name)| text[at..].starts_with(name.as_bytes()));
        let Some((token, name)) = spelled.max_by_key(|(_, name)| name.len()) else {
            at += 1;
            continue;
        };
        tokens.extend(vocabulary.encode(&text[..at]).into_iter().chain([*token]));
        (text, at) = (&text[at + name.len()..], 0);
    }
    (tokens, text)
}
