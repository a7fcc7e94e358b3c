//! The tokens that may end a JSON value and go on into the text after it.

use std::sync::OnceLock;

use crate::grammar::WORDS;
use crate::machine::{Machine, Phase, State};
use crate::string::Decoder;
use crate::text::{Exit, Lane, NodeId, Place, Runner, Script};
use crate::vocab::{TokenId, Vocabulary};

/// An object, an array, a string, a number and a word each end in their own way.
const ENDINGS: usize = 5;

/// For each ending, every token in which it can come before the last byte, with the offset after it.
pub struct Splits([Vec<(TokenId, u32)>; ENDINGS]);

impl Splits {
    pub fn new(vocabulary: &Vocabulary) -> Self {
        let mut splits = [const { Vec::new() }; ENDINGS];
        for (token, bytes) in vocabulary.tokens() {
            let numeric = bytes.iter().take_while(|byte| b"0123456789.eE+-".contains(byte)).count();
            for offset in 1..bytes.len() {
                let ending = match bytes[offset - 1] {
                    b'}' => 0,
                    b']' => 1,
                    b'"' => 2,
                    b'0'..=b'9' if offset <= numeric => 3,
                    b'e' | b'l' if WORDS.iter().any(|word| word.0.as_bytes().ends_with(&bytes[..offset])) => 4,
                    _ => continue,
                };
                splits[ending].push((token, offset as u32));
            }
        }
        Self(splits)
    }

    pub fn memory_bytes(&self) -> usize {
        self.0.iter().map(|splits| size_of_val(&**splits)).sum()
    }
}

/// For each node that follows a value, in order, and each ending: the tokens whose rest can follow.
pub struct Crossings(Box<[(NodeId, [OnceLock<Heads>; ENDINGS])]>);

/// Tokens, in order of their heads, which are their bytes up to the end of the value.
pub struct Heads(Box<[Head]>);

struct Head {
    bytes: Box<[u8]>,
    has_quote: bool,
    tokens: Box<[TokenId]>,
}

impl Crossings {
    pub fn new(script: &Script) -> Self {
        let values = script.outline.exits().filter(|exit| matches!(exit, Exit::Value { .. }));
        let mut nodes: Vec<_> = values.filter_map(Exit::next).collect();
        nodes.sort_unstable();
        nodes.dedup();
        Self(nodes.into_iter().map(|node| (node, Default::default())).collect())
    }

    /// The nodes that follow a value.
    pub fn nodes(&self) -> impl Iterator<Item = NodeId> {
        self.0.iter().map(|entry| entry.0)
    }

    /// The tokens that may leave a value that begins with `first_byte` and is followed by `next`.
    pub fn of(&self, first_byte: u8, next: NodeId, splits: &Splits, runner: &mut Runner, place: Place) -> &Heads {
        let ending = match first_byte {
            b'{' => 0,
            b'[' => 1,
            b'"' => 2,
            b'-' | b'0'..=b'9' => 3,
            _ => 4,
        };
        let found = &self.0[self.0.partition_point(|entry| entry.0 < next)].1;
        found[ending].get_or_init(|| {
            let lanes = runner.script.outline.closure(next).iter().map(|&node| Lane::Node(node));
            let after = runner.with_lanes(Place { decoder: Decoder::default(), ..place }, lanes);
            let (mark, firsts, vocabulary) = (runner.mark(), runner.next_bytes(after), runner.vocabulary);
            let head = |&(token, offset): &(TokenId, u32)| {
                let (head, rest) = vocabulary.token_bytes(token).split_at(offset as usize);
                let next = firsts.contains(rest[0]).then(|| runner.run(after, rest))?;
                let goes_on = next.is_some_and(|next| runner.is_viable(next, None));
                runner.truncate(mark);
                goes_on.then_some((head, token))
            };
            let mut tokens: Vec<_> = splits.0[ending].iter().filter_map(head).collect();
            tokens.sort_unstable();
            let heads = tokens.chunk_by(|a, b| a.0 == b.0).map(|alike| Head {
                bytes: alike[0].0.into(),
                has_quote: alike[0].0.contains(&b'"'),
                tokens: alike.iter().map(|token| token.1).collect(),
            });
            Heads(heads.collect())
        })
    }

    pub fn memory_bytes(&self) -> usize {
        let found = self.0.iter().flat_map(|entry| &entry.1).filter_map(OnceLock::get);
        size_of_val(&*self.0)
            + found
                .flat_map(|heads| &heads.0)
                .map(|head| size_of_val(head) + head.bytes.len() + size_of_val(&*head.tokens))
                .sum::<usize>()
    }
}

impl Heads {
    /// Calls `found` with the tokens of each head that finishes the value from `state`.
    #[inline]
    pub fn finishing(&self, mut machine: Machine<'_>, state: &State, mut found: impl FnMut(&[TokenId])) {
        let (mark, firsts) = (machine.memory.mark(), machine.next_bytes(state));
        let needs_quote = matches!(state.phase, Phase::String | Phase::Key);
        let mut refused: Option<&[u8]> = None;
        for Head { bytes, has_quote, tokens } in &self.0 {
            if needs_quote && !has_quote
                || !firsts.contains(bytes[0])
                || refused.is_some_and(|start| bytes.starts_with(start))
            {
                continue;
            }
            match (0..bytes.len()).try_fold(*state, |state, at| machine.step(state, bytes[at]).ok_or(at)) {
                Ok(end) if Machine::is_complete(machine.program, machine.memory, &end) => found(tokens),
                Ok(_) => {}
                Err(at) => refused = Some(&bytes[..=at]),
            }
            machine.memory.truncate(mark);
        }
    }
}
