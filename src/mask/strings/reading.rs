//! Every token, read as string content from between characters.

use std::ops::Range;

use crate::string::{Decoded, Decoder};
use crate::vocab::{TokenId, Vocabulary};

/// A token that is valid in a string.
pub struct Reading<'a> {
    pub token: TokenId,
    chars: Range<u32>,
    pub needless_escape: bool,
    /// The character that the token leaves unfinished; clean if there is none.
    pub pending: Decoder,
    /// What follows the closing quote, if the token has one.
    pub tail: Option<&'a [u8]>,
}

impl Reading<'_> {
    /// The characters that the token takes up, an unfinished one included.
    pub fn length(&self) -> u32 {
        self.chars.len() as u32 + u32::from(!self.pending.is_clean())
    }
}

pub struct Readings<'a> {
    pub tokens: Vec<Reading<'a>>,
    chars: Vec<char>,
}

impl<'a> Readings<'a> {
    pub fn new(vocabulary: &'a Vocabulary) -> Readings<'a> {
        Self::of(vocabulary.tokens())
    }

    /// These texts, each of which stands for a token.
    pub fn of(texts: impl Iterator<Item = (TokenId, &'a [u8])>) -> Readings<'a> {
        Self::decoded_by(texts, Decoder::step)
    }

    /// Every token read as plain text instead, which has no escapes and no closing quote.
    pub fn raw(vocabulary: &'a Vocabulary) -> Readings<'a> {
        Self::decoded_by(vocabulary.tokens(), Decoder::step_raw)
    }

    fn decoded_by(
        texts: impl Iterator<Item = (TokenId, &'a [u8])>,
        step: impl Fn(Decoder, u8) -> Decoded,
    ) -> Readings<'a> {
        let mut chars = Vec::new();
        let tokens = texts.filter_map(|(token, bytes)| read(token, bytes, &step, &mut chars)).collect();
        Readings { tokens, chars }
    }

    /// The complete characters of a token.
    pub fn chars(&self, reading: &Reading) -> &[char] {
        &self.chars[reading.chars.start as usize..reading.chars.end as usize]
    }
}

fn read<'a>(
    token: TokenId,
    bytes: &'a [u8],
    step: impl Fn(Decoder, u8) -> Decoded,
    chars: &mut Vec<char>,
) -> Option<Reading<'a>> {
    let start = chars.len() as u32;
    let (mut pending, mut needless_escape, mut tail) = (Decoder::default(), false, None);
    for (index, &byte) in bytes.iter().enumerate() {
        match step(pending, byte) {
            Decoded::Char(c) => {
                chars.push(c.value);
                needless_escape |= c.needless_escape;
                pending = Decoder::default();
            }
            Decoded::Pending(next) => pending = next,
            Decoded::Close => {
                tail = Some(&bytes[index + 1..]);
                break;
            }
            Decoded::Invalid => return None,
        }
    }
    Some(Reading { token, chars: start..chars.len() as u32, needless_escape, pending, tail })
}
