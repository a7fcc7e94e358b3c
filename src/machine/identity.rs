//! A 128-bit hash that two JSON texts share when their values are equal, however each is spelled.
//!
//! A collision could only refuse an item that is in fact new.

use xxhash_rust::xxh3::xxh3_128_with_seed;

use crate::number::write_canonical;
use crate::string::unescape;

/// An array or object that is still being hashed.
#[derive(Clone, Copy, Debug)]
pub struct Partial {
    is_object: bool,
    hash: u128,
    key: Option<u128>,
}

/// The hash of `text`, which is one valid value.
pub fn identity(mut text: &[u8], scratch: &mut Vec<u8>, open: &mut Vec<Partial>) -> u128 {
    let hash = |bytes: &[u8], kind: u8| xxh3_128_with_seed(bytes, kind.into());
    let pair = |a: u128, b: u128| hash([a.to_le_bytes(), b.to_le_bytes()].as_flattened(), b',');
    open.clear();
    while let Some((&first, rest)) = text.split_first() {
        scratch.clear();
        let (value, length) = match first {
            b'[' | b'{' => {
                open.push(Partial { is_object: first == b'{', hash: 0, key: None });
                (None, 1)
            }
            b']' | b'}' => (open.pop().map(|partial| hash(&partial.hash.to_le_bytes(), first)), 1),
            b'"' => {
                let mut is_escaped = false;
                let is_end = |&byte: &u8| {
                    let is_end = byte == b'"' && !is_escaped;
                    is_escaped = byte == b'\\' && !is_escaped;
                    is_end
                };
                let content = &rest[..rest.iter().position(is_end).unwrap_or(rest.len())];
                unescape(content, scratch);
                (Some(hash(scratch, first)), content.len() + 2)
            }
            b'-' | b'0'..=b'9' => {
                let length = text
                    .iter()
                    .take_while(|byte| matches!(byte, b'0'..=b'9' | b'-' | b'+' | b'.' | b'e' | b'E'))
                    .count();
                write_canonical(&text[..length], scratch);
                (Some(hash(scratch, b'0')), length)
            }
            b't' | b'n' => (Some(hash(b"", first)), 4),
            b'f' => (Some(hash(b"", first)), 5),
            _ => (None, 1),
        };
        text = text.get(length..).unwrap_or_default();
        match (value, open.last_mut()) {
            (None, _) => {}
            (Some(value), None) => return value,
            (Some(value), Some(array)) if !array.is_object => array.hash = pair(array.hash, value),
            // A sum does not depend on the order of the members.
            (Some(value), Some(object)) => match object.key.take() {
                Some(key) => object.hash = object.hash.wrapping_add(pair(key, value)),
                None => object.key = Some(value),
            },
        }
    }
    0
}
