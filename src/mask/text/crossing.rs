//! The tokens that may end a JSON value and go on into the text after it.

use std::sync::OnceLock;

use crate::grammar::WORDS;
use crate::string::Decoder;
use crate::text::{Exit, Lane, NodeId, Place, Runner, Script, Value};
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
pub struct Crossings(Box<[(NodeId, Found)]>);

type Found = [OnceLock<Box<[TokenId]>>; ENDINGS];

impl Crossings {
    pub fn new(script: &Script) -> Self {
        let values = script.outline.exits().filter(|exit| matches!(exit, Exit::Value { .. }));
        let mut nodes: Vec<_> = values.filter_map(Exit::next).collect();
        nodes.sort_unstable();
        nodes.dedup();
        Self(nodes.into_iter().map(|node| (node, Found::default())).collect())
    }

    /// At least the tokens that can leave `value`, which is a lane of `place`.
    pub fn of(&self, value: &Value, splits: &Splits, runner: &mut Runner, place: Place) -> &[TokenId] {
        let ending = match value.first_byte {
            b'{' => 0,
            b'[' => 1,
            b'"' => 2,
            b'-' | b'0'..=b'9' => 3,
            _ => 4,
        };
        let found = &self.0[self.0.partition_point(|entry| entry.0 < value.next)].1;
        found[ending].get_or_init(|| {
            let lanes = runner.script.outline.closure(value.next).iter().map(|&node| Lane::Node(node));
            let after = runner.with_lanes(Place { decoder: Decoder::default(), ..place }, lanes);
            let mark = runner.mark();
            let goes_on = |&&(token, offset): &&(TokenId, u32)| {
                runner.truncate(mark);
                runner.run(after, &runner.vocabulary.token_bytes(token)[offset as usize..]).is_some()
            };
            let mut tokens: Vec<_> = splits.0[ending].iter().filter(goes_on).map(|split| split.0).collect();
            runner.truncate(mark);
            tokens.dedup();
            tokens.into()
        })
    }

    pub fn memory_bytes(&self) -> usize {
        let found = self.0.iter().flat_map(|entry| &entry.1).filter_map(OnceLock::get);
        size_of_val(&*self.0) + found.map(|tokens| size_of_val(&**tokens)).sum::<usize>()
    }
}
